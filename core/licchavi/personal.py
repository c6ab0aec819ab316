"""Personal posteriors and predictions, from the shared model and a user's own answers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from licchavi.answers import Answers
from licchavi.arrays import Floats, Indices
from licchavi.covariance import Covariance
from licchavi.likelihoods import averaged
from licchavi.local_loss import LocalLoss, item_rows
from licchavi.losses import OwnLoss
from licchavi.mode import Mode, find_mode
from licchavi.penalty import Penalty
from licchavi.published import SharedModel

_NINETY_PERCENT = 1.6448536269514722


@dataclass(frozen=True, eq=False)
class Prediction:
    """Predicted answers with their standard deviation and 90% interval, in the answers' units.

    For ratings the interval is that of the answer. For yes-or-no answers, comparisons and a custom
    loss, it is that of the expected answer.
    """

    mean: Floats
    sd: Floats
    low: Floats
    high: Floats


def personalize(
    shared: SharedModel,
    answers: Answers,
    *,
    loss: OwnLoss | None = None,
    voting_right: float | Floats = 1.0,
) -> "Personal":
    """Updates each user's θₙ under the skewed-Licchavi penalty (eq. 8), with ρ and Σ^CL fixed.

    The voting right matters to the paper's method alone, where it weighs the penalty. A user with
    none is helped like a user with one.
    """
    local = LocalLoss(shared.task, answers, loss)
    penalty = Penalty.of_method(shared.task.method, local.users.sizes, voting_right)
    return Personal(shared, local, find_mode(local, shared.center, shared.covariance, penalty))


@dataclass(frozen=True, eq=False)
class Personal:
    """The posteriors of one or many users. Methods that take a ``user`` default to the first.

    ``items`` are positions in the task, shape (n, 1), or (n, 2) to compare the second with the
    first. A single item of a comparison task is compared with an average item, and the position
    −1 stands for an unknown item, which is taken to be like the known ones.
    """

    shared: SharedModel
    local: LocalLoss
    mode: Mode

    @cached_property
    def theta(self) -> Floats:
        """The first user's θₙ, shape (d,)."""
        return self.theta_of(0)

    def theta_of(self, user: int) -> Floats:
        """θₙ, shape (d,)."""
        coordinates = np.arange(self.shared.task.dimension)
        return self._alone(user).at(np.zeros_like(coordinates), coordinates)

    def covariance_of(self, user: int = 0) -> Covariance:
        """The posterior covariance of θₙ. At the paper's kink it is that of a Gaussian prior."""
        alone = self._alone(user)
        return self.shared.covariance.conditioned(alone.evidence, max(alone.stretch[0], 1.0))

    def means(self, users: Indices, items: Indices) -> Floats:
        """The predicted answer of each of ``users`` about the matching row of ``items``."""
        task = self.shared.task
        if task.local_model != "ratings":
            return self.predictions(users, items).mean
        scores = self.mode.at(users, np.maximum(items[:, 0], 0))
        if (unknown := items[:, 0] < 0).any():
            scores[unknown] = self.mode.average(task.opinions)[users[unknown]]
        return task.in_answer_units(scores)

    def predictions(self, users: Indices, items: Indices) -> Prediction:
        """As `means`, with uncertainty."""
        result = np.empty((4, len(users)))
        order = np.argsort(users, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(users[order])) + 1):
            if len(rows):
                result[:, rows] = tuple(vars(self.predict(items[rows], users[rows[0]])).values())
        return Prediction(*result)

    def predict_all(self, user: int = 0) -> Prediction:
        """Predictions for every item of the task."""
        return self.predict(np.arange(len(self.shared.task.items))[:, None], user)

    def predict(self, items: Indices, user: int = 0) -> Prediction:
        """One user's predictions about ``items``."""
        task = self.shared.task
        if task.features is not None:
            design = np.vstack([task.design, task.design.mean(axis=0)])
            return self._predict_rows(item_rows(design, items), items.shape[1] == 1, user)
        theta, covariance = self.theta_of(user)[: task.opinions], self.covariance_of(user)
        level = theta.mean()
        unknown = theta.var() + self.shared.covariance.variances[: task.opinions].mean()
        variance = np.append(covariance.variances, unknown)[items].sum(axis=1)
        if items.shape[1] == 2:
            variance -= 2 * covariance.at(items[:, 0], items[:, 1]) * (items >= 0).all(axis=1)
        scores = np.append(theta, level) - (level if task.paired else 0.0)
        return self._answers(item_rows(scores, items), variance, user)

    def predict_features(self, features: Floats, user: int = 0) -> Prediction:
        """One user's predictions about new items, from their features, shape (n, p)."""
        return self._predict_rows(self.shared.task.design_of(features), True, user)

    def next_question(self, user: int = 0) -> tuple[str, ...]:
        """The unanswered item, or for comparisons the pair, that would say most about the rest.

        It is the one whose answer most lowers the total variance of the other items' scores. The
        result is empty when nothing is left to ask.
        """
        task, covariance = self.shared.task, self.covariance_of(user)
        count, answered = len(task.items), self.local.answers.user(user).items
        if task.features is None:
            variances, gains = covariance.variances[:count], covariance.shared_squares(count)
        else:
            spread = task.design @ covariance.to_matrix(slice(task.opinions))
            variances = (spread * task.design).sum(axis=1)
            gains = ((spread @ (task.design.T @ task.design)) * spread).sum(axis=1)
        noise = 1 / self.local.likelihood_of(user).loss(np.zeros(1), np.zeros(1))[2]
        gains = gains / (variances + noise)
        if not task.paired:
            gains[answered[:, 0]] = -np.inf
            return (task.items[gains.argmax()],) if np.isfinite(gains.max()) else ()
        for first in np.argsort(-gains):
            pairs = np.column_stack([np.full(count, first), np.arange(count)])
            unsure = self.predict(pairs, user)
            width = unsure.high - unsure.low
            width[[first, *answered[(answered == first).any(axis=1)].ravel()]] = -np.inf
            if np.isfinite(width.max()):
                return task.items[first], task.items[width.argmax()]
        return ()

    def _alone(self, user: int) -> Mode:
        mode = self.mode
        if mode.evidence.users.count == 1:
            return mode
        evidence = mode.evidence.of_users(np.array([user]))
        offset = mode.offset[mode.evidence.users.span(user)]
        return Mode(mode.center, mode.covariance, evidence, offset, mode.stretch[[user]])

    def _predict_rows(self, rows: Floats, single: bool, user: int) -> Prediction:
        task = self.shared.task
        if single and task.paired:
            rows = rows - task.design.mean(axis=0)
        covariance = self.covariance_of(user).to_matrix(slice(task.opinions))
        variance = ((rows @ covariance) * rows).sum(axis=1)
        return self._answers(rows @ self.theta_of(user)[: task.opinions], variance, user)

    def _answers(self, score: Floats, variance: Floats, user: int) -> Prediction:
        """From a Gaussian score to the answers' units."""
        task, own, variance = self.shared.task, self.local.own, np.maximum(variance, 0)
        likelihood = self.local.likelihood_of(user)
        if own is not None:
            link = own.predict or likelihood.mean
            margin = _NINETY_PERCENT * np.sqrt(variance)
            low, mean, high = (
                np.clip(link(score + side * margin), *task.scale) for side in (-1, 0, 1)
            )
            return Prediction(mean, (high - low) / (2 * _NINETY_PERCENT), low, high)
        mean, total = averaged(likelihood, score, variance)
        margin = _NINETY_PERCENT * np.sqrt(variance if task.refreshes else total)
        low, high = (task.in_answer_units(likelihood.mean(score + s * margin)) for s in (-1, 1))
        return Prediction(task.in_answer_units(mean), task.unit * np.sqrt(total), low, high)
