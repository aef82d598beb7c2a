"""Reading another pipeline's scans: each region's level and spread are matched to the model's."""

import numpy as np
from scipy.sparse import csc_matrix
from scipy.sparse.linalg import spsolve
from scipy.stats import median_abs_deviation

from neurovnn.brainage._deviations import covariates_of, thickness_norms
from neurovnn.brainage._folds import NO_FOLD
from neurovnn.brainage._parts import Adaptation, Blend, Fitted
from neurovnn.cohort import Cohort

OUTLIER_DEVIATIONS = 4.0
_NETWORKS_SHARE, _PENALTIES = 0.5, np.logspace(0.5, 4, 15)


def distance_limits(distances: np.ndarray) -> tuple[float, float]:
    """Held-out controls' usual distance from the training scans, and that of an outlier."""
    logs = np.log(np.maximum(distances, 1e-12))
    margin = OUTLIER_DEVIATIONS * median_abs_deviation(logs, scale="normal")
    return float(np.median(distances)), float(np.exp(np.median(logs) + margin))


def fit_adaptation(fitted: Fitted, controls: Cohort, weights: np.ndarray) -> Adaptation:
    """A rising line for each region, so that thinner cortex stays thinner."""
    values, count = fitted.nodes(controls)[weights > 0], weights.sum()
    known, shares = (
        covariates_of(controls.participants).take(weights > 0),
        weights[weights > 0] / count,
    )
    mean, spread = (
        fitted.scans_as_read.mean + 0 * known.ages[:, None],
        np.sqrt(fitted.scans_as_read.variances)[None],
    )
    if fitted.norms is not None:
        mean, spread = thickness_norms(fitted, NO_FOLD).for_one_site().expected(known)
    measured = ~np.isnan(values)
    counts = np.maximum(shares @ measured, 1e-9)
    own, usual = (shares @ np.where(measured, each, 0) / counts for each in (values, mean))
    centred = np.where(measured, values - own, 0)

    # The spread at one age, about each region's own line in age.
    years = known.ages - shares @ known.ages
    slopes = shares * years @ centred / max(shares @ years**2, 1e-9)
    squares = shares @ (measured * (centred - np.outer(years, slopes)) ** 2) / counts
    is_varied = squares > 1e-12
    squares = squares * count / (count - 2)
    logs = np.log(np.where(is_varied, squares, 1) / np.mean(spread**2, axis=0).clip(1e-12)) / 2
    common, noise = logs[is_varied].mean(), 1 / (count - 2)  # Thickness has heavy tails.
    trust = max(1 - noise / max(logs[is_varied].var(), noise), 0)
    scale = np.exp(-np.where(is_varied, common + trust * (logs - common), 0))

    offset = np.where(measured.any(axis=0), usual - scale * own, 0)
    distances = fitted.scaling.scans.distance(fitted.to_home(values * scale + offset))
    return Adaptation(
        scale, offset, distance_limits(distances)[1] * np.sqrt((count + 1) / (count - 1))
    )


def fit_blend(
    scans: np.ndarray,
    predicted: np.ndarray,
    ages: np.ndarray,
    weights: np.ndarray,
    families: np.ndarray,
    gap_sd: float,
) -> tuple[Blend, np.ndarray]:
    """Also how much each control's own and relatives' ages have pulled its prediction, in years.

    A pipeline sees signs of age that the networks never learned, and blurs some that they did.
    The ridge's penalty is chosen with whole families left out, since a rescan gives an age away.
    """
    centre = np.average(scans, axis=0, weights=weights)
    spread = np.sqrt(np.average((scans - centre) ** 2, axis=0, weights=weights)).clip(1e-6)
    rest, roots = ages - _NETWORKS_SHARE * predicted, np.sqrt(weights)
    level = float(np.average(rest, weights=weights))
    axes, sizes, loadings = np.linalg.svd((scans - centre) / spread * roots[:, None], False)
    target = roots * (rest - level)
    rows, others = np.nonzero(families[:, None] == families)

    def errors(penalty: float) -> tuple[np.ndarray, np.ndarray]:
        """Weighted, as fitted and with each family left out."""
        kept = sizes**2 / (sizes**2 + penalty)
        pull = (axes[rows] * axes[others]) @ kept + roots[rows] * roots[others] / weights.sum()
        left = target - axes @ (kept * (target @ axes))
        return left, spsolve(csc_matrix(((rows == others) - pull, (rows, others))), left)

    penalty = min(_PENALTIES, key=lambda each: np.sum(errors(each)[1] ** 2))
    slopes = sizes / (sizes**2 + penalty) * (target @ axes) @ loadings
    left, left_out = errors(penalty)
    flattery = (left_out - left) / np.where(weights > 0, roots, np.inf)
    return Blend(_NETWORKS_SHARE, centre, slopes / spread, level, gap_sd), flattery
