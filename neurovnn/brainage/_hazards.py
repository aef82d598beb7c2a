"""Warnings about results that can be computed but should not be trusted."""

import numpy as np
import pandas as pd

from neurovnn._messages import counted, some, warn
from neurovnn.brainage._folds import NO_FOLD, training_fold
from neurovnn.brainage._scoring import Scores, site_names
from neurovnn.brainage._state import UNNAMED_SITE, State
from neurovnn.cohort import Cohort, evident_control_label, group_labels, in_group
from neurovnn.exceptions import (
    AgeRangeWarning,
    NotCalibratedWarning,
    OutlierWarning,
    TrainingScansWarning,
)

CALIBRATION_REMEDY = (
    "Gaps and intervals can be off by decades until you calibrate it on local controls."
)
# A cohort's mean may stray this far, in units of one scan's spread, beyond its sampling error.
_PATTERN_SHIFT, _GAP_SHIFT = 0.35, 0.25


def warn_of_hazards(scores: Scores) -> None:
    people = scores.cohort.participants
    if reason := why_not_calibrated(scores):
        warn(f"{reason} {CALIBRATION_REMEDY}", NotCalibratedWarning)
    warn_of_age_range(scores.state, people)
    if len(far := people.index[scores.outliers]):
        warn(
            f"Far from the training distribution: {counted(len(far), 'scan')} of {len(people)} "
            f"({some(far)}), marked in the column `outlier`. Check their segmentation.",
            OutlierWarning,
        )


def warn_of_age_range(state: State, people: pd.DataFrame) -> None:
    youngest, oldest = state.training["age_range"]
    outside = people.index[(people["age"] < youngest) | (people["age"] > oldest)]
    if len(outside):
        warn(
            f"Outside the training ages, {youngest} to {oldest} years: "
            f"{counted(len(outside), 'scan')} ({some(outside)}). Results there are extrapolated.",
            AgeRangeWarning,
        )


def warn_of_training_scans(cohort: Cohort, folds: pd.DataFrame | None) -> None:
    if count := int((training_fold(cohort, folds, strict=True) != NO_FOLD).sum()):
        warn(
            f"The model was trained on the people behind {counted(count, 'scan')} of these, so "
            "their errors are too small. Use evaluate for accuracy, and compare_groups or report "
            "for groups.",
            TrainingScansWarning,
        )


def why_not_calibrated(scores: Scores) -> str | None:
    state = scores.state
    sites = set(site_names(scores.cohort.participants)[~scores.calibrated])
    if sites and state.sites:
        return f"The model is calibrated to {some(state.sites)}, not to {some(sorted(sites))}."
    if sites and "caveat" in state.training:
        return f"{state.training['caveat']} It is not calibrated to these data."
    if sites and state.transfer:
        return f"The model has not been calibrated since its transfer to {state.atlas.name}."
    trained = {name.casefold() for name in state.training["sites"]} | {UNNAMED_SITE}
    if new := sorted(name for name in sites if name.casefold() not in trained):
        return f"The model is neither trained on nor calibrated to the sites {some(new)}."
    return _shift_in_the_data(scores)


def _shift_in_the_data(scores: Scores) -> str | None:
    """Site names can be absent, or reused, so look at the controls themselves."""
    state, people = scores.state, scores.cohort.participants
    label = evident_control_label(people)
    if label is None and group_labels(people):
        return None  # Patients are expected to differ.
    rows = in_group(people, label)
    count = people.loc[rows, "participant_id"].nunique()
    local = min((site.n_people for site in state.sites.values()), default=np.inf)
    error = np.sqrt(1 / count + 1 / min(state.training["n_people"], local))
    aged = rows & ~np.isnan(scores.ages)
    centre = scores.scans[rows].mean(axis=0)
    if aged.any():
        centre = centre + state.scans.mean - state.trend.at(scores.ages[aged]).mean(axis=0)
    pattern_shift = state.scans.distance(centre[None])[0] / state.usual_distance
    if pattern_shift > np.hypot(_PATTERN_SHIFT, 1.5 * error):
        return "Thickness in these scans differs from the model's, as another scanner's would."
    gap = scores.corrected_gaps[aged].mean() if aged.sum() >= max(count, 5) else 0.0
    if abs(gap) > state.training["corrected_gap_sd"] * (_GAP_SHIFT + 3 * error):
        return f"The mean corrected gap of those not marked as patients is {gap:+.1f} years."
    return None
