"""How much scanners differ: a random effect that a model learns, or takes from the reference's."""

from dataclasses import replace
from importlib.resources import files

import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline
from scipy.ndimage import gaussian_filter1d

from neurovnn.atlas import load_atlas
from neurovnn.brainage._atrophy import home_gaps
from neurovnn.brainage._folds import NO_FOLD
from neurovnn.brainage._parts import Fitted, Scanners
from neurovnn.brainage._regressors import predict_ages
from neurovnn.cohort import is_among
from neurovnn.normative import Covariates, Norms
from neurovnn.transfer import resampling

ENOUGH_SITES = 8
SCANNERS_FILE = "data/scanners.npz"
_CURVE_AGES = np.arange(5.0, 90, 5)
_PROBE_AGES, _PROBES_AN_AGE = 8, 3
_STRICTER = 0.82
_RATIOS = 0.02, 16.0  # between scanners' variance and people's, at least and at most


def scanners_table(norms: Norms) -> dict[str, np.ndarray]:
    """What `SCANNERS_FILE` holds of the reference: its curves in age, and its sites' offsets."""
    curves = norms.for_one_site().expected(Covariates.of(_CURVE_AGES))[0]
    return {"curves": curves.astype(np.float32), "offsets": norms.site_offsets.astype(np.float16)}


def _borrowed_offsets(
    fitted: Fitted, scans: np.ndarray, ages: np.ndarray, pipelines: tuple[str, ...]
) -> np.ndarray:
    """How far the reference's scanners (n_sites, n_nodes) lie from the model's own."""
    desikan, home = load_atlas("desikan"), fitted.route.home
    with (files("neurovnn.brainage") / SCANNERS_FILE).open("rb") as file, np.load(file) as table:
        width = scans.shape[1] - len(home) + len(desikan)
        curves, offsets = (table[name][:, :width].astype(float) for name in ("curves", "offsets"))
    if home.labels is None:  # Without borders, each region takes after an arbitrary one.
        offsets = offsets[:, np.r_[np.arange(len(home)) % len(desikan), len(desikan) : width]]
    elif home != desikan:
        weights, shift = resampling(home, desikan, width)
        curves, offsets = curves @ weights + shift, offsets @ weights
    offsets = _in_other_labs(fitted, offsets)
    if home.labels is None or fitted.provenance.simulated or not is_among("FreeSurfer", pipelines):
        # The model's few scanners are offset too, by an amount that cannot be measured.
        return offsets * np.sqrt(1 + 1 / max(len(fitted.provenance.sites), 1))
    usual = make_interp_spline(_CURVE_AGES, curves, k=1)(ages.clip(*_CURVE_AGES[[0, -1]]))
    return offsets - (scans - usual).mean(axis=0)


def _in_other_labs(fitted: Fitted, offsets: np.ndarray) -> np.ndarray:
    """The `offsets` of scanners that one lab processed, had each been processed by its own."""
    nodes = [each for each in fitted.measures for _ in each.columns(fitted.route.home)]
    levels = np.outer(np.resize([1, -1], len(offsets)), [each.lab_level for each in nodes])
    return offsets * np.sqrt([each.between_labs for each in nodes]) + levels


