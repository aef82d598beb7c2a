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
_PARCELLATIONS = {
    "aparc": "desikan",
    "aparc.a2009s": "destrieux",
    "aparc.DKTatlas": "dkt",
    "aparc.DKTatlas40": "dkt",
    "aparc.DKTatlas.mapped": "dkt",
    "aparc.mapped": "dkt",
}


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
    lines = [] if stats_atlas(path) else _lines_if_any(path)
    return not lines or any("ThickAvg" in line or "cortical parcellation" in line for line in lines)


def read_stats(path: Path, found: Found) -> None:
    """Add one hemisphere of one scan."""
    lines = _bytes.decode(_bytes.read_bytes(path, _bytes.MAX_SCAN_FILE_BYTES), path).splitlines()
    rows = [line.split() for line in lines if line.strip()]
    fields = {row[1]: row[2:] for row in rows if row[0] == "#" and len(row) > 2}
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
    for row in (row for row in rows if not row[0].startswith("#")):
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
    found.add_scan(str(path), scan, matching, list(thickness.values()), pipeline)
    if scan not in found.facts:
        found.facts[scan] = subject_facts(Path(scan))
    if "eTIV" in (measures := _measures(lines)):
        found.facts[scan]["eTIV"] = measures["eTIV"]
    # In a FastSurfer folder, that is the version of the FreeSurfer that it called.
    version = re.search(r"\b[6-9]\.\d+\.\d+\b", " ".join(fields.get("cvs_version", [])[:1]))
    if version and pipeline == "FreeSurfer":
        found.facts[scan].setdefault("pipeline_version", version[0])


def pipeline_of(subject: Path, file_name: str = "") -> str:
    """Which of the two programs that share this layout made a subject's folder."""
    marks = ("stats/lh.aparc.DKTatlas.mapped.stats", "scripts/recon-surf.log")
    if file_name.endswith(".mapped.stats") or any((subject / mark).exists() for mark in marks):
        return "FastSurfer"
    return "FreeSurfer"


def subject_facts(subject: Path) -> dict[str, object]:
    """Head size, FreeSurfer's version and the hemispheres' mean Euler number, where stated."""
    facts: dict[str, object] = {}
    measures = _measures(_lines_if_any(subject / "stats" / "aseg.stats"))
    if "eTIV" in measures:
        facts["eTIV"] = measures["eTIV"]
    if LONGITUDINAL in subject.name:  # It inherits its topology, and so counts no holes itself.
        first_pass = subject.with_name(subject.name.partition(LONGITUDINAL)[0] or subject.name)
        measures = _measures(_lines_if_any(first_pass / "stats" / "aseg.stats"))
    if "SurfaceHoles" in measures:  # A hemisphere's Euler number is 2 - 2 * its holes.
        facts["euler_number"] = 2 - measures["SurfaceHoles"]
    stamp = " ".join(_lines_if_any(subject / "scripts" / "build-stamp.txt"))
    version = re.search(r"-v?(\d\.\d+\.\d+)", stamp)
    if version and pipeline_of(subject) == "FreeSurfer":
        facts["pipeline_version"] = version[1]
    return facts


def aseg_volumes(path: Path) -> dict[str, float]:
    """The head's size and each row's volume in an aseg.stats file, as far as it is whole."""
    lines = _lines_if_any(path)
    rows = [line.split() for line in lines]
    columns = next((row[2:] for row in rows if row[:2] == ["#", "ColHeaders"]), [])
    volumes = {name: v for name, v in _measures(lines).items() if name in ("eTIV", "ICV")}
    for row in rows if {"StructName", "Volume_mm3"} <= set(columns) else ():
        if len(row) == len(columns) and row[0] != "#":
            cells = dict(zip(columns, row, strict=True))
            volumes[cells["StructName"]] = as_number(cells["Volume_mm3"]) or np.nan
    return volumes


def _lines_if_any(path: Path) -> list[str]:
    """A file that only adds to what is known of a scan does not exclude it by being damaged."""
    with suppress(InputError):
        return _bytes.read_bytes(path, _bytes.MAX_SCAN_FILE_BYTES).decode("latin-1").splitlines()
    return []


def _measures(lines: list[str]) -> dict[str, float]:
    rows = [line.split(",") for line in lines if line.startswith("# Measure")]
    values = {row[1].strip(): as_number(row[-2]) for row in rows if len(row) > 3}
    return {name: value for name, value in values.items() if value is not None}
