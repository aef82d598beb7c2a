"""The mean of several fitted networks, as one regressor."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from neurovnn.covariance import LowRank, Neighbours
from neurovnn.models._target import TargetScale

_AVERAGED = [
    "mean_",
    "scale_",
    "graph_",
    "precision_",
    "low_rank_",
    "sparse_",
    "noise_",
    "linear_share_",
    "thinning_",
]


def mean_of(regressors: Sequence[Any]) -> Any:
    """One regressor of the same class, whose members are all of theirs.

    It predicts through its `parts_`, each on its own scaling and graph. Its own scaling and graph
    are their means, and serve to describe it.
    """
    mean = copy.copy(regressors[0])
    mean.parts_ = tuple(regressors)
    for name in set(_AVERAGED) & set(vars(mean)):
        setattr(mean, name, _average([getattr(each, name) for each in regressors]))
    mean.weights_ = _joined([each.weights_ for each in regressors])
    scales = [each.target_scale_ for each in regressors]
    centre = np.mean([each.to_years(np.zeros(1)) for each in scales])
    unit = np.array([0.0, 1.0])
    years = centre + unit * np.mean([each.usual_slope() for each in scales])
    mean.target_scale_ = TargetScale(years, unit)
    return mean


def _joined(ensembles: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """The members of all, in turn. A weight that an ensemble lacks is zero for its members."""
    examples = {name: value for each in ensembles for name, value in each.items()}
    return {
        name: np.concatenate([each.get(name, np.zeros_like(example)) for each in ensembles])
        for name, example in examples.items()
    }


def _average(values: Sequence[Any]) -> Any:
    if isinstance(values[0], Neighbours):
        positions, weights = map(np.hstack, zip(*values, strict=True))
        return Neighbours(positions, weights / len(values))
    if not isinstance(values[0], LowRank):
        return sum(values) / len(values)
    remainder = float(np.mean([each.remainder for each in values]))
    basis, mixing = np.linalg.qr(np.hstack([each.vectors for each in values]))
    excess = np.concatenate([each.values - each.remainder for each in values]) / len(values)
    sizes, axes = np.linalg.eigh(mixing * excess @ mixing.T)
    return LowRank(basis @ axes[:, ::-1], sizes[::-1] + remainder, remainder)
