"""A table in memory: cells of text under a header."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import pandas as pd

from neurovnn import people
from neurovnn.exceptions import InputError

GAP = "\0"  # Never in decoded text.


@dataclass(frozen=True, eq=False)
class Table:
    source: str
    name: str
    """The file's name without extensions, or the sheet's."""
    title: str
    """The text above the header."""
    separator: str | None
    """None where cells cannot slip, as in a workbook."""
    header: tuple[str, ...]
    """Empty text stands for a column with no name."""
    texts: np.ndarray
    """Each row's cells, joined by GAP. A string for each cell would take ten times the memory."""
    lines: np.ndarray
    says_thickness: bool = False
    """Whether a label that reshaping removed called the values thickness."""

    @cached_property
    def cells(self) -> np.ndarray:
        """Every cell without its padding, shape (n_rows, n_columns). Wide tables do without it."""
        return np.frompyfunc(str.strip, 1, 1)(self.columns(range(len(self.header))))

    @cached_property
    def lengths(self) -> np.ndarray:
        """How many cells each row was written with."""
        return np.array([text.count(GAP) + 1 for text in self.texts])

    def columns(self, ats: Sequence[int]) -> np.ndarray:
        """These columns as they were written, with empty text where a row is short."""
        cells = np.fromiter(chain.from_iterable(self.split(ats) if ats else ()), object)
        return cells.reshape(len(self.texts), len(ats))

    def split(self, ats: Sequence[int]) -> Iterator[Sequence[str]]:
        """The same a row at a time."""
        stop = max(ats) + 1
        pick, padding = itemgetter(*ats, stop), GAP * stop  # One item alone would be no tuple.
        return (pick((text + padding).split(GAP, stop))[:-1] for text in self.texts)

    def rows(self, chosen: np.ndarray) -> "Table":
        if chosen.all():
            return self
        return replace(self, texts=self.texts[chosen], lines=self.lines[chosen])

    def without_footnotes(self) -> "Table":
        """Leave out rows of a lone cell, unless there are no others."""
        is_row = self.lengths > 1
        return self.rows(is_row) if is_row.any() else self

    def reshaped(self, header: Iterable[str], cells: Iterable[Any], lines: np.ndarray) -> "Table":
        texts = np.fromiter(map(GAP.join, cells), object)
        return replace(self, header=tuple(header), texts=texts, lines=lines)

    def with_header_as_row(self, name_at: int) -> "Table":
        """A list of names and values may have no header, so its first line was taken for one."""
        has_number = any(re.fullmatch(r"-?\d+[.,]\d+", name) for name in self.header)
        if len(self.header) > 4 or not (has_number and any(map(str.isalpha, self.header[name_at]))):
            return self
        lines = np.r_[self.lines[0] - 1, self.lines]
        return self.reshaped([""] * len(self.header), [self.header, *self.cells], lines)

    def misfits(self) -> dict[int, str]:
        """The rows whose cells may have slipped out from under their names, and why."""
        n_named = max((at + 1 for at, name in enumerate(self.header) if name), default=0)
        is_odd = (self.lengths < n_named) | (self.lengths > len(self.header))
        return {
            row: f"line {self.lines[row]} has {self.lengths[row]} cells, "
            f"but the header has {n_named}"
            for row in (np.flatnonzero(is_odd).tolist() if self.separator else ())
            if self.lengths[row] < n_named or "".join(self.texts[row].split(GAP)[n_named:]).strip()
        }

    def refuse_misfits(self) -> None:
        for misfit in self.misfits().values():
            raise InputError(f"{self.source}: {misfit}. Give each row the same length.")

    def facts(self, ats: Sequence[int], **fields: Any) -> people.Table:
        """These columns, for `people` to read."""
        names = pd.Index([self.header[at] for at in ats], dtype=object)
        cells = pd.DataFrame(self.columns(ats), self.lines, names, dtype=object)
        fields.setdefault("decimal_commas", self.separator == ";")
        return people.Table(self.source, cells, **fields)

    def titled(self, title: re.Pattern[str]) -> list[int]:
        return [at for at, name in enumerate(self.header) if title.fullmatch(people.name_key(name))]

    def distinct(self, at: int) -> list[str]:
        return list(dict.fromkeys(self.cells[:, at].tolist()))

    def millimetres(self, ats: Sequence[int]) -> tuple[np.ndarray, dict[int, str]]:
        """These columns as numbers, and what is wrong with each row that cannot be read."""
        faults = {}
        try:  # Plain numbers need no string for each cell.
            values = np.loadtxt(self.texts, delimiter=GAP, usecols=ats, comments=None, ndmin=2)
        except ValueError:
            values = np.empty((len(self.texts), len(ats)))
            for row, cells in enumerate(self.split(ats)):
                values[row], unreadable = people.as_millimetres(cells)
                for at in unreadable[:1]:
                    name, cell = self.header[ats[at]], cells[at][:40]
                    faults[row] = f"line {self.lines[row]}: {name} is not a number: {cell!r}"
        misfits = self.misfits()
        values[list(misfits)] = np.nan
        return values, faults | misfits
