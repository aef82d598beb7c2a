"""`neurovnn table`."""

from pathlib import Path

from neurovnn.cli._data import DEFAULT_DATA_OPTIONS, DataOptions


def table(*data: Path, options: DataOptions = DEFAULT_DATA_OPTIONS) -> None:
    """Print the cohort that was read, as CSV with one row per scan.

    Parameters
    ----------
    data
        Thickness files or folders, a manifest, or the name of a fetched cohort.
    """
    from neurovnn._output import csv_text

    cohort = options.load(*data)
    print(csv_text(cohort.participants.join(cohort.thickness).rename_axis("scan")), end="")
