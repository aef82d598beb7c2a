"""What a thickness table says of itself as a whole: its hemisphere, pipeline and measure."""

import re
from collections.abc import Sequence

from neurovnn.atlas import Matching, count_regions, lookalike_in, measure_of, words_of
from neurovnn.cohort import other_measure
from neurovnn.exceptions import InputError
from neurovnn.io.tables._table import Table
from neurovnn.io.tables._titles import measure_in, side_in_name

# aparcstats2table heads the ids with <hemisphere>.<parcellation>.<measure>.
_CORNER = re.compile(r"([lr]h)\.(.+)\.([a-z]+)(?:_[xy]|\.\d)?", re.IGNORECASE)
_T1PREP_FILE = re.compile(r"ROI\..+_\d+k\..+")
_CAT12_FILE = re.compile(r"ROI_.*(aparc_|Schaefer2018_).+")
# A measure may name a study, or stand in a list with thickness. LGI1 is an antibody's target.
_MERE_MENTION = re.compile(
    r"[a-z]+[\W_]+(study|project|cohort|paper|trial|patients)(?![a-z])|lgi[\W_]1(?!\d)|in[\W_]depth|"
    r"(?<![a-z])(thickness|ct)[\W_]+(and|vs|with|without|no)[\W_]+[a-z]+|"
    r"[a-z]+[\W_]+(and|vs)[\W_]+(cortical[\W_])?(thickness|ct)(?![a-z])",
    re.IGNORECASE,
)


def corners_in(header: Sequence[str]) -> dict[int, re.Match[str]]:
    """FreeSurfer's id columns. R spells regions with dots too, so the middle must be an atlas."""
    return {
        at: corner
        for at, name in enumerate(header)
        if (corner := _CORNER.fullmatch(name.strip()))
        and re.search("aparc|schaefer", corner[2], re.IGNORECASE)
        and not count_regions([name], None)
    }


def stated_side(table: Table) -> str | None:
    """The one hemisphere that FreeSurfer's id column, or else the table's name, states."""
    sides = {corner[1].lower() for corner in corners_in(table.header).values()}
    if not sides:
        return side_in_name(table.name)
    return sides.pop() if len(sides) == 1 else None


def pipeline_of(table: Table) -> str | None:
    """The tool that made the table, where its header or its name is that tool's own."""
    if corners := corners_in(table.header).values():
        return "FastSurfer" if any("mapped" in corner[2] for corner in corners) else "FreeSurfer"
    if _T1PREP_FILE.fullmatch(table.name):
        return "T1Prep"
    has_walls = {"lunknown", "lUnknown", "l???"} & set(table.header) or any(
        name.startswith("lBackground") for name in table.header[:3]
    )
    is_export = table.header[0] == "names" and (has_walls or _CAT12_FILE.fullmatch(table.name))
    return "CAT12" if is_export else None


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
