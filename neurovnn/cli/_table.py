"""`neurovnn table`."""

from pathlib import Path

from neurovnn.cli._data import DEFAULT_DATA_OPTIONS, DataOptions


def table(*data: Path, options: DataOptions = DEFAULT_DATA_OPTIONS) -> None:
    """Print what was read, as CSV with one row per scan.

    Parameters
    ----------
    data
        Thickness files or folders.
    """
    from neurovnn._messages import csv_text

    cohort = options.load(*data)
    print(csv_text(cohort.participants.join(cohort.thickness).rename_axis("scan")), end="")
