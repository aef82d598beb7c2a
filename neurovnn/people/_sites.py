"""A site is whatever measured the scan: its place, scanner and pipeline, as far as they vary."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, counted
from neurovnn.exceptions import CAT12VersionWarning, DataWarning
from neurovnn.people._cells import decoded, labels_in, name_key, name_words
from neurovnn.people._diagnoses import MOST_LABELS, is_control
from neurovnn.people._ids import LONGITUDINAL
from neurovnn.people._reading import Choice
from neurovnn.people._words import ROLES, best_first, means, rank

PARTED_BY = " / "

_DEFINITION = "thickness definition"
_SAID_OF_MIXTURES = {"pipeline": DataWarning, _DEFINITION: CAT12VersionWarning}
_PIPELINES = ("CAT12", "FreeSurfer", "FastSurfer", "T1Prep")
_MAJOR = re.compile(r"(?i)(?:^(?:fs)?|[-v ])(\d)(?=\.\d|\d*$)")
# The revisions of CAT12 12.7, of a late 12.9, and of CAT26.
_REDEFINED_FROM, _REDEFINED_UNTIL, _DEFINED_AS_BEFORE_FROM = 1700, 2700, 3250


def split_pipeline(text: str) -> tuple[str, str]:
    """A pipeline's name in its usual spelling, and its version."""
    if cat := re.match(r"(?i)cat[ _-]?(?=2\d)", text):
        return "CAT12", text[cat.end() :]
    for name in _PIPELINES:
        if text.casefold().startswith(name.casefold()):
            rest = text[len(name) :]
            return name, f"12{rest}" if name == "CAT12" and rest[:1] == "." else rest.strip(" -_v")
    return text, ""


def usual_definition(version: str) -> int | None:
    """The `thick_measure` of a CAT12 release or revision: 1 in 12.7 to 12.9, else 0, if known."""
    if release := re.match(r"(?:CAT)?(\d\d)(?:\.(\d+)|\b)", version):
        major, minor = int(release[1]), release[2]
        if major == 12:
            return None if minor is None else int(int(minor) >= 7)
        return 0 if major >= 26 else None
    if not (found := re.fullmatch(r"r?(\d{3,4})(\.0)?", version)):
        return None
    if _REDEFINED_UNTIL < int(found[1]) < _DEFINED_AS_BEFORE_FROM:
        return None
    return int(_REDEFINED_FROM <= int(found[1]) <= _REDEFINED_UNTIL)


def pipelines_in(people: pd.DataFrame) -> pd.DataFrame:
    """Each scan's pipeline, its version and CAT12's definition of thickness; empty if unknown."""
    kinds = ("pipeline", "version", "owner", _DEFINITION)
    known = dict.fromkeys(kinds, pd.Series("", people.index, dtype=object))
    for kind in ("pipeline", "version", _DEFINITION):
        for name in reversed(_named(people, kind)):
            known[kind] = (labels := decoded(people[name])).where(labels.notna(), known[kind])
            if owner := {"c": "CAT12", "f": "FreeSurfer"}.get(name_key(name)[0]):  # fs_version
                known["owner"] = known["owner"].mask(labels.notna(), owner)
    rows = list(zip(*(each.tolist() for each in known.values()), strict=True))
    described = {row: _described(*row) for row in set(rows)}
    return pd.DataFrame(map(described.get, rows), people.index, ["name", "version", "definition"])


def _described(pipeline: str, version: str, owner: str, definition: str) -> tuple[str, str, str]:
    name, in_name = split_pipeline(pipeline or owner)
    version = (version or in_name).partition(" ")[0] if name else ""
    if name == "CAT12":
        version = f"r{version}" if re.fullmatch(r"\d{3,4}", version) else version
        usual = usual_definition(version)
        definition = definition or ("" if usual is None else str(usual))
    return name, version, definition


def _named(people: pd.DataFrame, kind: str) -> list[str]:
    return list(people.columns[best_first(kind, people.columns.tolist())])


def _maker(text: str) -> str:
    """GE MEDICAL SYSTEMS and General Electric are one maker."""
    first = re.split(r"[\s_,]+", text.strip())[0]
    return "GE" if first.casefold() in ("ge", "gems", "general") else first.capitalize()


def _field(text: str) -> str | None:
    """3T, 3.0, 2.89 and 30000 gauss are one strength."""
    if not (found := re.search(r"\d+([.,]\d+)?", text)):
        return None
    number = float(found[0].replace(",", "."))
    return f"{round(2 * (number / 1e4 if number > 1000 else number)) / 2:g} T"


