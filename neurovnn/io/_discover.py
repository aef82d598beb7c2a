"""From the paths that were given to the files to read, and the reader for each."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from neurovnn._messages import some, track
from neurovnn.atlas import CATALOGUE, Atlas, bundled_name
from neurovnn.cohort import other_measure
from neurovnn.exceptions import InputError
from neurovnn.io._folder import CAT12_FILE, Folder, search
from neurovnn.io._found import Failure, Found
from neurovnn.io._surfaces import Map, best_maps, fill_from_surfaces, identity, map_at, read_maps
from neurovnn.io.formats import (
    bundled_names,
    is_cortical_stats,
    is_vertex_file,
    read_catrois,
    read_stats,
    stats_atlas,
    stats_scan,
    t1prep_facts,
)
from neurovnn.io.tables import read_thickness_table, read_volume_table

_T1PREP_TABLE = re.compile(r"ROI\..+?_\d+k\.(.+)\.(?i:json)")
_VOLUME_TABLE = re.compile("aseg|neuromorphometrics", re.IGNORECASE)
_VOLUME = "volume (catROI, without the s)"
_SEGMENT = 'run CAT12\'s Segment step with "Surface and thickness estimation" on'
_KEEP_SURFACES = "give the folder that also holds surf/?h.thickness* and ?h.sphere.reg*"


def read_paths(paths: Sequence[Path], found: Found) -> None:
    """Read files and folders into `found`. A file that is reached twice is read once."""
    files: dict[Path, tuple[Path, bool]] = {}
    maps: list[Map] = []
    reserves: list[Folder] = []
    for path in paths:
        if not os.path.lexists(path):
            is_name = re.fullmatch(r"[\w-]+(=.*)?", str(path))
            hint = f" The bundled cohorts are {', '.join(bundled_names())}." if is_name else ""
            raise InputError(f"{path} does not exist.{hint}")
        if path.is_dir():
            folder = search(path)
            regional, own_maps = _choose_in(folder, found)
            if found.source != "surfaces" and (folder.catrois or folder.stats):
                reserves.append(folder)
            for table in sorted(set(folder.tables) - set(regional)):
                if _VOLUME_TABLE.search(table.name):
                    read_volume_table(table, found)
        else:
            regional, own_maps = _take(path, found.source)
        maps += own_maps
        for file in regional:
            files.setdefault(file.absolute(), (file, path.is_dir()))
    for file, in_folder in track(files.values(), "Reading files", len(files)):
        _read_file(file, found, in_folder)
    _draw_on(reserves, maps, found)
    _explain_absence(found, [file for file, _ in files.values() if _is_aseg(file)])


def _take(path: Path, source: str) -> tuple[list[Path], list[Map]]:
    """A file that was given by name, as a regional file or as a map."""
    if re.search(r"\.sphere\.reg|_desc-reg_sphere", path.name):
        return [], []  # Its thickness file leads to it.
    is_map = is_vertex_file(path) and not _is_table(path)
    is_report = path.name.startswith("cat_") and CAT12_FILE.fullmatch(path.name)
    if source == ("tables" if is_map else "surfaces") and not is_report:
        raise InputError(
            f"{path} holds values {'at vertices' if is_map else 'by region'}, but the source that "
            f"was asked for is {source}. Give the pipeline's folder, or leave the source open."
        )
    return ([], [map_at(path)]) if is_map else ([path], [])


def _choose_in(folder: Folder, found: Found) -> tuple[list[Path], list[Map]]:
    """The first kind present: the tools' own files, tables exported from them, vertex maps."""
    if found.source == "surfaces":
        return folder.reports, _all_surfaces(folder, found)
    if folder.catrois or folder.stats:
        found.failures += folder.unfinished
        return folder.catrois + folder.stats, []
    held = _atlases_in(folder.tables, found) if folder.maps or folder.volumes else set()
    if found.own is not None and found.own.labels is not None:
        held &= {found.own}
    if folder.maps and found.source == "auto" and not held:
        return folder.reports, best_maps(folder.maps)
    if folder.volumes and not held:
        raise InputError(
            f"{other_measure(str(folder.volumes[0]), _VOLUME)} If need be, {_SEGMENT}."
        )
    if not folder.tables and not folder.reports:
        cause = "no catROIs_* files, ?h.aparc*.stats files, tables or surface maps"
        if folder.maps:
            cause = (
                f"it has only surfaces, and the source is tables. To make one, {_step(found.own)}"
            )
        raise InputError(f"{folder.path} holds no thickness files: {cause}.")
    return folder.tables + folder.reports, []


