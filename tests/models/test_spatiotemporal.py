import copy

import numpy as np
import pytest
import torch

from neurovnn import InputError, SpatiotemporalVNN
from neurovnn.covariance._online import OnlineCovariance
from neurovnn.nn._spatiotemporal import SpatiotemporalNetwork

rng = np.random.default_rng(0)
TIME = np.arange(330)[:, None]
SERIES = 5 + np.sin(TIME / 2) * (1 + np.cos(TIME / 100 + np.arange(6)) / 2)
SERIES += rng.normal(0, 0.1, SERIES.shape)
QUICK = {"widths": (4, 4), "window": 3, "epochs": 2, "random_state": 0}


def test_the_stationary_recursion_is_the_batch_estimate():
    online = OnlineCovariance(np.zeros(6), np.eye(6), 0, None).update(SERIES[0])
    for count in range(2, 20):
        online = online.update(SERIES[count - 1])
        np.testing.assert_allclose(online.mean, SERIES[:count].mean(axis=0))
        np.testing.assert_allclose(online.covariance, np.cov(SERIES[:count].T), atol=1e-12)


def test_the_drifting_recursion_stays_positive_and_freezes_at_zero():
    drifting, frozen = (OnlineCovariance(np.zeros(6), np.eye(6), 0, g) for g in (0.5, 0.0))
    for row in SERIES[:50]:
        drifting, frozen = drifting.update(row), frozen.update(row)
        values = np.linalg.eigvalsh(drifting.scaled())
        assert values[0] > 0 and values.sum() == pytest.approx(1)
    np.testing.assert_array_equal(frozen.covariance, np.eye(6))


@pytest.mark.parametrize("window", [1, 3])  # with one lag, this is the VNN's layer
def test_a_layer_is_the_sum_over_lags_and_powers(window):
    network = SpatiotemporalNetwork((4,), 3, window, seed=0).double()
    recent = SERIES[: 2 * window].reshape(2, window, 6) - 5
    matrices = np.array([np.cov(SERIES[start : start + 9].T) for start in (0, 50)])
    found = network.features(torch.tensor(np.hstack([recent, matrices]))[None])[0].detach()
    taps, bias = (each[0].detach().numpy() for each in network.layers[0].parameters())
    powers = np.array([np.linalg.matrix_power(matrices, k) for k in range(3)])
    linear = np.einsum("kfs,keij,esj->fei", taps, powers, recent) + bias[:, None]
    np.testing.assert_allclose(found, np.maximum(linear, 0.1 * linear), atol=1e-12)


def stream(model, rows):
    return np.array([model.partial_fit(row[None]).forecast() for row in rows])


@pytest.mark.parametrize("horizon", [1, 2, 5])
def test_no_forecast_looks_ahead(horizon):
    model = SpatiotemporalVNN(horizon=horizon, **QUICK).fit(SERIES[:60])
    rows, altered = SERIES[60:72], SERIES[60:72] + 3 * (TIME[:12] > 7)
    for forecasts in (SpatiotemporalVNN.predict, stream):
        first, second = (forecasts(copy.deepcopy(model), each) for each in (rows, altered))
        np.testing.assert_array_equal(first[:8], second[:8])
        assert (first[8] != second[8]).all()


@pytest.mark.parametrize("horizon", [1, 4])
def test_it_beats_persistence_and_keeps_doing_so_online(horizon):
    settings = QUICK | {"epochs": 25, "horizon": horizon, "learning_rate": 0.03}
    model = SpatiotemporalVNN(online_learning_rate=0.002, **settings).fit(SERIES[:200])
    seen, wanted = SERIES[200:-horizon], SERIES[200 + horizon :]
    for forecasts in (model.predict(seen), stream(model, seen)):
        assert np.mean((forecasts - wanted) ** 2) < 0.4 * np.mean((seen - wanted) ** 2)


def test_with_frozen_weights_streaming_is_predict():
    model = SpatiotemporalVNN(online_learning_rate=0.0, **QUICK).fit(SERIES[:60])
    np.testing.assert_array_equal(model.predict(SERIES[60:70]), stream(model, SERIES[60:70]))


def test_a_short_series_is_refused():
    with pytest.raises(InputError, match="at least 6"):
        SpatiotemporalVNN(**QUICK).fit(SERIES[:5])
