"""What is proven about how far fake accounts can move a published score.

The bounds of `proven_shift` and `proven_right` hold the model that adjusts honest answers fixed:
ρ, Σ^CL and the effect of activity. A promise made through `Resilience` needs no such condition.
"""

import numpy as np

from licchavi.arrays import Floats
from licchavi.published import PublishedModel


def proven_shift(model: PublishedModel, fake_right: float) -> Floats:
    """By item, the most that accounts with this voting right in all can move the score."""
    return fake_right * model.vote.sensitivity + _slack(model)


def proven_right(model: PublishedModel, shift: float | Floats) -> Floats:
    """By item, the least fake voting right that can move the score by ``shift``."""
    return np.maximum(shift - _slack(model), 0.0) / np.maximum(model.vote.sensitivity, 1e-300)


def is_unconditional(model: PublishedModel) -> bool:
    """Whether these bounds hold even though fakes also move ρ and Σ^CL."""
    return model.resilience.shift is not None


def _slack(model: PublishedModel) -> float:
    """Under a promise, the whole range of the limited correction is conceded to the fakes."""
    return (model.resilience.shift or 0.0) / 2
