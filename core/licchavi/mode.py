"""Each user's most probable θₙ under their own loss and the skewed penalty."""

from dataclasses import dataclass

import numpy as np

from licchavi.arrays import Floats, Indices
from licchavi.covariance import Covariance
from licchavi.errors import InputError
from licchavi.evidence import Evidence
from licchavi.local_loss import LocalLoss
from licchavi.penalty import Penalty
from licchavi.ragged import Ragged

_MOST_STEPS = 200
_MOST_HALVINGS = 20
_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False)
class Mode:
    """θₙ = ρ + Σbₙ, where bₙ is zero outside the coordinates that user n touched.

    Attributes:
        center: ρ.
        covariance: Σ.
        evidence: The loss, expanded at θₙ.
        offset: b, by entry.
        stretch: By user; the penalty acts on θₙ like a prior N(ρ, tΣ).
    """

    center: Floats
    covariance: Covariance
    evidence: Evidence
    offset: Floats
    stretch: Floats

    def at(self, users: Indices, coordinates: Indices) -> Floats:
        """θ of each of these users, on the matching coordinate."""
        mine = self.evidence.users, self.evidence.coordinates
        moved = self.covariance.spread(*mine, self.offset, users, coordinates)
        return self.center[coordinates] + moved

    def average(self, count: int) -> Floats:
        """Each user's mean θ over the first ``count`` coordinates."""
        everything, first = np.arange(len(self.center)), np.arange(count)
        one_user, share = Ragged(np.array([0, count])), np.full(count, 1 / count)
        means = self.covariance.spread(one_user, first, share, 0 * everything, everything)
        moved = self.evidence.users.total(means[self.evidence.coordinates] * self.offset)
        return moved + float(self.center[:count].mean())


def quadratic_mode(
    evidence: Evidence, center: Floats, covariance: Covariance, penalty: Penalty
) -> Mode:
    """The mode for losses that are quadratic."""
    pull, stretch = covariance.solve(evidence, center, penalty)
    return Mode(center, covariance, evidence, pull * stretch[evidence.users.owners], stretch)


def find_mode(loss: LocalLoss, center: Floats, covariance: Covariance, penalty: Penalty) -> Mode:
    """The mode for any loss, by proximal Newton steps that each user halves until they descend."""
    users, start = loss.users, center[loss.coordinates]
    objective, evidence = loss.expand(start)
    if not np.isfinite(objective).all():
        raise InputError("the loss or its derivatives are not finite at the population's centre")
    target = quadratic_mode(evidence, center, covariance, penalty)
    if not loss.task.refreshes:
        return target

    theta, offset = start, np.zeros_like(start)
    moving = np.ones(users.count, dtype=bool)
    for _ in range(_MOST_STEPS):
        step = target.at(users.owners, loss.coordinates) - theta
        # Each user stops by their own step, so that they get the same θₙ alone as in a batch.
        moving &= users.total(step**2) > _TOLERANCE**2 * users.sizes
        if not moving.any():
            break
        length = moving.astype(float)
        for _ in range(_MOST_HALVINGS):
            new_theta = theta + length[users.owners] * step
            new_offset = offset + length[users.owners] * (target.offset - offset)
            value, evidence = loss.expand(new_theta)
            value += penalty(np.sqrt(np.maximum(users.total(new_offset * (new_theta - start)), 0)))
            if not (worse := ~(value <= objective + 1e-12 * (1 + np.abs(objective)))).any():
                break
            length[worse] /= 2
        else:
            moving &= ~worse
        theta, offset, objective = new_theta, new_offset, value
        target = quadratic_mode(evidence, center, covariance, penalty)
    return Mode(center, covariance, evidence, offset, target.stretch)
