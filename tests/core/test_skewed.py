"""Eq. 8 against a conic solver."""

import cvxpy as cp
import numpy as np
import pytest

from licchavi import CovariantLicchavi, Resilience, matrix_qrgm, personalize, qrgm
from licchavi.local import gaussians, local_evidence
from licchavi.local_loss import LocalLoss
from licchavi.skewed import skewed_licchavi
from licchavi.tables import prepare


def central_solve(data, covariance, resilience):
    """ρ and every θₙ, from the raw answers."""
    task, local = data.task, LocalLoss(data.task, data.answers)
    center, thetas = cp.Variable(task.dimension), cp.Variable((data.answers.count, task.dimension))
    whiten = np.linalg.inv(np.linalg.cholesky(covariance))
    total = resilience * cp.sum_squares(center) / 2
    for n, right in enumerate(data.rights):
        scores = local.design(n) @ thetas[n, local.coordinates[local.users.span(n)]]
        values = data.answers.user(n).values
        if task.refreshes:
            family = task.likelihood
            levels = [family.gain * level * scores for level in np.linspace(-1, 1, family.levels)]
            total += (
                cp.sum(cp.log_sum_exp(cp.vstack(levels), axis=0)) - family.gain * values @ scores
            )
        else:
            total += cp.sum_squares(scores - values) / (2 * local.noise[n])
        total += right * cp.norm(whiten @ (center - thetas[n]))
    cp.Problem(cp.Minimize(total)).solve(solver=cp.CLARABEL, canon_backend=cp.SCIPY_CANON_BACKEND)
    return center.value, thetas.value


def fitted(made, rights, **settings):
    estimator = CovariantLicchavi(**made.settings, method="paper", **settings)
    model = estimator.fit(made.table, rights, item_features=made.features).model_
    common = {"voting_rights": rights, "item_features": made.features, "method": "paper"}
    return model, prepare(made.table, **common, **made.settings)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ["ratings", "linear"])
def test_the_minimum_is_the_true_one_with_users_at_the_kink(world, name, seed):
    made = world(name, users=14, items=5, answers=2, seed=seed)
    rights = dict(enumerate(np.geomspace(0.2, 60, 14)))
    model, data = fitted(made, rights, resilience=0.5 + seed)
    center, thetas = central_solve(data, model.covariance.matrix, 0.5 + seed)
    personal = personalize(model.shared, data.answers, voting_right=data.rights)
    assert model.center == pytest.approx(center, abs=2e-4)
    assert np.array([personal.theta_of(n) for n in range(14)]) == pytest.approx(thetas, abs=1e-3)
    assert 0 < (personal.mode.stretch == 0).sum() < 14


@pytest.mark.parametrize("name", ["binary", "comparisons", "ties", "graded", "logistic"])
def test_refreshed_summaries_reach_the_central_solve(world, name):
    made = world(name, users=20, items=5, answers=3)
    model, data = fitted(made, None)
    center, _ = central_solve(data, model.covariance.matrix, model.resilience.vote)
    assert model.settled
    assert model.center == pytest.approx(center, abs=0.02)


def test_the_covariance_is_eq_7_around_eq_6(world):
    made = world(users=30)
    model, data = fitted(made, None, resilience=Resilience(vote=2, covariance=8))
    posteriors = gaussians(local_evidence(data.task, data.answers))
    local = qrgm(posteriors, resilience=2, center=np.zeros(8)).value
    expected = matrix_qrgm(posteriors, resilience=8 / 8, origin=local).value
    assert model.covariance.matrix == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_leaving_users_out_moves_the_centre_within_the_bound(world, seed):
    random = np.random.default_rng(seed)
    data = prepare(world(users=12, items=4, answers=2, seed=seed).table, method="paper")
    evidence, rights = local_evidence(data.task, data.answers), random.uniform(0.1, 2, 12)
    root = random.normal(size=(4, 4))
    covariance, resilience = root @ root.T + 0.2 * np.eye(4), random.uniform(0.1, 30)
    everyone = skewed_licchavi(evidence, rights, covariance, resilience)
    others = skewed_licchavi(
        evidence.of_users(np.arange(2, 12)), rights[2:], covariance, resilience
    )
    bound = rights[:2].sum() / (resilience * np.sqrt(np.linalg.eigvalsh(covariance)[0]))
    assert everyone.converged and others.converged
    assert 0 < np.linalg.norm(everyone.center - others.center) <= bound


def test_a_user_with_no_right_pulls_on_nothing_and_is_still_helped(world):
    made = world(users=40)
    rights = dict.fromkeys(range(1, 40), 1.0)
    with_them = CovariantLicchavi((-1, 1), "paper").fit(made.table, rights)
    without = CovariantLicchavi((-1, 1), "paper").fit(made.table.query("user > 0"))
    own = made.table.query("user == 0")
    assert with_them.scores_.to_numpy() == pytest.approx(without.scores_.to_numpy(), abs=1e-9)
    assert np.std(with_them.predict(own) - own["value"]) < np.std(
        without.predict(own) - own["value"]
    )
