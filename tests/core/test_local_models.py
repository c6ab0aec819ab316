"""Each local model's derivatives, summaries and samples, against numerical oracles."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

from licchavi import Answers, CovariantLicchavi, InputError, OwnLoss, Task, personalize
from licchavi.admission import divide_out_prior
from licchavi.likelihoods import GRADED, LOGISTIC, WITH_TIES
from licchavi.local import local_evidence, summarize
from licchavi.local_loss import LocalLoss
from licchavi.sampling import moments
from licchavi.tables import prepare


def prepared(made, **more):
    facts = pd.DataFrame(
        {"age": made.traits[:, 0], "side": np.where(made.traits[:, 1] > 0, "l", "r")}
    )
    return prepare(
        made.table, item_features=made.features, user_facts=facts, **made.settings, **more
    )


def test_derivatives_match_finite_differences(world, local_model):
    made = world(local_model, users=4)
    data = prepared(made)
    loss = LocalLoss(data.task, data.answers, made.loss)
    theta = np.random.default_rng(1).normal(size=len(loss.coordinates)) / 2

    def gradient(point):
        evidence = loss.expand(point)[1]
        return evidence.times(point) - evidence.information

    numeric = optimize.approx_fprime(theta, lambda point: loss.expand(point)[0].sum())
    assert gradient(theta) == pytest.approx(
        numeric, rel=1e-4, abs=1e-2 if loss.task.separable else 1e-4
    )
    evidence = loss.expand(theta)[1]
    hessian = np.array([evidence.times(unit) for unit in np.eye(len(theta))])
    assert hessian == pytest.approx(optimize.approx_fprime(theta, gradient), rel=2e-3, abs=1e-3)


@pytest.mark.parametrize("family", [LOGISTIC, WITH_TIES, GRADED])
def test_the_loss_is_a_negative_log_probability(family):
    values = np.linspace(-1, 1, family.levels)
    for score in (-400.0, -0.7, 0.0, 2.0):
        chances = np.exp(-family.loss(np.full(len(values), score), values)[0])
        assert chances == pytest.approx(special.softmax(family.gain * score * values))


def test_a_summary_is_the_mode_and_the_inverse_hessian():
    task = Task(("a", "b"), (0, 1), "binary")
    summary = summarize(task, Answers.of_user(task, ["b"], [1]))
    mode = optimize.minimize_scalar(lambda x: np.logaddexp(0, -2 * x) + x**2 / 2).x
    chance = special.expit(2 * mode)
    assert list(summary.coordinates) == [1]
    assert summary.mean == pytest.approx([mode], abs=1e-6)
    assert summary.covariance == pytest.approx([1 / (1 + 4 * chance * (1 - chance))], abs=1e-6)


@pytest.mark.parametrize("send", ["summary", "samples"])
def test_the_server_recovers_the_likelihood_from_what_is_sent(world, local_model, send):
    made = world(local_model, users=5)
    data = prepared(made)
    loss = made.loss and OwnLoss(made.loss.function, lambda t, x, y: 4 * x.T @ x)
    sent = [summarize(data.task, data.answers.user(n), send=send, loss=loss) for n in range(5)]
    found = divide_out_prior(data.task, sent)
    direct = local_evidence(data.task, data.answers, loss=loss)
    probe = np.random.default_rng(0).normal(size=len(direct.coordinates))
    assert found.information == pytest.approx(direct.information, rel=1e-6, abs=1e-6)
    assert found.times(probe) == pytest.approx(direct.times(probe), rel=1e-6, abs=1e-6)


def test_importance_weights_give_the_true_posterior_not_the_laplace_one():
    def lopsided(theta, design, values):
        return np.exp(2 * theta).sum() - theta.sum(), 2 * np.exp(2 * theta) - 1

    task = Task(("a",), (0, 5), "custom")
    answers = Answers.of_user(task, ["a"], [1])
    samples = summarize(task, answers, send="samples", loss=OwnLoss(lopsided))
    grid = np.linspace(-8, 4, 20001)
    density = special.softmax(grid - np.exp(2 * grid) - grid**2 / 2)
    mean, variance = moments(samples.points, samples.weights, full=False)
    assert mean[0] == pytest.approx(density @ grid, abs=0.02)
    assert variance[0] == pytest.approx(density @ grid**2 - (density @ grid) ** 2, rel=0.1)
    assert abs(summarize(task, answers, loss=OwnLoss(lopsided)).mean[0] - density @ grid) > 0.1


def test_a_sampler_that_cannot_follow_the_posterior_says_so():
    def ripples(theta, design, values):
        return 50 * np.sin(1e4 * theta).sum(), np.zeros_like(theta)

    task = Task(tuple("abcdef"), (0, 5), "custom")
    answers = Answers.of_user(task, task.items, np.ones(6))
    with pytest.raises(InputError, match="effective sample size"):
        summarize(task, answers, send="samples", loss=OwnLoss(ripples))


def test_personal_modes_match_a_general_optimiser(world, local_model):
    made = world(local_model)
    data = prepare(made.table, item_features=made.features, **made.settings)
    estimator = CovariantLicchavi(**made.settings, loss=made.loss)
    shared = estimator.fit(made.table, item_features=made.features).model_.shared
    precision = np.linalg.inv(shared.covariance.to_matrix())
    together = personalize(shared, data.answers, loss=made.loss)
    for user in range(3):
        loss = LocalLoss(data.task, data.answers.user(user), made.loss)

        def objective(theta, loss=loss):
            gap = theta - shared.center
            return loss.expand(theta[loss.coordinates])[0][0] + gap @ precision @ gap / 2

        best = optimize.minimize(objective, shared.center, jac="3-point", tol=1e-10).x
        assert together.theta_of(user) == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("send", ["summary", "samples"])
def test_every_model_learns_personal_opinions(world, local_model, send):
    made = world(local_model, users=120 if local_model != "custom" else 40, items=10, answers=7)
    estimator = CovariantLicchavi(**made.settings, loss=made.loss, send=send)
    estimator.fit(made.table, item_features=made.features)
    users, items = np.indices(made.opinions.shape).reshape(2, -1)
    predicted = estimator.predict(pd.DataFrame({"user": users, "item": items})).reshape(-1, 10)
    answers = np.sign(made.opinions) if local_model == "binary" else made.opinions
    assert np.corrcoef(estimator.scores_, answers.mean(axis=0))[0, 1] > 0.9
    own, true = predicted - predicted.mean(axis=0), made.opinions - made.opinions.mean(axis=0)
    assert np.corrcoef(own.ravel(), true.ravel())[0, 1] > 0.6
    assert estimator.model_.rounds <= 5


@pytest.mark.parametrize("length", [6, 260])
def test_a_chain_of_extreme_comparisons_is_finite_and_in_order(length):
    table = pd.DataFrame({"user": 0, "item_a": range(1, length), "item_b": range(length - 1)})
    vote = CovariantLicchavi(scale=(-10, 10)).fit(table.assign(value=10)).vote_
    assert np.isfinite(vote[["score", "uncertainty"]]).all(axis=None)
    ends = vote["score"].iloc[[0, 1, 2, -3, -2, -1]]
    assert (np.diff(ends) < 0).all()


def test_facts_inform_someone_who_has_answered_nothing(world):
    made = world(users=300)
    side = np.where(made.traits[:, 0] > 0, "north", "south")
    facts = pd.DataFrame({"region": side, "age": 40 + 10 * made.traits[:, 1]})
    model = CovariantLicchavi(**made.settings).fit(made.table.query("user >= 50"), user_facts=facts)
    users, items = np.indices((50, 8)).reshape(2, -1)
    truth = made.opinions[:50].clip(-1, 1).ravel()
    informed = model.predict(pd.DataFrame({"user": users, "item": items}))
    strangers = model.predict(pd.DataFrame({"user": -1, "item": items}))
    assert np.std(informed - truth) < 0.7 * np.std(strangers - truth)


def test_features_score_items_that_nobody_answered(world):
    made = world("linear", items=30, answers=12)
    model = CovariantLicchavi(**made.settings)
    model.fit(made.table.query("item >= 10"), item_features=1e6 * made.features + 5)
    assert np.corrcoef(model.scores_[:10], made.opinions.mean(axis=0)[:10])[0, 1] > 0.97


@pytest.mark.filterwarnings("error")
def test_a_loss_that_is_straight_far_from_its_minimum_does_not_run_away(world):
    made = world("custom", users=6, items=4, answers=2)
    weak = OwnLoss(lambda *given: tuple(part / 4 for part in made.loss.function(*given)))
    table = made.table.assign(value=made.table["value"] + 5)
    model = CovariantLicchavi(scale=(4, 6), loss=weak).fit(table)
    assert model.scores_.between(4, 6).all()
