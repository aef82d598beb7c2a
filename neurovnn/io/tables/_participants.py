"""Participants and sessions tables, and how their rows are joined to scans."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, counted, some
from neurovnn.atlas import match_regions
from neurovnn.cohort import (
    LONGITUDINAL,
    as_label,
    is_age_unit,
    pair_loosely,
    person_of,
    role_candidates,
    scan_names,
    session_key,
    session_of,
    tidy,
)
from neurovnn.exceptions import InputError
from neurovnn.io._found import Found
from neurovnn.io._walk import walk
from neurovnn.io.tables._columns import covariate_frame, named_roles, sidecar_age_unit
from neurovnn.io.tables._table import NoHeaderError, Table, read_tables

_AGES_AGREE_WITHIN = 0.051


@dataclass
class Sheet:
    """A table of covariates, and the ids by which its rows are found."""

    source: str
    ids: list[str]
    covariates: pd.DataFrame


@dataclass
class Scans:
    """What the thickness files say of each scan."""

    ids: list[str]
    people: list[str]
    sessions: list[str | None]


class UnrelatedTableError(InputError):
    """A table that lists none of these scans."""


def read_sheets(path: Path, scans: Scans, found: Found, *, is_sessions: bool) -> list[Sheet]:
    """Read a table, or a BIDS folder's, and make sure that it is about these scans."""
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if not path.is_dir():
        sheets = _sheets_in(path, scans, found)
    elif not is_sessions:
        sheets = _sheets_in(path / "participants.tsv", scans, found)
    elif files := [file for file in walk(path) if file.name.endswith("sessions.tsv")]:
        sheets = [sheet for file in files for sheet in _sheets_in(file, scans, found)]
    else:
        raise InputError(f"{path} holds no *sessions.tsv file.")
    if is_sessions:
        ids = [name for sheet in sheets for name in sheet.ids]
        table = pd.concat([sheet.covariates for sheet in sheets], ignore_index=True)
        if "session" not in table and not any(map(session_of, ids)):
            raise InputError(f"{path} has no session column. Name it with --column session=NAME.")
        sheets = [Sheet(str(path), ids, table)]
    if related := [sheet for sheet in sheets if _n_known(sheet.ids, scans)]:
        return related
    theirs = some(sheets[0].ids, 3) or "an empty id column"
    raise UnrelatedTableError(
        f"{path} has no id in common with the thickness data. It has {theirs}; "
        f"the scans are {some(scans.ids, 3)}. Make the ids agree, or name the right column with "
        "--column participant_id=NAME."
    )


def _sheets_in(path: Path, scans: Scans, found: Found) -> list[Sheet]:
    try:
        tables = read_tables(path, lambda cells: len(role_candidates(cells, found.columns)))
    except NoHeaderError as error:
        raise InputError(
            f"{path} has no header with a known column such as participant_id or age; it has "
            f"{some(error.names, 4)}. Add a header, or name the columns with --column ROLE=NAME."
        ) from error
    return [_sheet(path, table, scans, found) for table in tables]


def _sheet(path: Path, table: Table, scans: Scans, found: Found) -> Sheet:
    rows, lines, short = [], [], []
    for row in table.rows:
        # Writers may leave off empty cells at the end of a row; between spaces a gap is lost.
        may_be_shifted = len(row.cells) > len(table.header) or table.separator == " "
        if (misfit := table.misfit(row)) and may_be_shifted:
            raise InputError(
                f"{table.source}: {misfit}. Quote any cell that holds the separator, and write "
                "n/a for a missing value."
            )
        short += [row.line] * bool(misfit)
        rows.append(table.padded(row))
        lines.append(row.line)
    if short:
        found.notices.add(
            f"{table.source} has fewer cells than columns on line {some(short)}. The last columns "
            "count as empty there; check that no earlier cell is lost."
        )
    names = table.header
    cells = [[row[at] for row in rows] for at in range(len(names))]
    roles = role_candidates(names, found.columns)
    found.roles_named |= named_roles(names, found.columns)

    id_at, ids = _ids(path, names, cells, roles, scans)
    with_id = [row for row, name in enumerate(ids) if name]
    regional = match_regions(tuple(names), found.own).regional
    is_thickness_table = len(regional) >= 10
    keep = [
        at
        for at, name in enumerate(names)
        if name and at != id_at and not (is_thickness_table and at in regional)
    ]
    roles = {
        role: kept
        for role, positions in roles.items()
        if role != "scan" and positions[0] != id_at
        if (kept := [keep.index(at) for at in positions if at in keep])
    }
    frame = covariate_frame(
        [names[at] for at in keep],
        [[cells[at][row] for row in with_id] for at in keep],
        roles,
        table.separator == ";",
        pd.RangeIndex(len(with_id)),
    )
    nameless, unit = [line for line, name in zip(lines, ids, strict=True) if not name], None
    if "age" in roles:
        age_at = keep[roles["age"][0]]
        unit = sidecar_age_unit(path, names[age_at])
        if not ids[0] and is_age_unit(cells[age_at][0]):  # A row of units under the header.
            nameless, unit = nameless[1:], unit or cells[age_at][0].strip(" []")
    if nameless:
        found.notices.add(f"{table.source}: there is no id on line {some(nameless)}; not used.")
    covariates = tidy(frame, roles, table.source, found.notices, unit)
    return Sheet(table.source, [ids[row] for row in with_id], covariates)


