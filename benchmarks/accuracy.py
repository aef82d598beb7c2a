"""The default VNN against ridge, a tuned SVR and a Gaussian process, on the same folds.

    python benchmarks/accuracy.py [--seed 0] [--scans 300] [--ablation] [--cohorts ixi ...]

Figures are MAE in years over KFold(5, shuffle=True). Develop on other seeds than 0.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from cohorts import arrays, show
from joblib import Parallel, delayed
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from tiny import quick, sized

from neurovnn import VNNRegressor

COHORTS = ["ixi", "fcon1000", "abide68", "abide148"]
PEERS = ["ridge", "SVR", "Gaussian process"]


def peers(n_regions):
    grid = {"C": [0.5, 2, 8], "gamma": [each / n_regions for each in (0.1, 0.3, 1)]}
    search = GridSearchCV(SVR(), grid, cv=3, scoring="neg_mean_absolute_error")
    kernel = ConstantKernel() * RBF(2 * np.sqrt(n_regions)) + WhiteKernel(0.3)
    models = [
        RidgeCV(np.logspace(-1, 4, 21)),
        TransformedTargetRegressor(search, transformer=StandardScaler()),
        GaussianProcessRegressor(kernel, normalize_y=True),
    ]
    named = {
        name: make_pipeline(StandardScaler(), m) for name, m in zip(PEERS, models, strict=True)
    }
    return {"median age": DummyRegressor(strategy="median")} | named


def variants():
    changes = {
        "no region bias": {"region_bias": False},
        "no graph": {"graph": "none"},
        "global mean only": {"graph": "mean"},
        "precision graph": {"graph": "precision"},
        "rank 16": {"rank": 16},
    }
    ours = {name: VNNRegressor(random_state=0, **change) for name, change in changes.items()}
    # One member of the ten, since each takes as long as the whole default fit several times over.
    published = {"n_members": 1, "random_state": 0}
    return ours | {
        "published": VNNRegressor.published(**published),
        "published + region bias": VNNRegressor.published(region_bias=True, **published),
    }


def error(model, scans, ages, seed):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        folds = KFold(sized(5, 2), shuffle=True, random_state=seed)
        return np.abs(cross_val_predict(quick(model), scans, ages, cv=folds) - ages).mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scans", type=int, help="use a random subset of each cohort")
    parser.add_argument("--ablation", action="store_true", help="variants in place of the peers")
    parser.add_argument("--cohorts", nargs="+", default=sized(COHORTS, COHORTS[:1]))
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    table = {}
    for name in options.cohorts:
        scans, ages = arrays(name)
        if options.scans:
            rows = np.random.default_rng(options.seed).permutation(len(ages))[: options.scans]
            scans, ages = scans[rows], ages[rows]
        models = {"VNN": VNNRegressor(random_state=0)}
        models |= variants() if options.ablation else peers(scans.shape[1])
        jobs = (delayed(error)(model, scans, ages, options.seed) for model in models.values())
        errors = pd.Series(Parallel(options.jobs)(jobs), list(models))
        table[f"{name} {scans.shape[0]} x {scans.shape[1]}"] = errors
    table = pd.DataFrame(table)
    show("MAE in years", table)
    if not options.ablation:
        ratios = table.loc["VNN"] / table.loc[PEERS].min()
        ratios["geometric mean"] = np.exp(np.log(ratios).mean())
        show("VNN over the best peer (target: mean at most 0.96, none above 1.00)", ratios, 3)


if __name__ == "__main__":
    main()
