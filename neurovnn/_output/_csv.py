"""Tables as CSV."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_SIGNED_NUMBER = re.compile(r"[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)


def csv_text(table: "pd.DataFrame", *, index: bool = True) -> str:
    """Format a table as CSV in which no text cell can be taken for a spreadsheet formula."""

    def as_text(cell: object) -> object:
        risky = isinstance(cell, str) and cell.startswith(_FORMULA_STARTS)
        return f"'{cell}" if risky and not _SIGNED_NUMBER.fullmatch(str(cell)) else cell

    table = table.reset_index(allow_duplicates=True) if index else table.copy()
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            table.isetitem(position, table.iloc[:, position].astype(object).map(as_text))
    return table.rename(columns=as_text).to_csv(index=False, lineterminator="\n")


def write_csv(table: "pd.DataFrame", path: Path, *, index: bool = True) -> None:
    """Write `csv_text` to a path that `staged` or `atomic_file` gave."""
    path.write_text(csv_text(table, index=index), encoding="utf-8")
