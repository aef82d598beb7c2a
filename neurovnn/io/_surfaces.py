"""Choosing each scan's thickness maps, and averaging them into the atlas in parallel."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from neurovnn._messages import counted, track
from neurovnn.atlas import CATALOGUE, Atlas, bundled_name, vertex_areas
from neurovnn.cohort import misread_hemispheres
from neurovnn.exceptions import InputError
from neurovnn.io._found import Block, Failure, Found
from neurovnn.io.formats import (
    NativeSurface,
    average_native,
    average_resampled,
    describe,
    native_surface,
)

_ABSENT = "no table of theirs holds that atlas"
_MISREAD = "their table has one hemisphere's values under the wrong regions"


class Map(NamedTuple):
    """A file of thickness at vertices."""

    path: Path
    scan: str
    hemisphere: str | None
    native: NativeSurface | None
    rank: tuple[bool, int, bool]
    """The lowest is best: one that can be averaged, is least smoothed, and is resampled."""

    @property
    def is_usable(self) -> bool:
        return not self.rank[0]


def map_at(path: Path) -> Map:
    if native := native_surface(path):
        return Map(path, native.scan, native.hemisphere, native, (False, 0, True))
    file = describe(path)
    rank = (not file.is_resampled, file.smoothing_mm, False)
    return Map(path, file.scan, file.hemisphere, None, rank)


def identity(scan: str) -> Path:
    """What the paths of one scan's table and surfaces have in common."""
    path = Path(scan)
    if not path.name.startswith("catROIs_"):
        return path
    home = path.parent.parent if path.parent.name == "label" else path.parent
    return home / path.stem.removeprefix("catROIs_")


def best_maps(files: Iterable[Path]) -> list[Map]:
    """For each scan, the best map of each hemisphere, or the best one of both."""
    chosen: dict[Path, dict[str | None, Map]] = defaultdict(dict)
    for each in sorted(map(map_at, files), key=lambda each: each.rank):
        sides = chosen[identity(each.scan)]
        if not sides or (each.hemisphere and None not in sides):
            sides.setdefault(each.hemisphere, each)
    return sorted(each for sides in chosen.values() for each in sides.values())


def fill_from_surfaces(files: list[Path], atlas: Atlas, found: Found) -> None:
    """Average the maps of those scans whose own tables lack the atlas, or have it misread."""
    if not files or atlas.labels is None:
        return
    tables = [b for b in found.blocks if b.table is None and b.atlas == atlas]
    whole = [block for block in tables if len(block.hemispheres) == 2]
    misread = misread_hemispheres(np.array([block.values[0] for block in whole]), atlas)
    faulty = {identity(whole[row].scans[0]) for row in misread}
    sides: dict[Path, set[str]] = defaultdict(set)
    for block in tables:
        sides[identity(block.scans[0])] |= block.hemispheres
    complete = {scan for scan, held in sides.items() if len(held) == 2} - faulty
    needed = [each for each in best_maps(files) if identity(each.scan) not in complete]
    if replaced := {identity(each.scan) for each in needed if each.is_usable}:
        stale = {id(block) for block in tables if identity(block.scans[0]) in replaced}
        found.blocks[:] = [block for block in found.blocks if id(block) not in stale]
        causes = {_MISREAD if scan in faulty else _ABSENT for scan in replaced}
        read_maps(needed, atlas, found, ", or ".join(sorted(causes)))


def read_maps(maps: list[Map], atlas: Atlas | None, found: Found, cause: str = _ABSENT) -> None:
    """Add the maps' regional means. A bad file excludes its scan, and does not stop the study."""
    if not maps:
        return
    if atlas is None:
        raise InputError(
            f"{maps[0].path} holds values at vertices. Choose the atlas to average them into, with "
            "--atlas (atlas= in Python)."
        )
    atlas.vertex_labels()
    known = {identity(b.scans[0]): b.scans[0] for b in found.blocks if b.table is None}
    maps = [each._replace(scan=known.get(identity(each.scan), each.scan)) for each in maps]

    import nibabel  # noqa: F401  Threads that import a package at once can deadlock.
    from joblib import Parallel, delayed

    if any(each.native is None for each in maps):
        vertex_areas()  # The template is loaded once, not by every thread.
    # Threads start at once, and the search for neighbours and the array sums free the GIL.
    run = Parallel(n_jobs=-1, backend="threading", return_as="generator")
    parts = run(delayed(_read_map)(each, atlas) for each in maps)
    averaged = set()
    for at, part in enumerate(track(parts, "Averaging surfaces", len(maps))):
        found.blocks += part.blocks
        found.failures += part.failures
        found.notices.extend(part.notices)
        for scan, facts in part.facts.items():
            found.facts[scan] = facts | found.facts.get(scan, {})
        if part.blocks and maps[at].native:
            averaged.add(maps[at].scan)
    if averaged and found.source == "auto":
        found.notices.add(
            f"Thickness on {atlas.name} was averaged from the native surfaces of "
            f"{counted(len(averaged), 'scan')}, as {cause}."
        )
    name = bundled_name(atlas)
    if name and CATALOGUE[name].is_approximate:
        found.notices.add(
            f"The borders of {name} are approximate, so these means differ from those in a "
            "pipeline's own tables. For exact borders, give your annot files as the atlas."
        )


def _read_map(file: Map, atlas: Atlas) -> Found:
    part = Found(atlas, {})
    try:
        if file.native:
            means = average_native(file.native, atlas)
            pipeline, part.facts[file.scan] = file.native.origin()
            sides = [file.native.hemisphere]
        else:
            means, sides, pipeline = average_resampled(file.path, atlas, part.notices)
        block = Block(str(file.path), atlas, frozenset(sides), [file.scan], means[None])
        part.blocks.append(replace(block, pipeline=pipeline, thickness_source="surfaces"))
    except InputError as error:
        part.failures.append(Failure(file.scan, str(error), atlas))
    return part
