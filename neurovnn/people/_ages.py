"""One column of ages in years: its unit, and the cells that are no age."""

import re

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, counted, some
from neurovnn.exceptions import InputError
from neurovnn.people._cells import as_label, as_number, decoded, labels_in, name_key, value_key
from neurovnn.people._sheet import Column
from neurovnn.people._words import UNITS, meaning, pattern, unit_in_name

MAX_AGE = 120
PER_YEAR = {"years": 1, "months": 12, "weeks": 365.25 / 7, "days": 365.25}

_UNIT = f"({pattern(*UNITS)})"
_WITH_UNIT = re.compile(rf"([\d.,]+)\s*{_UNIT}(?: old)?", re.IGNORECASE)
_OPEN_ENDED = re.compile(r"[<>≥≤]|\d\s*\+|\b(over|under|above|below|older|younger|plus)\b", re.I)
_RANGE = re.compile(r"\d\s*([-–—_]|to|,\s)\s*\d|^\d0'?s$|^[\[(]\d.*,.*\d[\])]$", re.IGNORECASE)
_BANDS = re.compile(r"\b(bin(s|ned)?|band(s|ed)?|brackets?|midpoint)\b")
_CATEGORIES = re.compile(r"\b(bin|band|bracket|categor|group|class|range|decade|cod(e|ing))")
_NARROWEST_BAND, _MOST_BANDS = 2, 16
_CAP_IN_PROSE = re.compile(
    r"\b(?:cap(?:ped)?|top.?cod\w*|truncated|censored|clipped|winsor\w*|ceiling"
    r"|(?:set|coded|recorded|listed|reported|replaced) (?:to|as|with|by)"
    r"|(?:(?<!no )older than|above)(?= \d))"
    r"\b\D{0,30}(\d\d)\b"
)
# How far a code for "unknown" must lie beyond every other age, in years.
_CODES = {77: 30, 88: 30, **dict.fromkeys((97, 98, 99, 777, 888, 997, 998, 999, 9999, 99999), 10)}
_FEWEST_OTHERS = 3
_PRIVACY_CAPS = (89, 90)


def are_bands(column: Column) -> bool:
    """Whether a column is mostly ranges such as 26-30, or codes for them, given for privacy."""
    if prose := _prose(column).strip():
        # Prose may speak of bands beside exact ages, but those neither lie apart nor run 1, 2, 3.
        numbers = np.sort(decoded(column.cells, as_number).astype(float).dropna().unique())
        are_apart = len(numbers) > 1 and np.diff(numbers).min() >= _NARROWEST_BAND
        are_codes = set(numbers) <= set(range(_MOST_BANDS)) and 1 in numbers
        if (are_apart and _BANDS.search(prose)) or (are_codes and _CATEGORIES.search(prose)):
            return True
    texts = decoded(column.cells, lambda text: _is_band(column.levels.get(value_key(text), text)))
    return bool(2 * texts.sum() > texts.count())


def _is_band(text: str) -> bool:
    is_date = re.search(r"\d{4}", text)
    return not is_date and bool(_RANGE.search(text) or _OPEN_ENDED.search(text))


def ages_in(column: Column, notices: Notices, usual_unit: str = "years") -> tuple[pd.Series, str]:
    """A column in years, with NaN where the age is unknown, and the unit that it was in."""
    place = f"{column.sheet.source}, column {column.name}"
    unit = _stated_unit(column, place) or usual_unit
    ages = years_in(column.cells, unit, place, notices)
    numbers = (ages * PER_YEAR[unit]).round(6)
    explained = [
        number
        for code, text in column.levels.items()
        if (number := as_number(code)) is not None and _years(text, unit) != number / PER_YEAR[unit]
    ]
    reasons = {
        "is a code, as its .json file says": numbers.isin(explained),
        "is a cap, so the true age may be higher": numbers >= _cap(column, numbers, unit),
        "lies far beyond everyone else, as a code for no answer does": _is_code(numbers, unit),
    }
    for reason, is_unknown in reasons.items():
        if (is_unknown := is_unknown & ages.notna()).any():
            values = some(f"{number:g}" for number in numbers[is_unknown].unique())
            rows = counted(int(is_unknown.sum()), "row")
            notices.add(f"{place}: {values} {reason}. The age counts as unknown in {rows}.")
            ages = ages.mask(is_unknown)
    if unit != "years":
        notices.add(f"{place}: ages were converted from {unit} to years.")
    return ages, unit


