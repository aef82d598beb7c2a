import numpy as np
import pytest

from neurovnn import InputError, RobustVNNRegressor, VNNRegressor
from neurovnn.covariance._robust import Corrections
from neurovnn.models import PLAIN_VNN

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 8)) + rng.normal(size=(200, 1))
Y = X[:, 0] - X[:, 1]
GRADIENT = np.cov(rng.normal(size=(8, 10))) - np.eye(8)
ZERO = Corrections(np.zeros((8, 8)), np.zeros((8, 8)))
QUICK = {"widths": (4,), "n_members": 2, "epochs": 15, "noise": 0.0, "random_state": 0}


def test_the_step_shrinks_singular_values_and_entries():
    low_rank, sparse = ZERO.step(GRADIENT, 0.5, 0.8, 0.3)
    left, values, right = np.linalg.svd(GRADIENT / 2)
    np.testing.assert_allclose(low_rank, left * np.maximum(values - 0.4, 0) @ right, atol=1e-12)
    np.testing.assert_allclose(sparse, (GRADIENT - GRADIENT.clip(-0.3, 0.3)) / 2)
    np.testing.assert_array_equal(sparse == 0, np.abs(GRADIENT) <= 0.3)
    np.testing.assert_array_equal(low_rank, low_rank.T)


def test_higher_penalties_never_add_rank_or_entries():
    steps = [ZERO.step(GRADIENT, 1, each, each) for each in (0, 0.2, 0.5, 1, 9)]
    sizes = [(np.linalg.matrix_rank(low), np.count_nonzero(sparse)) for low, sparse in steps]
    assert (np.diff(sizes, axis=0) <= 0).all() and sizes[0] == (8, 64) and sizes[-1] == (0, 0)


def test_huge_penalties_give_the_plain_vnn():
    robust = RobustVNNRegressor(rank_penalty=1e6, **QUICK).fit(X, Y)
    assert not robust.low_rank_.any() and not robust.sparse_.any()
    plain = VNNRegressor(batch_size=32, **PLAIN_VNN, **QUICK).fit(X, Y)
    np.testing.assert_allclose(robust.predict(X), plain.predict(X), atol=1e-3)


def test_corrections_serve_the_task_and_keep_the_spectrum_bounded():
    shared = QUICK | {"region_bias": False, "widths": (8,), "epochs": 40}
    robust = RobustVNNRegressor(rank_penalty=0.001, graph_learning_rate=1, **shared).fit(X, Y)
    plain = VNNRegressor(batch_size=32, **PLAIN_VNN, **shared).fit(X, Y)
    assert robust.score(X, Y) > plain.score(X, Y) + 0.3
    corrected = plain.covariance_ - robust.low_rank_ - robust.sparse_
    expected = corrected / max(np.linalg.norm(corrected, 2), 1)
    np.testing.assert_allclose(robust.covariance_, expected)


def test_missing_values_take_the_training_mean():
    holed = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)
    model = RobustVNNRegressor(**QUICK | {"epochs": 2}).fit(holed[:150], Y[:150])
    filled = np.where(np.isnan(holed), np.nanmean(holed[:150], axis=0), holed)
    np.testing.assert_allclose(model.predict(holed[150:]), model.predict(filled[150:]))
    holed[:, 3] = np.nan
    with pytest.raises(InputError, match="column 3"):
        model.fit(holed, Y)
