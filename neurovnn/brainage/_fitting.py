"""Fitting a brain-age model: the networks, and what their out-of-fold predictions decide."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import median_abs_deviation
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from neurovnn._messages import some, track, warn
from neurovnn._version import __version__
from neurovnn.brainage._coverage import coverage_table
from neurovnn.brainage._state import Network, State
from neurovnn.cohort import Cohort
from neurovnn.covariance import Gaussian
from neurovnn.exceptions import DataWarning, FewControlsWarning, InputError
from neurovnn.models import assign_folds
from neurovnn.normative import AgeTrend, Correction, Intervals
from neurovnn.transfer import Bridge, resampling_bridge

FEWEST_PEOPLE, ENOUGH_PEOPLE = 20, 50
_FEWEST_MEASURED = 10
_SMALLEST_AGE_SPAN = 1.0
_OUTLIER_DEVIATIONS = 4.0
_HISTOGRAM_STEP = 5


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


def fit_state(
    cohorts: Sequence[Cohort],
    regressor: Any,
    correction_kind: str,
    n_folds: int,
    random_state: int | None,
) -> tuple[State, pd.DataFrame]:
    """Fit on controls; return the state and each scan's out-of-fold prediction."""
    people = pd.concat([cohort.participants for cohort in cohorts])
    ages = people["age"].to_numpy()
    folds = assign_folds(people["participant_id"], n_folds, random_state, ages)
    predicted, distances = np.empty(len(ages)), np.empty(len(ages))
    basis = Correction(np.zeros(3 if correction_kind == "quadratic" else 2), 1.0).basis(ages)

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
    correction = Correction.fit(correction_kind, ages, predicted)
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
    state = State(
        home=cohorts[0].atlas,
        networks=[train(scans, everyone), *networks],
        scans=gaussian,
        trend=AgeTrend.fit(ages, scans),
        usual_distance=float(np.median(distances)),
        outlier_distance=float(np.exp(np.median(logs) + margin)),
        correction=correction,
        intervals=intervals,
        training=_describe_training(cohorts, out_of_fold),
        trained_bridges=bridges,
    )
    return state, out_of_fold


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


def _describe_training(cohorts: Sequence[Cohort], scored: pd.DataFrame) -> dict[str, Any]:
    """Counts and averages only: this goes into the model file."""
    ages, folds = scored["age"].to_numpy(), scored["fold"].to_numpy()
    first, last = (int(age // _HISTOGRAM_STEP) for age in (ages.min(), ages.max()))
    edges = np.arange(first, last + 2) * _HISTOGRAM_STEP
    medians = np.array([np.median(ages[folds != fold]) for fold in range(folds.max() + 1)])
    predicted = scored["predicted_age"].to_numpy()
    coverage = coverage_table(scored.drop(columns="site", errors="ignore"))
    return {
        "id": "fit-" + hashlib.sha256(predicted.tobytes() + folds.tobytes()).hexdigest()[:12],
        "package_version": __version__,
        "atlases": list(dict.fromkeys(cohort.atlas.name for cohort in cohorts)),
        "simulated": any(cohort.simulated for cohort in cohorts),
        "n_scans": len(ages),
        "n_people": int(scored["participant_id"].nunique()),
        "sites": sorted(map(str, scored["site"].dropna().unique())) if "site" in scored else [],
        "age_range": [int(np.floor(ages.min())), int(np.ceil(ages.max()))],
        "age_histogram": {"edges": edges.tolist(), "counts": np.histogram(ages, edges)[0].tolist()},
        "mae": float(np.abs(predicted - ages).mean()),
        "median_age_mae": float(np.abs(medians[folds] - ages).mean()),
        "r": float(np.corrcoef(predicted, ages)[0, 1]) if np.ptp(predicted) else 0.0,
        "corrected_gap_sd": float(scored["corrected_gap"].std()),
        "coverage": coverage.to_dict("records"),
    }
