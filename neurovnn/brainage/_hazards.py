"""Telling what was withheld, and where a scanner's own effect is still in the numbers."""

import numpy as np
import pandas as pd

from neurovnn._messages import counted, some, warn
from neurovnn.brainage._flatness import warn_of_age_trend
from neurovnn.brainage._markers import MARKERS, known_gaps
from neurovnn.brainage._parts import Fitted
from neurovnn.brainage._placing import site_names, why_no_gap
from neurovnn.brainage._scoring import Scores
from neurovnn.cohort import evident_control_label, group_labels, in_group, pipelines_of
from neurovnn.exceptions import (
    AgeRangeWarning,
    CAT12VersionWarning,
    DataWarning,
    NotCalibratedWarning,
    OutlierWarning,
    TrainingScansWarning,
)

_REMEDY = "Give controls from there: --controls (controls= in Python), or calibrate."
# A cohort's mean may stray this far, in units of one scan's spread, beyond its sampling error.
_PATTERN_SHIFT, _GAP_SHIFT = 0.35, 0.25
_FEWEST_FOR_A_MEAN = 5
_NEARER_THAN_CHANCE = 0.4


def warn_of_hazards(scores: Scores, controls: str | None = None) -> None:
    """Scans that a warning of calibration is about join `scores.doubted`."""
    people, given = scores.cohort.participants, scores.no_age == ""
    presumed = _presumed_controls(people, controls) & given
    for reason in sorted(set(scores.no_age) - {""}):
        scans = people.index[scores.no_age == reason]
        kind = (
            DataWarning
            if scores.no_volumes[scores.no_age == reason].all()
            else NotCalibratedWarning
        )
        warn(f"No numbers for {counted(len(scans), 'scan')} ({some(scans, 3)}): {reason}.", kind)
    if (rows := scores.places.unknown & given).any():
        warn(f"{_unknown_scanner(scores, rows)} {_REMEDY}", NotCalibratedWarning)
    if (scores.moved & given).any():
        warn(
            f"The model has not been calibrated since its transfer. {_REMEDY}", NotCalibratedWarning
        )
    if reason := shift_in_the_data(scores, presumed & ~scores.doubted):
        scores.doubted |= True
        warn(f"{reason} {_REMEDY}", NotCalibratedWarning)
    _warn_of_pipelines(scores)
    warn_of_age_range(scores.fitted, people)
    gaps = people[["participant_id", "age"]].assign(**scores.gaps)
    warn_of_age_trend(
        gaps[presumed & (scores.no_gap == "") & ~scores.places.unknown],
        "Calibrate the model on more local controls, of these ages, and adjust for age.",
        scores.fitted.provenance.n_people,
    )
    # Another pipeline's scans lie far for that reason, which their status gives.
    if len(far := people.index[scores.outliers & (given | (scores.places.foreign == ""))]):
        warn(
            f"Far from the training distribution: {counted(len(far), 'scan')} of {len(people)} "
            f"({some(far)}), marked in the column `outlier`. Check their segmentation.",
            OutlierWarning,
        )


def _unknown_scanner(scores: Scores, rows: np.ndarray) -> str:
    fitted, names = scores.fitted, sorted(set(site_names(scores.cohort.participants)[rows]) - {""})
    where = f"the scanner at {some(names)}" if names else "the scanner of these scans"
    if fitted.scanners is None:
        return f"The model does not know {where}, so its gaps can be off by decades."
    return (
        f"The model does not know {where}. Intervals, centiles and z-scores allow for how much "
        "scanners differ, but each gap holds its scanner's own effect."
    )


def _warn_of_pipelines(scores: Scores) -> None:
    """Older files withhold nothing, and a change within CAT12 is easily missed."""
    fitted, foreign = scores.fitted, scores.places.foreign
    added = (name for site in fitted.calibration.values() for name in site.pipelines)
    known = sorted({*fitted.provenance.pipelines, *added})
    for name in sorted(set(foreign) - {""}):
        is_redefined = name == "CAT12" and name in " ".join(known)
        if is_redefined or fitted.scanners is None:
            new = pipelines_of(scores.cohort.subset(foreign == name))
            warn(
                f"The model knows thickness from {some(known)}, but these scans come from "
                f"{some(new)}, which measures it otherwise. Process them alike, or calibrate the "
                "model on controls from this cohort.",
                CAT12VersionWarning if is_redefined else NotCalibratedWarning,
            )
    scores.doubted |= foreign != ""


def warn_of_age_range(fitted: Fitted, people: pd.DataFrame) -> None:
    youngest, oldest = fitted.provenance.age_range
    outside = people.index[(people["age"] < youngest) | (people["age"] > oldest)]
    if len(outside):
        withheld = ", or withheld" * bool(any(why_no_gap(fitted, people["age"].to_numpy(float))))
        warn(
            f"Outside the training ages, {youngest} to {oldest} years: "
            f"{counted(len(outside), 'scan')} ({some(outside)}). Results there are "
            f"extrapolated{withheld}.",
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


def _presumed_controls(people: pd.DataFrame, label: str | None) -> np.ndarray:
    """Patients are expected to differ, so among groups only a known label counts."""
    label = label if label in group_labels(people) else evident_control_label(people)
    if label is None and group_labels(people):
        return np.zeros(len(people), dtype=bool)
    return in_group(people, label)


def shift_in_the_data(scores: Scores, controls: np.ndarray) -> str | None:
    """Site names can be absent, or reused, so look at the controls themselves."""
    fitted, people = scores.fitted, scores.cohort.participants
    if not (controls := controls & (scores.no_gap == "")).any():
        return None
    aged = controls & ~np.isnan(scores.ages)
    used = (site.n_people for site, rows in scores.by_site() if (rows & controls).any())
    local = max(min(used, default=np.inf), 1)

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
