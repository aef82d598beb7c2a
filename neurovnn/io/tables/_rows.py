"""From text or a workbook to numbered rows of cells."""

import csv
import io
import json
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, NamedTuple

from neurovnn.exceptions import InputError
from neurovnn.io import _bytes

_CONTENT = re.compile(r"[^ \t\n,;]")


_END = "\0"  # Never in decoded text, so finding it inside a cell betrays an open quote.


class Row(NamedTuple):
    line: int
    cells: list[str]


def text_rows(text: str, separator: str, source: object, start: int) -> Iterator[Row]:
    """The rows that are not blank, from the line numbered `start`."""
    lines = islice(_lines(text), start - 1, None)
    reader, number = _split(chain(lines, [_END]), separator), start
    try:
        for cells in reader:
            if cells == [_END]:
                return
            if cells and _END in cells[-1]:
                raise InputError(
                    f"{source}, line {number}: a quotation mark is never closed. "
                    "Remove or close it."
                )
            if any(map(str.strip, cells)):
                yield Row(number, cells)
            number = start + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{source}, line {number}: a quotation mark is never closed, or a cell is over the "
            f"limit of {csv.field_size_limit():,} characters. Correct that line."
        ) from error


def first_rows(top: list[tuple[int, str]], separator: str, path: Path) -> list[Row]:
    """The first rows, line by line, so that a stray quote in a title does no harm."""
    rows = []
    for number, line in top:
        if len(line.split(separator.strip(" ") or None, _bytes.MAX_COLUMNS)) > _bytes.MAX_COLUMNS:
            raise InputError(f"{path} is over the limit of {_bytes.MAX_COLUMNS:,} columns.")
        try:
            rows.append(Row(number, next(_split([line], separator))))
        except csv.Error:  # With the wrong separator, a whole line is one over-long cell.
            continue
    return rows


def filled_lines(text: str) -> Iterator[tuple[int, str]]:
    """Lines that hold more than separators, with their numbers."""
    number, end = 1, 0
    while mark := _CONTENT.search(text, end):
        start = text.rfind("\n", 0, mark.start()) + 1
        number += text.count("\n", end, start)
        end = text.find("\n", start) + 1 or len(text)
        yield number, text[start:end]
        number += 1


def _lines(text: str) -> Iterator[str]:
    # Lazily: splitting a large table at once would double its memory.
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _split(lines: Iterable[str], separator: str) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip().removeprefix("# ") for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def json_rows(text: str) -> list[Row]:
    """T1Prep's regional means, as a header and a row per region. Other JSON gives none."""
    try:
        listed = json.loads(text)
        rows = [
            [side, str(entry["name"]), str(entry["mean"])]
            for side in ("lh", "rh")
            for entry in listed.get(side, ())
        ]
    except (ValueError, TypeError, KeyError, RecursionError):
        return []
    return list(map(Row, count(), [["hemisphere", "region", "mean"], *rows])) if rows else []


def workbook_rows(path: Path, data: bytes) -> dict[str, list[Row]]:
    from openpyxl import load_workbook

    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        _bytes.check_size(path, unpacked, _bytes.MAX_TABLE_BYTES)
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


def _sheet_rows(values: Iterable[Sequence[object]]) -> list[Row]:
    rows = []
    for line, row in enumerate(values, 1):
        cells = ["" if cell is None else str(cell).replace("\0", "") for cell in row]
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            rows.append(Row(line, cells))
    return rows
