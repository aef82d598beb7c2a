"""From scans to the matrix that a network filters with."""

from neurovnn.covariance._concealing import concealing, patches
from neurovnn.covariance._estimate import (
    estimate_covariance,
    estimate_precision,
    invert_covariance,
    sample_covariance,
    scale_spectrum,
)
from neurovnn.covariance._fair import balanced_covariance, debiased_covariance
from neurovnn.covariance._gaussian import Factors, Gaussian, held_out_distance
from neurovnn.covariance._glasso import PrecisionProblem, default_penalty, soft_threshold
from neurovnn.covariance._low_rank import LowRank, low_rank_covariance, truncate
from neurovnn.covariance._neighbours import Neighbours
from neurovnn.covariance._nonnegative import fill_monotone, nonnegative_weights
from neurovnn.covariance._online import OnlineCovariance
from neurovnn.covariance._robust import Corrections
from neurovnn.covariance._sparse import sparsify
from neurovnn.covariance._wavelets import FAMILIES, FEWEST_SCALES

# The documented names, for users' type checkers.
__all__ = ["estimate_covariance", "estimate_precision"]
