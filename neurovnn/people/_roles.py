"""Choosing a table's labels: a statement outranks the sidecar, which outranks a column's name."""

from collections.abc import Mapping

import pandas as pd

from neurovnn._messages import some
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
from neurovnn.people._labels import SEXES, as_sex
from neurovnn.people._sheet import Column, Sheet
from neurovnn.people._words import ROLES, meaning, means, rank

_LARGEST_USUAL_FAMILY = 10
_CODED = [MISSING_CODE, str(MISSING_CODE), f"{MISSING_CODE}.0"]

Options = dict[Column, pd.Series]
"""The columns that could have a role, best first, and each row's label in them."""


def choose_labels(sheet: Sheet) -> None:
    """Choose the columns for every role but the scan and the age, once the ids are chosen."""
    for role in ("participant_id", "session", "sex", "site", "group", "family"):
        if any(column.is_used for column in sheet.roles[role][:1]):
            continue
        options = {each: _labels(each, role) for each in sheet.roles[role] if not each.is_used}
        if not sheet.is_stated(role):
            options = {each: own for each, own in options.items() if _fits(each, role, own)}
        is_open = role not in sheet.said.columns and not any(map(pd.Series.count, options.values()))
        if role == "group" and is_open and (by_value := _groups_by_value(sheet)):
            _choose(role, by_value, "it has a word for controls")
        elif options:
            column = _choose(role, options, sheet.reason(role))
            # Other code knows a family_id, and a scan_site outranks site, so those names stay.
            is_known = role == "family" or (role == "site" and rank(role, column.name) == 1)
            column.is_used = column.name == role or not is_known


def _choose(role: str, options: Options, reason: str) -> Column:
    (column, labels), *others = options.items()
    sheet, levels = column.sheet, _levels(column, role)
    for other, own in others:
        if name_key(other.name) == name_key(column.name) and not own.equals(labels):
            raise InputError(
                f"{sheet.source} has two different columns named {other.name}. Keep one."
            )
    decoding = some(f"{code} is {word or 'unknown'}" for code, word in levels.items())
    sheet.choose(role, column.name, reason, decoding=decoding, levels=levels)
    sheet.labels[role] = labels
    return column


def _labels(column: Column, role: str) -> pd.Series:
    levels = _levels(column, role)

    def label(text: str) -> str | None:
        own = as_sex(text) if role == "sex" else text
        return levels.get(value_key(text), levels.get(value_key(own), own)) if levels else own

    return decoded(column.cells, label)


def _levels(column: Column, role: str) -> dict[str, str | None]:
    """The label that each code becomes, by its `value_key`."""
    words: Mapping[str, str | None] = {}
    if role in ("sex", "group"):
        labels = decoded(column.cells).dropna().unique()
        present = set(map(value_key, column.cells.unique()))
        listed = {code: text for code, text in column.levels.items() if code in present}
        if role == "sex":
            words = {"m": None} if present & {"h", "m", "f"} == {"h", "m"} else {}  # M is mujer.
            sexes = {code: _sex_in(text) for code, text in listed.items()}
            words = {**words, **{code: sex for code, sex in sexes.items() if sex != as_sex(code)}}
        # HC and AD are better labels than a sentence on each, so only codes take the words.
        elif all(as_number(label) is not None for label in labels) or (
            any(map(is_control, listed.values())) and not any(map(is_control, labels))
        ):
            words = listed
    return {
        code: (as_sex(word) if role == "sex" and word else word) or None
        for code, word in {**words, **column.sheet.said.codes.get(role, {})}.items()
    }


def _sex_in(description: str) -> str | None:
    words = {meaning(word, *SEXES) for word in name_words(description) if len(word) > 1} - {None}
    return meaning(description, *SEXES) or (words.pop() if len(words) == 1 else None)


def _fits(column: Column, role: str, labels: pd.Series) -> bool:
    """Whether a column's values can be those of the role that its name proposes."""
    if role != "family" and not means("doubtful session", column.name):
        return True
    sheet, known = column.sheet, labels.dropna()
    stated = zip(sheet.given("participant_id"), sheet.ids, strict=True)
    people = pd.Series([own or person_of(name) for own, name in stated])[known.index]
    if role == "family":  # A column named family may say whether there is a history.
        is_answer = len(known) > 4 and all(means("yes or no", each) for each in set(known))
        return not is_answer and people.nunique() <= _LARGEST_USUAL_FAMILY * known.nunique()
    if any(named := list(map(session_of, sheet.ids))):
        return list(map(session_key, named)) == list(map(session_key, labels))
    return bool(
        (known.nunique() == 1 and column.name != "SES")
        or any(map(session_of, known))
        or sheet.table.kind == "sessions"
        or known.groupby(people).nunique().max() > 1
    )


def _groups_by_value(sheet: Sheet) -> Options:
    """The columns with a word for controls among their few values, if they all agree."""
    found = {}
    is_text = [dtype.kind in "OU" for dtype in sheet.cells.dtypes]
    for column, cells in zip(sheet.columns, sheet.cells.to_numpy(dtype=object).T, strict=True):
        is_described = name_key(column.name) in sheet.sidecar or "=" in str(column.name)
        if not column.name or not (is_described or is_text[column.at]):
            continue
        if len(texts := set(map(str, cells))) > 2 * MOST_LABELS or column.has_role:
            continue
        texts.update(column.levels.values() if is_described else ())
        has_word = any(text[0].isalpha() and is_control(text) for text in labels_in(texts))
        if has_word and not is_about_something_else(column.name):
            found[column] = _labels(column, "group")
    controls = {each: tuple(map(is_control, labels)) for each, labels in found.items()}
    found = {each: labels for each, labels in found.items() if any(controls[each])}
    return found if len({controls[each] for each in found}) == 1 else {}


def facts_of(sheet: Sheet) -> pd.DataFrame:
    """Each row's labels under the roles' names, and then the table's other columns."""
    taken = {*ROLES[1:], *sheet.labels} - ({"scan"} if sheet.table.kind == "frame" else set())
    kept: dict[object, int] = {}
    for column in sheet.columns:
        if not column.is_used and (name := column.name) != "":
            while name in taken or name in kept:
                name = f"{name}_other"
            kept[name] = column.at
    coded = [each.name for each in sheet.columns if each.is_used and each.cells.isin(_CODED).any()]
    facts = pd.DataFrame(sheet.labels, sheet.cells.index)
    if kept:
        rest = sheet.cells.iloc[:, list(kept.values())].set_axis(list(kept), axis=1)
        rest = typed(rest, sheet.table.decimal_commas) if sheet.table.is_text else rest
        is_coded = rest.isin(_CODED).to_numpy(bool)
        coded += list(rest.columns[is_coded.any(axis=0)])
        facts = pd.concat([facts, rest.mask(is_coded) if is_coded.any() else rest], axis=1)
    if coded:
        sheet.tell(f"{MISSING_CODE} was read as missing in {some(coded)}.")
    return facts
