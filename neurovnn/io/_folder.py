"""What a folder holds, sorted by kind."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from neurovnn.io._found import Failure
from neurovnn.io._walk import is_searched, walk
from neurovnn.io.formats import (
    STATS_FILE,
    is_cortical_stats,
    is_vertex_file,
    report_beside,
    stats_atlas,
    stats_scan,
)

CAT12_FILE = re.compile(r"(catROIs|catROI|cat)_(.+)\.(?i:xml|mat)")
_TABLE = re.compile(r".+\.(csv|tsv|txt|xlsx)(\.gz)?|ROI\..+\.json", re.IGNORECASE)
_LOG = re.compile(r"(catlog|T1Preplog)_.+|.+_T1Preplog\.txt")
_NOT_REGIONAL_STATS = re.compile(r"pial|BA|curv|w-g|exvivo|lgi")
_NOT_A_MAP = (".dat", ".nii", ".json", ".annot")
_RECON_FOLDERS = ("mri", "surf", "stats", "scripts", "touch")
_RECON_LOGS = ("recon-all.log", "recon-surf.log", "deep-seg.log")


class Folder(NamedTuple):
    """The files below a folder that may bear on thickness."""

    path: Path
    catrois: list[Path]
    stats: list[Path]
    tables: list[Path]
    maps: list[Path]
    reports: list[Path]
    volumes: list[Path]
    unfinished: list[Failure]
    """Scans that a pipeline began, and for which it wrote no regional thickness."""


def search(path: Path) -> Folder:
    files = list(walk(path))
    # CAT12 writes each file as both .mat and .xml; the latter sorts last, and stays.
    cat12: dict[str, dict[Path, Path]] = defaultdict(dict)
    for file in files:
        if name := CAT12_FILE.fullmatch(file.name):
            cat12[name[1]][file.with_suffix("")] = file
    catrois, volumes, reports = (list(cat12[k].values()) for k in ("catROIs", "catROI", "cat"))
    stats = _regional_stats(files)
    tables = [f for f in files if _TABLE.fullmatch(f.name) and not _LOG.fullmatch(f.name)]
    maps = [f for f in files if "thickness" in f.name and f.suffix not in _NOT_A_MAP]
    unfinished = _without_catrois(catrois, volumes + reports)
    unfinished += _without_stats(path.absolute(), stats, catrois, files)
    maps = list(filter(is_vertex_file, maps))
    return Folder(path, catrois, stats, tables, maps, reports, volumes, unfinished)


def _regional_stats(files: list[Path]) -> list[Path]:
    """One file for each scan, hemisphere and parcellation."""
    chosen: dict[object, Path] = {}
    for file in files:
        name = STATS_FILE.fullmatch(file.name)
        if name and not _NOT_REGIONAL_STATS.search(name[3]) and is_cortical_stats(file):
            key = (file.parent, name[1], name[2], stats_atlas(file) or name[3])
            # FastSurfer can add FreeSurfer's DKT parcellation to its own, which every subject has.
            if key not in chosen or "mapped" in name[3]:
                chosen[key] = file
    return list(chosen.values())


def _image(file: Path) -> str:
    return file.stem.partition("_")[2]


def _without_catrois(catrois: list[Path], others: list[Path]) -> list[Failure]:
    done = set(map(_image, catrois))
    begun = {_image(file): file for file in others if catrois}
    if begun.keys() - done:  # A longitudinal visit's report may bear another prefix.
        unmatched = (file for file in catrois if _image(file) not in begun)
        done.update(_image(report) for report in map(report_beside, unmatched) if report)
    return [
        Failure(str(file.absolute().with_name(image)), "CAT12 wrote no catROIs file for it")
        for image, file in begun.items()
        if image not in done
    ]


def _without_stats(
    top: Path, stats: list[Path], catrois: list[Path], files: list[Path]
) -> list[Failure]:
    """Folders with a FreeSurfer log, or like the finished subjects beside them."""
    in_place = (file for file in stats if file.parent.name == "stats")
    done = {Path(scan) for scan in map(stats_scan, in_place) if scan}
    if not done:
        return []
    shapes = {_shape(subject) for subject in done}
    begun = {file.absolute().parent.parent for file in files if file.name in _RECON_LOGS}
    begun.update(
        child
        for parent in {subject.parent for subject in done if subject != top}
        for child in parent.iterdir()
        if child not in done and child.is_dir() and is_searched(child.name)
        if _shape(child) in shapes or any((child / name).is_dir() for name in _RECON_FOLDERS)
    )
    places = {file.parent.absolute() for file in catrois + stats}
    taken = places.union(*(place.parents for place in places))
    real = set(map(Path.resolve, done))
    return [
        Failure(str(subject), "its folder has no stats/?h.aparc*.stats files")
        for subject in sorted(begun - taken)
        if subject.is_relative_to(top) and subject.resolve() not in real
    ]


def _shape(subject: Path) -> str:
    """What sub-007 and sub-12 have in common."""
    return re.sub(r"\d+", "0", subject.name)
