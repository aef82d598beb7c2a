"""Local brain age: what the monotone networks say of each region, less what controls show.

Every step from thickness to years has no negative weight, so thinner cortex never reads younger.
That is why scans take a way of their own to these networks, and not the age networks' way.

The networks read a scan's departures from the norm, and learn to measure even thinning that is
planted in the controls'. How fast those controls thin with age then has no say in what a year is.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtri

from neurovnn.atlas import Atlas
from neurovnn.brainage._parts import Atrophy, Fitted, Network
from neurovnn.brainage._training_set import Sample
from neurovnn.cohort import Measure, node_weights
from neurovnn.covariance import fill_monotone
from neurovnn.exceptions import InputError
from neurovnn.models import TrainingSet, fit_each
from neurovnn.normative import AgeBasis, Covariates, Norms, SiteLevels

MM_PER_YEAR = 0.01
_YARDSTICK_YEARS = 10
_PLANTED_SD_YEARS = 12
_FEWEST_EXAMPLES = 400


def planted(departures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Controls' departures from the norm, each evenly thinned or thickened; and by what years."""
    rows = np.resize(np.arange(len(departures)), max(len(departures), _FEWEST_EXAMPLES))
    years = _PLANTED_SD_YEARS * ndtri(
        (np.random.default_rng(0).permutation(len(rows)) + 0.5) / len(rows)
    )
    return departures[rows] - MM_PER_YEAR * years[:, None], years


def _usual(
    norms: Norms, known: Covariates, measures: Sequence[Measure], atlas: Atlas
) -> np.ndarray:
    """For either sex where they hardly differ, so that a gap hangs less on its record."""
    usual = norms.expected(known._replace(sexes=np.full(len(known.ages), "")))[0]
    by_sex = np.array([each.differs_by_sex for each in measures for _ in each.columns(atlas)])
    return np.where(by_sex, norms.expected(known)[0], usual) if by_sex.any() else usual


def fit_atrophy(
    monotone: Any,
    samples: Sequence[Sample],
    known: Covariates,
    weights: np.ndarray,
    basis: AgeBasis,
    sites: SiteLevels,
    measures: Sequence[Measure],
    atlas: Atlas,
) -> tuple[Atrophy, np.ndarray]:
    """The networks of all samples but the first, which is everyone; and the held-out gaps."""
    means = (_usual(each.norms, known, measures, atlas) for each in samples[1:])
    departures = [each.scans - mean for each, mean in zip(samples[1:], means, strict=True)]
    trained = [(own, each.rows) for own, each in zip(departures, samples[1:], strict=True)]
    sets = [TrainingSet(*planted(own[rows])) for own, rows in trained]
    sizes = node_weights(measures, atlas)
    yardstick = MM_PER_YEAR * _YARDSTICK_YEARS * (np.arange(len(sizes)) < len(atlas))
    networks, (gaps, responses) = [], np.empty((2, len(weights)))
    for regressor, (own, rows) in zip(fit_each(monotone, sets), trained, strict=True):
        local = regressor.contributions(own)
        network = Network.of(
            regressor, basis, local[rows], known.ages[rows], weights[rows], sites.take(rows)
        )
        gaps[~rows] = (local - network.usual(basis.at(known.ages), sites.design))[~rows] @ sizes
        responses[~rows] = (regressor.contributions(own[~rows] - yardstick) - local[~rows]) @ sizes
        networks.append(network)
    divisor = float(np.average(responses, weights=weights)) / _YARDSTICK_YEARS
    gaps /= divisor
    offsets = -samples[0].norms.site_offsets @ sizes / MM_PER_YEAR
    norms = Norms.of_centred(gaps, known, weights, offsets)
    together = (Network.mean_of(networks), *networks)
    return Atrophy(together, divisor, float(gaps.std(ddof=1)), norms, reads_departures=True), gaps


def require_atrophy(fitted: Fitted) -> Atrophy:
    if fitted.atrophy is None:
        raise InputError(fitted.why_no_atrophy)
    return fitted.atrophy


def monotone_scans(fitted: Fitted, thickness: np.ndarray) -> np.ndarray:
    """Fill in missing regions, and bring scans to the networks' own atlas."""
    filled, bridge = fill_monotone(fitted.scans_as_read, thickness), fitted.route.monotone_bridge
    scans = fitted.scaling.as_learned(filled if bridge is None else bridge.read(filled))
    return np.array(scans, order="C")


def home_gaps(fitted: Fitted, fold: int, scans: np.ndarray, known: Covariates) -> np.ndarray:
    """Years in each of the networks' own nodes, before any site's calibration."""
    atrophy = require_atrophy(fitted)
    network = atrophy.networks[fold + 1]
    if atrophy.reads_departures and fitted.norms:  # Without an age, the pattern makes it NaN.
        usual = _usual(fitted.norms.thickness[fold + 1], known, fitted.measures, fitted.route.home)
        scans = np.nan_to_num(scans - usual)
    local_ages = fitted.adapted(atrophy.networks, fold).contributions(scans)
    return (local_ages - fitted.usual(network, known)) / atrophy.divisor


def local_gaps(fitted: Fitted, fold: int, scans: np.ndarray, known: Covariates) -> np.ndarray:
    """The same on the atlas that the model reads."""
    gaps, bridge = home_gaps(fitted, fold, scans, known), fitted.route.bridge
    return gaps if bridge is None else gaps @ bridge.shares.T
