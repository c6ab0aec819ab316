# mypy: disable-error-code="type-arg"
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Mapping as _Mapping, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Broadcast(_message.Message):
    __slots__ = ("version", "task", "model", "send_samples")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    TASK_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    SEND_SAMPLES_FIELD_NUMBER: _ClassVar[int]
    version: int
    task: str
    model: Model
    send_samples: bool
    def __init__(self, version: _Optional[int] = ..., task: _Optional[str] = ..., model: _Optional[_Union[Model, _Mapping]] = ..., send_samples: bool = ...) -> None: ...

class Model(_message.Message):
    __slots__ = ("center", "dense", "low_rank")
    CENTER_FIELD_NUMBER: _ClassVar[int]
    DENSE_FIELD_NUMBER: _ClassVar[int]
    LOW_RANK_FIELD_NUMBER: _ClassVar[int]
    center: bytes
    dense: bytes
    low_rank: LowRank
    def __init__(self, center: _Optional[bytes] = ..., dense: _Optional[bytes] = ..., low_rank: _Optional[_Union[LowRank, _Mapping]] = ...) -> None: ...

class LowRank(_message.Message):
    __slots__ = ("diagonal", "factors", "rank")
    DIAGONAL_FIELD_NUMBER: _ClassVar[int]
    FACTORS_FIELD_NUMBER: _ClassVar[int]
    RANK_FIELD_NUMBER: _ClassVar[int]
    diagonal: bytes
    factors: bytes
    rank: int
    def __init__(self, diagonal: _Optional[bytes] = ..., factors: _Optional[bytes] = ..., rank: _Optional[int] = ...) -> None: ...

class Posterior(_message.Message):
    __slots__ = ("version", "coordinates", "gaussian", "samples")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    COORDINATES_FIELD_NUMBER: _ClassVar[int]
    GAUSSIAN_FIELD_NUMBER: _ClassVar[int]
    SAMPLES_FIELD_NUMBER: _ClassVar[int]
    version: int
    coordinates: bytes
    gaussian: Gaussian
    samples: Samples
    def __init__(self, version: _Optional[int] = ..., coordinates: _Optional[bytes] = ..., gaussian: _Optional[_Union[Gaussian, _Mapping]] = ..., samples: _Optional[_Union[Samples, _Mapping]] = ...) -> None: ...

class Gaussian(_message.Message):
    __slots__ = ("mean", "variances", "covariance")
    MEAN_FIELD_NUMBER: _ClassVar[int]
    VARIANCES_FIELD_NUMBER: _ClassVar[int]
    COVARIANCE_FIELD_NUMBER: _ClassVar[int]
    mean: bytes
    variances: bytes
    covariance: bytes
    def __init__(self, mean: _Optional[bytes] = ..., variances: _Optional[bytes] = ..., covariance: _Optional[bytes] = ...) -> None: ...

class Samples(_message.Message):
    __slots__ = ("points", "weights")
    POINTS_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    points: bytes
    weights: bytes
    def __init__(self, points: _Optional[bytes] = ..., weights: _Optional[bytes] = ...) -> None: ...
