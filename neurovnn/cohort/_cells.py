"""From the text of a cell to a number, a label or nothing."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

import numpy as np
import pandas as pd

from neurovnn.atlas import words_of

MISSING_CODE = -9999
# "None" is left out: it is a diagnosis.
_MISSING = frozenset(
    [
        *("", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", ".", "-", "--", "–", "—", "?"),
        *("#n/a", "#nv", "#null!", "#value!", "#div/0!", "#ref!", "#num!", "#name?"),
    ]
)
_NO_NUMBER = _MISSING | {"none", "missing", "unknown", "nd", "n.d."}
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_WHOLE = re.compile(r"(-?\d+)[.,]0+")
# 1,507,938.2 or 1.507,9 or 1 507: digits in groups, where the mark cannot be a decimal one.
_GROUPED = re.compile(
    r"(?![+-]?\d+[.,]\d+$)[+-]?\d{1,3}(?P<mark>[,. '])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?"
)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


def name_key(name: object) -> str:
    """A name without case, punctuation, or a legend as in "Sex (1=m, 2=f)"."""
    return _name_key(str(name))


@lru_cache(maxsize=2**17)
def _name_key(text: str) -> str:
    return "".join(words_of(text.partition("(")[0] if "=" in text.partition("(")[2] else text))


def clean(cell: str) -> str:
    """Drop padding, and the marks with which spreadsheets keep a cell as text."""
    cell = cell.strip().strip("\ufeff\u200b")
    if cell.startswith('="') and cell.endswith('"'):
        return cell[2:-1]
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        return cell[1:-1].strip()
    return cell.removeprefix("'")


def as_label(cell: object) -> str | None:
    """A cell as text, with 1.0 as "1", or None if it is missing."""
    if not isinstance(cell, str) and pd.isna(cell):
        return None
    text = clean(str(cell))
    if text.casefold() in _MISSING:
        return None
    return whole[1] if (whole := _WHOLE.fullmatch(text)) else text


def as_number(cell: str) -> float | None:
    """A cell with either decimal mark as a number, NaN if it is missing, or None if it is text."""
    text = unicodedata.normalize("NFKC", clean(cell)).replace("\u2212", "-")
    if text.casefold() in _NO_NUMBER:
        return np.nan
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["mark"], "")
    text = text.replace(",", ".")
    return float(text) if _NUMBER.fullmatch(text) else None


def as_millimetres(cells: Sequence[str]) -> tuple[np.ndarray, list[int]]:
    """Cells as numbers, and the positions of those that hold text.

    No thickness reaches a thousand, so a comma can only be a decimal mark.
    """
    with suppress(ValueError):
        return np.fromiter(cells, float, len(cells)), []
    with suppress(ValueError):
        return np.array("\0".join(cells).replace(",", ".").split("\0"), dtype=float), []
    values, unreadable = np.empty(len(cells)), []
    for position, cell in enumerate(cells):
        try:
            values[position] = float(cell)
        except ValueError:
            number = as_number(cell.strip().removesuffix("mm"))
            values[position] = np.nan if number is None else number
            if number is None:
                unreadable.append(position)
    return values, unreadable


def typed_column(cells: Sequence[str], decimal_commas: bool) -> pd.Series:
    """A column as numbers if it holds nothing else, otherwise as text."""
    labels = {cell: as_label(cell) for cell in set(cells)}
    given = {cell: label for cell, label in labels.items() if label is not None}
    numbers = {cell: as_number(cell) for cell in given}
    is_code = any(re.fullmatch(r"0\d+|\d{16,}", label) for label in given.values())
    # 1,234 is either, unless the table or another cell shows what its commas are.
    commas = [clean(cell) for cell in given if "," in cell]
    is_ambiguous = commas and not decimal_commas and all(map(_THOUSANDS.fullmatch, commas))
    if is_code or is_ambiguous or None in numbers.values():
        return pd.Series([clean(cell) if cell in given else np.nan for cell in cells], dtype=object)
    return pd.Series([numbers.get(cell, np.nan) for cell in cells], dtype=float)
