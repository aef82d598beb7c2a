"""Any table: its cells, its header and its layout."""

from neurovnn.io.tables._participants import read_facts
from neurovnn.io.tables._rows import read_table
from neurovnn.io.tables._thickness_table import read_thickness_table
from neurovnn.io.tables._volume_table import read_volume_table
