"""The result of a run, and its file. Nothing in it is per user."""

import io
import json
import zipfile
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from licchavi.arrays import Floats
from licchavi.atomic import write_atomically
from licchavi.covariance import Covariance, Dense, LowRank
from licchavi.errors import InputError
from licchavi.resilience import Resilience
from licchavi.task import Task

MODEL_FILE = "model.npz"
FORMAT_VERSION = 1
MAX_MODEL_BYTES = 2 << 30
ACTIVITY_BINS = 20
# With one voter, a tally spells out the answer. With two, each can work out the other's.
FEWEST_VOTERS = 3


@dataclass(frozen=True, eq=False)
class SharedModel:
    """What a client needs to personalise: ρ and Σ^CL, in the units of θ."""

    task: Task
    center: Floats
    covariance: Covariance


@dataclass(frozen=True, eq=False)
class Vote:
    """The collective vote. Arrays are by item, and in the answers' units unless they count voters.

    Attributes:
        score: The opinion of all users, the silent included.
        uncertainty: The score's standard error.
        tally: The mean opinion of those who answered; NaN if nobody did.
        voters: The total voting right of those who answered.
        effective_voters: How many users, drawn at random, would give a score this precise;
            never more than answered.
        disagreement: The standard deviation of opinions across users.
        sensitivity: The proven bound on the score's move per unit of fake voting right.
    """

    score: Floats
    uncertainty: Floats
    tally: Floats
    voters: Floats
    effective_voters: Floats
    disagreement: Floats
    sensitivity: Floats


@dataclass(frozen=True, eq=False)
class PublishedModel:
    """Everything that a run publishes.

    Attributes:
        center: ρ, the centre of personal predictions.
        covariance: Σ^CL.
        participants: How many users counted.
        activity: The share of all answers given by each twentieth of them, most silent first.
        converged: Whether the server's solvers met their tolerances.
        settled: Whether another refresh of the summaries would change little.
        rounds: How many rounds of summaries went into it.
    """

    task: Task
    center: Floats
    covariance: Covariance
    vote: Vote
    resilience: Resilience
    participants: int
    activity: Floats
    converged: bool
    settled: bool
    rounds: int

    @property
    def shared(self) -> SharedModel:
        return SharedModel(self.task, self.center, self.covariance)

    def answered_by(self, people: int) -> NDArray[np.bool_]:
        """By item, whether this many people answered, for `FEWEST_VOTERS` or more.

        The count is cautious, since one person may hold many voting rights. The effective number
        of voters is never more than answered, whatever their rights.
        """
        vote = self.vote
        mean_right = max(1.0, vote.voters.max() / max(self.participants, 1))
        several = vote.effective_voters > FEWEST_VOTERS - 1 + 1e-6
        return np.asarray(several & (vote.voters / mean_right >= people - 1e-9))

    @property
    def public_vote(self) -> Vote:
        """The vote without the tallies that would give an answer away. Files hold this one."""
        tally = np.where(self.answered_by(FEWEST_VOTERS), self.vote.tally, np.nan)
        return replace(self.vote, tally=tally)

    def save(self, folder: str | Path) -> Path:
        """Writes `MODEL_FILE` into ``folder``, atomically."""
        header = {
            "format_version": FORMAT_VERSION,
            "task": self.task.to_dict(),
            "resilience": asdict(self.resilience),
            "participants": self.participants,
            "converged": self.converged,
            "settled": self.settled,
            "rounds": self.rounds,
        }
        buffer = io.BytesIO()
        np.savez(
            buffer,
            header=np.frombuffer(json.dumps(header).encode(), dtype=np.uint8),
            center=self.center,
            activity=self.activity,
            **vars(self.covariance),
            **vars(self.public_vote),
        )
        path = Path(folder) / MODEL_FILE
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, buffer.getvalue())
        return path

    @classmethod
    def load(cls, source: str | Path) -> "PublishedModel":
        """Reads a model file, or the one in a folder. The file need not be trusted."""
        path = Path(source) / MODEL_FILE if Path(source).is_dir() else Path(source)
        if not path.is_file():
            raise InputError(f"there is no model at {path}; `licchavi fit --out DIR` writes one")
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                    raise InputError(f"it is over the limit of {MAX_MODEL_BYTES:,} bytes")
            with np.load(path, allow_pickle=False) as arrays:
                return _read(arrays)
        except _DAMAGE as error:
            raise InputError(f"cannot read the model {path}: {error}") from error


_DAMAGE = (
    *(EOFError, KeyError, MemoryError, OverflowError, RuntimeError, TypeError, ValueError),
    zipfile.BadZipFile,
)


def _read(arrays: "np.lib.npyio.NpzFile[np.float64]") -> PublishedModel:
    header = json.loads(arrays["header"].tobytes())
    if (version := header["format_version"]) != FORMAT_VERSION:
        raise InputError(f"its format version is {version}; this release reads {FORMAT_VERSION}")
    task = Task.from_dict(header["task"])

    def array(name: str, *shape: int | None) -> Floats:
        values = arrays[name]
        fits = all(size in (None, found) for size, found in zip(shape, values.shape, strict=True))
        if not fits or values.dtype != np.float64:
            raise InputError(f"its {name} has the wrong shape or type")
        if not (np.isfinite(values) | (np.isnan(values) & (name == "tally"))).all():
            raise InputError(f"its {name} is not finite")
        return values

    size = task.dimension
    covariance: Covariance
    if task.method == "paper":
        covariance = Dense(array("matrix", size, size))
        np.linalg.cholesky(covariance.matrix)
    else:
        covariance = LowRank(array("diagonal", size), array("factors", size, None))
        if (covariance.diagonal <= 0).any() or not 0 < covariance.factors.shape[1] <= 256:
            raise InputError("its covariance is not positive definite, or of too high a rank")
    return PublishedModel(
        task,
        array("center", size),
        covariance,
        Vote(*(array(field.name, len(task.items)) for field in fields(Vote))),
        Resilience(**header["resilience"]),
        int(header["participants"]),
        array("activity", ACTIVITY_BINS),
        bool(header["converged"]),
        bool(header["settled"]),
        int(header["rounds"]),
    )
