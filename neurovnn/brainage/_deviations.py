"""Norms of thickness, on whichever atlas a model reads."""

import numpy as np
import pandas as pd

from neurovnn.brainage._parts import Fitted, ModelNorms
from neurovnn.covariance import Gaussian
from neurovnn.exceptions import InputError
from neurovnn.normative import Covariates, Norms
from neurovnn.people import known_sexes

_LEAST_UNEXPLAINED = 0.2


def covariates_of(people: pd.DataFrame) -> Covariates:
    return Covariates.of(people["age"], known_sexes(people), people.get("site"))


def require_norms(fitted: Fitted) -> ModelNorms:
    if fitted.norms is None:
        raise InputError(
            "This model is from neurovnn 0.1, so it has no norms for z-scores or centiles. Refit "
            "it to get them."
        )
    return fitted.norms


def thickness_norms(fitted: Fitted, fold: int) -> Norms:
    """A fold's norms, or for -1 those of all controls, on `fitted.atlas`."""
    norms, bridge = require_norms(fitted).thickness[fold + 1], fitted.route.bridge
    return norms if bridge is None else carry_norms(fitted, norms, bridge.scans, bridge.shares)


def carry_norms(fitted: Fitted, norms: Norms, target: Gaussian, shares: np.ndarray) -> Norms:
    """Average the curves by area, and give them the mean and variance that `target` has."""
    source, histogram = fitted.scaling.scans, fitted.provenance.age_histogram
    spreads = norms.expected(Covariates.of(histogram.middles))[1]
    unexplained = np.average(spreads**2, axis=0, weights=histogram.counts)
    # Age explains as much of a region as of its surroundings; the rest is the region's own.
    explained = shares @ np.maximum(source.variances - unexplained, 0)
    wanted = np.maximum(target.variances - explained, _LEAST_UNEXPLAINED * target.variances)
    factor = np.sqrt(wanted) / np.exp(shares @ np.log(unexplained) / 2)
    return norms.carried(shares, target.mean - shares @ source.mean, factor)
