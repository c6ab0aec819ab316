"""A federated task: a small neural network on scikit-learn's handwritten digits.

The data are the test set of "Optical Recognition of Handwritten Digits" (E. Alpaydin and
C. Kaynak, UCI Machine Learning Repository), which ships with scikit-learn.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_digits

from licchavi.arrays import Indices

Weights = NDArray[np.float32]

CLIENTS = 20
_INPUTS, _HIDDEN, _CLASSES = 65, 24, 10
_STEPS, _BATCH, _RATE = 6, 16, 0.3


@cache
def _digits() -> tuple[Weights, Indices]:
    images, labels = load_digits(return_X_y=True)
    return np.column_stack([images / 16, np.ones(len(images))]).astype(np.float32), labels


class Digits:
    """Training data split among the clients, and a test set.

    Args:
        seed: Fixes the split, the initial model and the batches.
        concentration: Each class is shared out by a Dirichlet draw with this parameter, so a
            smaller one makes clients less alike, in size too. None gives IID clients.
    """

    def __init__(self, seed: int, concentration: float | None) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self._images, self._labels = _digits()
        self._test, train = np.split(rng.permutation(len(self._labels)), [450])
        owners = np.arange(len(train)) % CLIENTS
        while concentration is not None:
            for label in range(_CLASSES):
                rows = self._labels[train] == label
                shares = rng.dirichlet([concentration] * CLIENTS)
                owners[rows] = rng.choice(CLIENTS, rows.sum(), p=shares)
            if np.bincount(owners, minlength=CLIENTS).min() >= 5:
                break
        self.sizes = np.bincount(owners)
        self._rows = train[np.argsort(owners)]
        self._firsts = np.cumsum(self.sizes) - self.sizes
        self.initial = rng.normal(0, 0.15, (_INPUTS + _CLASSES) * _HIDDEN).astype(np.float32)

    def train(self, model: Weights, clients: Indices, flipped: int = 0) -> Weights:
        """The clients' models after local SGD. The first ``flipped`` read label y as 9 − y."""
        models = np.tile(model, (len(clients), 1))
        first, second = _layers(models)
        for _ in range(_STEPS):
            picks = self._rng.integers(self.sizes[clients, None], size=(len(clients), _BATCH))
            rows = self._rows[self._firsts[clients, None] + picks]
            images, labels = self._images[rows], self._labels[rows]
            labels[:flipped] = 9 - labels[:flipped]
            hidden = np.maximum(images @ first, 0)
            logits = hidden @ second
            odds = np.exp(logits - logits.max(axis=2, keepdims=True))
            errors = odds / odds.sum(axis=2, keepdims=True) - (labels[..., None] == range(_CLASSES))
            errors *= _RATE / _BATCH
            first -= images.mT @ (errors @ second.mT * (hidden > 0))
            second -= hidden.mT @ errors
        return models

    def accuracy(self, model: Weights) -> float:
        """The percentage of the test set that ``model`` gets right."""
        first, second = _layers(model[None])
        guesses = (np.maximum(self._images[self._test] @ first, 0) @ second).argmax(axis=2)
        return 100 * float((guesses == self._labels[self._test]).mean())


def _layers(models: Weights) -> tuple[Weights, Weights]:
    first, second = np.split(models, [_INPUTS * _HIDDEN], axis=1)
    return first.reshape(-1, _INPUTS, _HIDDEN), second.reshape(-1, _HIDDEN, _CLASSES)
