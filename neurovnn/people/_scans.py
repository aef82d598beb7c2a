"""From the rows of thickness tables to scans: each one's name, person and session."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from neurovnn._messages import Notices, some
from neurovnn.exceptions import InputError
from neurovnn.people._cells import decoded, name_key
from neurovnn.people._id_columns import counts_from, id_column, is_counter_name
from neurovnn.people._ids import (
    LONGITUDINAL,
    before_realignment,
    ids_in,
    is_cat12_average,
    person_of,
    scan_names,
    session_key,
    session_of,
)
from neurovnn.people._inputs import Source, Statements, Table
from neurovnn.people._names import Roles
from neurovnn.people._roles import choose_labels, facts_of, is_stated, prepared, without_rows
from neurovnn.people._sheet import BY_NAME, STATED, Choice, Scans, Sheet
from neurovnn.people._visit_ages import choose_ages
from neurovnn.people._where import without_rivals


@dataclass(frozen=True)
class Identified:
    """One source's scans."""

    source: Source
    scans: Scans
    sheets: list[Sheet]
    names: dict[Table, list[str | None]]
    """For each thickness table, each row's scan, or None where the row filter chose another row."""
    faults: dict[str, str]
    """Why scans are to be excluded: they have no id, or are a longitudinal run's by-products."""
    labels: dict[str, dict[str, str]]
    """What the user has said of each scan's path."""


@dataclass
class _Rows:
    """A thickness table, while its scans are being named."""

    table: Table
    roles: Roles
    id_at: int | None
    ids: list[str]
    choices: list[Choice]
    paths: Sequence[str]
    sessions: list[str | None]
    people: list[str | None]


def identify(source: Source, notices: Notices) -> Identified:
    """Name the scans of a source's thickness tables."""
    said, faults = source.said, dict[str, str]()
    parts = [_rows_of(table, source, faults, notices) for table in source.thickness]
    _name_by_path([part for part in parts if part.paths])
    _add_sessions_to_ids([part for part in parts if not part.paths and part.table.kind != "frame"])

    ids = list(dict.fromkeys(name for part in parts for name in part.ids))
    realigned, labels = _realigned(ids), _labels_by_scan(parts)
    people, sessions, paths = (
        {
            name: cell
            for part in parts
            for name, cell in zip(part.ids, getattr(part, what), strict=False)
            if cell
        }
        for what in ("people", "sessions", "paths")
    )
    scans = Scans(
        ids,
        [person_of(people.get(name) or realigned.get(name, name)) for name in ids],
        [sessions.get(name) or session_of(name) for name in ids],
        said.id_pattern,
        said.id_prefix,
    )
    _apply_statements(scans, labels, paths, notices)
    places = {name: at for at, name in enumerate(ids)}
    n_scans = Counter(scans.people)
    is_visit = np.array(
        [bool(s) or n_scans[p] > 1 for s, p in zip(scans.sessions, scans.people, strict=True)]
    )
    sheets, names = [], {}
    for table, part in zip(source.thickness, parts, strict=True):
        own = np.array([places[name] for name in part.ids], dtype=int)
        sheet = _sheet(part, own, is_visit, scans, said, notices)
        kept = set(sheet.rows.tolist())
        names[table] = [scans.names[at] if row in kept else None for row, at in enumerate(own)]
        sheets.append(sheet)
    scans.aliases = _aliases(parts, dict(zip(ids, scans.people, strict=True)))
    notices.add_listing(
        {
            scans.prefixed(name): person
            for name, person in zip(ids, scans.people, strict=True)
            if "/" in person and name in paths
        },
        "Scans of one name in different folders count as different people: {names}. If they are "
        "not, give each folder a session with --label, or give a table with the columns scan and "
        "participant_id.",
    )
    if source.thickness[0].kind != "frame":
        faults |= _superseded(ids, realigned)
    faults = {scans.prefixed(name): fault for name, fault in faults.items()}
    return Identified(source, scans, sheets, names, faults, labels)


