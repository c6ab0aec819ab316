"""The low-rank form against the dense one, and both against plain linear algebra."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from licchavi.covariance import Dense, LowRank
from licchavi.evidence import Block, Evidence
from licchavi.incidence import Incidence
from licchavi.mode import quadratic_mode
from licchavi.penalty import Penalty
from licchavi.ragged import Ragged

SEEDS = st.integers(0, 10**6)


def problem(seed, size=7):
    """A covariance, and four users: one with no answer, two diagonal and one with a full Λ."""
    random = np.random.default_rng(seed)
    covariance = LowRank(random.uniform(0.1, 1, size), random.normal(size=(size, 2)))
    sizes = np.array([3, 0, 4, 1])
    coordinates = np.concatenate([np.sort(random.permutation(size)[:k]) for k in sizes])
    root = random.normal(size=(4, 3))
    precision = random.uniform(0.1, 20, 8)
    precision[3:7] = (root**2).sum(axis=1)
    block = Block(np.array([2]), np.arange(3, 7)[None], (root @ root.T)[None])
    evidence = Evidence(Ragged.of_sizes(sizes), coordinates, np.zeros(8), precision, (block,))
    evidence.information[:] = evidence.times(random.normal(size=8) * 10 ** random.uniform(-1, 1.5))
    return covariance, evidence, random.normal(size=size)


@given(SEEDS)
def test_both_forms_find_the_same_mode_and_keep_pulls_in_bounds(seed):
    covariance, evidence, center = problem(seed)
    penalty = Penalty.rounded(evidence.users.sizes)
    users, coordinates = np.indices((4, 7)).reshape(2, -1)
    low = quadratic_mode(evidence, center, covariance, penalty)
    dense = quadratic_mode(evidence, center, Dense(covariance.to_matrix()), penalty)
    assert low.at(users, coordinates) == pytest.approx(dense.at(users, coordinates), abs=1e-4)
    assert low.average(5) == pytest.approx(dense.average(5), abs=1e-4)
    assert low.average(5) == pytest.approx(low.at(users, coordinates).reshape(4, 7)[:, :5].mean(1))
    moved = dense.at(evidence.users.owners, evidence.coordinates) - center[evidence.coordinates]
    norms = np.sqrt(evidence.users.total(moved * dense.offset)) / dense.stretch
    assert (norms <= penalty.radius * (1 + 1e-9)).all()


@given(SEEDS, st.integers(0, 3))
def test_posterior_covariances_are_inverse_hessians(seed, user):
    covariance, evidence, _ = problem(seed)
    alone = evidence.of_users(np.array([user]))
    hessian = np.linalg.inv(1.5 * covariance.to_matrix())
    for block in alone.as_blocks():
        hessian[np.ix_(alone.coordinates, alone.coordinates)] += block.matrices[0]
    for form in (covariance, Dense(covariance.to_matrix())):
        found = form.conditioned(alone, 1.5)
        assert found.to_matrix() == pytest.approx(np.linalg.inv(hessian), abs=1e-8)


@given(SEEDS)
def test_both_forms_describe_one_matrix(seed):
    low = problem(seed)[0]
    dense, (rows, columns) = Dense(low.to_matrix()), np.indices((7, 7)).reshape(2, -1)
    assert low.at(rows, columns) == pytest.approx(dense.at(rows, columns))
    assert low.variances == pytest.approx(dense.variances)
    assert low.shared_squares(5) == pytest.approx(dense.shared_squares(5))


def test_sparse_products_match_dense_ones():
    random = np.random.default_rng(0)
    matrix = random.normal(size=(900, 700)) * (random.random((900, 700)) < 0.02)
    users, items = np.nonzero(matrix)
    incidence = Incidence(Ragged.of_sizes(np.bincount(users, minlength=900)), items, 700)
    left, right, values = (
        random.normal(size=(900, 3)),
        random.normal(size=(700, 3)),
        matrix[users, items],
    )
    assert incidence.by_user(values, right) == pytest.approx(matrix @ right)
    assert incidence.by_coordinate(values, left) == pytest.approx(matrix.T @ left)
    assert incidence.dots(left, right) == pytest.approx((left @ right.T)[users, items])
