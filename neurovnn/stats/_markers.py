"""Differences between groups in every marker, all adjusted alike."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from neurovnn.brainage import MARKERS
from neurovnn.stats._design import CALIBRATION, Comparison, Design
from neurovnn.stats._linear import ALPHA, corrected, stacked
from neurovnn.stats._permutation import permutation_p
from neurovnn.stats._plan import Plan
from neurovnn.stats._scored import own_tables

CONTRASTS = (
    "group n_people n_controls difference lower upper se df cohen_d d_lower d_upper p p_corrected "
    "p_permutation"
)
MARKER_COLUMNS = (
    "group marker difference difference_lower difference_upper d d_lower d_upper "
    "auc auc_lower auc_upper"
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
            auc = _auc(comparison, MARKERS[marker].direction * own, comparison.inflation(marker))
            rows.append(difference_row(comparison, marker).assign(**auc))
        people.append(adjusted[compared])
    ends = {"lower": "difference_lower", "upper": "difference_upper"}
    return {
        "markers": stacked([row.rename(columns=ends) for row in rows], MARKER_COLUMNS),
        "adjusted": pd.concat(people, ignore_index=True),
        "calibration": _calibration(comparisons),
        **own_tables("contrasts", design.scores.markers, partial(_contrasts, comparisons, plan)),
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
        se=effect.error,
        df=effect.df,
        d=direction * effect.cohen_d,
        d_lower=d_lower,
        d_upper=d_upper,
    )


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


def _contrasts(comparisons: Sequence[Comparison], plan: Plan, marker: str) -> pd.DataFrame:
    values = comparisons[0].design.scores.markers[marker]
    parts = [
        difference_row(comparison, marker)
        .rename(columns={"d": "cohen_d", "n_reference": "n_controls"})
        .assign(p_permutation=permutation_p(comparison, values, marker, plan)[0])
        for comparison in comparisons
    ]
    table = stacked(parts, CONTRASTS)
    return table.assign(p_corrected=corrected(table["p"], "holm"))


def _calibration(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    """Calibration moves scans before a network reads them, and a network is not linear."""
    scores, rows = comparisons[0].design.scores, []
    for each in comparisons if scores.is_calibrated else []:
        plain = [term for term in each.design.terms if term != CALIBRATION]
        for gap, values in scores.gaps.items():
            without = each.effect(scores.uncalibrated_gaps[gap], gap, plain).estimate[0]
            rows.append((each.group, gap, each.effect(values, gap).estimate[0], without))
    return pd.DataFrame(rows, columns=_CALIBRATION.split())


def mean_gaps(design: Design) -> pd.DataFrame:
    """Each group's unadjusted gaps. A site's calibration error is shared, so does not shrink."""
    rows = []
    for group in design.labels:
        members = design.groups == group
        count = int(members.sum())
        shares = design.by_scan(members / design.n_scans / count)
        for gap, values in design.scores.gaps.items():
            people = pd.Series(design.by_person(values)[members])
            shared = design.scores.calibration_error(gap, shares)
            margin = stats.t.isf(ALPHA / 2, count - 1) * np.hypot(people.sem(), shared)
            mean = people.mean()
            rows.append((group, gap, count, mean, mean - margin, mean + margin, shared))
    return pd.DataFrame(rows, columns=_MEAN_GAPS.split())
