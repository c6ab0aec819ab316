"""Uncertain votes: the distributions x̃ₙ of eq. 1."""

from dataclasses import dataclass
from typing import TypeAlias

from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Gaussian:
    """A normal distribution.

    Attributes:
        mean: Shape (k,).
        covariance: Variances of shape (k,), one variance for all, or a positive semi-definite
            matrix of shape (k, k).
        coordinates: The k distinct coordinates that ``mean`` and ``covariance`` describe; all d
            by default. The others are independent of these, and normal around the ``center`` of
            `qrgm` (around zero in `matrix_qrgm`). Time and memory follow k, not d.
        elsewhere_variance: The variance of each of the other coordinates. A user with an N(0, I)
            prior who answered k items has 1 here.
    """

    mean: ArrayLike
    covariance: ArrayLike
    coordinates: ArrayLike | None = None
    elsewhere_variance: float = 0.0


@dataclass(frozen=True, eq=False)
class Samples:
    """A distribution given by weighted samples, which share one voting right.

    Attributes:
        points: Shape (m, k).
        weights: Shape (m,), equal by default. Only their ratios matter.
        coordinates: As in `Gaussian`.
        elsewhere_variance: As in `Gaussian`.
    """

    points: ArrayLike
    weights: ArrayLike | None = None
    coordinates: ArrayLike | None = None
    elsewhere_variance: float = 0.0


Distribution: TypeAlias = Gaussian | Samples
