"""How an answer depends on a user's opinion.

Each likelihood is an exponential family with natural parameter s = x·θ, where x picks an item,
takes the difference of two, or holds an item's features. Answers y are mapped to [−1, 1], and the
loss of one answer is Φ(s) − y·s. The gains are chosen so that N(0, 1) is a wide prior for s in
every family: a standard deviation of 2 on the logit scale.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from licchavi.arrays import Floats


class Likelihood(Protocol):
    """The loss of single answers. All arrays have one shape."""

    def loss(self, score: Floats, answer: Floats) -> tuple[Floats, Floats, Floats]:
        """The negative log-likelihood up to a constant, and its two derivatives in the score."""

    def mean(self, score: Floats) -> Floats:
        """The expected answer."""

    def variance(self, score: Floats) -> Floats:
        """The variance of the answer."""


@dataclass(frozen=True)
class Normal:
    """The answer is the score plus Gaussian noise of this variance, shared or per answer."""

    noise: float | Floats

    def loss(self, score: Floats, answer: Floats) -> tuple[Floats, Floats, Floats]:
        slope = (score - answer) / self.noise
        return slope * (score - answer) / 2, slope, 1 / self.variance(score)

    def mean(self, score: Floats) -> Floats:
        return score

    def variance(self, score: Floats) -> Floats:
        return np.zeros_like(score) + self.noise


@dataclass(frozen=True)
class BradleyTerry:
    """The generalised Bradley-Terry model, whose answer takes evenly spaced values in [−1, 1].

    Two levels give logistic regression, three allow ties, and 21 are a slider from −10 to 10.
    An answer between two levels counts in part for each.
    """

    levels: int
    gain: float

    def _moments(self, score: Floats) -> tuple[Floats, Floats, Floats]:
        """The log-partition function, and the answer's mean and variance."""
        values = np.linspace(-1.0, 1.0, self.levels)
        peak = self.gain * np.abs(score)
        odds = np.exp(np.multiply.outer(values, self.gain * score) - peak)
        total = odds.sum(axis=0)
        mean = np.tensordot(values, odds, 1) / total
        variance = (np.subtract.outer(values, mean) ** 2 * odds).sum(axis=0) / total
        return peak + np.log(total), mean, variance

    def loss(self, score: Floats, answer: Floats) -> tuple[Floats, Floats, Floats]:
        partition, mean, variance = self._moments(score)
        gain = self.gain
        return partition - gain * score * answer, gain * (mean - answer), gain**2 * variance

    def mean(self, score: Floats) -> Floats:
        return self._moments(score)[1]

    def variance(self, score: Floats) -> Floats:
        return self._moments(score)[2]


LOGISTIC = BradleyTerry(levels=2, gain=1.0)
WITH_TIES = BradleyTerry(levels=3, gain=1.5)
GRADED = BradleyTerry(levels=21, gain=2.5)


def averaged(likelihood: Likelihood, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
    """The mean and variance of an answer whose score is N(mean, variance), by quadrature."""
    nodes, weights = _QUADRATURE
    scores = mean + np.multiply.outer(nodes, np.sqrt(variance))
    answers = likelihood.mean(scores)
    expected = weights @ answers
    return expected, weights @ (likelihood.variance(scores) + (answers - expected) ** 2)


def _normal_quadrature(size: int) -> tuple[Floats, Floats]:
    """Gauss-Hermite nodes and weights for N(0, 1), from the Jacobi matrix."""
    nodes, vectors = np.linalg.eigh(np.diag(np.sqrt(np.arange(1.0, size)), -1))
    return nodes, vectors[0] ** 2


_QUADRATURE = _normal_quadrature(15)