def _ids(
    path: Path, names: list[str], cells: list[list[str]], roles: dict[str, list[int]], scans: Scans
) -> tuple[int | None, list[str]]:
    """The column by which the scans are found, and its ids."""
    candidates = roles.get("scan", []) + roles.get("participant_id", [])
    if (
        not candidates
        and (person := person_of(path.name)).startswith("sub-")
        and person != path.name
    ):
        return None, [person] * len(cells[0])  # BIDS has one sessions table per person.
    taken = {at for positions in roles.values() for at in positions}
    first = next(at for at, column in enumerate(cells) if any(map(str.strip, column)))
    labels = [as_label(cell) or "" for cell in cells[first]]
    # Row numbers must not be taken for ids, whatever they happen to match.
    is_numbers = all(label.isdecimal() for label in labels)
    if first not in taken and not (is_numbers and (candidates or labels[:2] == ["0", "1"])):
        candidates.append(first)
    if not candidates:
        raise InputError(
            f"{path} has no id column among {some(filter(None, names))}. "
            "Name it with --column participant_id=NAME."
        )
    ids = {at: scan_names([as_label(cell) or "" for cell in cells[at]]) for at in candidates}
    # A column of lower rank may be mere row numbers, so it is used only where the others fail.
    counts = {at: _n_known(ids[at], scans) if len(ids) > 1 else 0 for at in ids}
    of_scans = roles.get("scan", [])
    of_people = [at for at in candidates if at not in of_scans and counts[at]][:1]
    best = max(of_scans + of_people or candidates, key=counts.__getitem__)
    return best, ids[best]


def _rows_by_scan(ids: Sequence[str], scans: Scans) -> tuple[list[list[int]], dict[str, str]]:
    """The rows that bear each scan's own id or else its person's, and the ids paired loosely."""
    by_id, by_person = defaultdict(list), defaultdict(list)
    for row, name in enumerate(ids):
        by_person[person := person_of(name)].append(row)
        if name != person:
            by_id[name].append(row)
    loose = {}
    if not by_person.keys() >= set(scans.people):
        loose = pair_loosely({*scans.people, *scans.ids}, by_person.keys() - {""})
    rows = []
    for scan, person in zip(scans.ids, scans.people, strict=True):
        names = (scan, scan.partition(LONGITUDINAL)[0], person, loose.get(person), loose.get(scan))
        of_person = next((by_person[name] for name in names if name and name in by_person), [])
        rows.append(by_id.get(scan) or of_person)
    return rows, loose


def _n_known(ids: Sequence[str], scans: Scans) -> int:
    return sum(map(bool, _rows_by_scan(ids, scans)[0]))


