"""Both QRGMs against a conic solver, and Gaussians against integration by other means."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import optimize, special, stats

from licchavi.median import Gaussian, Samples, matrix_qrgm, qrgm, quadrature

# The conic solver is asked for more digits than it can always certify.
pytestmark = pytest.mark.filterwarnings("ignore:Solution may be inaccurate")


def conic(points, weights, resilience, center, spreads=None):
    """Eq. 1 for flattened points; a spread is one more coordinate, on which x stays at zero."""
    points = np.reshape(points, (len(points), -1))
    lift = np.sqrt(np.zeros(len(points)) if spreads is None else spreads)[:, None]
    x = cp.Variable((1, points.shape[1]))
    distances = cp.norm(cp.hstack([np.ones((len(points), 1)) @ x - points, lift]), axis=1)
    cost = resilience / 2 * cp.sum_squares(x - np.reshape(center, (1, -1))) + weights @ distances
    cp.Problem(cp.Minimize(cost)).solve(cp.CLARABEL, tol_gap_abs=1e-10, tol_gap_rel=1e-10)
    return x.value.reshape(np.shape(center))


def on_all_coordinates(gaussian, background):
    mean, covariance = background.copy(), gaussian.elsewhere_variance * np.eye(len(background))
    inside, given = np.asarray(gaussian.coordinates, int), np.asarray(gaussian.covariance)
    mean[inside] = gaussian.mean
    covariance[np.ix_(inside, inside)] = given if given.ndim == 2 else np.diag(given)
    return mean, covariance


def partial_gaussians(rng, count, d):
    for user in range(count):
        k = user % (d + 1)
        root = rng.normal(size=(k, k))
        covariance = root @ root.T if user % 2 else rng.random(k)
        yield Gaussian(rng.normal(1, 2, k), covariance, rng.permutation(d)[:k], user % 3 * 0.5)


@pytest.mark.parametrize("resilience", [0, 0.1, 1, 30])
@pytest.mark.parametrize("shape", [(3, 2), (40, 5), (6, 30), (12, 3, 3)])
@pytest.mark.parametrize("heavy", [False, True])
def test_points(shape, resilience, heavy):
    rng = np.random.default_rng(shape[0])
    points, center = rng.normal(size=shape), rng.normal(size=shape[1:])
    weights = rng.random(shape[0]) + 0.5
    weights[0] += heavy * 0.8 * weights[1:].sum()  # On or next to a kink.
    result = qrgm(points, weights, resilience=resilience, center=center)
    assert result.converged
    assert result.value == pytest.approx(conic(points, weights, resilience, center), abs=1e-4)


@pytest.mark.parametrize("resilience", [0, 0.5, 10])
def test_outer_products(resilience):
    rng = np.random.default_rng(1)
    thetas, origin, weights = rng.normal(size=(30, 4)), rng.normal(size=4), rng.random(30)
    outer = [np.outer(theta - origin, theta - origin) for theta in thetas]
    result = matrix_qrgm(thetas, weights, resilience=resilience, origin=origin)
    assert result.value == pytest.approx(conic(outer, weights, resilience, np.eye(4)), abs=1e-4)


@pytest.mark.parametrize("resilience", [0, 2])
def test_samples_share_their_users_right(resilience):
    rng = np.random.default_rng(2)
    center, rights = rng.normal(size=4), rng.random(8) + 0.1
    users = [
        Samples(rng.normal(size=(5, k)), rng.random(5) * 1e3, rng.permutation(4)[:k])
        for k in [1, 2, 3, 4] * 2
    ]
    weights = np.concatenate(
        [right * u.weights / u.weights.sum() for right, u in zip(rights, users, strict=True)]
    )

    def filled(background):
        rows = np.tile(background, (8, 5, 1))
        for block, user in zip(rows, users, strict=True):
            block[:, user.coordinates] = user.points
        return rows.reshape(40, 4)

    vector = qrgm(users, rights, resilience=resilience, center=center)
    assert vector.value == pytest.approx(
        conic(filled(center), weights, resilience, center), abs=1e-4
    )
    outer = [np.outer(z, z) for z in filled(np.zeros(4)) - center]
    matrix = matrix_qrgm(users, rights, resilience=resilience, origin=center)
    assert matrix.value == pytest.approx(conic(outer, weights, resilience, np.eye(4)), abs=1e-4)


@pytest.mark.parametrize("resilience", [0, 1])
def test_outer_products_of_gaussians_minimise_the_root_mean_square_distance(resilience):
    rng = np.random.default_rng(3)
    users, origin = list(partial_gaussians(rng, 12, 3)), rng.normal(size=3)
    nodes, masses = np.polynomial.hermite_e.hermegauss(3)  # Exact up to the fifth degree.
    grid = np.stack(np.meshgrid(nodes, nodes, nodes), axis=-1).reshape(-1, 3)
    mass = np.prod(np.meshgrid(masses, masses, masses), axis=0).ravel() / masses.sum() ** 3
    means, spreads = [], []
    for user in users:
        mean, covariance = on_all_coordinates(user, np.zeros(3))
        values, vectors = np.linalg.eigh(covariance)
        z = mean - origin + grid * np.sqrt(values.clip(0)) @ vectors.T
        outer = (z[:, :, None] * z[:, None, :]).reshape(27, 9)
        means.append(mass @ outer)
        spreads.append(mass @ ((outer - means[-1]) ** 2).sum(axis=1))
    expected = conic(means, np.ones(12), resilience, np.eye(3), spreads)
    result = matrix_qrgm(users, resilience=resilience, origin=origin)
    assert result.value == pytest.approx(expected, abs=2e-4)
    backwards = matrix_qrgm(users[::-1], resilience=resilience, origin=origin)
    assert backwards.value == pytest.approx(result.value, abs=1e-5)


@pytest.mark.parametrize("resilience", [0, 0.3])
def test_gaussians_on_a_line(resilience):
    means, deviations = np.array([-3, 0.2, 1, 8, 2]), np.array([5, 0.3, 1, 0.01, 1e-4])

    def slope(x):
        return resilience * x + (2 * stats.norm.cdf(x, means, deviations) - 1).sum()

    users = [Gaussian([m], [s**2]) for m, s in zip(means, deviations, strict=True)]
    result = qrgm(users, resilience=resilience)
    error = abs(result.value[0] - optimize.brentq(slope, -9, 9, xtol=1e-14))
    assert error <= result.error_bound < 1e-5


@pytest.mark.parametrize("d", [1, 2, 3, 10, 100, 5000])
def test_quadrature_against_the_noncentral_chi_distribution(d):
    share = np.concatenate([np.logspace(-9, -0.5, 30), 1 - np.logspace(-3, -0.2, 30)])
    variance = (1 - share) / d
    series = special.hyp1f1(0.5, d / 2 + 1, -share / variance / 2)
    exact = np.sqrt(2 / variance) * special.poch(d / 2, 0.5) / d * series
    factors = quadrature.gradient_factors(share[:, None], variance[:, None], d)[:, 0]
    assert (np.abs(factors - exact) * np.sqrt(share)).max() < quadrature.ERROR


def test_gaussians_of_every_kind_balance_the_forces_of_their_samples():
    rng = np.random.default_rng(4)
    users, center = list(partial_gaussians(rng, 12, 3)), rng.normal(size=3)
    noisy = Samples([[2.0], [-1.0]], [3, 1], [1], elsewhere_variance=2.0)
    x = qrgm([*users, noisy], center=center).value
    parts = [Gaussian(point, [0.0], [1], 2.0) for point in noisy.points]
    force = x - center
    for weight, user in zip([1] * 12 + [0.75, 0.25], users + parts, strict=True):
        mean, covariance = on_all_coordinates(user, center)
        values, vectors = np.linalg.eigh(covariance)
        normal = stats.qmc.MultivariateNormalQMC(np.zeros(3), seed=0).random(2**16)
        offsets = x - mean - normal * np.sqrt(values.clip(0)) @ vectors.T
        force += weight * (offsets / np.linalg.norm(offsets, axis=1, keepdims=True)).mean(axis=0)
    assert np.linalg.norm(force) < 2e-3
