"""Giving each scan the volumes that lie in other files than its thickness."""

from dataclasses import replace

import pandas as pd

from neurovnn.io._found import Found
from neurovnn.io._labels import PathLabels
from neurovnn.io.formats import volumes_beside, with_tissues_summed
from neurovnn.people import Identified, measured_in_scans


def volumes_of(
    found: Found, identified: Identified, labels: PathLabels
) -> tuple[pd.DataFrame, list[str]]:
    """A row for each scan that has volumes, and why any table could not be used."""
    beside = {
        name: own
        for table, names in identified.names.items()
        for path, name in zip(table.scan_paths, names, strict=False)
        if name and (own := volumes_beside(path))
    }
    tables = [replace(t, labels=[labels.of(t.source)] * len(t.cells)) for t in found.volume_tables]
    listed, faults = measured_in_scans(tables, identified)
    both = listed.combine_first(pd.DataFrame.from_dict(beside, orient="index"))
    return both, found.volume_faults + faults


def pooled(parts: list[pd.DataFrame]) -> pd.DataFrame | None:
    """The sources' volumes in one table, if there are any."""
    parts = [part for part in parts if not part.empty]
    return with_tissues_summed(pd.concat(parts)) if parts else None
