"""The collective vote: what everybody thinks, the silent included.

Each answer is *adjusted* by taking away how its author is expected to differ from the population
on that item, and is then held to the scale. A score is the mean of the adjusted answers, with W
more on the prior's centre. If everybody answered, the adjustments cancel.
"""

from dataclasses import dataclass

import numpy as np

from licchavi import symmetric
from licchavi.arrays import Floats
from licchavi.refined.ballots import Ballots
from licchavi.refined.limits import within_scale, within_spread
from licchavi.refined.state import State
from licchavi.refined.step import Conditioned, condition
from licchavi.resilience import Resilience
from licchavi.rights import effective_count

_MOST_STEPS = 60
_TOLERANCE = 2e-3
_LARGEST_ACTIVITY = 3.0
# Activity may shift a factor freely only if the factor holds well over this share of the variance.
# A weak factor's loadings are cheap to move, and would turn the correction into a lever for fakes.
_TRUSTED_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class Outcome:
    """The vote on each coordinate of θ, in its units. See `licchavi.published.Vote`."""

    score: Floats
    variance: Floats
    effective_voters: Floats
    sensitivity: Floats


def cast_votes(ballots: Ballots, state: State, activity: Floats, resilience: Resilience) -> Outcome:
    """Counts the adjusted answers. ``activity`` is each user's number of answers."""
    task, at = ballots.task, ballots.coordinates
    adjusted, traits = _adjusted_answers(ballots, state, activity)
    rights = ballots.rights[ballots.users.owners]
    voters = ballots.total(rights)

    def widened(values: Floats) -> Floats:
        full = np.zeros(task.dimension)
        full[ballots.touched] = values
        return full

    mass, total = widened(voters) + resilience.vote, ballots.total(rights * adjusted)
    level = np.clip(state.prior_mean[0], -task.reach, task.reach)
    if resilience.accounts is None or resilience.shift is None:
        score = (widened(total) + resilience.vote * level) / mass
    else:
        # Half of the shift is left to the fakes' own answers, and half to the correction.
        shift = resilience.shift / task.unit
        mass = np.maximum(mass, 4 * resilience.accounts / shift)
        plain = ballots.total(rights * ballots.evidence.information / ballots.evidence.precision)
        correction = np.clip(widened(total - plain) / mass, -shift / 4, shift / 4)
        score = np.clip(widened(plain) / mass + correction, -1, 1)

    # The error has three parts: the voters' own variance, doubt about the loadings times how far
    # the voters are from typical users, and the users being a sample themselves.
    gaps = ballots.incidence.by_coordinate(rights, traits) / voters[:, None]
    shared = (state.loadings**2).sum(axis=1)
    scatter = ballots.total(rights * (adjusted - (total / voters)[at]) ** 2)
    own = (scatter + resilience.covariance * state.own) / (voters + resilience.covariance)
    own = np.maximum(own, state.own)
    evenly = effective_count(ballots.evidence, ballots.rights, ballots.dimension)
    error = own / evenly + shared / ballots.weights.sum()
    error += (symmetric.times(state.doubts[:, 1:, 1:], gaps) * gaps).sum(axis=1)
    heard = widened(voters) / mass
    variance = heard**2 * widened(error) + (1 - heard) ** 2 * state.prior_variance[0]
    effective = np.minimum((state.own + shared) / error, evenly)
    return Outcome(score, variance, widened(effective), 2 * task.reach / mass)


def _adjusted_answers(ballots: Ballots, state: State, activity: Floats) -> tuple[Floats, Floats]:
    """The adjusted answers by entry, and each user's factors relative to the population's.

    Activity is evidence too: u ~ N(γz, I), for standardised log-activity z. The slope γ and the
    population's mean are solved for together, with Σ fixed.
    """
    users = condition(ballots, state)
    at, damped, loadings = ballots.coordinates, users.damped, np.ascontiguousarray(state.loadings)
    share = users.weights / users.weights.sum()
    z = _standardised(np.log(np.maximum(activity, 1)), share)
    prior, system = _slope_system(ballots, state, users, z)

    precision = ballots.total(ballots.entry_weights * damped.precision) / ballots.counts
    stiffness = ballots.total(ballots.entry_weights * damped.curvature())
    held = 1 / np.where(ballots.is_opinion, state.prior_variance[0], 1.0)
    level = state.prior_mean[0] * ballots.is_opinion
    center, slope = state.center, np.zeros(state.rank)
    enough = _TOLERANCE**2 * ballots.variance
    for done in range(_MOST_STEPS + 1):
        moved = (center - state.center)[at]
        slopes = ballots.incidence.by_user(damped.pull(moved), loadings)
        traits = symmetric.times(users.covariances, slopes + np.outer(z, slope))
        gradient = (users.weights * z) @ (traits - np.outer(z, slope)) - prior @ slope
        turn = np.linalg.solve(system, gradient)
        slope = slope + turn
        traits += z[:, None] * (users.covariances @ turn)
        traits -= share @ traits
        expected = ballots.incidence.dots(traits, loadings)
        pull = within_spread(ballots, damped.pull(moved + expected), precision, state)
        if ballots.on_scale:
            pull += damped.precision * _needless(ballots, expected)
        else:  # No scale holds these pulls, so the limit in the skewed norm does.
            pull *= (users.weights / ballots.weights)[ballots.users.owners]
        pull = within_scale(ballots, pull, precision, center)
        step = ballots.total(ballots.entry_weights * pull) - held * (center - level)
        step = ballots.anchored(step / (stiffness + held))
        if done == _MOST_STEPS or ballots.item_shares @ step**2 < enough:
            break
        center = center + step
    reach = ballots.task.reach
    adjusted = np.clip(center[at] + pull / np.maximum(precision, 1e-9)[at], -reach, reach)
    return adjusted, traits * (users.weights / ballots.weights)[:, None]


def _needless(ballots: Ballots, adjustments: Floats) -> Floats:
    """The part of each adjustment that can be undone without changing its item's mean.

    Holding adjusted ratings to the scale pulls a score toward the middle. That is the price of
    estimating the silent safely, so the share undone is the turnout: all, if nobody is silent.
    """
    at, turnout = ballots.coordinates, ballots.counts / ballots.weights.sum()
    mean = ballots.total(ballots.entry_weights * adjustments) / ballots.counts
    return np.asarray(turnout[at] * (adjustments - mean[at]))


def _standardised(values: Floats, share: Floats) -> Floats:
    """Centred values of about unit variance, none far out. Slight differences stay slight."""
    centred = values - share @ values
    scaled = centred / max(float(np.sqrt(share @ centred**2)), 0.25)
    scaled = np.clip(scaled, -_LARGEST_ACTIVITY, _LARGEST_ACTIVITY)
    return np.asarray(scaled - share @ scaled)


def _slope_system(
    ballots: Ballots, state: State, users: Conditioned, z: Floats
) -> tuple[Floats, Floats]:
    """The precision of γ: under its prior, and given the answers too."""
    squares, identity = users.weights * z**2, np.eye(state.rank)
    explained = (state.loadings.T * ballots.counts) @ state.loadings / ballots.counts.sum()
    weakness = np.linalg.inv(explained / ballots.variance + 1e-9 * identity)
    prior = 4 * identity + _TRUSTED_SHARE * squares.sum() * weakness
    return prior, prior + squares.sum() * identity - np.tensordot(squares, users.covariances, 1)
