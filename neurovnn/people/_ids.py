"""The grammar of ids: what is left of a path, whose scan a name is, and which rows bear it."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import PurePath

from neurovnn.people._cells import as_label
from neurovnn.people._words import means

LONGITUDINAL = ".long."

_EXTENSION = re.compile(r"\.(xml|mat|nii|nii\.gz|mgz)$", re.IGNORECASE)
_TOOL_FOLDERS = {"", ".", "label", "report", "stats", "surf", "mri", "anat"}
# A number after a place is part of the id, as in sub-NYU_a1, unless it counts visits or scans.
_OF_A_SCAN = "(?:ses|session|v|vis|visit|t|tp|time|w|wave|m|y|d|fu|post|mri?|scan|run|rep|fs)"
_PLACE_AND_NUMBER = (
    rf"[a-z]+(?:_(?!{_OF_A_SCAN}\d)[a-z]+|\d+_(?!{_OF_A_SCAN}\d)[a-z]+\d)\d+(?![a-z])"
)
# CAT12's longitudinal pipeline puts "r" or "m" in front. In sub-A_001 the digits are part of an id.
_SUBJECT = re.compile(
    rf"(?:^|[_/.])[mr]{{0,2}}(sub-(?!{_PLACE_AND_NUMBER})[a-z0-9+]+)(?=$|/|\.\D|_[a-z])",
    re.IGNORECASE,
)
_SESSION = re.compile(r"(?:^|[_/])(ses-[a-z0-9+]+)(?=$|[_/.])", re.IGNORECASE)
_BIDS_TAIL = re.compile(r"(?<=[^/])_((ses|run|acq|ce|rec|echo|part|space|desc)-|T1w$)")
_SESSION_FOLDER = re.compile(r"/ses-[a-zA-Z0-9+]+(/T1w?)?$")
_AVERAGE = re.compile(r"(?:^|/|_(?=avg_r?sub-))[mr]{0,2}avg_(?=[^/]+$)")
_REALIGNED = re.compile(r"(?<![^/])m?r(?=[^/]+$)")
_OF_A_TOOL = re.compile(r"[mr]{0,2}avg|cat(rois?)?|(ses|run|acq)-.*", re.IGNORECASE)
_PATH = re.compile(
    r"^([/~]|\.\.?/)|\\|/$|catROIs_|(^|/)(sub|ses)-.*/|/r?sub-|/(label|report|stats|surf|mri|anat)/"
)
_MAY_BE_A_PATH = re.compile(r"[/\\~.]|ROIs_")
_COUNTED = re.compile(r"(session|ses|s|visit|vis|v|timepoint|time|tp|t|wave|w|instance|i|)(\d+)")


def ids_in(cells: Iterable[object]) -> list[str]:
    """A column's cells as ids, empty where missing. Only what is plainly a path is shortened."""
    labels = [as_label(cell) or "" for cell in cells]
    paths = [
        label
        for label in filter(_MAY_BE_A_PATH.search, labels)
        if _PATH.search(label) or _EXTENSION.search(label)
    ]
    names = dict(zip(paths, scan_names(paths), strict=True))
    return [names.get(label, label) for label in labels]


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
    doubled = {person_of(name) for name, own in namesakes.items() if len(own) > 1}
    return [
        "/".join(each[shared:]) if person_of(name) in doubled else name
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
    """The id up to its `sub-<label>`, FreeSurfer's longitudinal base, or what precedes entities.

    What stands before `sub-` stays, unless it names a visit or a tool: two studies each have a
    sub-01.
    """
    if scan.casefold().rfind("sub-") == 0 and (usual := _SUBJECT.match(scan)):
        return "sub-" + usual[1][4:]
    if not (tokens := list(_SUBJECT.finditer(scan.partition(LONGITUDINAL)[0]))):
        return _BIDS_TAIL.split(_SESSION_FOLDER.sub("", scan.rpartition(LONGITUDINAL)[2]))[0]
    own = next(token for token in tokens if token[1] == tokens[-1][1])
    before = re.findall(r"([^_/]+)([_/]|$)", scan[: own.start(1)].rstrip("mr"))
    kept = (word + mark for word, mark in before if not _says_nothing_of_the_person(word))
    return "".join(kept) + "sub-" + own[1][4:]


def _says_nothing_of_the_person(word: str) -> bool:
    key = session_key(word.rstrip(".")) or ""
    is_visit = means("first visit", key) or means("later visit", key)
    counted = _COUNTED.fullmatch(key)
    # S1 may be a study or a site, and so may a bare number.
    is_counted = counted is not None and counted[1] not in ("", "s", "i")
    return is_visit or is_counted or _OF_A_TOOL.fullmatch(word) is not None


def is_bids(name: str) -> bool:
    return _SUBJECT.search(name) is not None


def session_of(scan: str) -> str | None:
    found = _SESSION.search(scan.partition(LONGITUDINAL)[0]) if "-" in scan else None
    return found[1] if found else None


def session_in_path(source: str) -> str | None:
    """The session in a table's name, such as fs_ses-01.tsv or ses-01/thickness.csv."""
    path = PurePath(source.partition(", sheet ")[0])
    return session_of(path.name) or session_of(path.parent.name)


@lru_cache(maxsize=2**12)
def session_key(session: object) -> str | None:
    """What `ses-01`, `01` and 1 have in common, or `year_1` and `Year1`, or `bl` and `M00`."""
    if not isinstance(session, str):
        return None
    label = re.sub(r"^ses(sion)?(-|[ _]?(?=\d))", "", session.casefold())
    label = re.sub(r"(?<!\d)[ _-]|[ _-](?!\d)", "", label)
    label = re.sub(r"(?<![\d.])0+(?=\d)", "", label)
    label = re.sub(r"^fu(?=\d*$)", "followup", label)
    return "baseline" if label in ("bl", "m0") else label


def by_number(keys: Iterable[str]) -> dict[int, str]:
    """The `session_key`s that count visits, such as v2, by their numbers."""
    return {int(counted[2]): key for key in keys if (counted := _COUNTED.fullmatch(key))}


def is_later(key: str | None, own: Collection[str | None], everyones: Collection[str]) -> bool:
    """Whether a `session_key` shows that the visit is not the first of the person's `own`."""
    if key is None or means("first visit", key):
        return False
    others = list(filter(None, own))
    if means("later visit", key) or any(means("first visit", other) for other in others):
        return True
    if not (counted := _COUNTED.fullmatch(key)):
        return any(other < key for other in others)
    prefix, number = counted[1], int(counted[2])
    if number < 100:  # Larger numbers are dates or days.
        return number > (0 if f"{prefix}0" in everyones else 1)
    return any(other < number for other in by_number(others))


def is_cat12_average(scan: str) -> bool:
    """Whether this is the mean of a person's visits, which CAT12 processes beside them."""
    return "avg_" in scan and _AVERAGE.search(scan) is not None


def before_realignment(scan: str) -> str:
    """The name without the "r" or "mr" that CAT12 puts before a visit, or what looks like it."""
    return _REALIGNED.sub("", scan) if "r" in scan else scan


def realigned_in(names: list[str]) -> dict[str, str]:
    """The visits that CAT12 has realigned, and their images' names. An id may start with r too."""
    visits = {name: before_realignment(name) for name in names if not is_cat12_average(name)}
    averaged = {name.rpartition("avg_")[2] for name in names if name not in visits}
    changed = {name: plain for name, plain in visits.items() if plain != name}
    is_longitudinal = not averaged.isdisjoint(each.rpartition("/")[2] for each in changed.values())
    return {n: plain for n, plain in changed.items() if is_longitudinal or plain.startswith("sub-")}


def superseded_in(names: list[str], realigned: dict[str, str]) -> dict[str, str]:
    """Longitudinal pipelines leave their templates and first passes beside the results."""
    earlier = {
        name: scan for scan in names if LONGITUDINAL in scan for name in scan.split(LONGITUDINAL, 1)
    }
    earlier |= {name: scan for scan, name in realigned.items()}
    reasons = {
        name: f"superseded by the longitudinal result {earlier[name]}"
        for name in names
        if name in earlier
    }
    averages = list(filter(is_cat12_average, names))
    if len(averages) < len(names):  # Averages alone were chosen on purpose.
        reasons |= dict.fromkeys(averages, "CAT12's average of a person's visits, not a visit")
    return reasons


@dataclass
class Scans:
    """What the thickness files of one source say of each scan."""

    ids: list[str]
    people: list[str]
    sessions: list[str | None]
    pattern: re.Pattern[str] | None = None
    """The user's pattern, whose first group is a person's id."""
    prefix: str = ""
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)
    """For a thickness table's counter, by its `name_key`: the scan or person behind each number."""

    @cached_property
    def names(self) -> list[str]:
        """The ids as the cohort has them."""
        return [self.prefixed(name) for name in self.ids] if self.prefix else self.ids

    @cached_property
    def keys(self) -> list[str | None]:
        return [session_key(session) for session in self.sessions]

    def prefixed(self, name: str) -> str:
        # Inside a BIDS label, so that the id still tells people apart when it is read back.
        return f"sub-{self.prefix}{name[4:]}" if name.startswith("sub-") else self.prefix + name

    def person_of(self, name: str) -> str:
        found = self.pattern and self.pattern.search(name)
        return found[1] if found and found[1] else person_of(name)

    def rows_among(self, ids: Sequence[str]) -> tuple[list[list[int]], dict[str, str]]:
        """The rows that bear each scan's id or else its person's, and the ids paired loosely."""
        by_id, by_person = defaultdict(list), defaultdict(list)
        for row, name in enumerate(ids):
            by_person[person := self.person_of(name)].append(row)
            if name != person:
                by_id[name].append(row)
        theirs = by_person.keys() - {""}
        loose = {} if theirs >= set(self.people) else _pair({*self.people, *self.ids}, theirs)
        rows = []
        for scan, person in zip(self.ids, self.people, strict=True):
            visit = scan.partition(LONGITUDINAL)[0]
            # "rsub-01_T1w" can only be CAT12's, but "r01" must first prove not to be an id.
            plain = before_realignment(scan)
            if plain != scan and person not in loose and self.person_of(plain) != person:
                plain = scan
            names = (scan, visit, plain, person, loose.get(person), loose.get(scan))
            of_person = next((by_person[name] for name in names if name in theirs), [])
            rows.append(by_id.get(scan) or by_id.get(visit) or by_id.get(plain) or of_person)
        return rows, loose


