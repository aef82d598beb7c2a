"""Whether the gaps and their maps follow disease, and are flat and well scaled in controls.

python benchmarks/atrophy.py [planted] [norms] [rescans]

Every figure is on people whom the model, its correction and its norms have not seen.
"""

from functools import cache

import numpy as np
import pandas as pd
from cohorts import data_folder, healthy, run_parts, show
from planting import PATCHES, patterns, thinned
from scipy import stats
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import RidgeCV
from sklearn.metrics import roc_auc_score
from tiny import TINY, quick, sized

import neurovnn as nv
from neurovnn.models import assign_folds

COHORTS = sized(("ixi", "fcon1000"), ("ixi",))
N_FOLDS = sized(5, 2)
MEAN = "mean thickness"


class MeanThickness(RegressorMixin, BaseEstimator):
    """Age as a straight line in mean thickness. Its map is each region's thickness."""

    def fit(self, X, y):
        self.line_ = np.polyfit(X.mean(axis=1), y, 1)
        return self

    def contributions(self, X):
        return np.polyval(self.line_, X)

    def predict(self, X):
        return self.contributions(X).mean(axis=1)


class RegionalRidge(MeanThickness):
    def fit(self, X, y):
        self.mean_, scale = X.mean(axis=0), X.std(axis=0)
        ridge = RidgeCV(np.logspace(-2, 6, 33)).fit((X - self.mean_) / scale, y)
        self.weights_, self.intercept_ = X.shape[1] * ridge.coef_ / scale, ridge.intercept_
        return self

    def contributions(self, X):
        return (X - self.mean_) * self.weights_ + self.intercept_


def rivals():
    """Each row's model, and whether it is read by its atrophy gap or its corrected gap."""
    default = nv.BrainAgeModel()
    no_graph = nv.MonotoneVNNRegressor(taps=1, random_state=0)
    return {
        "atrophy gap": (default, True),
        "atrophy gap, no graph": (nv.BrainAgeModel(RegionalRidge(), no_graph), True),
        "corrected gap": (default, False),
        "ridge": (nv.BrainAgeModel(RegionalRidge(), atrophy=False), False),
        MEAN: (nv.BrainAgeModel(MeanThickness(), atrophy=False), False),
    }


@cache
def held_out(name):
    """For each fold, its mask and every rival fitted on the other people."""
    cohort = controls(name)
    people = cohort.participants
    folds, found = assign_folds(people["participant_id"], N_FOLDS, 1, people["age"]), []
    for fold in range(N_FOLDS):
        found.append((folds == fold, fitted_rivals(cohort.subset(folds != fold))))
    return found


def fitted_rivals(cohort):
    models = rivals()
    for model in {id(model): model for model, _ in models.values()}.values():
        quick(model).fit(cohort)
    return models


@cache
def controls(name):
    cohort = healthy(name)
    return cohort.with_parts(participants=cohort.participants.assign(group="control"))


def gathered(name, row, score, cohort=None):
    """`score(model, scans)` of everyone, each by the model that did not see them."""
    cohort = cohort or controls(name)
    parts = [score(models[row][0], cohort.subset(rows)) for rows, models in held_out(name)]
    return pd.concat(parts).loc[cohort.thickness.index]


def maps(name, row, cohort=None):
    method = (
        nv.BrainAgeModel.regional_atrophy if rivals()[row][1] else nv.BrainAgeModel.regional_gaps
    )
    return gathered(name, row, method, cohort)


def gaps(name, row):
    """The row's gap and centile, beside `predict`'s other columns."""
    table = gathered(name, row, nv.BrainAgeModel.predict)
    own = (
        ["atrophy_gap", "atrophy_centile"] if rivals()[row][1] else ["corrected_gap", "gap_centile"]
    )
    return table.assign(gap=table[own[0]], centile=table[own[1]])


def cohen_d(patients, others):
    return (patients.mean() - others.mean()) / np.sqrt((patients.var() + others.var()) / 2)


