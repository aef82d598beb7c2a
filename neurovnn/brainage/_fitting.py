"""Fitting a brain-age model: the networks, and what their out-of-fold predictions decide."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation

from neurovnn._messages import track, warn
from neurovnn.brainage._atrophy import assemble_atrophy
from neurovnn.brainage._deviations import covariates_of
from neurovnn.brainage._flatness import warn_of_age_trend
from neurovnn.brainage._markers import ATROPHY
from neurovnn.brainage._parts import Fitted, ModelNorms, Network, Scaling, Settings
from neurovnn.brainage._provenance import Provenance, median_guesses
from neurovnn.brainage._regressors import fit_regressor, predict_ages, regional_departures
from neurovnn.brainage._route import Route
from neurovnn.brainage._training_set import measured_values, on_first_atlas
from neurovnn.cohort import Cohort, person_weights
from neurovnn.exceptions import InputError, NoSignalWarning
from neurovnn.models import assign_folds
from neurovnn.normative import AgeBasis, AgeTrend, Correction, Covariates, Intervals, Norms

_OUTLIER_DEVIATIONS = 4.0
_CLEAR_GAIN = 1.645  # standard errors


class _Learned(NamedTuple):
    """All that is learned from one set of training scans: everyone's, or all but one fold's."""

    network: Network
    monotone: Network | None
    norms: Norms


def fit_model(
    cohorts: Sequence[Cohort], regressor: Any, monotone: Any, settings: Settings
) -> tuple[Fitted, pd.DataFrame]:
    """Fit on controls; return the model's parts and each scan's out-of-fold prediction."""
    people = pd.concat([cohort.participants for cohort in cohorts])
    ages, weights = people["age"].to_numpy(), person_weights(people)
    folds = assign_folds(people["participant_id"], settings.n_folds, settings.random_state, ages)
    basis = AgeBasis.of(settings.correction, ages)

    measured = measured_values(cohorts)
    by_site = Covariates.of(ages, sites=people.get("site"))

    def learn(scans: np.ndarray, rows: np.ndarray) -> _Learned:
        return _learn(regressor, monotone, basis, scans[rows], measured[rows], people[rows])

    learned, (predicted, atrophy_gaps, distances) = [], np.empty((3, len(ages)))
    for fold in track(range(settings.n_folds), "Training on each fold", settings.n_folds):
        unseen = folds == fold
        scans, gaussian, _ = on_first_atlas(cohorts, ~unseen)
        learned.append(learn(scans, ~unseen))
        predicted[unseen] = predict_ages(learned[-1].network.regressor, scans[unseen])
        distances[unseen] = gaussian.distance(scans[unseen])
        if local := learned[-1].monotone:
            atrophy_gaps[unseen] = _atrophy_gaps(local, basis, scans[unseen], ages[unseen])
    if not np.isfinite(predicted).all():
        raise InputError(f"{type(regressor).__name__} predicted ages that are not finite.")
    correction = Correction.fit(settings.correction, ages, predicted, weights)
    intervals = Intervals.fit(ages, predicted, weights)
    gaps = (predicted - correction.expected(ages)) / correction.divisor
    lower, upper = intervals.around(predicted)
    out_of_fold = people.filter(["participant_id", "age", "site"]).assign(
        fold=folds,
        predicted_age=predicted,
        lower=lower,
        upper=upper,
        gap=predicted - ages,
        corrected_gap=gaps,
    )
    out_of_fold[ATROPHY] = np.nan

    everyone = np.ones(len(ages), dtype=bool)
    scans, gaussian, bridges = on_first_atlas(cohorts, everyone)
    learned.insert(0, learn(scans, everyone))
    atrophy = None
    if local_networks := [each.monotone for each in learned if each.monotone]:
        own_gaps = _atrophy_gaps(local_networks[0], basis, scans, ages)
        atrophy = assemble_atrophy(local_networks, settings.correction, own_gaps, by_site, weights)
        out_of_fold[ATROPHY] = atrophy_gaps / atrophy.divisor
    gap_norms = Norms.fit(gaps[:, None], by_site, weights)
    fitted = Fitted(
        settings=settings,
        route=Route(cohorts[0].atlas, tuple(bridges)),
        networks=tuple(each.network for each in learned),
        scaling=Scaling(gaussian, AgeTrend.fit(ages, scans), *_distance_limits(distances)),
        correction=correction,
        intervals=intervals,
        provenance=Provenance.of(cohorts, out_of_fold),
        atrophy=atrophy,
        norms=ModelNorms(tuple(each.norms for each in learned), gap_norms),
    )
    _warn_without_signal(out_of_fold, fitted.provenance)
    warn_of_age_trend(out_of_fold, 'Fit with correction="spline".')
    return fitted, out_of_fold


def _learn(
    regressor: Any,
    monotone: Any,
    basis: AgeBasis,
    scans: np.ndarray,
    measured: np.ndarray,
    people: pd.DataFrame,
) -> _Learned:
    ages, weights = people["age"].to_numpy(), person_weights(people)
    # A polynomial's terms cancel, so only a spline's can be rounded for a smaller file.
    kind = float if basis.knots is None else np.float32
    fitted, local = fit_regressor(regressor, scans, people), None
    network = Network(
        fitted, basis.fit(ages, regional_departures(fitted, scans), weights).astype(kind)
    )
    if monotone is not None:
        fitted = fit_regressor(monotone, scans, people)
        local = Network(fitted, basis.fit(ages, fitted.contributions(scans), weights).astype(kind))
    norms = Norms.fit(scans, covariates_of(people), weights, measured=measured, for_centiles=False)
    return _Learned(network, local, norms)


def _atrophy_gaps(
    network: Network, basis: AgeBasis, scans: np.ndarray, ages: np.ndarray
) -> np.ndarray:
    usual = basis.at(ages) @ network.pattern.mean(axis=1, dtype=float)
    return predict_ages(network.regressor, scans) - usual


def _distance_limits(distances: np.ndarray) -> tuple[float, float]:
    """Held-out controls' usual distance from the training scans, and that of an outlier."""
    logs = np.log(np.maximum(distances, 1e-12))
    margin = _OUTLIER_DEVIATIONS * median_abs_deviation(logs, scale="normal")
    return float(np.median(distances)), float(np.exp(np.median(logs) + margin))


def _warn_without_signal(out_of_fold: pd.DataFrame, provenance: Provenance) -> None:
    ages, folds = out_of_fold["age"].to_numpy(), out_of_fold["fold"].to_numpy()
    gains = np.abs(median_guesses(ages, folds) - ages) - out_of_fold["gap"].abs().to_numpy()
    gains = pd.Series(gains).groupby(out_of_fold["participant_id"].to_numpy()).mean()
    # With shuffled ages a model comes out just ahead by chance, now and then.
    if gains.mean() <= _CLEAR_GAIN * gains.sem():
        warn(
            "The model does not beat guessing the median age by more than chance: out of fold, "
            f"its MAE is {provenance.mae:.2f} years against {provenance.median_age_mae:.2f}. Its "
            "gaps mean little. Check that the ages belong to these scans, that they vary, and "
            "that there are enough people.",
            NoSignalWarning,
        )
