"""Where controls' gaps lie at each age and site, and the centiles and intervals that follow."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from neurovnn.brainage._folds import by_fold
from neurovnn.brainage._markers import CORRECTED, known_gaps
from neurovnn.brainage._parts import Fitted, Site
from neurovnn.normative import Covariates, Norms, ages_within

if TYPE_CHECKING:
    from neurovnn.brainage._scoring import Scores


def centiles(scores: "Scores", gap: str) -> np.ndarray:
    found = np.full(len(scores.ages), np.nan)
    if gap in scores.gaps and scores.fitted.norms is not None:
        mean, spread = _gap_norm(scores, gap, scores.ages, np.arange(len(found)))
        z_scores = ((scores.gaps[gap] - mean) / spread)[:, None]
        for is_elsewhere in np.unique(scores.elsewhere):
            rows, norms = scores.elsewhere == is_elsewhere, _norms(scores.fitted, gap, is_elsewhere)
            found[rows] = norms.to_centiles(z_scores[rows])[:, 0]
    return found


def centile_curves(
    scores: "Scores", gap: str, scan: int, ages: np.ndarray, levels: Sequence[float]
) -> np.ndarray:
    mean, spread = _gap_norm(scores, gap, ages, np.full(len(ages), scan))
    z_scores = _norms(scores.fitted, gap, scores.elsewhere[scan]).to_z_scores(levels)
    return mean[:, None] + spread[:, None] * z_scores


def limits(scores: "Scores") -> tuple[np.ndarray, np.ndarray]:
    """Away from the training sites, the ages at which the gap's centile would be 5 to 95."""
    fitted, scanners, (lower, upper) = scores.fitted, scores.fitted.scanners, _conformal(scores)
    if scanners is None:
        return lower, upper
    ages, divisor = fitted.provenance.plausible_ages, fitted.correction.divisor
    mean, spread = scanners.gap_norms.expected(Covariates.of(ages))
    tails = scanners.gap_norms.to_z_scores([5, 95])
    sites = [(site, rows) for site, rows in scores.by_site() if site.is_shrunk]
    for site, rows in [*sites, (None, scores.places.unknown)]:
        usual = mean + spread * tails * np.sqrt(1 + scanners.gap_ratio(ages))[:, None]
        if site is not None and (trend := site.gap_trend) is not None:
            usual = mean + trend.at(ages) + _within(site, spread) * tails * trend.spreads
            usual += site.gap_shifts / divisor if site.blend else 0
        usual = fitted.correction.expected(ages)[:, None] + divisor * usual
        lower[rows], upper[rows] = ages_within(
            ages, usual[:, 0], usual[:, 1], scores.predicted[rows]
        )
    return lower, upper


def _within(site: Site, spread: np.ndarray) -> np.ndarray:
    """A blend's errors do not follow age as the networks' do."""
    return spread if site.blend is None else np.full_like(spread, site.blend.spread)


def _conformal(scores: "Scores") -> tuple[np.ndarray, np.ndarray]:
    shifts, widen = np.zeros((2, len(scores.ages))), np.ones(len(scores.ages))
    for site, rows in scores.by_site():
        if not site.is_shrunk:
            # One shift suits the controls' ages, and the other those of the training set.
            both = site.interval_shifts, -site.gap_shifts
            shifts[:, rows] = [by_fold(each, scores.folds[rows]) for each in both]
            widen[rows] = np.sqrt(1 + 1 / site.n_people)
            if site.gap_trend is not None:
                widen[rows] = np.maximum(widen[rows], site.gap_trend.spreads[0])
    lower, upper = scores.fitted.intervals.around(scores.predicted, shifts, widen)
    return lower.min(axis=0), upper.max(axis=0)


def _norms(fitted: Fitted, gap: str, is_elsewhere: bool) -> Norms:
    if is_elsewhere and gap == CORRECTED and fitted.scanners:
        return fitted.scanners.gap_norms
    return known_gaps()[gap].norms(fitted)


def _gap_norm(
    scores: "Scores", gap: str, ages: np.ndarray, scans: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Controls' mean and SD at `ages`, at the sites of the scans in those positions."""
    fitted, known = scores.fitted, scores.known.take(scans)._replace(ages=ages)
    (mean, spread), elsewhere = np.zeros((2, len(ages))), scores.elsewhere[scans]
    is_new = elsewhere | scores.calibrated[scans]  # Their gaps are centred already.
    if (rows := ~is_new).any():
        usual = _norms(fitted, gap, False).expected(known.take(rows))
        mean[rows], spread[rows] = (each[:, 0] for each in usual)
    for is_elsewhere in np.unique(elsewhere[is_new]):
        rows, norms = is_new & (elsewhere == is_elsewhere), _norms(fitted, gap, is_elsewhere)
        spread[rows] = norms.for_one_site().expected(known.take(rows))[1][:, 0]
    if fitted.scanners is not None:
        ratios = known_gaps()[gap].ratio(fitted.scanners, ages)
        spread *= np.sqrt(1 + ratios * scores.places.unknown[scans])
    for site, at_site in scores.by_site():
        if (trend := known_gaps()[gap].site_trend(site)) is not None:
            own = spread[at_site[scans]]
            spread[at_site[scans]] = trend.spreads * (
                _within(site, own) if gap == CORRECTED else own
            )
    return mean, spread
