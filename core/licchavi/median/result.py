"""What the solvers return."""

import warnings
from dataclasses import dataclass

from licchavi.arrays import Floats
from licchavi.errors import ConvergenceWarning


@dataclass(frozen=True)
class Median:
    """A QRGM and how well it is known.

    Attributes:
        value: The minimiser, in float64, shaped like one input.
        error_bound: An upper bound on the Euclidean or Frobenius distance from ``value`` to a
            true minimiser.
        iterations: How many times the gradient was evaluated.
        converged: Whether ``tol`` was met, or the gradient vanished to rounding error.
    """

    value: Floats
    error_bound: float
    iterations: int
    converged: bool


def announced(median: Median) -> Median:
    """Return ``median``, after warning the public function's caller if it has not converged."""
    if not median.converged:
        warnings.warn(
            f"The QRGM did not converge in {median.iterations} iterations: the result may be up "
            f"to {median.error_bound:.3g} from the minimiser. Raise max_iterations or tol.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return median
