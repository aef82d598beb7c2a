"""Labels in one spelling, and sex in words."""

import unicodedata
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.exceptions import InputError
from neurovnn.people._ages import years_in
from neurovnn.people._cells import decoded
from neurovnn.people._ids import person_of, session_of
from neurovnn.people._words import meaning

SEXES = ("female", "male", "other")
_LABEL_ROLES = ("sex", "site", "group", "session", "family")


def as_sex(text: str) -> str | None:
    """One of `SEXES`, None for an unknown one, or the text itself if it is a code."""
    sex = meaning(text, *SEXES, "unknown")
    return None if sex == "unknown" else sex or text


def known_sexes(people: pd.DataFrame) -> pd.Series | None:
    """Each scan's sex where it is in words. Codes mean nothing outside their own table."""
    if "sex" not in people:
        return None
    sexes = decoded(people["sex"], as_sex)
    return sexes.where(sexes.isin(SEXES))


def spell_alike(
    people: pd.DataFrame, notices: Notices, roles: Iterable[str] = _LABEL_ROLES
) -> None:
    """Make "Control" and "control" one label, spelt the commoner way."""
    for role in (role for role in roles if role in people):
        labels, counts = people[role], Counter(people[role].dropna())
        keys = {each: unicodedata.normalize("NFKC", each).casefold().rstrip(".") for each in counts}
        usual: dict[str, str] = {}
        for label in sorted(counts, key=lambda label: (-counts[label], label)):
            usual.setdefault(keys[label], label)
        if changed := {label: usual[key] for label, key in keys.items() if usual[key] != label}:
            pairs = some(f"{old} as {new}" for old, new in changed.items())
            notices.add(f"Some {role} labels are spelt in two ways: read {pairs}.")
            labels = labels.replace(changed)
        people[role] = labels.astype(object).infer_objects() if counts else labels.astype(object)


def tidied(table: pd.DataFrame, notices: Notices) -> pd.DataFrame:
    """Participants that the user has assigned, with each role's column tidied and none renamed."""
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()]
        raise InputError(f"participants has two columns named {some(repeated)}. Keep one.")
    people, scans = table.copy(), pd.Series([str(scan) for scan in table.index], table.index)
    ids = decoded(people.get("participant_id", scans))
    people["participant_id"] = [person_of(name) for name in ids.where(ids.notna(), scans)]
    ages = people.get("age", pd.Series(np.nan, people.index))
    people["age"] = years_in(ages, "years", "participants, column age", notices)
    if "session" not in people and (sessions := scans.map(session_of)).notna().any():
        people["session"] = sessions
    for role in _LABEL_ROLES:
        # Numbers and categories were chosen on purpose, and later code may compare with them.
        if role in people and pd.api.types.is_string_dtype(people[role].dtype):
            people[role] = decoded(people[role], as_sex if role == "sex" else str)
            spell_alike(people, notices, [role])
    return people
