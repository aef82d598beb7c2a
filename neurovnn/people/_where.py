"""The row filter: which scans, and which rows of a table, have the values that the user wants."""

from collections.abc import Hashable, Sequence
from itertools import compress

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.exceptions import InputError
from neurovnn.people._cells import as_label, decoded, labels_in, name_key, value_key
from neurovnn.people._ids import session_key
from neurovnn.people._inputs import Conditions
from neurovnn.people._labels import as_sex
from neurovnn.people._reading import Choice
from neurovnn.people._sites import PARTED_BY
from neurovnn.people._words import propose


def meets(facts: pd.DataFrame, choices: Sequence[Choice], where: Conditions) -> np.ndarray:
    """The rows that meet the conditions on those columns that the table has."""
    keep = np.ones(len(facts), dtype=bool)
    for name, values in where:
        if (column := _column(name, facts, choices)) is not None:
            keep &= np.any([_has(facts[column], value, choices) for value in values], axis=0)
    return keep


def without_rivals(is_wanted: np.ndarray, ids: Sequence[Hashable]) -> np.ndarray:
    """All rows but the unwanted ones that share an id with a wanted one."""
    served = set() if is_wanted.all() else set(compress(ids, is_wanted))
    return is_wanted | np.array([name not in served for name in ids], dtype=bool)


def wanted_scans(
    people: pd.DataFrame,
    choices: Sequence[Choice],
    filters: Sequence[tuple[Conditions, np.ndarray]],
    notices: Notices,
) -> np.ndarray:
    """The scans that meet each filter whose mask they are in. Tells of values that none has."""
    keep, misses = np.ones(len(people), dtype=bool), []
    for where, mask in filters:
        for name, values in where:
            facts = people[mask].assign(scan=people.index[mask])
            if (column := _column(name, facts, choices)) is None:
                raise InputError(
                    f"Scans were to be chosen by {name!r}, but no table has the column {name!r}. "
                    f"The columns are {some(facts.columns, 10)}."
                )
            cells = facts[column]
            found = {value: _has(cells, value, choices) for value in values}
            keep[mask] &= np.any(list(found.values()), axis=0)
            seen = some(sorted(set(labels_in(cells.unique()))), 10)
            unmet = (value for value in values if not found[value].any())
            misses += [f"No scan has {name} = {value}; the values are {seen}." for value in unmet]
            if None not in values and (n_unknown := int(cells.isna().sum())):
                notices.add(
                    f"{name} is unknown for {n_unknown} of {len(cells)} scans, which were left "
                    f"out: {some(cells.index[cells.isna()])}."
                )
    if not keep.any():
        raise InputError(" ".join(misses) or "No scan meets all the conditions of the row filter.")
    for text in misses:
        notices.add(text)
    return keep


def _column(name: str, facts: pd.DataFrame, choices: Sequence[Choice]) -> str | None:
    """The column of that name, or the role's that it has become."""
    same = [each for each in facts if name_key(each) == name_key(name)]
    roles = [each.role for each in choices if name_key(each.column) == name_key(name)]
    names = [name, *same, *roles, *propose([name], {})]
    return next((each for each in names if each in facts), None)


def _has(cells: pd.Series, value: str | None, choices: Sequence[Choice]) -> np.ndarray:
    """Where the cells have the value, or the word that it is a code for."""
    role = cells.name

    def key(label: object) -> object:
        text = as_label(label) or ""
        if role == "session":
            return session_key(text)
        if role == "participant_id":
            return text.casefold()
        return value_key(as_sex(text) if role == "sex" else text)

    words = [each.levels.get(value_key(value), value) for each in choices if each.role == role]
    wanted = {key(each) for each in [value, *words] if each is not None}

    def is_wanted(label: str) -> bool:
        parts = label.split(PARTED_BY) if role == "site" else []
        return any(key(each) in wanted for each in [label, *parts])

    found = decoded(cells, is_wanted)
    return (found.eq(True) | (found.isna() & (value is None))).to_numpy()
