"""Any table: its cells, layouts, and the join of participants to scans."""

from neurovnn.io.tables._columns import covariate_frame, named_roles, sidecar_age_unit
from neurovnn.io.tables._participants import Scans, Sheet, UnrelatedTableError, join, read_sheets
from neurovnn.io.tables._thickness_table import read_thickness_table

__all__ = [
    "Scans",
    "Sheet",
    "UnrelatedTableError",
    "covariate_frame",
    "join",
    "named_roles",
    "read_sheets",
    "read_thickness_table",
    "sidecar_age_unit",
]
