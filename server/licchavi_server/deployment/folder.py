"""Where a federation keeps its files."""

from dataclasses import dataclass
from pathlib import Path

from licchavi.errors import InputError


@dataclass(frozen=True)
class Federation:
    """The operator's folder. No answer or summary is ever written to it."""

    root: Path

    @classmethod
    def open(cls, root: Path) -> "Federation":
        """The federation in `root`, which must exist."""
        federation = cls(root.resolve())
        if not federation.settings.is_file():
            raise InputError(
                f"{root} holds no federation. Create one with `licchavi deploy init`, "
                "or name its folder with --dir."
            )
        return federation

    @property
    def settings(self) -> Path:
        return self.root / "federation.toml"

    @property
    def roster(self) -> Path:
        return self.root / "devices.json"

    @property
    def invitation(self) -> Path:
        return self.root / "invitation.json"

    @property
    def authority(self) -> Path:
        """The certificate that devices trust."""
        return self.root / "ca.crt"

    @property
    def private(self) -> Path:
        return self.root / "private"

    @property
    def authority_key(self) -> Path:
        return self.private / "ca.key"

    @property
    def identity(self) -> Path:
        """The server's certificate and private key."""
        return self.private / "server.pem"

    @property
    def secret(self) -> Path:
        """What the operator's commands show to the SuperLink."""
        return self.private / "operator.secret"

    @property
    def results(self) -> Path:
        """One folder for each completed run."""
        return self.root / "results"

    @property
    def published(self) -> Path:
        """A symbolic link to the latest result."""
        return self.root / "published"

    @property
    def last_run(self) -> Path:
        return self.root / "last-run.txt"

    def lock(self, job: str) -> Path:
        return self.private / f"{job}.lock"
