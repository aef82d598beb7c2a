"""What is read: tables as they were written, and what the user has said of them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from neurovnn._messages import some
from neurovnn.exceptions import InputError
from neurovnn.people._cells import as_label, value_key
from neurovnn.people._words import ROLES, columns_named, propose

Where = Mapping[str, object]
Recode = Mapping[str, Mapping[Any, object]]
Conditions = list[tuple[str, list[str | None]]]


@dataclass(frozen=True, eq=False)
class Table:
    """The columns of a table that are not regions, or the facts in files of one scan each."""

    source: str
    cells: pd.DataFrame
    """Indexed by line. Names may be empty or repeated."""
    kind: Literal["thickness", "frame", "participants", "sessions", "reports"] = "thickness"
    is_text: bool = True
    """Whether every cell is text as it stood in a file, and not yet a number."""
    decimal_commas: bool = False
    sidecar: Mapping[str, Any] = field(default_factory=dict)
    """The content of its BIDS sidecar."""
    path: str = ""
    """The file or folder that the user gave, which may hold several tables."""
    labels: Sequence[Mapping[str, str]] = ()
    """For each row, the session, site or group that was stated for its path."""
    scan_paths: Sequence[str] = ()
    """For each row, the path or name that stands for its scan if no column does."""
    id_columns: Sequence[int] = ()
    """The columns that the program which wrote the table heads as ids."""
    unsound: Sequence[int] = ()
    """The rows whose cells have slipped or are no scan's, of which only the id is read."""


@dataclass(frozen=True)
class Statements:
    """What the user, or a manifest, says of tables. It outranks all that they say themselves."""

    columns: Mapping[str, str] = field(default_factory=dict)
    recode: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For a column, the new text of each `value_key`."""
    where: Conditions = field(default_factory=list)
    id_pattern: re.Pattern[str] | None = None
    codes: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For a role, the word for each `value_key`."""
    defaults: Mapping[str, str] = field(default_factory=dict)
    group_by_site: Mapping[str, str] = field(default_factory=dict)
    id_prefix: str = ""


@dataclass(frozen=True)
class Source:
    """The tables that are read together: those of the plain paths, or one manifest's."""

    name: str
    thickness: Sequence[Table]
    tables: Sequence[Table] = ()
    said: Statements = field(default_factory=Statements)


def check_statements(
    columns: Mapping[str, str] | None = None,
    recode: Recode | None = None,
    where: Where | None = None,
    id_pattern: str | re.Pattern[str] | None = None,
) -> Statements:
    """The arguments of `load_cohort` and `Cohort`, checked and in one form."""
    named = _mapping("columns", columns, '{"age": "AGE"}')
    named = {"participant_id" if role == "id" else role: name for role, name in named.items()}
    if unknown := [role for role in named if role not in ROLES]:
        raise InputError(f"A column's role is one of {', '.join(ROLES)}; got {unknown[0]!r}.")
    example = '{"CDR": {0: "control", "": "control"}}'
    new = {
        str(name): value_map(_mapping("recode", values, example))
        for name, values in _mapping("recode", recode, example).items()
    }
    conditions = [
        (str(name), _wanted_values(name, given))
        for name, given in _mapping("where", where, '{"qc": "pass"}').items()
    ]
    return Statements(named, new, conditions, _compiled(id_pattern))


def check_named(said: Statements, tables: Sequence[Table], place: str = "") -> None:
    """Refuse a statement about a column or a value that is nowhere, as a misspelt one is."""
    frames = [table.cells for table in tables]
    for role, name in said.columns.items():
        if name and not any(columns_named(name, cells.columns, {}) for cells in frames):
            raise InputError(
                f"{place}No table has the column {name!r}, which was named as the {role}."
            )
    for name, new in said.recode.items():
        values = {
            value_key(cell)
            for cells in frames
            for at in columns_named(name, cells.columns, propose(cells.columns, said.columns))
            for cell in cells.iloc[:, at].unique()
        }
        if not values:
            raise InputError(f"No table has the column {name!r}, which was to be recoded.")
        if values.isdisjoint(new):
            has, asked = (some(sorted(key or "blank" for key in own), 10) for own in (values, new))
            raise InputError(f"{name} was to be recoded, but its values are {has}, not {asked}.")


def value_map(values: Mapping[Any, object]) -> dict[str, str]:
    """A new text for each `value_key`. A tuple of old values gives each of them the new one."""
    return {
        value_key(old): as_label(new) or ""
        for olds, new in values.items()
        for old in (olds if isinstance(olds, tuple) else [olds])
    }


def _mapping(name: str, given: object, example: str) -> Mapping[Any, Any]:
    if given is not None and not isinstance(given, Mapping):
        raise InputError(f"{name} must be a dictionary such as {example}; got {given!r}.")
    return given or {}


def _wanted_values(name: str, given: object) -> list[str | None]:
    values = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not values or not all(value is None or np.isscalar(value) for value in values):
        raise InputError(f"where needs a value or a list of values for {name}; got {given!r}.")
    return [as_label(value) for value in values]


def _compiled(pattern: str | re.Pattern[str] | None) -> re.Pattern[str] | None:
    if pattern is None:
        return None
    example = r"a regular expression whose first group is the id, such as IXI(\d+)"
    try:
        compiled = re.compile(pattern)
    except (re.error, TypeError) as error:
        raise InputError(f"id_pattern must be {example}; got {pattern!r} ({error}).") from error
    if not compiled.groups or not isinstance(compiled.pattern, str):
        raise InputError(f"id_pattern must be {example}; {compiled.pattern} has no brackets.")
    return compiled
