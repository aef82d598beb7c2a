"""What a folder holds, sorted by kind."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from neurovnn._output import earlier_results
from neurovnn.exceptions import InputError
from neurovnn.io import formats
from neurovnn.io._found import Failure

_MAX_DEPTH = 32
CAT12_FILE = re.compile(r"(catROIs|catROI|cat)_(.+)\.(?i:xml|mat)")
_TABLE = re.compile(r".+\.(csv|tsv|txt|xlsx)(\.gz)?|ROI\..+\.json", re.IGNORECASE)
_LOG = re.compile(r"(catlog|T1Preplog)_.+|.+_T1Preplog\.txt")
_NOT_REGIONAL_STATS = re.compile(r"pial|BA|curv|w-g|exvivo|lgi")
_FREESURFER_TEMPLATE = re.compile(r"fsaverage(\d|_sym)?|[lr]h\.EC_average")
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


def _is_searched(name: str) -> bool:
    """Whether a folder of this name can hold a study's files."""
    return not name.startswith((".", "__MACOSX")) and not _FREESURFER_TEMPLATE.fullmatch(name)


def walk(folder: Path) -> Iterator[Path]:
    """Every file below a folder, in order of name, without hidden ones and our own results."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename} cannot be searched: {error.strerror}.")

    seen: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if len(here.parts) - len(folder.parts) > _MAX_DEPTH:
            raise InputError(
                f"{folder} is nested past the limit of {_MAX_DEPTH} folders. "
                "Give a folder nearer to the files."
            )
        if here.is_symlink() or here == folder:  # A link may lead to what is searched anyway.
            if not seen.isdisjoint((real := here.resolve(), *real.parents)):
                folders.clear()
                continue
            seen.add(real)
        folders[:] = sorted(filter(_is_searched, folders))
        theirs = set(names) - {file.name for file in earlier_results(here)}
        yield from (here / name for name in sorted(theirs) if not name.startswith((".", "~$")))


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
    maps = list(filter(formats.is_vertex_file, maps))
    return Folder(path, catrois, stats, tables, maps, reports, volumes, unfinished)


def _regional_stats(files: list[Path]) -> list[Path]:
    """One file for each scan, hemisphere and parcellation."""
    chosen: dict[object, Path] = {}
    for file in files:
        name = formats.STATS_FILE.fullmatch(file.name)
        if name and not _NOT_REGIONAL_STATS.search(name[3]) and formats.is_cortical_stats(file):
            key = (file.parent, name[1], name[2], formats.stats_atlas(file) or name[3])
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
        done.update(_image(report) for report in map(formats.report_beside, unmatched) if report)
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
    done = {Path(scan) for scan in map(formats.stats_scan, in_place) if scan}
    if not done:
        return []
    shapes = {_shape(subject) for subject in done}
    begun = {file.absolute().parent.parent for file in files if file.name in _RECON_LOGS}
    begun.update(
        child
        for parent in {subject.parent for subject in done if subject != top}
        for child in parent.iterdir()
        if child not in done and child.is_dir() and _is_searched(child.name)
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
