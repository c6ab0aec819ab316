"""What the server lets one user pull: in the skewed norm, and on each coordinate."""

import numpy as np

from licchavi.arrays import Floats
from licchavi.refined.ballots import Ballots

# In standard deviations of an honest pull. A tighter limit makes the result a median, which a
# large minority moves further than it moves a mean.
_LARGEST_PULL = 3.5


def norm_weights(ballots: Ballots, squared_norms: Floats) -> Floats:
    """Each user's weight, given the square q of their pull's skewed norm.

    Past the radius R it is R²/q, the weight of a QRGM step on the outer products: the user's force
    on Σ stays at R², and their force on ρ under R, however far away they stand.
    """
    allowed = ballots.radius**2
    return np.asarray(ballots.weights * allowed / np.maximum(squared_norms, allowed))


def pull_range(
    ballots: Ballots, center: Floats, precision: Floats, own: Floats, typical_own: float
) -> tuple[Floats, Floats]:
    """The lowest and highest pull allowed on each coordinate.

    ``precision`` is the mean of P on each coordinate, which is about the variance of an honest
    pull, and ``own`` is D. A rating never pulls harder than a plain vote at the end of the scale,
    however unlikely the user's other answers make it.
    """
    if not ballots.on_scale:
        typical = np.average(precision, weights=ballots.standing + 1e-12)
        limit = _LARGEST_PULL * np.sqrt(np.maximum(precision, typical))
        return -limit, limit
    limit = _LARGEST_PULL * np.sqrt(precision * np.maximum(1, typical_own / own))
    limit[~ballots.is_opinion] = np.inf
    room = np.where(ballots.is_opinion, 1.0, np.inf)
    low, high = precision * (-room - center), precision * (room - center)
    return np.clip(low, -limit, limit), np.clip(high, -limit, limit)
