"""One pass of the refinement: condition every user on the model, then regress every coordinate."""

from dataclasses import dataclass, replace

import numpy as np

from licchavi import symmetric
from licchavi.arrays import Floats
from licchavi.factors import Damped, damp, factor_precision
from licchavi.refined.ballots import Ballots
from licchavi.refined.limits import norm_weights, within_scale, within_spread
from licchavi.refined.state import State

# Treating rows and users as independent overstates how much the doubt about a row should weaken
# it, and kills real factors on sparse data. Ignoring the doubt overfits.
_HEEDED_DOUBT = 0.5
_IMAGINED_ANSWERS = 30.0
# Shares of the variance of opinions.
_WEAKEST_FACTOR = 1e-3
_LEAST_OWN = 0.01
# On ρ, where honest users say little: a prior that could widen without end would follow any liar.
_WIDEST_PRIOR = 2.0


@dataclass(frozen=True, eq=False)
class Conditioned:
    """Every user's posterior on (1, u).

    Attributes:
        means: Shape (users, 1 + r); the first column is 1.
        covariances: Of u, shape (users, r, r).
        fitted: Lⱼ·E[u], by entry.
        pull: By entry, before any limit.
        weights: By user, after the limit in the skewed norm.
    """

    damped: Damped
    means: Floats
    covariances: Floats
    fitted: Floats
    pull: Floats
    weights: Floats


def condition(ballots: Ballots, state: State) -> Conditioned:
    """The E-step. Doubt about a coordinate's row makes it say less about u."""
    incidence, loadings = ballots.incidence, np.ascontiguousarray(state.loadings)
    own = state.own[ballots.coordinates]
    damped = damp(ballots.evidence, state.center[ballots.coordinates], own)
    moments = symmetric.second_moments(loadings, _HEEDED_DOUBT * state.doubts[:, 1:, 1:])
    gram = factor_precision(ballots.evidence, incidence, damped, loadings, moments)
    symmetric.diagonals(gram)[:] += 1
    covariances = symmetric.inverse(gram)
    means = symmetric.times(covariances, incidence.by_user(damped.slope, loadings))
    fitted = incidence.dots(means, loadings)
    pull = damped.pull(fitted)
    weights = norm_weights(ballots, ballots.users.total(own * pull**2) + (means**2).sum(axis=1))
    means = np.column_stack([np.ones(len(means)), means])
    return Conditioned(damped, means, covariances, fitted, pull, weights)


def improve(ballots: Ballots, state: State, resilience: float) -> State:
    """One pass. ``resilience`` is the number of answers with which D is held to its centre."""
    users = condition(ballots, state)
    users = replace(users, weights=users.weights * ballots.say)
    return _recentred(ballots, _regressed(ballots, state, users, resilience), users)


