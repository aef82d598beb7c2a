"""`neurovnn info`."""

from itertools import pairwise
from json import dumps
from typing import Any

import neurovnn as nv
from neurovnn._messages import counted, some
from neurovnn.cli._flags import ModelPath, Switch, Volumes
from neurovnn.cli._output import describe_accuracy

_LONGEST_BAR = 40


def info(model: ModelPath, /, *, volumes: Volumes = False, json: Switch = False) -> None:
    """Describe a model file: versions, atlas, settings and training set.

    Parameters
    ----------
    json
        Print JSON.
    """
    facts = nv.load_model(model, volumes=volumes).info()
    print(dumps(facts, indent=2) if json else "\n".join(_lines(facts)))


def _lines(facts: dict[str, Any]) -> list[str]:
    training, moved = facts["training"], facts["transfer"]
    calibration = facts["calibration"].items()
    sites = [f"{name or 'one site'} ({counted(n, 'control')})" for name, n in calibration]
    kind = "the bundled reference, " if training.get("bundled") else ""
    trained_at = f"{len(training['sites'])} ({some(training['sites'], 10)})"
    steps = filter(None, [moved.get("after"), moved]) if moved else []
    moves = ["from {source} ({method})".format(**step) for step in steps]
    volumes = facts["settings"].get("volumes")
    lines = [
        f"Model: {kind}{training['id']}",
        f"Reads: thickness {'and subcortical volumes' if volumes else 'alone'}",
        f"Format version: {facts['format_version']}",
        f"Package version: {facts['package_version']}",
        f"Atlas: {facts['atlas']}, {facts['n_regions']} regions",
        f"Transferred: {', then '.join(moves) or 'no'}",
        f"Calibrated to: {', '.join(sites) or 'no site'}",
        f"Settings: {_pairs(facts['settings'])}",
        f"Regressor: {facts['regressor']}({_pairs(facts['regressor_settings'])})",
        f"Atrophy gap: {'yes' if facts['atrophy'] else 'no; refit the model to get one'}",
        "",
        describe_accuracy(training),
        f"Training sites: {trained_at if training['sites'] else 'not stated'}",
        f"Training pipelines: {', '.join(training['pipelines']) or 'not known'}",
        *filter(None, [training.get("caveat"), training.get("credit")]),
        "",
        "Training scans by age:",
    ]
    edges, counts = training["age_histogram"]["edges"], training["age_histogram"]["counts"]
    for (start, end), count in zip(pairwise(edges), counts, strict=True):
        bar = "#" * round(_LONGEST_BAR * count / max(counts))
        lines.append(f"  {start:3d}-{end - 1:<3d} {count:6d} {bar}".rstrip())
    if not training.get("bundled"):  # Every site is new to it, and gets other intervals than these.
        lines += ["", "Coverage of the 90 % intervals in training, out of fold, by age:"]
        for row in training["coverage"]:
            lines.append(f"  {row['level']:>7} {row['coverage']:5.0%} of {row['n_people']} people")
    return lines


def _pairs(settings: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in settings.items())
