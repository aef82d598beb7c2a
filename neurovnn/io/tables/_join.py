"""How the rows of participants and sessions tables are joined to scans."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, counted, some
from neurovnn.cohort import (
    LONGITUDINAL,
    pair_loosely,
    person_of,
    session_key,
    session_of,
)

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


def n_known(ids: Sequence[str], scans: Scans) -> int:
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
        people = zip(scans.ids, scans.people, strict=True)
        notices.add_listing(
            {scan: f"{ours} as {loose[ours]}" for scan, ours in people if ours in loose},
            f"{sheet.source} spells ids differently: took {{names}}.",
            3,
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
    _note_conflicts(scans, conflicts, notices)
    if sheets:
        notices.add_listing(
            [scans.ids[scan] for scan in np.flatnonzero(~listed)],
            "No row in the participants or sessions table for {count}: {names}.",
        )
        if "age" not in columns:
            notices.add("No table has an age column. If one does, name it with --column age=NAME.")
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
    repeated = [scan for scan in positions if len(visits[scans.people[scan]]) > 1]
    notices.add_listing(
        {scans.ids[scan]: scans.people[scan] for scan in repeated},
        "One age stands for several sessions of {names}. If time passed between them, give an age "
        "per session with --sessions.",
    )


def _note_conflicts(scans: Scans, conflicts: dict[object, list[int]], notices: Notices) -> None:
    columns = defaultdict(list)
    for order, (name, positions) in enumerate(conflicts.items()):
        for scan in positions:
            columns[scan].append((order, name))
    details = {scans.ids[scan]: (scans.ids[scan], columns[scan]) for scan in sorted(columns)}
    notices.add_about(details, _word_conflicts)


def _word_conflicts(scans: list[tuple[str, list[tuple[int, object]]]]) -> str:
    columns = sorted({column for _, own in scans for column in own})
    return (
        f"Conflicting values of {some(name for _, name in columns)} count as unknown for "
        f"{counted(len(scans), 'scan')}: {some(scan for scan, _ in scans)}."
    )
