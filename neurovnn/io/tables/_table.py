"""A table in memory: cells of text under a header."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from neurovnn.cohort import as_millimetres, name_key
from neurovnn.exceptions import InputError

_CELLS_AT_ONCE = 2**19
_BATCH = 256  # One odd cell sends its whole batch the slow way.


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    name: str
    """The file's name without extensions, or the sheet's."""
    title: str
    """The text above the header."""
    separator: str | None
    """None where cells cannot slip, as in a workbook."""
    header: list[str]
    """Empty text stands for a column with no name."""
    cells: np.ndarray
    """Text of shape (n_rows, n_columns), as it was written. Short rows are padded."""
    lines: np.ndarray
    lengths: np.ndarray
    """How many cells each row was written with."""
    says_thickness: bool = False
    """Whether a label that reshaping removed called the values thickness."""

    def rows(self, chosen: np.ndarray) -> "Table":
        return replace(
            self, cells=self.cells[chosen], lines=self.lines[chosen], lengths=self.lengths[chosen]
        )

    def reshaped(self, header: list[str], cells: np.ndarray, lines: np.ndarray) -> "Table":
        lengths = np.full(len(cells), len(header))
        return replace(self, header=header, cells=cells, lines=lines, lengths=lengths)

    def misfits(self) -> dict[int, str]:
        """The rows whose cells may have slipped out from under their names, and why."""
        n_named = max((at + 1 for at, name in enumerate(self.header) if name), default=0)
        is_misfit = (self.lengths < n_named) | (self.lengths > len(self.header))
        return {
            row: f"line {self.lines[row]} has {self.lengths[row]} cells, "
            f"but the header has {n_named}"
            for row in (np.flatnonzero(is_misfit).tolist() if self.separator else ())
        }

    def refuse_misfits(self) -> None:
        for misfit in self.misfits().values():
            raise InputError(f"{self.source}: {misfit}. Give each row the same length.")

    def titled(self, title: re.Pattern[str]) -> list[int]:
        return [at for at, name in enumerate(self.header) if title.fullmatch(name_key(name))]

    def distinct(self, at: int) -> list[str]:
        return list(dict.fromkeys(self.cells[:, at].tolist()))

    def millimetres(self, columns: Sequence[int]) -> tuple[np.ndarray, dict[int, str]]:
        """These columns as numbers, and what is wrong with each row that cannot be read."""
        values, faults = np.empty((len(self.cells), len(columns))), {}
        step = max(1, _CELLS_AT_ONCE // len(columns))
        for start in range(0, len(values), step):
            cells = self.cells[start : start + step].take(columns, axis=1)
            numbers, is_text = _as_numbers(cells.ravel())
            values[start : start + step] = numbers.reshape(cells.shape)
            is_text = is_text.reshape(cells.shape)
            for row in np.flatnonzero(is_text.any(axis=1)).tolist():
                at = is_text[row].argmax()
                faults[start + row] = (
                    f"line {self.lines[start + row]}: {self.header[columns[at]]} is not a number: "
                    f"{cells[row, at][:40]!r}"
                )
        misfits = self.misfits()
        values[list(misfits)] = np.nan
        return values, faults | misfits


def _as_numbers(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The cells in millimetres, and which of them hold text instead."""
    codes, texts = np.arange(len(cells)), cells
    # Rounded values recur, so each is read once. Eight bytes are compared as one integer.
    with suppress(UnicodeEncodeError):
        if not (short := cells.astype("S9")).view(np.uint8)[8::9].any():
            codes, distinct = pd.factorize(short.astype("S8").view(np.uint64))
            texts = distinct.view("S8").astype(str)
    numbers, is_text = np.empty(len(texts)), np.zeros(len(texts), dtype=bool)
    for start in range(0, len(texts), _BATCH):
        batch = slice(start, start + _BATCH)
        numbers[batch], unreadable = as_millimetres(texts[batch].tolist())
        is_text[batch][unreadable] = True
    return numbers[codes], is_text[codes]