def _pair(ours: set[str], theirs: set[str]) -> dict[str, str]:
    """Pair ids loosely. If none pair and all ours seem realigned, try without that mark."""
    loose = _pair_loosely(ours, theirs)
    plain = {before_realignment(name): name for name in ours if not is_cat12_average(name)}
    if loose or ours & theirs or any(name == written for name, written in plain.items()):
        return loose
    pairs = {name: name for name in plain.keys() & theirs} | _pair_loosely(plain.keys(), theirs)
    return {plain[name]: other for name, other in pairs.items()}


def _pair_loosely(ours: Collection[str], theirs: Collection[str]) -> dict[str, str]:
    """Pair ids that differ in case, in `sub-`, in a prefix that one lacks, or in dropped zeros.

    An id is paired only if no other on either side could be meant.
    """
    groups: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, ids in enumerate((ours, theirs)):
        for name in ids:
            groups[_split(name)[1].lstrip("0")][side].append(name)
    return {
        mine[0]: other[0]
        for mine, other in groups.values()
        if len(mine) == len(other) == 1 and mine != other and _may_be_one(mine[0], other[0])
    }


def _split(name: str) -> tuple[str, str]:
    """An id's study or folder, and its label."""
    text = name.casefold()
    prefix, _, label = text.rpartition("sub-" if "sub-" in text else "/")
    return prefix, label


def _may_be_one(*names: str) -> bool:
    prefixes, labels = zip(*map(_split, names), strict=True)
    is_number = any(name.isdecimal() and not name.startswith("0") for name in names)
    return len(set(prefixes) - {""}) < 2 and (labels[0] == labels[1] or is_number)
