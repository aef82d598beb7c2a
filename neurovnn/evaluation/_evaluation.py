"""Cross-validated accuracy, beside the baselines."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from neurovnn._messages import PathLike, check_count, track, warn
from neurovnn._output import results_folder, write_csv
from neurovnn._version import __version__
from neurovnn.brainage import BrainAgeModel, checked_regressor
from neurovnn.cohort import Cohort, Label
from neurovnn.evaluation._accuracy import METRICS, accuracy_tables, site_table
from neurovnn.evaluation._baselines import (
    BASELINES,
    MOST_SVR_SCANS,
    has_several_sites,
    make_baseline,
)
from neurovnn.evaluation._splits import Design, folds_of_sites, predict_split, split_controls
from neurovnn.evaluation._workers import open_workers
from neurovnn.exceptions import DataWarning, InputError
from neurovnn.models import describe_settings

_TABLES = ("summary", "differences", "sites", "predictions")
_UNSEEN = "unseen_site_mae"
_HEADINGS = dict(
    zip(METRICS, ("MAE", "RMSE", "r", "R2", "gap-age slope", "MAE difference"), strict=True)
) | {_UNSEEN: "MAE, sites left out"}


@dataclass(frozen=True, repr=False, eq=False)
class Evaluation:
    """What `evaluate` found. Printing it gives the summary.

    Attributes
    ----------
    summary : DataFrame
        `model`, `metric`, `value`, and the 95 % interval `lower` to `upper`. The metrics are
        "mae", "rmse", "r", "r2", "gap_age_slope" and, after the first model, "mae_difference": a
        model's MAE less the first's, so positive where the first is better. A regressor that was
        given no name goes by its class's. `r2` is 1 less the mean squared gap over the variance of
        age; it and `r` can be negative. With eight sites or more, "unseen_site_mae" is the MAE when
        the folds are whole sites.
    differences : DataFrame
        For every pair, `model`'s MAE less `reference`'s: `mae_difference`, `lower` and `upper`.
    predictions : DataFrame
        One row per model, repeat and scan: `scan`, `participant_id`, `age`, `site` if known,
        `model`, `repeat`, `fold`, `predicted_age` and `gap`.
    sites : DataFrame
        `site`, `model`, `n_people`, `mean_age`, `mae` and `mean_gap`. Empty without sites.
    settings : dict
        What was run, on how many scans. Its `models` has each regressor's class and settings.

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(60, "desikan", 0, patient_share=0)
    >>> result = nv.evaluate(cohort, {"pca": nv.PCARegressor()}, baselines="ridge", n_bootstrap=100)
    >>> result.differences[["model", "reference"]].to_numpy().tolist()
    [['ridge', 'pca']]
    """

    summary: pd.DataFrame
    predictions: pd.DataFrame
    sites: pd.DataFrame
    settings: dict[str, Any]
    differences: pd.DataFrame

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Write each table to a CSV file of its name, and the settings to evaluation.json.

        Parameters
        ----------
        folder : path
        overwrite : bool
            Replace those files if they exist.
        """
        with results_folder(folder, "evaluation", overwrite) as scratch:
            for name in _TABLES:
                write_csv(getattr(self, name), scratch / f"{name}.csv", index=False)
            (scratch / "evaluation.json").write_text(json.dumps(self.settings, indent=2) + "\n")

    def __repr__(self) -> str:
        facts = self.settings
        design = f"{facts['n_folds']} folds" + (
            f", {facts['n_repeats']} repeats" if facts["n_repeats"] > 1 else ""
        )
        if facts["scheme"] == "site":
            design = f"each of {facts['n_folds']} sites left out"
        volumes = " with volumes" if facts["volumes"] else ""
        cells: dict[str, dict[str, str]] = {}
        for model, metric, value, lower, upper in self.summary.itertuples(index=False):
            text = "-" if np.isnan(value) else f"{value:.2f} [{lower:.2f}, {upper:.2f}]"
            cells.setdefault(model, {})[_HEADINGS[metric]] = text
        table = pd.DataFrame(cells).T.fillna("")
        errors = table.filter(["MAE", _HEADINGS[_UNSEEN], "MAE difference", "RMSE"])
        return (
            f"{facts['n_scans']} {'simulated ' if facts['simulated'] else ''}scans of "
            f"{facts['n_people']} people, aged {facts['age_range'][0]:.0f} to "
            f"{facts['age_range'][1]:.0f}, on {facts['atlas']}{volumes}; {design}.\n"
            "Out of fold and uncorrected, in years, with 95 % bootstrap intervals over people.\n\n"
            f"{errors.to_string()}\n\n{table.drop(columns=errors.columns).to_string()}"
        )


