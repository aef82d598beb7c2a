"""What a report is made of. All text here is plain, and is escaped when the page is written."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from neurovnn.brainage import MARKERS
from neurovnn.report._rotatable import Rotatable
from neurovnn.report._words import cell_text

_MOST_ROWS = 100
_NUMBER = r"–|([<>] )?[+−-]?[\d.]([\d. ()−+–%e]|to)*"


class Table(NamedTuple):
    """Saved whole as <name>.csv, without its index.

    The page shows `shown`: by default the whole frame, and with no rows only a link to the file.
    With no name it is only on the page.
    """

    name: str | None
    caption: str
    frame: pd.DataFrame
    shown: pd.DataFrame | None = None

    def layout(self) -> tuple[list[str], list[list[str]], list[bool], int]:
        """The page's headings and rows, which columns are numbers, and how many rows there were."""
        shown = self.frame if self.shown is None else self.shown
        kept = shown[:_MOST_ROWS] if self.name else shown
        rows = [list(map(cell_text, row)) for row in kept.itertuples(index=False)]
        units = "|".join(re.escape(each.unit) for each in MARKERS.values())
        is_number = re.compile(f"({_NUMBER})({units})?").fullmatch
        numeric = [all(map(is_number, column)) for column in zip(*rows, strict=True)]
        return list(shown.columns), rows, numeric, len(shown)


class Chart(NamedTuple):
    """Saved as <name>.png and <name>.svg."""

    name: str
    caption: str
    figure: Figure


class Code(NamedTuple):
    text: str


class Columns(NamedTuple):
    """Blocks beside narrower ones, where the page is wide enough."""

    wide: Sequence["Block"]
    narrow: Sequence["Block"]


# A string is a paragraph, a list has bullets, and a dict has short answers under their questions.
Block = str | list[str] | dict[str, str] | Table | Chart | Rotatable | Code | Columns
Blocks = Iterator[Block]


class Section(NamedTuple):
    """It is left out if it has no blocks. `alert` stands at the top of the page, and leads here."""

    title: str
    blocks: Sequence[Block]
    alert: str | None = None


def flattened(blocks: Sequence[Block]) -> Blocks:
    for block in blocks:
        yield from [*block.wide, *block.narrow] if isinstance(block, Columns) else [block]


def file_only(name: str, caption: str, frame: pd.DataFrame) -> Table:
    return Table(name, caption, frame, pd.DataFrame())
