"""From files to a `Cohort`."""

from neurovnn.io._fetch import fetch
from neurovnn.io._load import load_cohort, load_cohorts
from neurovnn.io.formats import bundled_manifest, bundled_names, write_cat12_dataset
from neurovnn.io.tables import read_table
