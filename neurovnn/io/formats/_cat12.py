"""What CAT12's and T1Prep's reports say of a scan: quality, head size and version."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from neurovnn._messages import Notices, counted, some
from neurovnn.cohort import as_number, is_before_12_7
from neurovnn.exceptions import CAT12VersionWarning, InputError
from neurovnn.io import _bytes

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
        # As text, because making this many paths would take as long as reading the scan.
        places = (f"{folder}/cat_{name}{suffix}" for suffix in _FORMATS for folder in folders)
        report = next(filter(os.path.isfile, places), None)
        if report and (name == image or not _has_results(catrois.parent, name)):
            return Path(report)
    return None


def _has_results(labels: Path, image: str) -> bool:
    places = [labels / f"catROIs_{image}{suffix}" for suffix in _FORMATS]
    places += [folder / f"lh.thickness.{image}" for folder in (labels, labels.parent / "surf")]
    return any(place.exists() for place in places)


def read_report(path: Path) -> dict[str, object]:
    """Image quality in per cent, intracranial volume in mL, the Euler number and the version."""
    # Full paths, because the same tags hold marks and prose elsewhere in the file.
    text = _opened(path)
    version, revision = (text(f"software/{tag}_cat") for tag in ("version", "revision"))
    if version.isdecimal():
        version, revision = "", version
    stated = f"{version} {f'r{revision}' if revision else ''}".strip()
    mark = _number(text("qualityratings/IQR"))
    facts: dict[str, object] = {
        "image_quality": float(np.clip(105 - 10 * mark, 0, 100)),
        "tiv": _number(text("subjectmeasures/vol_TIV")),
        "cat12_version": stated or np.nan,
        "pipeline": "CAT12",
    }
    if stated:
        facts["pipeline_version"] = stated
    definitions = (_number(text(f"parameter/{place}/thick_measure")) for place in _SETTINGS)
    if (definition := next(filter(np.isfinite, definitions), None)) is not None:
        facts["thick_measure"] = definition
    # CAT12 drops the sign. With it, lower is worse, as in FreeSurfer.
    if np.isfinite(euler := _number(text("subjectmeasures/EC_abs"))):
        facts["euler_number"] = -euler
    return facts


def t1prep_facts(surfaces: Path, image: str) -> dict[str, object] | None:
    """The same from T1Prep's log, or None if T1Prep did not make the scan's surfaces."""
    names = (f"log_{image}.json", f"{image}_log.json")
    names_as_text = (f"T1Preplog_{image}.txt", f"{image}_T1Preplog.txt")
    folders = (surfaces, surfaces.parent / "report")
    places = (folder / name for name in names + names_as_text for folder in folders)
    if (log := next((place for place in places if place.is_file()), None)) is None:
        return None
    facts: dict[str, object] = {}
    with suppress(InputError, ValueError, RecursionError):
        content = json.loads(_bytes.read_bytes(log, _bytes.MAX_SCAN_FILE_BYTES))
        sides = [_at(content, f"qualitymeasures/euler_{side}/value") for side in ("lh", "rh")]
        numbers = {
            "tiv": _number(_at(content, "subjectmeasures/vol_TIV/value")),
            "euler_number": sum(map(_number, sides)) / 2,
        }
        facts.update({name: value for name, value in numbers.items() if np.isfinite(value)})
        if version := _at(content, "software/version_t1prep"):
            facts["pipeline_version"] = version
    return facts


def _opened(path: Path) -> Callable[[str], str]:
    """A function from a place in the report to the text there."""
    if path.suffix == ".mat":
        content = _bytes.read_struct(path)
        return lambda place: _at(content, place)
    root = _bytes.parse_xml(_bytes.read_bytes(path, _bytes.MAX_SCAN_FILE_BYTES), path)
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


def check_versions(versions: Mapping[str, str], notices: Notices) -> None:
    """Warn if the scans, given with their versions, do not share a definition of thickness."""
    eras = {scan: (scan, is_before_12_7(version)) for scan, version in versions.items()}
    notices.add_about(eras, _word_versions, CAT12VersionWarning)


def _word_versions(eras: list[tuple[str, bool | None]]) -> str:
    old, new = ([scan for scan, era in eras if era is wanted] for wanted in (True, False))
    if not (old and new):
        return ""
    return (
        f"CAT12 changed its definition of thickness in 12.7, and this cohort has "
        f"{counted(len(old), 'scan')} from before ({some(old, 3)}) and {len(new)} from since "
        f"({some(new, 3)}). Process them with one version, or treat the two as two sites."
    )
