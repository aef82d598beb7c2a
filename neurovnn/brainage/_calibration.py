"""Adapting a model to new sites from their own controls."""

from dataclasses import replace

import numpy as np
import pandas as pd

from neurovnn._messages import some, warn
from neurovnn.brainage._fitting import predict_ages, regional_departures
from neurovnn.brainage._folds import NO_FOLD, training_fold
from neurovnn.brainage._parts import UNNAMED_SITE, Fitted, Site
from neurovnn.brainage._scoring import site_names
from neurovnn.cohort import Cohort, person_weights
from neurovnn.exceptions import DataWarning, FewControlsWarning, InputError

ENOUGH_LOCAL_CONTROLS = 20


def calibrate_sites(fitted: Fitted, controls: Cohort, folds: pd.DataFrame | None) -> Fitted:
    people, names = controls.participants, site_names(controls.participants)
    counts = people.groupby(names)["participant_id"].nunique()
    _check_counts(counts, people.index[names == UNNAMED_SITE], fitted)
    _check_naming(UNNAMED_SITE not in counts, fitted)
    thickness = controls.thickness.to_numpy(dtype=float)
    trained_in = training_fold(controls, folds, strict=True)
    sites = {}
    for name in counts.index:
        rows = names == name
        sites[name] = _fit_site(fitted, thickness[rows], people[rows], trained_in[rows])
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


def _fit_site(
    fitted: Fitted, thickness: np.ndarray, people: pd.DataFrame, trained_in: np.ndarray
) -> Site:
    scans, as_read = fitted.to_home(thickness), fitted.scans_as_read
    ages, weights = people["age"].to_numpy(), person_weights(people)
    weights /= weights.sum()
    offsets = weights @ (scans - fitted.scaling.trend.at(ages))
    scans = scans - offsets
    networks = [fitted.scorer(fold) for fold in range(NO_FOLD, fitted.n_folds)]
    predicted = np.stack([predict_ages(each.regressor, scans) for each in networks])
    seen = np.flatnonzero(trained_in != NO_FOLD)
    predicted[:, seen] = predicted[trained_in[seen] + 1, seen]  # never in-sample predictions
    basis = fitted.correction.basis(ages)
    patterns = [
        weights @ (regional_departures(each.regressor, scans) - basis @ each.pattern)
        for each in networks
    ]
    return Site(
        n_people=int(people["participant_id"].nunique()),
        offsets=offsets,
        gap_shifts=(predicted - fitted.correction.expected(ages)) @ weights,
        pattern_shifts=np.stack(patterns),
        interval_shifts=(ages - predicted) @ weights - fitted.intervals.mean_error,
        mean=weights @ as_read.fill(thickness),
        usual_distance=as_read.median_distance(thickness) / np.sqrt(1 - weights @ weights),
    )
