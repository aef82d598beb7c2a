"""What has been decided of a table: the role of each column, and whose each row is."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from neurovnn.people._ids import person_of, session_key
from neurovnn.people._inputs import Table

STATED, BY_NAME = "you named it", "by its name"


@dataclass(frozen=True, eq=False)
class Choice:
    """One column in one role."""

    role: str
    table: str
    column: str
    reason: str
    decoding: str = ""
    values: pd.Series = None
    """Each row's value, decoded. A choice that only explains has none."""
    at: int | None = None
    """The column's position, if it gives up its own name for the role's."""
    levels: Mapping[str, object] = field(default_factory=dict)
    """The label that each code became, by its `value_key`."""
    when: str = ""
    """For an age: the time that it is of."""
    session: str | None = None
    """For an age: the `session_key` of the only scans that it is for."""


@dataclass
class Scans:
    """What the thickness files of one source say of each scan."""

    ids: list[str]
    people: list[str]
    sessions: list[str | None]
    pattern: re.Pattern[str] | None = None
    """The user's pattern, whose first group is a person's id."""
    prefix: str = ""
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)
    """For a thickness table's counter, by its `name_key`: the scan or person behind each number."""

    @cached_property
    def names(self) -> list[str]:
        """The ids as the cohort has them."""
        return [self.prefixed(name) for name in self.ids] if self.prefix else self.ids

    @cached_property
    def keys(self) -> list[str | None]:
        return [session_key(session) for session in self.sessions]

    def prefixed(self, name: str) -> str:
        # Inside a BIDS label, so that the id still tells people apart when it is read back.
        return f"sub-{self.prefix}{name[4:]}" if name.startswith("sub-") else self.prefix + name

    def person_of(self, name: str) -> str:
        found = self.pattern and self.pattern.search(name)
        return found[1] if found and found[1] else person_of(name)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A table, the choices made in it, and the pairs of a scan and a row that is about it."""

    table: Table
    choices: list[Choice]
    facts: pd.DataFrame
    """Its rows, with each role but the age under the role's name, and then the other columns."""
    people: list[str]
    """Whom each row is about."""
    scans: np.ndarray
    rows: np.ndarray
    is_of_visit: np.ndarray
    """Whether a pair's row is about that visit, and not only about the person."""
    visits: Mapping[int, set[str | None]] = field(default_factory=dict)
    """For each scan whose person has rows with a session, those rows' `session_key`s."""
    unscanned: Mapping[str, bool] = field(default_factory=dict)
    """For each person listed, whether they have no scan."""

    def by_scan(self, values: pd.Series, pairs: np.ndarray | slice = slice(None)) -> pd.Series:
        """The rows' values, indexed by scan."""
        return values.iloc[self.rows[pairs]].set_axis(self.scans[pairs])
