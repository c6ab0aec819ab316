"""Weighted samples of a local posterior."""

from collections.abc import Callable

import numpy as np

from licchavi.arrays import Floats
from licchavi.errors import InputError
from licchavi.median import Gaussian, Samples

MAX_SAMPLES = 4096
LEAST_EFFECTIVE_SHARE = 0.02
_FEWEST = 16
_IMPORTANCE_DRAWS = 2048
_ADAPTATIONS = 4


def gaussian_samples(gaussian: Gaussian) -> Samples:
    """Samples with exactly the Gaussian's mean and variances, and covariance if it is full."""
    mean, covariance = np.asarray(gaussian.mean), np.asarray(gaussian.covariance)
    count = _FEWEST if covariance.ndim == 1 else max(_FEWEST, 2 * len(mean) + 2)
    noise = _standard_normal(count, len(mean), whiten=covariance.ndim == 2)
    weights = np.full(count, 1 / count)
    return Samples(mean + _coloured(noise, covariance), weights, gaussian.coordinates, 1.0)


def importance_samples(guess: Gaussian, loss: Callable[[Floats], Floats]) -> Samples:
    """The paper's Hessian-free sampler: noise around the mode, weighted by the loss.

    A sample's weight is exp(−loss), times the N(0, I) prior, divided by the density of the noise.
    While the weights are uneven, the noise moves halfway to the weighted samples and is redrawn.

    Raises:
        InputError: The effective sample size stays under `LEAST_EFFECTIVE_SHARE` of the samples.
    """
    mean, covariance = np.asarray(guess.mean), np.asarray(guess.covariance)
    noise = _standard_normal(_IMPORTANCE_DRAWS, len(mean), whiten=covariance.ndim == 2)
    best, best_share = None, 0.0
    for _ in range(_ADAPTATIONS):
        points = mean + _coloured(noise, covariance)
        logs = ((noise**2).sum(axis=1) - (points**2).sum(axis=1)) / 2 - loss(points)
        logs[~np.isfinite(logs)] = -1e300
        weights = np.exp(logs - logs.max())
        weights /= weights.sum()
        share = 1 / (weights @ weights) / len(weights)
        if share > best_share:
            best, best_share = Samples(points, weights, guess.coordinates, 1.0), share
        if share > 0.5:
            break
        found, spread = moments(points, weights, full=covariance.ndim == 2)
        mean, covariance = (mean + found) / 2, (covariance + spread) / 2
    if best is None or best_share < LEAST_EFFECTIVE_SHARE:
        raise InputError(
            f"the effective sample size is {best_share * len(noise):.0f} of {len(noise)}: the "
            "posterior is too far from a Gaussian to sample; send summaries, or give a Hessian"
        )
    return best


def moments(points: Floats, weights: Floats, *, full: bool) -> tuple[Floats, Floats]:
    """The mean of samples whose weights sum to one, and their covariance or just its diagonal."""
    mean = weights @ points
    centred = points - mean
    return mean, (centred.T * weights) @ centred if full else weights @ centred**2


def _standard_normal(count: int, size: int, *, whiten: bool) -> Floats:
    """Opposite pairs of fixed draws, with unit variances and, if whitened, no correlation."""
    half = np.random.default_rng(size).standard_normal((count // 2, size))
    if whiten and size:
        half = np.linalg.qr(half)[0]
    half /= np.sqrt((half**2).mean(axis=0))
    return np.vstack([half, -half])


def _coloured(noise: Floats, covariance: Floats) -> Floats:
    if covariance.ndim == 1:
        return noise * np.sqrt(covariance)
    return noise @ np.linalg.cholesky(covariance).T
