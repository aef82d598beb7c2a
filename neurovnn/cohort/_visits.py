"""The age at each visit, where tables give it by session or as time since the baseline."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import Notices
from neurovnn.cohort._ages import (
    BASELINE_AGE,
    FILLER,
    MAX_AGE,
    PER_YEAR,
    UNITS,
    age_kind,
    name_words,
    unit_in_name,
)
from neurovnn.cohort._cells import name_key
from neurovnn.cohort._ids import session_key

_SAME_AGE_WITHIN = 1e-3
_COUNTED = re.compile(r"(session|ses|s|visit|vis|v|timepoint|time|tp|t|wave|w|instance|i|)(\d+)")
_FIRST = re.compile(r"baseline.*|screening|sc|scmri|pre|test|initial")
_LATER = re.compile(r".*follow.*|post\d*|retest|rescan|(m|months?|y|years?)[1-9]\d*")
_OF_THE_SCAN = re.compile(rf"{FILLER}|mri|mr|scan|assessment")
_SINCE = re.compile(
    r"(?:time|t|interval|delay)?(?:in)?(?:(?:since|from|after|post)?(?:baseline|bl|base|entry|"
    r"enroll?ment|first(?:scan|visit|mri|session)?|(?:scan|visit|ses|session)0?1)|elapsed|"
    r"followup|fu|tovisit|interval|delay)(?:time)?(?:in)?"
)
_MAY_NAME_A_UNIT = re.compile("|".join(word for word in UNITS if len(word) > 1), re.IGNORECASE)
_BARE = re.compile(r"(?:time|visit|study|scan|session)?(?:in)?")
# ADNIMERGE's age is that at baseline on every row.
_BESIDE_A_BASELINE_AGE = {"yearsbl", "monthbl"}


def is_later(key: str | None, own: Collection[str | None], everyones: Collection[str]) -> bool:
    """Whether a `session_key` shows that the visit is not the person's first."""
    if key is None or _FIRST.fullmatch(key):
        return False
    if _LATER.fullmatch(key) or any(other and _FIRST.fullmatch(other) for other in own):
        return True
    if not (counted := _COUNTED.fullmatch(key)):
        return any(other and other < key for other in own)
    prefix, number = counted[1], int(counted[2])
    if number < 100:  # Larger numbers are dates or days.
        return number > (0 if f"{prefix}0" in everyones else 1)
    others = (_COUNTED.fullmatch(other or "") for other in own)
    return any(other and int(other[2]) < number for other in others)


def session_in_name(name: object) -> str | None:
    """The `session_key` in the name of a column of ages such as age_ses02 or followup_age."""
    if "age" not in str(name).casefold():
        return None
    words = name_words(re.sub(r"(?i)^age(?=[a-z]+\d)", "age_", str(name)))
    if "age" not in words:
        return None
    if unit_in_name(name):
        last = max((at for at, word in enumerate(words) if word in UNITS), default=None)
        words = [word for at, word in enumerate(words) if at != last]
    kept = [word for word in words if word != "age" and not _OF_THE_SCAN.fullmatch(word)]
    return session_key("".join(kept)) if kept else None


def ages_by_session(table: pd.DataFrame, keys: Sequence[str | None]) -> pd.DataFrame:
    """The ages in a table with one column per session, in years, under the scans' `keys`."""
    columns = {
        key: pd.to_numeric(table[name], errors="coerce") / PER_YEAR[unit_in_name(name) or "y"]
        for name in table
        if (key := session_in_name(name))
    }
    sessions = set(filter(None, keys))
    theirs, ours = _by_number(columns), _by_number(sessions)
    is_counted_alike = (0 in theirs) == (0 in ours) or any("instance" in key for key in columns)
    if columns.keys() == {"baseline", "followup"} and ours.keys() in ({0, 1}, {1, 2}):
        columns |= {ours[min(ours)]: columns["baseline"], ours[max(ours)]: columns["followup"]}
    found = {}
    for key in sorted(sessions):
        counted, column = _COUNTED.fullmatch(key), columns.get(key)
        # age_t1 is session 1 only if both count from the same number.
        if column is None and counted and is_counted_alike:
            column = columns.get(theirs.get(int(counted[2]), ""))
        if column is not None and not _is_squared_age(column, table):
            found[key] = column.where(column.between(0, MAX_AGE, inclusive="right"))
    return pd.DataFrame(found, index=table.index, dtype=float)


