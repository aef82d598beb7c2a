"""From files to a `Cohort`."""

from neurovnn.io._cohort import Cohort
from neurovnn.io._fetch import fetch
from neurovnn.io._load import load_cohort
from neurovnn.io._simulate import simulate_cohort

__all__ = ["Cohort", "fetch", "load_cohort", "simulate_cohort"]
