"""The one table reader: from text with any usual separator, or a workbook, to a Table."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurovnn.exceptions import InputError
from neurovnn.io import _bytes
from neurovnn.io.tables import _header
from neurovnn.io.tables._header import HEADER_WITHIN, MANY, NoHeaderError, Row, Score, best_header
from neurovnn.io.tables._table import GAP, Table
from neurovnn.people import as_number, typed_column

_Rows = Iterator[tuple[int, Sequence[str]]]
_NUMERAL = re.compile(r"[\d.,]+")


def read_table(path: Path) -> pd.DataFrame:
    """A table of neither scans nor people, such as a regional map, with its numbers as numbers."""

    def count_words(cells: Sequence[str]) -> int:
        # Cells that still hold a separator were split at the wrong one.
        return sum(as_number(cell) is None and not {";", "\t"} & set(cell) for cell in cells)

    table = read_tables(path, count_words, may_be_tall=True)[0].without_footnotes()
    table.refuse_misfits()
    table = table.with_header_as_row(0)
    return pd.DataFrame(
        {
            name or f"column {at + 1}": typed_column(cells, table.separator != ",")
            for at, name in enumerate(table.header)
            if any(cells := table.cells[:, at].tolist()) or name
        }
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
    name = re.sub(r"(\.(csv|tsv|txt|dat|tab|json|gz))+$", "", path.name, flags=re.IGNORECASE)
    data = _bytes.decode(data, path).encode()  # StringIO would take four bytes a character.
    if may_be_tall and data.startswith(b"{") and (listed := _json_rows(data)):
        return [_table(str(path), name, [], None, enumerate(listed), score)]
    filled = ((at, line) for at, line in enumerate(_lines(data), 1) if line.strip(" \t\n,;"))
    top = list(islice(filled, HEADER_WITHIN))
    heads: dict[str, list[Row]] = {}
    headers: dict[str, tuple[int, int]] = {}
    for mark in "\t;,| ":
        # Spaces come last, since they also split a title into words such as "age" and "sex".
        if mark != " " or not any(found for found, _ in headers.values()):
            heads[mark] = _first_rows(top, mark, path)
            headers[mark] = best_header(heads[mark], score, may_be_tall)
    separator = max(headers, key=lambda mark: headers[mark][0])
    found, start = headers[separator]
    if not found:
        raise NoHeaderError(path, heads.values())
    rows = _text_rows(data, separator, path, start)
    return [_table(str(path), name, heads[separator], separator, rows, score)]


def _table(
    source: str, name: str, head: list[Row], separator: str | None, rows: _Rows, score: Score
) -> Table:
    """The table that `rows` hold, of which the first is the header. Any title is in `head`."""
    start, written = next(rows)
    header, lines, texts = _header.column_names(tuple(written)), [], []
    for line, cells in _body(source, rows, header, score):
        lines.append(line)
        texts.append(GAP.join(cells))
    if not texts:
        raise InputError(f"{source} has a header but no rows.")
    if separator and _header.has_row_names(header, [t.split(GAP) for t in texts[:20]], separator):
        header = ("", *header)
    title = " ".join(cell for row in head if row.line < start for cell in row.cells)
    return Table(source, name, title, separator, header, np.array(texts, object), np.array(lines))


def _body(source: str, rows: _Rows, header: tuple[str, ...], score: Score) -> _Rows:
    """Leave out blank rows, comments, and the repeats of the header that joining files leaves."""
    known = set(header) - {""}
    for line, cells in rows:
        if not cells or (cells[0][:1] == "#" and (cells[0][1:2] in "# " or not any(cells[1:]))):
            continue
        # Scoring every row would be slow, and a row with a number in it is no header.
        if not (_NUMERAL.fullmatch(cells[-1]) or _NUMERAL.fullmatch(cells[len(cells) // 2])):
            names = _header.column_names(tuple(cells))
            if names == header or not any(map(str.strip, cells)):
                continue
            is_alike = len(known.intersection(names)) > max(1, len(known) / 2)
            if is_alike or (len(cells) >= MANY and score(tuple(cells)) >= MANY):
                raise InputError(
                    f"{source}, line {line}: a second, different header. "
                    "Give each table as a file of its own."
                )
        yield line, cells


def _lines(data: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(data), encoding="utf-8")


def _split(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _first_rows(top: list[tuple[int, str]], separator: str, path: Path) -> list[Row]:
    """The first rows, line by line, so that a stray quote in a title does no harm."""
    rows = []
    for number, line in top:
        if len(line.split(separator.strip(" ") or None, _bytes.MAX_COLUMNS)) > _bytes.MAX_COLUMNS:
            raise InputError(f"{path} is over the limit of {_bytes.MAX_COLUMNS:,} columns.")
        with suppress(csv.Error):  # With the wrong separator, a whole line is one over-long cell.
            rows.append(Row(number, tuple(next(_split([line], separator)))))
    return rows


def _text_rows(data: bytes, separator: str, path: Path, start: int) -> _Rows:
    # GAP marks the end, so finding it inside a cell betrays an open quote.
    reader, line = _split(chain(islice(_lines(data), start - 1, None), [GAP]), separator), start
    with suppress(csv.Error):
        for cells in reader:
            if cells == [GAP]:
                return
            if cells and GAP in cells[-1]:
                break
            yield line, cells
            line = start + reader.line_num
    raise InputError(
        f"{path}, line {line}: a quotation mark is never closed, or a cell is over the limit of "
        f"{csv.field_size_limit():,} characters. Correct that line."
    )


def _json_rows(data: bytes) -> list[list[str]]:
    """T1Prep's regional means, as a header and a row per region. Other JSON gives none."""
    try:
        listed = json.loads(data)
        rows = [
            [side, str(entry["name"]), str(entry["mean"])]
            for side in ("lh", "rh")
            for entry in listed.get(side, ())
        ]
    except (ValueError, TypeError, KeyError, RecursionError):
        return []
    return rows and [["hemisphere", "region", "mean"], *rows]


