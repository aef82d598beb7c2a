"""What several commands check before they write, and print afterwards.

Commands take --out as text, because a Path would drop the trailing slash that marks a folder.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from neurovnn._output import check_writable, note_input


def check_output(out: str, force: bool, named: Sequence[Path], *, folder: bool = False) -> Path:
    """Refuse --out before any work. The readers add to the `named` inputs those that they find."""
    for path in named:
        note_input(path)
    return check_writable(out, force, folder=folder)


def check_model_output(out: str, force: bool, named: Sequence[Path] = ()) -> None:
    from neurovnn.brainage import folds_path

    check_writable(folds_path(check_output(out, force, named)), force)


def check_page_output(out: str, force: bool, named: Sequence[Path]) -> Path:
    from neurovnn.report import check_report_output

    return check_report_output(check_output(out, force, named), force)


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
