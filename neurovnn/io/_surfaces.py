"""Choosing each scan's thickness maps, and averaging them into the atlas in parallel."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from neurovnn._messages import counted, track
from neurovnn.atlas import CATALOGUE, Atlas, bundled_name, vertex_areas
from neurovnn.cohort import misread_hemispheres
from neurovnn.exceptions import InputError
from neurovnn.io._found import Block, Failure, Found
from neurovnn.io.formats import Map, average, map_at

_ABSENT = "no table of theirs holds that atlas"
_MISREAD = "their table has one hemisphere's values under the wrong regions"


def identity(scan: str) -> Path:
    """What the paths of one scan's table and surfaces have in common."""
    path = Path(scan)
    if not path.name.startswith("catROIs_"):
        return path
    home = path.parent.parent if path.parent.name == "label" else path.parent
    return home / path.stem.removeprefix("catROIs_")


def best_maps(files: Iterable[Path]) -> list[Map]:
    """For each scan, the least smoothed usable map of each hemisphere, or one of both."""
    chosen: dict[Path, dict[str | None, Map]] = defaultdict(dict)
    maps = map(map_at, files)
    for each in sorted(maps, key=lambda m: (not m.is_usable, m.smoothing_mm, bool(m.sphere))):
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

    if any(each.sphere is None for each in maps):
        vertex_areas()  # The template is loaded once, not by every thread.
    # Threads start at once, and the search for neighbours and the array sums free the GIL.
    run = Parallel(n_jobs=-1, backend="threading", return_as="generator")
    parts = run(delayed(_read_map)(each, atlas) for each in maps)
    averaged = set()
    for file, part in zip(maps, track(parts, "Averaging surfaces", len(maps)), strict=True):
        if isinstance(part, Failure):
            found.failures.append(part)
            continue
        found.blocks.append(part)
        part.pipeline, facts = file.origin()
        found.facts[file.scan] = facts | found.facts[file.scan]
        if file.sphere:
            averaged.add(file.scan)
        if file.smoothing_mm:
            found.notices.add(
                f"Vertex-wise thickness was smoothed by {file.smoothing_mm} mm, which blurs "
                "regional means. Use unsmoothed maps, or those smoothed as the model's training "
                "scans were."
            )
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


def _read_map(file: Map, atlas: Atlas) -> Block | Failure:
    try:
        means, sides = average(file, atlas)
    except InputError as error:
        return Failure(file.scan, str(error), atlas)
    return Block(str(file.path), atlas, frozenset(sides), [file.scan], means[None], "surfaces")
