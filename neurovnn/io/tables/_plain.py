"""A table that is about neither scans nor people, such as a regional map."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from neurovnn.io.tables._rows import read_tables
from neurovnn.people import as_number, typed_column


def read_table(path: Path) -> pd.DataFrame:
    """The file's first table, with a column of nothing but numbers as numbers."""
    table = read_tables(path, _count_words)[0]
    columns = zip(table.header, table.cells.T.tolist(), strict=True)
    return pd.DataFrame(
        {
            name or f"column {position + 1}": typed_column(cells, table.separator != ",")
            for position, (name, cells) in enumerate(columns)
        }
    )


def _count_words(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) and as_number(cell) is None for cell in cells)
