"""The one table reader: text with any usual separator, or a workbook, as rows under a header."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import median_high
from typing import NamedTuple

from neurovnn._messages import some
from neurovnn.cohort import ID_ROLES, as_number, clean, role_candidates
from neurovnn.exceptions import InputError
from neurovnn.io import _bytes
from neurovnn.io.tables._rows import (
    Row,
    filled_lines,
    first_rows,
    json_rows,
    text_rows,
    workbook_rows,
)

HEADER_WITHIN = 50
LABEL_COLUMNS = 30
"""Where regions run down a column, it is one of this many at the left."""
_MANY = 10
_UNNAMED = re.compile(r"|Unnamed: \d+|X|\.\.\.\d+|index|Column1")
_NUMERAL = re.compile(r"[\d.,]+")

Score = Callable[[Sequence[str]], int]
"""How many of a row's cells are column names that the caller knows."""


@dataclass
class Table:
    source: str
    name: str
    """The file's name without extensions, or the sheet's."""
    header: list[str]
    """Empty text stands for a column with no name."""
    rows: Iterator[Row]
    separator: str | None
    """None for a workbook."""
    title: str
    """The text above the header."""
    says_thickness: bool = False
    """Whether a label that reshaping removed called the values thickness."""

    def __post_init__(self) -> None:
        self._n_named = max((at + 1 for at, name in enumerate(self.header) if name), default=0)

    def misfit(self, row: Row) -> str | None:
        """Why a row's cells may have slipped out from under their names."""
        count = len(row.cells)
        is_long = count > len(self.header) and any(map(str.strip, row.cells[self._n_named :]))
        if self.separator is None or not (is_long or count < self._n_named):
            return None
        return f"line {row.line} has {count} cells, but the header has {self._n_named}"

    def padded(self, row: Row) -> list[str]:
        n_absent = len(self.header) - len(row.cells)
        return row.cells + [""] * n_absent if n_absent > 0 else row.cells


class NoHeaderError(InputError):
    """No row near the top holds a known column name."""

    def __init__(self, source: object, widest: list[str]) -> None:
        self.names = [name[:60] for name in map(clean, widest) if name]
        self.is_data = sum(as_number(name) is not None for name in self.names) * 2 >= len(
            self.names
        )
        super().__init__(
            f"{source} has no header: no row among its first {HEADER_WITHIN} names the columns. "
            f"It has {some(self.names, 4) or 'only blanks'}. Add a row of column names."
        )


def read_tables(path: Path, score: Score, *, may_be_tall: bool = False) -> list[Table]:
    """The file's table, or those on a workbook's sheets. The best-scoring row is the header.

    With `may_be_tall`, the known names may instead run down a column, under any header.
    """
    data = _bytes.read_bytes(path, _bytes.MAX_TABLE_BYTES)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{path} is an old or password-protected workbook. Save it as plain .xlsx."
        )
    if data.startswith(b"PK\x03\x04"):
        return _from_workbook(path, data, score, may_be_tall)
    text = _bytes.decode(data, path)
    del data
    text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
    top = list(islice(filled_lines(text), HEADER_WITHIN))
    name = re.sub(r"(\.(csv|tsv|txt|dat|tab|json|gz))+$", "", path.name, flags=re.IGNORECASE)
    if may_be_tall and text.startswith("{") and (listed := json_rows(text)):
        return [Table(str(path), name, listed[0].cells, iter(listed[1:]), None, "")]
    heads: dict[str, list[Row]] = {}
    headers: dict[str, _Header] = {}
    for mark in "\t;,| ":
        # Spaces come last, since they also split a title into words such as "age" and "sex".
        if mark != " " or not any(header.score for header in headers.values()):
            heads[mark] = first_rows(top, mark, path)
            headers[mark] = _best_header(heads[mark], score, may_be_tall)
    separator = max(headers, key=lambda mark: headers[mark].score)
    if not headers[separator].score:
        raise NoHeaderError(path, _widest(chain.from_iterable(heads.values())))
    rows = text_rows(text, separator, path, headers[separator].line)
    return [_table(str(path), name, heads[separator], rows, headers[separator], separator, score)]


class _Header(NamedTuple):
    score: int
    line: int


