"""Cohorts written out as CAT12 would leave them, so that the demo can read real file formats."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from neurovnn._messages import PathLike
from neurovnn._output import check_writable, staged
from neurovnn.atlas import CATALOGUE, HEAD_SIZE, STRUCTURES, Atlas, bundled_name
from neurovnn.cohort import Cohort
from neurovnn.exceptions import InputError
from neurovnn.io.formats._volumes import CAT12_ATLAS, TISSUES, tissues_of

_WALL = {0: "Background+FreeSurfer_Defined_Medial_Wall"}
# Where a hemisphere's list has entries that are not cortex.
_NOT_CORTEX = {
    "desikan": {0: "unknown", 4: "corpuscallosum"},
    "destrieux": {0: "Unknown", 42: "Medial_wall"},
    "glasser": {0: "???"},
}
_BIDS_SCAN = r"sub-[A-Za-z0-9]+(_ses-[A-Za-z0-9]+)?"


def write_cat12_dataset(
    cohorts: Sequence[Cohort], folder: PathLike, *, overwrite: bool = False
) -> Path:
    """Write the same scans on several atlases as a BIDS-like folder, and return its path.

    It holds `participants.tsv`, with a row per scan, and under `derivatives/CAT12` one
    `catROIs_<scan>_T1w.xml` per scan, with a `catROI` file and a report if there are volumes.
    Scans must be named `sub-<label>[_ses-<label>]`.
    """
    folder = check_writable(folder, overwrite, folder=True)
    participants = cohorts[0].participants
    if not all(cohort.participants.equals(participants) for cohort in cohorts):
        raise InputError("The cohorts to be written must hold the same scans in the same order.")
    if len({cohort.atlas for cohort in cohorts}) < len(cohorts):
        raise InputError("The cohorts to be written must each be on a different atlas.")
    if not participants.index.astype(str).str.fullmatch(_BIDS_SCAN).all():
        raise InputError("The scans to be written must be named sub-<label>[_ses-<label>].")

    root = ElementTree.Element("S")
    slots = [_add_atlas(root, cohort) for cohort in cohorts]
    ElementTree.indent(root, space="   ")
    with staged(folder) as scratch:
        participants.to_csv(
            scratch / "participants.tsv", sep="\t", index=False, na_rep="n/a", lineterminator="\n"
        )
        for row, scan in enumerate(participants.index):
            for element, thickness in slots:
                element.text = _matlab_column(thickness[row])
            anat = scratch.joinpath("derivatives", "CAT12", *scan.split("_"), "anat")
            anat.mkdir(parents=True, exist_ok=True)
            xml = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
            (anat / f"catROIs_{scan}_T1w.xml").write_bytes(xml)
            if (volumes := cohorts[0].volumes) is not None:
                _write_volumes(volumes.iloc[row] / 1000, anat, f"{scan}_T1w")
    return folder


def _write_volumes(millilitres: pd.Series, folder: Path, image: str) -> None:
    """A structure of two tissues is half of each."""
    names = "".join(f"<item>{name.replace('-', ' ')}</item>" for name in STRUCTURES)
    parts, data = millilitres[list(STRUCTURES)].to_numpy(), ""
    for tissue in TISSUES:
        shares = [(tissue in own) / len(own) for own in map(tissues_of, STRUCTURES)]
        data += f"<{tissue}>{_matlab_column(parts * shares)}</{tissue}>"
    atlas = f"<{CAT12_ATLAS}><names>{names}</names><data>{data}</data></{CAT12_ATLAS}>"
    (folder / f"catROI_{image}.xml").write_text(f"<S>{atlas}</S>", "utf-8")
    head = f"<subjectmeasures><vol_TIV>{millilitres[HEAD_SIZE]:.15g}</vol_TIV></subjectmeasures>"
    (folder / f"cat_{image}.xml").write_text(f"<S>{head}</S>", "utf-8")


def _add_atlas(root: ElementTree.Element, cohort: Cohort) -> tuple[ElementTree.Element, np.ndarray]:
    """Add an atlas's element; return its empty thickness element and each scan's values for it."""
    tag, entries = _cat12_entries(cohort.atlas)
    atlas = ElementTree.SubElement(root, tag)
    ElementTree.SubElement(atlas, "ids").text = _matlab_column(np.arange(len(entries)) // 2)
    names = ElementTree.SubElement(atlas, "names")
    for name in entries.index:
        ElementTree.SubElement(names, "item").text = name
    origin = "Simulated" if cohort.simulated else "Written"
    comment = ElementTree.SubElement(ElementTree.SubElement(atlas, "comments"), "item")
    comment.text = f"{origin} by neurovnn"
    element = ElementTree.SubElement(ElementTree.SubElement(atlas, "data"), "thickness")
    return element, cohort.thickness.reindex(columns=entries.to_list()).to_numpy()


def _cat12_entries(atlas: Atlas) -> tuple[str, pd.Series]:
    """CAT12's tag for the atlas, and its interleaved names, each mapped to our region's name."""
    known = {name: entry.cat12_name for name, entry in CATALOGUE.items() if entry.cat12_name}
    if (name := bundled_name(atlas)) is None or name not in known:
        raise InputError(f"CAT12 files can hold {', '.join(known)}, not {atlas.name}.")
    tag, not_cortex = known[name], _NOT_CORTEX.get(name, _WALL)
    half = len(atlas) // 2
    pairs = list(zip(atlas.regions[:half], atlas.regions[half:], strict=True))
    for position, label in not_cortex.items():
        pairs.insert(position, (f"lh_{label}", f"rh_{label}"))
    entries = {
        side + region.removeprefix(f"{side}h_"): region
        for pair in pairs
        for side, region in zip("lr", pair, strict=True)
    }
    return tag, pd.Series(entries)


def _matlab_column(values: np.ndarray) -> str:
    return "[" + ";".join(f"{value:.15g}" for value in values.tolist()).replace("nan", "NaN") + "]"
