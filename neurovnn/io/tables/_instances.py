"""UK Biobank's visits, which stand side by side in its tables."""

import re
from collections.abc import Iterator
from dataclasses import replace

from neurovnn.atlas import Atlas, match_regions
from neurovnn.cohort import as_label
from neurovnn.exceptions import InputError
from neurovnn.io.tables._rows import Row
from neurovnn.io.tables._table import Table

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

    def rows() -> Iterator[Row]:
        for row in table.rows:
            if misfit := table.misfit(row):
                raise InputError(f"{table.source}: {misfit}. Give each row the same length.")
            cells = table.padded(row)
            for visit in visits:
                ats = [places.get((name, visit)) for name in names]
                if any(at in regional and as_label(cells[at]) for at in ats if at is not None):
                    own_cells = ["" if at is None else cells[at] for at in ats]
                    yield Row(row.line, [*(cells[at] for at in common), visit, *own_cells])

    header = [*(table.header[at] for at in common), "session", *names]
    return replace(table, header=header, rows=rows())
