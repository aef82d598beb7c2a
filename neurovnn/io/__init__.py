"""From files to a `Cohort`."""

from neurovnn.io._cohort import Cohort
from neurovnn.io._load import load_cohort
from neurovnn.io._simulate import simulate_cohort

__all__ = ["Cohort", "load_cohort", "simulate_cohort"]
