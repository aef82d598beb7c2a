"""What a table's name, title and id column say: its hemisphere, measure, pipeline or scan."""

import re
from functools import lru_cache
from pathlib import Path

from neurovnn.atlas import Matching, count_regions, lookalike_in, measure_of, words_of
from neurovnn.cohort import other_measure
from neurovnn.exceptions import InputError
from neurovnn.io.tables._table import Table

_SIDES = {"lh": "lh", "l": "lh", "left": "lh", "rh": "rh", "r": "rh", "right": "rh"}
_VALUE_WORDS = {
    *("value", "values", "val", "label", "scalar", "measurement", "mean", "avg", "average", "mm"),
    *("cortical", "regional", "roi", "in", "of", "pbt"),
}
_DESCRIPTIVE = re.compile(
    r"[lr]h|left|right|hemi|aparc|a2009s|dk|dk40|dkt|dktatlas\d*|desikan|killiany|destrieux|glasser"
    r"|(hcp)?mmp1?|schaefer\d*|\d+(parcels|networks)|order|freesurfer|32k|164k|atlas|stats?|tables?"
    r"|rois?|regions?|regional|measures|cortical|mean|pbt|label|surf",
    re.IGNORECASE,
)
_BIDS_ID = re.compile(r"(?<![a-z])(?:sub|ses|acq|ce|rec|run|echo)-[a-z0-9+]+", re.IGNORECASE)
_HCP_MMP = re.compile(r"(?<=hcp)[\W_](?=mmp)", re.IGNORECASE)  # Alone, HCP may begin an id.
_WORD = re.compile(r"[^\W_]+")
# aparcstats2table heads the ids with <hemisphere>.<parcellation>.<measure>.
_CORNER = re.compile(r"([lr]h)\.(.+)\.([a-z]+)(?:_[xy]|\.\d)?", re.IGNORECASE)
_T1PREP_FILE = re.compile(r"ROI\..+_\d+k\..+")
# CAT12 glues a small letter to each region, which outlives merging its export with other tables.
_CAT12_REGION = re.compile(r"l(?i:precuneus|G_precuneus|L_V1_ROI|1?7Networks_LH_\w+)")
# A measure may name a study, or stand in a list with thickness. LGI1 is an antibody's target.
_MERE_MENTION = re.compile(
    r"[a-z]+[\W_]+(study|project|cohort|paper|trial|patients)(?![a-z])|lgi[\W_]1(?!\d)|in[\W_]depth|"
    r"(?<![a-z])(thickness|ct)[\W_]+(and|vs|with|without|no)[\W_]+[a-z]+|"
    r"[a-z]+[\W_]+(and|vs)[\W_]+(cortical[\W_])?(thickness|ct)(?![a-z])",
    re.IGNORECASE,
)


def side_in_cell(cell: str) -> str | None:
    """The hemisphere that a cell such as "L" or "Left hemisphere" names."""
    return _SIDES.get("".join(word for word in words_of(cell) if not word.startswith("hemi")))


def measure_in(title: str) -> str | None:
    return measure_of(words_of(title), of_column=True)


def is_value_title(title: str) -> bool:
    """Whether a title is made of words for measures and values, and nothing else."""
    return all(word in _VALUE_WORDS or measure_in(word) for word in words_of(title))


def scan_in_path(folder: Path, name: str) -> tuple[str, str]:
    """For a table of one scan: that scan's path, and the words that describe the table instead."""
    folders, name = list(folder.absolute().parts), _HCP_MMP.sub("", name)
    if re.search(r"(^|[_.])sub-", name) and not name.startswith("ROI."):
        own, about = "_".join(_BIDS_ID.findall(name)), _BIDS_ID.sub("", name)
    else:
        words = list(_WORD.finditer(name))
        while words and _describes(words[0][0]):
            words.pop(0)
        while words and (_describes(words[-1][0]) or name[words[-1].start() :] in ("L", "R")):
            words.pop()
        start, stop = (words[0].start(), words[-1].end()) if words else (0, 0)
        own, about = name[start:stop], f"{name[:start]} {name[stop:]}"
    while len(folders) > 1 and all(map(_describes, words_of(_HCP_MMP.sub("", folders[-1])))):
        dropped = folders.pop()
        about += "" if measure_in(about) else f" {dropped}"
    return str(Path(*folders, own)), about


