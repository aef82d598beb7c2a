"""Which columns hold an age, in what unit, and their cells in years."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, counted, some
from neurovnn.cohort._cells import MISSING_CODE, as_label, as_number, name_key
from neurovnn.exceptions import InputError

MAX_AGE = 120
BASELINE_AGE = "age_at_baseline"
PER_YEAR = {"y": 1, "m": 12, "w": 365.25 / 7, "d": 365.25}
_UNIT_WORDS = {
    "y": "y yo yr yrs year years jahre ans anos años",
    "m": "m mo mos mon mons mth mths mnth mnths month months monate monaten mois meses mesi",
    "w": "w wk wks week weeks wochen",
    "d": "d day days tage",
}
UNITS = {word: unit for unit, words in _UNIT_WORDS.items() for word in words.split()}
_UNIT = f"({'|'.join(UNITS)})"
_CELL = re.compile(rf"(>=?|≥)?\s*([\d.,]+)\s*(\+)?\s*{_UNIT}?(?: old)?", re.IGNORECASE)

_AT_VISIT = "session|ses|visit|timepoint"
_AT_SCAN = "scanning|scan|mri|mr|imaging|image|exam|acquisition|acq|interview|assessment"
_AT_BASELINE = "baseline|bl|base|entry|enroll?ment|inclusion|recruitment|screening|consent|first"
FILLER = (
    "at|in|of|the|time|date|current|subject|participant|child|candidate|chronological|exact|"
    "when|attended|centre"
)
_WORD = f"{_AT_VISIT}|{_AT_SCAN}|{_AT_BASELINE}|{FILLER}"
_NAME = re.compile(
    rf"(?P<before>(?:{_WORD})*)(?:age|alter|edad)(?P<after>(?:{_WORD})*)"
    rf"(?P<unit>{_UNIT})?(?P<last>(?:{_WORD})*)"
)


def age_kind(key: str) -> str | None:
    """When the age in a column of this `name_key` was: "visit", "scan", "baseline" or "unsaid"."""
    if not (name := _NAME.fullmatch(key)):
        return None
    words = name["before"] + name["after"] + name["last"]
    kinds = {"baseline": _AT_BASELINE, "visit": r"(?<!as)ses|visit|timepoint", "scan": _AT_SCAN}
    return next((kind for kind, said in kinds.items() if re.search(said, words)), "unsaid")


def name_words(name: object) -> list[str]:
    """The words and numbers of a name such as AgeMRI_W2."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", str(name))
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())


def unit_in_name(name: object) -> str | None:
    """The first letter of the unit that a column's name gives."""
    key = name_key(name)
    if (known := _NAME.fullmatch(key)) and known["unit"]:
        return UNITS[known["unit"]]
    if "interviewage" in key:  # The NIMH Data Archive defines it in months.
        return "m"
    words = ["", *name_words(name), ""]
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        # Beside a number, as in age_m24, it names a visit.
        is_visit = after.isdecimal() or (before.isdecimal() and words[-4:-3] in (["age"], ["at"]))
        if word in UNITS and not is_visit and (len(word) > 1 or not after):
            return UNITS[word]
    glued = re.search(r"(month|week|day)s$", key)
    return glued[1][0] if glued and not re.search(r"\d", key) else None


def unit_in_prose(text: str) -> str | None:
    """The one unit that a description gives. In "at the 6 month visit" there is none."""
    units = "|".join(word for word in UNITS if len(word) > 1 and word != "ans")
    stated = rf"(?:\bin (?:\w+ )?|[(\[])({units})\b"
    for pattern in (stated, r"(?<!\d)(?<!\d[ -])\b(years|months|weeks|days)\b"):
        if found := re.search(pattern, text.casefold()):
            return UNITS[found[1]]
    return None


def is_age_unit(cell: str) -> bool:
    return name_key(cell) in UNITS


def are_age_bands(cells: Iterable[object]) -> bool:
    """Whether the cells are mostly ranges such as 26-30, which public tables give for privacy."""
    labels = list(filter(None, map(as_label, cells)))
    return 2 * sum(bool(re.fullmatch(r"\d+ ?[-–] ?\d+", text)) for text in labels) > len(labels)


def _unit_of(name: object, stated: str | None, place: str) -> str:
    """The first letter of the unit that the sidecar or else the column's name gives."""
    if not stated:
        return unit_in_name(name) or "y"
    if not (unit := re.fullmatch(rf"(?:in )?{_UNIT}(?: old)?|\({_UNIT}\)", stated.strip().lower())):
        raise InputError(
            f"{place}: the .json file gives the Units as {stated!r}. Use year, month, week or day."
        )
    return UNITS[unit[1] or unit[2]]


def tidy_ages(cells: pd.Series, place: str, notices: Notices, unit: str | None) -> pd.Series:
    default = _unit_of(cells.name, unit, place)
    ages = np.full(len(cells), np.nan)
    capped, unreadable = [], []
    for row, cell in enumerate(cells):
        text = as_label(cell) or ""
        if default == "d" and re.fullmatch(r"[1-9]\d?[.,]\d{3}", str(cell).strip()):
            raise InputError(f"{place}: {cell} days is ambiguous. Write no thousands separators.")
        if (number := as_number(text)) is not None:
            ages[row] = np.nan if number == MISSING_CODE else number / PER_YEAR[default]
        elif (parts := _CELL.fullmatch(text)) and (number := as_number(parts[2])) is not None:
            ages[row] = number / PER_YEAR[UNITS[(parts[4] or default).lower()]]
            capped += [text] * bool(parts[1] or parts[3])
        else:
            unreadable.append(text)
    impossible = (ages <= 0) | (ages > MAX_AGE)
    bad = unreadable + [str(cell) for cell in cells[impossible]]
    ages[impossible] = np.nan
    if len(bad) > np.isfinite(ages).sum():
        raise InputError(
            f"{place}: {some(dict.fromkeys(bad), 3)} cannot be ages in years. Give each age as one "
            "number. For months, weeks or days, name the column age_months, age_weeks or "
            "age_days, or set Units in the table's .json file."
        )
    if bad:
        notices.add(
            f"{place}: {counted(len(bad), 'value')} cannot be an age in years and "
            f"counted as unknown: {some(dict.fromkeys(bad))}."
        )
    if capped:
        notices.add(
            f"{place}: {counted(len(capped), 'capped age')} ({some(dict.fromkeys(capped))}) taken "
            "at the cap. The true ages may be higher, and their gaps then too large."
        )
    if default != "y":
        long_name = {"m": "months", "w": "weeks", "d": "days"}[default]
        notices.add(f"{place}: ages were converted from {long_name} to years.")
    return pd.Series(ages, index=cells.index)