def _regressed(ballots: Ballots, state: State, users: Conditioned, resilience: float) -> State:
    """The M-step: each coordinate's row by a Newton step on the limited pulls, then its D."""
    size, at = state.rank + 1, ballots.coordinates
    weights, precision = users.weights[ballots.users.owners], users.damped.precision
    curvature = users.damped.curvature()
    weighted = weights * curvature
    total_precision = ballots.total(weights * precision)
    mean_precision = total_precision / np.maximum(ballots.total(weights), 1e-300)
    pull = within_spread(ballots, users.pull, mean_precision, state)
    pull = within_scale(ballots, pull, mean_precision, state.center)

    moments = symmetric.second_moments(users.means, users.covariances)
    hessians = symmetric.unpacked(ballots.incidence.by_coordinate(weighted, moments), size)
    # The loadings that the step starts from, measured through the posteriors' second moments.
    through = symmetric.times(hessians[:, :, 1:], state.loadings)
    targets = weights * pull + weighted * users.fitted
    gradients = ballots.incidence.by_coordinate(targets, users.means) - through
    # The variance of the pulls that comes from the users' doubt about their own u.
    unsure = (through[:, 1:] * state.loadings).sum(axis=1)
    unsure = mean_precision * (unsure - ballots.total(weighted * users.fitted**2))
    for block in users.damped.couplings:
        where, rows = at[block.entries], state.loadings[at[block.entries]]
        assumed = curvature[block.entries, None] * rows
        true = precision[block.entries, None] * rows + block.matrices @ rows
        spread = users.weights[block.users, None, None] * users.covariances[block.users]
        np.add.at(gradients[:, 1:], where, (assumed - true) @ spread)
        excess = (true @ spread) * true - mean_precision[where, None] * (assumed @ spread) * rows
        np.add.at(unsure, where, excess.sum(axis=2))

    opinion = ballots.is_opinion[:, None]
    prior = 1 / np.where(opinion, state.prior_variance, 1.0)
    systems = hessians.copy()
    symmetric.diagonals(systems)[:] += prior
    doubts = symmetric.inverse(systems)
    step = symmetric.times(doubts, gradients - prior * (state.rows - opinion * state.prior_mean))

    # What the step explains no longer counts as residual, and the doubt about the row does.
    explained = (step * (2 * gradients - symmetric.times(hessians, step))).sum(axis=1)
    doubted = size - (prior * symmetric.diagonals(doubts)).sum(axis=1)
    squares = ballots.total(weights * pull**2) + unsure + mean_precision * (doubted - explained)
    squares, answers = state.own**2 * np.maximum(squares, 0), state.own * total_precision
    # Imagined answers keep a few users from being explained exactly, with no variance of their own.
    share = ballots.item_shares / ballots.counts
    imagined = _IMAGINED_ANSWERS / (ballots.standing @ ballots.counts)
    typical = (share @ squares + imagined * ballots.variance / 2) / (share @ answers + imagined)
    own = (squares + resilience * typical) / (answers + resilience)
    least = _LEAST_OWN * np.where(ballots.is_opinion, ballots.variance, 10.0)
    own = np.clip(own, least, ballots.task.reach**2)
    return replace(state, rows=state.rows + step, doubts=doubts, own=own, typical_own=typical)


def _recentred(ballots: Ballots, state: State, users: Conditioned) -> State:
    """Moves the users' mean and spread of u into the rows, then updates the rows' prior.

    This parameter expansion is what lets EM converge in about ten passes. Factors are turned to
    the axes of that prior, and those that have died out are dropped.
    """
    total = users.weights.sum()
    # One imagined user at the prior keeps the spread invertible when users are few.
    mean = users.weights @ users.means[:, 1:] / (total + 1)
    centred = users.means[:, 1:] - mean
    spread = (centred.T * users.weights) @ centred + np.eye(state.rank)
    spread += np.tensordot(users.weights, users.covariances, 1)
    change = np.eye(state.rank + 1)
    change[1:, 0], change[1:, 1:] = mean, np.linalg.cholesky(spread / (total + 1))

    share, items = ballots.item_shares, ballots.standing.sum()
    rows = ballots.anchored(state.rows @ change)
    prior_mean = share @ rows * ballots.common_level
    scatter = ((rows - prior_mean).T * share) @ (rows - prior_mean)
    scatter += change.T @ np.tensordot(share, state.doubts, 1) @ change
    variances, axes = np.linalg.eigh(scatter[1:, 1:])
    turned = rows[:, 1:] @ axes
    strengths = share @ turned**2 + (turned[~ballots.is_opinion] ** 2).sum(axis=0)
    alive = strengths >= min(_WEAKEST_FACTOR * ballots.variance, strengths.max())
    turn = np.zeros((state.rank + 1, 1 + alive.sum()))
    turn[0, 0], turn[1:, 1:] = 1.0, axes[:, alive]
    change = change @ turn
    # One imagined item keeps the spread of ρ open when items are few.
    between = (items * scatter[0, 0] + ballots.variance) / (items + 1)
    widest = _WIDEST_PRIOR * max(1.0, (ballots.task.reach / 6) ** 2)
    rows = rows @ turn
    # Opinions within reach have neither a mean nor a standard deviation beyond it.
    reach = ballots.task.reach
    rows[:, 0] = np.clip(rows[:, 0], -reach, reach)
    rows[:, 1:] *= reach / np.maximum(np.linalg.norm(rows[:, 1:], axis=1, keepdims=True), reach)
    return replace(
        state,
        rows=rows,
        doubts=change.T @ state.doubts @ change,
        prior_mean=prior_mean @ turn,
        prior_variance=np.append(
            min(between, widest), np.maximum(variances[alive], 1e-12 * ballots.variance)
        ),
    )
