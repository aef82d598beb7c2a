"""What is usual at an age: trends, corrections and intervals, on arrays."""

from neurovnn.normative._correction import CORRECTIONS, SMALLEST_COLE_SLOPE, AgeBasis, Correction
from neurovnn.normative._estimator import NormativeModel
from neurovnn.normative._intervals import Intervals, Reach, ages_within
from neurovnn.normative._local import LocalTrend
from neurovnn.normative._norms import Covariates, Norms, standardised
from neurovnn.normative._sites import SiteLevels
from neurovnn.normative._trend import AgeTrend
