"""From scans to the matrix that a network filters with."""

from neurovnn.covariance._estimate import estimate_covariance, estimate_precision

__all__ = ["estimate_covariance", "estimate_precision"]
