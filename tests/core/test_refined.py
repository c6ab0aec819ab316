"""The refined method: what it converges to, and what cannot move it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import FactorAnalysis

from licchavi import CovariantLicchavi, Gaussian, Resilience, Samples
from licchavi.aggregation import aggregate
from licchavi.errors import ConvergenceWarning
from licchavi.federation import run_rounds
from licchavi.local import local_evidence
from licchavi.progress import silent
from licchavi.refined import Ballots, fitting, refine
from licchavi.tables import prepare


def long(matrix):
    users, items = np.nonzero(np.isfinite(matrix))
    return pd.DataFrame({"user": users, "item": items, "value": matrix[users, items]})


def gaussian_matrix(users, items, rank, seed=0):
    random = np.random.default_rng(seed)
    shared = random.normal(size=(users, rank)) @ random.normal(size=(rank, items)) / np.sqrt(rank)
    return random.normal(size=items) + shared + 0.6 * random.normal(size=(users, items))


def test_complete_data_give_the_mean_and_the_factor_analysis():
    matrix = gaussian_matrix(3000, 15, 3)
    model = CovariantLicchavi(scale=(-12, 12)).fit(long(matrix))
    oracle = FactorAnalysis(3, svd_method="lapack").fit(matrix).get_covariance()
    assert model.scores_.to_numpy() == pytest.approx(matrix.mean(axis=0), abs=0.01)
    assert model.vote_["tally"].to_numpy() == pytest.approx(matrix.mean(axis=0))
    assert np.linalg.norm(model.covariance_ - oracle) < 0.03 * np.linalg.norm(oracle)


def test_missing_answers_do_not_weaken_the_correlations():
    matrix = gaussian_matrix(4000, 15, 2)
    seen = np.random.default_rng(1).random(matrix.shape) < 0.3
    model = CovariantLicchavi(scale=(-12, 12)).fit(long(np.where(seen, matrix, np.nan)))
    oracle = np.cov(matrix.T)
    assert np.linalg.norm(model.covariance_ - oracle) < 0.1 * np.linalg.norm(oracle)


@pytest.mark.parametrize(("rank", "least", "most"), [(2, 2, 12), (20, 20, 48)])
def test_the_rank_follows_the_data(rank, least, most):
    model = CovariantLicchavi(scale=(-12, 12)).fit(long(gaussian_matrix(800, 90, rank)))
    assert least <= model.model_.covariance.factors.shape[1] <= most


def test_scores_are_as_uncertain_as_they_say():
    matrix = gaussian_matrix(1500, 120, 3)
    seen = np.random.default_rng(1).random(matrix.shape) < np.geomspace(0.01, 0.3, 120)
    vote = CovariantLicchavi(scale=(-12, 12)).fit(long(np.where(seen, matrix, np.nan))).vote_
    assert 0.7 < np.std((vote["score"] - matrix.mean(axis=0)) / vote["uncertainty"]) < 1.3


def test_full_and_diagonal_precisions_take_the_same_path(world):
    data = prepare(world().table, scale=(-1, 1))
    diagonal = local_evidence(data.task, data.answers)
    full = replace(diagonal, blocks=tuple(diagonal.as_blocks()))
    one, other = (
        refine(Ballots(data.task, e, data.rights), 10, silent).state for e in (diagonal, full)
    )
    assert one.center == pytest.approx(other.center, abs=1e-8)
    assert one.own == pytest.approx(other.own, abs=1e-8)


def test_order_units_and_the_unit_of_rights_do_not_matter(world):
    table = world(users=150).table
    model = CovariantLicchavi().fit(table)
    other = table.sample(frac=1, random_state=0).assign(value=lambda t: 7 + 1e-3 * t["value"])
    scaled = CovariantLicchavi(resilience=400).fit(other, dict.fromkeys(range(150), 100))
    assert 7 + 1e-3 * model.scores_.to_numpy() == pytest.approx(scaled.scores_.to_numpy(), abs=1e-9)
    assert 7 + 1e-3 * model.predict(table) == pytest.approx(scaled.predict(table), abs=1e-9)


def test_accounts_with_no_right_change_nothing(world):
    table = world().table
    fakes = pd.DataFrame({"user": np.arange(100, 400), "item": np.arange(300) % 11, "value": 1.5})
    honest = CovariantLicchavi().fit(table)
    attacked = CovariantLicchavi().fit(pd.concat([table, fakes]), dict.fromkeys(range(80), 1))
    pd.testing.assert_frame_equal(honest.vote_, attacked.vote_)


def test_a_cap_limits_any_number_of_unverified_accounts(world):
    table = world().table
    fakes = pd.DataFrame({"user": np.arange(100, 5100), "item": 0, "value": -1.0})
    honest = CovariantLicchavi((-1, 1)).fit(table)
    capped = CovariantLicchavi((-1, 1), unverified_right=1, unverified_cap=2)
    capped.fit(pd.concat([table, fakes]), dict.fromkeys(range(80), 1))
    assert 0 < honest.scores_[0] - capped.scores_[0] <= 2 * honest.vote_["sensitivity"][0]


def test_one_account_that_invents_items_does_not_set_the_prior(world):
    table = world(users=200, items=40, answers=8).table
    flood = pd.DataFrame({"user": -1, "item": np.arange(100, 3100), "value": 1.0})
    honest, attacked = (
        CovariantLicchavi((-1, 1)).fit(t) for t in (table, pd.concat([table, flood]))
    )
    assert np.abs(attacked.scores_[:40] - honest.scores_).max() < 0.03
    assert attacked.scores_.loc[100:].max() < 0.4


@pytest.mark.parametrize("method", ["refined", "paper"])
def test_an_enormous_and_certain_summary_counts_as_one_voter(world, local_model, method):
    made = world(local_model, users=60)
    data = prepare(made.table, item_features=made.features, method=method, **made.settings)
    size = data.task.dimension
    forged = [
        Gaussian(np.full(size, 1e9), 1e-30 * np.eye(size), np.arange(size)),
        Samples(np.array([[1e6], [-3e6]]), np.array([1.0, 1e-300]), np.array([1])),
    ]
    arguments = data.task, data.answers, data.rights, Resilience()
    honest = run_rounds(*arguments, loss=made.loss)
    attacked = run_rounds(*arguments, loss=made.loss, forged=forged)
    assert np.abs(attacked.vote.score - honest.vote.score).max() < 0.25
    assert (attacked.covariance.variances < 2 * honest.covariance.variances + 0.1).all()


@pytest.mark.parametrize("seed", range(8))
def test_a_promise_holds_end_to_end(world, seed):
    random = np.random.default_rng(seed)
    table = world(users=int(random.integers(5, 400)), answers=3, seed=seed).table
    fakes = pd.DataFrame(np.indices((10, 3)).reshape(2, -1).T, columns=["user", "item"])
    fakes = fakes.assign(user=fakes["user"] - 10, value=np.tile(random.choice([-1, 1], 3), 10))
    model = CovariantLicchavi(
        (-1, 1), resilience=Resilience(accounts=10, shift=0.3), items=range(8)
    )
    shifts = model.fit(table).scores_ - model.fit(pd.concat([table, fakes])).scores_
    assert 0 < shifts.abs().max() <= 0.3


@pytest.mark.parametrize("method", ["refined", "paper"])
def test_nobody_gives_the_prior(world, method):
    model = aggregate(prepare(world().table, scale=(-1, 3), method=method).task, [], np.zeros(0))
    assert model.participants == 0
    assert (model.vote.score == 1).all()
    assert np.isnan(model.vote.tally).all()


def test_the_limit_on_passes_is_loud(world, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_PASSES", 1)
    with pytest.warns(ConvergenceWarning, match="times its tolerance"):
        assert not CovariantLicchavi().fit(world().table).model_.converged


def test_a_few_sparse_users_are_not_explained_exactly():
    random = np.random.default_rng(1)
    items = np.array([random.permutation(5)[0] for _ in range(90)])
    values = np.sign(random.normal(size=90) + items - 2)
    table = pd.DataFrame({"user": np.repeat(np.arange(30), 3), "item": items, "value": values})
    one_more = pd.DataFrame({"user": 30, "item": [2, 3], "value": 0.0})
    before, after = (
        CovariantLicchavi((-1, 1)).fit(t) for t in (table, pd.concat([table, one_more]))
    )
    assert ((after.scores_ - before.scores_).abs() <= 1.5 * before.vote_["sensitivity"]).all()
    assert before.model_.covariance.diagonal.min() > 0.03


@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_a_minority_of_identical_accounts_does_not_make_outliers_of_the_rest(world, share):
    table = world(users=200, items=40, answers=10).table
    users, items = np.indices((int(200 * share), 40)).reshape(2, -1)
    fakes = pd.DataFrame({"user": -1 - users, "item": items, "value": -1.0})
    honest, attacked = (
        CovariantLicchavi((-1, 1)).fit(t) for t in (table, pd.concat([table, fakes]))
    )
    moves = (honest.vote_ - attacked.vote_).mean()
    assert moves["score"] < moves["tally"]
    # Answers with no residual dilute D by their number, and should do little more.
    own = [fitted.model_.covariance.diagonal.mean() for fitted in (honest, attacked)]
    assert own[1] / own[0] > len(table) / (len(table) + len(fakes)) / 2
