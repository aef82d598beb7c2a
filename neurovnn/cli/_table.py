"""`neurovnn table`."""

from neurovnn._output import csv_text
from neurovnn.cli._data import DEFAULT_DATA_OPTIONS, Data, DataOptions


def table(*data: Data, options: DataOptions = DEFAULT_DATA_OPTIONS) -> None:
    """Print the cohort that was read, as CSV with one row per scan."""
    cohort = options.load(*data)
    print(csv_text(cohort.participants.join(cohort.thickness).rename_axis("scan")), end="")