def _from_workbook(path: Path, data: bytes, score: Score, may_be_tall: bool) -> list[Table]:
    tables, heads = [], []
    for name, rows in _sheets(path, data).items():
        heads.append(head := rows[:HEADER_WITHIN])
        found, start = best_header(head, score, may_be_tall)
        if found and rows[-1].line > start:
            source, rest = f"{path}, sheet {name}", (row for row in rows if row.line >= start)
            tables.append(_table(source, name, head, None, rest, score))
    if not tables and any(score(row.cells) for head in heads for row in head):
        raise InputError(f"{path} has a header but no rows.")
    if not tables:
        raise NoHeaderError(path, heads)
    return tables


def _sheets(path: Path, data: bytes) -> dict[str, list[Row]]:
    from openpyxl import load_workbook

    try:
        parts = zipfile.ZipFile(io.BytesIO(data))
        unpacked = sum(member.file_size for member in parts.infolist())
        _bytes.check_size(path, unpacked, _bytes.MAX_TABLE_BYTES)
        for member in parts.infolist():
            _bytes.refuse_entities(parts.open(member), path)
        sheets = {}
        with warnings.catch_warnings(action="ignore"):  # About styles, which are not read.
            for sheet in load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # Some writers state a wrong extent.
                sheets[sheet.title] = _sheet_rows(sheet.iter_rows(values_only=True))
    except InputError:
        raise
    except Exception as error:  # openpyxl raises whatever its zip and XML layers do.
        raise InputError(
            f"{path} cannot be read as an .xlsx workbook ({error.__cause__ or error}). "
            "Save it again, or as CSV."
        ) from error
    return sheets


def _sheet_rows(values: Iterable[Iterable[object]]) -> list[Row]:
    rows = []
    for line, row in enumerate(values, 1):
        cells = ["" if cell is None else str(cell).replace(GAP, "") for cell in row]
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            rows.append(Row(line, tuple(cells)))
    return rows
