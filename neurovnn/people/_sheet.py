"""A table while it is read: the role of each column, and the scans that its rows are about."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from neurovnn._messages import Notices
from neurovnn.people._cells import as_number, labels_in, name_key, value_key
from neurovnn.people._inputs import Statements, Table
from neurovnn.people._reading import BY_NAME, STATED, Choice
from neurovnn.people._words import ROLES, UNITS, columns_named, meaning, propose

_LEGEND = re.compile(r"(?<![\w.])(-?\d+) *= *([^=]+?)(?= +-?\d+ *=|[),;]|\.?$)")


@dataclass(eq=False)
class Column:
    sheet: "Sheet" = field(repr=False)
    at: int
    name: str
    is_used: bool = False
    """Whether it gives up its own name for a role's."""

    @property
    def cells(self) -> pd.Series:
        return self.sheet.cells.iloc[:, self.at]

    @property
    def labels(self) -> list[str]:
        return labels_in(self.cells)

    @property
    def has_role(self) -> bool:
        return any(self in columns for columns in self.sheet.roles.values())

    @cached_property
    def entry(self) -> dict[str, Any]:
        """What the sidecar says of it, with the keys in lower case."""
        entry = self.sheet.sidecar.get(name_key(self.name))
        entry = entry if isinstance(entry, dict) else {"description": entry}
        return {key.casefold(): value for key, value in entry.items() if value}

    @cached_property
    def levels(self) -> dict[str, str]:
        """What its codes mean, by `value_key`: its Levels, or a legend such as 1=male."""
        listed = self.entry.get("levels")
        if not isinstance(listed, dict):
            listed = dict(_LEGEND.findall(f"{self.name}; {self.entry.get('description', '')}"))
        texts = {
            code: str((text.get("Description") if isinstance(text, dict) else text) or "").strip()
            for code, text in listed.items()
        }
        if all(text.isdecimal() and as_number(code) is None for code, text in texts.items()):
            texts = {text: code for code, text in texts.items()}  # Written the other way round.
        return {value_key(code): text for code, text in texts.items() if text}


class Sheet:
    """A recoded table, and every decision about it. The steps of reading fill these in."""

    # For each row: its id, its person and its session.
    ids: list[str]
    people: list[str]
    sessions: list[str | None]
    # For each pair of a scan and a row about it: both positions, whether the row is about that
    # visit and not only about the person, and the row's facts under the scan's position.
    scans: np.ndarray
    rows: np.ndarray
    is_of_visit: np.ndarray
    facts: pd.DataFrame

    def __init__(self, table: Table, said: Statements, notices: Notices) -> None:
        self.table, self.source, self.said, self.notices = table, table.source, said, notices
        self.cells, names = table.cells.reset_index(drop=True), table.cells.columns.tolist()
        self.columns = [Column(self, at, name) for at, name in enumerate(names)]
        proposed = propose(names, said.columns)
        self.roles = {role: [self.columns[at] for at in proposed.get(role, [])] for role in ROLES}
        for name, new in said.recode.items():
            for at in columns_named(name, names, proposed):
                keys = (old := self.columns[at].cells.astype(object)).map(value_key)
                self.cells.isetitem(at, old.mask(keys.isin(list(new)), keys.map(new)))
        self.sidecar = {name_key(name): entry for name, entry in table.sidecar.items()}
        self.unsound = list(table.unsound)
        for column in self.roles["age"] if table.is_text else ():
            if unit := meaning(column.cells[0], *UNITS):  # A row of units under the header.
                self.sidecar.setdefault(name_key(column.name), {"Units": unit})
                self.unsound.append(0)

        self.choices: list[Choice] = []
        self.labels: dict[str, pd.Series] = {}
        """Each row's label in each role."""
        self.ages: dict[str, pd.Series] = {}
        """Each row's years, by the time that they are of."""
        self.session_ages: dict[str, pd.Series] = {}
        """The same from the columns that are named after a session, by its `session_key`."""
        self.listed_visits: Mapping[int, set[str | None]] = {}
        """For each scan, the `session_key`s in its person's rows."""
        self.unscanned: Mapping[str, bool] = {}
        """For each person in a participants table, whether they have no scan."""

    def is_stated(self, *roles: str) -> bool:
        """Whether the table has the column that the user named for any of these roles."""
        named = {name_key(self.said.columns.get(role, "")) for role in roles} - {""}
        return any(name_key(each.name) in named for role in roles for each in self.roles[role])

    def reason(self, *roles: str) -> str:
        return STATED if self.is_stated(*roles) else BY_NAME

    def choose(self, role: str, name: str, reason: str, **more: Any) -> None:
        self.choices.append(Choice(role, self.source, name, reason, **more))

    def tell(self, text: str) -> None:
        self.notices.add(f"{self.source}: {text}")

    def blank(self, rows: Collection[int]) -> None:
        if rows:
            self.cells = self.cells.drop(rows).reindex(
                self.cells.index, fill_value="" if self.table.is_text else np.nan
            )

    def given(self, role: str) -> list[str | None]:
        labels = self.labels.get(role, [None] * len(self.cells))
        return [each if isinstance(each, str) else None for each in labels]

    def pair(self, facts: pd.DataFrame, pairs: Sequence[tuple[int, int, bool]]) -> None:
        self.scans, self.rows, is_of_visit = np.array(pairs, dtype=int).reshape(-1, 3).T
        self.is_of_visit, self.facts = is_of_visit.astype(bool), self.by_scan(facts)

    def by_scan(self, by_row: pd.Series | pd.DataFrame) -> Any:
        return by_row.iloc[self.rows].set_axis(self.scans)
