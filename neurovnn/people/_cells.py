"""From the text of a cell to a number, a label or nothing."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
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
# No leading zeros and no long runs of digits, which mark codes.
_PLAIN_NUMBERS = re.compile(r"(?:(?:-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?|NA|n/a|)\0)*+")
_HUMP = re.compile(r"(?=[A-Z])(?:(?<=[a-z])|(?<=[A-Z]{2})(?=.[a-z]{2}))")
_WORD = re.compile(r"[^\W\d_]+|\d+")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@lru_cache(maxsize=2**17, typed=True)
def name_key(name: object) -> str:
    """A name without case, punctuation, or a legend as in "Sex (1=m, 2=f)"."""
    before, _, after = str(name).partition("(")
    return "".join(words_of(before if "=" in after else str(name)))


def name_words(name: object) -> list[str]:
    """The words and numbers of a name such as AgeMRI_W2."""
    return _WORD.findall(_HUMP.sub(" ", str(name)).casefold())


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


def labels_in(cells: Iterable[object]) -> list[str]:
    return [label for label in map(as_label, cells) if label]


def value_key(cell: object) -> str:
    """What the spellings of one value have in common: 0.50 and 0,5, or HC and hc, or blanks."""
    label = as_label(cell) or ""
    number = as_number(label)
    return label.casefold() if number is None or np.isnan(number) else f"{number + 0:.15g}"


def decoded(cells: pd.Series, decode: Callable[[str], object] = str) -> pd.Series:
    """The cells' labels through `decode`, which sees each once. Missing cells and None are NaN."""
    codes, distinct = pd.factorize(cells.to_numpy(dtype=object))
    labels = (as_label(cell) for cell in distinct)
    values = [None if text in (None, str(MISSING_CODE)) else decode(str(text)) for text in labels]
    table = np.array([np.nan if each is None else each for each in [*values, None]], dtype=object)
    return pd.Series(table[codes], cells.index, dtype=object)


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


def typed(texts: pd.DataFrame, decimal_commas: bool) -> pd.DataFrame:
    """`typed_column` for every column, with plain numbers in bulk: a biobank has thousands."""
    cells = texts.to_numpy(dtype=object)
    is_plain = np.array(
        [bool(_PLAIN_NUMBERS.fullmatch("\0".join([*c, ""]))) for c in cells.T], bool
    )
    plain = cells[:, is_plain]
    plain[(plain == "") | (plain == "NA") | (plain == "n/a")] = np.nan
    numbers = pd.DataFrame(plain.astype(float), columns=texts.columns[is_plain])
    rest = {
        texts.columns[at]: typed_column(cells[:, at].tolist(), decimal_commas)
        for at in np.flatnonzero(~is_plain)
    }
    both = pd.concat([numbers, pd.DataFrame(rest, numbers.index)], axis=1)
    return both[texts.columns].set_axis(texts.index)
