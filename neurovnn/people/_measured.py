"""Joining tables of measurements, whose rows are about one scan and never about a person."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from neurovnn._messages import Notices
from neurovnn.exceptions import InputError
from neurovnn.people._inputs import Table
from neurovnn.people._join import join
from neurovnn.people._merge import merge
from neurovnn.people._scans import Identified


def measured_in_scans(
    tables: Sequence[Table], source: Identified
) -> tuple[pd.DataFrame, list[str]]:
    """The tables' columns by scan, and why any was left out. Nothing is raised or warned of."""
    scans, sheets, faults = source.scans, [], []
    n_scans = Counter(scans.people)
    is_alone = np.array([n_scans[person] == 1 for person in scans.people])
    for table in tables:
        try:
            sheet = join(table, scans, source.source.said, [], Notices())
        except InputError as error:
            faults.append(str(error))
            continue
        own = sheet.is_of_visit | is_alone[sheet.scans]
        pairs = {name: getattr(sheet, name)[own] for name in ("scans", "rows", "is_of_visit")}
        sheets.append(replace(sheet, **pairs))
    if not sheets:
        return pd.DataFrame(), faults
    return merge(sheets, len(scans.ids), {}).set_axis(scans.names), faults
