"""Warnings about results that can be computed but should not be trusted."""

import numpy as np
import pandas as pd

from neurovnn._messages import counted, some, warn
from neurovnn.brainage._flatness import warn_of_age_trend
from neurovnn.brainage._markers import MARKERS, known_gaps
from neurovnn.brainage._parts import Fitted
from neurovnn.brainage._scoring import Scores, site_names
from neurovnn.brainage._trust import why_sites_are_new
from neurovnn.cohort import (
    evident_control_label,
    group_labels,
    in_group,
    warn_of_pipeline_change,
)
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
_NEARER_THAN_CHANCE = 0.4


def warn_of_hazards(scores: Scores, controls: str | None = None) -> None:
    people = scores.cohort.participants
    if reason := why_not_calibrated(scores, controls):
        warn(f"{reason} {CALIBRATION_REMEDY}", NotCalibratedWarning)
    _warn_of_pipelines(scores)
    warn_of_age_range(scores.fitted, people)
    gaps = people[["participant_id", "age"]].assign(**scores.gaps)
    warn_of_age_trend(
        gaps[_presumed_controls(people, controls)],
        "Calibrate the model on more local controls, of these ages, and adjust for age.",
        scores.fitted.provenance.n_people,
    )
    if len(far := people.index[scores.outliers]):
        warn(
            f"Far from the training distribution: {counted(len(far), 'scan')} of {len(people)} "
            f"({some(far)}), marked in the column `outlier`. Check their segmentation.",
            OutlierWarning,
        )


def _warn_of_pipelines(scores: Scores) -> None:
    """A calibrated site's scans should be measured as its controls were."""
    known = [(site.pipelines, rows) for site, rows in scores.by_site()]
    for pipelines, rows in [(scores.fitted.provenance.pipelines, ~scores.calibrated), *known]:
        if pipelines and rows.any():
            warn_of_pipeline_change(pipelines, scores.cohort.subset(rows))


def warn_of_age_range(fitted: Fitted, people: pd.DataFrame) -> None:
    youngest, oldest = fitted.provenance.age_range
    outside = people.index[(people["age"] < youngest) | (people["age"] > oldest)]
    if len(outside):
        warn(
            f"Outside the training ages, {youngest} to {oldest} years: "
            f"{counted(len(outside), 'scan')} ({some(outside)}). Results there are extrapolated.",
            AgeRangeWarning,
        )


def warn_of_training_scans(scores: Scores) -> None:
    """Without the folds, only the likeness of the whole to the training set can tell."""
    usual, rows = scores.fitted.scaling.scans, _presumed_controls(scores.cohort.participants, None)
    rows = (rows if rows.any() else ~rows) & ~scores.calibrated
    if rows.sum() < _FEWEST_FOR_A_MEAN:
        return
    shift = usual.distance(scores.scans[rows].mean(axis=0)[None])[0] ** 2
    # Other people's mean would lie this far from the training set's.
    by_chance = np.mean(usual.distance(scores.scans[rows]) ** 2)
    by_chance *= 1 / rows.sum() + 1 / scores.fitted.provenance.n_scans
    if shift < _NEARER_THAN_CHANCE * by_chance:
        warn(
            "These scans look like the training set, and the folds file that the fit wrote beside "
            "the model is absent. Any that were trained on have errors and gaps that are too "
            "small. Put that file back; save(path, folds=True) writes it.",
            TrainingScansWarning,
        )


def why_not_calibrated(scores: Scores, controls: str | None = None) -> str | None:
    sites = set(site_names(scores.cohort.participants)[~scores.calibrated])
    rows = _presumed_controls(scores.cohort.participants, controls)
    return why_sites_are_new(scores.fitted, sites) or _shift_in_the_data(scores, rows)


def _presumed_controls(people: pd.DataFrame, label: str | None) -> np.ndarray:
    """Patients are expected to differ, so among groups only a known label counts."""
    label = label or evident_control_label(people)
    if label is None and group_labels(people):
        return np.zeros(len(people), dtype=bool)
    return in_group(people, label)


def _shift_in_the_data(scores: Scores, controls: np.ndarray) -> str | None:
    """Site names can be absent, or reused, so look at the controls themselves."""
    fitted, people = scores.fitted, scores.cohort.participants
    if not controls.any():
        return None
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
    if aged.sum() < _FEWEST_FOR_A_MEAN:
        return None
    for name, gaps in scores.gaps.items():
        words, spread = MARKERS[name].words, known_gaps()[name].sd(fitted)
        if abs(mean := gaps[aged].mean()) > spread * (_GAP_SHIFT + 3 * error(aged)):
            return f"The mean {words} of those not marked as patients is {mean:+.1f} years."
    return None
