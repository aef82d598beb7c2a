"""The roles that the names of a table's columns propose."""

import re
from collections.abc import Mapping, Sequence

from neurovnn.people._cells import name_key, name_words
from neurovnn.people._inputs import ID_ROLES, ROLES
from neurovnn.people._words import best_first, meaning, pattern

Roles = dict[str, list[int]]
"""For each role, the positions of the columns that could fill it, best first."""

UNITS = ("years", "months", "weeks", "days")
AGE_KINDS = ("at scan", "at visit", "unsaid", "at interview", "at baseline")

_AROUND = pattern("at scan", "at visit", "at interview", "at baseline", "filler") + "*"
_AGE = re.compile(
    rf"(?P<before>{_AROUND})(?:{pattern('age')}(?P<after>{_AROUND})(?P<unit>{pattern(*UNITS)})?"
    rf"(?P<last>{_AROUND})|(?P<old>months|years)old)"
)


def propose(header: Sequence[object], columns: Mapping[str, str]) -> Roles:
    """The columns that could fill each role. One that the user has named has no rival."""
    keys = [name_key(name) for name in header]
    stated = {role: name_key(name) for role, name in columns.items() if name}
    free = ["" if key in stated.values() else key for key in keys] if stated else keys
    found = {role: _ages(free) if role == "age" else best_first(role, free) for role in ROLES}
    for role in columns:
        named = [at for at, key in enumerate(keys) if key == stated.get(role)]
        # Ids and sessions join tables, which may each name them in their own way.
        if named or role not in stated or role not in (*ID_ROLES, "session"):
            found[role] = named
    return {role: positions for role, positions in found.items() if positions}


def _ages(keys: Sequence[str]) -> list[int]:
    kinds = [(kind, at) for at, key in enumerate(keys) if (kind := age_kind(key))]
    return [at for *_, at in sorted((AGE_KINDS.index(k), len(keys[at]), at) for k, at in kinds)]


def age_kind(key: str) -> str | None:
    """Which of `AGE_KINDS` a column of this `name_key` holds, if it is an age."""
    if not (name := _AGE.fullmatch(key)):
        return None
    around = " ".join(name[part] or "" for part in ("before", "after", "last"))
    kinds = ("at baseline", "at scan", "at interview", "at visit")
    return next((kind for kind in kinds if re.search(pattern(kind), around)), "unsaid")


def unit_in_name(name: object) -> str | None:
    """The one of `UNITS` that a column's name gives."""
    key = name_key(name)
    if (known := _AGE.fullmatch(key)) and (word := known["unit"] or known["old"]):
        return meaning(word, *UNITS)
    if "interviewage" in key:  # The NIMH Data Archive defines it in months.
        return "months"
    words = ["", *name_words(name), ""]
    for before, word, after in zip(words, words[1:], words[2:], strict=False):
        # Beside a number, as in age_m24, it names a visit.
        is_visit = after.isdecimal() or (before.isdecimal() and words[-4:-3] in (["age"], ["at"]))
        if (unit := meaning(word, *UNITS)) and not is_visit and (len(word) > 1 or not after):
            return unit
    glued = re.search(r"(month|week|day)s$", key)
    return glued[0] if glued and not re.search(r"\d", key) else None
