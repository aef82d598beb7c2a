"""What CAT12's and T1Prep's reports say of a scan: quality, head size and version."""

import json
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from neurovnn.exceptions import InputError
from neurovnn.io import _bytes
from neurovnn.people import as_number

# CAT12's longitudinal pipeline marks a visit as realigned and as bias-corrected, file by file.
_PREFIXES = ("", "r", "m", "mr", "rm")
_FORMATS = (".xml", ".mat")
_SETTINGS = ("extopts", "opts", "vbm/extopts")


def report_beside(catrois: Path) -> Path | None:
    """Where CAT12 puts a scan's report: in the same folder, or in report/ beside label/."""
    image = catrois.stem.removeprefix("catROIs_")
    stems = [image.removeprefix(prefix) for prefix in _PREFIXES if image.startswith(prefix)]
    folders = list(filter(os.path.isdir, (catrois.parent, catrois.parent.parent / "report")))
    for name in dict.fromkeys(prefix + stem for stem in stems for prefix in _PREFIXES):
        places = (f"{folder}/cat_{name}{suffix}" for suffix in _FORMATS for folder in folders)
        report = _bytes.first_existing(places)
        if report and (name == image or not _has_results(catrois.parent, name)):
            return report
    return None


def _has_results(labels: Path, image: str) -> bool:
    places = [f"{labels}/catROIs_{image}{suffix}" for suffix in _FORMATS]
    places += [f"{folder}/lh.thickness.{image}" for folder in (labels, labels.parent / "surf")]
    return _bytes.first_existing(places) is not None


def read_report(path: Path) -> dict[str, object]:
    """Image quality in per cent, intracranial volume in mL, the Euler number and the version."""
    # Full paths, because the same tags hold marks and prose elsewhere in the file.
    text = _opened(path)
    version, revision = (text(f"software/{tag}_cat") for tag in ("version", "revision"))
    if version.isdecimal():
        version, revision = "", version
    stated = f"{version} {f'r{revision}' if revision else ''}".strip()
    definitions = (_number(text(f"parameter/{place}/thick_measure")) for place in _SETTINGS)
    return {
        "image_quality": _per_cent(text("qualityratings/IQR")),
        "tiv": _number(text("subjectmeasures/vol_TIV")),
        "cat12_version": stated or np.nan,
    } | _known(
        pipeline="CAT12",
        pipeline_version=stated,
        thick_measure=next(filter(np.isfinite, definitions), np.nan),
        # CAT12 drops the sign. With it, lower is worse, as in FreeSurfer.
        euler_number=-_number(text("subjectmeasures/EC_abs")),
    )


def t1prep_facts(folder: Path, image: str) -> dict[str, object] | None:
    """The same from T1Prep's log, or None if T1Prep did not make the scan's files in `folder`."""
    names = [f"log_{image}.json", f"{image}_log.json"]
    names += [f"T1Preplog_{image}.txt", f"{image}_T1Preplog.txt"]
    places = (f"{place}/{name}" for name in names for place in (folder, folder.parent / "report"))
    if (log := _bytes.first_existing(places)) is None:
        return None
    try:
        text = partial(_at, json.loads(_bytes.read_bytes(log)))
    except (InputError, ValueError, RecursionError):
        return {}
    # These count voxels, in which stray pieces raise the number as handles lower it.
    defects = sum(abs(_number(text(f"qualitymeasures/euler_{s}h/value")) - 2) for s in "lr")
    if np.isnan(defects):
        defects = _number(text("qualitymeasures/EC_abs/value"))
    return _known(
        image_quality=_per_cent(text("qualitymeasures/IQR/value")),
        tiv=_number(text("subjectmeasures/vol_TIV/value")),
        euler_number=2 - defects / 2,
        pipeline_version=text("software/version_t1prep"),
    )


def _known(**facts: float | str) -> dict[str, object]:
    return {name: fact for name, fact in facts.items() if fact != "" and pd.notna(fact)}


def _per_cent(mark: str) -> float:
    return float(np.clip(105 - 10 * _number(mark), 0, 100))


def _opened(path: Path) -> Callable[[str], str]:
    """A function from a place in the report to the text there."""
    if path.suffix.lower() == ".mat":
        return partial(_at, _bytes.read_struct(path))
    root = _bytes.parse_xml(_bytes.read_bytes(path), path)
    return lambda place: (root.findtext(place) or "").strip()


def _at(content: object, place: str) -> str:
    for field in place.split("/"):
        content = content.get(field) if isinstance(content, Mapping) else None
    if isinstance(content, np.ndarray) and content.size == 1:
        content = content.item()
    if isinstance(content, float | int | np.number):
        return f"{content:.15g}"
    return content.strip() if isinstance(content, str) else ""


def _number(text: str) -> float:
    value = as_number(text.strip("[]"))
    return np.nan if value is None else value