def _all_surfaces(folder: Folder, found: Found) -> list[Map]:
    maps = best_maps(folder.maps)
    if not maps and (folder.catrois or folder.stats or not folder.reports):
        raise InputError(
            f"{folder.path} holds no surfaces. Leave the source open to read tables, or "
            f"{_KEEP_SURFACES}."
        )
    scans = [str(file.absolute()) for file in folder.catrois]
    scans += filter(None, map(stats_scan, folder.stats))
    scans += [failure.scan for failure in folder.unfinished]
    present = {identity(each.scan) for each in maps}
    found.failures += [
        Failure(scan, "no thickness surfaces were found")
        for scan in dict.fromkeys(scans)
        if identity(scan) not in present
    ]
    return maps


def _draw_on(reserves: list[Folder], maps: list[Map], found: Found) -> None:
    """Read the maps. Where the tools' own files lack the atlas, turn to what lies beside them."""
    spare: list[Path] = []
    held = dict.fromkeys(block.atlas for block in found.blocks)
    for folder in reserves:
        exported = []
        for table in [] if found.own in (None, *held) else folder.tables:
            with suppress(InputError):
                exported += [table] * (found.own in _atlases_in([table], found))
        for table in exported:
            _read_file(table, found, in_folder=True)
        if not exported and found.source == "auto":
            spare += folder.maps
    read_maps(list({each.path.absolute(): each for each in maps}.values()), found.own, found)
    if found.own or len(held) == 1:
        fill_from_surfaces(spare, found.own or next(iter(held)), found)


def _explain_absence(found: Found, aseg: list[Path]) -> None:
    """Leave the words for the error that follows if the atlas turns out to be required."""
    if not found.blocks and not found.failures and found.reports:
        cause = f"{found.reports[0].parent} has CAT12's reports, but no thickness"
        found.skipped.append((f"{cause}. To measure it, {_SEGMENT}.", found.own))
    if not found.blocks and (volumes := [*aseg, *(each.source for each in found.volume_tables)]):
        reason = f"{volumes[0]} holds volumes but no cortical thickness. Give the thickness too."
        found.skipped.append((reason, found.own))
    held = dict.fromkeys(block.atlas for block in found.blocks)
    nearly = [failure.atlas for failure in found.failures] + [near for _, near in found.skipped]
    first = next((b for b in found.blocks if b.table is None and b.pipeline), None)
    if first and found.own is not None and found.own not in [*held, *nearly]:
        step = _step(found.own) if first.pipeline == "CAT12" else "run mris_anatomical_stats"
        way = _KEEP_SURFACES if found.source == "auto" else "leave the source open"
        reason = (
            f"{first.source}: the regions are those of {some((each.name for each in held), 10)}, "
            f"not of {found.own.name}. To average the surfaces instead, {way}. To make the "
            f"table, {step}."
        )
        found.failures.append(Failure(first.scans[0], reason, found.own))


def _step(atlas: Atlas | None) -> str:
    """How to get CAT12 to write a table on the atlas."""
    entry = CATALOGUE.get((atlas and bundled_name(atlas)) or "")
    choice = entry.cat12_name if entry and entry.is_in_cat12 else "the atlas's annot files"
    return (
        'run CAT12\'s "Extract ROI-based surface values" (cat_surf_surf2roi) on the '
        f"lh.thickness.* files, with {choice}"
    )


def _read_file(path: Path, found: Found, in_folder: bool) -> None:
    cat12, absolute = CAT12_FILE.fullmatch(path.name), path.absolute()
    if cat12 and cat12[1] == "cat":
        found.reports.append(absolute)
    elif cat12 and cat12[1] == "catROI":
        reason = other_measure(str(path), _VOLUME)
        found.failures.append(Failure(str(absolute.with_name(cat12[2])), reason))
    elif path.suffix.lower() in (".xml", ".mat"):
        _read_scan(read_catrois, path, str(absolute), found)
    elif path.suffix.lower() != ".stats" or _is_table(path):
        read_thickness_table(path, found, in_folder=in_folder)
        if (name := _T1PREP_TABLE.fullmatch(path.name)) and found.blocks:
            last = found.blocks[-1]
            if last.source == str(path):
                found.facts[last.scans[0]] = t1prep_facts(absolute.parent, name[1]) or {}
    elif in_folder or is_cortical_stats(path):
        _read_scan(read_stats, path, stats_scan(path) or str(absolute.parent), found)
    elif not read_volume_table(path, found) and not _is_aseg(path):  # Its scan leads to that.
        reason = f"{path} holds no cortical thickness. Give the ?h.aparc*.stats files."
        found.skipped.append((reason, None))


def _is_aseg(path: Path) -> bool:
    return path.name.endswith(("aseg.stats", "aseg+DKT.stats"))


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


def _atlases_in(tables: Iterable[Path], found: Found) -> set[Atlas]:
    trial = Found(found.own, found.columns)
    for table in tables:
        read_thickness_table(table, trial, in_folder=True)
    return {block.atlas for block in trial.blocks}
