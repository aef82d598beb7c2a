"""A table held in memory, to be regrouped."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from neurovnn.cohort import name_key
from neurovnn.io.tables._rows import Row
from neurovnn.io.tables._table import Table


@dataclass
class Cells:
    """A table in memory, as text of shape (n_rows, n_columns)."""

    header: list[str]
    values: np.ndarray
    lines: np.ndarray

    def distinct(self, at: int) -> list[str]:
        return pd.unique(self.values[:, at]).tolist()

    def groups(self, columns: Sequence[int]) -> np.ndarray:
        """A number for each row, from 0, shared by those that agree in these columns."""
        codes = np.zeros(len(self.values), dtype=np.int64)
        for at in columns:
            codes = crossed(codes, pd.factorize(self.values[:, at])[0])
        return codes

    def rows(self, chosen: np.ndarray) -> "Cells":
        return Cells(self.header, self.values[chosen], self.lines[chosen])

    def titled(self, title: re.Pattern[str]) -> list[int]:
        return [at for at, name in enumerate(self.header) if title.fullmatch(name_key(name))]


def crossed(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pd.factorize(first * (second.max() + 1) + second)[0]


def in_memory(table: Table, rows: list[Row]) -> Cells:
    rows = [row for row in rows if len(row.cells) > 1] or rows  # A lone cell is a footnote.
    width = len(table.header)
    values = np.array([table.padded(row)[:width] for row in rows], dtype=object)
    for at in range(width):
        codes, texts = pd.factorize(values[:, at])
        values[:, at] = np.array([text.strip() for text in texts], dtype=object)[codes]
    return Cells(table.header, values, np.array([row.line for row in rows]))
