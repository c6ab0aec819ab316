"""Inputs on which geometric medians are known to break."""

import doctest
import subprocess
import sys

import numpy as np
import pytest
from benchmarks.measure import allocated

from licchavi.errors import ConvergenceWarning, InputError
from licchavi.median import Gaussian, Samples, matrix, matrix_qrgm, qrgm, vector

pytestmark = pytest.mark.filterwarnings("error")

widths = pytest.mark.parametrize("d", [1, 3, 5000])


def cloud(d, count=11):
    return np.random.default_rng(d).normal(size=(count, d))


@widths
@pytest.mark.parametrize("count", [1, 7])
def test_identical_points_are_their_own_median(d, count):
    point = cloud(d)[0]
    result = qrgm(np.tile(point, (count, 1)), resilience=0)
    assert (result.value == point).all()
    assert result.error_bound == 0


@widths
def test_repeats_count(d):
    points = np.outer([0, 0, 0, 10, 20], np.ones(d))
    assert not qrgm(points, resilience=0).value.any()
    assert (qrgm(points[2:], resilience=0).value == 10).all()


def test_a_start_on_a_point_that_is_not_the_median():
    points = [[0, 0], [3, 1], [3, -1], [0, 0], [4, 0], [3, 1], [3, -1]]
    assert qrgm(points, resilience=0).value == pytest.approx([3 - 15**-0.5, 0], abs=1e-5)


def test_a_tie_gives_one_of_the_medians_without_complaint():
    assert 2 <= qrgm([1, 2, 3, 9], resilience=0).value <= 3
    x, y = qrgm([[0, 0], [1, 1]], resilience=0).value
    assert 0 <= x == y <= 1


@widths
@pytest.mark.parametrize("scale", [1e-300, 1e-160, 1e-20, 1e20, 1e160, 1e300])
@pytest.mark.parametrize("resilience", [0, 0.2])
def test_scale(d, scale, resilience):
    result = qrgm(cloud(d) * scale, resilience=resilience / scale)
    expected = qrgm(cloud(d), resilience=resilience).value
    assert result.value / scale == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_scale_of_distributions_and_outer_products(scale):
    def gaussians(s):
        return [
            Gaussian(s * row[:2], s * s, [0, 1 + i % 2], s * s) for i, row in enumerate(cloud(3))
        ]

    expected = qrgm(gaussians(1)).value
    result = qrgm(gaussians(scale), resilience=1 / scale)
    assert result.value / scale == pytest.approx(expected, abs=1e-5)
    for votes in (gaussians, lambda s: s * cloud(3)):
        result = matrix_qrgm(votes(scale), resilience=scale**-2, center=scale**2 * np.eye(3))
        assert result.value / scale**2 == pytest.approx(matrix_qrgm(votes(1)).value, abs=1e-5)


@widths
@pytest.mark.parametrize("resilience", [0, 0.2])
def test_far_from_the_origin(d, resilience):
    points = cloud(d) + 1e10
    result = qrgm(points, resilience=resilience, center=1e10)
    expected = qrgm(points - 1e10, resilience=resilience).value
    assert result.value - 1e10 == pytest.approx(expected, abs=2e-5)


@widths
@pytest.mark.parametrize("resilience", [0, 0.2])
@pytest.mark.parametrize(("dtype", "size"), [(np.float32, 3e38), (float, 1e50), (float, 1.7e308)])
def test_an_enormous_outlier_is_one_voter(d, resilience, dtype, size):
    points = cloud(d).astype(dtype)
    points[0] = 1e9
    expected = qrgm(points, resilience=resilience).value
    points[0] = size
    assert qrgm(points, resilience=resilience).value == pytest.approx(expected, abs=1e-5)


def test_an_enormous_deviation_or_variance_is_one_voter():
    def results(size):
        points = np.vstack([cloud(3), [size] * 3])
        gaussians = [*(Gaussian(point, 1.0) for point in points), Gaussian([0, 0, 0], size)]
        solved = matrix_qrgm(points), matrix_qrgm(gaussians), qrgm(gaussians)
        return np.concatenate([result.value.ravel() for result in solved])

    assert results(1e300) == pytest.approx(results(1e14), abs=1e-5)


def test_a_lone_voter_however_far_moves_the_result_by_its_right_over_w():
    assert qrgm([[1e300, 0]], resilience=2).value == pytest.approx([0.5, 0])


@pytest.mark.parametrize("d", [2, 100])
def test_a_polarised_vote_takes_few_iterations(d):
    points = 1e-3 * cloud(d, 1000)
    points[:490] += 1
    result = qrgm(points, resilience=0)
    assert result.iterations < 40
    assert np.abs(result.value).max() < 0.01


@widths
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
def test_nan_and_infinity_are_refused_by_row(d, bad):
    points = cloud(d).astype(np.float32)
    points[4, -1] = bad
    with pytest.raises(InputError, match="Row 4"):
        qrgm(points)
    with pytest.raises(InputError, match="Row 4"):
        matrix_qrgm(points)


