"""The global model, which is the schema that every reply must fit."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from licchavi.errors import InputError
from licchavi.median.frame import median_index
from licchavi_server.dropin.tensors import Tensor, quoted, read_tensor


@dataclass(frozen=True)
class Upload:
    """What a client sent, by array name and still unread."""

    arrays: Mapping[str, bytes]
    variance: Mapping[str, bytes] = field(default_factory=dict)
    samples: Mapping[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class Vote:
    """A client's model, with each array flattened, and the total variance around it."""

    rows: dict[str, Tensor]
    spread: float


class Model:
    """Named arrays, sorted by how they are aggregated.

    Attributes:
        continuous: The names of the floating-point arrays. Together they make one vector.
        discrete: The names of the integer and boolean arrays, such as counters.

    An array in neither list is empty, or holds infinity or NaN, as an attention mask may. It is
    not learnt, and keeps its value.
    """

    def __init__(self, arrays: Mapping[str, bytes]) -> None:
        self.tensors = {name: read_tensor(name, data) for name, data in arrays.items()}
        learnt = {n: t for n, t in self.tensors.items() if t.size and np.isfinite(t).all()}
        self.continuous = [name for name, tensor in learnt.items() if tensor.dtype.kind in "fc"]
        self.discrete = [name for name, tensor in learnt.items() if tensor.dtype.kind in "biu"]

    def row(self, name: str) -> Tensor:
        """One array as a vector of real numbers."""
        return _flat(self.tensors[name])

    def shaped(self, name: str, row: Tensor) -> Tensor:
        """The inverse of `row`."""
        like = self.tensors[name]
        return row.astype(like.real.dtype).view(like.dtype).reshape(like.shape)

    def vote(self, upload: Upload) -> Vote:
        """Check all of an upload but its floats' finiteness, which the aggregation gets free."""
        if missing := self.tensors.keys() - upload.arrays.keys():
            raise InputError(f"array {quoted(min(missing))} is missing")
        named = upload.arrays.keys() | upload.variance.keys() | upload.samples.keys()
        if extra := named - self.tensors.keys():
            raise InputError(f"array {quoted(min(extra))} is not in the global model")
        if both := upload.variance.keys() & upload.samples.keys():
            raise InputError(f"array {quoted(min(both))} has both a variance and samples")
        tensors = {name: self._read(name, data) for name, data in upload.arrays.items()}
        spread = 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            for name in self.continuous:
                if name in upload.variance:
                    variance = self._read(name, upload.variance[name], "the variance of").real
                    if not variance.min() >= 0:
                        raise InputError(f"the variance of {quoted(name)} is negative or NaN")
                    spread += float(variance.sum(dtype=np.float64))
                elif name in upload.samples:
                    samples = self._read(name, upload.samples[name], "a sample of", stacked=True)
                    precise = np.result_type(samples, np.float64)
                    tensors[name] = np.asarray(samples.mean(axis=0, dtype=precise))
                    spread += float(samples.var(axis=0, dtype=precise).real.sum())
            if not spread < 1e120:
                raise InputError("its uncertainty is NaN, infinite or enormous")
            rows = {n: self._fitted(n, tensors[n]) for n in self.continuous + self.discrete}
        return Vote(rows, spread)

    def _read(
        self, name: str, data: bytes, what: str = "array", *, stacked: bool = False
    ) -> Tensor:
        tensor, like = read_tensor(name, data), self.tensors[name]
        if stacked and not (tensor.ndim and len(tensor)):
            raise InputError(f"the samples of {quoted(name)} are empty")
        if (shape := tensor.shape[stacked:]) != like.shape:
            raise InputError(f"{what} {quoted(name)} has shape {shape} instead of {like.shape}")
        if tensor.dtype.kind == "c" and like.dtype.kind != "c":
            raise InputError(f"{what} {quoted(name)} is complex")
        return tensor

    def _fitted(self, name: str, tensor: Tensor) -> Tensor:
        """A client's array as a row whose values the global model's dtype can hold."""
        dtype = self.tensors[name].dtype
        if tensor.dtype == dtype:
            return _flat(tensor)
        if dtype.kind in "fc":
            cast = tensor.astype(dtype)
            fits = not (np.isinf(cast) & np.isfinite(tensor)).any()
            if dtype.kind == "f" and tensor.dtype.kind == "f" and tensor.itemsize <= 8:
                cast = tensor  # The view will do, and costs no memory.
        else:
            whole = np.rint(tensor) if tensor.dtype.kind == "f" else tensor
            cast = whole.astype(dtype)
            fits = np.array_equal(cast, whole)
        if not fits:
            raise InputError(f"array {quoted(name)} holds a value that is not a valid {dtype}")
        return _flat(cast)


def _flat(tensor: Tensor) -> Tensor:
    return tensor.ravel().view(tensor.real.dtype)


def elect(uploads: Sequence[Upload], rights: Sequence[float]) -> Upload | None:
    """A stand-in for a global model that the server does not have.

    Among the uploads with the layout that has the most voting rights, it is the one of median
    norm. So a minority sets neither the shapes nor the scale.
    """
    camps = defaultdict(list)
    for upload, right in zip(uploads, rights, strict=True):
        try:
            model = Model(upload.arrays)
        except InputError:
            continue
        layout = frozenset((name, t.shape, t.dtype) for name, t in model.tensors.items())
        with np.errstate(over="ignore"):
            square = sum(np.square(model.row(n), dtype=float).sum() for n in model.continuous)
        if layout and right:
            camps[layout, frozenset(model.continuous)].append((upload, right, square))
    if not camps:
        return None
    camp = max(camps.values(), key=lambda members: sum(right for _, right, _ in members))
    _, weights, squares = zip(*camp, strict=True)
    return camp[median_index(-np.array(squares, float), np.array(weights, float))][0]
