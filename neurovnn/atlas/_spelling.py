"""Taking a column name apart into hemisphere, label and measure, however a tool spelt it."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from neurovnn.atlas._atlas import is_cortex

_HEMISPHERES = {
    **dict.fromkeys(("lh", "l", "left", "ll"), "lh"),
    **dict.fromkeys(("rh", "r", "right", "rr"), "rh"),
}


def _by_word(measures: dict[str, str]) -> dict[str, str]:
    return {word: measure for measure, words in measures.items() for word in words.split()}


_DEVIATION = "the standard deviation of thickness"
_MEASURES = _by_word(
    {
        "thickness": "thickness thickavg thick thck thk ct cth meanthickness thicknessavg "
        "thicknessmean avgthickness meanthick corticalthickness thickmean",
        _DEVIATION: "thicknessstd thickstd thckstd thkstd thicknesssd thicksd std sd stdev stddev",
        "surface area": "area surfarea surfavg surfacearea",
        "volume": "volume volumes vol grayvol gmv vgm vwm vcsf",
        "voxel-based thickness": "tgm twm tcsf",
        "curvature": "curv meancurv gauscurv curvind foldind curvature",
        "gyrification": "gyrification lgi torogi torogi20mm",
        "sulcal depth": "depth sulc sqrtsulc",
        "fractal dimension": "fractaldimension fractal",
    }
)
# These words mean other things in a study's name, so they count only where a measure is expected.
_COLUMN_MEASURES = _MEASURES | _by_word(
    {
        _DEVIATION: "standard deviation dev",
        "another statistic of thickness": "min max minimum maximum range iqr var variance se sem "
        "err error skew skewness kurtosis z zscore centile percentile change diff slope asymmetry "
        "resid residual residuals ratio thicknesscorrected",
        "surface area": "sa surf",
        "vertex counts": "numvert nvertices vertices",
        "myelin": "myelin myelinw myelinwsmoothed t1t2",
        "a functional measure": "bold reho alff coverage timeseries relmat suvr cbf",
    }
)
_LOOKALIKES = {
    *("gyrification", "lgi", "torogi", "torogi20mm", "sqrtsulc"),
    *("fractal", "fractaldimension", "vgm", "gmv"),
}
_FILLERS = {
    *("mean", "avg", "average", "mm", "mm2", "mm3", "cortical", "cort", "cortex", "ctx", "surface"),
    *("of", "in", "the", "hemi", "hemisphere", "roi", "fs", "freesurfer", "stats", "parcellation"),
    *("aparc", "a2009s", "dk", "dk40", "dkt", "dktatlas", "desikan", "destrieux"),
}
_GLUED = (*_HEMISPHERES, *_MEASURES, "mean", "avg", "roi", "surf")
_MAX_GLUED = 3
# UK Biobank numbers its visits.
_INSTANCE = re.compile(r"[\W_]+instance[\W_]*\d+\W*$", re.IGNORECASE)
# R puts X before a digit, and CAT12 glues the hemisphere on.
_NETWORKS = re.compile(r"([xlr]?)(7|17)networks")
_SCHAEFER_NAME = re.compile(r"1?7Networks_([LR]H)_((?:[A-Z][A-Za-z]+_)+\d+)")
# What R and pandas append to a name that occurs twice in a merged table.
_MERGE_SUFFIX = re.compile(r"[xy]|\d")
# Also R's X before a digit, and the ROI that ends each of Glasser's names.
_PUNCTUATION = re.compile(r"^x(?=\d)|_roi$|(?<!\d)_|_(?!\d)")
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

    @property
    def is_other(self) -> bool:
        """Whether it names another measure than thickness."""
        return self.measure not in (None, "thickness")


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def measure_of(words: Sequence[str], *, of_column: bool = False) -> str | None:
    """The measure that words name. Any other outranks thickness, as in `std_thickness`."""
    known = _COLUMN_MEASURES if of_column else _MEASURES
    named = [known[word] for word in words if word in known]
    return next((name for name in named if name != "thickness"), named[0] if named else None)


def lookalike_in(text: str) -> str | None:
    """A measure that free text names beyond doubt, and whose values can pass for millimetres."""
    return measure_of([word for word in words_of(text) if word in _LOOKALIKES])


def key_of(words: Sequence[str]) -> str:
    """What is left of a label without case, punctuation or the "and" of `G_and_S` and `G&S`."""
    joined = "_".join(word for word in words if word != "and")
    key = _PUNCTUATION.sub("", joined).replace("gands", "gs", joined.startswith("gands"))
    return _MISSPELT.get(key, key)


def _is_decoration(word: str) -> bool:
    known = word in _HEMISPHERES or word in _COLUMN_MEASURES or word in _FILLERS
    return known or _NETWORKS.fullmatch(word) is not None


def region_key(region: str) -> tuple[str, str]:
    """The hemisphere and key of a region as an atlas lists it."""
    if parcel := _SCHAEFER_NAME.fullmatch(region):  # The same key, sooner: there are 13,000.
        return parcel[1].lower(), parcel[2].replace("_", "").lower()
    words = words_of(region)
    side = next((_HEMISPHERES[word] for word in words if word in _HEMISPHERES), "")
    while len(words) > 1 and (words[0] in _HEMISPHERES or _NETWORKS.fullmatch(words[0])):
        words = words[1:]
    return side, key_of(words)


def _words(name: str) -> list[str]:
    words = words_of(_INSTANCE.sub("", name))
    if len(words) > 2 and words[-2] in _MEASURES and _MERGE_SUFFIX.fullmatch(words[-1]):
        words.pop()
    return words if len(words) <= 20 else []  # More is a sentence, as in a title.


@lru_cache(maxsize=2**16)
def readings(name: str, hemisphere: str | None = None) -> tuple[Reading, ...]:
    """Every way to read a name as a label amid known words, longest label first.

    `hemisphere` stands in where the name has none.
    """
    words = _words(name)
    plain = [at for at, word in enumerate(words) if not _is_decoration(word)]
    first, last = (plain[0], plain[-1] + 1) if plain else (len(words), 0)
    return tuple(
        reading
        for start in range(first + 1)
        for stop in range(len(words), max(last, start) - 1, -1)
        for reading in _read(words[start:stop], words[:start] + words[stop:], hemisphere)
    )


@lru_cache(maxsize=2**16)
def loose_readings(
    name: str, hemisphere: str | None = None, *, of_any_measure: bool = False
) -> tuple[Reading, ...]:
    """As `readings`, amid any words at all, for a name that says thickness and no other measure."""
    words = _words(name)
    measure = measure_of(words, of_column=True)
    if not (measure == "thickness" or (measure and of_any_measure)):
        return ()
    return tuple(
        reading
        for length in range(len(words) - 1, 0, -1)
        for start in range(len(words) - length + 1)
        for reading in _read(
            words[start : start + length], words[:start] + words[start + length :], hemisphere
        )
        if reading.measure == measure
    )


def _unglued(label: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """The label as it is, and then with known words peeled off its ends, and those words."""
    ways: list[tuple[list[str], list[str]]] = [(label, [])]
    yield from ways
    for _ in range(_MAX_GLUED if label else 0):
        ways = [
            (rest, [*peeled, word])
            for words, peeled in ways
            for rest, word in _peel(words)
            if word not in _HEMISPHERES or not _HEMISPHERES.keys() & peeled
        ]
        yield from ways


def _peel(label: list[str]) -> Iterator[tuple[list[str], str]]:
    head, tail = label[0], label[-1]
    if head.startswith(_GLUED):
        for word in _GLUED:
            if head.startswith(word) and (head != word or label[1:]):
                yield [*filter(None, [head.removeprefix(word)]), *label[1:]], word
    if tail.endswith(_GLUED):
        for word in _GLUED:
            if tail.endswith(word) and tail != word:
                yield [*label[:-1], tail.removesuffix(word)], word


def _read(label: list[str], around: list[str], default_side: str | None) -> Iterator[Reading]:
    stated = {_HEMISPHERES[word] for word in around if word in _HEMISPHERES}
    networks = None
    for word in around:
        if prefix := _NETWORKS.fullmatch(word):
            networks = prefix[2]
            if prefix[1] in _HEMISPHERES:
                stated.add(_HEMISPHERES[prefix[1]])
    for words, peeled in _unglued(label):
        glued = {_HEMISPHERES[word] for word in peeled if word in _HEMISPHERES}
        sides = stated | glued or ({default_side} if default_side and words else set())
        if len(sides) != 1 or (stated and glued):
            continue
        measure, key = measure_of(around + peeled, of_column=True), key_of(words)
        if key or not measure:  # `lh_area` alone is a total, not a blank label.
            is_region = is_cortex("_".join(words)) and key not in _NO_REGION
            yield Reading(min(sides), key, networks, measure, is_region)
