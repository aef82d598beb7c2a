"""Scoring a cohort so that its groups can be compared."""

import pandas as pd

from neurovnn._messages import warn
from neurovnn.brainage._calibration import calibrate_unknown
from neurovnn.brainage._folds import NO_FOLD, by_person, spread_over_folds, training_fold
from neurovnn.brainage._folds_file import FoldsLike, read_folds
from neurovnn.brainage._hazards import warn_of_hazards
from neurovnn.brainage._model import BrainAgeModel
from neurovnn.brainage._moving import on_atlas
from neurovnn.brainage._parts import Fitted
from neurovnn.brainage._scoring import Scores
from neurovnn.cohort import Cohort, check_cohort, in_group
from neurovnn.exceptions import TrainingScansWarning


def calibrated_on_group(
    fitted: Fitted, cohort: Cohort, controls: str, folds: pd.DataFrame | None
) -> Fitted:
    rows = in_group(cohort.participants, controls) & cohort.participants["age"].notna().to_numpy()
    if fitted.scanners is None or not rows.any():
        return fitted
    return calibrate_unknown(fitted, cohort.subset(rows), folds)


def score_held_out(
    model: BrainAgeModel,
    cohort: Cohort,
    folds: FoldsLike | None = None,
    controls: str | None = None,
) -> Scores:
    """Score each control by the network and the calibration that did not see them.

    Unknown sites are first calibrated on the group `controls`, but not by a file from 0.2.
    One network's quirks would read as group differences, so where some people here were trained
    on, the others are dealt to the folds: for the regional gaps, and for all else unless the main
    network is the folds' mean.
    """
    check_cohort("cohort", cohort)
    fitted, people = on_atlas(model.fitted, cohort.atlas), cohort.participants
    table = model.folds_ if folds is None else read_folds(folds, fitted)
    if controls is not None:
        fitted = calibrated_on_group(fitted, cohort, controls, table)
    assigned = by_person(people, training_fold(fitted, cohort, table))
    if table is None:
        warn(
            "The folds file that the fit wrote beside the model is absent. If any of these people "
            "were trained on, their gaps are too small and group results are biased. Give it "
            "with --folds (folds= in Python); save(path, folds=True) writes it.",
            TrainingScansWarning,
        )
    dealt = (
        spread_over_folds(people, assigned, fitted.n_folds)
        if (assigned != NO_FOLD).any() and fitted.public_scans is None
        else assigned
    )
    scores = Scores(fitted, cohort, assigned if fitted.is_mean_of_folds else dealt, dealt)
    warn_of_hazards(scores, controls)
    return scores
