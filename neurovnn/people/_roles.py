"""Choosing one table's columns: a statement outranks the sidecar, which outranks a name."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.exceptions import InputError
from neurovnn.people._cells import (
    MISSING_CODE,
    as_number,
    decoded,
    labels_in,
    name_key,
    name_words,
    typed,
    value_key,
)
from neurovnn.people._diagnoses import MOST_LABELS, is_about_something_else, is_control
from neurovnn.people._ids import person_of, session_key, session_of
from neurovnn.people._inputs import ROLES, Statements, Table
from neurovnn.people._names import UNITS, Roles, propose
from neurovnn.people._sheet import BY_NAME, STATED, Choice
from neurovnn.people._words import meaning, means, rank

SEXES = ("female", "male", "other")
_LARGEST_USUAL_FAMILY = 10


def prepared(table: Table, said: Statements) -> tuple[Table, Roles]:
    """The table once it is recoded and a row of units is taken off, and its proposed roles."""
    cells, names = table.cells.reset_index(drop=True), table.cells.columns
    roles = propose(names, said.columns)
    for name, new in said.recode.items():
        for at in columns_named(name, names, roles):
            old = cells.iloc[:, at].astype(object)
            keys = old.map(value_key)
            cells = cells.copy()
            cells.isetitem(at, old.mask(keys.isin(list(new)), keys.map(new)))
    tops = {at: name_key(cells.iat[0, at]) for at in roles.get("age", ()) if table.is_text}
    sidecar = {names[at]: {"Units": top} for at, top in tops.items() if meaning(top, *UNITS)}
    unsound = [0] * bool(sidecar) + list(table.unsound)
    return replace(table, cells=cells, sidecar={**sidecar, **table.sidecar}, unsound=unsound), roles


def columns_named(name: str, header: Sequence[object], roles: Roles) -> list[int]:
    """The columns of that name, or else the one that has that role."""
    same = [at for at, each in enumerate(header) if name_key(each) == name_key(name)]
    return same or roles.get(name, [])[:1]


def without_rows(table: Table, rows: Collection[int]) -> Table:
    """The table with these rows blank."""
    if not len(rows):
        return table
    is_blank = np.isin(np.arange(len(table.cells)), list(rows))
    blanks = np.broadcast_to(is_blank[:, None], table.cells.shape)
    return replace(table, cells=table.cells.mask(blanks, "" if table.is_text else np.nan))


def is_stated(table: Table, roles: Roles, role: str, said: Statements) -> bool:
    """Whether the table has the column that the user named for a role."""
    names = (name_key(table.cells.columns[at]) for at in roles.get(role, ()))
    return bool(said.columns.get(role)) and name_key(said.columns[role]) in names


def choose_labels(
    table: Table, roles: Roles, id_at: int | None, said: Statements, ids: Sequence[str]
) -> list[Choice]:
    """The columns for every role but the scan and the age. `ids` are the rows', from `id_at`."""
    found: list[Choice] = []
    people = [person_of(name) for name in ids]
    for role in ("participant_id", "session", "sex", "site", "group", "family"):
        stated, positions = is_stated(table, roles, role, said), roles.get(role, [])
        if positions[:1] == [id_at]:
            continue
        if role == "site" and not positions and role not in said.columns:
            positions = columns_named("scanner", table.cells.columns, {})
        options = [_choice(table, role, at, said, stated) for at in positions if at != id_at]
        options = [each for each in options if stated or _fits(each, table, ids, people)]
        if (
            role == "group"
            and role not in said.columns
            and not any(c.values.count() for c in options)
        ):
            options = _groups_by_value(table, roles, said) or options
        for other in options[1:]:
            is_twin = name_key(other.column) == name_key(options[0].column)
            if is_twin and not other.values.equals(options[0].values):
                raise InputError(
                    f"{table.source} has two different columns named {other.column}. Keep one."
                )
        found += options[:1]
        if role == "participant_id" and options:
            people = list(options[0].values.where(options[0].values.notna(), people))
    return found


def _choice(table: Table, role: str, at: int, said: Statements, is_named: bool) -> Choice:
    name, cells = table.cells.columns[at], table.column(at)
    own = decoded(cells, as_sex if role == "sex" else str)
    words: dict[str, str | None] = {}
    if role in ("sex", "group") and (listed := table.levels(name)):
        present = set(map(value_key, cells.unique()))
        listed = {key: text for key, text in listed.items() if key in present}
        if role == "sex":
            words = {
                key: _sex_in(text) for key, text in listed.items() if _sex_in(text) != as_sex(key)
            }
        elif _need_words(list(own.dropna().unique()), listed):
            words = dict(listed)
    if role == "sex" and set(map(value_key, cells.unique())) & {"h", "m", "f"} == {"h", "m"}:
        words = {"m": None, **words}  # Beside hombre, M is mujer.
    stated = said.codes.get(role, {})
    levels: dict[str, object] = {
        key: (as_sex(word) if role == "sex" and word else word) or None
        for key, word in {**words, **stated}.items()
    }
    if levels:
        own = decoded(cells, lambda text: _level(text, role, levels))
    decoding = some(f"{key} is {word or 'unknown'}" for key, word in levels.items())
    # These keep their own column too: other code knows a family_id, and a scan_site outranks site.
    is_kept = name != role and (
        role == "family" or (role == "site" and rank(role, name_key(name)) == 1)
    )
    reason = STATED if is_named else BY_NAME
    return Choice(role, table.source, name, reason, decoding, own, None if is_kept else at, levels)


