"""What a title or a file's name says: a hemisphere, a measure, or whose scan it is."""

import re
from pathlib import Path

from neurovnn.atlas import measure_of, words_of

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


def side_in_cell(cell: str) -> str | None:
    """The hemisphere that a cell such as "L" or "Left hemisphere" names."""
    return _SIDES.get("".join(word for word in words_of(cell) if not word.startswith("hemi")))


def side_in_name(name: str) -> str | None:
    """The one hemisphere that the name of a file or sheet states."""
    words = words_of(re.sub(r"hemi-([LR])\b", r"\1h", _BIDS_ID.sub("", name).replace("_", " ")))
    words = [word for word in words if len(word) > 1 or word == words[-1]]
    sides = {_SIDES[word] for word in words if word in _SIDES}
    return sides.pop() if len(sides) == 1 else None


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
        while words and (_describes(words[-1][0]) or _is_last_letter(words[-1], name)):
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


def _is_last_letter(word: re.Match[str], name: str) -> bool:
    return word[0] in ("L", "R") and word.end() == len(name)
