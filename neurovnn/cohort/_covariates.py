"""Finding the age, sex, site, group and session among a table's columns, and tidying them."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.cohort._ages import BASELINE_AGE, MAX_AGE, age_kind, are_age_bands, tidy_ages
from neurovnn.cohort._cells import MISSING_CODE, as_label, name_key
from neurovnn.cohort._ids import session_key
from neurovnn.cohort._visits import is_later
from neurovnn.exceptions import InputError

# In order of preference, without case or punctuation.
_SPELLINGS = {
    "scan": "scan scanid image imageid imagename filename names fsid",
    "participant_id": "participantid subjectid subjid subid participant subject subj sub id "
    "patientid patient ptid eid srcsubjectid subjects fsidbase rid",
    "age": "age ageyears ageyear ageyrs ageyr agey ageinyears ageatscan scanage agescan ageatmri "
    "ageinyrs agemri mriage ageatscanyears ageatscanyrs ageatmriyears ageatvisit ageatscanmonths "
    "agemonths ageinmonths agemo ageweeks agedays ageindays interviewage monthsold yearsold",
    "sex": "sex gender ptgender sexatbirth biologicalsex sexid mf sexmf gendermf",
    "site": "site siteid sitename scansite centre center scanner",
    "group": "group diagnosis dx dxgroup researchgroup",
    "session": "session sessionid ses visit visitid timepoint viscode2 viscode wave "
    "eventname redcapeventname eventid visitcode visitname visitlabel visitnumber visitno "
    "visitnum sessionlabel sessionname sessionnumber sesid tp",
}
ROLES = tuple(_SPELLINGS)
ID_ROLES = ("scan", "participant_id")
LABEL_ROLES = ("sex", "site", "group", "session")
_SEXES = {
    **dict.fromkeys(("f", "female", "woman", "women", "girl", "w"), "female"),
    **dict.fromkeys(("m", "male", "man", "men", "boy"), "male"),
    **dict.fromkeys(("o", "other", "intersex", "nonbinary", "non-binary"), "other"),
    **dict.fromkeys(("u", "unknown", "missing", "none")),
}


def check_columns(columns: Mapping[str, str] | None) -> dict[str, str]:
    if columns is not None and not isinstance(columns, Mapping):
        raise InputError(f'columns must be a dictionary such as {{"age": "AGE"}}; got {columns!r}.')
    named = {"participant_id" if role == "id" else role: n for role, n in (columns or {}).items()}
    if unknown := [role for role in named if role not in ROLES]:
        raise InputError(f"A column's role is one of {', '.join(ROLES)}; got {unknown[0]!r}.")
    return named


def role_candidates(header: Sequence[object], columns: Mapping[str, str]) -> dict[str, list[int]]:
    """For each role, the columns that could fill it, best first. An empty name means none."""
    places = defaultdict(list)
    for at, name in enumerate(header):
        places[name_key(name)].append(at)
    claimed = {name_key(name) for name in columns.values()}
    found = {}
    for role, spellings in _SPELLINGS.items():
        known = spellings.split()
        if role == "age":
            ages = [key for key in places if key not in known and age_kind(key)]
            known += sorted(ages, key=lambda key: age_kind(key) == "baseline")
        wanted = [key for key in known if key not in claimed]
        if columns.get(role) == "":
            continue
        # Ids and sessions join tables, which may each name them in their own way.
        if role in columns and (
            name_key(columns[role]) in places or role not in (*ID_ROLES, "session")
        ):
            wanted = [name_key(columns[role])]
        if positions := [at for want in wanted for at in places.get(want, [])]:
            found[role] = positions
    return found


def age_columns(table: pd.DataFrame, roles: Mapping[str, Sequence[int]]) -> list[int]:
    """The column that holds the age at the scan, and then those that might instead."""
    kinds = {at: age_kind(name_key(table.columns[at])) for at in roles["age"]}
    exact = [at for at in kinds if not are_age_bands(table.iloc[:, at])] if len(kinds) > 1 else []
    best, *others = exact or kinds
    others = [at for at in others if kinds[at] != "baseline"]
    if kinds[best] == "unsaid":
        n_ages = table.iloc[:, best].nunique()
        for at in others:
            is_by_visit = "session" in roles or table.iloc[:, at].nunique() > n_ages
            if kinds[at] == "visit" or (kinds[at] == "scan" and is_by_visit):
                return [at, best, *(other for other in others if other != at)]
    return [best, *others]


def _tidy_age(
    table: pd.DataFrame,
    roles: Mapping[str, Sequence[int]],
    source: str,
    notices: Notices,
    unit: str | None,
) -> dict[object, pd.Series]:
    best, *others = roles["age"]
    name = table.columns[best]
    ages = tidy_ages(table.iloc[:, best], f"{source}, column {name}", notices, unit)
    if age_kind(name_key(name)) == "baseline":
        return {"age": ages, BASELINE_AGE: ages}
    if others and "session" in roles and name_key(table.columns[others[0]]) == "age":
        # The plain age beside a visit's still holds for a first visit that has none.
        keys = [session_key(as_label(cell)) for cell in table.iloc[:, roles["session"][0]]]
        known = set(filter(None, keys))
        is_first = np.array([not is_later(key, known, known) for key in keys], dtype=bool)
        plain = pd.to_numeric(table.iloc[:, others[0]], errors="coerce")
        if (plain - ages).abs().min() < 1:  # Otherwise it is in another unit.
            ages = ages.fillna(plain.where(is_first & plain.between(1, MAX_AGE)))
    return {"age": ages}


def tidy(
    table: pd.DataFrame,
    roles: Mapping[str, Sequence[int]],
    source: str,
    notices: Notices,
    age_unit: str | None = None,
) -> pd.DataFrame:
    """Give the best candidate for each role that role's name and form; keep the other columns."""
    tidied: dict[object, pd.Series] = {}
    if "age" in roles:
        roles = {**roles, "age": age_columns(table, roles)}
    for role, (best, *others) in roles.items():
        name, cells = table.columns[best], table.iloc[:, best]
        rivals = [at for at in others if not table.iloc[:, at].equals(cells)]
        if any(name_key(table.columns[at]) == name_key(name) for at in rivals):
            raise InputError(f"{source} has two different columns named {name}. Keep one.")
        if role == "age" and age_kind(name_key(name)) == "visit":
            rivals = [at for at in rivals if name_key(table.columns[at]) != "age"]
        if rivals and role not in ID_ROLES and (role == "age" or name != role):
            notices.add(
                f"{source}: took {name} as the {role}, not {some(table.columns[rivals])}. "
                f"Choose another with --column {role}=NAME."
            )
        if role == "age":
            tidied |= _tidy_age(table, roles, source, notices, age_unit)
        else:
            tidied[role] = tidy_labels(cells, role)
    used = {positions[0] for positions in roles.values()}
    kept: dict[object, int] = {}
    for at, name in enumerate(table.columns):
        if at not in used:
            while name in tidied or name in kept or name in ROLES[1:]:
                name = f"{name}_other"
            kept[name] = at
    rest = _without_codes(table, source, notices).iloc[:, list(kept.values())]
    rest = rest.set_axis(list(kept), axis=1)
    return pd.concat([pd.DataFrame(tidied, index=table.index), rest], axis=1)


def _without_codes(table: pd.DataFrame, source: str, notices: Notices) -> pd.DataFrame:
    is_coded = table.isin([MISSING_CODE, str(MISSING_CODE), f"{MISSING_CODE}.0"])
    is_coded = is_coded.to_numpy(dtype=bool)
    if not is_coded.any():
        return table
    coded = table.columns[is_coded.any(axis=0)]
    notices.add(f"{source}: {MISSING_CODE} was read as missing in {some(coded)}.")
    return table.mask(is_coded)


def tidy_labels(cells: pd.Series, role: str) -> pd.Series:
    labels = [as_label(cell) for cell in cells.tolist()]
    if role == "sex":
        labels = [label and _SEXES.get(label.casefold(), label) for label in labels]
    missing = (None, str(MISSING_CODE))
    values = [np.nan if label in missing else label for label in labels]
    return pd.Series(values, index=cells.index, dtype=object)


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
