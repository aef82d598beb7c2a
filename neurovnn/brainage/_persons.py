"""Scoring one person of a cohort, and scoring a person's several scans alike."""

from dataclasses import replace

import numpy as np

from neurovnn.brainage._folds_file import FoldsLike, read_folds
from neurovnn.brainage._held_out import calibrated_on_group, score_held_out
from neurovnn.brainage._model import BrainAgeModel
from neurovnn.brainage._moving import on_atlas
from neurovnn.brainage._parts import Fitted
from neurovnn.brainage._placing import place, site_names
from neurovnn.brainage._scoring import Scores
from neurovnn.cohort import Cohort, kinds_of


def measured_alike(fitted: Fitted, cohort: Cohort, rows: np.ndarray) -> np.ndarray:
    """The scans at the sites of `rows`, or from a pipeline of theirs that the model must learn."""
    names, kinds = site_names(cohort.participants), kinds_of(cohort.participants)
    foreign = rows & (place(fitted, cohort).foreign != "")
    return np.isin(names, list(set(names[rows]))) | np.isin(kinds, kinds[foreign])


def score_among(
    model: BrainAgeModel,
    person: Cohort,
    cohort: Cohort,
    folds: FoldsLike | None,
    controls: str | None,
) -> Scores:
    """Score a part of `cohort` as `score_held_out` would the whole, and warn of that part alone."""
    fitted = on_atlas(model.fitted, cohort.atlas)
    if controls is not None:
        own = cohort.thickness.index.isin(person.thickness.index)
        table = model.folds_ if folds is None else read_folds(folds, fitted)
        peers = cohort.subset(measured_alike(fitted, cohort, own))
        fitted = calibrated_on_group(fitted, peers, controls, table)
    return score_held_out(model._with(fitted), person, folds)  # noqa: SLF001


def scored_alike(scores: Scores, ages: np.ndarray, leads: np.ndarray) -> Scores:
    """The same scans at these ages, each by the calibration of the scan at its place in `leads`.

    A calibration leaves out the scans that made it, and would not know a later one as theirs.
    """
    places, cohort = scores.places, scores.cohort
    sites = [(site, rows[leads]) for site, rows in places.sites if rows[leads].any()]
    adaptations = [(each, rows[leads]) for each, rows in places.adaptations]
    timed = cohort.with_parts(cohort.thickness, cohort.participants.assign(age=ages))
    alike = replace(places, sites=sites, adaptations=adaptations)
    return Scores(scores.fitted, timed, scores.folds, scores.map_folds, alike)
