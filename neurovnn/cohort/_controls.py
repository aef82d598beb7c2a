"""Which scans a fit, a calibration or a transfer may learn from."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from neurovnn._messages import counted, some, warn
from neurovnn.cohort._cohort import Cohort
from neurovnn.exceptions import DataWarning, InputError
from neurovnn.people import diagnosis_columns, is_control, value_key, word_diagnoses

Label = str | int | float | Sequence[str | int | float]
"""The controls' group, or several groups that are all controls."""


def check_cohort(name: str, cohort: object) -> None:
    if not isinstance(cohort, Cohort):
        raise InputError(
            f"{name} must be a Cohort, from load_cohort or Cohort(thickness, participants); "
            f"got {type(cohort).__name__}."
        )
    cohort.check()
    if not len(cohort):
        raise InputError(f"{name} has no scans.")


def group_labels(people: pd.DataFrame) -> list[str]:
    return sorted(people["group"].dropna().astype(str).unique()) if "group" in people else []


def evident_control_label(people: pd.DataFrame) -> str | None:
    """The one group whose name says that it is the controls, if there is one."""
    named = [label for label in group_labels(people) if is_control(label)]
    return named[0] if len(named) == 1 else None


def find_control_label(people: pd.DataFrame, controls: Label | None) -> str | None:
    """The controls' label as the cohort spells it; None if it has no groups."""
    labels = group_labels(people)
    if controls is None:
        evident = evident_control_label(people)
        if evident is None and len(labels) > 1:
            raise InputError(
                f"There are several groups: {some(labels, 10)}. Name the controls with "
                "--controls LABEL (controls= in Python). If these are no diagnoses and everyone is "
                "healthy, give --column group= with no name."
            )
        return evident or next(iter(labels), None)
    if not isinstance(controls, str | int | float | np.number):
        raise InputError(f"controls must be a group's label; got {type(controls).__name__}.")
    wanted = str(controls).strip() if isinstance(controls, str | bool) else f"{controls:g}"
    if not labels:
        raise InputError(
            f"The controls were named as {wanted!r}, but no scan has a group. Name its column "
            "with --column group=NAME (columns= in Python), or name no controls if all are healthy."
        )
    spelt = [label for label in labels if label.casefold() == wanted.casefold()]
    equal = [label for label in labels if value_key(label) == value_key(wanted)]  # 0.50 is 0.5.
    if spelt or len(equal) == 1:
        return (spelt or equal)[0]
    raise InputError(f"No scan is in the group {wanted!r}. The groups are {some(labels, 10)}.")


def pool_controls(cohort: Cohort, controls: Label | None) -> tuple[Cohort, Label | None]:
    """The cohort with several groups of controls made one, and the label that finds them.

    A group may be given by its code, and several by one text with commas, as a command has them.
    """
    cohort.check()
    people = cohort.participants
    known = {label.casefold() for label in group_labels(people)}
    given: Any = [controls] if isinstance(controls, str | int | float | np.number) else controls
    if isinstance(controls, str) and controls.casefold() not in known:
        given = controls.split(",")
    if not isinstance(given, list | tuple | set) or not given:
        return cohort, controls
    words = (
        each if str(each).casefold() in known else cohort.decisions.word_for("group", each)
        for each in given
    )
    labels = sorted({str(find_control_label(people, word)) for word in words})
    pooled = " or ".join(labels)
    if len(labels) > 1:
        groups = people["group"].astype(object)
        groups = groups.mask(groups.astype(str).isin(labels), pooled)
        cohort = cohort.with_parts(cohort.thickness, people.assign(group=groups))
    return cohort, pooled


def in_group(people: pd.DataFrame, label: str | None) -> np.ndarray:
    if label is None:
        return np.ones(len(people), dtype=bool)
    return (people["group"].astype(str) == label).to_numpy()


def select_controls(
    cohort: Cohort, controls: Label | None, purpose: str, *, need_age: bool = True
) -> Cohort:
    """Keep the controls, and say whatever was guessed or left out."""
    cohort, controls = pool_controls(cohort, controls)
    people = cohort.participants
    label = find_control_label(people, controls)
    keep = in_group(people, label)
    healthy = 'If all are healthy, say so with --column group= (columns={"group": ""} in Python).'
    if label is not None and controls is None:
        if label != evident_control_label(people):
            raise InputError(
                f"The only group is {label!r}, which may be patients. If they are controls, say so "
                f"with --controls {label} (controls= in Python). If a blank means a control, give "
                f"--recode group:=control. {healthy}"
            )
        if others := [other for other in group_labels(people) if other != label]:
            warn(
                f"Only the group {label!r} is used for {purpose}, not {some(others)}.", DataWarning
            )
    if not cohort.decisions.all_are_healthy and (columns := diagnosis_columns(people[keep])):
        if label is None:
            raise InputError(
                f"Only controls may be used for {purpose}. No scan has a group, but "
                f"{word_diagnoses(columns)} {healthy}"
            )
        used = f"All of the group {label!r} are used for {purpose}"
        warn(f"{used}, but {word_diagnoses(columns)}", DataWarning)
    if label is not None:
        tell_left_out(people.index[people["group"].isna()], "no group", purpose)
    if need_age:
        aged = people["age"].notna().to_numpy()
        if not (keep & aged).any():
            raise InputError(
                f"No control has an age, which {purpose} needs. Give a table of ages with "
                "--participants, or name their column with --column age=NAME (participants= and "
                "columns= in Python)."
            )
        tell_left_out(people.index[keep & ~aged], "no usable age", purpose)
        keep = keep & aged
    return cohort.subset(keep)


def tell_left_out(scans: pd.Index, reason: str, purpose: str) -> None:
    if len(scans):
        message = f"Left out of {purpose}, with {reason}: {counted(len(scans), 'scan')}"
        warn(f"{message} ({some(scans)}).", DataWarning)


def person_weights(people: pd.DataFrame) -> np.ndarray:
    """Weights that count each person once, however many scans they have."""
    ids = people["participant_id"]
    return 1 / ids.map(ids.value_counts()).to_numpy(dtype=float)
