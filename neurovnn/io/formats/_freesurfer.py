"""FreeSurfer's stats/?h.<parcellation>.stats files."""

import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from neurovnn.atlas import Atlas, load_atlas, lookalike_in, match_regions, region_key
from neurovnn.cohort import other_measure, why_unmatched
from neurovnn.exceptions import InputError
from neurovnn.io import _bytes
from neurovnn.io._found import Found
from neurovnn.people import LONGITUDINAL, as_number

STATS_FILE = re.compile(r"(?:(.+)[._])?([lr]h)\.(.+)\.(?i:stats)")
_ASEG = ("/stats/aseg.stats", "/stats/aseg+DKT.stats", ".aseg.stats", "_aseg.stats")
_DKT = ("aparc.DKTatlas", "aparc.DKTatlas40", "aparc.DKTatlas.mapped", "aparc.mapped")
_PARCELLATIONS = {"aparc": "desikan", "aparc.a2009s": "destrieux"} | dict.fromkeys(_DKT, "dkt")


def stats_scan(path: Path) -> str | None:
    """The scan that the file's name or folder states. As in aparcstats2table, that comes first."""
    name, folder = STATS_FILE.fullmatch(path.name), path.absolute().parent
    if name and name[1]:
        return str(folder / name[1])
    return str(folder.parent) if folder.name == "stats" else None


def stats_atlas(path: Path) -> Atlas | None:
    name = STATS_FILE.fullmatch(path.name)
    return load_atlas(_PARCELLATIONS[name[3]]) if name and name[3] in _PARCELLATIONS else None


def is_cortical_stats(path: Path) -> bool:
    """Tell parcellations from the tables of volumes, such as hippocampal subfields'."""
    text = "" if stats_atlas(path) else _text_if_any(path)
    return not text or "ThickAvg" in text or "cortical parcellation" in text


def read_stats(path: Path, found: Found) -> None:
    """Add one hemisphere of one scan."""
    fields, rows = _parts(text := _bytes.read_text(path))
    columns, side = fields.get("ColHeaders", []), fields.get("hemi", [""])[0]
    if not {"StructName", "ThickAvg"} <= set(columns) or side not in ("lh", "rh"):
        raise InputError(
            f"{path} is truncated, or holds no cortical thickness: its header lacks ThickAvg or "
            "the hemisphere. Give the ?h.aparc*.stats files."
        )
    if (named := STATS_FILE.fullmatch(path.name)) and named[2] != side:
        raise InputError(f"{path} is named {named[2]}, but its header says {side}.")
    # mris_anatomical_stats puts whatever map it is given under ThickAvg.
    if named and (measure := lookalike_in(named[3])):
        raise InputError(other_measure(str(path), measure))
    thickness: dict[str, float] = {}
    for row in rows:
        cells = dict(zip(columns, row, strict=False))
        if len(row) != len(columns) or (value := as_number(cells["ThickAvg"])) is None:
            raise InputError(f"{path} is truncated or damaged at the row for {row[0]}.")
        if thickness.setdefault(f"{side}_{cells['StructName']}", value) != value:
            raise InputError(f"{path} has two different rows for {cells['StructName']}.")
    if atlas := stats_atlas(path):
        # FreeSurfer leaves out the row of an empty region; the file's name settles the atlas.
        by_key = {region_key(name): value for name, value in thickness.items()}
        regions = [region for region in atlas.regions if region.startswith(side)]
        thickness = {region: by_key.get(region_key(region), np.nan) for region in regions}

    scan = stats_scan(path) or str(path.absolute().parent / fields.get("subjectname", [""])[0])
    matching = match_regions(tuple(thickness), found.own)
    if not matching.matches and not matching.problems:
        raise InputError(why_unmatched(str(path), matching, list(thickness)))
    pipeline = pipeline_of(path.absolute().parent.parent, path.name)
    found.add_scan(str(path), scan, matching, np.array(list(thickness.values())), pipeline)
    if scan not in found.facts:
        found.facts[scan] = subject_facts(Path(scan))
    found.facts[scan] |= _measures(text, "eTIV")
    # In a FastSurfer folder, that is the version of the FreeSurfer that it called.
    version = re.search(r"\b[6-9]\.\d+\.\d+\b", " ".join(fields.get("cvs_version", [])[:1]))
    if version and pipeline == "FreeSurfer":
        found.facts[scan].setdefault("pipeline_version", version[0])


def pipeline_of(subject: Path, file_name: str = "") -> str:
    """Which of the two programs that share this layout made a subject's folder."""
    marks = (f"{subject}/stats/lh.aparc.DKTatlas.mapped.stats", f"{subject}/scripts/recon-surf.log")
    is_fast = file_name.lower().endswith(".mapped.stats") or _bytes.first_existing(marks)
    return "FastSurfer" if is_fast else "FreeSurfer"


def subject_facts(subject: Path) -> dict[str, object]:
    """Head size, FreeSurfer's version and the hemispheres' mean Euler number, where stated."""
    aseg = _text_if_any(_bytes.first_existing([f"{subject}/stats/aseg.stats"]))
    facts: dict[str, object] = {**_measures(aseg, "eTIV")}
    if LONGITUDINAL in subject.name:  # It inherits its topology, and so counts no holes itself.
        first_pass = subject.with_name(subject.name.partition(LONGITUDINAL)[0] or subject.name)
        aseg = _text_if_any(_bytes.first_existing([f"{first_pass}/stats/aseg.stats"]))
    for holes in _measures(aseg, "SurfaceHoles").values():
        facts["euler_number"] = 2 - holes  # A hemisphere's is 2 - 2 * its holes.
    stamp = _text_if_any(subject / "scripts" / "build-stamp.txt")
    version = re.search(r"-v?(\d\.\d+\.\d+)", stamp)
    if version and pipeline_of(subject) == "FreeSurfer":
        facts["pipeline_version"] = version[1]
    return facts


def aseg_volumes(scan: str) -> dict[str, float]:
    """The head's size and each row's volume in a scan's aseg.stats, as far as it is whole."""
    text = _text_if_any(_bytes.first_existing(scan + ending for ending in _ASEG))
    fields, rows = _parts(text)
    columns, volumes = fields.get("ColHeaders", []), _measures(text, "eTIV", "ICV")
    for row in rows if {"StructName", "Volume_mm3"} <= set(columns) else ():
        if len(row) == len(columns):
            cells = dict(zip(columns, row, strict=True))
            volumes[cells["StructName"]] = as_number(cells["Volume_mm3"]) or np.nan
    return volumes


def _text_if_any(path: Path | None) -> str:
    """A file that only adds to what is known of a scan does not exclude it by being damaged."""
    with suppress(InputError):
        return _bytes.read_text(path) if path else ""
    return ""


def _parts(text: str) -> tuple[dict[str, list[str]], list[list[str]]]:
    """The words of each header line, by its first, and those of each row."""
    rows = list(filter(None, map(str.split, text.splitlines())))
    fields = {row[1]: row[2:] for row in rows if row[0] == "#" and len(row) > 2}
    return fields, [row for row in rows if not row[0].startswith("#")]


def _measures(text: str, *names: str) -> dict[str, float]:
    rows = [line.split(",") for line in text.splitlines() if line.startswith("# Measure")]
    values = {row[1].strip(): as_number(row[-2]) for row in rows if len(row) > 3}
    return {name: value for name, value in values.items() if name in names and value is not None}
