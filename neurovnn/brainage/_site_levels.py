"""A site's levels: its controls' means, drawn towards zero by how much scanners differ."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from neurovnn.brainage._parts import Fitted, Site, SiteAtrophy, SiteNorms
from neurovnn.brainage._pipelines import fit_blend
from neurovnn.brainage._placing import Places
from neurovnn.brainage._scoring import Scores
from neurovnn.cohort import Cohort, clusters
from neurovnn.normative import LocalTrend, Norms


class _Controls(NamedTuple):
    """One site's `rows` among the scans, and the `weights` of those, which count a person once."""

    rows: np.ndarray
    weights: np.ndarray

    def level(self, values: np.ndarray, ratios: np.ndarray | float) -> np.ndarray:
        return self.weights @ values[self.rows] / (self.weights.sum() + 1 / ratios)


def blank_site(fitted: Fitted) -> Site:
    """A site of which nothing is known."""
    assert fitted.scanners is not None
    ratios, home, read = (
        fitted.scanners,
        np.zeros(len(fitted.scaling.scans.mean)),
        np.zeros(len(fitted.columns)),
    )
    atrophy = SiteAtrophy(home, read[None], LocalTrend.unknown([ratios.atrophy_ratios.mean()]))
    norms = SiteNorms(read[None], LocalTrend.unknown(fitted.regional_ratios))
    bridge = fitted.route.bridge
    return Site(
        n_people=0,
        offsets=home,
        gap_shifts=np.zeros(1),
        pattern_shifts=home[None],
        interval_shifts=np.zeros(1),
        mean=fitted.scans_as_read.mean,
        usual_distance=(bridge or fitted.scaling).usual_distance,
        gap_trend=LocalTrend.unknown([ratios.gap_ratios.mean()]),
        atrophy=atrophy if fitted.atrophy else None,
        norms=norms if fitted.norms else None,
        is_shrunk=True,
    )


def scored_at(
    fitted: Fitted, sites: list[tuple[Site, np.ndarray]], controls: Cohort, networks: np.ndarray
) -> Scores:
    everyone = np.ones(len(controls), dtype=bool)
    adaptations = [(site.adaptation, rows) for site, rows in sites if site.adaptation]
    foreign = np.full(len(controls), "")
    places = Places(sites, {}, adaptations, everyone, ~everyone, ~everyone, foreign)
    return Scores(fitted, controls, networks, places=places)


def fit_sites(
    before: Scores, blank: Site, masks: list[np.ndarray], weights: np.ndarray
) -> list[Site]:
    """From controls as scored at a `blank` site. All sites share one more pass of the networks."""
    fitted, groups = before.fitted, [_Controls(rows, weights[rows]) for rows in masks]
    assert fitted.scanners is not None
    departures = (
        before.scans - fitted.usual_nodes(before.known_elsewhere)
    ) * fitted.scaling.learned
    sites = []
    for each in groups:
        offsets = each.level(departures, fitted.scanners.regional_ratios)
        atrophy = blank.atrophy and replace(blank.atrophy, offsets=offsets)
        sites.append(replace(blank, offsets=offsets, atrophy=atrophy))
    flattery = np.zeros(len(weights))
    if blank.adaptation is not None:
        scans = before.scans - np.transpose(masks) @ np.array([site.offsets for site in sites])
        families = pd.factorize(clusters(before.cohort.participants, np.empty(0)))[0]
        gap_sd = float(fitted.scanners.gap_norms.expected(before.known_elsewhere)[1].mean())
        blend, flattery = fit_blend(scans, before.predicted, before.ages, weights, families, gap_sd)
        sites = [replace(site, blend=blend) for site in sites]
    after = scored_at(fitted, list(zip(sites, masks, strict=True)), before.cohort, before.folds)
    after.corrected_gaps -= flattery / fitted.correction.divisor
    return [
        _finished(site, each, before, after) if each.weights.any() else blank
        for site, each in zip(sites, groups, strict=True)
    ]


def _finished(site: Site, controls: _Controls, before: Scores, after: Scores) -> Site:
    """Networks are not linear, so the offsets leave something to take off the gaps and maps."""
    fitted, (rows, weights) = before.fitted, controls
    scanners, ratios, count = fitted.scanners, fitted.regional_ratios, weights.sum()
    assert scanners is not None
    known, is_foreign = before.known_elsewhere.take(rows), site.adaptation is not None

    def centred(
        old: np.ndarray, new: np.ndarray, norms: Norms, by_age: np.ndarray
    ) -> tuple[float, LocalTrend]:
        spread = norms.for_one_site().expected(known)[1]
        ratio = float(np.average(by_age, weights=weights))
        old_mean, mean = np.average([old[rows], new[rows]], 1, weights / spread[:, 0] ** 2)
        trend = LocalTrend.fit(new[rows, None], spread, known.ages, weights, ratio, is_foreign)
        return float(mean - old_mean / (1 + count * ratio)), trend

    gaps = before.corrected_gaps, after.corrected_gaps
    norms = Norms.constant(site.blend.spread) if site.blend else scanners.gap_norms
    shift, trend = centred(*gaps, norms, scanners.gap_ratio(known.ages))
    site = replace(
        site,
        n_people=round(count),
        gap_shifts=np.array([shift * fitted.correction.divisor]),
        gap_trend=trend,
        mean=site.mean + controls.level(before.filled - site.mean, ratios),
        norms=site.norms and _local_norms(before, controls, is_foreign),
    )
    if fitted.has_regions:
        ratio = np.inf if is_foreign else float(np.median(ratios))
        pattern = controls.level(after.unexpected_departures, ratio)
        site = replace(site, pattern_shifts=pattern[None])
    if fitted.atrophy is not None:
        sizes = fitted.node_weights()
        gaps = before.local_gaps @ sizes, after.local_gaps @ sizes
        shift, trend = centred(*gaps, fitted.atrophy.gap_norms, scanners.atrophy_ratio(known.ages))
        local = controls.level(after.local_gaps, ratios)
        local += (shift - local @ sizes) / sizes.sum()
        site = replace(site, atrophy=SiteAtrophy(site.offsets, local[None], trend))
    if is_foreign and count > 2:
        usual = fitted.scans_as_read.median_distance(before.filled[rows])
        site = replace(site, usual_distance=usual / np.sqrt(1 - 1 / count))
    return site


def _local_norms(before: Scores, controls: _Controls, is_foreign: bool) -> SiteNorms:
    (rows, weights), ratios = controls, before.fitted.regional_ratios
    mean, spread = (each[rows] for each in before.norms_at_any_site)
    # A filled-in value knows nothing of the site's own offset in that region, so it has no say.
    measured, departures = ~np.isnan(before.values[rows]), before.filled[rows] - mean
    counts, totals = np.maximum(weights @ measured, 1e-9), weights @ (departures * measured)
    residuals = (departures - totals / counts) * measured * np.sqrt(weights.sum() / counts)
    trend = LocalTrend.fit(residuals, spread, before.ages[rows], weights, ratios, is_foreign)
    return SiteNorms((totals / (counts + 1 / ratios))[None], trend)
