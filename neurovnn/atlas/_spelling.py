"""Taking a column name apart into hemisphere, label and measure, however a tool spelt it."""

import re
from functools import lru_cache
from typing import NamedTuple

from neurovnn.atlas._atlas import is_cortex

_HEMISPHERES = {
    **dict.fromkeys(("lh", "l", "left", "ll"), "lh"),
    **dict.fromkeys(("rh", "r", "right", "rr"), "rh"),
}
_MEASURES = {
    word: measure
    for measure, words in {
        "thickness": "thickness thickavg thick thk ct meanthickness",
        "the standard deviation of thickness": "thicknessstd thickstd std sd",
        "surface area": "area surfarea surfavg",
        "volume": "volume volumes vol grayvol gmv vgm vwm vcsf",
        "voxel-based thickness": "tgm twm tcsf",
        "curvature": "curv meancurv gauscurv curvind foldind curvature",
        "gyrification": "gyrification lgi torogi torogi20mm",
        "sulcal depth": "depth sulc sqrtsulc",
        "fractal dimension": "fractaldimension fractal",
    }.items()
    for word in words.split()
}
_LOOKALIKES = {
    *("gyrification", "lgi", "torogi", "torogi20mm", "sqrtsulc"),
    *("fractal", "fractaldimension", "vgm", "gmv"),
}
_FILLERS = {"mean", "avg", "average", "mm", "cortical", "ctx", "aparc", "hemi"}
# R puts X before a digit, and CAT12 glues the hemisphere on.
_NETWORKS = re.compile(r"([xlr]?)(7|17)networks")
# What R and pandas append to a name that occurs twice in a merged table.
_MERGE_SUFFIX = re.compile(r"[xy]|\d")
_NO_REGION = {"meanthickness", "whitesurfarea", "backgroundfreesurferdefinedmedialwall"}
# ENIGMA's example sheets have lost the letters "na".
_MISSPELT = {"entorhil": "entorhinal", "supramargil": "supramarginal"}


class Reading(NamedTuple):
    """One way to understand a column name."""

    hemisphere: str
    key: str
    networks: str | None
    measure: str | None
    is_region: bool


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def measure_of(words: list[str]) -> str | None:
    """The measure that words name. Any other outranks thickness, as in `std_thickness`."""
    named = [_MEASURES[word] for word in words if word in _MEASURES]
    return next((name for name in named if name != "thickness"), named[0] if named else None)


def lookalike_in(text: str) -> str | None:
    """A measure that free text names beyond doubt, and whose values can pass for millimetres."""
    return measure_of([word for word in words_of(text) if word in _LOOKALIKES])


def _key(words: list[str]) -> str:
    """What is left of a label without case, punctuation or the "and" of `G_and_S` and `G&S`."""
    joined = "_".join(word for word in words if word != "and")
    key = re.sub(r"(?<!\d)_|_(?!\d)", "", re.sub(r"^gands_", "gs", joined))
    return _MISSPELT.get(key, key)


def _is_decoration(word: str) -> bool:
    known = word in _HEMISPHERES or word in _MEASURES or word in _FILLERS
    return known or _NETWORKS.fullmatch(word) is not None


def region_key(region: str) -> tuple[str, str]:
    """The hemisphere and key of a region as an atlas lists it."""
    words = words_of(region)
    side = next((_HEMISPHERES[word] for word in words if word in _HEMISPHERES), "")
    while len(words) > 1 and (words[0] in _HEMISPHERES or _NETWORKS.fullmatch(words[0])):
        words = words[1:]
    return side, _key(words)


@lru_cache(maxsize=16384)
def readings(name: str, hemisphere: str | None = None) -> tuple[Reading, ...]:
    """Every way to read a name, longest label first. `hemisphere` stands in where it has none."""
    words = words_of(name)
    if len(words) > 2 and words[-2] in _MEASURES and _MERGE_SUFFIX.fullmatch(words[-1]):
        words.pop()
    if len(words) > 20:  # A sentence, as in a title.
        return ()
    plain = [at for at, word in enumerate(words) if not _is_decoration(word)]
    first, last = (plain[0], plain[-1] + 1) if plain else (len(words), 0)
    found: list[Reading] = []
    for start in range(first + 1):
        for stop in range(len(words), max(last, start) - 1, -1):
            found += _read(words[start:stop], words[:start] + words[stop:], hemisphere)
    return tuple(found)


def _read(label: list[str], around: list[str], default_side: str | None) -> list[Reading]:
    sides = {_HEMISPHERES[word] for word in around if word in _HEMISPHERES}
    networks = None
    for word in around:
        if prefix := _NETWORKS.fullmatch(word):
            networks = prefix[2]
            if prefix[1] in _HEMISPHERES:
                sides.add(_HEMISPHERES[prefix[1]])
    options = [(side, label) for side in sides] if len(sides) == 1 else []
    if not sides and label:
        if default_side:
            options.append((default_side, label))
        options += [
            (side, [label[0].removeprefix(glued), *label[1:]])
            for glued, side in _HEMISPHERES.items()
            if label[0].startswith(glued) and label[0] != glued
        ]
    measure = measure_of(around)
    return [
        Reading(side, key, networks, measure, is_cortex("_".join(words)) and key not in _NO_REGION)
        for side, words in options
        if (key := _key(words)) or not measure  # `lh_area` alone is a total, not a blank label.
    ]
