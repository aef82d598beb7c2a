"""Adapting a model to new sites from their own controls."""

from dataclasses import replace

import numpy as np
import pandas as pd

from neurovnn._messages import some, warn
from neurovnn.brainage._atrophy import local_gaps, monotone_scans
from neurovnn.brainage._deviations import covariates_of, thickness_norms
from neurovnn.brainage._folds import NO_FOLD, training_fold
from neurovnn.brainage._parts import UNNAMED_SITE, Fitted, Site, SiteAtrophy, SiteNorms
from neurovnn.brainage._regressors import predict_ages, regional_departures
from neurovnn.brainage._scoring import site_names
from neurovnn.cohort import Cohort, person_weights, pipelines_of
from neurovnn.exceptions import DataWarning, FewControlsWarning, InputError
from neurovnn.normative import Covariates, LocalTrend

ENOUGH_LOCAL_CONTROLS = 20


def calibrate_sites(fitted: Fitted, controls: Cohort, folds: pd.DataFrame | None) -> Fitted:
    people, names = controls.participants, site_names(controls.participants)
    counts = people.groupby(names)["participant_id"].nunique()
    _check_counts(counts, people.index[names == UNNAMED_SITE], fitted)
    _check_naming(UNNAMED_SITE not in counts, fitted)
    trained_in = training_fold(fitted, controls, folds)
    sites = {}
    for name in counts.index:
        rows = names == name
        sites[name] = _fit_site(fitted, controls.subset(rows), trained_in[rows])
    replaced = {name.casefold() for name in sites} | {UNNAMED_SITE}
    kept = {
        name: site for name, site in fitted.calibration.items() if name.casefold() not in replaced
    }
    return replace(fitted, calibration=kept | sites)


def _check_naming(has_names: bool, fitted: Fitted) -> None:
    """Without a name a calibration applies to every scan, so it cannot stand beside another."""
    if not has_names and set(fitted.calibration) - {UNNAMED_SITE}:
        raise InputError(
            f"The model is calibrated to {some(fitted.calibration)}, and these controls have no "
            "site. Name it with a site column or --site, or start from the uncalibrated model."
        )
    if has_names and UNNAMED_SITE in fitted.calibration:
        warn("The model's earlier calibration had no site name, and was dropped.", DataWarning)


def _check_counts(counts: pd.Series, unnamed: pd.Index, fitted: Fitted) -> None:
    if len(unnamed) and len(counts) > 1:
        raise InputError(f"Some controls have a site and others none: {some(unnamed)}.")
    where = counts.index.map(lambda name: f" at {name}" if name else "")
    if (counts < 2).any():
        raise InputError(
            f"There is only one control{some(where[counts < 2])}, whose own gap would be taken "
            "for the scanner's. Give more, or leave the site out."
        )
    few = counts < ENOUGH_LOCAL_CONTROLS
    if few.any():
        error = fitted.provenance.corrected_gap_sd / np.sqrt(counts.min())
        places = [f"{count}{place}" for count, place in zip(counts[few], where[few], strict=True)]
        warn(
            f"Few controls to calibrate on: {some(places)}. A site's gaps then share a standard "
            f"error of up to {error:.1f} years; use {ENOUGH_LOCAL_CONTROLS} people or more.",
            FewControlsWarning,
        )


def _fit_site(fitted: Fitted, controls: Cohort, trained_in: np.ndarray) -> Site:
    people, thickness = controls.participants, controls.thickness.to_numpy(dtype=float)
    scans, as_read = fitted.to_home(thickness), fitted.scans_as_read
    ages, weights = people["age"].to_numpy(), person_weights(people)
    shares = weights / weights.sum()
    offsets = shares @ (scans - fitted.scaling.trend.at(ages))
    scans = scans - offsets
    networks = [fitted.scorer(fold) for fold in range(NO_FOLD, fitted.n_folds)]
    predicted = np.stack([predict_ages(each.regressor, scans) for each in networks])
    seen = np.flatnonzero(trained_in != NO_FOLD)
    predicted[:, seen] = predicted[trained_in[seen] + 1, seen]  # never in-sample predictions
    correction = fitted.correction
    patterns = [
        shares
        @ (regional_departures(each.regressor, scans) - correction.basis(ages) @ each.pattern)
        for each in networks
    ]
    gaps = predicted - correction.expected(ages)
    usual = np.array(fitted.provenance.corrected_gap_sd)
    if fitted.norms is not None:
        usual = fitted.norms.gap.for_one_site().expected(Covariates.of(ages))[1]
    return Site(
        n_people=int(people["participant_id"].nunique()),
        offsets=offsets,
        gap_shifts=gaps @ shares,
        pattern_shifts=np.stack(patterns),
        interval_shifts=(ages - predicted) @ shares - fitted.intervals.mean_error,
        mean=shares @ as_read.fill(thickness),
        usual_distance=as_read.median_distance(thickness) / np.sqrt(1 - shares @ shares),
        gap_trend=LocalTrend.fit(gaps[0, :, None] / correction.divisor, usual, ages, weights),
        atrophy=_fit_atrophy(
            fitted, thickness, covariates_of(people.drop(columns="site", errors="ignore")), weights
        ),
        norms=_fit_norms(fitted, thickness, people, weights),
        pipelines=pipelines_of(controls),
    )


def _fit_atrophy(
    fitted: Fitted, thickness: np.ndarray, known: Covariates, weights: np.ndarray
) -> SiteAtrophy | None:
    """All of it is subtracted whatever a scan's thickness, so the gap stays monotone."""
    if fitted.atrophy is None:
        return None
    scans, ages = monotone_scans(fitted, thickness), known.ages
    offsets = np.average(scans - fitted.scaling.trend.at(ages), axis=0, weights=weights)
    folds = range(NO_FOLD, fitted.n_folds)
    gaps = np.stack([local_gaps(fitted, fold, scans - offsets, known) for fold in folds])
    usual = fitted.atrophy.gap_norms.for_one_site().expected(Covariates.of(ages))[1]
    trend = LocalTrend.fit(gaps[0].mean(axis=1, keepdims=True), usual, ages, weights)
    return SiteAtrophy(offsets, np.average(gaps, axis=1, weights=weights), trend)


def _fit_norms(
    fitted: Fitted, thickness: np.ndarray, people: pd.DataFrame, weights: np.ndarray
) -> SiteNorms | None:
    if fitted.norms is None:
        return None
    known, folds = covariates_of(people), range(NO_FOLD, fitted.n_folds)
    expected = [thickness_norms(fitted, fold).for_one_site().expected(known) for fold in folds]
    # A filled-in value knows nothing of the site's own offset in that region, so it has no say.
    scans, missing = fitted.scans_as_read.fill(thickness), np.isnan(thickness)
    measured = ~missing | missing.all(axis=0)
    counts = weights @ measured
    shifts = np.stack([weights @ ((scans - mean) * measured) / counts for mean, _ in expected])
    mean, spread = expected[0]
    residuals = (scans - mean - shifts[0]) * measured * np.sqrt(weights.sum() / counts)
    return SiteNorms(shifts, LocalTrend.fit(residuals, spread, known.ages, weights))
