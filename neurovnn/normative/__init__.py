"""What is usual at an age: trends, corrections and intervals, on arrays."""

from neurovnn.normative._correction import CORRECTIONS, Correction
from neurovnn.normative._intervals import Intervals
from neurovnn.normative._trend import AgeTrend

__all__ = ["CORRECTIONS", "AgeTrend", "Correction", "Intervals"]