_SCANNER_PARTS: dict[str, Callable[[str], str | None]] = {
    "site": str,
    "study": str,
    "maker": _maker,
    "scanner": str,
    "field strength": _field,
    "serial number": str,
}


def _scanner_parts(people: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """The columns that tell scanners apart within a site, and each scan's label in them."""
    kinds = {name: kind for kind in _SCANNER_PARTS for name in _named(people, kind)}
    places = [name for name, kind in kinds.items() if kind == "site"]
    # Where the scan was made is known, so other places are of recruitment.
    unused = {*ROLES, *(places if places and rank("site", places[0]) == 1 else ())}
    for name, dtype in people.dtypes.items():
        if name not in kinds and dtype.kind == "O" and _names_scanners(people[name]):
            kinds[name] = "scanner"
    for name in sorted(kinds, key=lambda name: list(_SCANNER_PARTS).index(kinds[name])):
        labels = decoded(people[name], _SCANNER_PARTS[kinds[name]])
        distinct = labels.dropna().unique()
        is_an_id = kinds[name] == "study" and len(distinct) > max(2, len(labels) / 2)
        if name not in unused and not is_an_id and not any(map(is_control, distinct)):
            yield name, labels


def _names_scanners(cells: pd.Series) -> bool:
    """Whether most of a few values are makers, models or field strengths, under any heading."""
    labels = labels_in(distinct) if len(distinct := set(map(str, cells))) <= MOST_LABELS else []
    texts = [(each, f"{cells.name} {each}", *name_words(each)) for each in labels]
    known = [any(means("scanner value", text) for text in own) for own in texts]
    return 2 * sum(known) > len(known)


def _pipeline_parts(people: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """What tells pipelines apart, and each scan's label for it."""
    used = pipelines_in(people)
    # A build stamp has other numbers first: freesurfer-linux-centos7_x86_64-6.0.0.
    major = decoded(used["version"], lambda text: next(iter(_MAJOR.findall(text)), None))
    is_long = [LONGITUDINAL in str(scan) for scan in people.index.tolist()]
    streams = pd.Series(np.where(is_long, "longitudinal", "cross-sectional"), people.index)
    yield "pipeline", used["name"].where(used["name"] != "")
    versions = major.map("FreeSurfer {}".format, na_action="ignore")
    yield "FreeSurfer's version", versions.where(used["name"] == "FreeSurfer")
    yield _DEFINITION, ("thick_measure " + used["definition"]).where(used["definition"] != "")
    yield "stream", streams


def split_sites(
    people: pd.DataFrame, excluded: list[str], has_only_places: np.ndarray, notices: Notices
) -> list[Choice]:
    """Add to each site's name whatever varies within it. Unknown labels add nothing.

    The scans in `has_only_places` had their column of sites named, so only pipelines split them.
    """
    places = people.get("site", pd.Series("", people.index)).astype(object)
    sites, choices = places.where(places.notna(), ""), []
    parts = [(name, labels.mask(has_only_places)) for name, labels in _scanner_parts(people)]
    for name, labels in [*parts, *_pipeline_parts(people)]:
        if (labels := labels.mask(people.index.isin(excluded)).astype(object)).nunique() < 2:
            continue
        if name in _SAID_OF_MIXTURES:
            details = {scan: (scan, label) for scan, label in labels.dropna().items()}
            notices.add_about(details, partial(_word_mixture, name), _SAID_OF_MIXTURES[name])
        keys = decoded(labels, lambda label: "".join(name_words(label.casefold())))
        if (varies := keys.notna() & (keys.groupby(sites).transform("nunique") > 1)).any():
            spelt = labels.groupby(keys).transform("first").astype(object)
            sites = sites.mask(varies, (sites + PARTED_BY + spelt).str.removeprefix(PARTED_BY))
            people["site"] = sites.where(sites != "").infer_objects()
            choices.append(Choice("site", "", name, "it tells scanners apart"))
    return choices


def _word_mixture(name: str, scans: Sequence[tuple[object, str]]) -> str:
    counts = Counter(label for _, label in scans)
    examples = {label: scan for scan, label in reversed(scans)}
    found = " and ".join(f"{k} ({counted(n, 'scan')}, as {examples[k]})" for k, n in counts.items())
    text = f"The scans come from different {name}s: {found}. Each is a site of its own."
    return text if len(counts) > 1 else ""
