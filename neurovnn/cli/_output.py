"""What several commands check before they write, and print afterwards.

Commands take --out as text, because a Path would drop the trailing slash that marks a folder.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from neurovnn._output import check_writable
from neurovnn.cli._own_input import refuse_own_input


def check_file_output(out: str, force: bool, inputs: Sequence[Path]) -> Path:
    refuse_own_input([Path(out)], inputs)
    return check_writable(out, force)


def check_folder_output(
    out: str, names: Iterable[str], force: bool, inputs: Sequence[Path]
) -> Path:
    """Check a folder in which the files `names` will be written."""
    refuse_own_input([Path(out, name) for name in names], inputs)
    return check_writable(out, force, folder=True)


def check_model_output(out: str, force: bool, inputs: Sequence[Path]) -> Path:
    from neurovnn.brainage import folds_path

    path = check_file_output(out, force, inputs)
    check_file_output(str(folds_path(path)), force, inputs)
    return path


def check_page_output(out: str, force: bool, inputs: Sequence[Path]) -> Path:
    from neurovnn.report import check_report_output, files_folder

    path = check_file_output(out, force, inputs)
    folder = files_folder(path)
    refuse_own_input([folder, *folder.glob("*")], inputs)
    return check_report_output(path, force)


def describe_accuracy(training: dict[str, Any]) -> str:
    kind = "simulated scans" if training["simulated"] else "scans"
    return (
        f"Trained on {training['n_scans']} {kind} of {training['n_people']} people, aged "
        f"{training['age_range'][0]} to {training['age_range'][1]}, on "
        f"{' and '.join(training['atlases'])}.\n"
        f"Out of fold, uncorrected: MAE {training['mae']:.2f} years, r {training['r']:.2f}. "
        f"Guessing the median age: MAE {training['median_age_mae']:.2f} years."
    )
