"""The evidence of the users who count, with what the data decide before any refinement.

Each such quantity is an average in which a user has their voting right and no more, however many
items they answer or invent.
"""

import zlib
from functools import cached_property

import numpy as np

from licchavi.arrays import Floats
from licchavi.evidence import Evidence
from licchavi.incidence import Incidence
from licchavi.penalty import Penalty
from licchavi.rights import weighted_quantile
from licchavi.task import Task

# An item shapes the priors over items in full once this much voting right stands behind it.
_ESTABLISHED = 5.0
_STARTING_RESILIENCE = 2.0
# A mean square deviation this many times the usual one, plus its sampling noise, is far from ρ.
_FAR = 2.5


class Ballots:
    """Evidence on the coordinates that somebody with a voting right touched.

    Attributes:
        touched: Those coordinates, as positions in θ.
        rights: The voting rights, by user.
        weights: The rights, scaled to total the effective number of users.
        is_opinion: By coordinate; false for facts.
        on_scale: Whether the evidence is of ratings, which lie in [−1, 1].
        common_level: Whether the coordinates are items that share one scale.
    """

    def __init__(self, task: Task, evidence: Evidence, rights: Floats) -> None:
        self.task, self.rights = task, rights
        self.evidence, self.touched = evidence.compact(task.dimension)
        self.users, self.coordinates = self.evidence.users, self.evidence.coordinates
        self.dimension = len(self.touched)
        self.incidence = Incidence(self.users, self.coordinates, self.dimension)
        relative = rights / rights.max()
        self.weights = relative * (relative.sum() / (relative @ relative))
        self.is_opinion = self.touched < task.opinions
        self.on_scale = task.local_model == "ratings"
        self.common_level = task.features is None and not task.paired
        self.radius = Penalty.rounded(self.users.sizes).radius
        self.entry_weights = self.weights[self.users.owners]
        self.counts = self.total(self.entry_weights)

    def total(self, values: Floats) -> Floats:
        """The sum of the entries' values on each coordinate."""
        return self.evidence.by_coordinate(values, self.dimension)

    @cached_property
    def relative_activity(self) -> Floats:
        """Each user's number of coordinates, over the median by voting right."""
        sizes = self.users.sizes.astype(float)
        return np.asarray(sizes / weighted_quantile(sizes, self.weights, 0.5))

    @cached_property
    def say(self) -> Floats:
        """Each user's weight in learning Σ, up to 1. It leaves their vote whole.

        It is less for a user with few answers, who would spend all their force on a few pairs of
        items. It is also less for ratings far from ρ in the plain norm, as in eq. 7: a group of
        such users would earn a factor of its own, and then look ordinary in the skewed norm.
        """
        breadth: Floats = self.relative_activity.clip(max=1.0)
        if not self.on_scale:
            return breadth
        opinion = self.is_opinion[self.coordinates].astype(float)
        sizes = self.users.total(opinion)
        squares = self.users.total(opinion * self.start[1] ** 2) / sizes
        capped = np.minimum(squares, 3 * weighted_quantile(squares, self.weights, 0.5))
        usual = np.average(capped, weights=self.weights) + 0.1 * self.variance
        allowed = usual * (_FAR + 3 * np.sqrt(2 / sizes))
        return np.asarray(breadth * (allowed / np.maximum(squares, allowed)) ** 3)

    @cached_property
    def standing(self) -> Floats:
        """Each coordinate's say in the priors, up to 1. No user gives more than a typical one."""
        share = np.minimum(1, 1 / self.relative_activity)
        support = self.total((self.weights * share)[self.users.owners])
        return np.minimum(1, support / _ESTABLISHED) * self.is_opinion

    @cached_property
    def item_shares(self) -> Floats:
        """The standing, scaled to total 1."""
        return np.asarray(self.standing / self.standing.sum())

    @cached_property
    def variance(self) -> float:
        """The variance of opinions around the first ρ. It is the unit of every tolerance."""
        if not self.on_scale:
            return 1.0
        # A handful of users say little about the spread, so an imagined one widens it.
        return float(self._user_mean(self.start[1] ** 2) + 0.1 / self.weights.sum() ** 2)

    @cached_property
    def start(self) -> tuple[Floats, Floats]:
        """A first ρ, and each entry's deviation from it."""
        information, precision = self.evidence.information, self.evidence.precision
        if not self.on_scale:
            deviations = np.clip(information / (1 + precision), -3.0, 3.0)
            return np.zeros(self.dimension), deviations
        values = information / precision
        level = self._user_mean(values) * self.is_opinion
        center = self.total(self.entry_weights * values) + _STARTING_RESILIENCE * level
        center /= self.counts + _STARTING_RESILIENCE
        return center, values - center[self.coordinates]

    @cached_property
    def seeds(self) -> Floats:
        """A number for each coordinate that depends on its name alone, not on its position."""
        names = self.task.items if self.task.features is None else ()
        labels = (
            names[j] if j < len(names) else str(j - len(names)) for j in self.touched.tolist()
        )
        return np.array([zlib.crc32(label.encode(errors="replace")) for label in labels], float)

    def anchored(self, rows: Floats) -> Floats:
        """Rows by coordinate, with the average item at zero if answers only compare items.

        Honest users then say nothing about the common level, so one liar could set it.
        """
        if not self.task.paired or self.task.features is not None:
            return rows
        level = self.item_shares @ rows
        return np.asarray(rows - np.multiply.outer(self.is_opinion, level))

    def _user_mean(self, values: Floats) -> float:
        """The mean over users of their mean over opinions."""
        opinion = self.is_opinion[self.coordinates].astype(float)
        sizes = self.users.total(opinion)
        means = self.users.total(values * opinion) / np.maximum(sizes, 1)
        return float(self.weights @ means / max(self.weights @ (sizes > 0), 1e-300))
