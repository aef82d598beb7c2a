"""Fair VNNs: the trade between error and the error gap, by sex and by site.

    python benchmarks/fair_vnn.py [--cohort abide68]

MAE in years over five folds, stratified by group, with one member. The gap is the mean absolute
difference between two groups' MAE; its standard error comes from resampling scans.
"""

import argparse

import numpy as np
import pandas as pd
from cohorts import complete, show
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from tiny import quick, sized

from neurovnn import FairVNNRegressor
from neurovnn.evaluation import make_baseline

VARIANTS = {
    "plain": {"covariance": "sample", "task_weight": 1.0},
    "balanced, task_weight 1": {"covariance": "balanced", "task_weight": 1.0},
    "debiased, task_weight 1": {"task_weight": 1.0},
    "debiased, task_weight 0.5": {"task_weight": 0.5},
    "debiased, task_weight 0.25": {"task_weight": 0.25},
}


def group_errors(errors, codes):
    return np.bincount(codes, errors) / np.bincount(codes)


def gap(errors, codes):
    return pdist(group_errors(errors, codes)[:, None]).mean()


def measure(model, scans, ages, codes):
    held_out, training_gaps = np.empty(len(ages)), []
    folds = StratifiedKFold(sized(5, 2), shuffle=True, random_state=0)
    for train, test in folds.split(scans, codes):
        extra = {"sensitive": codes[train]} if isinstance(model, FairVNNRegressor) else {}
        errors = np.abs(clone(model).fit(scans[train], ages[train], **extra).predict(scans) - ages)
        held_out[test] = errors[test]
        training_gaps.append(gap(errors[train], codes[train]))
    draws = np.random.default_rng(0).integers(len(ages), size=(200, len(ages)))
    return {
        "MAE": held_out.mean(),
        "worst group": group_errors(held_out, codes).max(),
        "gap": gap(held_out, codes),
        "its SE": np.nanstd([gap(held_out[rows], codes[rows]) for rows in draws]),
        "training gap": np.mean(training_gaps),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohort", default="abide68")
    name = parser.parse_args().cohort
    cohort = complete(name)
    scans, ages = cohort.thickness.to_numpy(), cohort.participants["age"].to_numpy()
    for column in cohort.participants.columns.intersection(["sex", "site"]):
        codes, groups = pd.factorize(cohort.participants[column])
        models = {each: make_baseline(each) for each in ("median_age", "ridge")}
        for variant, settings in VARIANTS.items():
            if len(groups) == 2 or settings.get("covariance") != "balanced":
                models[variant] = FairVNNRegressor(column, n_members=1, random_state=0, **settings)
        table = {each: measure(quick(model), scans, ages, codes) for each, model in models.items()}
        show(f"{name} by {column}, {len(groups)} groups", pd.DataFrame(table).T)


if __name__ == "__main__":
    main()
