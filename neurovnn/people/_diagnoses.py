"""The labels that mean controls, and the columns that seem to tell patients from them."""

import pandas as pd

from neurovnn._messages import some
from neurovnn.people._cells import as_number, labels_in, name_words
from neurovnn.people._words import ROLES, has_word, means

MOST_LABELS = 12
_NO_DIAGNOSIS = {"none", "no", "n", "false", "normal", "0"}


def is_control(label: object) -> bool:
    return means("control", label)


def is_about_something_else(name: object) -> bool:
    """Whether a name such as family_history_ad or country rules out the person's diagnosis."""
    words = name_words(name)
    return (has_word("something else", name) and "at" not in words[1:2]) or words[:1] == ["age"]


def diagnosis_columns(people: pd.DataFrame) -> dict[str, list[str]]:
    """The columns in which some of these people seem to be patients, and their values."""
    found = {}
    for name, dtype in people.dtypes.items():
        is_text = dtype.kind not in "biufc"
        if name in ROLES or not ((kind := _kind(name)) or is_text) or is_about_something_else(name):
            continue
        labels = sorted(set(labels_in(people[name].unique())))
        if _separates(kind, labels, is_text, bool(people[name].isna().any())):
            found[str(name)] = labels
    return found


def _kind(name: object) -> str | None:
    words = [word for word in name_words(name) if word.isalpha()]
    if means("rating", name) or "cdr" in words:
        return "rating"
    if has_word("diagnosis word", name) or means("diagnosis", name):
        return "diagnosis"
    return "condition" if len(words) <= 3 and has_word("condition", name) else None


def _separates(kind: str | None, labels: list[str], is_text: bool, has_gaps: bool) -> bool:
    are_controls = set(map(is_control, labels))
    keys = [label.casefold() for label in labels]
    if len(are_controls) > 1:
        return True
    if kind == "rating":
        return any((as_number(label) or 0) > 0 for label in labels)
    if kind == "condition":
        is_marked = has_gaps and keys in (["1"], ["yes"], ["x"])
        return is_marked or (len(keys) == 2 and all(means("yes or no", key) for key in keys))
    if kind is None:  # Its values may name the conditions: AD and MCI.
        named = (label[0].isalpha() and _kind(label) == "condition" for label in labels)
        return 1 < len(labels) <= MOST_LABELS and sum(named) >= len(labels) / 2
    if are_controls != {False}:
        return False
    if len(labels) == 1:  # A diagnosis for the patients, and a blank for the others.
        return has_gaps and keys[0] not in _NO_DIAGNOSIS
    return is_text or len(labels) <= MOST_LABELS


def word_diagnoses(columns: dict[str, list[str]]) -> str:
    """The end of a sentence that names the columns, and the remedy."""
    first, labels = next(iter(columns.items()))
    seem = f"the column {first!r} looks like groups: {some(labels)}"
    if len(columns) > 1:
        seem = f"the columns {some(map(repr, columns), 10)} look like groups"
    return (
        f"{seem}. Say who is a control with --column group={first} and --controls VALUE, with "
        f"--recode {first}:VALUE=control, or with --where {first}=VALUE (columns=, controls=, "
        "recode= and where= in Python)."
    )
