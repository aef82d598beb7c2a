"""From the paths that were given to the files to read, and the reader for each."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from neurovnn._messages import track
from neurovnn.cohort import other_measure
from neurovnn.exceptions import InputError
from neurovnn.io._found import Failure, Found
from neurovnn.io._origins import record_origins
from neurovnn.io._walk import walk
from neurovnn.io.formats import (
    STATS_FILE,
    bundled_names,
    describe,
    is_vertex_file,
    read_catrois,
    read_stats,
    read_vertices,
    stats_atlas,
    stats_scan,
)
from neurovnn.io.tables import read_thickness_table

_CAT12 = re.compile(r"(catROIs|catROI|cat)_(.+)\.(xml|mat)")
_TABLE = re.compile(r".+\.(csv|tsv|txt|xlsx)(\.gz)?", re.IGNORECASE)
_NOT_REGIONAL_STATS = re.compile(r"pial|BA|curv|w-g|exvivo|lgi")


def read_paths(paths: Sequence[Path], found: Found) -> None:
    """Read files and folders into `found`. A file that is reached twice is read once."""
    files: dict[Path, tuple[Path, bool]] = {}
    for path in paths:
        if not path.exists():
            is_name = re.fullmatch(r"[\w-]+(=.*)?", str(path))
            hint = f" The bundled cohorts are {', '.join(bundled_names())}." if is_name else ""
            raise InputError(f"{path} does not exist.{hint}")
        for file in _choose_in(path, found) if path.is_dir() else [path]:
            files.setdefault(file.absolute(), (file, path.is_dir()))
    for file, in_folder in track(files.values(), "Reading files", len(files)):
        _read_file(file, found, in_folder)
    record_origins(found)


def _read_file(path: Path, found: Found, in_folder: bool) -> None:
    cat12, absolute = _CAT12.fullmatch(path.name), path.absolute()
    if cat12 and cat12[1] == "cat":
        found.reports += [absolute] * (cat12[3] == "xml")
    elif cat12 and cat12[1] == "catROI":
        reason = other_measure(str(path), "volume (catROI, without the s)")
        found.failures.append(Failure(str(absolute.with_name(cat12[2])), reason))
    elif path.suffix.lower() in (".xml", ".mat"):
        _read_scan(read_catrois, path, str(absolute), found)
    elif path.suffix == ".stats" and not _is_table(path):
        _read_scan(read_stats, path, stats_scan(path) or str(absolute.parent), found)
    elif is_vertex_file(path) and not _is_table(path):
        if found.own is None:
            raise InputError(
                f"{path} holds values at vertices. Choose the atlas to average them into, with "
                "--atlas (atlas= in Python)."
            )
        found.own.vertex_labels()
        _read_scan(read_vertices, path, describe(path).scan, found)
    else:
        read_thickness_table(path, found, in_folder=in_folder)


def _is_table(path: Path) -> bool:
    """aparcstats2table's output is often named like FreeSurfer's own files, lh.aparc.thickness."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(3) in (b"lh.", b"rh.")
    return False


def _read_scan(read: Callable[[Path, Found], None], path: Path, scan: str, found: Found) -> None:
    """One scan's bad file excludes that scan, and does not stop the study."""
    try:
        read(path, found)
    except InputError as error:
        found.failures.append(Failure(scan, str(error), stats_atlas(path)))


def _choose_in(folder: Path, found: Found) -> list[Path]:
    """The first kind present: the tools' own files, tables exported from them, vertex maps."""
    files = list(walk(folder))
    cat12 = [(file, name) for file in files if (name := _CAT12.fullmatch(file.name))]
    reports = [file for file, name in cat12 if name[1] == "cat"]
    stats = [
        file
        for file in files
        if (name := STATS_FILE.fullmatch(file.name)) and not _NOT_REGIONAL_STATS.search(name[3])
    ]
    # CAT12 writes each file as both .mat and .xml; the latter sorts last, and stays.
    catrois = {file.with_suffix(""): file for file, name in cat12 if name[1] == "catROIs"}
    if catrois:
        done = {path.name.removeprefix("catROIs_") for path in catrois}
        unfinished = {name[2]: file for file, name in cat12 if name[2] not in done}
        found.failures += [
            Failure(str(file.absolute().with_name(image)), "CAT12 wrote no catROIs file for it")
            for image, file in unfinished.items()
        ]
        return [*catrois.values(), *stats]
    maps = _best_maps(files)
    if stats:
        is_resampled = any(describe(file).is_resampled for file in maps)
        one_of_each = {file.name: file for file in stats}.values()
        return maps if is_resampled and found.own and not _hold_atlas(one_of_each, found) else stats
    tables = [file for file in files if _TABLE.fullmatch(file.name)]
    if maps and not _hold_atlas(tables, found):
        return maps + reports
    volumes = [file for file, name in cat12 if name[1] == "catROI"]
    if volumes and not _hold_atlas(tables, found):
        raise InputError(other_measure(str(volumes[0]), "volume (catROI, without the s)"))
    if not tables and not reports:
        raise InputError(
            f"{folder} holds no thickness files: no catROIs_* files, ?h.aparc*.stats files, tables "
            "or surface maps."
        )
    return tables + reports


def _hold_atlas(files: Iterable[Path], found: Found) -> bool:
    """Whether regional files give the atlas in question, so that vertex maps are not needed."""
    trial = Found(found.own, found.columns)
    for file in files:
        _read_file(file, trial, in_folder=True)
    needs_own = found.own is not None and found.own.labels is not None
    return any(block.atlas == found.own or not needs_own for block in trial.blocks)


def _best_maps(files: list[Path]) -> list[Path]:
    """For each scan and hemisphere, the thickness map that is resampled and least smoothed."""
    maps = {
        file: describe(file)
        for file in files
        if "thickness" in file.name and is_vertex_file(file) and file.suffix != ".dat"
    }
    best: dict[tuple[str, str | None], Path] = {}
    for file in sorted(maps, key=lambda f: (not maps[f].is_resampled, maps[f].smoothing_mm)):
        best.setdefault(maps[file][:2], file)
    return sorted(best.values())
