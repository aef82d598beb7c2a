"""Columns other than `group` that seem to tell patients from controls."""

import re

import pandas as pd

from neurovnn._messages import some
from neurovnn.cohort._ages import name_words
from neurovnn.cohort._cells import as_label, as_number

CONTROL_WORDS = re.compile(
    r"(healthy[ _-]?|normal[ _-]?)?controls?|healthy|hc|cn|nc|ctrl|ctl|td|tdc", re.IGNORECASE
)
_MOST_LABELS = 12
_DIAGNOSIS = re.compile(
    r"\w*diagnos\w*|diag|dx\w*|dsm|disease|disorder|illness|patholog\w*|casecontrol"
)
_WHOLE_NAME = re.compile(
    r"(clinical|cognitive|cog|case|patient|subject|study)?(status|grp)|phenotype|"
    r"(clinical|patient|subject|study)(group|type)|group(code|id|num|number|label)|gruppe|"
    r"condition|apprdx|naccudsd"
)
_RATING = re.compile(r"(global)?cdr(glob|global|sb|sob|sum|total|tot|score)?(bl)?|cdglobal")
# These name a diagnosis only over a column of yes and no.
_CONDITION = re.compile(
    r"patients?|cases?|controls?|healthy|hc|cn|ctrl|affected|impaired|[el]?mci|ad|alzheimers?|"
    r"dementia|demented|ftd|pd|parkinsons?|ms|als|sz|scz|schizophrenia|psychosis|bd|bipolar|mdd|"
    r"depression|depressed|asd|autism|adhd|ocd|ptsd|epilepsy|tle|tbi|stroke|normcog"
)
_ABOUT_SOMETHING_ELSE = re.compile(
    r"age|date|years?|months?|days?|duration|onset|family|fam|fh|history|mother|father|parents?|"
    r"quality|qc|birth|scan|scanner|acq|sequence|weighted|task|notes?|complete"
)
_YES_OR_NO = {"0", "1", "2", "yes", "no", "y", "n", "true", "false"}


def diagnosis_columns(people: pd.DataFrame, *, only_coded: bool = False) -> dict[str, list[str]]:
    """The columns in which some of these people seem to be patients, and their values."""
    found = {}
    for name, dtype in people.dtypes.items():
        is_text = not pd.api.types.is_numeric_dtype(dtype)
        if name in ("participant_id", "site", "group", "session") or (is_text and only_coded):
            continue
        kind = _kind(name)
        if kind or is_text:
            column = people[name]
            labels = sorted({label for cell in column.unique() if (label := as_label(cell))})
            if _separates(kind, labels, is_text, bool(column.isna().any())):
                found[str(name)] = labels
    return found


def _kind(name: object) -> str | None:
    words = name_words(name)
    if any(map(_ABOUT_SOMETHING_ELSE.fullmatch, words)) and "at" not in words[1:2]:
        return None
    if words[:1] == ["age"]:
        return None
    if _RATING.fullmatch("".join(words)) or "cdr" in words:
        return "rating"
    if any(map(_DIAGNOSIS.fullmatch, words)) or _WHOLE_NAME.fullmatch("".join(words)):
        return "diagnosis"
    is_named = any(_CONDITION.fullmatch(word.removeprefix("is")) for word in words)
    return "condition" if is_named and len(words) <= 3 else None


def _separates(kind: str | None, labels: list[str], is_text: bool, has_gaps: bool) -> bool:
    are_controls = {bool(CONTROL_WORDS.fullmatch(label)) for label in labels}
    if len(are_controls) > 1:
        return True
    if kind == "rating":
        return any((as_number(label) or 0) > 0 for label in labels)
    if kind == "condition":
        is_marked = has_gaps and [label.casefold() for label in labels] in (["1"], ["yes"], ["x"])
        is_either = len(labels) == 2 and {label.casefold() for label in labels} <= _YES_OR_NO
        return is_marked or is_either
    if kind != "diagnosis" or are_controls != {False}:
        return False
    if is_text and len(labels) == 1:  # A diagnosis for the patients, and a blank for the others.
        return has_gaps and labels[0].casefold() not in {"none", "no", "n", "false", "normal", "0"}
    return len(labels) > 1 and (is_text or len(labels) <= _MOST_LABELS)


def word_diagnoses(columns: dict[str, list[str]]) -> str:
    """The end of a sentence that names the columns, and the remedy."""
    first, labels = next(iter(columns.items()))
    seem = f"the column {first!r} looks like groups: {some(labels)}"
    if len(columns) > 1:
        seem = f"the columns {some(map(repr, columns), 10)} look like groups"
    return (
        f"{seem}. To leave patients out, give --column group={first} and --controls, or --where "
        f"{first}=VALUE (columns=, controls= and where= in Python)."
    )
