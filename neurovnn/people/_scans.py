"""From the rows of thickness tables to scans: each one's name, person and session."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from neurovnn._messages import Notices, some
from neurovnn.exceptions import InputError
from neurovnn.people._ids import (
    Scans,
    ids_in,
    person_of,
    realigned_in,
    scan_names,
    session_in_path,
    session_key,
    session_of,
    superseded_in,
)
from neurovnn.people._inputs import Source, Table
from neurovnn.people._keys import aliases_in, counts_from, id_column
from neurovnn.people._roles import choose_labels, facts_of
from neurovnn.people._sheet import Sheet
from neurovnn.people._visit_ages import choose_ages
from neurovnn.people._where import meets, without_rivals
from neurovnn.people._words import ID_ROLES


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


def identify(source: Source, notices: Notices) -> Identified:
    """Name the scans of a source's thickness tables."""
    said, faults = source.said, dict[str, str]()
    of_paths, of_ids = list[Sheet](), list[Sheet]()
    sheets = [Sheet(table, said, notices) for table in source.thickness]
    for sheet in sheets:
        has_ids = _choose_ids(sheet, faults, is_alone=len(sheets) == 1)
        if sheet.table.kind != "frame":
            (of_ids if has_ids else of_paths).append(sheet)
    paths = _name_by_path(of_paths)
    _add_sessions_to_ids(of_ids)

    ids = list(dict.fromkeys(name for sheet in sheets for name in sheet.ids))
    realigned, labels = realigned_in(ids), _labels_by_scan(sheets)
    people, sessions = dict[str, str](), dict[str, str]()
    for sheet in sheets:
        for known, cells in ((people, sheet.given("participant_id")), (sessions, sheet.sessions)):
            known.update((name, cell) for name, cell in zip(sheet.ids, cells, strict=True) if cell)
    scans = Scans(
        ids,
        [person_of(people.get(name) or realigned.get(name, name)) for name in ids],
        [sessions.get(name) or session_of(name) for name in ids],
        said.id_pattern,
        said.id_prefix,
    )
    _apply_statements(scans, labels, paths, notices)
    names = _pair_rows(sheets, scans)
    scans.aliases = aliases_in(sheets)
    whose = zip(ids, scans.people, strict=True)
    notices.add_listing(
        {scans.prefixed(name): person for name, person in whose if "/" in person and name in paths},
        "Scans of one name in different folders count as different people: {names}. If they are "
        "not, give each folder a session with --label, or give a table with the columns scan and "
        "participant_id.",
    )
    if of_ids or of_paths:
        faults |= superseded_in(ids, realigned)
    faults = {scans.prefixed(name): fault for name, fault in faults.items()}
    return Identified(source, scans, sheets, names, faults, labels)


def _choose_ids(sheet: Sheet, faults: dict[str, str], is_alone: bool) -> bool:
    """Choose the ids and the labels. False if only paths, or an index, name the scans."""
    table, lines = sheet.table, sheet.table.cells.index
    if column := id_column(sheet) if table.is_text else None:
        sheet.ids, column.is_used = ids_in(column.cells), True
        if not column.name and counts_from(sheet.ids, 1):
            sheet.tell(
                "the unnamed column that counts 1, 2, 3 was taken as the ids. If these are only "
                "R's row numbers, name the ids with --column participant_id=NAME."
            )
        for row in (row for row, name in enumerate(sheet.ids) if not name):
            sheet.ids[row] = f"line-{lines[row]}"
            faults[sheet.ids[row]] = f"line {lines[row]} has no id"
        sheet.choose("scan", column.name, sheet.reason(*ID_ROLES))
    elif table.scan_paths:
        sheet.ids = list(table.scan_paths)
        sheet.choose(
            "scan", "", "from the " + ("index" if table.kind == "frame" else "files' names")
        )
    elif is_alone:
        sheet.ids = [f"row-{row + 1}" for row in range(len(lines))]
        sheet.choose("scan", "", "from rows")
        sheet.notices.add(
            f"{table.source} has no id column, so each row counts as another person. "
            "Name one with --column participant_id=NAME."
        )
    else:
        raise InputError(
            f"{table.source} has no id column, so it cannot be joined to other files. "
            "Add one, or name it with --column participant_id=NAME."
        )
    sheet.blank(sheet.unsound)
    choose_labels(sheet)
    sheet.sessions = sheet.given("session")
    return bool(column or not table.scan_paths)


def _name_by_path(sheets: list[Sheet]) -> dict[str, str]:
    """Give each scan's path. Stated sessions tell namesakes apart, so that folders need not."""
    sessions = {
        path: labels.get("session")
        for sheet in sheets
        for path, labels in zip(sheet.ids, sheet.table.labels, strict=True)
    }
    names: dict[str, str] = {}
    for session in set(sessions.values()):
        paths = [path for path, own in sessions.items() if own == session]
        names.update(zip(paths, scan_names(paths), strict=True))
    if len({(name, sessions[path]) for path, name in names.items()}) > len(set(names.values())):
        names = {path: _with_session(name, sessions[path]) for path, name in names.items()}
    for sheet in sheets:
        sheet.ids = [names[path] for path in sheet.ids]
    return {name: path for path, name in names.items()}


def _with_session(name: str, session: str | None) -> str:
    return f"{name}_ses-{session.removeprefix('ses-')}" if session else name


def _add_sessions_to_ids(sheets: list[Sheet]) -> None:
    """Where an id has several sessions, it names a person, and each scan needs a name."""
    pairs, spelling = set(), dict[str | None, str | None]()
    for sheet in sheets:
        stated = sheet.table.labels[0].get("session") if sheet.table.labels else None
        of_table = stated or session_in_path(sheet.source)
        for row, name in enumerate(sheet.ids):
            if session := sheet.sessions[row] or session_of(name) or of_table:
                sheet.sessions[row] = session
                pairs.add((name, session_key(session)))
    for sheet in sheets if len(pairs) > len(dict(pairs)) else ():
        for row, (name, own) in enumerate(zip(sheet.ids, sheet.sessions, strict=True)):
            if not session_of(name):
                sheet.ids[row] = _with_session(name, spelling.setdefault(session_key(own), own))


def _labels_by_scan(sheets: list[Sheet]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for sheet in sheets:
        for name, labels in zip(sheet.ids, sheet.table.labels, strict=False):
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


def _pair_rows(sheets: list[Sheet], scans: Scans) -> dict[Table, list[str | None]]:
    """Read the tables' other facts, and give each row's scan unless the filter prefers another."""
    places, n_scans = {name: at for at, name in enumerate(scans.ids)}, Counter(scans.people)
    names = {}
    for sheet in sheets:
        own = [places[name] for name in sheet.ids]
        sheet.people = [scans.people[at] for at in own]
        sheet.sessions = [scans.keys[at] for at in own]
        choose_ages(sheet, scans)
        for at in sheet.table.id_columns:
            sheet.columns[at].is_used = True
        facts = facts_of(sheet)
        is_kept = without_rivals(meets(facts, sheet.choices, sheet.said.where), sheet.ids)
        pairs = [
            (at, row, bool(scans.sessions[at]) or n_scans[scans.people[at]] > 1)
            for row, at in enumerate(own)
            if is_kept[row]
        ]
        # `scans` has the people and the sessions.
        sheet.pair(facts.drop(columns=["participant_id", "session"], errors="ignore"), pairs)
        names[sheet.table] = [scans.names[at] if is_kept[r] else None for r, at in enumerate(own)]
    return names
