"""Pairing the rows of a participants or sessions table with the scans that they are about."""

from collections import Counter, defaultdict

import numpy as np

from neurovnn._messages import some
from neurovnn.exceptions import InputError
from neurovnn.people._ids import (
    LONGITUDINAL,
    Scans,
    before_realignment,
    by_number,
    session_in_path,
    session_key,
    session_of,
)
from neurovnn.people._inputs import Conditions
from neurovnn.people._keys import Key, choose_key
from neurovnn.people._roles import choose_labels, facts_of
from neurovnn.people._sheet import Sheet
from neurovnn.people._visit_ages import choose_ages
from neurovnn.people._where import meets, without_rivals
from neurovnn.people._words import ID_ROLES


class UnrelatedTableError(InputError):
    """A table that lists none of these scans."""


def join(sheet: Sheet, scans: Scans, where: Conditions) -> Sheet:
    """Choose a table's columns, and find each scan's rows."""
    table = sheet.table
    if table.kind == "reports":  # Given beside CAT12's export, they bear exactly its scans' names.
        rows = {name: row for row, name in enumerate(table.scan_paths)}
        pairs = [(at, rows[name], True) for at, name in enumerate(scans.ids) if name in rows]
        sheet.pair(facts_of(sheet), pairs)
        return sheet
    key = choose_key(sheet, scans)
    if not key.count:
        raise UnrelatedTableError(
            f"{table.path} has no id in common with the thickness data. It has "
            f"{some(key.ids, 3) or 'an empty id column'}; the scans are {some(scans.ids, 3)}. Make "
            "the ids agree, or name the right column with --column participant_id=NAME. If a "
            r"scan's name holds more than its id, give --id-pattern, such as '(IXI\d+)'."
        )
    sheet.ids, key.column.is_used = key.ids, True
    nameless = [row for row, name in enumerate(key.ids) if not name]
    if lines := [table.cells.index[row] for row in nameless if row not in sheet.unsound]:
        sheet.tell(f"there is no id on line {some(lines)}; not used.")
    sheet.blank(nameless)
    choose_labels(sheet)
    reason = sheet.reason(*ID_ROLES) if sheet.is_stated(*ID_ROLES) else "it has the scans' ids"
    sheet.choose("participant_id", key.name, reason)
    stated = zip(sheet.given("participant_id"), key.ids, strict=True)
    sheet.people = [scans.person_of(own or name) for own, name in stated]

    labels = dict(table.labels[0]) if table.labels else {}
    if "session" not in sheet.labels and (named := session_in_path(sheet.source)):
        labels.setdefault("session", named)
    sheet.sessions = [
        session_key(session_of(name) or labels.get("session", own))
        for name, own in zip(key.ids, sheet.given("session"), strict=True)
    ]
    if table.kind == "sessions" and not any(sheet.sessions):
        raise InputError(f"{table.path} has no session column. Name it with --column session=NAME.")
    choose_ages(sheet, scans)
    facts = facts_of(sheet).assign(**labels)

    has_visits = any(sheet.sessions) and any(scans.sessions)
    rivals = list(zip(key.ids, sheet.sessions, strict=True)) if has_visits else key.ids
    is_wanted = meets(facts, sheet.choices, where)
    sheet.pair(facts, _pairs(sheet, key, without_rivals(is_wanted, rivals), scans))
    scanned = {sheet.people[row] for rows in key.rows for row in rows}
    sheet.unscanned = {
        person: person not in scanned
        for row, person in enumerate(sheet.people)
        if person and (is_wanted[row] or person in scanned)
    }
    if scans.pattern is None:  # A pattern leaves the zeros that a spreadsheet dropped.
        whose = zip(scans.names, scans.people, strict=True)
        took = {scan: f"{ours} as {key.loose[ours]}" for scan, ours in whose if ours in key.loose}
        sheet.notices.add_listing(
            took, f"{sheet.source} spells ids differently: took {{names}}.", 3
        )
    return sheet


def _pairs(
    sheet: Sheet, key: Key, is_kept: np.ndarray, scans: Scans
) -> list[tuple[int, int, bool]]:
    """Each scan, its row, and whether that is about its visit."""
    visits, n_rows, pairs = sheet.sessions, Counter(sheet.people), []
    if alike := _counterparts(set(filter(None, scans.keys)), set(filter(None, visits))):
        taken = some(f"{ours} as {theirs}" for ours, theirs in alike.items())
        sheet.notices.add(f"{sheet.source} names sessions differently: took {taken}.")
    sheet.listed_visits = listed = defaultdict(set)
    for scan, (name, own, rows) in enumerate(zip(scans.ids, scans.keys, key.rows, strict=True)):
        for row in (row for row in rows if is_kept[row]):
            if visits[row] is not None and own is not None:
                listed[scan].add(None if visits[row] in alike.values() else visits[row])
                if visits[row] == alike.get(own, own):
                    pairs.append((scan, row, True))
            elif key.ids[row] == scans.people[scan] == sheet.people[row]:
                pairs.append((scan, row, False))
            else:
                names = name, name.partition(LONGITUDINAL)[0], before_realignment(name)
                is_one_of_several = bool(own) or n_rows[sheet.people[row]] > 1
                pairs.append((scan, row, is_one_of_several and key.ids[row] in names))
    return pairs


def _counterparts(ours: set[str], theirs: set[str]) -> dict[str, str]:
    """A table's `session_key` for each of the scans' that it lacks, where only one can be meant."""
    mine, other = by_number(ours), by_number(theirs)
    is_renamed = mine.keys() == other.keys() and len(ours) == len(mine) == len(theirs)
    if is_renamed and ours.isdisjoint(theirs):
        return {key: other[number] for number, key in mine.items()}
    # ADNI scans people at screening, and lists that scan under their baseline.
    screening = ours & {"sc", "scmri"} - theirs
    return dict.fromkeys(sorted(screening), "baseline") if "baseline" in theirs else {}
