"""scikit-learn estimators on arrays of shape (n_scans, n_regions)."""

from neurovnn.models._vnn import VNNRegressor

__all__ = ["VNNRegressor"]
