"""LensKit's default BiasedMF. This module runs in the peers' environment."""

import os
import time

import numpy as np
import pandas as pd

from benchmarks.measure import timed

os.environ.update(LK_NUM_THREADS="1", LK_NUM_BACKEND_THREADS="1")


def _trained(table):
    from lenskit.als import BiasedMFScorer
    from lenskit.data import from_interactions_df

    scorer = BiasedMFScorer()
    names = {"user": "user_id", "item": "item_id", "value": "rating"}
    scorer.train(from_interactions_df(table.rename(columns=names)))
    return scorer


def _predictions(scorer, test, scale):
    """What the scorer computes user by user, in one vectorised step, which is far quicker."""
    users = scorer.users.numbers(test["user"].to_numpy(), missing="negative")
    items = scorer.items.numbers(test["item"].to_numpy(), missing="negative")
    bias = scorer.bias
    scores = (scorer.user_embeddings[users] * scorer.item_embeddings[items]).sum(axis=1)
    scores = np.where((users >= 0) & (items >= 0), scores, 0.0)
    scores += bias.global_bias + (users >= 0) * bias.user_biases[users]
    return np.clip(scores + (items >= 0) * bias.item_biases[items], *scale)


def fit_and_predict(train_path, test_path, scale):
    """The best time for both, once everything is imported, and the test RMSE."""
    train, test = pd.read_csv(train_path), pd.read_csv(test_path)
    _trained(train.head(1000))
    seconds, predicted = timed(lambda: _predictions(_trained(train), test, scale), budget=3)
    return seconds, float(np.sqrt(np.mean((predicted - test["value"]) ** 2)))


def fit_file(train_path):
    """The time to import LensKit, read the file and train."""
    start = time.perf_counter()
    _trained(pd.read_csv(train_path))
    return time.perf_counter() - start
