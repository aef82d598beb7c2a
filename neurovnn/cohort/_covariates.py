"""Finding the age, sex, site, group and session among a table's columns, and tidying them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, counted, some
from neurovnn.atlas import words_of
from neurovnn.cohort._cells import MISSING_CODE, as_label, as_number
from neurovnn.exceptions import InputError

MAX_AGE = 120
# In order of preference, without case or punctuation.
_SPELLINGS = {
    "scan": "scan scanid image imageid imagename filename names",
    "participant_id": "participantid subjectid subjid subid participant subject subj sub id "
    "patientid patient ptid eid srcsubjectid subjects",
    "age": "age ageyears ageyear ageyrs ageyr agey ageinyears ageatscan scanage agescan ageatmri "
    "ageinyrs agemri mriage ageatscanyears ageatscanyrs ageatmriyears ageatvisit ageatscanmonths "
    "agemonths ageinmonths agemo ageweeks agedays ageindays interviewage",
    "sex": "sex gender ptgender sexatbirth biologicalsex sexid mf sexmf gendermf",
    "site": "site siteid sitename scansite centre center scanner",
    "group": "group diagnosis dx dxgroup researchgroup",
    "session": "session sessionid ses visit visitid timepoint viscode wave",
}
ROLES = tuple(_SPELLINGS)
ID_ROLES = ("scan", "participant_id")
LABEL_ROLES = ("sex", "site", "group", "session")
_PER_YEAR = {"y": 1, "m": 12, "w": 365.25 / 7, "d": 365.25}
_UNIT = r"(y(?:ears?|rs?|o)?|m(?:onths?|os?)?|w(?:eeks?|ks?)?|d(?:ays?)?)"
_AGE = re.compile(rf"(>=?|≥)?\s*([\d.,]+)\s*(\+)?\s*{_UNIT}?(?: old)?", re.IGNORECASE)
_SEXES = {
    **dict.fromkeys(("f", "female", "woman", "women", "girl", "w"), "female"),
    **dict.fromkeys(("m", "male", "man", "men", "boy"), "male"),
    **dict.fromkeys(("o", "other", "intersex", "nonbinary", "non-binary"), "other"),
    **dict.fromkeys(("u", "unknown", "missing", "none")),
}


def name_key(name: object) -> str:
    """A name without case, punctuation, or a legend as in "Sex (1=m, 2=f)"."""
    text = str(name)
    return "".join(words_of(text.partition("(")[0] if "=" in text.partition("(")[2] else text))


def check_columns(columns: Mapping[str, str] | None) -> dict[str, str]:
    if columns is not None and not isinstance(columns, Mapping):
        raise InputError(f'columns must be a dictionary such as {{"age": "AGE"}}; got {columns!r}.')
    named = {"participant_id" if role == "id" else role: n for role, n in (columns or {}).items()}
    if unknown := [role for role in named if role not in ROLES]:
        raise InputError(f"A column's role is one of {', '.join(ROLES)}; got {unknown[0]!r}.")
    return named


def role_candidates(header: Sequence[object], columns: Mapping[str, str]) -> dict[str, list[int]]:
    """For each role, the columns that could fill it, best first."""
    keys = [name_key(name) for name in header]
    claimed = {name_key(name) for name in columns.values()}
    found = {}
    for role, spellings in _SPELLINGS.items():
        wanted = [key for key in spellings.split() if key not in claimed]
        # Ids and sessions join tables, which may each name them in their own way.
        if role in columns and (
            name_key(columns[role]) in keys or role not in (*ID_ROLES, "session")
        ):
            wanted = [name_key(columns[role])]
        if positions := [at for want in wanted for at, key in enumerate(keys) if key == want]:
            found[role] = positions
    return found


def tidy(
    table: pd.DataFrame,
    roles: Mapping[str, Sequence[int]],
    source: str,
    notices: Notices,
    age_unit: str | None = None,
) -> pd.DataFrame:
    """Give the best candidate for each role that role's name and form; keep the other columns."""
    tidied: dict[object, pd.Series] = {}
    for role, (best, *others) in roles.items():
        name, cells = table.columns[best], table.iloc[:, best]
        rivals = [at for at in others if not table.iloc[:, at].equals(cells)]
        if any(name_key(table.columns[at]) == name_key(name) for at in rivals):
            raise InputError(f"{source} has two different columns named {name}. Keep one.")
        if rivals and role not in ID_ROLES and (role == "age" or name != role):
            notices.add(
                f"{source}: took {name} as the {role}, not {some(table.columns[rivals])}. "
                f"Choose another with --column {role}=NAME."
            )
        if role == "age":
            tidied[role] = tidy_ages(cells, f"{source}, column {name}", notices, age_unit)
        else:
            tidied[role] = tidy_labels(cells, role)
    used = {positions[0] for positions in roles.values()}
    coded = []
    for at, name in enumerate(table.columns):
        cells = table.iloc[:, at]
        is_coded = cells.isin([MISSING_CODE, str(MISSING_CODE), f"{MISSING_CODE}.0"])
        if is_coded.any():
            coded.append(name)
            cells = cells.mask(is_coded)
        if at not in used:
            while name in tidied or name in ROLES[1:]:
                name = f"{name}_other"
            tidied[name] = cells
    if coded:
        notices.add(f"{source}: {MISSING_CODE} was read as missing in {some(coded)}.")
    return pd.DataFrame(tidied, index=table.index)


