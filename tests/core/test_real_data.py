"""Accuracy on public data, with defaults and only the scale given."""

import numpy as np
import pandas as pd
import pytest

from licchavi import CovariantLicchavi


def split(folder, name):
    return (pd.read_csv(folder / "splits" / name / f"{part}.csv") for part in ("train", "test"))


@pytest.mark.parametrize(
    ("name", "scale", "best_library"),
    [
        ("polis-brexit", (-1, 1), 0.653),
        ("polis-vtaiwan", (-1, 1), 0.648),
        ("polis-bowling-green", (-1, 1), 0.613),
        ("bfi", (1, 6), 1.194),
    ],
)
def test_ratings_beat_the_best_tuned_library(real_data, name, scale, best_library):
    train, test = split(real_data, name)
    errors = CovariantLicchavi(scale).fit(train).predict(test) - test["value"]
    assert np.sqrt((errors**2).mean()) <= best_library


def test_held_out_pairs(real_data):
    train, test = split(real_data, "german-parties")
    assert (np.sign(CovariantLicchavi().fit(train).predict(test)) == test["value"]).mean() >= 0.77


def test_intervals_cover_nine_in_ten(real_data):
    train, test = split(real_data, "bfi")
    interval = CovariantLicchavi((1, 6)).fit(train).predict_interval(test)
    assert 0.85 <= test["value"].between(interval["low"], interval["high"]).mean() <= 0.95