def _level(text: str, role: str, levels: Mapping[str, object]) -> object:
    label = as_sex(text) if role == "sex" else text
    return levels.get(value_key(text), levels.get(value_key(label), label))


def as_sex(text: str) -> str | None:
    """One of `SEXES`, None for an unknown one, or the text itself if it is a code."""
    sex = meaning(name_key(text), *SEXES, "unknown")
    return None if sex == "unknown" else sex or text


def _sex_in(description: str) -> str | None:
    words = {meaning(word, *SEXES) for word in name_words(description) if len(word) > 1} - {None}
    return meaning(name_key(description), *SEXES) or (words.pop() if len(words) == 1 else None)


def _need_words(labels: list[str], words: Mapping[str, str]) -> bool:
    """Whether groups are codes. HC and AD are better labels than a sentence on each."""
    are_numbers = all(as_number(label) is not None for label in labels)
    return are_numbers or (
        any(map(is_control, words.values())) and not any(map(is_control, labels))
    )


def _fits(choice: Choice, table: Table, ids: Sequence[str], people: Sequence[str]) -> bool:
    """Whether a column's values can be those of the role that its name proposes."""
    labels = choice.values.dropna()
    whose = np.asarray(people)[choice.values.notna().to_numpy()]
    if choice.role == "family":  # A column named family may say whether there is a history.
        is_answer = len(labels) > 4 and all(
            means("yes or no", name_key(each)) for each in set(labels)
        )
        return not is_answer and len(set(whose)) <= _LARGEST_USUAL_FAMILY * labels.nunique()
    if choice.role == "session" and means("doubtful session", name_key(choice.column)):
        if any(map(session_of, ids)):
            return [session_key(session_of(name)) for name in ids] == list(
                map(session_key, choice.values)
            )
        is_one = labels.nunique() == 1 and choice.column != "SES"
        is_named = labels.map(session_of).notna().any()
        return bool(
            is_one
            or is_named
            or table.kind == "sessions"
            or labels.groupby(whose).nunique().max() > 1
        )
    return True


def _groups_by_value(table: Table, roles: Roles, said: Statements) -> list[Choice]:
    """The column with a word for controls among its few values, if all such columns agree."""
    taken = {at for positions in roles.values() for at in positions}
    described = set(map(name_key, table.sidecar))
    found = []
    cells = table.cells.to_numpy(dtype=object) if table.is_text else None
    for at, (name, dtype) in enumerate(table.cells.dtypes.items()):
        is_described = name_key(name) in described or "=" in str(name)
        if at in taken or not name or not (is_described or dtype.kind in "OU"):
            continue
        distinct = (
            set(cells[:, at].tolist())
            if cells is not None
            else table.column(at).astype(str).unique()
        )
        if len(distinct) > 2 * MOST_LABELS or is_about_something_else(name):
            continue
        texts = [*distinct, *(table.levels(name).values() if is_described else ())]
        if any(text[:1].isalpha() and is_control(text) for text in labels_in(texts)):
            choice = _choice(table, "group", at, said, False)
            if any(map(is_control, choice.values.dropna().unique())):
                found.append(replace(choice, reason="it has a word for controls", at=None))
    controls = {tuple(each.values.map(is_control, na_action="ignore").eq(True)) for each in found}
    return found[:1] if len(controls) == 1 else []


def facts_of(
    table: Table, choices: Sequence[Choice], used: Collection[int | None], notices: Notices
) -> pd.DataFrame:
    """The roles' columns under the roles' names, and then the table's other columns."""
    columns = {c.role: c.values for c in choices if c.values is not None and c.role != "age"}
    used = {*used, *(choice.at for choice in choices)}
    taken = {*ROLES[1:], *columns} - ({"scan"} if table.kind == "frame" else set())
    kept: dict[object, int] = {}
    for at, name in enumerate(table.cells.columns):
        if at not in used and name != "":
            while name in taken or name in kept:
                name = f"{name}_other"
            kept[name] = at
    coded = [
        choice.column
        for choice in choices
        if choice.at is not None
        and str(MISSING_CODE) in labels_in(table.column(choice.at)[choice.values.isna()].unique())
    ]
    facts = pd.DataFrame(columns, table.cells.index)
    if kept:
        rest = table.cells.iloc[:, list(kept.values())].set_axis(list(kept), axis=1)
        rest = typed(rest, table.decimal_commas) if table.is_text else rest
        is_coded = rest.isin([MISSING_CODE, str(MISSING_CODE), f"{MISSING_CODE}.0"]).to_numpy(bool)
        coded += list(rest.columns[is_coded.any(axis=0)])
        facts = pd.concat([facts, rest.mask(is_coded) if is_coded.any() else rest], axis=1)
    if coded:
        notices.add(f"{table.source}: {MISSING_CODE} was read as missing in {some(coded)}.")
    return facts
