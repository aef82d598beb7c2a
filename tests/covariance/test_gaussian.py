import numpy as np
from scipy import optimize

from neurovnn.covariance import Factors, Gaussian, fill_monotone, nonnegative_weights


def test_factors_act_as_their_dense_matrix_and_recover_the_truth():
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(200, 3))
    scans = rng.normal(size=(900, 3)) @ loadings.T + rng.normal(size=(900, 200))
    fitted = Gaussian.fit(scans[:800])
    assert isinstance(fitted.matrix, Factors)
    dense, new = Gaussian(fitted.mean, fitted.covariance), scans[800:].copy()
    truth = loadings @ loadings.T + np.eye(200)
    assert np.linalg.norm(dense.covariance - truth) < 0.15 * np.linalg.norm(truth)
    np.testing.assert_allclose(fitted.variances, dense.variances)
    np.testing.assert_allclose(fitted.distance(new), dense.distance(new))
    new[:, :4] = np.nan
    np.testing.assert_allclose(fitted.fill(new), dense.fill(new))


def test_nonnegative_weights_are_those_of_bounded_least_squares():
    rng = np.random.default_rng(0)
    scans = rng.normal(size=(500, 6)) @ rng.normal(size=(6, 6))
    scans -= scans.mean(axis=0)
    covariance = np.cov(scans.T)
    expected = optimize.lsq_linear(scans[:, 1:], scans[:, 0], bounds=(0, np.inf)).x
    found = nonnegative_weights(covariance[1:, 1:], covariance[1:, :1])[:, 0]
    np.testing.assert_allclose(found, expected, atol=1e-3)
    holed = np.where(np.arange(6) == 0, np.nan, scans[:5])
    filled = fill_monotone(Gaussian(np.zeros(6), covariance), holed)
    np.testing.assert_allclose(filled[:, 0], scans[:5, 1:] @ expected, atol=1e-2)
