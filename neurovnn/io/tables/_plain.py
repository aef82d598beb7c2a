"""A table that is about neither scans nor people, such as a regional map."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from neurovnn.io.tables._layout import with_header_as_row
from neurovnn.io.tables._rows import read_tables
from neurovnn.people import as_number, typed_column


def read_table(path: Path) -> pd.DataFrame:
    """The file's first table, with a column of nothing but numbers as numbers."""
    table = read_tables(path, _count_words, may_be_tall=True)[0].without_footnotes()
    table.refuse_misfits()
    table = with_header_as_row(table, 0)
    return pd.DataFrame(
        {
            name or f"column {at + 1}": typed_column(cells, table.separator != ",")
            for at, name in enumerate(table.header)
            if any(cells := table.cells[:, at].tolist()) or name
        }
    )


def _count_words(cells: Sequence[str]) -> int:
    """Cells that still hold a separator were split at the wrong one, and do not count."""
    return sum(as_number(cell) is None and not {";", "\t"} & set(cell) for cell in cells)