def planted():
    for name in COHORTS:
        truth, rows = patterns(controls(name).atlas), []
        ill = {pattern: thinned(controls(name), truth[pattern]) for pattern in truth}
        for row in rivals():
            before = maps(name, row)
            for pattern, patients in ill.items():
                after, sizes = maps(name, row, patients), truth[pattern]
                change = (after - before).mean()
                if pattern in PATCHES:
                    found = roc_auc_score(sizes > 0, change)
                else:
                    found = cohen_d(after, before).corr(sizes)
                d = cohen_d(after.mean(axis=1), before.mean(axis=1))
                rows.append((row, pattern, change.mean(), found, d))
        table = pd.DataFrame(rows, columns=["row", "pattern", "years", "found", "d"])
        wide = table.set_index(["row", "pattern"]).unstack(sort=False).rename_axis(None)
        ratios = wide["d"] / wide["d"].loc[MEAN]
        show(f"{name}: change in the gap, years", wide["years"], 1)
        show(f"{name}: the map finds a patch (AUC), or follows ENIGMA's (r)", wide["found"])
        show(f"{name}: d over mean thickness's", ratios.assign(mean=ratios.mean(axis=1)))
        show(f"{name}: mean thickness's d", wide["d"].loc[[MEAN]])


def norms():
    for name in COHORTS:
        ages = controls(name).participants["age"]
        fifths = pd.qcut(ages.rank(method="first"), 5, labels=range(1, 6))
        tables = {row: gaps(name, row) for row in rivals()}
        means = {
            row: (t["gap"] / t["gap"].std()).groupby(fifths).mean() for row, t in tables.items()
        }
        tails = {row: (t["centile"] - 50).abs() > 45 for row, t in tables.items()}
        z = gathered(name, "atrophy gap", nv.BrainAgeModel.deviations)
        tails["thickness z-scores"] = (z.abs() > stats.norm.isf(0.05)).sum(axis=1) / z.count(axis=1)
        shares = 100 * pd.DataFrame(tails).astype(float)
        count = len(ages) / 5
        title = f"{name}: mean gap in SDs, by fifth of age (standard error {count**-0.5:.2f})"
        show(title, pd.DataFrame(means).T)
        title = f"{name}: % beyond 1.645, by fifth (a gap's standard error {30 * count**-0.5:.1f})"
        show(title, shares.groupby(fifths).mean().T.assign(all=shares.mean()), 1)
        table = tables["corrected gap"]
        table["covered"] = table["age"].between(table["lower"], table["upper"])
        table["width"] = table["upper"] - table["lower"]
        columns = {"n": ("age", "size")} | {
            column: (column, "mean") for column in ("covered", "width", "interval_trusted")
        }
        by = [table.groupby(key).agg(**columns) for key in (ages // 10 * 10, ["all"] * len(ages))]
        show(f"{name}: 90 % intervals, by decade", pd.concat(by))


def rescans():
    """Each marker's ICC between QTIM's scans a few months apart, with whole families held out."""
    if TINY:
        cohort = nv.simulate_cohort(60, "desikan", 0, n_sessions=2, patient_share=0)
        twice = np.arange(len(cohort)) < 40
        others = ~twice
    else:
        cohort = nv.load_cohort(f"qtim={data_folder() / 'qtim'}")
        people = cohort.participants
        times = people.groupby("participant_id")["age"]
        twice = (times.transform("count") == 2) & (times.transform(np.ptp) <= 1)
        others = ~people["family_id"].isin(people.loc[twice, "family_id"])
    found, models = {}, fitted_rivals(cohort.subset(others))
    for row, (model, is_atrophy) in models.items():
        table = model.predict(cohort.subset(twice))
        scans = table.groupby("participant_id")["atrophy_gap" if is_atrophy else "corrected_gap"]
        ratio = stats.f_oneway(*(each for _, each in scans)).statistic
        limits = ratio / stats.f.ppf([0.975, 0.025], len(scans) - 1, len(scans))
        found[row] = [(f - 1) / (f + 1) for f in (ratio, *limits)]
    table = pd.DataFrame(found, ["ICC", "lower", "upper"]).T
    show(f"QTIM: one-way ICC of {len(scans)} people rescanned within a year", table)


if __name__ == "__main__":
    run_parts(__doc__, planted, norms, rescans)
