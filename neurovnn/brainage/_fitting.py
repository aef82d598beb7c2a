"""Fitting a brain-age model: the networks, and what their out-of-fold predictions decide."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from neurovnn._messages import check_count, some, track, warn
from neurovnn.brainage._parts import Fitted, Network, Scaling, Settings
from neurovnn.brainage._provenance import Provenance, median_guesses
from neurovnn.brainage._route import Route
from neurovnn.cohort import Cohort
from neurovnn.covariance import Gaussian
from neurovnn.exceptions import DataWarning, FewControlsWarning, InputError, NoSignalWarning
from neurovnn.models import VNNRegressor, assign_folds
from neurovnn.normative import AgeTrend, Correction, Intervals
from neurovnn.transfer import Bridge, resampling_bridge

FEWEST_PEOPLE, ENOUGH_PEOPLE = 20, 50
_FEWEST_MEASURED = 10
_SMALLEST_AGE_SPAN = 1.0
_OUTLIER_DEVIATIONS = 4.0
_CLEAR_GAIN = 1.645  # standard errors


def check_trainable(cohorts: Sequence[Cohort], n_folds: int) -> None:
    """Refuse controls that cannot give a model, before any training."""
    people = pd.concat([cohort.participants[["participant_id", "age"]] for cohort in cohorts])
    n_people, fewest = people["participant_id"].nunique(), max(FEWEST_PEOPLE, n_folds)
    if n_people < fewest:
        raise InputError(
            f"Too few controls with an age for a fit: {n_people} people, and it needs at least "
            f"{fewest}. With so few, calibrate the reference model on them instead."
        )
    if np.ptp(people["age"]) < _SMALLEST_AGE_SPAN:
        raise InputError(
            f"The controls' ages are constant, or nearly: {people['age'].min():g} to "
            f"{people['age'].max():g} years. Check the age column and its units."
        )
    for cohort in cohorts:
        measured = cohort.thickness.notna().sum()
        if len(rare := measured.index[measured < min(_FEWEST_MEASURED, len(cohort) / 2)]):
            raise InputError(
                f"Next to no control has a thickness for {some(rare)}, so it can be neither "
                "learned nor filled in. Export those regions again, or use another atlas."
            )
    ages = pd.concat([_mean_ages(cohort.participants) for cohort in cohorts], axis=1)
    if len(shared := ages.index[ages.max(axis=1) - ages.min(axis=1) > 1]):
        warn(
            f"In several cohorts at different ages, and each taken for one person: {some(shared)}. "
            "If they are different people, give them different ids.",
            DataWarning,
        )
    if n_people < ENOUGH_PEOPLE:
        warn(
            f"Only {n_people} controls to train on: the model and its intervals will be unsteady.",
            FewControlsWarning,
        )


def _mean_ages(people: pd.DataFrame) -> pd.Series:
    return people["age"].groupby(people["participant_id"].to_numpy()).mean()


def checked_regressor(regressor: Any, random_state: int | None) -> Any:
    """The regressor that was given, or for None the default one."""
    if random_state is not None:
        check_count("random_state", random_state, minimum=0)
    if regressor is None:
        return VNNRegressor(random_state=random_state)
    if isinstance(regressor, type) or not hasattr(regressor, "predict"):
        raise InputError(
            f"regressor must be an estimator, such as VNNRegressor(); got {regressor!r}."
        )
    return regressor


def fit_regressor(regressor: Any, scans: np.ndarray, people: pd.DataFrame) -> Any:
    """Fit a copy, with whichever of the participants' columns it takes."""
    fitted, extra = clone(regressor, safe=False), {}
    if has_fit_parameter(fitted, "groups"):
        extra["groups"] = people["participant_id"].to_numpy()
    if has_fit_parameter(fitted, "sensitive"):
        column = fitted.sensitive
        if column not in people or people[column].isna().any():
            raise InputError(
                f"{type(fitted).__name__} needs the participants column {column!r}, with a value "
                "for every control. Choose another with its `sensitive` setting."
            )
        extra["sensitive"] = people[column].to_numpy()
    fitted.fit(scans, people["age"].to_numpy(), **extra)
    return fitted


def predict_ages(regressor: Any, scans: np.ndarray) -> np.ndarray:
    return np.asarray(regressor.predict(scans), dtype=float).reshape(len(scans))


def regional_departures(regressor: Any, scans: np.ndarray) -> np.ndarray:
    """Contributions less their mean; zeros for a regressor that has none."""
    if not hasattr(regressor, "contributions"):
        return np.zeros_like(scans)
    contributions = regressor.contributions(scans)
    return contributions - contributions.mean(axis=1, keepdims=True)


