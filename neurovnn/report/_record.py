"""What it takes to make a report again: the command, the settings, the inputs and the versions."""

import hashlib
import json
import os
import platform
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from neurovnn._output import checksum
from neurovnn._version import __version__
from neurovnn.brainage import Fitted, Scores, summarise
from neurovnn.cohort import Cohort
from neurovnn.report._blocks import Block, Code, Section, Table

_PACKAGES = "torch numpy scipy pandas scikit-learn statsmodels nilearn matplotlib plotly"


@dataclass(frozen=True)
class Command:
    """The words that run a command again, and the paths that it read."""

    words: Sequence[str]
    inputs: Sequence[Path]


def record_section(
    call: Command | str,
    settings: Mapping[str, Any],
    checksums: Mapping[str, str],
    model_version: str | None = None,
) -> Section:
    """`call` is a command or a line of Python. `checksums` are of what it was given, by name."""
    code = call if isinstance(call, str) else shlex.join(["neurovnn", *call.words])
    blocks: list[Block] = ["This page was made by:", Code(code)]
    table = pd.DataFrame([(k, str(v)) for k, v in settings.items()], columns=["setting", "value"])
    blocks.append(Table("settings", "The settings, defaults included.", table))
    files = [path for path in (() if isinstance(call, str) else call.inputs) if path.is_file()]
    rows = [*checksums.items(), *((str(path), checksum(path)) for path in dict.fromkeys(files))]
    caption = "Checksums of the inputs. Those of the data as read cover folders too."
    blocks.append(Table("inputs", caption, pd.DataFrame(rows, columns=["input", "sha256"])))

    versions = {"neurovnn": __version__} | ({"model": model_version} if model_version else {})
    versions |= {"Python": platform.python_version()}
    versions |= {name: version(name) for name in _PACKAGES.split()}
    text = "; ".join(f"{name} {value}" for name, value in versions.items())
    blocks.append(f"Versions: {text}.")
    return Section("Making this page again", blocks)


def report_record(
    scored: Scores, path: Path, given: dict[str, Any], command: Command | None
) -> Section:
    fitted, settings = scored.fitted, dict(given)
    checksums = {"model, with any calibration or transfer": _model_checksum(fitted)}
    checksums |= cohort_checksums(scored.cohort)
    # Tables stand in the call as the names of variables, and among the inputs as checksums.
    variables = []
    if isinstance(folds := settings["folds"], pd.DataFrame):
        checksums["folds"] = _table_checksum(settings.pop("folds"))
        variables.append("folds=folds")
    elif folds is not None:
        settings["folds"] = os.fspath(folds)
    for name, values in (maps := settings.pop("maps", {})).items():
        series = pd.Series(values[0] if isinstance(values, tuple) else values)
        checksums[f"map {name}"] = _table_checksum(series)
    variables += ["maps=maps"] * bool(maps)
    keywords = [*(f"{name}={value!r}" for name, value in settings.items()), *variables]
    call = f"nv.write_report(model, cohort, {path.name!r}, {', '.join(keywords)})"
    made_by = f"{fitted.provenance.id}, by neurovnn {fitted.provenance.package_version}"
    return record_section(command or call, settings, checksums, made_by)


def cohort_checksums(cohort: Cohort) -> dict[str, str]:
    thickness, atlas = cohort.thickness, cohort.atlas.name
    names = json.dumps([list(map(str, axis)) for axis in thickness.axes])
    values = thickness.fillna(0).to_numpy("<f8").tobytes()  # NaN has many spellings in bytes.
    return {
        f"thickness on {atlas}, as read": hashlib.sha256(names.encode() + values).hexdigest(),
        "participants, as read": _table_checksum(cohort.participants),
    }


def _table_checksum(table: pd.DataFrame | pd.Series) -> str:
    return hashlib.sha256(table.to_csv(lineterminator="\n").encode()).hexdigest()


def _model_checksum(fitted: Fitted) -> str:
    """The fit's id stands for its weights; a calibration or transfer keeps the id."""
    facts = summarise(fitted)
    digest = hashlib.sha256(json.dumps([facts[k] for k in ("training", "transfer")]).encode())
    for name, site in fitted.calibration.items():
        digest.update(name.encode() + site.offsets.astype("<f8").tobytes())
    if fitted.route.bridge is not None:
        digest.update(fitted.route.bridge.offset.astype("<f8").tobytes())
    return digest.hexdigest()
