"""A loss that the user of the library supplies."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from licchavi.arrays import Floats
from licchavi.errors import InputError
from licchavi.plugins import load_named

# Wide enough to see the curvature of a loss with kinks, narrow beside the N(0, I) prior.
_SECANT_STEP = 0.05


@dataclass(frozen=True)
class OwnLoss:
    """A negative log-likelihood of one user's answers, without any prior.

    Both functions take ``(theta, design, values)``. ``theta``, shape (k,), holds the coordinates
    that the user's answers touch; ``design``, shape (answers, k), is such that ``design @ theta``
    scores each answer; ``values`` are the answers, in their own units.

    Attributes:
        function: Returns the loss and its gradient, shape (k,).
        hessian: Returns the (k, k) second derivative. Without it, secants of the gradient are used.
        predict: Maps scores to answers, and must be increasing. By default a score is an answer.
    """

    function: Callable[[Floats, Floats, Floats], tuple[float, Floats]]
    hessian: Callable[[Floats, Floats, Floats], Floats] | None = None
    predict: Callable[[Floats], Floats] | None = None

    def expand(self, theta: Floats, design: Floats, values: Floats) -> tuple[float, Floats, Floats]:
        """The loss, its gradient, and the nearest positive semi-definite matrix to its Hessian."""
        value, gradient = self.function(theta, design, values)
        if np.shape(gradient) != theta.shape:
            raise InputError(
                f"the loss's gradient has shape {np.shape(gradient)}, not {theta.shape}"
            )
        if self.hessian is not None:
            hessian = np.asarray(self.hessian(theta, design, values), dtype=float)
        else:
            hessian = np.array([
                self.function(theta + step, design, values)[1]
                - self.function(theta - step, design, values)[1]
                for step in _SECANT_STEP * np.eye(len(theta))
            ]) / (2 * _SECANT_STEP)  # fmt: skip
        if hessian.shape != (len(theta),) * 2:
            raise InputError(
                f"the loss's Hessian has shape {hessian.shape}, for θ of {theta.shape}"
            )
        if not all(np.isfinite(part).all() for part in (value, gradient, hessian)):
            return np.inf, np.zeros_like(theta), np.zeros_like(hessian)
        curvatures, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        return value, gradient, (axes * np.maximum(curvatures, 0)) @ axes.T


def load_loss(name: str) -> OwnLoss:
    """The `OwnLoss` at ``file.py:name`` or ``package.module:name``. This runs that code."""
    if not isinstance(loss := load_named(name), OwnLoss):
        raise InputError(f"{name} is not a licchavi.OwnLoss")
    return loss