def join(
    scans: Scans, own: list[pd.DataFrame], sheets: list[Sheet], notices: Notices
) -> pd.DataFrame:
    """One row of covariates per scan.

    `own` holds those from the thickness files, indexed by the scan's position. What is said of a
    session outranks what is said of the person; equal sources that disagree leave it unknown.
    """
    keys = [session_key(session) for session in scans.sessions]
    has_session = np.array([key is not None for key in keys])
    of_visit = [frame[has_session[frame.index]] for frame in own]
    of_person = [frame[~has_session[frame.index]] for frame in own]
    aged_by_visit = np.zeros(len(keys), dtype=bool)
    listed = np.zeros(len(keys), dtype=bool)
    for frame in of_visit:
        aged_by_visit[frame.index] |= "age" in frame
    for sheet in sheets:
        table = sheet.covariates
        stated = table.get("session", [None] * len(table))
        visits = [
            session_key(session_of(name) or session)
            for name, session in zip(sheet.ids, stated, strict=True)
        ]
        rows_by_scan, loose = _rows_by_scan(sheet.ids, scans)
        pairs: dict[bool, list[tuple[int, int]]] = {True: [], False: []}
        for scan, rows in enumerate(rows_by_scan):
            for row in rows:
                is_dated = visits[row] is not None and keys[scan] is not None
                aged_by_visit[scan] |= is_dated and "age" in table
                if not is_dated or visits[row] == keys[scan]:
                    pairs[is_dated].append((scan, row))
                    listed[scan] = True
        for is_dated, frames in ((True, of_visit), (False, of_person)):
            positions, rows_taken = np.array(pairs[is_dated], dtype=int).reshape(-1, 2).T
            frames.append(table.iloc[rows_taken].set_axis(positions))
        if used := [f"{ours} as {loose[ours]}" for ours in scans.people if ours in loose]:
            notices.add(
                f"{sheet.source} spells ids differently: took {some(dict.fromkeys(used), 3)}."
            )

    conflicts: dict[object, list[int]] = defaultdict(list)
    joined = pd.DataFrame(index=range(len(keys)))
    columns = {}
    for name in dict.fromkeys(name for frame in of_visit for name in frame):
        specific, general = (_agreed(frames, name) for frames in (of_visit, of_person))
        general = general[~general.index.isin(specific.index)]
        if name == "age":
            general = general[~aged_by_visit[general.index]]
            _note_shared_ages(general.dropna().index, scans, keys, notices)
        known = pd.concat([part for part in (specific, general) if len(part)] or [general])
        conflicts[name] = sorted(known.index[known.isna()])
        columns[name] = _narrowed(known.reindex(joined.index))
    _note_gaps(scans, conflicts, listed if sheets else None, "age" in columns, notices)
    return pd.DataFrame(columns, index=joined.index)


def _agreed(frames: list[pd.DataFrame], name: object) -> pd.Series:
    """Each scan's value in a column: NaN where sources disagree, no entry where there is none."""
    parts = [part for frame in frames if name in frame and len(part := frame[name].dropna())]
    if not parts:
        return pd.Series(index=pd.Index([], dtype=int), dtype=float)
    values = pd.concat(parts)
    if values.index.is_unique:
        return values
    groups = values.groupby(level=0)
    if values.dtype.kind == "f":
        slack = _AGES_AGREE_WITHIN if name == "age" else 1e-5 * groups.max().abs()
        return groups.first().mask(groups.max() - groups.min() > slack)
    folded = values.astype(str).str.casefold()
    return groups.first().mask(folded.groupby(level=0).nunique() > 1)


def _narrowed(values: pd.Series) -> pd.Series:
    is_whole = values.dtype.kind == "f" and (values % 1 == 0).all() and values.abs().max() < 2**53
    return values.astype("int64") if is_whole else values.infer_objects()


def _note_shared_ages(
    positions: Sequence[int], scans: Scans, keys: list[str | None], notices: Notices
) -> None:
    visits = defaultdict(set)
    for scan in positions:
        visits[scans.people[scan]].add(keys[scan])
    if repeated := [person for person, seen in visits.items() if len(seen) > 1]:
        notices.add(
            f"One age stands for several sessions of {some(repeated)}. If time passed between "
            "them, give an age per session with --sessions."
        )


def _note_gaps(
    scans: Scans,
    conflicts: dict[object, list[int]],
    listed: np.ndarray | None,
    has_age: bool,
    notices: Notices,
) -> None:
    clashing = {name: positions for name, positions in conflicts.items() if positions}
    if clashing:
        affected = sorted({scan for positions in clashing.values() for scan in positions})
        notices.add(
            f"Conflicting values of {some(clashing)} count as unknown for "
            f"{counted(len(affected), 'scan')}: {some(scans.ids[scan] for scan in affected)}."
        )
    if listed is not None and not listed.all():
        absent = [scans.ids[scan] for scan in np.flatnonzero(~listed)]
        notices.add(
            f"No row in the participants or sessions table for {counted(len(absent), 'scan')}: "
            f"{some(absent)}."
        )
    if listed is not None and not has_age:
        notices.add("No table has an age column. If one does, name it with --column age=NAME.")
