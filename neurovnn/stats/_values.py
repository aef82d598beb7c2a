"""Users' columns of groups, scores and covariates, as numbers or categories."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import counted, some, warn
from neurovnn.cohort import group_labels
from neurovnn.exceptions import DataWarning, InputError

EVERYONE, UNKNOWN = "all", "unknown"
# Such as 88 and 9999, and those just under the nines, with which NACC and surveys give a reason.
_HIGH = [int(digit * count) for digit in "789" for count in range(2, 7)]
_HIGH += [10**count - below for count in range(2, 7) for below in range(2, 6)]
_CODES = [*_HIGH, *(-code for code in _HIGH), -1, -4, -7, -8, -9]
_FAR, _FEWEST_OTHERS = 3, 5  # SDs beyond all other values; and how many of those there must be
_MOST_NUMBERED_CATEGORIES = 6
_NUMBERED = r"(?i)\W*((jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\W+)?\d"


def labels_of(people: pd.DataFrame, column: str, missing: str | None = UNKNOWN) -> np.ndarray:
    cells = people.get(column, pd.Series(None, people.index)).astype(object)
    return np.where(cells.isna(), np.array(missing, object), cells.map(str).to_numpy(object))


def groups_of(people: pd.DataFrame, missing: str | None = None) -> np.ndarray:
    """Each scan's group as text; EVERYONE if nobody has one."""
    return labels_of(people, "group", missing if group_labels(people) else EVERYONE)


def with_persons_sex(people: pd.DataFrame) -> pd.DataFrame:
    """A sex that is given at only some of a person's visits holds at the others too."""
    if "sex" not in people:
        return people
    known = people["sex"].groupby(people["participant_id"].to_numpy()).transform("first")
    return people.assign(sex=people["sex"].where(people["sex"].notna(), known.to_numpy()))


def checked_columns(argument: str, names: str | Sequence[str], people: pd.DataFrame) -> list[str]:
    if not isinstance(names, str | list | tuple | pd.Index):
        raise InputError(f"{argument} must list column names; got {type(names).__name__}.")
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if not isinstance(name, str) or name not in people:
            raise InputError(
                f"{name!r}, among the {argument}, is not a column of the participants. They have "
                f"{some(people.columns, 15)}."
            )
        if name in ("group", "participant_id"):
            raise InputError(f"{name} cannot be among the {argument}. Leave it out.")
        if argument == "scores" or not holds_categories(people[name]):
            as_numbers(people[name])
    return list(dict.fromkeys(names))


def as_numbers(cells: pd.Series) -> np.ndarray:
    """A column as floats, with dates as years, and NaN where missing. Text is refused."""
    if pd.api.types.is_datetime64_any_dtype(cells):
        cells = (cells - cells.min()) / pd.Timedelta(days=365.25)
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (bad := cells.notna().to_numpy() & ~np.isfinite(numbers)).any():
        raise InputError(
            f"The column {cells.name} must hold numbers, but has "
            f"{some(map(repr, map(str, cells[bad].unique())), 3)}. Write plain numbers, with no "
            "units or thousands separators, and dates as years. Leave unknown ones empty, and "
            "start the name of a category with a letter."
        )
    return numbers


def holds_categories(cells: pd.Series) -> bool:
    """A stray "n.d.", a unit or a date must not turn a measurement into a hundred categories."""
    if cells.name in ("sex", "site") or isinstance(cells.dtype, pd.CategoricalDtype):
        return True
    given = cells.dropna()
    if given.empty or pd.to_numeric(given, errors="coerce").notna().mean() > 0.5:
        return False
    count, is_numbered = given.nunique(), given.astype(str).str.match(_NUMBERED).mean() > 0.5
    return bool(count <= _MOST_NUMBERED_CATEGORIES or not (is_numbered or count > len(given) / 2))


def without_codes(people: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Empty the cells that hold a usual code for "missing", far from the column's other values."""
    people = people.copy(deep=False)
    for name in names:
        if name == "age" or holds_categories(people[name]):
            continue
        values = as_numbers(people[name])
        is_code = np.isin(values, _CODES)
        if len(rest := values[~is_code & ~np.isnan(values)]) >= _FEWEST_OTHERS:
            beyond = np.maximum(values - rest.max(), rest.min() - values)
            is_code &= (beyond > _FAR * max(rest.std(), 1)) | ((values < -1) & (rest.min() >= 0))
            if is_code.any():
                codes = some(f"{code:g}" for code in np.unique(values[is_code]))
                warn(
                    f"In {name}, {codes} was read as a code for a missing value, in "
                    f"{counted(int(is_code.sum()), 'scan')}. The other values run from "
                    f"{rest.min():g} to {rest.max():g}.",
                    DataWarning,
                )
                values = np.where(is_code, np.nan, values)
        people[name] = values
    return people
