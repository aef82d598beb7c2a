"""What several commands check before they write, and tell afterwards.

Commands take --out as text, because a Path would drop the trailing slash that marks a folder.
"""

import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from neurovnn import brainage, report
from neurovnn._output import check_writable, note_input


def check_output(out: str | None, force: bool, named: Sequence[Path], folder: bool = False) -> None:
    """Refuse --out before any work. The readers add to the `named` inputs those that they find."""
    if out is not None:
        for path in named:
            note_input(path)
        check_writable(out, force, folder=folder)


def check_model_output(out: str, force: bool, named: Sequence[Path] = ()) -> None:
    check_output(out, force, named)
    check_writable(brainage.folds_path(out), force)


def check_page_output(out: str, force: bool, named: Sequence[Path]) -> Path:
    check_output(out, force, named)
    return report.check_report_output(out, force)


def describe_accuracy(training: dict[str, Any]) -> str:
    kind = "simulated scans" if training["simulated"] else "scans"
    is_by_site = training.get("bundled")  # Its folds are whole sites, so it never saw their ages.
    lines = [
        f"Trained on {training['n_scans']} {kind} of {training['n_people']} people, aged "
        f"{training['age_range'][0]} to {training['age_range'][1]}, on "
        f"{' and '.join(training['atlases'])}.",
        f"{'At sites left out' if is_by_site else 'Out of fold'}, uncorrected: MAE "
        f"{training['mae']:.2f} years, r {training['r']:.2f}. "
        f"Guessing the median age: MAE {training['median_age_mae']:.2f} years.",
    ]
    others = {
        "site_median_mae": "Guessing each site's median age",
        "unseen_site_mae": "With whole sites left out",
    }
    lines += [
        f"{words}: MAE {training[name]:.2f} years."
        for name, words in others.items()
        if training.get(name) is not None and not is_by_site
    ]
    return "\n".join(lines)


def flag_words(command: Callable[..., None], given: Mapping[str, Any]) -> Iterator[str]:
    """The flags that give `command` these keyword arguments. Defaults are left out."""
    for name, parameter in inspect.signature(command).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            yield from _flags(name, given[name], parameter.default)


def _flags(name: str, value: Any, default: Any) -> Iterator[str]:
    flag = name.replace("_", "-")
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from _flags(field.name, getattr(value, field.name), getattr(default, field.name))
    elif value != default and isinstance(value, bool):
        yield f"--{flag}" if value else f"--no-{flag}"
    elif value != default:
        for each in map(str, value if isinstance(value, list) else [value]):
            yield from [f"--{flag}={each}"] if each.startswith("-") else [f"--{flag}", each]
