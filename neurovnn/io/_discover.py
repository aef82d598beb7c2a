"""From the paths that were given to the files to read, and the reader for each."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from neurovnn._messages import some, track
from neurovnn.atlas import CATALOGUE, Atlas, bundled_name
from neurovnn.cohort import other_measure
from neurovnn.exceptions import InputError
from neurovnn.io import formats
from neurovnn.io._folder import CAT12_FILE, Folder, search
from neurovnn.io._found import Failure, Found
from neurovnn.io._surfaces import best_maps, fill_from_surfaces, identity, read_maps
from neurovnn.io.formats import Map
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
            hint = (
                f" The bundled cohorts are {', '.join(formats.bundled_names())}." if is_name else ""
            )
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


def _take(path: Path, source: str) -> tuple[list[Path], list[Map]]:
    """A file that was given by name, as a regional file or as a map."""
    if re.search(r"\.sphere\.reg|_desc-reg_sphere", path.name):
        return [], []  # Its thickness file leads to it.
    is_map = formats.is_vertex_file(path) and not _is_table(path)
    is_report = path.name.startswith("cat_") and CAT12_FILE.fullmatch(path.name)
    if source == ("tables" if is_map else "surfaces") and not is_report:
        raise InputError(
            f"{path} holds values {'at vertices' if is_map else 'by region'}, but the source that "
            f"was asked for is {source}. Give the pipeline's folder, or leave the source open."
        )
    return ([], [formats.map_at(path)]) if is_map else ([path], [])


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
            step = _step(found.own)
            cause = f"it has only surfaces, and the source is tables. To make one, {step}"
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
    scans += filter(None, map(formats.stats_scan, folder.stats))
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


def check_held(found: Found, wanted: Atlas | None, source: str) -> None:
    """Refuse files that hold no thickness, or none on the atlas that is required."""
    held = dict.fromkeys(block.atlas for block in found.blocks)
    if held and (wanted is None or wanted in held):
        return
    problems = [(failure.reason, failure.atlas) for failure in found.failures] + found.skipped
    if not held and not found.failures and found.reports:
        cause = f"{found.reports[0].parent} has CAT12's reports, but no thickness"
        problems.append((f"{cause}. To measure it, {_SEGMENT}.", found.own))
    if not held and (volumes := [*found.asegs, *(each.source for each in found.volume_tables)]):
        reason = f"{volumes[0]} holds volumes but no cortical thickness. Give the thickness too."
        problems.append((reason, found.own))
    relevant = [reason for reason, near in problems if near == wanted]
    if relevant or not held or wanted is None:
        reasons = relevant or [reason for reason, _ in problems]
        raise InputError(reasons[0] if reasons else f"{source}: no thickness was found.")
    advice, names = "", some((each.name for each in held), 10)
    if first := next((b for b in found.blocks if b.table is None and b.pipeline), None):
        step = _step(wanted) if first.pipeline == "CAT12" else "run mris_anatomical_stats"
        way = _KEEP_SURFACES if found.source == "auto" else "leave the source open"
        source = first.source
        advice = f" To average the surfaces instead, {way}. To make the table, {step}."
    raise InputError(f"{source}: the regions are those of {names}, not of {wanted.name}.{advice}")


def _step(atlas: Atlas | None) -> str:
    """How to get CAT12 to write a table on the atlas."""
    entry = CATALOGUE.get((atlas and bundled_name(atlas)) or "")
    choice = entry.cat12_name if entry and entry.is_in_cat12 else "the atlas's annot files"
    return (
        'run CAT12\'s "Extract ROI-based surface values" (cat_surf_surf2roi) on the '
        f"lh.thickness.* files, with {choice}"
    )


def _read_file(path: Path, found: Found, in_folder: bool) -> None:
    cat12, absolute, suffix = CAT12_FILE.fullmatch(path.name), path.absolute(), path.suffix.lower()
    is_stats = suffix == ".stats" and not _is_table(path)
    if cat12 and cat12[1] == "cat":
        found.reports.append(absolute)
    elif cat12 and cat12[1] == "catROI":
        reason = other_measure(str(path), _VOLUME)
        found.failures.append(Failure(str(absolute.with_name(cat12[2])), reason))
    elif suffix in (".xml", ".mat") or (
        is_stats and (in_folder or formats.is_cortical_stats(path))
    ):
        try:
            (formats.read_stats if is_stats else formats.read_catrois)(path, found)
        except InputError as error:  # One scan's bad file excludes it, and does not stop the study.
            scan = (formats.stats_scan(path) or absolute.parent) if is_stats else absolute
            found.failures.append(Failure(str(scan), str(error), formats.stats_atlas(path)))
    elif not is_stats:
        read_thickness_table(path, found, in_folder=in_folder)
        name = _T1PREP_TABLE.fullmatch(path.name)
        if name and found.blocks and (last := found.blocks[-1]).source == str(path):
            found.facts[last.scans[0]] = formats.t1prep_facts(absolute.parent, name[1]) or {}
    else:
        has_volumes = read_volume_table(path, found)
        if path.stem.endswith(("aseg", "aseg+DKT")):  # Its scan leads to it.
            found.asegs.append(path)
        elif not has_volumes:
            reason = f"{path} holds no cortical thickness. Give the ?h.aparc*.stats files."
            found.skipped.append((reason, None))


def _is_table(path: Path) -> bool:
    """aparcstats2table's output is often named like FreeSurfer's own files, lh.aparc.thickness."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(3) in (b"lh.", b"rh.")
    return False


def _atlases_in(tables: Iterable[Path], found: Found) -> set[Atlas]:
    trial = Found(found.own, found.columns)
    for table in tables:
        read_thickness_table(table, trial, in_folder=True)
    return {block.atlas for block in trial.blocks}
