"""The local model: each user's loss Lₙ(θ), and its quadratic expansion at a point."""

from functools import cached_property

import numpy as np

from licchavi import symmetric
from licchavi.answers import Answers
from licchavi.arrays import Floats, Indices
from licchavi.errors import InputError
from licchavi.evidence import Block, Evidence
from licchavi.likelihoods import Likelihood, Normal
from licchavi.losses import OwnLoss
from licchavi.ragged import Ragged, sum_by
from licchavi.task import Task

FACT_PRECISION = 100.0
# How many answers' worth of weight the default noise of a linear model keeps.
_NOISE_PRIOR = 2.0


class LocalLoss:
    """The losses of one or many users, with no prior in them. θ is given by entry.

    Attributes:
        users: Who owns each entry.
        coordinates: The coordinate of each entry.
    """

    def __init__(self, task: Task, answers: Answers, own: OwnLoss | None = None) -> None:
        if (task.local_model == "custom") != (own is not None):
            raise InputError("the local model 'custom' and a loss of your own go together")
        self.task, self.answers, self.own = task, answers, own
        self._values = (answers.values - task.origin) / task.unit
        stated, facts = np.nonzero(~np.isnan(answers.facts))
        self._facts = answers.facts[stated, facts]
        if task.separable and not len(facts):
            self.users, self.coordinates = answers.users, answers.items[:, 0]
            self._entries, self._fact_entries = np.arange(len(self._values))[:, None], facts
            return
        if task.features is None:
            owners, touched = answers.users.owners[:, None], answers.items
        else:
            owners, touched = np.flatnonzero(answers.users.sizes)[:, None], np.arange(task.opinions)
        opinions = owners * task.dimension + touched
        keys = np.append(opinions, stated * task.dimension + task.opinions + facts)
        keys, entries = np.unique(keys, return_inverse=True)
        self.users = Ragged.of_sizes(np.bincount(keys // task.dimension, minlength=answers.count))
        self.coordinates = keys % task.dimension
        self._entries = entries[: opinions.size].reshape(opinions.shape)
        self._fact_entries = entries[opinions.size :]

    def expand(self, theta: Floats) -> tuple[Floats, Evidence]:
        """Each user's loss at θ, and the quadratic with the same gradient and curvature there."""
        size = len(theta)
        if self.task.features is None and self.own is None:
            signs = np.array([-1.0, 1.0] if self.task.paired else [1.0])
            each, slope, bend = self.task.likelihood.loss(
                theta[self._entries] @ signs, self._values
            )
            value, entries = self.answers.users.total(each), self._entries.ravel()
            gradient = sum_by(entries, np.outer(slope, signs).ravel(), size)
            precision = sum_by(entries, bend.repeat(len(signs)), size)
            large = self.users.sizes > self.task.largest_block
            one_by_one = np.flatnonzero(~large & self.task.paired)
        else:
            value, gradient, precision = np.zeros(self.users.count), np.zeros(size), np.zeros(size)
            one_by_one = np.arange(self.users.count)

        blocks = []
        for users, entries in self.users.of_equal_size(one_by_one):
            width = len(entries[0])
            matrices = np.zeros((len(users), width, width))
            for row, user in enumerate(users):
                if self.answers.users.sizes[user]:
                    design = self.design(user)
                    count = design.shape[1]
                    mine = entries[row, :count]
                    expansion = self._expand_user(user, theta[mine], design)
                    value[user], gradient[mine], matrices[row, :count, :count] = expansion
            precision[entries] = symmetric.diagonals(matrices)
            if width <= self.task.largest_block:
                blocks.append(Block(users, entries, matrices))

        miss = theta[self._fact_entries] - self._facts
        stated = self.users.owners[self._fact_entries]
        value += sum_by(stated, FACT_PRECISION * miss**2 / 2, len(value))
        gradient[self._fact_entries] = FACT_PRECISION * miss
        precision[self._fact_entries] = FACT_PRECISION
        for block in blocks:
            symmetric.diagonals(block.matrices)[:] = precision[block.entries]
        evidence = Evidence(self.users, self.coordinates, -gradient, precision, tuple(blocks))
        evidence.information[:] += evidence.times(theta)
        return value, evidence

    def own_values(self, points: Floats) -> Floats:
        """A single user's custom loss at each row of ``points``, without any derivative."""
        assert self.own is not None
        design = self.design(0)
        opinions, facts = np.hsplit(points, [design.shape[1]])
        values = [self.own.function(theta, design, self.answers.values)[0] for theta in opinions]
        misses: Floats = FACT_PRECISION * ((facts - self._facts) ** 2).sum(axis=1) / 2
        return misses + np.array(values, dtype=np.float64)

    def design(self, user: int) -> Floats:
        """The matrix X, shape (answers, k), with which Xθ scores each of the user's answers."""
        span = self.answers.users.span(user)
        if self.task.features is not None:
            return item_rows(self.task.design, self.answers.items[span])
        columns = self._entries[span] - self.users.offsets[user]
        design = np.zeros((len(columns), columns.max() + 1))
        rows = np.arange(len(columns))
        design[rows, columns[:, 0]] = -1.0
        design[rows, columns[:, -1]] = 1.0
        return design

    @cached_property
    def noise(self) -> Floats:
        """Each user's variance of a rating. In a linear model, their own residuals set it."""
        noise = self.task.likelihood.variance(np.zeros(self.users.count))
        if self.task.local_model == "linear" and self.task.noise is None:
            for user in np.flatnonzero(self.answers.users.sizes).tolist():
                design, values = self.design(user), self._values[self.answers.users.span(user)]
                fit, _, rank, _ = np.linalg.lstsq(design, values)
                squares = ((values - design @ fit) ** 2).sum() + _NOISE_PRIOR * noise[user]
                noise[user] = squares / (len(values) - rank + _NOISE_PRIOR)
        return noise

    def likelihood_of(self, user: int) -> Likelihood:
        """The likelihood with this user's own noise."""
        linear = self.task.local_model == "linear"
        return Normal(self.noise[user]) if linear else self.task.likelihood

    def _expand_user(
        self, user: int, theta: Floats, design: Floats
    ) -> tuple[float, Floats, Floats]:
        span = self.answers.users.span(user)
        if self.own is not None:
            return self.own.expand(theta, design, self.answers.values[span])
        each, slope, bend = self.likelihood_of(user).loss(design @ theta, self._values[span])
        return each.sum(), slope @ design, (design.T * bend) @ design


def item_rows(table: Floats, items: Indices) -> Floats:
    """The row of ``table`` for each item, or the second item's row minus the first's."""
    return table[items[:, 1]] - table[items[:, 0]] if items.shape[1] == 2 else table[items[:, 0]]
