"""A site is whatever measured the scan: its place, scanner and pipeline, as far as they vary."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from neurovnn.people._cells import decoded, name_key, name_words
from neurovnn.people._diagnoses import is_control
from neurovnn.people._ids import LONGITUDINAL
from neurovnn.people._words import best_first, rank

PARTED_BY = " / "
DEFINITION = "thickness definition"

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
    texts = _first(people, "pipeline"), _first(people, "version"), _version_owner(people)
    rows = list(zip(*(each.tolist() for each in (*texts, _first(people, DEFINITION))), strict=True))
    described = {row: _described(*row) for row in set(rows)}
    return pd.DataFrame(
        [described[row] for row in rows], people.index, ["name", "version", "definition"]
    )


def _described(pipeline: str, version: str, owner: str, definition: str) -> tuple[str, str, str]:
    name, in_name = split_pipeline(pipeline or owner)
    version = (version or in_name).partition(" ")[0] if name else ""
    if name == "CAT12":
        version = f"r{version}" if re.fullmatch(r"\d{3,4}", version) else version
        usual = usual_definition(version)
        definition = definition or ("" if usual is None else str(usual))
    return name, version, definition


def _named(people: pd.DataFrame, kind: str) -> list[str]:
    return list(people.columns[best_first(kind, map(name_key, people.columns.tolist()))])


def _first(people: pd.DataFrame, kind: str) -> pd.Series:
    found = pd.Series("", people.index, dtype=object)
    for name in reversed(_named(people, kind)):
        found = (labels := decoded(people[name])).where(labels.notna(), found)
    return found


def _version_owner(people: pd.DataFrame) -> pd.Series:
    """The pipeline that the name of a column of versions gives."""
    found = pd.Series("", people.index, dtype=object)
    for name in reversed(_named(people, "version")):
        owner = {"c": "CAT12", "f": "FreeSurfer"}.get(name_key(name)[0], "")
        found = found.mask(people[name].notna() & bool(owner), owner)
    return found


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


def scanner_parts(people: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """The columns that tell scanners apart within a site, and each scan's label in them."""
    for kind, decode in _SCANNER_PARTS.items():
        names = _named(people, kind)
        if kind == "site" and names and rank(kind, name_key(names[0])) == 1:
            continue  # Where the scan was made is known, so other places are of recruitment.
        for name in (name for name in names if name != "site"):
            labels = decoded(people[name], decode)
            distinct = labels.dropna().unique()
            is_an_id = kind == "study" and len(distinct) > max(2, len(labels) / 2)
            if not is_an_id and not any(map(is_control, distinct)):
                yield name, labels


def pipeline_parts(people: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """What tells pipelines apart, and each scan's label for it."""
    used = pipelines_in(people)
    # A build stamp has other numbers first: freesurfer-linux-centos7_x86_64-6.0.0.
    major = decoded(used["version"], lambda text: next(iter(_MAJOR.findall(text)), None))
    is_long = [LONGITUDINAL in str(scan) for scan in people.index.tolist()]
    streams = pd.Series(np.where(is_long, "longitudinal", "cross-sectional"), people.index)
    yield "pipeline", used["name"].where(used["name"] != "")
    yield (
        "FreeSurfer's version",
        major.map("FreeSurfer {}".format, na_action="ignore").where(used["name"] == "FreeSurfer"),
    )
    yield DEFINITION, ("thick_measure " + used["definition"]).where(used["definition"] != "")
    yield "stream", streams


def split(sites: pd.Series, labels: pd.Series) -> pd.Series:
    """Add the labels to the names of those sites in which they vary. Unknown ones add nothing."""
    keys = labels.map(lambda label: "".join(name_words(label.casefold())), na_action="ignore")
    spelt = labels.groupby(keys).transform("first")
    varies = keys.notna() & (keys.groupby(sites).transform("nunique") > 1)
    return sites.mask(
        varies, (sites + PARTED_BY + spelt.astype(object)).str.removeprefix(PARTED_BY)
    )
