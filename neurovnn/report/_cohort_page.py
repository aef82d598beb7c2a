"""The sections on who is in a cohort, and how well the model predicts their ages."""

import numpy as np
import pandas as pd

from neurovnn._messages import counted, some
from neurovnn.brainage import MARKERS, coverage_table, warn_of_poor_coverage
from neurovnn.cohort import person_weights
from neurovnn.plotting import plot_predicted_age
from neurovnn.report._blocks import Blocks, Chart, Table, file_only
from neurovnn.report._study import Study
from neurovnn.report._words import estimates, headed
from neurovnn.stats import by_scan

_ERRORS = {
    "mae": "MAE (years)",
    "unseen_site_mae": "MAE with whole sites left out",
    "median_age_mae": "MAE of guessing the median age",
    "site_median_mae": "MAE of guessing each site's",
}


def inclusion_blocks(study: Study) -> Blocks:
    result, cohort = study.result, study.scores.cohort
    if len(table := result.summary):
        columns = "group n_people n_scans mean_age sd_age"
        shown = headed(study.named(table), columns, sd_age="SD of age")
        for gap, means in result.mean_gaps.groupby("marker", sort=False):
            means = means.set_index("group").loc[table["group"]]
            shown[f"Mean {MARKERS[gap].words} (95 % CI)"] = estimates(means, "mean")
        caption = "Ages and unadjusted gaps, in years. The intervals include the scanners' error."
        yield Table(None, caption, shown)
    if len(table := result.excluded):
        counts = table["reason"].value_counts().reset_index(name="n_scans")
        yield Table("excluded", "Left out, and why.", table, headed(counts, "reason n_scans"))
    if ids := cohort.unscanned:
        count = counted(len(ids), "participant")
        yield f"The participants table lists {count} with no scan: {some(ids, 20)}."
        yield file_only("unscanned", "Those with no scan.", pd.DataFrame({"participant_id": ids}))
    reading = cohort.reading.reset_index()
    yield Table(None, "Which column gave each fact about a scan, and why.", reading)


def ages_blocks(study: Study) -> Blocks:
    accuracy = accuracy_table(study)
    known = " ".join(name for name in _ERRORS if accuracy[name].notna().any())
    shown = headed(accuracy, f"scans n_people {known} r", **_ERRORS)
    yield Table("accuracy", "Accuracy, with no age correction.", accuracy, shown)
    if len(study.scans):
        caption = "Predicted age, with no correction. A dot is a scan."
        yield Chart("predicted_age", caption, plot_predicted_age(study.result))
        yield from _coverage(study)
    table = by_scan(study.result.scans)
    aged = table[:0] if len(study.scans) else table.dropna(subset="predicted_age")
    shown = headed(aged, "scan predicted_age lower", lower="90 % interval")
    yield Table("scans", "Every scan's prediction, interval, gaps and centiles.", table, shown)


def accuracy_table(study: Study) -> pd.DataFrame:
    columns = ["n_people", "mae", "median_age_mae", "r", "site_median_mae", "unseen_site_mae"]
    training = study.scores.fitted.provenance
    rows = [["Training set, out of fold", *(getattr(training, name) for name in columns)]]
    if training.bundled:  # Its folds are whole sites, so the two errors are one.
        rows[0][0], rows[0][-1] = "Training set, with whole sites left out", None
    if (healthy := study.healthy) is not None:
        ages, weights = healthy["age"].to_numpy(), person_weights(healthy)
        people = healthy.groupby("participant_id")["age"].mean()
        misses = healthy["gap"], ages - people.median()
        errors = [np.average(abs(each), weights=weights) for each in misses]
        spread = np.cov(ages, healthy["predicted_age"], aweights=weights)
        scale = np.sqrt(spread[0, 0] * spread[1, 1])
        r = spread[0, 1] / scale if scale > 1e-9 else np.nan
        by_site = _site_median_mae(healthy, weights)
        rows.append([f"Here: {study.who_is_healthy}", len(people), *errors, r, by_site, None])
    return pd.DataFrame(rows, columns=["scans", *columns]).astype(dict.fromkeys(columns[1:], float))


def _site_median_mae(scans: pd.DataFrame, weights: np.ndarray) -> float | None:
    """Each person is left out of their site's median, which a small site would flatter."""
    if "site" not in scans or scans["site"].nunique() < 2:
        return None
    keys = [scans["site"].astype(str).fillna("").to_numpy(), scans["participant_id"].to_numpy()]
    ages = scans["age"].groupby(keys).mean()
    guesses = ages.groupby(level=0).transform(_median_of_others).fillna(ages.median())
    misses = guesses.loc[list(zip(*keys, strict=True))].to_numpy() - scans["age"].to_numpy()
    return float(np.average(np.abs(misses), weights=weights))


def _median_of_others(ages: pd.Series) -> np.ndarray:
    if len(ages) < 2:
        return np.full(1, np.nan)
    ordered, ranks = np.sort(ages), ages.rank(method="first").to_numpy() - 1
    middles = (len(ages) - 2) // 2, (len(ages) - 1) // 2
    return np.mean([ordered[at + (ranks <= at)] for at in middles], axis=0)


def _coverage(study: Study) -> Blocks:
    if count := int((~study.scans["interval_trusted"]).sum()):
        yield (
            f"Do not rely on the interval of {counted(count, 'scan')}, marked in the column "
            "interval_trusted of scans.csv."
        )
    if study.healthy is not None:
        table, who = coverage_table(study.healthy), f"these {study.who_is_healthy}"
        warn_of_poor_coverage(table)
    elif study.scores.elsewhere.any():  # Their intervals are not those that training measured.
        return
    else:
        table = pd.DataFrame(list(study.scores.fitted.provenance.coverage))
        who = "the training set, out of fold, as there are too few controls here"
    share = 100 * table["coverage"].iloc[0]
    yield f"The 90 % intervals hold the true age {share:.0f} % of the time in {who}."
    ages = table.assign(coverage=(100 * table["coverage"]).round().astype(int)).query("by == 'age'")
    headings = {"level": "Age", "coverage": "Inside (%)", "mean_width": "Mean width (years)"}
    shown = headed(ages, "level n_people coverage mean_width", **headings)
    yield Table(None, "The intervals at each age.", shown)
