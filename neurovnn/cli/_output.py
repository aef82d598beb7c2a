"""What several commands check, or print, about a model."""

from pathlib import Path
from typing import Any

from neurovnn._messages import check_writable


def check_model_output(path: Path, force: bool) -> None:
    from neurovnn.brainage import folds_path

    check_writable(path, force)
    check_writable(folds_path(path), force)


def describe_accuracy(training: dict[str, Any]) -> str:
    kind = "simulated scans" if training["simulated"] else "scans"
    return (
        f"Trained on {training['n_scans']} {kind} of {training['n_people']} people, aged "
        f"{training['age_range'][0]} to {training['age_range'][1]}, on "
        f"{' and '.join(training['atlases'])}.\n"
        f"Out of fold, uncorrected: MAE {training['mae']:.2f} years, r {training['r']:.2f}. "
        f"Guessing the median age: MAE {training['median_age_mae']:.2f} years."
    )
