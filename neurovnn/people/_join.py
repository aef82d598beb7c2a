"""Pairing the rows of a participants or sessions table with the scans that they are about."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.exceptions import InputError
from neurovnn.people._ids import (
    LONGITUDINAL,
    before_realignment,
    by_number,
    session_key,
    session_of,
)
from neurovnn.people._inputs import ID_ROLES, Conditions, Statements, Table
from neurovnn.people._keys import Key, choose_key
from neurovnn.people._roles import choose_labels, facts_of, is_stated, prepared, without_rows
from neurovnn.people._scans import session_in_path
from neurovnn.people._sheet import STATED, Choice, Scans, Sheet
from neurovnn.people._visit_ages import choose_ages
from neurovnn.people._where import meets, without_rivals


class UnrelatedTableError(InputError):
    """A table that lists none of these scans."""


def join(
    table: Table, scans: Scans, said: Statements, where: Conditions, notices: Notices
) -> Sheet:
    """Choose a table's columns, and find each scan's rows."""
    if table.kind == "reports":
        return _of_reports(table, scans, notices)
    written = table.cells.index
    table, roles = prepared(table, said)
    key = choose_key(table, roles, said.columns, scans)
    if not key.count:
        raise UnrelatedTableError(
            f"{table.path} has no id in common with the thickness data. It has "
            f"{some(key.ids, 3) or 'an empty id column'}; the scans are {some(scans.ids, 3)}. Make "
            "the ids agree, or name the right column with --column participant_id=NAME. If a "
            r"scan's name holds more than its id, give --id-pattern, such as '(IXI\d+)'."
        )
    nameless = [row for row, name in enumerate(key.ids) if not name]
    if lines := [written[row] for row in nameless if row not in table.unsound]:
        notices.add(f"{table.source}: there is no id on line {some(lines)}; not used.")
    table = without_rows(table, nameless)
    choices = choose_labels(table, roles, key.at, said, key.ids)
    is_named = any(is_stated(table, roles, role, said) for role in ID_ROLES)
    reason = STATED if is_named else "it has the scans' ids"
    choices.append(Choice("participant_id", table.source, key.name, reason))
    found = {each.role: each.values for each in choices if each.values is not None}
    stated = zip(found.get("participant_id", key.ids), key.ids, strict=True)
    people = [scans.person_of(own if isinstance(own, str) else name) for own, name in stated]

    labels = dict(table.labels[0]) if table.labels else {}
    if "session" not in found and (named := session_in_path(table.source)):
        labels.setdefault("session", named)
    sessions = pd.Series({**found, **labels}.get("session"), table.cells.index, dtype=object)
    visits = [
        session_key(session_of(name) or each) for name, each in zip(key.ids, sessions, strict=True)
    ]
    if table.kind == "sessions" and not any(visits):
        raise InputError(f"{table.path} has no session column. Name it with --column session=NAME.")
    choices += choose_ages(table, roles, said, people, visits, scans, notices)
    facts = facts_of(table, choices, [key.at], notices).assign(**labels)

    has_visits = any(visits) and any(scans.sessions)
    rivals = list(zip(key.ids, visits, strict=True)) if has_visits else key.ids
    is_kept = without_rivals(facts, choices, where, rivals)
    pairs, listed = _pairs(key, people, visits, is_kept, scans, table.source, notices)
    scanned = {people[row] for rows in key.rows for row in rows}
    wanted = zip(people, meets(facts, choices, where), strict=True)
    unscanned = {
        p: p not in scanned for p, is_wanted in wanted if p and (is_wanted or p in scanned)
    }
    at, rows, is_of_visit = np.array(pairs, dtype=int).reshape(-1, 3).T
    return Sheet(
        table, choices, facts, people, at, rows, is_of_visit.astype(bool), listed, unscanned
    )


def _of_reports(table: Table, scans: Scans, notices: Notices) -> Sheet:
    """CAT12's reports, given beside its export, bear exactly their scans' names."""
    places = {name: at for at, name in enumerate(scans.ids)}
    pairs = [(places[name], row) for row, name in enumerate(table.scan_paths) if name in places]
    at, rows = np.array(pairs, dtype=int).reshape(-1, 2).T
    facts = facts_of(table, [], [], notices)
    return Sheet(table, [], facts, list(table.scan_paths), at, rows, np.ones(len(at), dtype=bool))


def _pairs(
    key: Key,
    people: Sequence[str],
    visits: Sequence[str | None],
    is_kept: np.ndarray,
    scans: Scans,
    source: str,
    notices: Notices,
) -> tuple[list[tuple[int, int, bool]], dict[int, set[str | None]]]:
    """Each scan, its row, and whether that is about its visit; and its person's listed visits."""
    alike = _counterparts(set(filter(None, scans.keys)), set(filter(None, visits)))
    if alike:
        taken = some(f"{ours} as {theirs}" for ours, theirs in alike.items())
        notices.add(f"{source} names sessions differently: took {taken}.")
    n_rows, pairs, listed = Counter(people), [], defaultdict(set)
    for scan, (name, own, rows) in enumerate(zip(scans.ids, scans.keys, key.rows, strict=True)):
        for row in (row for row in rows if is_kept[row]):
            if visits[row] is not None and own is not None:
                listed[scan].add(None if visits[row] in alike.values() else visits[row])
                if visits[row] == alike.get(own, own):
                    pairs.append((scan, row, True))
            else:
                is_one_of_several = own is not None or n_rows[people[row]] > 1
                is_named = (
                    is_one_of_several
                    and key.ids[row] != scans.people[scan]
                    and key.ids[row]
                    in (name, name.partition(LONGITUDINAL)[0], before_realignment(name))
                )
                pairs.append((scan, row, is_named))
    if scans.pattern is None:  # A pattern leaves the zeros that a spreadsheet dropped.
        named = zip(scans.names, scans.people, strict=True)
        notices.add_listing(
            {scan: f"{ours} as {key.loose[ours]}" for scan, ours in named if ours in key.loose},
            f"{source} spells ids differently: took {{names}}.",
            3,
        )
    return pairs, dict(listed)


def _counterparts(ours: set[str], theirs: set[str]) -> dict[str, str]:
    """A table's `session_key` for each of the scans' that it lacks, where only one can be meant."""
    mine, other = by_number(ours), by_number(theirs)
    is_renamed = mine.keys() == other.keys() and len(ours) == len(mine) == len(theirs)
    if is_renamed and ours.isdisjoint(theirs):
        return {key: other[number] for number, key in mine.items()}
    # ADNI scans people at screening, and lists that scan under their baseline.
    screening = ours & {"sc", "scmri"} - theirs
    return dict.fromkeys(sorted(screening), "baseline") if "baseline" in theirs else {}