def evaluate(
    cohort: Cohort,
    regressor: Any = None,
    *,
    controls: Label | None = None,
    volumes: bool = False,
    scheme: str = "kfold",
    n_folds: int = 5,
    n_repeats: int = 1,
    baselines: Sequence[str] | None = None,
    n_bootstrap: int = 2000,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    random_state: int | None = 0,
) -> Evaluation:
    """Cross-validate regressors on healthy controls, beside baselines on the same folds.

    No person, family or copied scan is both trained and tested on, and the order of the rows
    changes nothing. Imputation, scaling, the covariance and the baselines' tuning are fitted inside
    each training fold. No age correction is applied.

    Parameters
    ----------
    cohort : Cohort
    regressor : scikit-learn regressor, or a dict of them by name, optional
        The default is ``VNNRegressor(random_state=random_state)``. Copies are fitted.
    controls : str, optional
        The controls' label in the `group` column, as in `BrainAgeModel.fit`.
    volumes : bool
        Give the regressors and the baselines subcortical volumes too, as `BrainAgeModel` does.
        Scans without them are left out.
    scheme : {"kfold", "site"}
        Folds of people that each span the ages, or each site left out in turn.
    n_folds, n_repeats : int
        For "kfold": the number of folds, and how many times they are drawn. Each metric is
        computed for each repeat, then averaged.
    baselines : sequence of str, optional
        Of "median_age", "site_median_age", "ridge", "pca", "svr" and "mean_thickness". The default
        is all, the second only where folds mix several sites. A regressor with a baseline's name
        takes its place.
    n_bootstrap : int
        Resamples of people behind the intervals.
    n_jobs : int, optional
        Processes, as in joblib; -1 is all cores. Each fit takes one thread.
    scheduler : str, optional
        The address of a dask.distributed scheduler to run the fits on.
    random_state : int, optional
        Seeds the folds, the bootstrap and the default regressor.

    Returns
    -------
    Evaluation
        With the DataFrames `summary`, `differences`, `predictions` and `sites`, and `save`.

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(60, "desikan", 0, patient_share=0)
    >>> result = nv.evaluate(cohort, nv.PCARegressor(), baselines=["median_age"], n_bootstrap=100)
    >>> result.summary.query("metric == 'mae'")["model"].tolist()
    ['PCARegressor', 'median_age']
    """
    design = Design(scheme, n_folds, n_repeats, random_state)
    check_count("n_bootstrap", n_bootstrap, minimum=100)
    named = _named_regressors(regressor, random_state)
    cohort, sample, splits = split_controls(cohort, controls, design, "the evaluation", volumes)
    if baselines is None:
        mixes_sites = scheme == "kfold" and has_several_sites(sample.people)
        baselines = [name for name in BASELINES if mixes_sites or name != "site_median_age"]
    baselines = [baselines] if isinstance(baselines, str) else baselines
    models = named | {name: make_baseline(name) for name in baselines if name not in named}
    most_trained = max(split.train.sum() for split in splits)
    if "svr" in models.keys() - named and most_trained > MOST_SVR_SCANS:
        warn(f"The SVR baseline trains on only {MOST_SVR_SCANS} scans of a fold.", DataWarning)

    splits += folds_of_sites(sample.people, design)
    ages = np.empty((len(models), splits[-1].repeat + 1, len(cohort)))
    folds = np.empty(ages.shape[1:], dtype=int)
    with open_workers(sample, n_jobs, scheduler) as run:
        fits = run(predict_split, list(models.values()), splits)
        for model, at, found in track(fits, "Fitting folds", len(models) * len(splits)):
            tested = splits[at].repeat, splits[at].test
            ages[model][tested], folds[tested] = found, splits[at].fold
    predicted, elsewhere, folds = ages[:, :n_repeats], ages[:, n_repeats:], folds[:n_repeats]
    people, given = cohort.participants, np.argsort(sample.order)
    predictions = _long_table(list(models), predicted[..., given], folds[:, given], people)
    settings = {
        "package_version": __version__,
        "scheme": scheme,
        "n_folds": int(folds.max()) + 1,
        "n_repeats": int(n_repeats),
        "n_bootstrap": int(n_bootstrap),
        "random_state": None if random_state is None else int(random_state),
        "atlas": cohort.atlas.name,
        "volumes": bool(volumes),
        "simulated": cohort.simulated,
        "n_scans": len(cohort),
        "n_people": people["participant_id"].nunique(),
        "age_range": [float(people["age"].min()), float(people["age"].max())],
        "models": {name: _described(each) for name, each in named.items()},
    }
    resampling = sample.people, n_bootstrap, random_state
    summary, pairs = accuracy_tables(list(models), predicted, *resampling)
    if elsewhere.size:
        errors = accuracy_tables(list(models), elsewhere, *resampling)[0].query("metric == 'mae'")
        both = pd.concat([summary, errors.assign(metric=_UNSEEN)])
        summary = both.set_index("model").loc[list(models)].reset_index()
    return Evaluation(summary, predictions, site_table(predictions), settings, pairs)


def _named_regressors(given: Any, random_state: int | None) -> dict[str, Any]:
    if isinstance(given, list | tuple) or (isinstance(given, Mapping) and not given):
        raise InputError('Name each regressor, as in {"vnn": VNNRegressor(), "pnn": ...}.')
    if not isinstance(given, Mapping):
        given = {"VNNRegressor" if given is None else type(given).__name__: given}
    for name, regressor in given.items():
        if not isinstance(name, str) or not name:
            raise InputError(f"A regressor's name must be text; got {name!r}.")
        if isinstance(regressor, BrainAgeModel):
            raise InputError(
                "evaluate takes a regressor, such as VNNRegressor() or model.regressor."
            )
    return {name: checked_regressor(each, random_state) for name, each in given.items()}


def _described(regressor: Any) -> dict[str, Any]:
    settings = describe_settings(regressor) if isinstance(regressor, BaseEstimator) else {}
    return {"regressor": type(regressor).__name__, "regressor_settings": settings}


def _long_table(
    names: list[str], predicted: np.ndarray, folds: np.ndarray, people: pd.DataFrame
) -> pd.DataFrame:
    known = people.filter(["participant_id", "age", "site"]).reset_index(drop=True)
    known.insert(0, "scan", people.index.to_flat_index())
    parts = [
        known.assign(model=name, repeat=repeat, fold=folds[repeat], predicted_age=ages)
        for name, repeats in zip(names, predicted, strict=True)
        for repeat, ages in enumerate(repeats)
    ]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(gap=table["predicted_age"] - table["age"])
