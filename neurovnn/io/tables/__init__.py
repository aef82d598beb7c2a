"""Any table: its cells, layouts, and the join of participants to scans."""

from neurovnn.io.tables._join import Scans, Sheet, join
from neurovnn.io.tables._participants import UnrelatedTableError, read_sheets
from neurovnn.io.tables._plain import read_table
from neurovnn.io.tables._thickness_table import read_thickness_table

__all__ = [
    "Scans",
    "Sheet",
    "UnrelatedTableError",
    "join",
    "read_sheets",
    "read_table",
    "read_thickness_table",
]
