"""Choosing among the atlases that the files hold, and joining their values into a row per scan."""

import re
from dataclasses import dataclass

import numpy as np

from neurovnn._messages import some
from neurovnn.atlas import Atlas
from neurovnn.cohort import check_both_hemispheres, combine, missing_hemisphere
from neurovnn.exceptions import InputError
from neurovnn.io._found import Block, Found
from neurovnn.people import Identified


@dataclass
class Assembly:
    """One source's thickness on one atlas, and the reasons to exclude some of its scans."""

    source: str
    atlas: Atlas
    scans: list[str]
    values: np.ndarray
    faults: dict[str, str]


def assemble(found: Found, identified: Identified, one_per_atlas: bool) -> list[Assembly]:
    """One assembly, or with `one_per_atlas`, one for each atlas that has other people."""
    _rename(found, identified)
    person_of = dict(zip(identified.scans.names, identified.scans.people, strict=True))
    groups = _choose_atlases(found, person_of, one_per_atlas, identified.source.name)
    parts = [_assembled(found, blocks, atlas, identified) for atlas, blocks in groups.items()]
    found.blocks.clear()  # The parts hold copies, and a large table should be in memory once.
    return parts


def _rename(found: Found, identified: Identified) -> None:
    """Give every row and failure its scan's name, and drop the rows that the filter passed over."""
    by_path = {
        path: str(name)
        for table, names in identified.names.items()
        for path, name in zip(table.scan_paths, names, strict=False)
    }
    for failure in found.failures:
        failure.scan = by_path[failure.scan]
    for block in found.blocks:
        names = identified.names[block.table] if block.table else [by_path[block.scans[0]]]
        rows = [row for row, name in enumerate(names) if name]
        block.scans = list(filter(None, names))
        if len(rows) < len(names):
            block.values, faults = block.values[rows], block.faults
            block.faults = {at: faults[row] for at, row in enumerate(rows) if row in faults}


def _choose_atlases(
    found: Found, person_of: dict[str, str], one_per_atlas: bool, source: str
) -> dict[Atlas, list[Block]]:
    """The atlas of each cohort, and the blocks whose scans it must account for."""
    held: dict[Atlas, set[str]] = {}
    for block in found.blocks:
        held.setdefault(block.atlas, set()).update(map(person_of.__getitem__, block.scans))
    first = found.own if found.own in held else None
    apart = [each for each in held if first is None or held[each].isdisjoint(held[first])]
    atlases = [each for each in held if each == first or (each in apart and one_per_atlas)]
    atlases = atlases or list(held)
    people = [held[each] for each in atlases]
    is_anyone_on_two = sum(map(len, people)) > len(set().union(*people))
    if len(atlases) > 1 and (is_anyone_on_two or not one_per_atlas):
        raise InputError(
            f"{source}: there are several atlases: {some((each.name for each in held), 10)}. "
            "Choose one with --atlas (atlas= in Python)."
        )
    for reason, near in found.skipped:
        if near in atlases:  # Leaving it out would lose scans.
            raise InputError(reason)
    if found.skipped:
        causes = (re.split(r"[;.] ", reason)[0] for reason, _ in found.skipped)
        found.notices.add(f"Not used: {some(causes)}.")
    groups: dict[Atlas, list[Block]] = {each: [] for each in atlases}
    for block in found.blocks:
        groups[block.atlas if block.atlas in groups else first or atlases[0]].append(block)
    return groups


def _assembled(found: Found, blocks: list[Block], atlas: Atlas, identified: Identified) -> Assembly:
    """Join hemispheres and stack scans. Scans that only other atlases hold become faults."""
    source = identified.source.name
    chosen = [block for block in blocks if block.atlas == atlas]
    failures = [failure for failure in found.failures if failure.atlas in (None, atlas)]
    if not failures:
        check_both_hemispheres(source, {side for block in chosen for side in block.hemispheres})
    elsewhere = {scan for block in found.blocks for scan in block.scans}
    listed = [scan for block in blocks for scan in block.scans]
    listed += [failure.scan for failure in found.failures if failure.scan not in elsewhere]
    rows = {scan: row for row, scan in enumerate(dict.fromkeys(listed))}
    names, values = list(rows), np.full((len(rows), len(atlas)), np.nan)
    seen = {side: np.zeros(len(names), dtype=int) for side in ("lh", "rh")}
    faults: dict[str, str] = {}
    for block in chosen:
        at = np.array([rows[scan] for scan in block.scans], dtype=int)
        if len(set(block.scans)) < len(at):
            for row, new in zip(at, block.values, strict=True):
                values[row] = combine(values[[row]], new[None], block.source, atlas, [names[row]])
        elif any(counts[at].any() for counts in seen.values()):
            values[at] = combine(values[at], block.values, block.source, atlas, block.scans)
        else:
            values[at] = block.values
        for side in block.hemispheres:
            np.add.at(seen[side], at, 1)
        faults.update({block.scans[row]: fault for row, fault in block.faults.items()})
    found.notices.add_listing(
        [names[row] for row in np.flatnonzero(np.maximum(*seen.values()) > 1)],
        "{count} given more than once, with the same values, counted once: {names}.",
    )
    reasons = {failure.scan: failure.reason.rstrip(".") for failure in reversed(failures)}
    for row in np.flatnonzero(np.minimum(*seen.values()) == 0).tolist():
        sides = [side for side, counts in seen.items() if counts[row]]
        absent = missing_hemisphere(sides[0]) if sides else f"no {atlas.name} thickness was found"
        faults.setdefault(names[row], reasons.get(names[row], absent))
    return Assembly(source, atlas, names, values, faults | identified.faults)
