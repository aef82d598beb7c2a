"""`tune`, and what it finds."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator, clone

from neurovnn._messages import PathLike, announce, check_choice, check_count, track
from neurovnn._output import atomic_file, check_writable
from neurovnn.brainage import BrainAgeModel, checked_regressor
from neurovnn.cohort import Cohort, Label, fingerprints
from neurovnn.evaluation._baselines import has_several_sites
from neurovnn.evaluation._search import SEARCHED, Search
from neurovnn.evaluation._settings import Settings, seeded
from neurovnn.evaluation._splits import Design, split_controls
from neurovnn.evaluation._trials import Record, resume, trials_path
from neurovnn.evaluation._workers import kind_of_device, open_workers
from neurovnn.exceptions import InputError
from neurovnn.models import read_settings


@dataclass(frozen=True, repr=False, eq=False)
class Tuning:
    """What `tune` found. Printing it gives the summary.

    Attributes
    ----------
    best_settings : dict
        The `widths`, `taps` and `learning_rate` of the best trial.
    best_regressor : scikit-learn regressor
        The given regressor with those settings, unfitted.
    best_mae : float
        That trial's out-of-fold MAE in years. It is optimistic, as it was chosen on these folds.
    median_age_mae : float
        The MAE of guessing the training median, on the same folds.
    site_median_mae : float or None
        That of guessing each site's median, where the folds mix several sites.
    trials : DataFrame
        One row per trial: `trial`, `widths`, `taps`, `learning_rate`, `mae` and, where there is no
        MAE, the `failure`. Trial 0 is the regressor as it was given.
    n_scans : int
    simulated : bool

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(60, "desikan", 0, patient_share=0)
    >>> result = nv.tune(cohort, nv.VNNRegressor(epochs=2, n_members=1), n_trials=1, n_folds=2)
    >>> result.trials["trial"].tolist()
    [0]
    >>> model = nv.BrainAgeModel(result.best_regressor)
    """

    best_settings: dict[str, Any]
    best_regressor: BaseEstimator
    best_mae: float
    median_age_mae: float
    site_median_mae: float | None
    trials: pd.DataFrame
    n_scans: int
    simulated: bool
    _given: Settings | BaseEstimator
    _record: Record
    _trials_file: Path | None

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the best settings, for ``--settings`` and `read_settings`.

        The trials go beside them, in ``NAME.trials.json``, so that ``neurovnn evaluate`` can refuse
        scans that were tuned on. See `tune` for an example.

        Parameters
        ----------
        path : path
            The JSON file.
        overwrite : bool
            Replace existing files.
        """
        given = self._given if isinstance(self._given, Settings) else Settings.of(self._given)
        text = Settings(given.model, given.values | self.best_settings).to_json()
        with atomic_file(path, overwrite) as scratch:
            scratch.write_text(text, encoding="utf-8")
            beside = trials_path(path)
            if not (beside.exists() and beside.resolve() == self._trials_file):
                self._record.write(trials_path(scratch))

    def __repr__(self) -> str:
        n_failed, as_given = self.trials["mae"].isna().sum(), self._record.trials[0]
        by_site = (
            f"  ({self.site_median_mae:.2f} with each site's own)" if self.site_median_mae else ""
        )
        return (
            f"{len(self.trials)} trials{f' ({n_failed} failed)' if n_failed else ''} on "
            f"{self.n_scans} {'simulated ' if self.simulated else ''}scans. "
            "Out-of-fold MAE in years:\n"
            f"  best        {self.best_mae:5.2f}  {_in_words(self.best_settings)}\n"
            f"  as given    {as_given.mae:5.2f}  {_in_words(as_given.settings)}\n"
            f"  median age  {self.median_age_mae:5.2f}{by_site}\n"
            "The best was chosen on these folds, so its MAE is optimistic and is not for "
            "publishing."
        )


