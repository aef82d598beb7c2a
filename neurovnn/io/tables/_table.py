"""A table in memory: cells of text under a header."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from neurovnn.exceptions import InputError
from neurovnn.people import as_millimetres, name_key

_CELLS_AT_ONCE = 2**18
_SCATTER = np.uint64(0x9E3779B97F4A7C15)  # Odd, so one-to-one; pandas hashes digits badly.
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

    def without_footnotes(self) -> "Table":
        """Leave out rows of a lone cell, unless there are no others."""
        is_row = self.lengths > 1
        return self.rows(is_row) if is_row.any() and not is_row.all() else self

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

    def frame(self, columns: Sequence[int]) -> pd.DataFrame:
        """These columns as text, indexed by line."""
        names = pd.Index([self.header[at] for at in columns], dtype=object)
        return pd.DataFrame(self.cells[:, list(columns)], self.lines, names, dtype=object)

    def titled(self, title: re.Pattern[str]) -> list[int]:
        return [at for at, name in enumerate(self.header) if title.fullmatch(name_key(name))]

    def distinct(self, at: int) -> list[str]:
        return list(dict.fromkeys(self.cells[:, at].tolist()))

    def millimetres(self, columns: Sequence[int]) -> tuple[np.ndarray, dict[int, str]]:
        """These columns as numbers, and what is wrong with each row that cannot be read."""
        values, faults = np.empty((len(self.cells), len(columns))), {}
        span = self.cells[:, min(columns) : max(columns) + 1]  # A view, where picking would copy.
        step = max(1, _CELLS_AT_ONCE // span.shape[1])
        for start in range(0, len(span), step):
            rows = slice(start, start + step)
            values[rows], is_text = _as_numbers(span[rows], np.array(columns) - min(columns))
            for row in np.flatnonzero(is_text.any(axis=1)).tolist():
                at, line = columns[is_text[row].argmax()], self.lines[start + row]
                cell = self.cells[start + row, at][:40]
                faults[start + row] = f"line {line}: {self.header[at]} is not a number: {cell!r}"
        misfits = self.misfits()
        values[list(misfits)] = np.nan
        return values, faults | misfits


def _as_numbers(cells: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """These columns in millimetres, and which of their cells are no number."""
    with suppress(ValueError):
        if len(cells[0, columns[0]]) > 8:
            return cells.astype(float)[:, columns], np.zeros((len(cells), len(columns)), dtype=bool)
    texts, codes = _coded(cells, columns)
    numbers, is_text = np.empty(len(texts)), np.zeros(len(texts), dtype=bool)
    for start in range(0, len(texts), _BATCH):
        batch = slice(start, start + _BATCH)
        numbers[batch], unreadable = as_millimetres(texts[batch])
        is_text[batch][unreadable] = True
    return numbers[codes], is_text[codes]


def _coded(cells: np.ndarray, columns: np.ndarray) -> tuple[list[str], np.ndarray]:
    """Texts, and each cell's place among them. Rounded values recur, and are listed only once."""
    with suppress(UnicodeEncodeError):
        short = cells.astype("S9").take(columns, axis=1)
        if not short.view(np.uint8)[:, 8::9].any():  # Then a cell's bytes are one integer.
            codes, distinct = pd.factorize(short.astype("S8").view(np.uint64).ravel() * _SCATTER)
            texts = np.empty(len(distinct), dtype="S9")
            texts[codes] = short.ravel()
            return texts.astype(str).tolist(), codes.reshape(short.shape)
    whole = cells.astype(object).take(columns, axis=1)
    return whole.ravel().tolist(), np.arange(whole.size).reshape(whole.shape)
