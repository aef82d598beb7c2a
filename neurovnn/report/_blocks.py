"""What a report is made of. All text here is plain, and is escaped when the page is written."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neurovnn.atlas import Atlas
from neurovnn.brainage import MARKERS

_HEADINGS = {
    "n_people": "People",
    "n_controls": "Controls",
    "n_scans": "Scans",
    "n_regions": "Regions",
    "lower": "95 % CI",
    "cohen_d": "d",
    "p_corrected": "Holm p",
    "p_permutation": "Permutation p",
    "p_max": "Max-statistic p",
} | {letter: letter for letter in "dpr"}


@dataclass(frozen=True)
class Table:
    """Saved whole as <name>.csv, without its index.

    The page shows `shown`: by default the whole frame, and with no rows only a link to the file.
    With no name it is only on the page.
    """

    name: str | None
    caption: str
    frame: pd.DataFrame
    shown: pd.DataFrame | None = None


@dataclass(frozen=True)
class Chart:
    """Saved as <name>.png and <name>.svg."""

    name: str
    caption: str
    figure: Figure


@dataclass(frozen=True)
class Rotatable:
    """Maps in years, by name, on a cortex that turns. A page has at most one."""

    caption: str
    maps: Mapping[str, pd.Series]
    atlas: Atlas


@dataclass(frozen=True)
class Items:
    texts: Sequence[str]


@dataclass(frozen=True)
class Answers:
    """Short texts side by side, each under its question."""

    texts: Mapping[str, str]


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Columns:
    """Blocks beside narrower ones, where the page is wide enough."""

    wide: Sequence["Block"]
    narrow: Sequence["Block"]


Block = str | Table | Chart | Rotatable | Items | Answers | Code | Columns


@dataclass(frozen=True)
class Section:
    """A heading and its blocks in order; a string is a paragraph.

    `alert` stands at the top of the page, and leads here.
    """

    title: str
    blocks: Sequence[Block]
    alert: str | None = None


def flattened(blocks: Sequence[Block]) -> Iterator[Block]:
    for block in blocks:
        yield from (
            flattened([*block.wide, *block.narrow]) if isinstance(block, Columns) else [block]
        )


def file_only(name: str, caption: str, frame: pd.DataFrame) -> Table:
    return Table(name, caption, frame, pd.DataFrame())


def number(value: float, digits: int = 2, *, sign: bool = False) -> str:
    if np.isnan(value):
        return "–"
    return f"{value:{'+' * sign}z.{digits}f}".replace("-", "−")


def significant_digits(value: float) -> str:
    return "–" if np.isnan(value) else f"{value:.3g}".replace("-", "−")


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p, 3)


def p_is(p: float) -> str:
    return f"p {'= ' if p >= 0.001 else ''}{p_value(p)}"


def interval(lower: float, upper: float, digits: int = 2) -> str:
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
    """These columns as a reader sees them. `lower` stands for the interval to `upper`.

    A column that has no heading here or in `_HEADINGS` is headed by its name.
    """
    shown = {}
    for name in columns.split():
        heading = (_HEADINGS | headings).get(name, name.replace("_", " ").capitalize())
        if name.endswith("lower"):
            ends = zip(frame[name], frame[name.replace("lower", "upper")], strict=True)
            shown[heading] = [interval(*pair) for pair in ends]
        elif "p" in name.split("_"):
            shown[heading] = [p_value(p) for p in frame[name]]
        elif name == "marker":
            shown[heading] = [MARKERS[each].label for each in frame[name]]
        else:
            shown[heading] = frame[name].tolist()
    return pd.DataFrame(shown)


def estimates(frame: pd.DataFrame, column: str, lower: str, digits: int | None = 2) -> list[str]:
    """Each value with its interval. Without `digits`, for arbitrary units, three significant."""
    words = significant_digits if digits is None else partial(number, digits=digits)
    triples = frame[[column, lower, lower.replace("lower", "upper")]].astype(float).map(words)
    return [f"{value} ({low} to {high})" for value, low, high in triples.to_numpy()]
