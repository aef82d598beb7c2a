"""The labels of all the scans together: one spelling each, one coding of sex, and the sites."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, counted, some
from neurovnn.exceptions import CAT12VersionWarning, DataWarning, InputError
from neurovnn.people._ages import years_in
from neurovnn.people._cells import decoded
from neurovnn.people._ids import person_of, session_of
from neurovnn.people._roles import SEXES, as_sex
from neurovnn.people._sites import DEFINITION, pipeline_parts, scanner_parts, split

LABEL_ROLES = ("sex", "site", "group", "session", "family")
_SAID_OF_MIXTURES = {"pipeline": DataWarning, DEFINITION: CAT12VersionWarning}


def in_one_spelling(labels: pd.Series, notices: Notices) -> pd.Series:
    """Make "Control" and "control" one label, spelt the commoner way."""
    counts = Counter(labels.dropna())
    keys = {label: unicodedata.normalize("NFKC", label).casefold().rstrip(".") for label in counts}
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], label)):
        usual.setdefault(keys[label], label)
    if changed := {label: usual[key] for label, key in keys.items() if usual[key] != label}:
        pairs = some(f"{old} as {new}" for old, new in changed.items())
        notices.add(f"Some {labels.name} labels are spelt in two ways: read {pairs}.")
        labels = labels.map(lambda label: changed.get(label, label))
    return labels.astype(object).infer_objects() if counts else labels.astype(object)


def sex_codes(sexes: pd.Series) -> list[str]:
    return sorted(set(sexes.dropna().astype(str)) - set(SEXES))


def known_sexes(people: pd.DataFrame) -> pd.Series | None:
    """Each scan's sex where it is in words. Codes mean nothing outside their own table."""
    if "sex" not in people:
        return None
    sexes = decoded(people["sex"], as_sex)
    return sexes.where(sexes.isin(SEXES))


def sites_of(
    people: pd.DataFrame, is_scan: np.ndarray, has_only_places: np.ndarray, notices: Notices
) -> tuple[pd.Series, list[str]]:
    """Each scan's site, and the names of what split a place into several.

    Only the rows in `is_scan` count. Those in `has_only_places` had their column of sites named.
    """
    places = people["site"].astype(object) if "site" in people else pd.Series("", people.index)
    sites, used = places.where(places.notna(), "").astype(object), list[str]()
    parts = [(name, labels.mask(has_only_places)) for name, labels in scanner_parts(people)]
    for name, labels in [*parts, *pipeline_parts(people)]:
        labels = labels.where(is_scan).astype(object)
        if labels.nunique() < 2:
            continue
        if name in _SAID_OF_MIXTURES:
            details = {scan: (scan, label) for scan, label in labels.dropna().items()}
            notices.add_about(details, partial(_word_mixture, name), _SAID_OF_MIXTURES[name])
        if not (finer := split(sites, labels)).equals(sites):
            sites, used = finer, [*used, name]
    return sites.where(sites != "").rename("site"), used


def _word_mixture(name: str, scans: Sequence[tuple[object, str]]) -> str:
    counts = Counter(label for _, label in scans)
    examples = {label: scan for scan, label in reversed(scans)}
    listed = (
        f"{label} ({counted(n, 'scan')}, as {examples[label]})" for label, n in counts.items()
    )
    text = (
        f"The scans come from different {name}s: {' and '.join(listed)}. Each is a site of its own."
    )
    return text if len(counts) > 1 else ""


def tidied(table: pd.DataFrame, notices: Notices) -> pd.DataFrame:
    """Participants that the user has assigned, with each role's column tidied and none renamed."""
    if table.columns.has_duplicates:
        repeated = table.columns[table.columns.duplicated()]
        raise InputError(f"participants has two columns named {some(repeated)}. Keep one.")
    people, scans = table.copy(), pd.Series([str(scan) for scan in table.index], table.index)
    ids = decoded(people.get("participant_id", scans))
    people["participant_id"] = [person_of(name) for name in ids.where(ids.notna(), scans)]
    has_age = "age" in people
    people["age"] = (
        years_in(people["age"], "years", "participants, column age", notices) if has_age else np.nan
    )
    if "session" not in people and (sessions := scans.map(session_of)).notna().any():
        people["session"] = sessions
    for role in LABEL_ROLES:
        # Numbers and categories were chosen on purpose, and later code may compare with them.
        if role in people and pd.api.types.is_string_dtype(people[role].dtype):
            labels = decoded(people[role], as_sex if role == "sex" else str).rename(role)
            people[role] = in_one_spelling(labels, notices)
    return people
