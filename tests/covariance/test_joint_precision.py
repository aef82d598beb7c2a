"""Step 1 of the joint PNN, against scikit-learn and against its own optimality conditions."""

import numpy as np
import pytest
from sklearn.covariance import graphical_lasso

from neurovnn.covariance._glasso import PrecisionProblem

rng = np.random.default_rng(0)
C = np.corrcoef((rng.normal(size=(80, 10)) @ (np.eye(10) + 0.3 * rng.normal(size=(10, 10)))).T)
ANCHOR = np.cov(rng.normal(size=(10, 12)))
OFF = ~np.eye(10, dtype=bool)


def solve(penalty, epsilon=0.0, bound=1e6, **options):
    return PrecisionProblem(C, penalty, epsilon, bound).solve(tolerance=1e-9, **options)


@pytest.mark.parametrize("penalty", [0.05, 0.2])
def test_alone_it_is_the_graphical_lasso(penalty):
    expected = graphical_lasso(C, penalty, tol=1e-9, enet_tol=1e-12, max_iter=1000)[1]
    np.testing.assert_allclose(solve(penalty), expected, atol=1e-5)
    np.testing.assert_array_equal(solve(penalty) == 0, expected == 0)
    assert 0 < np.sum(expected == 0) < 90


def test_no_penalty_inverts_and_a_large_one_leaves_the_diagonal():
    np.testing.assert_allclose(solve(0.0), np.linalg.inv(C), atol=1e-3)
    np.testing.assert_allclose(solve(np.abs(C[OFF]).max() + 1e-6), np.eye(10), atol=1e-6)


def test_with_a_pull_and_epsilon_the_subgradient_vanishes():
    found = solve(0.1, epsilon=0.05, anchor=ANCHOR, pull=2.0)
    slope = C - np.linalg.inv(found + 0.05 * np.eye(10)) + 2.0 * (found - ANCHOR)
    np.testing.assert_allclose((slope + 0.1 * np.sign(found) * OFF)[found != 0], 0, atol=1e-6)
    assert np.abs(slope[found == 0]).max() <= 0.1 + 1e-6


def test_the_bound_clips_the_spectrum_of_the_inverse():
    values, vectors = np.linalg.eigh(C)
    expected = vectors * np.minimum(1 / values, 1.5) @ vectors.T
    np.testing.assert_allclose(solve(0.0, bound=1.5), expected, atol=1e-6)


@pytest.mark.parametrize("anchor", [10 * ANCHOR, -10 * ANCHOR])
def test_each_solve_stays_feasible_and_never_rises(anchor):
    problem, current = PrecisionProblem(C, 0.3, 0.5, 1.2), np.eye(10)

    def objective(precision):
        return problem.loss(precision) + np.sum((precision - anchor) ** 2) / 20

    for tolerance in (0.3, 1e-2, 1e-6):
        previous, current = current, problem.solve(current, anchor, 0.1, tolerance)
        values = np.linalg.eigvalsh(current)
        assert values[0] >= 0 and values[-1] <= 1.2 + 1e-12
        np.testing.assert_array_equal(current, current.T)
        assert objective(current) <= objective(previous)
    assert (current == 0).any() and objective(current) < objective(np.eye(10))
