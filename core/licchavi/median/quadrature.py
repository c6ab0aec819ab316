"""The gradient of the mean distance to a Gaussian, as a one-dimensional integral.

Write √a = (1/2√π) ∫ (1 − e^(−ta)) t^(−3/2) dt. Let δ be the offset from the mean in the basis of
the covariance, whose eigenvalues are λ. Then ∂E‖x − X‖/∂δⱼ = cⱼδⱼ, with

    cⱼ = π^(−1/2) ∫ t^(−1/2) M(t) / (1 + 2tλⱼ) dt,
    M(t) = ∏ᵢ (1 + 2tλᵢ)^(−1/2) exp(−tδᵢ² / (1 + 2tλᵢ)).

The trapezoid rule in s, where t = exp(s − 2 − e^(−s)), converges geometrically.
"""

import numpy as np

from licchavi.arrays import Floats

ERROR = 2e-11
"""A bound on the error of a gradient, whose norm is at most one."""

_STEP = 0.35
_NODES_AT_ONCE = 29  # Enough for a Gaussian that is narrow or has many dimensions.
_BLOCK_ENTRIES = 1 << 11
_s = -3.85 + _STEP * np.arange(6 * _NODES_AT_ONCE).reshape(6, -1)
_NODES = np.exp(_s - 2 - np.exp(-_s))
_WEIGHTS = _STEP * (1 + np.exp(-_s)) * np.sqrt(_NODES / np.pi)


def gradient_factors(squares: Floats, variances: Floats, last_count: int) -> Floats:
    """The factors c, for Gaussians scaled to a root-mean-square distance of one.

    Args:
        squares: δ², shape (n, k).
        variances: λ, shape (n, k).
        last_count: How many coordinates the last column stands for. They share its variance,
            and its δ² is their sum.
    """
    factors = np.zeros_like(squares)
    counts = np.ones(squares.shape[1])
    counts[-1] = last_count
    step = max(1, _BLOCK_ENTRIES // squares.shape[1])
    for first in range(0, len(squares), step):
        rows = np.arange(first, min(first + step, len(squares)))
        for nodes, weights in zip(_NODES, _WEIGHTS, strict=True):
            damping = variances[rows, None, :] * (2 * nodes[:, None])
            exponents = np.log1p(damping) @ (counts / 2)
            damping += 1
            np.reciprocal(damping, out=damping)
            exponents += nodes * (damping @ squares[rows, :, None])[:, :, 0]
            terms = weights * np.exp(-exponents)
            factors[rows] += (terms[:, None, :] @ damping)[:, 0]
            last = terms[:, -1] ** 2 * np.vecdot(damping[:, -1] ** 2, squares[rows])
            rows = rows[last > (ERROR / 100) ** 2]
            if not len(rows):
                break
    return factors