def _rows_of(table: Table, source: Source, faults: dict[str, str], notices: Notices) -> _Rows:
    said, header, lines = source.said, table.cells.columns, table.cells.index
    table, roles = prepared(table, said)
    has_stated = any(is_stated(table, roles, role, said) for role in ("scan", "participant_id"))
    id_at = id_column(table, roles, has_stated) if table.is_text else None
    paths = table.scan_paths if id_at is None and table.kind != "frame" else ()
    if id_at is not None:
        ids = ids_in(table.column(id_at))
        if not header[id_at] and counts_from(ids, 1):
            notices.add(
                f"{table.source}: the unnamed column that counts 1, 2, 3 was taken as the ids. If "
                "these are only R's row numbers, name the ids with --column participant_id=NAME."
            )
        for row in (row for row, name in enumerate(ids) if not name):
            ids[row] = f"line-{lines[row]}"
            faults[ids[row]] = f"line {lines[row]} has no id"
    elif not (ids := list(table.scan_paths)):
        if len(source.thickness) > 1:
            raise InputError(
                f"{table.source} has no id column, so it cannot be joined to other files. "
                "Add one, or name it with --column participant_id=NAME."
            )
        ids = [f"row-{row + 1}" for row in range(len(lines))]
        notices.add(
            f"{table.source} has no id column, so each row counts as another person. "
            "Name one with --column participant_id=NAME."
        )
    table = without_rows(table, table.unsound)
    choices = choose_labels(table, roles, id_at, said, ids)
    origin = "the index" if table.kind == "frame" else "the files' names" if paths else "rows"
    reason = f"from {origin}" if id_at is None else STATED if has_stated else BY_NAME
    choices.append(Choice("scan", table.source, "" if id_at is None else header[id_at], reason))
    found = {each.role: each.values for each in choices if each.values is not None}
    people, sessions = (
        [cell if isinstance(cell, str) else None for cell in found.get(role, [None] * len(ids))]
        for role in ("participant_id", "session")
    )
    if not paths and table.kind != "frame":
        stated = table.labels[0].get("session") if table.labels else None
        of_table = stated or session_in_path(table.source)
        sessions = [
            own or session_of(name) or of_table for own, name in zip(sessions, ids, strict=True)
        ]
    return _Rows(table, roles, id_at, ids, choices, paths, sessions, people)


def session_in_path(source: str) -> str | None:
    """The session in a table's name, such as fs_ses-01.tsv or ses-01/thickness.csv."""
    path = PurePath(source.partition(", sheet ")[0])
    return session_of(path.name) or session_of(path.parent.name)


def _name_by_path(parts: list[_Rows]) -> None:
    """Stated sessions tell namesakes apart, so that folders need not."""
    sessions = {
        path: labels.get("session")
        for part in parts
        for path, labels in zip(part.paths, part.table.labels, strict=True)
    }
    names: dict[str, str] = {}
    for session in set(sessions.values()):
        paths = [path for path, own in sessions.items() if own == session]
        names.update(zip(paths, scan_names(paths), strict=True))
    is_shared = len({(name, sessions[path]) for path, name in names.items()}) > len(
        set(names.values())
    )
    for part in parts:
        part.ids = [_with_session(names[path], is_shared and sessions[path]) for path in part.paths]


def _with_session(name: str, session: object) -> str:
    return f"{name}_ses-{session.removeprefix('ses-')}" if isinstance(session, str) else name


def _add_sessions_to_ids(parts: list[_Rows]) -> None:
    """Where an id has several sessions, it names a person, and each scan needs a name."""
    pairs = {
        (name, session_key(each))
        for part in parts
        for name, each in zip(part.ids, part.sessions, strict=True)
        if each
    }
    if len(pairs) > len({name for name, _ in pairs}):
        spelling: dict[str | None, str | None] = {}
        for part in parts:
            part.ids = [
                name
                if session_of(name)
                else _with_session(name, spelling.setdefault(session_key(each), each))
                for name, each in zip(part.ids, part.sessions, strict=True)
            ]


