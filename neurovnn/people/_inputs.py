"""What is read: tables as they were written, and what the user has said of them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from neurovnn.exceptions import InputError
from neurovnn.people._cells import as_label, as_number, name_key, value_key

ROLES = ("participant_id", "scan", "age", "sex", "site", "group", "session", "family")
ID_ROLES = ("scan", "participant_id")

_LEGEND = re.compile(r"(?<![\w.])(-?\d+) *= *([^=]+?)(?= +-?\d+ *=|[),;]|\.?$)")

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

    def column(self, at: int) -> pd.Series:
        return self.cells.iloc[:, at]

    def said_of(self, name: object) -> dict[str, Any]:
        """The sidecar's entry for a column, with its keys in lower case."""
        entry: Any = next(
            (v for key, v in self.sidecar.items() if name_key(key) == name_key(name)), {}
        )
        entry = entry if isinstance(entry, dict) else {"description": entry}
        return {key.casefold(): value for key, value in entry.items() if value}

    def levels(self, name: object) -> dict[str, str]:
        """What a column's codes mean, by `value_key`: its Levels, or a legend such as 1=male."""
        said = self.said_of(name)
        listed = said.get("levels")
        if not isinstance(listed, dict):
            listed = dict(_LEGEND.findall(f"{name}; {said.get('description', '')}"))
        texts = {
            code: str((text.get("Description") if isinstance(text, dict) else text) or "").strip()
            for code, text in listed.items()
        }
        if all(text.isdecimal() and as_number(code) is None for code, text in texts.items()):
            texts = {text: code for code, text in texts.items()}  # Written the other way round.
        return {value_key(code): text for code, text in texts.items() if text}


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
