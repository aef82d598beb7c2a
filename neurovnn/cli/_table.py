"""`neurovnn table`."""

from neurovnn._output import csv_text
from neurovnn.cli._data import DEFAULT_DATA_OPTIONS, Data, DataOptions


def table(*data: Data, options: DataOptions = DEFAULT_DATA_OPTIONS) -> None:
    """Print the cohort that was read, as CSV with one row per scan."""
    cohort = options.load(*data)
    facts = cohort.participants
    if cohort.volumes is not None:
        facts = facts.drop(columns=cohort.volumes.columns, errors="ignore").join(cohort.volumes)
    print(csv_text(facts.join(cohort.thickness).rename_axis("scan")), end="")
