"""Scoring one person, and what speaks against trusting their page."""

from collections.abc import Iterable

from neurovnn._messages import Notices, counted
from neurovnn.brainage import (
    MARKERS,
    BrainAgeModel,
    FoldsLike,
    Scores,
    known_gaps,
    score_held_out,
)
from neurovnn.cohort import Cohort
from neurovnn.exceptions import NotCalibratedWarning
from neurovnn.plotting import one_person

_FAR_SDS = 3


def score_person(
    model: BrainAgeModel, cohort: Cohort, participant: str, folds: FoldsLike | None
) -> Scores:
    return score_held_out(model, one_person(cohort, participant), folds)


def person_doubts(scores: Scores, warned: Iterable[type[Warning]]) -> list[str]:
    """What must be read before the first map: a new scanner or a bad scan can look like disease."""
    doubts = []
    if any(issubclass(each, NotCalibratedWarning) for each in warned):
        doubts.append("The model is not calibrated, so this page may show only the scanner.")
    if scores.table()["outlier"].any():
        doubts.append("A scan is unlike the training scans, and may be faulty.")
    return doubts


def person_cautions(scores: Scores) -> list[str]:
    """What a cohort's warnings leave to the table of scans, and loading said of these scans."""
    cohort, fitted, table = scores.cohort, scores.fitted, scores.table()
    # Notices that are not tied to this person's scans may name other people.
    general = Notices.without(cohort.notices, set(table.index))
    texts = [text for text in cohort.notices if text not in general]
    youngest, oldest = fitted.provenance.age_range
    for scan, row in table.iterrows():
        if not youngest <= row["predicted_age"] <= oldest:
            texts.append(
                f"The predicted age of {scan} lies outside the training ages, {youngest} to "
                f"{oldest} years, so it is extrapolated."
            )
        for gap in scores.gaps:
            if (size := abs(row[gap]) / known_gaps()[gap].sd(fitted)) > _FAR_SDS:
                texts.append(
                    f"The {MARKERS[gap].words} of {scan} is an outlier, {size:.1f} SDs from "
                    "that of controls. Check the scan's segmentation and the age given."
                )
        if row["n_imputed"]:
            texts.append(
                f"{scan} lacks {counted(row['n_imputed'], 'region')}, which the model filled in."
            )
        if not row["interval_trusted"]:
            texts.append(
                f"Do not rely on the interval of {scan}: the intervals have not been seen to hold "
                "at that age, at that site, or for such a scan."
            )
    for site, rows in scores.by_site():
        if (seen := site.gap_trend) is not None:
            outside = (scores.ages < seen.youngest) | (scores.ages > seen.oldest)
            texts += [
                f"The age of {scan} lies outside those of the site's calibration controls, "
                f"{seen.youngest:.0f} to {seen.oldest:.0f} years, so its gaps are extrapolated."
                for scan in table.index[rows & outside]
            ]
    return texts
