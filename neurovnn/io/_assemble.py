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
    before_realignment,
    check_both_hemispheres,
    combine,
    is_cat12_average,
    missing_hemisphere,
    person_of,
    scan_names,
    session_key,
    session_of,
)
from neurovnn.exceptions import InputError
from neurovnn.io._found import Block, Found
from neurovnn.io._labels import PathLabels
from neurovnn.io.formats import read_report, report_beside
from neurovnn.io.tables import Scans


@dataclass
class Assembly:
    """Thickness in atlas order, with covariates and faults by row."""

    scans: Scans
    values: np.ndarray
    covariates: list[pd.DataFrame]
    faults: dict[int, str]
    superseded: dict[int, str]
    """The by-products of longitudinal pipelines, which are no visits."""


def name_scans(found: Found, labels: PathLabels, manifest: str | None) -> dict[str, dict[str, str]]:
    """Replace paths by scan names throughout, and add the session where an id has several.

    Returns what the user has said of each scan's path.
    """
    files = [block for block in found.blocks if block.covariates is None]
    of_all = labels.of(manifest) if manifest else {}
    of_path = {failure.scan: of_all | labels.of(failure.scan) for failure in found.failures}
    of_path |= {b.scans[0]: of_all | labels.of(b.source, b.scans[0]) for b in files}
    paths = list(dict.fromkeys([b.scans[0] for b in files] + [f.scan for f in found.failures]))
    names = _names_by_session({path: of_path[path].get("session") for path in paths})
    for block in files:
        block.scans = [names[block.scans[0]]]
    for failure in found.failures:
        failure.scan = names[failure.scan]
    found.facts = {names[path]: facts for path, facts in found.facts.items() if path in names}
    found.revisions = {names[p]: revision for p, revision in found.revisions.items() if p in names}
    found.paths = {name: path for path, name in names.items()}
    _read_reports(found, names)

    tables = [block for block in found.blocks if block.covariates is not None]
    if len({block.source for block in found.blocks}) > 1:
        for block in tables:
            if not block.has_ids:
                raise InputError(
                    f"{block.source} has no id column, so it cannot be joined to other files. "
                    "Add one, or name it with --column participant_id=NAME."
                )
    of_table = [of_all | labels.of_table(block.source) for block in tables]
    for block, own in zip(tables, of_table, strict=True):
        _add_session(block, own.pop("named_session", None), own.get("session"))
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
    of_scan = {names[path]: own for path, own in of_path.items() if own}
    for block, own in zip(tables, of_table, strict=True):
        for scan in block.scans if own else ():
            earlier = of_scan.get(scan, {})
            if role := next(
                (role for role in own if earlier.get(role, own[role]) != own[role]), ""
            ):
                raise InputError(
                    f"{scan} is in two files, whose {role} is {earlier[role]} and {own[role]}. If "
                    "these are two people, give them different ids; if two visits, two sessions."
                )
            of_scan[scan] = earlier | own
    return of_scan


def _names_by_session(sessions: dict[str, str | None]) -> dict[str, str]:
    """Each path's scan name. Stated sessions tell namesakes apart, so that folders need not."""
    names: dict[str, str] = {}
    for session in set(sessions.values()):
        paths = [path for path, own in sessions.items() if own == session]
        names.update(zip(paths, scan_names(paths), strict=True))
    if len({(name, sessions[path]) for path, name in names.items()}) == len(set(names.values())):
        return names
    return {
        path: f"{name}_ses-{_bare(session)}" if (session := sessions[path]) else name
        for path, name in names.items()
    }


def _add_session(block: Block, named: str | None, stated: str | None) -> None:
    """Give a table's rows the session of its path, where they have none of their own."""
    if block.covariates is not None and (session := stated or named):
        own = zip(_column(block, "session"), map(session_of, block.scans), strict=True)
        cells = [cell or of_name or session for cell, of_name in own]
        block.covariates = block.covariates.assign(session=cells)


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
        damaged,
        "Image quality is unknown where the report is damaged or a link without content: {names}.",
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
    if facts := {rows[scan]: known for scan, known in found.facts.items() if scan in rows}:
        frames.append(pd.DataFrame(list(facts.values()), index=list(facts)))
    realigned = _realigned(names)
    scans = Scans(
        names,
        [person_of(people.get(scan) or realigned.get(scan, scan)) for scan in names],
        [sessions.get(scan) or session_of(scan) for scan in names],
    )
    return Assembly(scans, values, frames, faults, _superseded(rows, realigned))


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


def _realigned(names: list[str]) -> dict[str, str]:
    """The visits that CAT12 has realigned, and their images' names. An id may start with r too."""
    visits = {name: before_realignment(name) for name in names if not is_cat12_average(name)}
    averaged = {name.rpartition("avg_")[2] for name in names if name not in visits}
    is_longitudinal = not averaged.isdisjoint(
        plain.rpartition("/")[2] for name, plain in visits.items() if plain != name
    )
    return {
        name: plain
        for name, plain in visits.items()
        if plain != name and (is_longitudinal or plain.startswith("sub-"))
    }


def _superseded(rows: dict[str, int], realigned: dict[str, str]) -> dict[int, str]:
    """Longitudinal pipelines leave their templates and first passes beside the results."""
    earlier = [
        (name, scan)
        for scan in rows
        if LONGITUDINAL in scan
        for name in scan.split(LONGITUDINAL, 1)
    ]
    earlier += [(name, scan) for scan, name in realigned.items()]
    reasons = {
        rows[name]: f"superseded by the longitudinal result {scan}"
        for name, scan in earlier
        if name in rows
    }
    averages = [row for scan, row in rows.items() if is_cat12_average(scan)]
    if len(averages) < len(rows):  # Averages alone were chosen on purpose.
        reasons |= dict.fromkeys(averages, "CAT12's average of a person's visits, not a visit")
    return reasons
