"""Joining what was read into one row per scan, on one atlas."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, track
from neurovnn.atlas import Atlas
from neurovnn.cohort import (
    LONGITUDINAL,
    check_both_hemispheres,
    combine,
    missing_hemisphere,
    person_of,
    scan_names,
    session_key,
    session_of,
)
from neurovnn.exceptions import InputError
from neurovnn.io._found import Block, Found
from neurovnn.io.formats import read_report, report_beside
from neurovnn.io.tables import Scans


@dataclass
class Assembly:
    """Thickness in atlas order, with covariates and faults by row."""

    scans: Scans
    values: np.ndarray
    covariates: list[pd.DataFrame]
    faults: dict[int, str]


def name_scans(found: Found) -> None:
    """Replace paths by scan names throughout, and add the session where an id has several."""
    files = [block for block in found.blocks if block.covariates is None]
    paths = list(dict.fromkeys([b.scans[0] for b in files] + [f.scan for f in found.failures]))
    names = dict(zip(paths, scan_names(paths), strict=True))
    for block in files:
        block.scans = [names[block.scans[0]]]
    for failure in found.failures:
        failure.scan = names[failure.scan]
    found.facts = {names[path]: facts for path, facts in found.facts.items() if path in names}
    found.revisions = {names[p]: revision for p, revision in found.revisions.items() if p in names}
    _read_reports(found, names)

    tables = [block for block in found.blocks if block.covariates is not None]
    if len({block.source for block in found.blocks}) > 1:
        for block in tables:
            if not block.has_ids:
                raise InputError(
                    f"{block.source} has no id column, so it cannot be joined to other files. "
                    "Add one, or name it with --column participant_id=NAME."
                )
    visits = defaultdict(set)
    for block in tables:
        for scan, session in zip(block.scans, _column(block, "session"), strict=True):
            visits[scan].add(session_key(session))
    if any(len(seen - {None}) > 1 for seen in visits.values()):
        spelling: dict[str | None, str] = {}
        for block in tables:
            block.scans = [
                scan
                if session is None or session_of(scan)
                else f"{scan}_ses-{spelling.setdefault(session_key(session), _bare(session))}"
                for scan, session in zip(block.scans, _column(block, "session"), strict=True)
            ]


def _bare(session: str) -> str:
    return session.removeprefix("ses-")


def _column(block: Block, name: str) -> list[str | None]:
    if block.covariates is None or name not in block.covariates:
        return [None] * len(block.scans)
    return [cell if isinstance(cell, str) else None for cell in block.covariates[name]]


def _read_reports(found: Found, names: dict[str, str]) -> None:
    """Give each scan the facts in its CAT12 report: the one beside it, or one given by name."""
    given = scan_names([str(path.with_name(path.name[4:])) for path in found.reports])
    known = {scan for block in found.blocks for scan in block.scans}
    reports = {scan: path for scan, path in zip(given, found.reports, strict=True) if scan in known}
    for path, scan in names.items():
        if Path(path).name.startswith("catROIs_") and (report := report_beside(Path(path))):
            reports[scan] = report
    damaged = {}
    for scan, report in track(reports.items(), "Reading CAT12 reports", len(reports)):
        try:
            found.facts.setdefault(scan, {}).update(read_report(report))
        except InputError:
            damaged[scan] = str(report)
    found.notices.add_listing(
        damaged, "Image quality is unknown where the report is damaged: {names}."
    )


def assemble(
    found: Found, blocks: list[Block], atlas: Atlas, source: str, notices: Notices
) -> Assembly:
    """Join hemispheres and stack scans. Scans that only other atlases hold become faults."""
    chosen = [block for block in blocks if block.atlas == atlas]
    failures = [failure for failure in found.failures if failure.atlas in (None, atlas)]
    if not failures:
        check_both_hemispheres(source, {side for block in chosen for side in block.hemispheres})
    elsewhere = {scan for block in found.blocks for scan in block.scans}
    listed = [scan for block in blocks for scan in block.scans]
    listed += [failure.scan for failure in found.failures if failure.scan not in elsewhere]
    rows = {scan: row for row, scan in enumerate(dict.fromkeys(listed))}
    names = list(rows)

    values = np.full((len(names), len(atlas)), np.nan)
    seen = {side: np.zeros(len(names), dtype=int) for side in ("lh", "rh")}
    faults: dict[int, str] = {}
    people: dict[str, str] = {}
    sessions: dict[str, str] = {}
    frames = []
    for block in chosen:
        at = np.array([rows[scan] for scan in block.scans])
        _merge(values, seen, block, at, names)
        faults.update({int(at[row]): fault for row, fault in block.faults.items()})
        if block.covariates is not None:
            for role, known in (("participant_id", people), ("session", sessions)):
                cells = zip(block.scans, _column(block, role), strict=True)
                known.update({scan: cell for scan, cell in cells if cell})
            frames.append(block.covariates.set_axis(at))
    notices.add_listing(
        [names[row] for row in np.flatnonzero(np.maximum(*seen.values()) > 1)],
        "{count} given more than once, with the same values, counted once: {names}.",
    )

    reasons = {failure.scan: failure.reason.rstrip(".") for failure in reversed(failures)}
    for row in np.flatnonzero(np.minimum(*seen.values()) == 0).tolist():
        sides = [side for side, counts in seen.items() if counts[row]]
        absent = missing_hemisphere(sides[0]) if sides else f"no {atlas.name} thickness was found"
        faults.setdefault(row, reasons.get(names[row], absent))
    faults.update(_superseded(rows))
    if facts := {rows[scan]: known for scan, known in found.facts.items() if scan in rows}:
        frames.append(pd.DataFrame(list(facts.values()), index=list(facts)))
    scans = Scans(
        names,
        [person_of(people.get(scan, scan)) for scan in names],
        [sessions.get(scan) or session_of(scan) for scan in names],
    )
    return Assembly(scans, values, frames, faults)


def _merge(
    values: np.ndarray, seen: dict[str, np.ndarray], block: Block, at: np.ndarray, names: list[str]
) -> None:
    is_new = not any(counts[at].any() for counts in seen.values())
    if is_new and len(set(block.scans)) == len(at):
        values[at] = block.values
    else:
        for row, new in zip(at, block.values, strict=True):
            values[row] = combine(values[[row]], new[None], block.source, block.atlas, [names[row]])
    for side in block.hemispheres:
        np.add.at(seen[side], at, 1)


def _superseded(rows: dict[str, int]) -> dict[int, str]:
    """FreeSurfer's longitudinal stream leaves its template and first passes beside the results."""
    return {
        rows[earlier]: f"superseded by the longitudinal result {scan}"
        for scan in rows
        if LONGITUDINAL in scan
        for earlier in scan.split(LONGITUDINAL, 1)
        if earlier in rows
    }