def _labels_by_scan(parts: list[_Rows]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for part in parts:
        for name, labels in zip(part.ids, part.table.labels, strict=False):
            for role, label in labels.items():
                if (earlier := found[name].setdefault(role, label)) != label:
                    raise InputError(
                        f"{name} is in two files, whose {role} is {earlier} and {label}. If these "
                        "are two people, give them different ids; if two visits, two sessions."
                    )
    return dict(found)


def _apply_statements(
    scans: Scans, labels: dict[str, dict[str, str]], paths: Mapping[str, str], notices: Notices
) -> None:
    """Correct the people and sessions by the paths' labels and the user's pattern."""
    pattern, unmatched = scans.pattern, []
    for row, scan in enumerate(scans.ids if labels or pattern else ()):
        session = labels.get(scan, {}).get("session")
        if session and session_key(scans.sessions[row] or session) != session_key(session):
            raise InputError(
                f"{scan} is from session {scans.sessions[row]}, but its path was labelled as "
                f"session {session}. Remove that label."
            )
        if pattern is not None:
            found = pattern.search(scan) or pattern.search(scans.people[row])
            if not found:  # The id may be in a folder's name, and the nearest folder counts.
                *_, found = None, *pattern.finditer(paths.get(scan, "").replace("\\", "/"))
            if found and found[1]:
                scans.people[row] = found[1]
                session = found.groupdict().get("session") or session
            else:
                unmatched.append(scans.names[row])
        scans.sessions[row] = scans.sessions[row] or session
    if pattern is not None and len(unmatched) == len(scans.ids):
        raise InputError(f"The id pattern {pattern.pattern} fits no scan: {some(unmatched, 3)}.")
    notices.add_listing(unmatched, "The id pattern does not fit {count}, left as named: {names}.")


def _sheet(
    part: _Rows,
    own: np.ndarray,
    is_visit: np.ndarray,
    scans: Scans,
    said: Statements,
    notices: Notices,
) -> Sheet:
    table, people = part.table, [scans.people[at] for at in own]
    visits = [scans.keys[at] for at in own]
    choices = part.choices + choose_ages(table, part.roles, said, people, visits, scans, notices)
    facts = facts_of(table, choices, [part.id_at, *table.id_columns], notices)
    rows = np.flatnonzero(without_rivals(facts, choices, said.where, part.ids))
    facts = facts.drop(columns=["participant_id", "session"], errors="ignore")  # `scans` has them.
    return Sheet(table, choices, facts, people, own[rows], rows, is_visit[own[rows]])


def _aliases(parts: list[_Rows], people: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """What the numbers in the tables' counters, such as record_id, stand for."""
    counters: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
    for part in parts:
        for at, name in enumerate(part.table.cells.columns):
            if name and (is_counter_name(name) or name_key(name) == "id"):
                for number, scan in zip(decoded(part.table.column(at)), part.ids, strict=True):
                    counters[name_key(name)][number].add(scan)
    return {
        name: {n: min(own) if len(own) == 1 else people[min(own)] for n, own in numbers.items()}
        for name, numbers in counters.items()
        # A number that two people share counts the rows of each file.
        if all(len({people[scan] for scan in own}) == 1 for own in numbers.values())
    }


def _realigned(names: list[str]) -> dict[str, str]:
    """The visits that CAT12 has realigned, and their images' names. An id may start with r too."""
    visits = {name: before_realignment(name) for name in names if not is_cat12_average(name)}
    averaged = {name.rpartition("avg_")[2] for name in names if name not in visits}
    changed = {name: plain for name, plain in visits.items() if plain != name}
    is_longitudinal = not averaged.isdisjoint(each.rpartition("/")[2] for each in changed.values())
    return {n: plain for n, plain in changed.items() if is_longitudinal or plain.startswith("sub-")}


def _superseded(names: list[str], realigned: dict[str, str]) -> dict[str, str]:
    """Longitudinal pipelines leave their templates and first passes beside the results."""
    earlier = {
        name: scan for scan in names if LONGITUDINAL in scan for name in scan.split(LONGITUDINAL, 1)
    }
    earlier |= {name: scan for scan, name in realigned.items()}
    reasons = {
        name: f"superseded by the longitudinal result {earlier[name]}"
        for name in names
        if name in earlier
    }
    averages = list(filter(is_cat12_average, names))
    if len(averages) < len(names):  # Averages alone were chosen on purpose.
        reasons |= dict.fromkeys(averages, "CAT12's average of a person's visits, not a visit")
    return reasons
