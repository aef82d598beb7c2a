"""Differences between groups in every marker, all adjusted alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from neurovnn.brainage import CORRECTED, MARKERS, THICKNESS
from neurovnn.stats._design import CALIBRATION, Comparison, Design
from neurovnn.stats._linear import ALPHA, mean_effect, stacked, with_holm
from neurovnn.stats._permutation import permutation_p

MARKER_COLUMNS = (
    "group marker difference difference_lower difference_upper d d_lower d_upper "
    "auc auc_lower auc_upper p p_corrected p_permutation d_gain d_gain_lower d_gain_upper "
    "se df n_people n_controls"
)
_NAMES = {"lower": "difference_lower", "upper": "difference_upper", "n_reference": "n_controls"}
_MEAN_GAPS = "group marker n_people mean lower upper calibration_se"
_CALIBRATION = "group marker difference uncalibrated_difference"


def marker_tables(comparisons: Sequence[Comparison]) -> dict[str, pd.DataFrame]:
    rows, people = [], []
    for each in comparisons:
        design, adjusted = each.design, each.design.people()
        adjusted.insert(0, "comparison", each.group)
        for marker, values in design.scores.markers.items():
            own = each.projection(marker).adjusted(design.by_person(values), len(design.labels))
            adjusted[marker] = own - own[each.controls].mean()
            auc = _auc(each, MARKERS[marker].direction * own, _inflation(each, marker))
            p = permutation_p(each, pd.DataFrame(values), marker)[0]
            row = difference_row(each, marker).assign(**auc, **_gain(each, marker), p_permutation=p)
            rows.append(row.rename(columns=_NAMES))
        people.append(adjusted[each.members | each.controls])
    table = with_holm(stacked(rows, MARKER_COLUMNS), ["marker"])
    return {"markers": table, "adjusted": pd.concat(people, ignore_index=True)}


def difference_row(comparison: Comparison, marker: str) -> pd.DataFrame:
    """The difference in the marker's own units, and d signed so that atrophy is positive."""
    effect = comparison.effect(comparison.design.scores.markers[marker], marker)
    direction = MARKERS[marker].direction
    d_lower, d_upper = np.sort(direction * np.array(effect.d_limits()), axis=0)
    return effect.table("difference").assign(
        group=comparison.group,
        reference=comparison.reference,
        marker=marker,
        n_people=comparison.members.sum(),
        n_reference=comparison.controls.sum(),
        basis=comparison.basis,
        se=effect.error,
        df=effect.df,
        d=direction * effect.cohen_d,
        d_lower=d_lower,
        d_upper=d_upper,
    )


def _gain(comparison: Comparison, marker: str) -> dict[str, float]:
    """The marker's d less mean thickness's. The people are the same, so the errors go together."""
    design, gain, errors = comparison.design, 0.0, 0.0
    for name, sign in ((marker, 1), (THICKNESS, -1)):
        values = sign * MARKERS[name].direction * design.scores.markers[name]
        effect = comparison.effect(values, name)
        gain += effect.cohen_d[0]
        errors = errors + comparison.projection(name).d_errors(design.by_person(values))
    margin = stats.t.isf(ALPHA / 2, effect.df) * np.linalg.norm(errors)
    return {"d_gain": gain, "d_gain_lower": gain - margin, "d_gain_upper": gain + margin}


def _inflation(comparison: Comparison, marker: str) -> float:
    """The factor by which the covariates, and any relatives, raise the difference's variance."""
    design, inflation = comparison.design, comparison.inflation(marker)
    if design.families.max() + 1 == len(design.ids):
        return inflation
    effect = comparison.effect(design.scores.markers[marker], marker)
    return inflation * effect.information * (effect.error / effect.residual_sd)[0] ** 2


def _auc(comparison: Comparison, values: np.ndarray, inflation: float) -> dict[str, float]:
    """DeLong's variance, raised as the covariates raise the difference's, in Wilson's interval."""
    cases, controls = values[comparison.members], values[comparison.controls]
    ranks = stats.rankdata(np.concatenate([cases, controls]))
    above = (ranks[: len(cases)] - stats.rankdata(cases)) / len(controls)
    below = (ranks[len(cases) :] - stats.rankdata(controls)) / len(cases)
    auc, variance = above.mean(), stats.sem(above) ** 2 + stats.sem(below) ** 2
    # Groups that do not overlap show no variance; the smaller one's size then bounds the AUC.
    count = auc * (1 - auc) / variance if variance > 1e-15 else min(len(cases), len(controls))
    count /= inflation
    lower, upper = proportion_confint(auc * count, count, ALPHA, "wilson")
    return {"auc": auc, "auc_lower": min(lower, auc), "auc_upper": max(upper, auc)}


def calibration_table(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    """Calibration moves scans before a network reads them, and a network is not linear."""
    scores, rows = comparisons[0].design.scores, []
    uncalibrated = scores.uncalibrated_gaps()
    for each in comparisons:
        plain = [term for term in each.design.terms if term != CALIBRATION]
        for gap, values in scores.gaps.items():
            without = each.effect(uncalibrated[gap], gap, plain).estimate[0]
            rows.append((each.group, gap, each.effect(values, gap).estimate[0], without))
    return pd.DataFrame(rows, columns=_CALIBRATION.split())


def mean_gaps(design: Design) -> pd.DataFrame:
    """Each group's unadjusted gaps. A scanner's error is shared, so does not shrink."""
    rows = []
    for group in design.labels:
        members = design.groups == group
        count, families = int(members.sum()), design.families[members]
        shares = design.by_scan(members / design.n_scans / count)
        for gap, values in design.scores.gaps.items():
            people = pd.Series(design.by_person(values)[members])
            shared = design.scores.calibration_error(gap, shares)
            error, df = people.sem(), len(set(families)) - 1
            if df < count - 1:
                effect = mean_effect(people.to_numpy(), None, families)
                error = effect.error[0] if effect else np.nan
            margin = stats.t.isf(ALPHA / 2, df) * np.hypot(error, shared)
            mean = people.mean()
            rows.append((group, gap, count, mean, mean - margin, mean + margin, shared))
    return pd.DataFrame(rows, columns=_MEAN_GAPS.split())


def summary_table(design: Design, controls: str | None) -> pd.DataFrame:
    gaps = design.by_person(design.scores.gaps[CORRECTED])
    people = design.people().assign(scans=design.n_scans, age=design.ages, gap=gaps)
    table = people.groupby("group", as_index=False).agg(
        n_people=("scans", "size"),
        n_scans=("scans", "sum"),
        mean_age=("age", "mean"),
        sd_age=("age", "std"),
        mean_corrected_gap=("gap", "mean"),
        sd_corrected_gap=("gap", "std"),
    )
    return table.sort_values("group", key=lambda g: g != controls, kind="stable", ignore_index=True)
