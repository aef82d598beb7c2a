"""UK Biobank's visits, which stand side by side in its tables."""

import re

import numpy as np

from neurovnn.atlas import Atlas, match_regions
from neurovnn.io.tables._table import Table
from neurovnn.people import as_label

_INSTANCE = re.compile(r"(.*?)[\W_]+instance[\W_]*(\d+)\W*", re.IGNORECASE)


def by_visit(table: Table, own: Atlas | None) -> Table:
    """Give each instance that has thickness a row of its own, with that instance's covariates."""
    parts = {
        at: part
        for at, name in enumerate(table.header)
        if "instance" in name.casefold() and (part := _INSTANCE.fullmatch(name))
    }
    regional = match_regions(tuple(table.header), own).regional & parts.keys() if parts else set()
    visits = sorted({parts[at][2] for at in regional})
    if not visits:
        return table
    common = [
        at for at in range(len(table.header)) if at not in parts or parts[at][2] not in visits
    ]
    places = {(part[1], part[2]): at for at, part in parts.items()}
    names = list(dict.fromkeys(name for name, visit in places if visit in visits))
    table.refuse_misfits()
    blocks, rows = [], []
    for visit in visits:
        ats = np.array([places.get((name, visit), -1) for name in names])
        thickness = table.cells[:, [at for at in ats if at in regional]]
        scanned = np.flatnonzero([any(map(as_label, row[row != ""])) for row in thickness])
        block = table.cells[np.ix_(scanned, np.array([*common, -1, *ats]))]
        block[:, len(common)] = visit
        block[:, len(common) + 1 + np.flatnonzero(ats < 0)] = ""
        blocks.append(block)
        rows += scanned.tolist()
    order = np.argsort(rows, kind="stable")
    header = [*(table.header[at] for at in common), "session", *names]
    return table.reshaped(header, np.vstack(blocks)[order], table.lines[rows][order])