def tune(
    cohort: Cohort,
    regressor: BaseEstimator | Settings | None = None,
    *,
    controls: Label | None = None,
    volumes: bool = False,
    n_trials: int = 32,
    fixed: Collection[str] = (),
    scheme: str = "kfold",
    n_folds: int = 5,
    n_repeats: int = 1,
    round_size: int = 8,
    trials_file: PathLike | None = None,
    overwrite: bool = False,
    n_jobs: int | None = None,
    scheduler: str | None = None,
    random_state: int = 0,
) -> Tuning:
    """Search a network's depth, widths, taps and learning rate for the lowest out-of-fold MAE.

    It needs the `tune` extra. On one kind of device, the result depends on neither the number of
    workers nor any interruption. A search is not resumed on another kind.

    Parameters
    ----------
    cohort : Cohort
    regressor : network regressor or Settings, optional
        The first trial, and the source of all other settings. The default is ``VNNRegressor()``.
    controls : str, optional
        The controls' label in the `group` column, as in `BrainAgeModel.fit`.
    volumes : bool
        Read subcortical volumes too, as in `evaluate`.
    n_trials : int
        How many settings to try.
    fixed : collection of {"widths", "taps", "learning_rate"}
        Settings that stay as `regressor` has them.
    scheme, n_folds, n_repeats
        The folds, as in `evaluate`.
    round_size : int
        Trials that are proposed together, and so can run at the same time.
    trials_file : path, optional
        A JSON file in which each finished trial is kept. The same call resumes from it.
    overwrite : bool
        Start again if `trials_file` is of another search.
    n_jobs, scheduler
        Where the fits run, as in `evaluate`.
    random_state : int
        Seeds the folds, the search, and a regressor that has no seed.

    Returns
    -------
    Tuning
        With `best_settings`, `best_regressor`, the table `trials`, and a `save` method.

    References
    ----------
    Bergstra, Bardenet, Bengio and Kégl (2011). Algorithms for hyper-parameter optimization. NIPS.

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(60, "desikan", 0, patient_share=0)
    >>> result = nv.tune(cohort, nv.VNNRegressor(epochs=2, n_members=1), n_trials=2, n_folds=2)
    >>> sorted(result.best_settings)
    ['learning_rate', 'taps', 'widths']
    >>> result.save("settings.json")  # doctest: +SKIP
    """
    check_count("n_trials", n_trials)
    check_count("round_size", round_size)
    check_count("random_state", random_state, minimum=0)
    design = Design(scheme, n_folds, n_repeats, random_state)
    fixed = [fixed] if isinstance(fixed, str) else fixed
    for name in fixed:
        check_choice("A fixed setting", name, SEARCHED)
    path = None if trials_file is None else check_writable(trials_file, overwrite=True)
    given = Settings() if regressor is None else regressor
    if isinstance(given, BrainAgeModel):
        raise InputError("tune takes a regressor, such as VNNRegressor() or model.regressor.")
    start = given.build(random_state) if isinstance(given, Settings) else given
    start = seeded(clone(checked_regressor(start, random_state)), random_state)

    cohort, sample, splits = split_controls(cohort, controls, design, "the search", volumes)
    search = Search(sample, splits, start, set(fixed), int(round_size), int(random_state))
    conditions = search.conditions(fingerprints(cohort), kind_of_device(start, n_jobs, scheduler))
    record = resume(path, conditions, overwrite)
    if record.trials:
        announce(f"Resuming from {path}, with {len(record.trials)} trials done.")
    n_missing = len(set(range(n_trials)) - set(record.trials))
    with open_workers(sample, n_jobs, scheduler) as run:
        missing = search.missing_trials(record.trials, n_trials, run)
        for trial in track(missing, "Trials", n_missing):
            record.trials[trial.number] = trial
            if path is not None:
                with atomic_file(path, overwrite=True) as scratch:
                    record.write(scratch)

    trials = pd.DataFrame(
        {"trial": each.number, **each.settings, "mae": each.mae, "failure": each.failure}
        for each in (record.trials[number] for number in range(n_trials))
    )
    best = record.trials[trials["mae"].idxmin()]
    mixes_sites = scheme == "kfold" and has_several_sites(sample.people)
    return Tuning(
        best_settings=dict(best.settings),
        best_regressor=clone(start).set_params(**read_settings(best.settings)),
        best_mae=float(trials["mae"].min()),
        median_age_mae=search.baseline_mae("median_age"),
        site_median_mae=search.baseline_mae("site_median_age") if mixes_sites else None,
        trials=trials,
        n_scans=len(cohort),
        simulated=cohort.simulated,
        _given=given if isinstance(given, Settings) else clone(given),
        _record=record,
        _trials_file=None if path is None else path.resolve(),
    )


def _in_words(settings: dict[str, Any]) -> str:
    return ", ".join(f"{name} {value}" for name, value in settings.items())