def tidy_labels(cells: pd.Series, role: str) -> pd.Series:
    labels = [as_label(cell) for cell in cells.tolist()]
    if role == "sex":
        labels = [label and _SEXES.get(label.casefold(), label) for label in labels]
    missing = (None, str(MISSING_CODE))
    values = [np.nan if label in missing else label for label in labels]
    return pd.Series(values, index=cells.index, dtype=object)


def tidy_ages(cells: pd.Series, place: str, notices: Notices, unit: str | None) -> pd.Series:
    default = _unit_of(str(cells.name), unit, place)
    ages = np.full(len(cells), np.nan)
    capped, unreadable = [], []
    for row, cell in enumerate(cells):
        text = as_label(cell) or ""
        if default == "d" and re.fullmatch(r"[1-9]\d?[.,]\d{3}", str(cell).strip()):
            raise InputError(f"{place}: {cell} days is ambiguous. Write no thousands separators.")
        if (number := as_number(text)) is not None:
            ages[row] = np.nan if number == MISSING_CODE else number / _PER_YEAR[default]
        elif (parts := _AGE.fullmatch(text)) and (number := as_number(parts[2])) is not None:
            ages[row] = number / _PER_YEAR[(parts[4] or default)[0].lower()]
            capped += [text] * bool(parts[1] or parts[3])
        else:
            unreadable.append(text)
    impossible = (ages <= 0) | (ages > MAX_AGE)
    bad = unreadable + [str(cell) for cell in cells[impossible]]
    ages[impossible] = np.nan
    if len(bad) > np.isfinite(ages).sum():
        raise InputError(
            f"{place}: {some(dict.fromkeys(bad), 3)} cannot be ages in years. Give each age as one "
            "number. For months, weeks or days, name the column age_months, age_weeks or "
            "age_days, or set Units in the table's .json file."
        )
    if bad:
        notices.add(
            f"{place}: {counted(len(bad), 'value')} cannot be an age in years and "
            f"counted as unknown: {some(dict.fromkeys(bad))}."
        )
    if capped:
        notices.add(
            f"{place}: {counted(len(capped), 'capped age')} ({some(dict.fromkeys(capped))}) taken "
            "at the cap. The true ages may be higher, and their gaps then too large."
        )
    if default != "y":
        long_name = {"m": "months", "w": "weeks", "d": "days"}[default]
        notices.add(f"{place}: ages were converted from {long_name} to years.")
    return pd.Series(ages, index=cells.index)


def _unit_of(name: str, stated: str | None, place: str) -> str:
    """The first letter of the unit that the sidecar or else the column's name gives."""
    if stated:
        if not (unit := re.fullmatch(rf"{_UNIT}(?: old)?|\({_UNIT}\)", stated.strip().lower())):
            raise InputError(
                f"{place}: the .json file gives the Units as {stated!r}. "
                "Use year, month, week or day."
            )
        return (unit[1] or unit[2])[0]
    # The NIMH Data Archive defines interview_age in months.
    key = name_key(name).replace("interviewage", "months")
    named = re.search(r"months?|mos?$|weeks|days", key)
    return named[0][0] if named else "y"


def is_age_unit(cell: str) -> bool:
    return re.fullmatch(_UNIT, name_key(cell)) is not None


def unify_case(labels: pd.Series, notices: Notices) -> pd.Series:
    """Make "Control" and "control" one label, spelt the commoner way."""
    counts = Counter(labels.dropna())
    keys = {label: unicodedata.normalize("NFKC", label).casefold().rstrip(".") for label in counts}
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        usual.setdefault(keys[label], label)
    changed = {label: usual[key] for label, key in keys.items() if usual[key] != label}
    if not changed:
        return labels
    pairs = some(f"{old} as {new}" for old, new in changed.items())
    notices.add(f"Some {labels.name} labels are spelt in two ways: read {pairs}.")
    return labels.map(lambda label: changed.get(label, label))