@pytest.mark.parametrize("solve", [qrgm, matrix_qrgm])
@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"weights": [1, -1, 1]}, "row 1"),
        ({"weights": [1, 1, np.nan]}, "row 2"),
        ({"weights": [1, 1]}, "one per row"),
        ({"resilience": -1}, "resilience"),
        ({"resilience": np.nan}, "resilience"),
        ({"center": [0, 0, 0]}, "center"),
        ({"tol": -1}, "tol"),
        ({"max_iterations": 0}, "max_iterations"),
    ],
)
def test_bad_arguments_are_named(solve, arguments, complaint):
    with pytest.raises(InputError, match=complaint):
        solve(cloud(2, 3), **arguments)


@pytest.mark.parametrize("solve", [qrgm, matrix_qrgm])
@pytest.mark.parametrize("points", [[[1, 2], [3]], [["a", "b"]], [[1j, 2]], [[], []], 3.0])
def test_what_is_not_a_table_of_numbers_is_refused(solve, points):
    with pytest.raises(InputError):
        solve(points)


@pytest.mark.parametrize("solve", [qrgm, matrix_qrgm])
@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        (Gaussian([0, np.nan], 1), "NaN"),
        (Gaussian([0, 0], [1, np.inf]), "infinity"),
        (Gaussian([0, 0], [1, -1]), "negative"),
        (Gaussian([0, 0], [[1, 2], [2, 1]]), "semi-definite"),
        (Gaussian([0, 0], [[1, 0.5], [0, 1]]), "symmetric"),
        (Gaussian([0, 0], [1, 1, 1]), "shape"),
        (Gaussian([0, 0, 0], 1), "3 coordinates"),
        (Gaussian([0, 0], 1, [1, 1]), "repeated"),
        (Gaussian([0], 1, [2]), "not in"),
        (Gaussian([0], 1, [-1]), "not in"),
        (Gaussian([0], 1, [0.5]), "integers"),
        (Gaussian([0], 1, [0], -1), "elsewhere_variance"),
        (Samples([[0, 0]], [0]), "all zero"),
        (Samples([[0, 0], [1, 1]], [2, -1]), "negative"),
        (Samples(np.empty((0, 2))), "shape"),
        ([0, 0], "Gaussian or Samples"),
    ],
)
def test_a_bad_distribution_is_refused_by_row(solve, bad, complaint):
    with pytest.raises(InputError, match=f"row 1: .*{complaint}"):
        solve([Gaussian([0, 0], 1), bad])


@pytest.mark.parametrize("resilience", [0, 1])
def test_without_voting_rights_the_result_is_the_centre(resilience):
    for points in (cloud(2, 3), [Gaussian([5, 5], 1)] * 3, []):
        rights = np.zeros(len(points))
        assert qrgm(points, rights, resilience=resilience, center=[1, 2]).value.tolist() == [1, 2]
        result = matrix_qrgm(points, rights, resilience=resilience, origin=[1, 2])
        assert (result.value == np.eye(2)).all()


@pytest.mark.parametrize(("solve", "d"), [(qrgm, 3), (qrgm, 5000), (matrix_qrgm, 3)])
def test_the_iteration_limit_is_said_loudly(solve, d):
    with pytest.warns(ConvergenceWarning, match=r"up to \d") as caught:
        result = solve(cloud(d), resilience=0, max_iterations=1)
    assert not result.converged
    assert caught[0].filename == __file__


@widths
def test_inputs_are_neither_changed_nor_shared(d):
    points, weights, center = np.ones((3, d)), np.ones(3), np.ones(d)
    for array in (points, weights, center):
        array.flags.writeable = False
    value = qrgm(points, weights, center=center).value
    assert not np.shares_memory(value, points) and not np.shares_memory(value, center)


@pytest.mark.parametrize("shape", [(60, 200_000), (1000, 5000)])
@pytest.mark.parametrize("resilience", [0, 1])
def test_wide_float32_is_not_copied_and_loses_no_precision(shape, resilience):
    points = np.random.default_rng(0).random(shape, np.float32)
    points[::3] *= 50
    assert allocated(lambda: qrgm(points, resilience=resilience)) < points.nbytes / 4
    result = qrgm(points, resilience=resilience)
    exact = qrgm(points.astype(float), resilience=resilience, tol=1e-11).value
    scale = np.median(np.linalg.norm(points - exact, axis=1))
    assert np.linalg.norm(result.value - exact) <= result.error_bound <= 1e-6 * scale


def test_no_matrix_is_held_per_sample():
    points = cloud(100, 5000)
    assert allocated(lambda: matrix_qrgm(points, resilience=0)) < 3 * points.nbytes


def test_memory_follows_the_coordinates_that_users_gave():
    rng, d = np.random.default_rng(0), 50_000
    users = [Gaussian([1, 2], 0.1, rng.choice(d, 2, replace=False), 1.0) for _ in range(1000)]
    assert allocated(lambda: qrgm(users, center=np.zeros(d))) < 50 * 8 * d


def test_importing_needs_neither_pandas_nor_scipy():
    code = (
        "import sys, licchavi.median; sys.exit('pandas' in sys.modules or 'scipy' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("module", [vector, matrix])
def test_the_docstrings_examples(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
