"""Tables as CSV."""

import csv
import re
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    import pandas as pd

_WIDE = 32
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def csv_text(table: "pd.DataFrame", *, index: bool = True) -> str:
    """Format a table as CSV in which no text cell can be taken for a spreadsheet formula."""
    return _as_plain_text(table, index).to_csv(index=False, lineterminator="\n")


def _as_plain_text(table: "pd.DataFrame", index: bool) -> "pd.DataFrame":
    def as_text(cell: object) -> object:
        risky = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS)
        return f"'{cell}" if risky and not _SIGNED_NUMBER.fullmatch(str(cell)) else cell

    table = table.reset_index(allow_duplicates=True) if index else table.copy()
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            table.isetitem(position, table.iloc[:, position].astype(object).map(as_text))
    return table.rename(columns=as_text)


def write_csv(table: "pd.DataFrame", path: Path, *, index: bool = True) -> None:
    """Write `csv_text` to a path that `staged` or `atomic_file` gave."""
    table = _as_plain_text(table, index)
    floats = [at for at, kind in enumerate(table.dtypes) if kind == "float64"]
    with path.open("w", encoding="utf-8") as file:
        if len(floats) >= _WIDE and floats[-1] - floats[0] < len(floats):
            _write_wide(table, floats[0], floats[-1] + 1, file)
        else:
            table.to_csv(file, index=False, lineterminator="\n")


def _write_wide(table: "pd.DataFrame", start: int, stop: int, file: TextIO) -> None:
    """A run of regions' values, to ten digits: a row at a time is far faster than pandas."""
    as_line = csv.writer(SimpleNamespace(write=str), lineterminator="\n").writerow
    sides = table.iloc[:, :start].astype(object), table.iloc[:, stop:].astype(object)
    lefts, rights = (each.where(each.notna(), "").to_numpy() for each in sides)
    pattern = ",".join(["%.10g"] * (stop - start))
    file.write(as_line(table.columns))
    for left, row, right in zip(lefts, table.iloc[:, start:stop].to_numpy(), rights, strict=True):
        file.write(as_line([*left, ""])[:-1] if len(left) else "")
        file.write((pattern % tuple(row.tolist())).replace("nan", ""))
        file.write(as_line(["", *right]) if len(right) else "\n")
