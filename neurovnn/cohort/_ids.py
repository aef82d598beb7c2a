"""Scan and participant ids: what is left of a path, and whose scan it is."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import lru_cache

_EXTENSION = re.compile(r"\.(xml|mat|nii|nii\.gz|mgz)$", re.IGNORECASE)
_TOOL_FOLDERS = {"", ".", "label", "report", "stats", "surf", "mri", "anat"}
# CAT12's longitudinal pipeline puts "r" or "m" in front. In sub-A_001 the digits are part of an id.
_SUBJECT = re.compile(r"(?:^|[_/.])[mr]{0,2}(sub-[a-z0-9+]+)(?=$|[/.]|_[a-z])", re.IGNORECASE)
_SESSION = re.compile(r"(?:^|[_/])(ses-[a-z0-9+]+)(?=$|[_/.])", re.IGNORECASE)
_BIDS_TAIL = re.compile(r"(?<=[^/])_((ses|run|acq|ce|rec|echo|part|space|desc)-|T1w$)")
_SESSION_FOLDER = re.compile(r"/ses-[a-zA-Z0-9+]+(/T1w?)?$")
_AVERAGE = re.compile(r"(?:^|/|_(?=avg_r?sub-))[mr]{0,2}avg_(?=[^/]+$)")
_REALIGNED = re.compile(r"(?<![^/])m?r(?=[^/]+$)")
LONGITUDINAL = ".long."


def scan_names(paths: Sequence[str]) -> list[str]:
    """Strip folders, `catROIs_` and extensions, but keep the folders that tell scans apart."""
    parts = [_parts(path) for path in paths]
    names = [_with_bids_folders(each) for each in parts]
    distinct = set(parts)
    if len(distinct) == len(set(names)):
        return names
    shared = 0
    while all(len(each) > shared + 1 and each[shared] == parts[0][shared] for each in distinct):
        shared += 1
    if len(set(names)) == 1 and not _SUBJECT.search(names[0]):  # P01/T1, P02/T1
        return ["/".join(each[shared:-1]) or each[-1] for each in parts]
    namesakes = defaultdict(set)
    for name, each in zip(names, parts, strict=True):
        namesakes[name].add(each)
    return [
        "/".join(each[shared:]) if len(namesakes[name]) > 1 else name
        for name, each in zip(names, parts, strict=True)
    ]


def _parts(path: str) -> tuple[str, ...]:
    *folders, name = path.replace("\\", "/").rstrip("/").split("/")
    name = _EXTENSION.sub("", name).removeprefix("catROIs_")
    return (*(folder for folder in folders if folder not in _TOOL_FOLDERS), name)


def _with_bids_folders(parts: tuple[str, ...]) -> str:
    """sub-01/ses-2/T1 becomes sub-01_ses-2_T1."""
    name = parts[-1]
    for pattern in (_SESSION, _SUBJECT):
        if len(parts) > 1 and not pattern.search(name):
            tokens = [found[1] for folder in parts[-4:-1] if (found := pattern.search(folder))]
            if pattern is _SUBJECT:  # A folder named sub-study is no person.
                tokens = [token for token in tokens if re.search(r"\d", token)]
            if tokens and (own := _SUBJECT.search(name)):
                name = f"{name[: own.end()]}_{tokens[-1]}{name[own.end() :]}"
            elif tokens:
                name = f"{tokens[-1]}_{name}"
    return name


@lru_cache(maxsize=2**17)
def person_of(scan: str) -> str:
    """The whole `sub-<label>` token, FreeSurfer's longitudinal base, or what precedes entities."""
    if tokens := _SUBJECT.findall(scan.partition(LONGITUDINAL)[0]):
        return "sub-" + tokens[-1][4:]
    return _BIDS_TAIL.split(_SESSION_FOLDER.sub("", scan.rpartition(LONGITUDINAL)[2]))[0]


def session_of(scan: str) -> str | None:
    found = _SESSION.search(scan.partition(LONGITUDINAL)[0])
    return found[1] if found else None


def session_key(session: object) -> str | None:
    """What `ses-01`, `01` and 1 have in common, or `year_1` and `Year1`, or `bl` and `M00`."""
    if not isinstance(session, str):
        return None
    return _session_key(session)


@lru_cache(maxsize=2**12)
def _session_key(session: str) -> str:
    label = re.sub(r"^ses(sion)?(-|[ _]?(?=\d))", "", session.casefold())
    label = re.sub(r"(?<!\d)[ _-]|[ _-](?!\d)", "", label)
    label = re.sub(r"(?<![\d.])0+(?=\d)", "", label)
    label = re.sub(r"^fu(?=\d*$)", "followup", label)
    return "baseline" if label in ("bl", "m0") else label


def is_cat12_average(scan: str) -> bool:
    """Whether this is the mean of a person's visits, which CAT12 processes beside them."""
    return _AVERAGE.search(scan) is not None


def before_realignment(scan: str) -> str:
    """The name without the "r" or "mr" that CAT12 puts before a visit, or what looks like it."""
    return _REALIGNED.sub("", scan)


def pair_loosely(ours: Collection[str], theirs: Collection[str]) -> dict[str, str]:
    """Pair ids that differ in case, `sub-`, or zeros that a spreadsheet dropped from a number.

    An id is paired only if no other on either side could be meant.
    """
    groups: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, ids in enumerate((ours, theirs)):
        for name in ids:
            groups[_label(name).lstrip("0")][side].append(name)
    return {
        mine[0]: other[0]
        for mine, other in groups.values()
        if len(mine) == len(other) == 1
        and mine != other
        and (_label(mine[0]) == _label(other[0]) or any(map(_is_plain_number, mine + other)))
    }


def _label(name: str) -> str:
    return name.casefold().removeprefix("sub-")


def _is_plain_number(name: str) -> bool:
    return name.isdecimal() and not name.startswith("0")
