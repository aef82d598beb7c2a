"""The row filter: which scans, and which rows of a table, have the values that the user wants."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.cohort import as_label, as_number, name_key, role_candidates, session_key, tidy_labels
from neurovnn.exceptions import InputError

Where = Mapping[str, object]
Decode = Callable[[pd.DataFrame], pd.DataFrame]


def check_where(where: Where | None) -> dict[str, list[str | None]]:
    """Each column's values as text, with None for a missing one."""
    if where is not None and not isinstance(where, Mapping):
        raise InputError(f'where must be a dictionary such as {{"qc": "pass"}}; got {where!r}.')
    checked = {}
    for name, given in (where or {}).items():
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        values = list(given) if is_list else [given]  # type: ignore[call-overload]
        if not values or not all(value is None or np.isscalar(value) for value in values):
            raise InputError(f"where needs a value or a list of values for {name}; got {given!r}.")
        checked[str(name)] = [as_label(value) for value in values]
    return checked


@dataclass
class Filter:
    """Conditions that must all hold, and the values that the scans were seen to have."""

    conditions: list[tuple[str, list[str | None]]]
    columns: Mapping[str, str]
    decode: Decode
    seen: dict[str, dict[Hashable, str]] = field(default_factory=lambda: defaultdict(dict))

    def rows(self, table: pd.DataFrame) -> np.ndarray:
        """The rows that meet the conditions on those columns that the table has."""
        keep = np.ones(len(table), dtype=bool)
        for name, values in self.conditions:
            if (column := self._column(name, table)) is not None:
                wanted = set().union(*(self._spellings(value, column) for value in values))
                keep &= np.array([key in wanted for key in _keys(table[column])], dtype=bool)
        return keep

    def without_rivals(self, table: pd.DataFrame, ids: Sequence[Hashable]) -> np.ndarray:
        """All rows but the unwanted ones that share an id with a wanted one."""
        keep = self.rows(table)
        served = {name for name, is_kept in zip(ids, keep, strict=True) if is_kept}
        return keep | np.array([name not in served for name in ids], dtype=bool)

    def scans(self, covariates: pd.DataFrame, source: str, notices: Notices) -> np.ndarray:
        """The scans to keep. Every column must exist by now."""
        for name, values in self.conditions:
            if (column := self._column(name, covariates)) is None:
                raise InputError(
                    f"{source}: no table has the column {name!r}, by which scans were to be "
                    f"chosen. The columns are {some(covariates.columns, 10)}."
                )
            cells = covariates[column]
            self.seen[name].update(zip(_keys(cells), map(str, map(as_label, cells)), strict=True))
            for value in values:  # A code counts as seen where its word is.
                if self._spellings(value, column) & self.seen[name].keys():
                    self.seen[name].setdefault(("asked", value), "")
            if None not in values and (n_unknown := int(cells.isna().sum())):
                notices.add(
                    f"{name} is unknown for {n_unknown} of {len(cells)} scans, which were left "
                    f"out: {some(cells.index[cells.isna()])}."
                )
        return self.rows(covariates)

    def _column(self, name: str, table: pd.DataFrame) -> str | None:
        """The column of that name, or the role's that it has become."""
        same = [each for each in table if name_key(each) == name_key(name)]
        roles = [role for role in role_candidates([name], self.columns) if role in table]
        return name if name in table else next(iter(same + roles), None)

    def _spellings(self, value: str | None, column: str) -> set[Hashable]:
        asked = pd.DataFrame({column: [value]}, dtype=object)
        return {*_keys(asked[column]), *_keys(self.decode(asked)[column])}


def unmet(
    conditions: Iterable[tuple[str, list[str | None]]], seen: Mapping[str, Mapping[Hashable, str]]
) -> list[str]:
    """A sentence for each value that no scan has, as a misspelt one does not."""
    return [
        f"No scan has {name} = {value}; the values are "
        f"{some(sorted(text for key, text in seen[name].items() if key and text), 10)}."
        for name, values in conditions
        for value in values
        if name in seen and ("asked", value) not in seen[name]
    ]


def _keys(cells: pd.Series) -> list[Hashable]:
    labels = tidy_labels(cells, str(cells.name)).tolist()
    keys = {label: _key(label, cells.name) for label in set(labels) if isinstance(label, str)}
    return [keys.get(label) for label in labels]


def _key(label: str, column: object) -> str | None:
    if column == "session":
        return session_key(label)
    number = None if column == "participant_id" else as_number(label)
    return label.casefold() if number is None or np.isnan(number) else f"{number:.15g}"
