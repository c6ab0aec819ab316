"""Conjectures 1 to 3, and the error bound."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import nnls

from licchavi.errors import ConvergenceWarning
from licchavi.median import Gaussian, Samples, matrix_qrgm, qrgm

generators = st.integers(0, 2**32).map(np.random.default_rng)
resiliences = st.sampled_from([0.01, 1.0, 50.0])
solvers = st.sampled_from([qrgm, matrix_qrgm])


def awkward_points(rng):
    points = rng.normal(size=(rng.choice([3, 4, 9, 60]), rng.choice([2, 3, 12])))
    match rng.integers(5):
        case 0:  # Repeats
            points = np.round(points)
        case 1:  # Two tight clusters
            points *= 10.0 ** rng.integers(-9, 0)
            points[: len(points) // 2] += 1
        case 2:  # Nearly a line
            points = 0.01 * points + np.outer(points[:, 0], points[0])
        case 3:  # Many scales
            points *= 10 ** rng.uniform(-4, 4, (len(points), 1))
    return points, rng.random(len(points)) + 0.05


def distributions_at(points, rng):
    d = points.shape[1]
    for point in points:
        inside, root = rng.permutation(d)[: rng.integers(1, d + 1)], rng.normal(size=(d, 2))
        yield [
            Gaussian(point, root @ root.T),
            Gaussian(point[inside], rng.random(len(inside)), inside, 1.0),
            Samples(point + root.T),
            Samples([point[inside]], coordinates=inside),
        ][rng.integers(4)]


@given(generators, resiliences, solvers, st.booleans())
def test_conjecture_1_a_group_moves_the_result_by_its_rights_over_w(
    rng, resilience, solve, uncertain
):
    points, weights = awkward_points(rng)
    group = rng.random(len(points)) < 0.4
    points[group] = 10.0 ** rng.integers(0, 60)
    votes = list(distributions_at(points, rng)) if uncertain else points
    everyone = solve(votes, weights, resilience=resilience)
    others = solve(votes, weights * ~group, resilience=resilience)
    slack = everyone.error_bound + others.error_bound
    assert slack < 3e-6 * weights.sum() / resilience
    assert np.linalg.norm(everyone.value - others.value) <= weights @ group / resilience + slack


@given(generators, st.sampled_from([0.0, 0.01, 1.0]))
def test_conjecture_2_the_result_is_in_the_hull(rng, resilience):
    points, weights = awkward_points(rng)
    center = rng.normal(size=points.shape[1])
    x = qrgm(points, weights, resilience=resilience, center=center).value
    corners = np.vstack([points, center]) if resilience else points
    system = np.vstack([(corners - x).T / np.abs(corners).max(), np.ones(len(corners))])
    assert nnls(system, np.append(0 * x, 1), maxiter=10_000)[1] < 1e-10


@given(generators, st.sampled_from([0.0, 0.01, 1.0]), st.booleans())
def test_conjecture_3_semi_definite_inputs_give_a_semi_definite_result(rng, resilience, uncertain):
    points, weights = awkward_points(rng)
    center = np.outer(*[rng.normal(size=points.shape[1])] * 2)
    votes = list(distributions_at(points, rng)) if uncertain else points
    matrices = points[:, :, None] * points[:, None, :]
    for solve, inputs in ((matrix_qrgm, votes), (qrgm, matrices)):
        values = np.linalg.eigvalsh(
            solve(inputs, weights, resilience=resilience, center=center).value
        )
        assert values[0] >= -1e-12 * max(values[-1], np.trace(center))


def polished(points, weights, resilience, x):
    """The minimiser by Newton's method in extended precision, from a start next to it."""
    x = x.astype(np.longdouble)
    for _ in range(6):
        distances = np.sqrt(((x - points) ** 2).sum(axis=1))
        if (on := distances < 1e-13 * np.linalg.norm(x) + 1e-300).any():
            force = resilience * x + (weights[~on] / distances[~on]) @ (x - points[~on])
            assert np.linalg.norm(force) <= weights[on].sum()
            return points[on][0]
        stiffness, units = weights / distances, (x - points) / distances[:, None]
        hessian = (resilience + stiffness.sum()) * np.eye(len(x)) - units.T * stiffness @ units
        force = resilience * x + weights @ units
        x -= np.linalg.solve(hessian.astype(float), force.astype(float))
    assert np.linalg.norm(force) < 1e-7
    return x.astype(float)


@settings(max_examples=120)
@given(generators, st.sampled_from([0.0, 0.0, 1e-4, 1.0]))
def test_the_error_bound_bounds_the_error_and_meets_tol(rng, resilience):
    points, weights = awkward_points(rng)
    start = qrgm(points, weights, resilience=resilience, tol=1e-12).value
    truth = polished(points, weights, resilience, start)
    distances = np.linalg.norm(points - truth, axis=1)
    scale = np.quantile(distances, 0.5, weights=weights, method="inverted_cdf")
    rounding = 1e-14 * np.linalg.norm(truth)
    for tol in (1e-2, 1e-6):
        result = qrgm(points, weights, resilience=resilience, tol=tol)
        assert result.converged
        assert np.linalg.norm(result.value - truth) <= result.error_bound + rounding
        assert result.error_bound <= 1.02 * tol * scale + 2 * rounding
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for limit in (1, 2, 4):
            result = qrgm(points, weights, resilience=resilience, max_iterations=limit)
            assert np.linalg.norm(result.value - truth) <= result.error_bound + rounding < np.inf


@given(generators, solvers, st.sampled_from([0.0, 1.0]))
def test_the_error_bound_holds_for_distributions(rng, solve, resilience):
    points, weights = awkward_points(rng)
    votes = list(distributions_at(points, rng))
    rough, fine = (solve(votes, weights, resilience=resilience, tol=t) for t in (1e-2, 1e-8))
    assert np.linalg.norm(rough.value - fine.value) <= rough.error_bound + fine.error_bound


@given(generators, st.sampled_from([0.0, 1.0]), st.sampled_from([np.float32, np.float64]))
def test_wide_points_give_what_their_span_gives(rng, resilience, dtype):
    points, weights = awkward_points(rng)
    points = points.astype(dtype)
    wide = np.full((len(points), 5000), 0, dtype)
    columns = rng.permutation(5000)[: points.shape[1]]
    wide[:, columns] = points
    result = qrgm(wide, weights, resilience=resilience)
    exact = qrgm(points, weights, resilience=resilience, tol=1e-11)
    error = np.linalg.norm(result.value[columns] - exact.value)
    assert result.converged
    assert error <= result.error_bound + exact.error_bound + 1e-14 * np.linalg.norm(exact.value)
    assert np.delete(result.value, columns) == pytest.approx(0, abs=0)