def _best_header(head: list[Row], score: Score, may_be_tall: bool) -> _Header:
    head = [row for row in head if len(row.cells) > 1]
    headers = [_Header(score(row.cells), row.line) for row in head]
    best = max(headers, key=lambda found: found.score, default=_Header(0, 0))
    if not may_be_tall or not head or best.score >= _MANY:
        return best
    width = median_high(len(row.cells) for row in head)
    down = max(
        score([row.cells[at] for row in head if at < len(row.cells)])
        for at in range(min(width, LABEL_COLUMNS))
    )
    if down <= best.score:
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
    while len(full) > 1 and _is_title(full[0], full[1], score):
        full.pop(0)
    return _Header(down, (full or head)[0].line)


def _is_title(row: Row, below: Row, score: Score) -> bool:
    """A title with a comma in it is a full row too, but stands over words, not over values."""
    has_numbers = any(_NUMERAL.fullmatch(cell) for cell in row.cells + below.cells)
    return not has_numbers and any(" " in cell for cell in row.cells) and score(below.cells) > 1


def _widest(rows: Iterable[Row]) -> list[str]:
    return max((row.cells for row in rows), key=lambda c: sum(map(bool, c)), default=[])


def _table(
    source: str,
    name: str,
    head: list[Row],
    rows: Iterator[Row],
    found: _Header,
    separator: str | None,
    score: Score,
) -> Table:
    rows = (row for row in rows if row.line >= found.line)
    written = next(rows).cells
    header = ["" if _UNNAMED.fullmatch(name) else name for name in map(clean, written)]
    body = _body(source, rows, written, score)
    first = list(islice(body, 20))
    if not first:
        raise InputError(f"{source} has a header but no rows.")
    if separator and _has_row_names(header, first, separator):
        header.insert(0, "")
    title = " ".join(cell for row in head if row.line < found.line for cell in row.cells)
    return Table(source, name, header, chain(first, body), separator, title)


def _body(source: str, rows: Iterator[Row], header: list[str], score: Score) -> Iterator[Row]:
    """The rows without comments, or the repeats of the header that joining files leaves."""
    names = [clean(cell) for cell in header]
    known = set(names) - {""}
    for row in rows:
        cells = row.cells
        if cells[0][:1] == "#" and (cells[0][1:2] in ("", "#", " ") or not any(cells[1:])):
            continue
        # Scoring every row would be slow, and a row with a number in it is no header.
        if not (_NUMERAL.fullmatch(cells[-1]) or _NUMERAL.fullmatch(cells[len(cells) // 2])):
            cleaned = [clean(cell) for cell in cells]
            if cleaned == names:
                continue
            if len(known.intersection(cleaned)) > max(1, len(known) / 2) or (
                len(cells) >= _MANY and score(cells) >= _MANY
            ):
                raise InputError(
                    f"{source}, line {row.line}: a second, different header. "
                    "Give each table as a file of its own."
                )
        yield row


def _has_row_names(header: list[str], rows: list[Row], separator: str) -> bool:
    """R's write.table puts no name over its row names, so the header is one cell short."""
    if not header[0] or any(len(row.cells) != len(header) + 1 for row in rows):
        return False
    if not any(row.cells[-1].strip() for row in rows):
        return False
    if not role_candidates(header, {}).keys() & set(ID_ROLES):
        return True
    # Unquoted decimal commas lengthen rows too.
    return all(
        row.cells[0].isdecimal() and (separator != "," or not row.cells[1].isdecimal())
        for row in rows
    )


def _from_workbook(path: Path, data: bytes, score: Score, may_be_tall: bool) -> list[Table]:
    tables, heads = [], []
    for title, rows in workbook_rows(path, data).items():
        heads += rows[:HEADER_WITHIN]
        found = _best_header(rows[:HEADER_WITHIN], score, may_be_tall)
        if found.score and rows[-1].line > found.line:
            source = f"{path}, sheet {title}"
            tables.append(
                _table(source, title, rows[:HEADER_WITHIN], iter(rows), found, None, score)
            )
    if not tables and any(score(row.cells) for row in heads):
        raise InputError(f"{path} has a header but no rows.")
    if not tables:
        raise NoHeaderError(path, _widest(heads))
    return tables
