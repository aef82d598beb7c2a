"""Finding a table's header among its first rows, by the names in it."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from statistics import median_high
from typing import NamedTuple

from neurovnn._messages import some
from neurovnn.exceptions import InputError
from neurovnn.people import ID_ROLES, as_number, clean, propose

HEADER_WITHIN = 50
LABEL_COLUMNS = 30
"""Where regions run down a column, it is one of this many at the left."""
MANY = 10
"""A row with this many known names is a header beyond doubt."""
_UNNAMED = re.compile(r"|Unnamed: \d+|X|\.\.\.\d+|index|Column1")

Score = Callable[[tuple[str, ...]], int]
"""How many of a row's cells are column names that the caller knows."""


class Row(NamedTuple):
    line: int
    cells: tuple[str, ...]


class NoHeaderError(InputError):
    """No row near the top holds a known column name."""

    def __init__(self, source: object, heads: Iterable[list[Row]]) -> None:
        heads = list(heads)
        rows = (row.cells for head in heads for row in head)
        widest = max(rows, key=lambda cells: sum(map(bool, cells)), default=tuple[str, ...]())
        self.names = [name[:60] for name in map(clean, widest) if name]
        n_numbers = sum(as_number(name) is not None for name in self.names)
        self.is_data = 2 * n_numbers >= len(self.names)
        self.limit = (
            f" A header must be in the first {HEADER_WITHIN} rows that are not empty; if it is "
            "further down, delete the rows above it."
        ) * any(len(head) == HEADER_WITHIN for head in heads)
        """A sentence to end any message about this with, if rows may have gone unsearched."""
        super().__init__(
            f"{source} has no header. It has {some(self.names, 4) or 'only blanks'}. "
            f"Add a row of column names.{self.limit}"
        )


def best_header(head: list[Row], score: Score, may_be_tall: bool) -> tuple[int, int]:
    """The header's score and line."""
    head = [row for row in head if len(row.cells) > 1]
    scored = ((score(row.cells), row.line) for row in head)
    best = max(scored, key=lambda pair: pair[0], default=(0, 0))
    if not may_be_tall or not head or best[0] >= MANY:
        return best
    width = median_high(len(row.cells) for row in head)
    down = max(
        score(tuple(row.cells[at] for row in head if at < len(row.cells)))
        for at in range(min(width, LABEL_COLUMNS))
    )
    if down <= best[0]:
        return best
    # The first full row; a title leaves most cells empty, and a header at most a few.
    full = [
        row
        for row in head
        if len(row.cells) >= width - 1
        and any(row.cells[1:])
        and 2 * sum(map(bool, row.cells)) >= width
        and not row.cells[0].startswith("# ")
    ]
    while len(full) > 1 and _is_title(full[0], full[1], width, score):
        full.pop(0)
    return down, (full or head)[0].line


def _is_title(row: Row, below: Row, width: int, score: Score) -> bool:
    """A title with commas in it is a full row too, but stands over words, not over values."""
    words = tuple(filter(None, below.cells))
    is_words = all(as_number(cell) is None for cell in words)
    return is_words and len(words) >= min(width, sum(map(bool, row.cells))) and score(words) > 1


@lru_cache(maxsize=16)  # A study's one-row tables all have one header.
def column_names(written: tuple[str, ...]) -> tuple[str, ...]:
    """A name for each column, or empty text where a program has only numbered it."""
    return tuple("" if _UNNAMED.fullmatch(name) else name for name in map(clean, written))


def has_row_names(header: tuple[str, ...], rows: list[list[str]], separator: str) -> bool:
    """R's write.table puts no name over its row names, so the header is one cell short."""
    if not header[0] or any(len(row) != len(header) + 1 for row in rows):
        return False
    if not any(row[-1].strip() for row in rows):
        return False
    # Unquoted decimal commas lengthen rows too.
    if separator == "," and all(re.fullmatch(r"-?\d+,\d+", ",".join(row[1:])) for row in rows):
        return False
    if not propose(header, {}).keys() & set(ID_ROLES):
        return True
    return all(row[0].isdecimal() and (separator != "," or not row[1].isdecimal()) for row in rows)
