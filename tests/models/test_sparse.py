import numpy as np
import pytest
import torch
from scipy.linalg import block_diag

from neurovnn import SparseVNNRegressor, VNNRegressor
from neurovnn.covariance import _sparse
from neurovnn.models import PLAIN_VNN
from neurovnn.nn import DenseGraph
from neurovnn.nn._sparse import SparseGraph

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 15)) + 0.5 * rng.normal(size=(40, 1))
Y = X.sum(axis=1)
C = np.corrcoef(X.T)
UPPER = np.triu_indices(15, 1)
QUICK = {"widths": (4, 4), "n_members": 1, "epochs": 2, "random_state": 0}


def thresholded(matrix, level, method):
    return _sparse.sparsify(matrix, method, level, keep=0.5, rng=None)


@pytest.mark.parametrize("settings", [{"threshold": 0}, {"method": "rcv", "keep": 1}])
def test_keeping_everything_is_the_plain_vnn(settings):
    expected = VNNRegressor(batch_size=32, **PLAIN_VNN, **QUICK).fit(X, Y).predict(X)
    found = SparseVNNRegressor(**QUICK, **settings).fit(X, Y).predict(X)
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("method", ["hard", "soft", "acv", "rcv"])
def test_the_matrix_is_symmetric_sparse_and_scaled_afterwards(method):
    matrix = SparseVNNRegressor(method, **QUICK).fit(X, Y).covariance_
    np.testing.assert_array_equal(matrix, matrix.T)
    np.testing.assert_allclose(np.diag(matrix), matrix[0, 0])
    assert 0.1 < np.mean(matrix == 0) < 0.9
    assert np.linalg.norm(matrix, 2) == pytest.approx(1)


def test_thresholds():
    support = np.ones_like(C, dtype=bool)
    for level in (0.05, 0.2, 0.4, 2):
        hard, soft = (thresholded(C, level, each) for each in ("hard", "soft"))
        np.testing.assert_array_equal(hard[UPPER], np.where(np.abs(C) > level, C, 0)[UPPER])
        np.testing.assert_allclose(soft[UPPER], (hard - level * np.sign(hard))[UPPER])
        np.testing.assert_array_equal(thresholded(-C, level, "soft"), -soft)
        np.testing.assert_array_equal([np.diag(hard), np.diag(soft)], [np.diag(C)] * 2)
        assert support[hard != 0].all()
        support = hard != 0


def test_random_dropping_has_the_moments_of_its_chances():
    chances, rng = np.abs(C[UPPER]), np.random.default_rng(1)
    draws = np.array([_sparse.sparsify(C, "acv", 0, 0.5, rng) for _ in range(3000)])
    np.testing.assert_allclose(draws.mean(axis=0)[UPPER], chances * C[UPPER], atol=0.02)
    expected = 2 * np.sum(C[UPPER] ** 2 * (1 - chances))
    assert np.sum((draws - C) ** 2) / len(draws) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("keep", [0, 0.25, 0.8])
def test_ranked_chances_rise_with_size_and_average_to_keep(keep):
    chances = _sparse.ranked_chances(np.abs(C[UPPER]), keep, np.random.default_rng(0))
    assert (np.diff(chances[np.argsort(np.abs(C[UPPER]))]) >= 0).all()
    assert chances.mean() == pytest.approx(keep, abs=0.025)


def test_thresholding_brings_a_sparse_covariance_closer():
    truth = block_diag(*[np.full((3, 3), 0.6) + 0.4 * np.eye(3)] * 20)
    scans = np.random.default_rng(0).multivariate_normal(np.zeros(60), truth, 60)
    errors = []
    for settings in ({"threshold": 0}, {"method": "hard"}, {"method": "soft"}):
        matrix = SparseVNNRegressor(**QUICK, **settings).fit(scans, scans[:, 0]).covariance_
        errors.append(np.linalg.norm(matrix / matrix[0, 0] - truth, 2))
    assert max(errors[1:]) < 0.7 * errors[0]


@pytest.mark.parametrize("taps", [2, 5])
def test_sparse_products_give_the_dense_outputs_and_gradients(taps):
    scans = np.random.default_rng(0).normal(size=(60, 420))
    model = SparseVNNRegressor(threshold=1.2, taps=taps, **QUICK).fit(scans, scans[:, 0])
    sparse, dense = model.to_module(), model.to_module()
    assert isinstance(sparse.graph, SparseGraph)
    dense.graph, results = DenseGraph(torch.tensor(model.covariance_)), []
    for network in (sparse, dense):
        output = network(torch.tensor(scans[:5]))
        results.append([output, *torch.autograd.grad(output.sum(), list(network.parameters()))])
    torch.testing.assert_close(*results)
