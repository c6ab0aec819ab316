"""Covariant Licchavi on a DataFrame."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from licchavi.arrays import Floats, Indices
from licchavi.errors import InputError
from licchavi.federation import run_rounds
from licchavi.frames import item_positions, vote_frame
from licchavi.losses import OwnLoss
from licchavi.personal import Personal, personalize
from licchavi.progress import Progress
from licchavi.published import PublishedModel
from licchavi.resilience import Resilience
from licchavi.tables import Prepared, VotingRights, as_text, factorize, item_columns, prepare


@dataclass(eq=False)
class CovariantLicchavi:
    """Collaborative filtering and a collective vote that resist fake accounts.

    It runs the same stages as the Flower apps, without the messages.

    Args:
        scale: The lowest and highest answer. By default it is read off the answers, and a value
            far outside the others is refused.
        method: ``"refined"``, or ``"paper"`` for eq. 6, 7 and 8 in one pass.
        resilience: A `Resilience`, or a number for the vote's W.
        local_model: One of `licchavi.task.LOCAL_MODELS`. By default ratings; with item features,
            linear; for comparisons, the kind that the answers show; with a loss, custom.
        loss: A loss of your own.
        items: The catalogue. Answers about other items are left out. By default, every item that
            a user with a voting right answered, or that has features.
        noise: The standard deviation of a rating around the user's opinion.
        send: ``"summary"`` or ``"samples"``: what each user is taken to send.
        unverified_right: The voting right of a user whom ``voting_rights`` does not list.
        unverified_cap: The most voting right that all such users hold together.

    Attributes:
        model_: The `PublishedModel`, which holds nothing per user.

    Example:
        >>> table = pd.DataFrame({"user": [1, 1, 2], "item": ["a", "b", "a"], "value": [5, 1, 4]})
        >>> CovariantLicchavi(scale=(1, 5)).fit(table).scores_.idxmax()
        'a'
    """

    scale: tuple[float, float] | None = None
    method: str = "refined"
    resilience: Resilience | float = field(default_factory=Resilience)
    local_model: str | None = None
    loss: OwnLoss | None = None
    items: Sequence[Any] | None = None
    noise: float | None = None
    send: str = "summary"
    unverified_right: float = 0.0
    unverified_cap: float | None = None
    _fitted: "_Fitted | None" = field(default=None, init=False, repr=False)

    def fit(
        self,
        table: pd.DataFrame,
        voting_rights: "VotingRights | None" = None,
        *,
        item_features: pd.DataFrame | None = None,
        user_facts: pd.DataFrame | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learns ρ, Σ^CL and the vote.

        Args:
            table: Columns ``user, item, value``, or ``user, item_a, item_b, value``, where a
                positive value prefers ``item_b``. Of repeated answers, the last row counts.
            voting_rights: By user. By default everybody has 1.
            item_features: Numbers, indexed by item. Items that nobody answered get scores too.
            user_facts: Categories or numbers, indexed by user, who need not have answered.
            progress: Told of each step of long work.

        Raises:
            InputError: The input cannot be used. The message names the row and the cause.
        """
        data = prepare(
            table,
            scale=self.scale,
            voting_rights=voting_rights,
            unverified_right=self.unverified_right,
            unverified_cap=self.unverified_cap,
            local_model=self.local_model or ("custom" if self.loss else None),
            method=self.method,
            items=self.items,
            item_features=item_features,
            user_facts=user_facts,
            noise=self.noise,
        )
        held = self.resilience
        held = held if isinstance(held, Resilience) else Resilience(vote=held)
        held.check(data.task, scale_is_stated=self.scale is not None)
        model = run_rounds(
            data.task, data.answers, data.rights, held,
            send=self.send, loss=self.loss, progress=progress,
        )  # fmt: skip
        self._fitted = _Fitted(data, model, self.loss)
        return self

    @property
    def model_(self) -> PublishedModel:
        return self._state.model

    @property
    def vote_(self) -> pd.DataFrame:
        """By item: the score with its uncertainty, the plain tally, and the numbers of voters."""
        return vote_frame(self.model_).set_axis(self._state.data.labels.rename("item"))

    @property
    def scores_(self) -> "pd.Series[float]":
        """The collective vote by item, in the answers' units."""
        return self.vote_["score"]

    @property
    def covariance_(self) -> Floats:
        """Σ^CL as an array, in the order of ``scores_``, and for ratings in their squared units.

        It takes d² numbers: for a large catalogue, use ``model_.covariance``.
        """
        task = self.model_.task
        unit = task.unit if task.local_model in ("ratings", "linear") else 1.0
        return unit**2 * self.model_.covariance.to_matrix(slice(task.opinions))

    def predict(self, table: pd.DataFrame) -> Floats:
        """Each row's expected answer, from ``user`` and ``item``, or ``item_a`` and ``item_b``.

        An unknown user is a typical one, and an unknown item is a typical item.
        """
        return self._state.personal.means(*self._state.queries(table))

    def predict_interval(self, table: pd.DataFrame) -> pd.DataFrame:
        """As `predict`, with columns ``mean``, ``sd``, and ``low`` and ``high`` for 90%."""
        prediction = self._state.personal.predictions(*self._state.queries(table))
        return pd.DataFrame(vars(prediction), index=table.index)

    @property
    def _state(self) -> "_Fitted":
        if self._fitted is None:
            raise AttributeError("the model is not fitted yet: call fit(table) first")
        return self._fitted


@dataclass(eq=False)
class _Fitted:
    data: Prepared
    model: PublishedModel
    loss: OwnLoss | None

    @cached_property
    def personal(self) -> Personal:
        """Everybody's posterior, and last a stranger's."""
        answers = self.data.answers.with_stranger()
        rights = np.append(self.data.rights, 1.0)
        return personalize(self.model.shared, answers, loss=self.loss, voting_right=rights)

    def queries(self, table: pd.DataFrame) -> tuple[Indices, Indices]:
        if len(item_columns(table, "user")) == 2 and not self.model.task.paired:
            raise InputError("this model predicts answers about single items: give a column 'item'")
        codes, ids = factorize(table["user"])
        users = self.data.users.get_indexer(as_text(ids))[codes]
        return np.where(users < 0, len(self.data.users), users), item_positions(
            self.model.task, table
        )
