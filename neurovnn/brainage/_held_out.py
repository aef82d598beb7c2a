"""Scoring a cohort so that its groups can be compared."""

from neurovnn._messages import warn
from neurovnn.brainage._folds import NO_FOLD, by_person, spread_over_folds, training_fold
from neurovnn.brainage._folds_file import FoldsLike, read_folds
from neurovnn.brainage._hazards import warn_of_hazards
from neurovnn.brainage._model import BrainAgeModel
from neurovnn.brainage._moving import on_atlas
from neurovnn.brainage._scoring import Scores
from neurovnn.cohort import Cohort, check_cohort
from neurovnn.exceptions import TrainingScansWarning


def score_held_out(
    model: BrainAgeModel,
    cohort: Cohort,
    folds: FoldsLike | None = None,
    controls: str | None = None,
) -> Scores:
    """Score each training control by the network that did not see them, and the rest alike.

    One network's quirks would read as group differences, so where some people here were trained
    on, the others are dealt to the folds: for the regional gaps, and for all else unless the main
    network is the folds' mean.
    """
    check_cohort("cohort", cohort)
    fitted, people = on_atlas(model.fitted, cohort.atlas), cohort.participants
    table = model.folds_ if folds is None else read_folds(folds, fitted)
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
        if (assigned != NO_FOLD).any()
        else assigned
    )
    scores = Scores(fitted, cohort, assigned if fitted.is_mean_of_folds else dealt, dealt)
    warn_of_hazards(scores, controls)
    return scores
