"""What the server lets one user pull: in the skewed norm, and on each coordinate."""

import numpy as np

from licchavi.arrays import Floats
from licchavi.refined.ballots import Ballots
from licchavi.refined.state import State
from licchavi.rights import weighted_quantile

# In standard deviations of an honest pull. A tighter limit makes the result a median, which a
# large minority moves further than it moves a mean.
_LARGEST_PULL = 3.5
# Of the variance of opinions: however well the model fits, the limit is no tighter than this.
_LEAST_SHARE = 0.25


def norm_weights(ballots: Ballots, squared_norms: Floats) -> Floats:
    """Each user's weight, given the square q of their pull's skewed norm.

    A QRGM step on the outer products would weigh them by R²/q past the radius R, which keeps their
    force on Σ constant. This is the square of that, so the force fades as they stand further away.

    The radius widens until the median user is within it. Otherwise identical accounts, which the
    model can fit exactly, would shrink D until everybody else looked far away.
    """
    typical = weighted_quantile(squared_norms / ballots.users.sizes, ballots.weights, 0.5)
    allowed = ballots.radius**2 * max(1.0, typical)
    return np.asarray(ballots.weights * (allowed / np.maximum(squared_norms, allowed)) ** 2)


def within_spread(ballots: Ballots, pull: Floats, precision: Floats, state: State) -> Floats:
    """Each entry's pull, held to a few standard deviations of an honest one.

    ``precision`` is the mean of P on each coordinate, which is about that pull's variance.
    """
    if ballots.on_scale:
        least = max(state.typical_own, _LEAST_SHARE * ballots.variance)
        variance = precision * np.maximum(1, least / state.own)
        variance[~ballots.is_opinion] = np.inf
    else:
        variance = np.maximum(precision, ballots.item_shares @ precision)
    limit = (_LARGEST_PULL * np.sqrt(variance))[ballots.coordinates]
    return np.asarray(np.minimum(np.maximum(pull, -limit), limit))


def within_scale(ballots: Ballots, pull: Floats, precision: Floats, center: Floats) -> Floats:
    """Each rating's pull, held to that of a plain vote at the end of the scale.

    Without this, an account could multiply its weight by giving other answers that predict the
    opposite of its vote.
    """
    if not ballots.on_scale:
        return pull
    room, at = np.where(ballots.is_opinion, 1.0, 1e9), ballots.coordinates
    low, high = precision * (-room - center), precision * (room - center)
    return np.asarray(np.minimum(np.maximum(pull, low[at]), high[at]))