def years_in(cells: pd.Series, unit: str, place: str, notices: Notices) -> pd.Series:
    """The cells that are one possible age each, in years. A column of anything else is refused."""
    if unit == "days" and (
        doubt := next((c for c in cells if re.fullmatch(r"[1-9]\d?[.,]\d{3}", str(c).strip())), "")
    ):
        raise InputError(f"{place}: {doubt} days is ambiguous. Write no thousands separators.")
    ages = decoded(cells, lambda text: _years(text, unit)).astype(float)
    # Months and centred ages run on past the limits, whereas codes and slips have few values.
    beyond = ages[ages.between(110, 150) | ages.between(-50, 0, "left")].unique()
    is_scaled = len(beyond) > max(2, ages.nunique() / 10)
    is_bad = (ages <= 0) | (ages > MAX_AGE)
    ages, refused = ages.mask(is_bad), labels_in(cells[is_bad])
    capped = list(filter(_OPEN_ENDED.search, refused))
    bad = [text for text in refused if not _OPEN_ENDED.search(text)]
    if is_scaled or len(bad) > ages.count():
        raise InputError(
            f"{place}: {some(dict.fromkeys(bad or beyond), 3)} cannot be ages in years. Give each "
            "age as one number. For months, weeks or days, name the column age_months, age_weeks "
            "or age_days, or set Units in the table's .json file."
        )
    for texts, fault in ((bad, "cannot be an age in years"), (capped, "gave only a cap")):
        if texts:
            notices.add(
                f"{place}: {counted(len(texts), 'value')} {fault} and counted as unknown: "
                f"{some(dict.fromkeys(texts))}."
            )
    return ages


def _years(text: str, unit: str) -> float:
    """An age in years, or a negative number for text that is none."""
    if (number := as_number(text)) is None and (parts := _WITH_UNIT.fullmatch(text)):
        number, unit = as_number(parts[1]), str(meaning(parts[2], *UNITS))
    return -1 if number is None else number / PER_YEAR[unit]


def _prose(column: Column) -> str:
    return " ".join(
        str(column.entry.get(key, "")) for key in ("description", "longname")
    ).casefold()


def _stated_unit(column: Column, place: str) -> str | None:
    """The unit in the sidecar's Units, or else in the column's name, or else in its description."""
    if stated := as_label(str(column.entry.get("units", column.entry.get("unit", "")))):
        found = re.fullmatch(rf"(?:age)?(?:in|decimal)?{_UNIT}(?:old)?", name_key(stated))
        if not found:
            raise InputError(
                f"{place}: the .json file gives the Units as {stated!r}. Use year, month, week or "
                "day."
            )
        return meaning(found[1], *UNITS)
    if unit := unit_in_name(column.name):
        return unit
    # Neither "at the 6 month visit" nor "scanned some days apart" gives a unit.
    prose = _prose(column).strip(" .")
    for phrase in (
        rf"(?:\bin (?:[a-z]+ )?|[(\[])(?!\w\b|ans\b){_UNIT}\b",
        r"\b(years)\b",
        r"(?:^|number of |[,:] ?|age )(months|weeks|days)\b",
    ):
        if found := re.search(phrase, prose):
            return meaning(found[1], *UNITS)
    if re.search(r"(?<!\d)(?<!\d[ -])\bmonths\b", prose):
        raise InputError(f"{place}: the .json file speaks of months. Give the age's Units there.")
    return None


def _cap(column: Column, numbers: pd.Series, unit: str) -> float:
    """The cap that the sidecar states, or the usual one if the oldest people are heaped on it."""
    top = numbers.max()
    maximum = as_number(str(column.entry.get("maximum", ""))) or np.nan
    # Tools also fill in Maximum as the oldest age that occurs, which is no cap.
    is_heaped = (numbers == maximum).sum() > _heap(numbers, unit)
    if is_heaped or maximum / PER_YEAR[unit] >= _PRIVACY_CAPS[0]:
        return maximum
    for cap in map(int, _CAP_IN_PROSE.findall(_prose(column))):
        if 0 <= top / PER_YEAR[unit] - cap <= 1:  # With older people, it is no cap.
            return cap * PER_YEAR[unit]
    is_heaped = (numbers == top).sum() > _heap(numbers, unit, 5)
    return top if is_heaped and top / PER_YEAR[unit] in _PRIVACY_CAPS else np.inf


def _heap(numbers: pd.Series, unit: str, years: int = 1) -> int:
    """The most people that the top age could have by chance: as many as the years below it."""
    top = numbers.max()
    return max(years // 2, numbers.between(top - years * PER_YEAR[unit], top, "left").sum(), 1)


def _is_code(numbers: pd.Series, unit: str) -> pd.Series:
    others = numbers[~numbers.isin(list(_CODES))].dropna()
    oldest = others.max() if len(others) >= _FEWEST_OTHERS else np.inf
    for code in sorted(_CODES.keys() & set(numbers.unique())):
        if code - oldest < _CODES[code] * PER_YEAR[unit]:  # A real age, which the next may follow.
            oldest = max(oldest, code)
    return numbers > oldest
