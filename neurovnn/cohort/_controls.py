"""Which scans a fit, a calibration or a transfer may learn from."""

import numpy as np
import pandas as pd

from neurovnn._messages import counted, some, warn
from neurovnn.cohort._cohort import Cohort
from neurovnn.cohort._diagnoses import CONTROL_WORDS, diagnosis_columns, word_diagnoses
from neurovnn.exceptions import DataWarning, InputError

Label = str | int | float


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
    named = [label for label in group_labels(people) if CONTROL_WORDS.fullmatch(label)]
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
    for label in labels:
        if label.casefold() == wanted.casefold():
            return label
    raise InputError(f"No scan is in the group {wanted!r}. The groups are {some(labels, 10)}.")


def in_group(people: pd.DataFrame, label: str | None) -> np.ndarray:
    if label is None:
        return np.ones(len(people), dtype=bool)
    return (people["group"].astype(str) == label).to_numpy()


def select_controls(
    cohort: Cohort, controls: Label | None, purpose: str, *, need_age: bool = True
) -> Cohort:
    """Keep the controls, and say whatever was guessed or left out."""
    cohort.check()
    people = cohort.participants
    label = find_control_label(people, controls)
    keep = in_group(people, label)
    if columns := diagnosis_columns(people[keep]):
        used = "Everyone is" if label is None else f"All of the group {label!r} are"
        warn(f"{used} used for {purpose}, but {word_diagnoses(columns)}", DataWarning)
    if label is not None and controls is None:
        if label != evident_control_label(people):
            warn(
                f"The group {label!r} is taken to be healthy controls for {purpose}. Confirm it "
                "with --controls (controls= in Python).",
                DataWarning,
            )
        elif others := [other for other in group_labels(people) if other != label]:
            warn(
                f"Only the group {label!r} is used for {purpose}, not {some(others)}.", DataWarning
            )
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
