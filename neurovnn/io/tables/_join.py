"""How the rows of participants and sessions tables are joined to scans."""

from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, counted, some
from neurovnn.cohort import (
    LONGITUDINAL,
    before_realignment,
    counterparts,
    elapsed_years,
    session_key,
    session_of,
)
from neurovnn.io.tables._scans import Scans, rows_by_scan
from neurovnn.io.tables._visit_ages import AgeOrigins, settle_ages

_AGES_AGREE_WITHIN = 0.051


@dataclass
class Sheet:
    """A table of covariates, and the ids by which its rows are found."""

    source: str
    ids: list[str]
    covariates: pd.DataFrame

    def people(self, scans: Scans) -> list[str]:
        """Whom each row is about."""
        stated = self.covariates.get("participant_id", self.ids)
        pairs = zip(stated, self.ids, strict=True)
        return [scans.person_of(own if isinstance(own, str) else name) for own, name in pairs]

    def listed(self, scans: Scans) -> list[tuple[str, bool]]:
        """Each row's person, and whether any scan is theirs."""
        people = self.people(scans)
        scanned = {people[row] for rows in rows_by_scan(self.ids, scans)[0] for row in rows}
        return [(person, person in scanned) for person in people]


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
    is_own, is_expected = np.zeros((2, len(keys)), dtype=bool)
    origins = AgeOrigins(is_own, is_expected, defaultdict(set))
    for person, key in zip(scans.people, keys, strict=True):
        origins.sessions[person].add(key)
    for frame in own:
        if "age" in frame:
            origins.is_expected[frame.index] = True
            origins.is_own[frame["age"].dropna().index] = True
    listed = np.zeros(len(keys), dtype=bool)
    for sheet in sheets:
        pairs = _pair_rows(sheet, scans, keys, origins, notices)
        for is_dated, frames in ((True, of_visit), (False, of_person)):
            positions, rows = np.array(pairs[is_dated], dtype=int).reshape(-1, 2).T
            frames.append(sheet.covariates.iloc[rows].set_axis(positions))
            listed[positions] = True

    conflicts: dict[object, list[int]] = defaultdict(list)
    filled = [frame for frame in (*of_visit, *of_person) if len(frame)]
    index, columns = pd.RangeIndex(len(keys)), {}
    names = list(dict.fromkeys(name for frame in of_visit for name in frame))
    undisputed = _undisputed(filled, index)
    settled = {name for block in undisputed for name in block}
    for name in (name for name in names if name not in settled):
        specific, general = (_agreed(frames, name) for frames in (of_visit, of_person))
        general = general[~general.index.isin(specific.index)]
        known = pd.concat([part for part in (specific, general) if len(part)] or [general])
        conflicts[name] = sorted(known.index[known.isna()])
        columns[name] = _narrowed(known.reindex(index))
    if "session" in conflicts:  # A scan's own stands, however a table spells it.
        conflicts["session"] = [scan for scan in conflicts["session"] if not has_session[scan]]
    _note_conflicts(scans, conflicts, notices)
    table = pd.concat([pd.DataFrame(columns, index=index), *undisputed], axis=1)[names]
    joined = settle_ages(table, scans, origins, notices)
    if sheets:
        notices.add_listing(
            [scans.ids[scan] for scan in np.flatnonzero(~listed)],
            "No row in the participants or sessions table for {count}: {names}.",
        )
        if "age" not in joined:
            notices.add("No table has an age column. If one does, name it with --column age=NAME.")
    return joined


def _pair_rows(
    sheet: Sheet, scans: Scans, keys: list[str | None], origins: AgeOrigins, notices: Notices
) -> dict[bool, list[tuple[int, int]]]:
    """Pairs of a scan and its row, by whether the row is about the scan's session."""
    table = sheet.covariates
    stated = table.get("session", [None] * len(table))
    visits = [
        session_key(session_of(name) or session)
        for name, session in zip(sheet.ids, stated, strict=True)
    ]
    alike = counterparts(set(filter(None, keys)), set(filter(None, visits)))
    if alike:
        taken = some(f"{ours} as {theirs}" for ours, theirs in alike.items())
        notices.add(f"{sheet.source} names sessions differently: took {taken}.")
        keys = [alike.get(key or "", key) for key in keys]
    has_ages = "age" in table
    is_aged = table["age"].notna().tolist() if has_ages else [False] * len(table)
    origins.is_elapsed_added |= has_ages and elapsed_years(table, sheet.people(scans)) is not None
    found, loose = rows_by_scan(sheet.ids, scans)
    pairs: dict[bool, list[tuple[int, int]]] = {True: [], False: []}
    for scan, (name, person, rows) in enumerate(zip(scans.ids, scans.people, found, strict=True)):
        own_names = {name, name.partition(LONGITUDINAL)[0], before_realignment(name)} - {person}
        for row in rows:
            is_dated = visits[row] is not None and keys[scan] is not None
            origins.sessions[person].add(None if visits[row] in alike.values() else visits[row])
            origins.is_expected[scan] |= is_dated and has_ages
            if not is_dated or visits[row] == keys[scan]:
                pairs[is_dated].append((scan, row))
                origins.is_own[scan] |= is_aged[row] and (is_dated or sheet.ids[row] in own_names)
    if scans.pattern is None:  # A pattern leaves the zeros that a spreadsheet dropped.
        people = zip(scans.ids, scans.people, strict=True)
        notices.add_listing(
            {scan: f"{ours} as {loose[ours]}" for scan, ours in people if ours in loose},
            f"{sheet.source} spells ids differently: took {{names}}.",
            3,
        )
    return pairs


def _undisputed(frames: list[pd.DataFrame], index: pd.Index) -> list[pd.DataFrame]:
    """The columns with one source, in blocks, because a biobank has thousands."""
    n_sources = Counter(name for frame in frames for name in frame)
    blocks = []
    for frame in (frame for frame in frames if frame.index.is_unique):
        own = frame.loc[:, [n_sources[name] == 1 for name in frame]].reindex(index)
        is_float = (own.dtypes == "float64").to_numpy(dtype=bool)
        numbers = pd.DataFrame(own.loc[:, is_float].to_numpy(), index, own.columns[is_float])
        is_whole = _is_whole(numbers.to_numpy(dtype=float))
        blocks += [numbers.loc[:, is_whole].astype("int64"), numbers.loc[:, ~is_whole]]
        blocks.append(own.loc[:, ~is_float].infer_objects())
    return blocks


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
    if values.dtype.kind != "f":
        return values.infer_objects()
    return values.astype("int64") if _is_whole(values.to_numpy()) else values


def _is_whole(numbers: np.ndarray) -> np.ndarray:
    return ((np.abs(numbers) < 2**53) & (numbers == numbers.round())).all(axis=0)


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
