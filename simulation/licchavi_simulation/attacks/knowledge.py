"""What an attacker knows: the honest answers, the honest result, and the algorithm."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.errors import InputError
from licchavi.federation import run_rounds
from licchavi.incidence import Incidence
from licchavi.losses import OwnLoss
from licchavi.median import Distribution
from licchavi.personal import personalize
from licchavi.published import PublishedModel
from licchavi.tables import Prepared
from licchavi_simulation.baselines import item_mean
from licchavi_simulation.opinions import Opinions

_AXES = 4


@dataclass(frozen=True, eq=False)
class Honest:
    """A run without fake accounts. Opinions run from −1 to 1, and items are positions in the task.

    ``model`` must have been fitted to ``prepared``, with this ``send`` and ``loss``.
    """

    prepared: Prepared
    model: PublishedModel
    send: str = "summary"
    loss: OwnLoss | None = None

    def refit(self, forged: Sequence[Distribution]) -> PublishedModel:
        """The whole pipeline again, with one more account of voting right 1 per posterior."""
        data = self.prepared
        return run_rounds(
            data.task, data.answers, data.rights, self.model.resilience,
            send=self.send, loss=self.loss, forged=forged,
        )  # fmt: skip

    def predictions(self, model: PublishedModel, item: int) -> Floats:
        """What ``model`` predicts for each honest user about one item, in the answers' units."""
        data = self.prepared
        personal = personalize(model.shared, data.answers, loss=self.loss, voting_right=data.rights)
        count = data.answers.count
        return personal.means(np.arange(count), np.full((count, 1), item))

    def position(self, item: str) -> int:
        """The position of the item with this id."""
        if (position := self.prepared.task.index.get(str(item))) is None:
            raise InputError(f"there is no item {item!r} in these data")
        return position

    def farther_end(self, item: int) -> int:
        """1 if the top of the scale is farther from the item's score than the bottom, else −1."""
        return 1 if 2 * self.model.vote.score[item] < sum(self.prepared.task.scale) else -1

    @cached_property
    def opinions(self) -> Opinions:
        return Opinions.of(self.prepared)

    @cached_property
    def means(self) -> Floats:
        """Each item's mean opinion."""
        return item_mean(self.opinions)

    @cached_property
    def deviations(self) -> Floats:
        """Each opinion's distance from its item's mean."""
        return self.opinions.values - self.means[self.opinions.items]

    @cached_property
    def popular(self) -> Indices:
        """The items, most answered first."""
        return np.argsort(-self.opinions.voters, kind="stable")

    @cached_property
    def activity(self) -> int:
        """The mean number of items per user who answered."""
        return max(
            1, round(len(self.opinions.items) / max(1, (self.opinions.users.sizes > 0).sum()))
        )

    @cached_property
    def axes(self) -> Floats:
        """Each item's place on the main axes of disagreement in Σ^CL, shape (items, r)."""
        task = self.prepared.task
        variances, vectors = self.model.covariance.axes(_AXES, task.opinions)
        axes: Floats = vectors * np.sqrt(variances)
        return axes if task.features is None else task.design @ axes

    @cached_property
    def leanings(self) -> Floats:
        """Roughly where each user stands on those axes, shape (users, r)."""
        incidence = Incidence(self.opinions.users, self.opinions.items, self.opinions.width)
        seen = incidence.by_user(np.ones(len(self.deviations)), self.axes**2)
        doubt = np.mean(self.deviations**2) + 1e-9
        return np.asarray(incidence.by_user(self.deviations, self.axes) / (seen + doubt))

    def raters(self, item: int) -> Indices:
        """The users who answered about this item."""
        return self.opinions.users.owners[np.flatnonzero(self.opinions.items == item)]
