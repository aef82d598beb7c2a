import numpy as np
import pytest
from sklearn import covariance as reference

from neurovnn import InputError
from neurovnn.covariance import estimate_covariance, estimate_precision
from neurovnn.covariance._low_rank import low_rank_covariance


def scans(n_scans, n_regions):
    rng = np.random.default_rng(0)
    return 2.5 + 0.2 * (rng.normal(size=(n_scans, n_regions)) + rng.normal(size=(n_scans, 1)))


def test_estimates_match_numpy_and_scikit_learn():
    X, estimator = scans(80, 10), reference.OAS()
    for method, expected in [
        ("sample", np.cov(X.T)),
        ("ledoit_wolf", reference.LedoitWolf().fit(X).covariance_),
        (estimator, reference.OAS().fit(X).covariance_),
    ]:
        np.testing.assert_allclose(estimate_covariance(X, method, scaled=False), expected)
        inverse = np.linalg.inv(expected)
        np.testing.assert_allclose(estimate_precision(X, method, scaled=False), inverse)
    assert not hasattr(estimator, "covariance_")


def test_graphical_lasso_matches_scikit_learn():
    X = scans(60, 12) * np.linspace(0.5, 2, 12)
    penalty, spread = np.sqrt(np.log(12) / 60), X.std(axis=0, ddof=1)
    expected = reference.graphical_lasso(np.corrcoef(X.T), penalty, tol=1e-8, enet_tol=1e-10)[1]
    found = estimate_precision(X, "glasso", scaled=False) * np.outer(spread, spread)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert ((found == 0) == (expected == 0)).all() and (found == 0).any()


@pytest.mark.parametrize("estimate", [estimate_covariance, estimate_precision])
@pytest.mark.parametrize("method", ["sample", "ledoit_wolf", "glasso"])
def test_more_regions_than_scans(estimate, method):
    X = scans(15, 60)
    X[:, 3] = 2.0
    matrix = estimate(X, method)
    np.testing.assert_allclose(matrix, matrix.T, atol=1e-12)
    values = np.linalg.eigvalsh(matrix)
    assert values[-1] == pytest.approx(1) and values[0] > -1e-10


@pytest.mark.parametrize("shape,rank", [((50, 12), 4), ((9, 30), 4), ((9, 30), 16), ((50, 5), 16)])
def test_low_rank_keeps_top_eigenpairs_and_the_trace(shape, rank):
    X = scans(*shape)
    values, vectors = np.linalg.eigh(estimate_covariance(X))
    if rank < len(values):
        values[:-rank] = values[:-rank].mean()
    expected = vectors * values @ vectors.T
    np.testing.assert_allclose(low_rank_covariance(X, rank).dense(), expected, atol=1e-10)


def test_unknown_method():
    with pytest.raises(InputError, match="ledoit_wolf"):
        estimate_covariance(scans(9, 3), "shrunk")
