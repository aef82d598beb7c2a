"""Covariance scattering with few labels and many unlabelled scans, beside PCA, on IXI.

    python benchmarks/scattering.py [--draws 20]

Each draw tests on 156 people. Of the other 400, some have their age and the rest are unlabelled.
"""

import argparse

import numpy as np
import pandas as pd
from cohorts import arrays, show
from sklearn.decomposition import PCA
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tiny import quick, sized

from neurovnn import ScatteringRegressor
from neurovnn.evaluation import make_baseline

N_TRAINING, LABELS = sized((400, (20, 50, 100, 200)), (40, (20,)))
VARIANTS = {
    "diffusion": {},
    "hann": {"wavelets": "hann"},
    "monic": {"wavelets": "monic"},
    "diffusion, pruned at 0.1": {"pruning": 0.1},
    "diffusion, mean": {"aggregation": "mean"},
}


def predictions(X, y, unlabelled, X_test):
    for name in ("median_age", "ridge", "pca"):
        yield f"{name}, labelled only", quick(make_baseline(name)).fit(X, y).predict(X_test)
    pca = make_pipeline(StandardScaler(), PCA(20)).fit(np.vstack([X, unlabelled]))
    ridge = RidgeCV(np.logspace(-2, 6, 33)).fit(pca.transform(X), y)
    yield "20 components of all scans, ridge", ridge.predict(pca.transform(X_test))
    yield "diffusion, labelled only", ScatteringRegressor().fit(X, y).predict(X_test)
    for name, settings in VARIANTS.items():
        yield name, ScatteringRegressor(**settings).fit(X, y, unlabelled=unlabelled).predict(X_test)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=sized(20, 2))
    n_draws, (scans, ages), rows = parser.parse_args().draws, arrays("ixi"), []
    for draw in range(n_draws):
        order = np.random.default_rng(draw).permutation(len(ages))
        for count in LABELS:
            known, others, test = np.split(order, [count, N_TRAINING])
            for name, found in predictions(scans[known], ages[known], scans[others], scans[test]):
                rows.append((draw, count, name, np.abs(found - ages[test]).mean()))
    table = pd.DataFrame(rows, columns=["draw", "labels", "model", "MAE"])
    show("MAE in years, by labels", table.pivot_table("MAE", "model", "labels", sort=False))
    wide = table.pivot_table("MAE", ["labels", "draw"], "model")
    lead = (wide["ridge, labelled only"] - wide["diffusion"]).groupby("labels")
    show("Ridge less diffusion scattering, over draws", lead.agg(["mean", "std"]))


if __name__ == "__main__":
    main()
