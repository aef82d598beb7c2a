"""Differences between groups in every marker, all adjusted alike."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from neurovnn.brainage import MARKERS, THICKNESS
from neurovnn.stats._design import CALIBRATION, Comparison, Design
from neurovnn.stats._linear import ALPHA, partial_effect, stacked, with_holm
from neurovnn.stats._permutation import permutation_p
from neurovnn.stats._plan import Plan

MARKER_COLUMNS = (
    "group marker difference difference_lower difference_upper d d_lower d_upper "
    "auc auc_lower auc_upper p p_corrected p_permutation d_gain d_gain_lower d_gain_upper "
    "se df n_people n_controls"
)
_MEAN_GAPS = "group marker n_people mean lower upper calibration_se"
_CALIBRATION = "group marker difference uncalibrated_difference"


def marker_tables(comparisons: Sequence[Comparison], plan: Plan) -> dict[str, pd.DataFrame]:
    rows, people = [], []
    for comparison in comparisons:
        design, compared = comparison.design, comparison.members | comparison.controls
        adjusted = pd.DataFrame(
            {"comparison": comparison.group, "participant_id": design.ids, "group": design.groups}
        )
        for marker, values in design.scores.markers.items():
            own = comparison.projection(marker).adjusted(
                design.by_person(values), len(design.labels)
            )
            adjusted[marker] = own - own[comparison.controls].mean()
            row = difference_row(comparison, marker)
            auc = _auc(comparison, MARKERS[marker].direction * own, _inflation(comparison, marker))
            p = permutation_p(comparison, pd.DataFrame(values), marker, plan)[0]
            rows.append(row.assign(**auc, **_gain(comparison, marker), p_permutation=p))
        people.append(adjusted[compared])
    names = {"lower": "difference_lower", "upper": "difference_upper", "n_reference": "n_controls"}
    table = stacked([row.rename(columns=names) for row in rows], MARKER_COLUMNS)
    return {
        "markers": with_holm(table, ["marker"]),
        "adjusted": pd.concat(people, ignore_index=True),
    }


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
    for each in comparisons:
        plain = [term for term in each.design.terms if term != CALIBRATION]
        for gap, values in scores.gaps.items():
            without = each.effect(scores.uncalibrated_gaps[gap], gap, plain).estimate[0]
            rows.append((each.group, gap, each.effect(values, gap).estimate[0], without))
    return pd.DataFrame(rows, columns=_CALIBRATION.split())


def mean_gaps(design: Design) -> pd.DataFrame:
    """Each group's unadjusted gaps. A scanner's error is shared, so does not shrink."""
    rows = []
    for group in design.labels:
        members = design.groups == group
        count = int(members.sum())
        ones, families = np.ones(count), design.families[members]
        shares = design.by_scan(members / design.n_scans / count)
        for gap, values in design.scores.gaps.items():
            people = pd.Series(design.by_person(values)[members])
            shared = design.scores.calibration_error(gap, shares)
            error, df = people.sem(), len(set(families)) - 1
            if df < count - 1:
                effect = partial_effect(people.to_numpy(), ones, 0 * ones[:, None], None, families)
                error = effect.error[0] if effect else np.nan
            margin = stats.t.isf(ALPHA / 2, df) * np.hypot(error, shared)
            mean = people.mean()
            rows.append((group, gap, count, mean, mean - margin, mean + margin, shared))
    return pd.DataFrame(rows, columns=_MEAN_GAPS.split())
