"""Numbers and tables as a reader sees them."""

from collections.abc import Sequence
from numbers import Integral, Real

import numpy as np
import pandas as pd

from neurovnn.brainage import MARKERS

_HEADINGS = {
    "n_people": "People",
    "n_controls": "Controls",
    "n_scans": "Scans",
    "n_regions": "Regions",
    "lower": "95 % CI",
    "p_corrected": "Holm p",
    "p_permutation": "Permutation p",
    "p_max": "Max-statistic p",
} | {letter: letter for letter in "dpr"}


def number(value: float, digits: int | None = 2, *, sign: bool = False) -> str:
    """Without `digits`, for arbitrary units, three significant ones."""
    style = ".3g" if digits is None else f"z.{digits}f"
    return "–" if np.isnan(value) else f"{value:{'+' * sign}{style}}".replace("-", "−")


def interval(lower: float, upper: float, digits: int | None = 2) -> str:
    return "–" if np.isnan(lower) else f"{number(lower, digits)} to {number(upper, digits)}"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def cell_text(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, Real) and not isinstance(value, Integral):
        return number(float(value))
    return "–" if value is None or value is pd.NA else str(value)


def headed(frame: pd.DataFrame, columns: str, **headings: str) -> pd.DataFrame:
    """These columns under headings, or else their names. `lower` stands for the whole interval."""
    shown = {}
    for name in columns.split():
        heading = (_HEADINGS | headings).get(name, name.replace("_", " ").capitalize())
        if name == "lower":
            shown[heading] = list(map(interval, frame["lower"], frame["upper"]))
        elif "p" in name.split("_"):
            shown[heading] = ["< 0.001" if p < 0.001 else number(p, 3) for p in frame[name]]
        elif name == "marker":
            shown[heading] = [MARKERS[each].label for each in frame[name]]
        else:
            shown[heading] = frame[name].tolist()
    return pd.DataFrame(shown)


def estimates(table: pd.DataFrame, column: str, digits: int | None = 2) -> list[str]:
    """Each value with its interval, which is in <column>_lower and so on, or else in `lower`."""
    prefix = f"{column}_" * (f"{column}_lower" in table)
    rows = table[[column, f"{prefix}lower", f"{prefix}upper"]].to_numpy(float)
    return [f"{number(value, digits)} ({interval(low, high, digits)})" for value, low, high in rows]


def in_own_units(table: pd.DataFrame, column: str) -> list[str]:
    """`estimates`, each in its marker's unit."""
    markers = [MARKERS[name] for name in table["marker"]]
    texts = {each.digits: estimates(table, column, each.digits) for each in markers}
    worded = [f"{texts[each.digits][row]} {each.unit}" for row, each in enumerate(markers)]
    return np.where(table[column].notna(), worded, "–").tolist()
