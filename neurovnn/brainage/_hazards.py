"""Warnings about results that can be computed but should not be trusted."""

import numpy as np
import pandas as pd

from neurovnn._messages import counted, some, warn
from neurovnn.brainage._folds import NO_FOLD, training_fold
from neurovnn.brainage._parts import UNNAMED_SITE, Fitted
from neurovnn.brainage._scoring import Scores, site_names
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
_FEWEST_FOR_A_MEAN = 5


def warn_of_hazards(scores: Scores) -> None:
    people = scores.cohort.participants
    if reason := why_not_calibrated(scores):
        warn(f"{reason} {CALIBRATION_REMEDY}", NotCalibratedWarning)
    warn_of_age_range(scores.fitted, people)
    if len(far := people.index[scores.outliers]):
        warn(
            f"Far from the training distribution: {counted(len(far), 'scan')} of {len(people)} "
            f"({some(far)}), marked in the column `outlier`. Check their segmentation.",
            OutlierWarning,
        )


def warn_of_age_range(fitted: Fitted, people: pd.DataFrame) -> None:
    youngest, oldest = fitted.provenance.age_range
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
    fitted = scores.fitted
    sites = set(site_names(scores.cohort.participants)[~scores.calibrated])
    if sites and fitted.calibration:
        return (
            f"The model is calibrated to {some(fitted.calibration)}, not to {some(sorted(sites))}."
        )
    if sites and fitted.provenance.caveat:
        return f"{fitted.provenance.caveat} It is not calibrated to these data."
    if sites and fitted.route.last_move:
        return f"The model has not been calibrated since its transfer to {fitted.atlas.name}."
    if new := sorted(
        each for each in sites - {UNNAMED_SITE} if not fitted.provenance.trained_at(each)
    ):
        return f"The model is neither trained on nor calibrated to the sites {some(new)}."
    return _shift_in_the_data(scores)


def _shift_in_the_data(scores: Scores) -> str | None:
    """Site names can be absent, or reused, so look at the controls themselves."""
    fitted, people = scores.fitted, scores.cohort.participants
    label = evident_control_label(people)
    if label is None and group_labels(people):
        return None  # Patients are expected to differ.
    controls = in_group(people, label)
    aged = controls & ~np.isnan(scores.ages)
    local = min((site.n_people for site in fitted.calibration.values()), default=np.inf)

    def error(rows: np.ndarray) -> float:
        count = people.loc[rows, "participant_id"].nunique()
        return np.sqrt(1 / count + 1 / min(fitted.provenance.n_people, local))

    # Each scan less what its age leads one to expect; without an age, less the training mean.
    usual = fitted.scaling
    from_age = usual.trend.at(scores.ages[aged]) - usual.scans.mean
    centre = scores.scans[controls].mean(axis=0) - from_age.sum(axis=0) / controls.sum()
    pattern_shift = usual.scans.distance(centre[None])[0] / usual.usual_distance
    if pattern_shift > np.hypot(_PATTERN_SHIFT, 1.5 * error(controls)):
        return "Thickness in these scans differs from the model's, as another scanner's would."
    if aged.sum() >= _FEWEST_FOR_A_MEAN:
        gap = scores.corrected_gaps[aged].mean()
        if abs(gap) > fitted.provenance.corrected_gap_sd * (_GAP_SHIFT + 3 * error(aged)):
            return f"The mean corrected gap of those not marked as patients is {gap:+.1f} years."
    return None
