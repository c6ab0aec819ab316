"""What the report picks out, against populations whose truth is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from licchavi import CovariantLicchavi
from licchavi.bounds import proven_shift
from licchavi.resilience import Resilience
from licchavi_cli.report.correction import corrections
from licchavi_cli.report.disclosure import is_shown
from licchavi_cli.report.highlights import most_agreed, most_divisive
from licchavi_cli.report.protection import protection
from licchavi_cli.report.ruler import Ruler
from licchavi_cli.report.structure import structure
from licchavi_simulation.populations import synthetic


def fit(answers, rights=None, **options):
    """``answers`` gives each item the answers of users 0, 1, 2 and so on."""
    rows = [(n, item, value) for item, given in answers.items() for n, value in enumerate(given)]
    table = pd.DataFrame(rows, columns=["user", "item", "value"])
    return CovariantLicchavi(scale=(-1, 1), **options).fit(table, rights).model_


def names(model, positions):
    return [model.task.items[j] for j in positions]


def test_highlights_go_by_the_cautious_end_of_the_range():
    model = fit({"lucky": [1, -1, 1, -1], "solid": [1, -1] * 100, "tiny": [1, -1]})
    figures = {"lucky": (0.9, 0.3, 1.0), "solid": (0.7, 0.02, 0.8), "tiny": (1.0, 0.0, 9.0)}
    score, uncertainty, spread = np.array([figures[item] for item in model.task.items]).T
    vote = replace(model.vote, score=score, uncertainty=uncertainty, disagreement=spread)
    model = replace(model, vote=vote)
    assert names(model, most_agreed(model, 5)) == ["solid", "lucky"]
    assert names(model, most_divisive(model, 5)) == ["solid", "lucky"]


def test_highlights_find_the_consensus_and_the_split():
    model = fit({"liked": [1] * 90 + [0] * 10, "split": [1, -1] * 50, "dull": [0] * 100})
    assert names(model, most_agreed(model, 1)) == ["liked"]
    assert names(model, most_divisive(model, 1)) == ["split"]


@pytest.mark.parametrize(
    ("method", "right"),
    [
        *(("refined", right) for right in (1, 5, 100)),
        ("paper", 1),
        ("paper", 5),
    ],
)
def test_one_or_two_voters_stay_hidden_whatever_their_rights(method, right):
    answers = {"a": [1, -1, 0] * 20, "b": [1, -1, 1] * 20, "one": [1], "two": [1, -1]}
    model = fit(answers, {n: right if n < 2 else 1 for n in range(60)}, method=method)
    assert not {"one", "two"} & set(names(model, np.flatnonzero(is_shown(model))))


def test_flagged_corrections_are_real(town):
    population, model = town
    truth = population.truth.to_numpy()[list(map(int, model.task.items))]
    found, vote = corrections(model), model.vote
    assert len(found.reversed) >= 3
    assert (abs(vote.score - truth) < abs(vote.tally - truth))[found.clear].all()
    assert (truth * vote.tally < 0)[found.reversed].all()
    assert set(found.clear[: len(found.reversed)]) == set(found.reversed)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("resilience", [4.0, 300.0, Resilience(accounts=100, shift=0.2)])
def test_neither_chance_nor_shrinkage_is_credited_to_the_silent(seed, resilience):
    table = synthetic(400, 60, seed, pattern="even").table
    model = CovariantLicchavi(scale=(-1, 1), resilience=resilience).fit(table).model_
    assert len(corrections(model).clear) == 0


def test_structure_finds_two_camps_and_leaves_noise_out():
    rng = np.random.default_rng(0)
    camp = rng.choice([-0.6, 0.6], 300)
    signs = {"left 1": 1, "left 2": 1, "right 1": -1, "right 2": -1, "noise 1": 0, "noise 2": 0}
    model = fit({item: sign * camp + rng.uniform(-0.4, 0.4, 300) for item, sign in signs.items()})
    found = structure(model)
    (axis,) = found.axes
    sides = sorted(sorted(names(model, side)) for side in (axis.one_side, axis.other_side))
    assert sides == [["left 1", "left 2"], ["right 1", "right 2"]]
    true_correlation = 0.36 / (0.36 + 0.16 / 3)
    assert axis.share == pytest.approx((1 + 3 * true_correlation) / 6, abs=0.05)
    for pairs, sign in ((found.together, 1), (found.opposed, -1)):
        assert len(pairs) == 2
        for pair in pairs:
            first, second = names(model, [pair.first, pair.second])
            assert signs[first] * signs[second] == sign
            assert pair.correlation == pytest.approx(sign * true_correlation, abs=0.1)


def test_no_patterns_are_drawn_from_a_handful_of_people():
    found = structure(fit({item: [1, -1] * 4 for item in "abcd"}))
    assert found.axes == found.together == []


@pytest.mark.parametrize("resilience", [4.0, Resilience(accounts=50, shift=0.5)])
def test_one_fake_fewer_provably_falls_short(resilience):
    model = fit({"a": [1, 0] * 50, "b": [0, 1, -1] * 9}, resilience=resilience)
    found = protection(model)
    for j, count in enumerate(found.to_move):
        assert count > 1
        assert (
            proven_shift(model, count - 1)[j] < found.step <= proven_shift(model, count)[j] + 1e-9
        )
    assert sum(found.bands.values()) == 2


def test_the_ruler_writes_numbers_to_suit_the_scale():
    assert [Ruler(-1, 1).score(x) for x in (0.5, -0.001, -0.25)] == ["+0.50", "0.00", "−0.25"]
    assert Ruler(1, 5).score(3.456) == "3.46"
    assert Ruler(0, 100).score(61.2) == "61"
    assert [Ruler(1, 5).place(x) for x in (0, 2, 9)] == ["0.0%", "25.0%", "100.0%"]