def fit_scanners(
    fitted: Fitted,
    scans: np.ndarray,
    known: Covariates,
    pipelines: tuple[str, ...],
    elsewhere: Norms | None = None,
    for_anywhere: bool = False,
) -> Scanners:
    """From a few of the model's `scans`, to which scanners' offsets are added.

    `elsewhere` holds the norms of the gap at sites that were left out whole, if there were enough.
    A model `for_anywhere` will also meet other labs' processing, which its own sites do not show.
    """
    trained, own = fitted.provenance, fitted.norms
    labs = max(each.between_labs for each in fitted.measures) if for_anywhere else 1
    if elsewhere is not None and own is not None:
        offsets = own.thickness[0].site_offsets
        offsets = _in_other_labs(fitted, offsets) if for_anywhere else offsets
    else:
        offsets = _borrowed_offsets(fitted, scans, known.ages, pipelines)
    offsets = offsets * fitted.scaling.learned

    youngest, oldest = np.quantile(known.ages, [0.02, 0.98]).round(1).clip(0.1)
    grid = np.geomspace(youngest, oldest, _PROBE_AGES)
    rows = np.abs(grid[:, None] - known.ages).argsort(kind="stable")[:, :_PROBES_AN_AGE].ravel()
    probes = np.vstack([scans[rows] + offset for offset in (0, *offsets)])
    at_ages = Covariates.of(known.ages[rows])

    def by_age(outputs: np.ndarray, norms: Norms) -> np.ndarray:
        plain, *shifted = outputs.reshape(-1, len(rows)) / norms.expected(at_ages)[1][:, 0]
        moves = (shifted - plain).reshape(len(offsets), _PROBE_AGES, -1).mean(axis=2)
        return gaussian_filter1d(np.mean(moves**2, axis=0), 0.7, mode="nearest").clip(*_RATIOS)

    gap_norms = elsewhere or (own.gap if own else Norms.constant(trained.corrected_gap_sd))
    gap_norms = gap_norms.for_one_site()
    gap_ratios = by_age(
        predict_ages(fitted.regressor, probes) / fitted.correction.divisor, gap_norms
    )
    if elsewhere is not None:  # The probes give the shape, and sites that were left out the size.
        size = elsewhere.between_sites[0] * labs
        gap_ratios *= size / np.interp(known.ages, grid, gap_ratios).mean()
    # The norm at an age is off by the scanners of the few sites that have people of that age.
    doubt = 1 if elsewhere is None else 1 + 1 / _sites_at(grid, known)
    atrophy_ratios = gap_ratios = (doubt * gap_ratios).clip(*_RATIOS)
    if fitted.atrophy is not None:
        many = Covariates.of(np.resize(at_ages.ages, len(probes)))
        gaps = home_gaps(fitted, NO_FOLD, probes, many) @ fitted.node_weights(fitted.route.home)
        atrophy_ratios = doubt * by_age(gaps, fitted.atrophy.gap_norms.for_one_site())

    usual = fitted.scaling
    within = usual.scans.variances
    if own is not None:
        within = np.mean(own.thickness[0].for_one_site().expected(at_ages)[1] ** 2, axis=0)
    regional = np.clip(np.mean(offsets**2, axis=0) / np.maximum(within, 1e-12), *_RATIOS)
    reach = usual.outlier_distance / usual.usual_distance
    if elsewhere is None:
        further = np.mean(usual.scans.distance(usual.scans.mean + offsets) ** 2)
        farthest = reach * np.sqrt(usual.usual_distance**2 + further)
    else:  # Many scanners stretch the limit so far that other pipelines' scans would pass.
        farthest = usual.usual_distance * reach**_STRICTER
    return Scanners(
        pipelines, gap_norms, grid, gap_ratios, atrophy_ratios, regional, float(farthest)
    )


def _sites_at(ages: np.ndarray, known: Covariates) -> np.ndarray:
    """How many equal sites the controls near each age are worth."""
    near = pd.DataFrame(1 / (1 + (known.ages[:, None] - ages) ** 2) ** 2).groupby(known.sites).sum()
    return (near.sum() ** 2 / (near**2).sum()).to_numpy()


def norms_elsewhere(gaps: np.ndarray, known: Covariates, weights: np.ndarray) -> Norms:
    """Of gaps at unseen sites. Their `between_sites` is in units of the variance within one."""
    norms = Norms.fit(gaps[:, None], Covariates.of(known.ages, sites=known.sites), weights)
    # A site's spread is as unknown as its level, so that of all sites together is wanted.
    levels = norms.expected(known)[0] - norms.for_one_site().expected(known)[0]
    pooled = Norms.fit(gaps[:, None] - levels, Covariates.of(known.ages), weights)
    scores = pd.Series(pooled.z_scores(gaps[:, None], known)[:, 0]).groupby(known.sites)
    ratio = np.average(scores.mean() ** 2 - 1 / scores.size(), weights=scores.size().clip(upper=30))
    return replace(pooled, between_sites=np.array([ratio]))
