"""The PNN poster's synthetic study: 50 nodes, a sparse precision matrix and a filtered target.

    python benchmarks/pnn_synthetic.py [--seeds 3]

The poster leaves the rest open. Here an edge has chance 0.1, the target is the mean over nodes of
a three-tap filter on the perturbed matrix, its noise is 10 dB down, and the network has one layer
of eight channels and no region biases, which would let it do without the graph.
"""

import argparse

import numpy as np
import pandas as pd
from cohorts import show
from sklearn.linear_model import RidgeCV
from tiny import quick, sized

from neurovnn import PNNRegressor

N_NODES, N_TEST, PERTURBATION = sized(50, 12), 2000, 0.05
SIZES = sized((250, 1000, 4000, 16000), (250, 1000))
NETWORK = {"widths": (8,), "taps": 3, "region_bias": False, "n_members": 1, "epochs": 40}
TRAINING = {"noise": 0.0, "weight_decay": 0.0, "loss": "mse", "target": "standard"}
VARIANTS = {method: {"method": method} for method in ("sample", "glasso", "naive", "joint")}
AT_1000 = {
    "joint, squared": {"coupling": "squared"},
    "joint, squared, alpha 0.9, gamma 1": {"coupling": "squared", "alpha": 0.9, "gamma": 1.0},
}


def symmetric(matrix):
    return np.triu(matrix, 1) + np.triu(matrix, 1).T


def simulate(n_observations, seed):
    """The true precision matrix, the observations, their targets, and the targets less noise."""
    rng, shape = np.random.default_rng(seed), (N_NODES, N_NODES)
    sizes = rng.uniform(0.4, 0.7, shape) * rng.choice([-1, 1], shape)
    edges = symmetric(sizes * (rng.random(shape) < 0.1))
    precision = edges + (0.5 - np.linalg.eigvalsh(edges)[0]) * np.eye(N_NODES)
    spread = np.sqrt(np.diag(np.linalg.inv(precision)))
    precision *= np.outer(spread, spread)
    perturbed = precision + symmetric(rng.normal(0, PERTURBATION, shape)) * (edges != 0)
    response = np.eye(N_NODES) - 2 * perturbed + 0.5 * perturbed @ perturbed
    X = rng.multivariate_normal(np.zeros(N_NODES), np.linalg.inv(precision), n_observations)
    clean = (X @ response).mean(axis=1)
    clean /= clean.std()
    return precision, X, clean + rng.normal(0, 0.1**0.5, len(X)), clean


def measure(size, seed):
    truth, X, y, clean = simulate(N_TEST + size, seed)
    test, train = slice(N_TEST), slice(N_TEST, None)
    predictions = {
        "median": np.median(y[train]),
        "ridge": RidgeCV(np.logspace(-1, 4, 21)).fit(X[train], y[train]).predict(X[test]),
        "noise alone": clean[test],
    }
    for name, predicted in predictions.items():
        yield {"T": size, "model": name, "MAE": np.abs(predicted - y[test]).mean()}
    for name, settings in (VARIANTS | AT_1000 if size == 1000 else VARIANTS).items():
        steps = {"batch_size": max(size // 30, 8), "random_state": seed}
        model = quick(PNNRegressor(**NETWORK, **TRAINING, **steps, **settings))
        model.fit(X[train], y[train])
        estimate = model.precision_ / np.outer(model.scale_, model.scale_)
        yield {
            "T": size,
            "model": name,
            "MAE": np.abs(model.predict(X[test]) - y[test]).mean(),
            "recovery error": np.linalg.norm(estimate - truth) / np.linalg.norm(truth),
            "edges": np.count_nonzero(np.triu(estimate, 1)),
            "true edges": np.count_nonzero(np.triu(truth, 1)),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=sized(3, 1))
    seeds = range(parser.parse_args().seeds)
    rows = pd.DataFrame(row for size in SIZES for seed in seeds for row in measure(size, seed))
    poster = rows[rows["T"] == 1000].drop(columns="T").groupby("model", sort=False)
    show("Simulated, T = 1000: mean and sd over seeds", poster.agg(["mean", "std"]), 3)
    recovery = rows.pivot_table("recovery error", "model", "T", sort=False).dropna()
    recovery["slope"] = np.polyfit(np.log(SIZES), np.log(recovery).T, 1)[0]
    show("Relative Frobenius error against T, and its log-log slope (theory: -0.5)", recovery, 3)


if __name__ == "__main__":
    main()
