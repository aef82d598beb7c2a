"""The spatiotemporal VNN on a simulated series whose covariance drifts, beside other forecasters.

    python benchmarks/spatiotemporal_vnn.py [--seeds 2] [--horizons 1 3]

Three damped oscillations reach 30 noisy regions through loadings that turn a quarter circle every
1500 steps. Every forecaster fits on 600 steps, then forecasts and learns along the next 1400.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from cohorts import show
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPRegressor
from tiny import quick, sized

from neurovnn import SpatiotemporalVNN
from neurovnn.covariance import OnlineCovariance

N_REGIONS, N_TIMES, N_FIT, WINDOW = sized((30, 2000, 600, 5), (6, 50, 40, 5))
FORGETTING, N_COMPONENTS = 0.01, 6


def simulate(seed):
    rng = np.random.default_rng(seed)
    poles = [[1, -2 * 0.97 * np.cos(2 * np.pi / period), 0.97**2] for period in (12, 18, 30)]
    sources = np.column_stack([lfilter([1], each, rng.normal(size=N_TIMES)) for each in poles])
    sources /= sources.std(axis=0)
    angle = np.pi / 2 * np.arange(N_TIMES)[:, None] / 1500
    first, second = sources @ rng.normal(size=(2, 3, N_REGIONS)) / np.sqrt(3)
    return np.cos(angle) * first + np.sin(angle) * second + rng.normal(0, 0.7, first.shape)


# Each forecaster returns the forecasts issued at times N_FIT to N_TIMES - horizon - 1.
def persistence(series, horizon):
    return series[N_FIT:-horizon]


def training_mean(series, horizon):
    return series[:N_FIT].mean(axis=0)


def windows(series):
    """Row t holds the WINDOW rows up to t."""
    padded = np.pad(series, [(WINDOW - 1, 0), (0, 0)])
    return sliding_window_view(padded, WINDOW, axis=0).reshape(len(series), -1)


def temporal_pca(series, horizon):
    """The window's scores on its online eigenvectors, then an MLP that keeps learning."""
    stacked, scores, basis = windows(series), [], 0
    online = OnlineCovariance(0 * stacked[0], np.eye(stacked.shape[1]), 0, FORGETTING)
    for row in stacked:
        online = online.update(row)
        vectors = np.linalg.eigh(online.covariance)[1][:, -N_COMPONENTS:]
        basis = vectors * np.where(np.sum(vectors * basis, axis=0) < 0, -1, 1)
        scores.append(row @ basis / np.sqrt(N_REGIONS))
    scores = np.array(scores)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mlp = MLPRegressor(
            hidden_layer_sizes=256, batch_size="auto", max_iter=sized(100, 1), random_state=0
        )
        mlp.fit(scores[: N_FIT - horizon], series[horizon:N_FIT])
    return [
        mlp.partial_fit(scores[[now - horizon]], series[[now]]).predict(scores[[now]])[0]
        for now in range(N_FIT, N_TIMES - horizon)
    ]


def online_ridge(series, horizon):
    """A vector autoregression on the same window, refitted with forgetting at every step."""
    stacked, forecasts = windows(series), []
    gram, cross, identity = 0, 0, np.eye(stacked.shape[1])
    for now in range(horizon, N_TIMES - horizon):
        gram += FORGETTING * (np.outer(stacked[now - horizon], stacked[now - horizon]) - gram)
        cross += FORGETTING * (np.outer(stacked[now - horizon], series[now]) - cross)
        if now >= N_FIT:
            forecasts.append(np.linalg.solve(gram + 3 * identity, stacked[now]) @ cross)
    return forecasts


def spatiotemporal_vnn(series, horizon, **settings):
    model = quick(SpatiotemporalVNN(horizon=horizon, random_state=0, **settings))
    model.fit(series[:N_FIT])
    return [model.partial_fit(row[None]).forecast() for row in series[N_FIT:-horizon]]


def without_the_graph(series, horizon):
    return spatiotemporal_vnn(series, horizon, taps=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=sized(2, 1))
    parser.add_argument("--horizons", type=int, nargs="+", default=[1, 3])
    options, rows = parser.parse_args(), []
    baselines = (training_mean, persistence, temporal_pca, online_ridge, without_the_graph)
    for series in map(simulate, range(options.seeds)):
        for horizon in options.horizons:
            for forecaster in (*baselines, spatiotemporal_vnn):
                errors = forecaster(series, horizon) - series[N_FIT + horizon :]
                rows.append((forecaster.__name__, horizon, np.mean(errors**2)))
    table = pd.DataFrame(rows, columns=["forecaster", "horizon", "MSE"])
    table = table.pivot_table("MSE", "forecaster", "horizon", sort=False)
    show("MSE on the simulated series; its observation noise alone gives 0.49", table, 3)


if __name__ == "__main__":
    main()
