"""Scoring a cohort so that its groups can be compared."""

from neurovnn._messages import warn
from neurovnn.brainage._folds import NO_FOLD, spread_over_folds, training_fold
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

    Were the others scored by the main network, its quirks would read as group differences. It
    scores everyone only if nobody here was trained on, or if the folds are unknown.
    """
    check_cohort("cohort", cohort)
    fitted, people = on_atlas(model.fitted, cohort.atlas), cohort.participants
    table = model.folds_ if folds is None else read_folds(folds, fitted)
    assigned = None
    if table is None:
        warn(
            "The folds file that the fit wrote beside the model is absent. If any of these people "
            "were trained on, their gaps are too small and group results are biased. Give it "
            "with --folds (folds= in Python); save(path, folds=True) writes it.",
            TrainingScansWarning,
        )
    elif ((trained_in := training_fold(cohort, table)) != NO_FOLD).any():
        assigned = spread_over_folds(people, trained_in, fitted.n_folds)
    scores = Scores(fitted, cohort, assigned)
    warn_of_hazards(scores, controls)
    return scores