def _describes(word: str) -> bool:
    # Ids begin with short words too, as in CT_01 and SD_01, and Max is a name.
    is_measure = len(word) > 3 and measure_in(word) is not None
    return is_measure or _DESCRIPTIVE.fullmatch(word) is not None or word.lower() in ("vol", "std")


@lru_cache(maxsize=16)  # A study's one-row tables all have one header.
def corners_in(header: tuple[str, ...]) -> dict[int, re.Match[str]]:
    """FreeSurfer's id columns. R spells regions with dots too, so the middle must be an atlas."""
    return {
        at: corner
        for at, name in enumerate(header)
        if (corner := _CORNER.fullmatch(name.strip()))
        and re.search("aparc|schaefer", corner[2], re.IGNORECASE)
        and not count_regions((name,), None)
    }


def stated_side(table: Table) -> str | None:
    """The one hemisphere that FreeSurfer's id column, or else the table's name, states."""
    sides = {corner[1].lower() for corner in corners_in(table.header).values()}
    if not sides:
        name = _BIDS_ID.sub("", table.name).replace("_", " ")
        words = words_of(re.sub(r"hemi-([LR])\b", r"\1h", name))
        sides = {_SIDES[w] for w in words if w in _SIDES and (len(w) > 1 or w == words[-1])}
    return sides.pop() if len(sides) == 1 else None


def pipeline_of(table: Table) -> str | None:
    """The tool that made the table, where its header or its name is that tool's own."""
    if corners := corners_in(table.header).values():
        return "FastSurfer" if any("mapped" in corner[2] for corner in corners) else "FreeSurfer"
    if _T1PREP_FILE.fullmatch(table.name):
        return "T1Prep"
    return "CAT12" if any(map(_CAT12_REGION.fullmatch, table.header)) else None


def why_not_thickness(table: Table, matching: Matching, about_scan: str) -> str | None:
    """The refusal, if the first cell, the file's name or the title states another measure."""
    corners = corners_in(table.header).values()
    # FreeSurfer's gyrification is exported with --parc aparc.pial_lgi --meas thickness.
    if disguised := lookalike_in(" ".join(corner[2] for corner in corners)):
        return other_measure(table.source, disguised)
    if "pial_lgi" in table.name:
        return other_measure(table.source, "gyrification")
    if matching.measures or table.says_thickness:
        return None
    if stated := [measure_of([corner[3].lower()]) for corner in corners]:
        return None if stated[0] in (None, "thickness") else other_measure(table.source, stated[0])
    name, title = (_MERE_MENTION.sub("", text) for text in (table.name, table.title))
    says_thickness = "thick" in f"{table.name} {table.title}".casefold()
    measure = _described(name, about_scan if name == table.name else "")
    measure = measure or (None if says_thickness else lookalike_in(f"{name} {title}"))
    return measure and (
        f"{other_measure(table.source, measure)} Only its name, folder or title says so. If it "
        "does hold thickness, rename it, or end each region's name with _thickness."
    )


def _described(name: str, about_scan: str) -> str | None:
    """The measure, if not thickness, that stands where tools put it in a file's name."""
    is_bids = re.match(r"sub-.+_(desc|stat)-", name)
    described = measure_in(name.partition("_")[2] if is_bids else about_scan)
    if described not in (None, "thickness"):
        return described
    entity = re.search(r"meas(?:ure)?-([a-z]+)", name, re.IGNORECASE)
    words = words_of(entity[1] if entity else re.sub(r"[ _(-]+(copy|\d+)\)?$", "", name))
    ending = words[-2:] if words[-2:] == ["std", "thickness"] else words[-1:]
    # A file's name may end in a place, such as SD for San Diego.
    measure = measure_of([word for word in ending if word != "sd"])
    return None if measure == "thickness" else measure


def check_parcellation(table: Table, matching: Matching) -> None:
    stated = {corner[2].casefold() for corner in corners_in(table.header).values()}
    sizes = {len(match.atlas) for match in matching.matches}
    if stated and all("dkt" in name for name in stated) and 68 in sizes:
        raise InputError(
            f"{table.source} says that it is DKT, but has Desikan-Killiany's bankssts, frontalpole "
            "and temporalpole. The two have different borders; remove those columns."
        )
    if stated == {"aparc"} and 62 in sizes:
        raise InputError(
            f"{table.source} says that it is Desikan-Killiany, but lacks bankssts, frontalpole and "
            "temporalpole. That does not make it DKT, which has other borders. Export them too."
        )
