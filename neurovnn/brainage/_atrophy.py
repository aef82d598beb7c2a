"""Local brain age: what the monotone networks say of each region, less what controls show.

Every step from thickness to years has no negative weight, so thinner cortex never reads younger.
That is why scans take a way of their own to these networks, and not the age networks' way.
"""

from collections.abc import Sequence

import numpy as np

from neurovnn.brainage._parts import Atrophy, Fitted, Network
from neurovnn.covariance import fill_monotone
from neurovnn.exceptions import InputError
from neurovnn.normative import SMALLEST_COLE_SLOPE, Covariates, Norms


def assemble_atrophy(
    networks: Sequence[Network],
    correction: str,
    gaps: np.ndarray,
    known: Covariates,
    weights: np.ndarray,
) -> Atrophy:
    """`gaps` are the training scans', by the first network.

    With a few dozen weights it hardly overfits, so these tell its spread better than other
    networks' held-out gaps do.
    """
    slope = float(networks[0].pattern[1].mean())
    divisor = max(slope, SMALLEST_COLE_SLOPE) if correction == "cole" else 1.0
    norms = Norms.fit(gaps[:, None] / divisor, known, weights)
    return Atrophy(tuple(networks), divisor, float(gaps.std(ddof=1)) / divisor, norms)


def require_atrophy(fitted: Fitted) -> Atrophy:
    if fitted.atrophy is None:
        raise InputError(fitted.why_no_atrophy)
    return fitted.atrophy


def monotone_scans(fitted: Fitted, thickness: np.ndarray) -> np.ndarray:
    """Fill in missing regions, and bring scans to the networks' own atlas."""
    filled, bridge = fill_monotone(fitted.scans_as_read, thickness), fitted.route.monotone_bridge
    scans = fitted.scaling.as_learned(filled if bridge is None else bridge.read(filled))
    return np.array(scans, order="C")


def local_gaps(fitted: Fitted, fold: int, scans: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """Years in each region of the atlas that the model reads, before any site's calibration."""
    atrophy, bridge = require_atrophy(fitted), fitted.route.bridge
    network = atrophy.networks[fold + 1]
    local_ages = fitted.route.adapt(network.regressor).contributions(scans)
    gaps = (local_ages - fitted.correction.basis(ages) @ network.pattern) / atrophy.divisor
    return gaps if bridge is None else gaps @ bridge.shares.T
