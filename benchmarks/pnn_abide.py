"""The PNN poster's ABIDE table: every graph under the same network, beside simple baselines.

    python benchmarks/pnn_abide.py [--network ours|published] [--cohort abide68] [--seed 0]

MAE in years over KFold(5, shuffle=True). Autism and controls are pooled, as on the poster. Our
network is `PNNRegressor`'s own, with region biases; the published one is the authors'.
"""

import argparse

import numpy as np
import pandas as pd
from cohorts import arrays, show
from sklearn.base import clone
from sklearn.model_selection import KFold
from tiny import quick, sized

from neurovnn import PNNRegressor
from neurovnn.covariance import estimate_covariance
from neurovnn.evaluation import make_baseline

GRAPHS = {
    "sample": {"method": "sample"},
    "glasso": {"method": "glasso"},
    "naive": {"method": "naive", "graph_learning_rate": None, "graph_optimiser": "adam"},
    "joint, squared": {"coupling": "squared"},
    "joint, unsquared": {"coupling": "unsquared"},
}


class OnCovariance(PNNRegressor):
    """The PNN's own network on the covariance. The poster's row of that name had the inverse."""

    def _estimate_graph(self, scores):
        return estimate_covariance(scores)

    def fit(self, X, y):
        super().fit(X, y)
        # The hook above is private, and a rename would silently bring back the precision matrix.
        np.testing.assert_allclose(self.graph_ / self.graph_[0, 0], np.corrcoef(X.T), atol=1e-5)
        return self


def cross_validate(model, scans, ages, seed):
    """Each scan's held-out error, and each fold's MAE and zeros in the precision matrix."""
    errors, folds = np.empty(len(ages)), []
    for train, test in KFold(sized(5, 2), shuffle=True, random_state=seed).split(scans):
        fitted = quick(clone(model)).fit(scans[train], ages[train])
        errors[test] = np.abs(fitted.predict(scans[test]) - ages[test])
        zeros = np.sum(fitted.precision_ == 0) if hasattr(fitted, "precision_") else np.nan
        folds.append((errors[test].mean(), zeros))
    return errors, np.array(folds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--network", choices=["ours", "published"], default="ours")
    parser.add_argument("--cohort", default="abide68")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--graphs", nargs="+", choices=GRAPHS, default=list(GRAPHS))
    options = parser.parse_args()
    scans, ages = arrays(options.cohort)
    make = PNNRegressor if options.network == "ours" else PNNRegressor.published
    network = make(random_state=0).get_params()
    models = {name: make_baseline(name) for name in ("median_age", "ridge", "pca")}
    models["covariance"] = OnCovariance(**network | {"method": "sample"})
    models |= {name: PNNRegressor(**network | GRAPHS[name]) for name in options.graphs}
    if options.network == "published" and "glasso" in models:
        models["glasso"].set_params(penalty_scale=10.0)  # the authors' choice for this row
    results = {name: cross_validate(m, scans, ages, options.seed) for name, m in models.items()}
    plain = results["covariance"][0]
    table = {
        name: {
            "MAE": errors.mean(),
            "sd over folds": folds[:, 0].std(ddof=1),
            "less covariance": np.mean(errors - plain),
            "its SE over scans": np.std(errors - plain, ddof=1) / np.sqrt(len(ages)),
            "zeros": folds[:, 1].mean(),
        }
        for name, (errors, folds) in results.items()
    }
    n_regions = scans.shape[1]
    title = f"{options.cohort}, {len(ages)} x {n_regions}, network: {options.network}"
    show(f"{title}; a diagonal matrix has {n_regions**2 - n_regions} zeros", pd.DataFrame(table).T)


if __name__ == "__main__":
    main()
