"""What other systems would publish. Each gives one score per item, from −1 to 1."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from licchavi import symmetric
from licchavi.arrays import Floats, Indices
from licchavi.resilience import Resilience
from licchavi_simulation.opinions import Opinions

ITEM_MEAN = "Item mean"
WEIGHTED_MEAN = "Mean weighted by 1 / activity"
GAUSSIAN_EM = "Gaussian EM, not robust"

_BISECTIONS = 40
_EM_PASSES = 15
# The noise of an answer, as a share of the variance of opinions.
_NOISE = 0.1
# A pass of EM costs about d³, and k³ + 100k² for a user with k answers.
_AFFORDABLE_PASS = 1.5e9


def item_mean(opinions: Opinions) -> Floats:
    """The mean of those who answered."""
    return opinions.mean(opinions.weights)


def weighted_mean(opinions: Opinions) -> Floats:
    """The mean in which each user's voting right is divided among their answers."""
    return opinions.mean(opinions.weights / opinions.users.sizes[opinions.users.owners])


def regularised_median(opinions: Opinions, resilience: float = Resilience().vote) -> Floats:
    """The QRGM of each item alone: the minimiser of ½Wx² + Σ wₙ|x − yₙ|."""
    middle, step = np.zeros(opinions.width), 0.5
    for _ in range(_BISECTIONS):
        forces = opinions.weights * np.sign(opinions.values - middle[opinions.items])
        middle += step * np.sign(opinions.by_item(forces) - resilience * middle)
        step /= 2
    return middle


def item_median(opinions: Opinions) -> Floats:
    """The median of those who answered; of several medians, the one nearest the scale's middle."""
    return regularised_median(opinions, 1e-9 * opinions.weights.max(initial=0))


@dataclass(frozen=True, eq=False)
class GaussianModel:
    """Answers as one Gaussian vector per user. The covariance includes the noise."""

    mean: Floats
    covariance: Floats

    def predict(self, opinions: Opinions) -> Floats:
        """Every user's expected opinion of every item, shape (users, items)."""
        pulls = np.zeros((opinions.users.count, opinions.width))
        for users, items, values, inverses in self.conditioned(opinions):
            pulls[users[:, None], items] = symmetric.times(inverses, values - self.mean[items])
        return np.clip(self.mean + pulls @ self.covariance, -1, 1)

    def conditioned(self, opinions: Opinions) -> Iterator[tuple[Indices, Indices, Floats, Floats]]:
        """Batches of users with their items, their values, and the precision of those values."""
        for users, entries in opinions.users.of_equal_size(np.arange(opinions.users.count)):
            items = opinions.items[entries]
            blocks = self.covariance[items[:, :, None], items[:, None, :]]
            yield users, items, opinions.values[entries], symmetric.inverse(blocks)


def fit_gaussian(opinions: Opinions) -> GaussianModel:
    """EM for a full covariance, shrunk toward aI + b·11ᵀ by as many imagined users as items.

    Nothing limits a user's pull. The mean is the generalised least-squares one at each pass.
    """
    size, identity, rights = opinions.width, np.eye(opinions.width), opinions.rights
    mean = item_mean(opinions)
    squares = (opinions.values - mean[opinions.items]) ** 2
    variance = max(float(np.average(squares, weights=opinions.weights + 1e-300)), 1e-3)
    between, noise = max(float(mean.var()), 0.1 * variance), _NOISE * variance * identity
    shared, total = (1 - _NOISE) * variance * identity, rights.sum()
    for _ in range(_EM_PASSES):
        model = GaussianModel(mean, shared + noise)
        precision, pulls = np.zeros((size, size)), np.zeros((opinions.users.count, size))
        for users, items, values, inverses in model.conditioned(opinions):
            cells = items[:, :, None] * size + items[:, None, :]
            weighted = rights[users, None, None] * inverses
            np.add.at(precision.ravel(), cells.ravel(), weighted.ravel())
            pulls[users[:, None], items] = symmetric.times(inverses, values - mean[items])
        scatter = shared + shared @ ((pulls.T * rights) @ pulls - precision) @ shared / total
        common = max((scatter.sum() - scatter.trace()) / max(size * (size - 1), 1), 0.0)
        centre = (scatter.trace() / size - common) * identity + common
        shared = (total * scatter + size * centre) / (total + size)
        shared = (shared + shared.T) / 2
        force = rights @ pulls - (mean - opinions.level) / between
        mean = mean + np.linalg.solve(precision + identity / between, force)
    return GaussianModel(mean, shared + noise)


def gaussian_em(opinions: Opinions) -> Floats:
    """The mean of `fit_gaussian`."""
    return np.clip(fit_gaussian(opinions).mean, -1, 1)


BASELINES: dict[str, Callable[[Opinions], Floats]] = {
    ITEM_MEAN: item_mean,
    "Item median": item_median,
    "Regularised median": regularised_median,
    WEIGHTED_MEAN: weighted_mean,
    GAUSSIAN_EM: gaussian_em,
}


def affordable(opinions: Opinions) -> list[str]:
    """The names of the baselines, without Gaussian EM where it would take more than seconds."""
    sizes = opinions.users.sizes.astype(float)
    work = (sizes**3 + 100 * sizes**2).sum() + opinions.width**2 * (opinions.width + len(sizes) / 9)
    return [name for name in BASELINES if name != GAUSSIAN_EM or work < _AFFORDABLE_PASS]
