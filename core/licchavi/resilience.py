"""How hard the result is to move."""

from dataclasses import dataclass

from licchavi.errors import InputError
from licchavi.task import Task


@dataclass(frozen=True)
class Resilience:
    """The settings that trade faithfulness to a few voters for resistance to a few fakes.

    Attributes:
        vote: W. Each score starts out with this much voting right on the prior's centre.
        covariance: The same for Σ^CL: how much voting right holds it to its centre.
        accounts: With ``shift``, a promise that holds whatever the data and the attack: accounts
            with this much voting right in all ...
        shift: ... move no score by more than this, in the answers' units.
    """

    vote: float = 4.0
    covariance: float = 10.0
    accounts: float | None = None
    shift: float | None = None

    def __post_init__(self) -> None:
        if (self.accounts is None) != (self.shift is None):
            raise InputError("a promise needs both a number of fake accounts and a largest shift")
        for name, value in vars(self).items():
            if value is not None and not 0 < value < 1e100:
                raise InputError(f"the resilience's {name} must be above zero, not {value}")

    def check(self, task: Task, *, scale_is_stated: bool = True) -> None:
        """Refuses a promise that cannot be proven for this task."""
        if self.accounts is not None and not (task.separable and task.method == "refined"):
            raise InputError(
                "a promise about fake accounts can be proven for ratings and binary answers under "
                "the refined method only; for this task, raise the vote's resilience instead"
            )
        if self.accounts is not None and not scale_is_stated:
            raise InputError(
                "a promise about fake accounts needs a stated scale, which they cannot move"
            )