def fit_model(
    cohorts: Sequence[Cohort], regressor: Any, settings: Settings
) -> tuple[Fitted, pd.DataFrame]:
    """Fit on controls; return the model's parts and each scan's out-of-fold prediction."""
    people = pd.concat([cohort.participants for cohort in cohorts])
    ages, n_folds = people["age"].to_numpy(), settings.n_folds
    folds = assign_folds(people["participant_id"], n_folds, settings.random_state, ages)
    predicted, distances = np.empty(len(ages)), np.empty(len(ages))
    basis = Correction(np.zeros(3 if settings.correction == "quadratic" else 2), 1.0).basis(ages)

    def train(scans: np.ndarray, rows: np.ndarray) -> Network:
        fitted = fit_regressor(regressor, scans[rows], people[rows])
        departures = regional_departures(fitted, scans[rows])
        return Network(fitted, np.linalg.lstsq(basis[rows], departures)[0])

    networks = []
    for fold in track(range(n_folds), "Training on each fold", n_folds):
        held_out = folds == fold
        scans, gaussian, _ = _on_first_atlas(cohorts, ~held_out)
        networks.append(train(scans, ~held_out))
        predicted[held_out] = predict_ages(networks[-1].regressor, scans[held_out])
        distances[held_out] = gaussian.distance(scans[held_out])
    if not np.isfinite(predicted).all():
        raise InputError(f"{type(regressor).__name__} predicted ages that are not finite.")
    correction = Correction.fit(settings.correction, ages, predicted)
    intervals = Intervals.fit(ages, predicted, people["participant_id"].nunique())
    everyone = np.ones(len(ages), dtype=bool)
    scans, gaussian, bridges = _on_first_atlas(cohorts, everyone)

    lower, upper = intervals.around(predicted)
    out_of_fold = people.filter(["participant_id", "age", "site"]).assign(
        fold=folds,
        predicted_age=predicted,
        lower=lower,
        upper=upper,
        gap=predicted - ages,
        corrected_gap=(predicted - correction.expected(ages)) / correction.divisor,
    )
    logs = np.log(np.maximum(distances, 1e-12))
    margin = _OUTLIER_DEVIATIONS * median_abs_deviation(logs, scale="normal")
    usual, outlying = float(np.median(distances)), float(np.exp(np.median(logs) + margin))
    fitted = Fitted(
        settings=settings,
        route=Route(cohorts[0].atlas, tuple(bridges)),
        networks=(train(scans, everyone), *networks),
        scaling=Scaling(gaussian, AgeTrend.fit(ages, scans), usual, outlying),
        correction=correction,
        intervals=intervals,
        provenance=Provenance.of(cohorts, out_of_fold),
    )
    _warn_without_signal(out_of_fold, fitted.provenance)
    return fitted, out_of_fold


def _on_first_atlas(
    cohorts: Sequence[Cohort], training: np.ndarray
) -> tuple[np.ndarray, Gaussian, list[Bridge]]:
    """All scans on the first cohort's atlas, filled in from the `training` rows alone."""
    home, bridges = cohorts[0].atlas, []
    atlases = list(dict.fromkeys(cohort.atlas for cohort in cohorts))
    kinds = np.repeat([atlases.index(c.atlas) for c in cohorts], [len(c) for c in cohorts])
    scans = np.empty((len(kinds), len(home)))
    scans[kinds == 0] = np.vstack([c.thickness.to_numpy() for c in cohorts if c.atlas == home])
    for kind, atlas in enumerate(atlases[1:], start=1):
        values = np.vstack([c.thickness.to_numpy() for c in cohorts if c.atlas == atlas])
        known = values[training[kinds == kind]]
        if len(known) < 4:
            raise InputError(f"Too few controls on {atlas.name} to train on: {len(values)} scans.")
        bridges.append(resampling_bridge(home, atlas, known))
        scans[kinds == kind] = bridges[-1].read(values)
    gaussian = Gaussian.fit(scans[training])
    return gaussian.fill(scans), gaussian, bridges


def _warn_without_signal(out_of_fold: pd.DataFrame, provenance: Provenance) -> None:
    ages, folds = out_of_fold["age"].to_numpy(), out_of_fold["fold"].to_numpy()
    gains = np.abs(median_guesses(ages, folds) - ages) - out_of_fold["gap"].abs().to_numpy()
    gains = pd.Series(gains).groupby(out_of_fold["participant_id"].to_numpy()).mean()
    # With shuffled ages a model comes out just ahead by chance, now and then.
    if gains.mean() <= _CLEAR_GAIN * gains.sem():
        warn(
            "The model does not beat guessing the median age by more than chance: out of fold, "
            f"its MAE is {provenance.mae:.2f} years against {provenance.median_age_mae:.2f}. Its "
            "gaps mean little. Check that the ages belong to these scans, and that they vary.",
            NoSignalWarning,
        )
