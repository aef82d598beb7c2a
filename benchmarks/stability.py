"""The VNN tutorial's case study 1: fixed weights, and a covariance from fewer and fewer samples.

    python benchmarks/stability.py [--models 10] [--cohort ixi]

The tutorial averages 100 models. Its network cannot output a negative number, so the simulated
target is shifted to start at zero. With --cohort, the same is done on real scans.
"""

import argparse

import numpy as np
import pandas as pd
from cohorts import arrays, show
from numpy.polynomial import polynomial
from sklearn.datasets import make_regression
from sklearn.model_selection import train_test_split
from tiny import quick, sized

from neurovnn import PCARegressor, VNNRegressor, check_stability

FILTER_SIZES = sized((400, 1600, 6400, 25600), (400, 1600))


def tutorial_data():
    X, y = make_regression(
        *sized((1000, 100), (120, 30)),
        n_informative=20,
        effective_rank=25,
        tail_strength=0.7,
        noise=3,
        random_state=0,
    )
    return X, y - y.min()


def regressors(seed):
    one = {"n_members": 1, "random_state": seed}
    return {
        "tutorial's VNN": VNNRegressor.published(
            widths=(13, 13), taps=2, learning_rate=0.015, **one
        ),
        "default VNN": VNNRegressor(**one),
        "PCA regression": PCARegressor(n_repeats=5, random_state=seed),
    }


def filter_errors(model, X, rng):
    """The spectral norm of H(C_n) - H(C), averaged over the first layer's trained filters."""
    taps = model.to_module().layers[0].taps[0].detach().flatten(1).numpy()

    def filters(matrix):
        values, vectors = np.linalg.eigh(matrix)
        return vectors * polynomial.polyval(values, taps)[:, None] @ vectors.T

    for size in FILTER_SIZES:
        # Drawn from a Gaussian with the training covariance, which is then the true one.
        other = model.with_covariance(rng.multivariate_normal(X.mean(axis=0), np.cov(X.T), size))
        change = filters(other.covariance_) - filters(model.covariance_)
        yield np.linalg.norm(change, 2, axis=(1, 2)).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=sized(10, 1))
    parser.add_argument("--cohort")
    options = parser.parse_args()
    data = arrays(options.cohort) if options.cohort else tutorial_data()
    X, X_test, y, y_test = train_test_split(*data, test_size=0.1, random_state=0)
    sizes, tables, errors = (5, 20, 100, len(X) // 2, len(X) - 10, len(X)), [], []
    for seed in range(options.models):
        models = regressors(seed)
        for name, model in models.items():
            draws = {"sizes": sizes, "n_draws": sized(3, 1), "random_state": seed}
            table = check_stability(quick(model).fit(X, y), X, X_test, y_test, **draws)
            tables.append(table.assign(model=name))
        errors.append(list(filter_errors(models["tutorial's VNN"], X, np.random.default_rng(seed))))
    rows = pd.concat(tables)
    print(f"The training median scores {np.abs(np.median(y) - y_test).mean():.2f}.")
    for column, title in {"mae": "Test MAE", "change": "Mean change in a prediction"}.items():
        table = rows.pivot_table(column, "model", "n_scans", sort=False)
        show(f"{title}, by the samples behind the covariance", table)
    error = pd.Series(np.mean(errors, axis=0), FILTER_SIZES)
    slope = np.polyfit(np.log(FILTER_SIZES), np.log(error), 1)[0]
    show(f"Filter error against n: log-log slope {slope:.2f} (theory: -0.5)", error, 4)


if __name__ == "__main__":
    main()
