"""The robust VNN beside the plain one, against the share of corrupted entries, on IXI.

    python benchmarks/robust_vnn.py [--no-region-bias]

MAE in years over three folds, with one member. The corruption is simulated, in training and test
scans alike: an outlier moves by five standard deviations, and a missing value takes the training
mean. The plain VNN has the robust one's own network, so that only the graph differs.
"""

import argparse

import numpy as np
import pandas as pd
from cohorts import arrays, show
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from tiny import quick, sized

from neurovnn import RobustVNNRegressor, VNNRegressor
from neurovnn.evaluation import make_baseline

CASES = [
    ("clean", 0),
    *(("outliers", s) for s in (0.02, 0.1, 0.2)),
    ("missing", 0.2),
    ("missing", 0.4),
]


def corrupt(scans, kind, share):
    rng = np.random.default_rng(0)
    hit = rng.random(scans.shape) < share
    outliers = scans + rng.choice([-5, 5], scans.shape) * scans.std(axis=0)
    return np.where(hit, np.nan if kind == "missing" else outliers, scans)


def without_corrections(robust):
    """The same layers and training, on the covariance as it is."""
    plain = VNNRegressor(rank=None, pooling=False, input_limit=None, linear_share=0.0)
    settings = robust.get_params()
    return plain.set_params(
        **{name: settings[name] for name in settings.keys() & plain.get_params()}
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--region-bias", action=argparse.BooleanOptionalAction, default=True)
    network = {"region_bias": parser.parse_args().region_bias, "n_members": 1, "random_state": 0}
    models = {name: make_baseline(name) for name in ("median_age", "ridge")}
    robust = RobustVNNRegressor(**network)
    models |= {"plain": without_corrections(robust), "robust": robust}
    (scans, ages), table = arrays("ixi"), {}
    folds = KFold(sized(3, 2), shuffle=True, random_state=0)
    for kind, share in sized(CASES, CASES[::3] + CASES[-1:]):
        data, errors = corrupt(scans, kind, share), {}
        for name, model in models.items():
            pipeline = make_pipeline(SimpleImputer(), quick(model))
            errors[name] = np.abs(cross_val_predict(pipeline, data, ages, cv=folds) - ages)
        change = errors["robust"] - errors["plain"]
        table[kind, share] = {name: each.mean() for name, each in errors.items()} | {
            "robust less plain": change.mean(),
            "its SE over scans": change.std(ddof=1) / np.sqrt(len(ages)),
        }
    show("MAE in years", pd.DataFrame(table).T)


if __name__ == "__main__":
    main()
