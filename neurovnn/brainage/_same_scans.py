"""One set of controls on several atlases, split into training and test people."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import pandas as pd

from neurovnn._checks import check_number, some
from neurovnn.brainage._controls import Label, _tell_left_out, check_cohort, select_controls
from neurovnn.brainage._fitting import check_trainable
from neurovnn.exceptions import InputError
from neurovnn.io import Cohort

_FEWEST_TEST_PEOPLE = 5
_LEAST_AGREEMENT = 0.5


def shared_controls(cohorts: Sequence[Cohort], controls: Label | None) -> list[Cohort]:
    """The controls that every cohort has, in one order, with the first cohort's participants."""
    if not isinstance(cohorts, list | tuple) or len(cohorts) < 2:
        raise InputError("A transfer study needs a list of two or more cohorts, one per atlas.")
    for each in cohorts:
        check_cohort("Each cohort", each)
    names = [each.atlas.name for each in cohorts]
    if len(set(names)) < len(names):
        raise InputError(f"Each cohort must be on an atlas of its own name; got {some(names, 10)}.")
    first = select_controls(cohorts[0], controls, "the study")
    scans = first.thickness.index
    shared = reduce(np.logical_and, (scans.isin(each.thickness.index) for each in cohorts))
    if not shared.any():
        samples = " against ".join(some(each.thickness.index, 2) for each in cohorts)
        raise InputError(f"A transfer study needs the same scans on every atlas; got {samples}.")
    _tell_left_out(scans[~shared], "no scan on one of the atlases", "the study")
    people = first.participants[shared]
    rows = people.index
    matched = [
        each._with(each.thickness.loc[rows], each.participants.loc[rows]) for each in cohorts
    ]
    for each in matched[1:]:
        check_same_scans(matched[0], each)
    return [each._with(participants=people.copy()) for each in matched]


def check_same_scans(first: Cohort, second: Cohort) -> None:
    """Refuse two cohorts, in the same order, whose rows are not pairs."""
    ours, theirs = first.participants, second.participants
    faults = {
        "ages": (ours["age"] - theirs["age"]).abs() > 1,
        "participant ids": ours["participant_id"] != theirs["participant_id"],
    }
    both = f"The scans on {first.atlas.name} and on {second.atlas.name}"
    for what, apart in faults.items():
        if apart.any():
            raise InputError(
                f"{both} have different {what} for {some(ours.index[apart])}. They must be the "
                "same scans, under the same names."
            )
    means = [each.thickness.mean(axis=1).to_numpy() for each in (first, second)]
    if len(ours) > 2 and (r := np.corrcoef(means)[0, 1]) < _LEAST_AGREEMENT:
        raise InputError(
            f"{both} are not pairs: their mean thickness agrees at only r = {r:.2f}. Check that "
            "each scan has the same name in both."
        )


def split_people(
    cohorts: Sequence[Cohort], test_share: float, random_state: int | None
) -> tuple[list[Cohort], list[Cohort]]:
    """Training and test cohorts, drawn at random, with each person on one side."""
    check_number("test_share", test_share, 0, 1)
    ids = cohorts[0].participants["participant_id"]
    shuffled = pd.Index(np.random.default_rng(random_state).permutation(ids.unique()))
    n_test = round(test_share * len(shuffled))
    if not _FEWEST_TEST_PEOPLE <= n_test < len(shuffled):
        raise InputError(
            f"A test share of {test_share:g} is {n_test} of the {len(shuffled)} controls. It takes "
            f"at least {_FEWEST_TEST_PEOPLE} to test on, and the rest to train on."
        )
    test = ids.isin(shuffled[:n_test]).to_numpy()
    training = [each.subset(~test) for each in cohorts]
    check_trainable(training[:1], 2)
    return training, [each.subset(test) for each in cohorts]
