"""Cohorts written out as CAT12 would leave them, so that the demo can read real file formats."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from neurovnn.atlas import CATALOGUE, HEAD_SIZE, STRUCTURES
from neurovnn.cohort import Cohort
from neurovnn.io.formats._volumes import CAT12_ATLAS, TISSUES, tissues_of

_WALL = {0: "Background+FreeSurfer_Defined_Medial_Wall"}
# Where a hemisphere's list has entries that are not cortex.
_NOT_CORTEX = {
    "desikan": {0: "unknown", 4: "corpuscallosum"},
    "destrieux": {0: "Unknown", 42: "Medial_wall"},
    "glasser": {0: "???"},
}


def write_cat12_dataset(cohorts: Sequence[Cohort], folder: Path) -> Path:
    """Write the same simulated scans on several atlases as a BIDS-like folder, and return it."""
    people, volumes = cohorts[0].participants, cohorts[0].volumes
    folder.mkdir(parents=True, exist_ok=True)
    people.to_csv(folder / "participants.tsv", sep="\t", index=False, na_rep="n/a")
    tables = {str(CATALOGUE[each.atlas.name].cat12_name): _as_cat12(each) for each in cohorts}
    # A structure of two tissues is half of each.
    shares = {t: [(t in own) / len(own) for own in map(tissues_of, STRUCTURES)] for t in TISSUES}
    for scan in people.index:
        atlases = (_atlas(tag, {"thickness": table.loc[scan]}) for tag, table in tables.items())
        files = {"catROIs": "".join(atlases)}
        if volumes is not None:
            millilitres = volumes.loc[scan] / 1000
            parts = millilitres[list(STRUCTURES)].rename(lambda name: name.replace("-", " "))
            files["catROI"] = _atlas(CAT12_ATLAS, {t: parts * shares[t] for t in TISSUES})
            files["cat"] = _tag(
                "subjectmeasures", _tag("vol_TIV", f"{millilitres[HEAD_SIZE]:.15g}")
            )
        anat = folder.joinpath("derivatives", "CAT12", *scan.split("_"), "anat")
        anat.mkdir(parents=True, exist_ok=True)
        for kind, content in files.items():
            xml = '<?xml version="1.0" encoding="utf-8"?>\n' + _tag("S", content)
            (anat / f"{kind}_{scan}_T1w.xml").write_text(xml, "utf-8")
    return folder


def _as_cat12(cohort: Cohort) -> pd.DataFrame:
    """The thickness under CAT12's names, which alternate between the hemispheres."""
    pairs = np.reshape(cohort.atlas.regions, (2, -1)).T.tolist()
    for position, label in _NOT_CORTEX.get(cohort.atlas.name, _WALL).items():
        pairs.insert(position, [f"lh_{label}", f"rh_{label}"])
    names = [
        side + pair[at].removeprefix(f"{side}h_") for pair in pairs for at, side in enumerate("lr")
    ]
    return cohort.thickness.reindex(columns=np.ravel(pairs)).set_axis(names, axis=1)


def _atlas(tag: str, measures: Mapping[str, pd.Series]) -> str:
    names = next(iter(measures.values())).index.tolist()
    parts = {
        "ids": _matlab_column(np.arange(len(names)) // 2),
        "names": "".join(_tag("item", name) for name in names),
        "comments": _tag("item", "Simulated by neurovnn"),
        "data": "".join(_tag(name, _matlab_column(values)) for name, values in measures.items()),
    }
    return _tag(tag, "".join(map(_tag, parts, parts.values())))


def _tag(name: str, content: str) -> str:
    return f"<{name}>{content}</{name}>\n"


def _matlab_column(values: np.ndarray | pd.Series) -> str:
    return "[" + ";".join(f"{value:.15g}" for value in values.tolist()).replace("nan", "NaN") + "]"
