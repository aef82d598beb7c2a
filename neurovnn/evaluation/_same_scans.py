"""One set of controls on several atlases, split into training and test people."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from neurovnn._messages import check_number, some
from neurovnn.brainage import check_trainable
from neurovnn.cohort import (
    Cohort,
    Label,
    check_cohort,
    check_same_scans,
    clusters,
    fixed_order,
    select_controls,
    tell_left_out,
    with_volumes,
)
from neurovnn.exceptions import InputError
from neurovnn.models import hold_out

_FEWEST_TEST_PEOPLE = 5


def shared_controls(
    cohorts: Sequence[Cohort], controls: Label | None, volumes: bool = False
) -> list[Cohort]:
    """The controls that every cohort has, by id, with the first's participants and volumes."""
    if not isinstance(cohorts, list | tuple) or len(cohorts) < 2:
        raise InputError("A transfer study needs a list of two or more cohorts, one per atlas.")
    for each in cohorts:
        check_cohort("Each cohort", each)
    names = [each.atlas.name for each in cohorts]
    if len(set(names)) < len(names):
        raise InputError(f"Each cohort must be on an atlas of its own name; got {some(names, 10)}.")
    first = select_controls(cohorts[0], controls, "the study")
    first = with_volumes(first, "the study") if volumes else first
    scans = first.thickness.index
    shared = reduce(np.logical_and, (scans.isin(each.thickness.index) for each in cohorts))
    if not shared.any():
        samples = " against ".join(some(each.thickness.index, 2) for each in cohorts)
        raise InputError(f"A transfer study needs the same scans on every atlas; got {samples}.")
    tell_left_out(scans[~shared], "no scan on one of the atlases", "the study")
    order = fixed_order(first)
    people = first.participants.iloc[order[shared[order]]]
    people = people.iloc[np.lexsort([people["age"], people["participant_id"].to_numpy(str)])]
    rows = people.index
    matched = [
        each.with_parts(each.thickness.loc[rows], each.participants.loc[rows]) for each in cohorts
    ]
    for each in matched[1:]:
        check_same_scans(matched[0], each)
    own = matched[0].volumes if volumes else None
    return [each.with_parts(participants=people.copy(), volumes=own) for each in matched]


def split_people(
    cohorts: Sequence[Cohort], test_share: float, random_state: int | None
) -> tuple[list[Cohort], list[Cohort]]:
    """Training and test cohorts, drawn at random, with each family or copy on one side."""
    check_number("test_share", test_share, 0, 1)
    ids = clusters(cohorts[0].participants, cohorts[0].thickness.to_numpy())
    n_people = len(set(ids))
    n_test = round(test_share * n_people)
    if not _FEWEST_TEST_PEOPLE <= n_test < n_people:
        raise InputError(
            f"A test share of {test_share:g} is {n_test} of the {n_people} controls. It takes "
            f"at least {_FEWEST_TEST_PEOPLE} to test on, and the rest to train on."
        )
    test = hold_out(ids, n_test, random_state)
    training = [each.subset(~test) for each in cohorts]
    check_trainable(training[:1], 2)
    return training, [each.subset(test) for each in cohorts]
