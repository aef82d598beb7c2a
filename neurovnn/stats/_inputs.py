"""The model and the cohort that statistics, plots and reports are given."""

from neurovnn.brainage import BrainAgeModel
from neurovnn.cohort import (
    Cohort,
    Label,
    check_cohort,
    evident_control_label,
    find_control_label,
    group_labels,
    pool_controls,
)
from neurovnn.exceptions import InputError


def checked_inputs(
    model: BrainAgeModel, cohort: Cohort, controls: Label | None, *, of_one_person: bool = False
) -> tuple[Cohort, str | None]:
    """The cohort with its controls in one group, and their label. One person can do without."""
    if not isinstance(model, BrainAgeModel):
        raise InputError(
            f"model must be a fitted BrainAgeModel, or one from load_model; got "
            f"{type(model).__name__}."
        )
    check_cohort("cohort", cohort)
    cohort, controls = pool_controls(cohort, controls)
    people = cohort.participants
    # A lone group may well be patients.
    if controls is None and (of_one_person or len(group_labels(people)) == 1):
        return cohort, evident_control_label(people)
    return cohort, find_control_label(people, controls)


def unnamed(cohort: Cohort) -> Cohort:
    """pandas refuses to group by participant_id or session if the index has that name too."""
    index = cohort.thickness.index.to_flat_index().rename(None)
    return cohort.with_parts(cohort.thickness.set_axis(index), cohort.participants.set_axis(index))
