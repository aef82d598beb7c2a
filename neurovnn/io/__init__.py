"""From files to a `Cohort`."""

from neurovnn.io._cohort import Cohort
from neurovnn.io._simulate import simulate_cohort

__all__ = ["Cohort", "simulate_cohort"]