def _by_number(keys: Collection[str]) -> dict[int, str]:
    return {int(counted[2]): key for key in keys if (counted := _COUNTED.fullmatch(key))}


def counterparts(ours: set[str], theirs: set[str]) -> dict[str, str]:
    """A table's `session_key` for each of the scans' that it lacks, where only one can be meant."""
    mine, other = _by_number(ours), _by_number(theirs)
    is_renamed = mine.keys() == other.keys() and len(ours) == len(mine) == len(theirs)
    if is_renamed and ours.isdisjoint(theirs):
        return {key: other[number] for number, key in mine.items()}
    # ADNI scans people at screening, and lists that scan under their baseline.
    screening = ours & {"sc", "scmri"} - theirs
    return dict.fromkeys(sorted(screening), "baseline") if "baseline" in theirs else {}


def _is_squared_age(column: pd.Series, table: pd.DataFrame) -> bool:
    """age2 is often a term for a regression, centred or not."""
    apart = (column - table["age"]).abs() if "age" in table else column * 0
    return bool(apart.median() > 25) if apart.notna().any() else False


def names_a_session(name: object) -> bool:
    """Whether a column's name, without the scans to compare with, is that of one session's age."""
    key = session_in_name(name) or ""
    is_counted = _COUNTED.fullmatch(key) and len(name_words(name)) > 2
    return bool(is_counted or _LATER.fullmatch(key))


def elapsed_years(table: pd.DataFrame, people: Sequence[str]) -> pd.Series | None:
    """The column of time since each person's first visit, in years, if the table has one."""
    found: list[tuple[int, int, int, pd.Series]] = []
    for name in table:
        if not _MAY_NAME_A_UNIT.search(str(name)):
            continue
        words = name_words(name)
        units = [word for word in words if word in UNITS and len(word) > 1]
        if len(units) != 1 or table[name].dtype.kind not in "if":
            continue
        rest = "".join(word for word in words if word != units[0])
        years = table[name] / PER_YEAR[UNITS[units[0]]]
        if _SINCE.fullmatch(rest):
            found.append((0, -years.nunique(), len(found), years))
        elif _BARE.fullmatch(rest):  # Years of education do not start at zero, and then grow.
            spans = years.groupby(np.asarray(people)).agg(["min", "max"])
            starts = spans["min"][spans["max"] > spans["min"]]
            if len(starts) and (starts == 0).mean() >= 0.5:
                found.append((1, -years.nunique(), len(found), years))
    return min(found)[-1] if found else None


def add_elapsed(
    table: pd.DataFrame,
    people: Sequence[str],
    source: str,
    notices: Notices,
    *,
    is_baseline: bool = False,
) -> pd.DataFrame:
    """Add the time since baseline to an age that is the baseline's, or that only it has."""
    if "age" not in table or (years := elapsed_years(table, people)) is None:
        return table
    ages, by = table["age"].astype(float), np.asarray(people)
    both = pd.DataFrame({"age": ages, "years": years}).where(ages.notna() & years.notna())
    spans = both.groupby(by).max() - both.groupby(by).min()
    stands_still = spans["age"][spans["years"] > 0] < _SAME_AGE_WITHIN
    stated = [name for name in table if age_kind(name_key(name)) == "baseline"]
    if stated:
        is_baseline = BASELINE_AGE in table and table[BASELINE_AGE].astype(float).equals(ages)
    elif len(stands_still):
        is_baseline = bool(stands_still.mean() >= 0.9)
    elif name_key(years.name) in _BESIDE_A_BASELINE_AGE:
        is_baseline = True
    elif not is_baseline and (both["years"] > 0).any():
        notices.add(
            f"{source}: the age was taken as that at the scan. If it is the age at baseline, name "
            f"its column {BASELINE_AGE}, and {years.name} will be added to it."
        )

    first = (ages if is_baseline else ages - years).groupby(by).transform("first")
    if is_baseline:
        first = ages.fillna(first)
        # Without a time, only a person's one row can still be the baseline.
        is_alone = ~pd.Series(by, table.index).duplicated(keep=False)
        visits = (first + years).fillna(ages.where(is_alone))
    else:
        visits = ages.fillna(first + years)
    if np.allclose(visits, ages, equal_nan=True):
        return table
    notices.add(f"{source}: each visit's age is the age at baseline plus {years.name}.")
    return table.assign(age=visits, **({} if stated else {BASELINE_AGE: first}))
