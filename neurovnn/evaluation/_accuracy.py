"""Accuracy of out-of-fold predictions, with intervals from resampling people."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

METRICS = ("mae", "rmse", "r", "r2", "gap_age_slope", "mae_difference")

_BOUNDS = [0.025, 0.975]
_CONSTANT = 1e-10  # years squared


def accuracy_tables(
    names: Sequence[str],
    predicted: np.ndarray,
    people: pd.DataFrame,
    n_bootstrap: int,
    random_state: int | None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row per model and metric, and one per pair of models.

    `predicted` is (n_models, n_repeats, n_scans).

    One draw of people serves every model and repeat, so `mae_difference`, a model's MAE less the
    first one's, is paired, and repeats do not narrow the intervals as if they were more people.
    """
    persons, ids = pd.factorize(people["participant_id"], sort=True)
    sums = _sums_by_person(predicted, people["age"].to_numpy(), persons)
    rng = np.random.default_rng(random_state)
    draws = []
    for _ in range(n_bootstrap):
        counts = np.bincount(rng.integers(len(ids), size=len(ids)), minlength=len(ids))
        draws.append(_metrics(np.tensordot(counts.astype(float), sums, axes=1)))
    rows = pd.MultiIndex.from_product([names, METRICS], names=["model", "metric"])
    table = pd.DataFrame({"value": _metrics(sums.sum(axis=0)).ravel()}, rows)
    drawn = pd.DataFrame(np.reshape(draws, (n_bootstrap, -1)), columns=rows)
    table["lower"], table["upper"] = drawn.quantile(_BOUNDS).to_numpy()
    mae = table["value"].xs("mae", level="metric")
    pairs = [
        (a, b, mae[a] - mae[b], *(drawn[a, "mae"] - drawn[b, "mae"]).quantile(_BOUNDS))
        for b, a in combinations(names, 2)
    ]
    return (
        table.drop((names[0], "mae_difference")).reset_index(),
        pd.DataFrame(pairs, columns=["model", "reference", "mae_difference", "lower", "upper"]),
    )


def _sums_by_person(predicted: np.ndarray, ages: np.ndarray, persons: np.ndarray) -> np.ndarray:
    """All that the metrics need, as (n_people, n_terms, n_models, n_repeats)."""
    gaps = predicted - ages
    # Centred, so that variances do not come from the difference of two large numbers.
    ages, predicted = ages - ages.mean(), predicted - predicted.mean(axis=-1, keepdims=True)
    terms = [1.0, np.abs(gaps), gaps**2, ages, ages**2, predicted, predicted**2, ages * predicted]
    by_scan = np.moveaxis(np.array(np.broadcast_arrays(*terms)), -1, 0)
    sums = np.zeros((persons.max() + 1, *by_scan.shape[1:]))
    np.add.at(sums, persons, by_scan)
    return sums


def _metrics(sums: np.ndarray) -> np.ndarray:
    """(n_models, n_metrics): each repeat is scored alone, since averaging them is an ensemble."""
    mae, mse, age, age_squared, guess, guess_squared, product = sums[1:] / sums[0]
    age_variance, guess_variance = (
        np.where(variance > _CONSTANT, variance, np.nan)
        for variance in (age_squared - age**2, guess_squared - guess**2)
    )
    covariance = product - age * guess
    by_repeat = [
        mae,
        np.sqrt(mse),
        covariance / np.sqrt(age_variance * guess_variance),
        1 - mse / age_variance,
        covariance / age_variance - 1,
        mae - mae[0],
    ]
    return np.mean(by_repeat, axis=-1).T


def site_table(predictions: pd.DataFrame) -> pd.DataFrame:
    """Error and offset at each site, from `Evaluation.predictions`."""
    rows = predictions.assign(site=predictions.get("site"), error=predictions["gap"].abs())
    table = rows.groupby(["site", "model"], sort=False).agg(
        n_people=("participant_id", "nunique"),
        mean_age=("age", "mean"),
        mae=("error", "mean"),
        mean_gap=("gap", "mean"),
    )
    return table.reset_index().sort_values("site", kind="stable", ignore_index=True)
