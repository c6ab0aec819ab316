"""The one codec: broadcasts and posteriors to bytes and back.

Encoding trusts its caller. Decoding trusts nothing: it returns a value that is safe to compute
with, or raises `ProtocolError`.
"""

import json
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from google.protobuf.message import DecodeError

from licchavi.covariance import Dense, LowRank
from licchavi.errors import InputError
from licchavi.median import Gaussian, Samples
from licchavi.published import SharedModel
from licchavi.sampling import MAX_SAMPLES
from licchavi.task import Task
from licchavi_proto import licchavi_pb2 as wire
from licchavi_proto.packing import (
    ProtocolError,
    pack,
    pack_coordinates,
    pack_symmetric,
    unpack,
    unpack_coordinates,
    unpack_covariance,
    unpack_variances,
)

VERSION = 1
MAX_BROADCAST_BYTES = 2**30
MAX_REPLY_BYTES = 2**26
MIN_TOTAL_WEIGHT = 1e-12

# Where a user has said nothing, the posterior is the N(0, I) prior. A client has no say in it.
_PRIOR_VARIANCE = 1.0

_Payload = TypeVar("_Payload", wire.Broadcast, wire.Posterior)


@dataclass(frozen=True, eq=False)
class Broadcast:
    """What every client of a round is told. There is no model before the first aggregation."""

    task: Task
    model: SharedModel | None = None
    send: str = "summary"


def encode_broadcast(broadcast: Broadcast) -> bytes:
    """Serialise a broadcast."""
    message = wire.Broadcast(
        version=VERSION,
        task=json.dumps(broadcast.task.to_dict(), separators=(",", ":")),
        model=None if broadcast.model is None else _encode_model(broadcast.model),
        send_samples=broadcast.send == "samples",
    )
    return message.SerializeToString()


def decode_broadcast(payload: bytes) -> Broadcast:
    """Validate and read a broadcast."""
    message = _parse(wire.Broadcast, payload, MAX_BROADCAST_BYTES)
    try:
        fields = json.loads(message.task)
        if not isinstance(fields, dict):
            raise InputError("it is not a JSON object")
        task = Task.from_dict(fields)
    except (ValueError, RecursionError) as error:
        raise ProtocolError(f"invalid task: {error}") from error
    model = _decode_model(message.model, task) if message.HasField("model") else None
    return Broadcast(task, model, "samples" if message.send_samples else "summary")


def encode_posterior(posterior: Gaussian | Samples) -> bytes:
    """Serialise a posterior, in a size that follows its own coordinates."""
    message = wire.Posterior(version=VERSION)
    if posterior.coordinates is not None and np.size(posterior.coordinates) == 0:
        return message.SerializeToString()
    if isinstance(posterior, Gaussian):
        size = np.size(posterior.mean)
        covariance = np.asarray(posterior.covariance, dtype=np.float64)
        message.gaussian.mean = pack(posterior.mean)
        if covariance.ndim == 2:
            message.gaussian.covariance = pack_symmetric(covariance)
        else:
            message.gaussian.variances = pack(
                covariance if covariance.ndim else [covariance] * size
            )
    else:
        count, size = np.shape(posterior.points)
        weights = np.ones(count) if posterior.weights is None else posterior.weights
        message.samples.points = pack(posterior.points)
        message.samples.weights = pack(weights)
    coordinates = np.arange(size) if posterior.coordinates is None else posterior.coordinates
    message.coordinates = pack_coordinates(coordinates)
    return message.SerializeToString()


def decode_posterior(
    payload: bytes, task: Task, max_bytes: int = MAX_REPLY_BYTES
) -> Gaussian | Samples | None:
    """Validate and read a client's posterior. None stands for a user without answers."""
    message = _parse(wire.Posterior, payload, max_bytes)
    form = message.WhichOneof("form")
    if form is None:
        if message.coordinates:
            raise ProtocolError("coordinates without a posterior")
        return None
    coordinates = unpack_coordinates(message.coordinates, task.dimension)
    size = len(coordinates)
    if form == "samples":
        data = message.samples.weights
        count = len(data) // 8
        if not 0 < count <= MAX_SAMPLES:
            raise ProtocolError(f"wrong number of samples: there must be 1 to {MAX_SAMPLES}")
        weights = unpack(data, count, "weights")
        if weights.min() < 0 or weights.sum() < MIN_TOTAL_WEIGHT:
            raise ProtocolError("the weights are negative or sum to nothing")
        points = unpack(message.samples.points, count * size, "samples")
        return Samples(points.reshape(count, size), weights, coordinates, _PRIOR_VARIANCE)
    gaussian = message.gaussian
    mean = unpack(gaussian.mean, size, "mean")
    if gaussian.WhichOneof("spread") != "covariance":
        spread = unpack_variances(gaussian.variances, size)
    elif size <= task.largest_block:
        spread = unpack_covariance(gaussian.covariance, size)
    else:
        raise ProtocolError(f"a full covariance on more than {task.largest_block} coordinates")
    return Gaussian(mean, spread, coordinates, _PRIOR_VARIANCE)


def _parse(kind: type[_Payload], payload: bytes, max_bytes: int) -> _Payload:
    if len(payload) > max_bytes:
        raise ProtocolError(f"too large: {len(payload):,} bytes, and the limit is {max_bytes:,}")
    try:
        message = kind.FromString(payload)
    except (DecodeError, UnicodeDecodeError):
        raise ProtocolError(f"not a {kind.__name__} message") from None
    if message.version != VERSION:
        raise ProtocolError(f"protocol version {message.version}, where {VERSION} is expected")
    return message


def _encode_model(model: SharedModel) -> wire.Model:
    center, covariance = pack(model.center), model.covariance
    if isinstance(covariance, Dense):
        return wire.Model(center=center, dense=pack_symmetric(covariance.matrix))
    low_rank = wire.LowRank(
        diagonal=pack(covariance.diagonal),
        factors=pack(covariance.factors),
        rank=covariance.factors.shape[1],
    )
    return wire.Model(center=center, low_rank=low_rank)


def _decode_model(model: wire.Model, task: Task) -> SharedModel:
    size = task.dimension
    center = unpack(model.center, size, "centre")
    if model.WhichOneof("covariance") != "low_rank":
        return SharedModel(task, center, Dense(unpack_covariance(model.dense, size)))
    rank = model.low_rank.rank
    if rank > size:
        raise ProtocolError(f"a rank above the dimension, {size}")
    diagonal = unpack_variances(model.low_rank.diagonal, size)
    factors = unpack(model.low_rank.factors, size * rank, "factors").reshape(size, rank)
    return SharedModel(task, center, LowRank(diagonal, factors))
