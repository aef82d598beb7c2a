"""`neurovnn evaluate` and `neurovnn tune`."""

from dataclasses import dataclass
from typing import Any, Literal

from cyclopts import Parameter

from neurovnn import evaluation
from neurovnn._messages import check_count, import_extra
from neurovnn._output import check_writable
from neurovnn.cli._data import DATA_OPTIONS, DataOptions, tell_of_volumes
from neurovnn.cli._flags import Controls, Data, Force, Volumes
from neurovnn.cli._output import check_output
from neurovnn.cli._settings import MODEL_OPTIONS, ModelOptions


@Parameter(name="*", group="Cross-validation")
@dataclass(frozen=True, kw_only=True)
class FoldOptions:
    scheme: Literal["kfold", "site"] = "kfold"
    """Folds of people, or each site left out in turn."""
    folds: int = 5
    """The number of folds, for kfold."""
    repeats: int = 1
    """How many times the folds are drawn, for kfold."""
    jobs: int = 1
    """Processes on this machine; -1 is all cores."""
    scheduler: str | None = None
    """The address of a dask scheduler to run the fits on, such as tcp://node1:8786."""

    def check(self, seed: int) -> None:
        check_count("--folds", self.folds, minimum=2)
        check_count("--repeats", self.repeats)
        check_count("--seed", seed, minimum=0)
        if self.scheduler is not None:
            import_extra("distributed", "--scheduler", "cluster")

    def keywords(self) -> dict[str, Any]:
        """The arguments that `evaluate` and `tune` share."""
        folds = {"scheme": self.scheme, "n_folds": self.folds, "n_repeats": self.repeats}
        return folds | {"n_jobs": self.jobs, "scheduler": self.scheduler}


FOLD_OPTIONS = FoldOptions()


def evaluate(
    *data: Data,
    out: str | None = None,
    controls: Controls = None,
    volumes: Volumes = False,
    baselines: str | None = None,
    force: Force = False,
    validation: FoldOptions = FOLD_OPTIONS,
    options: DataOptions = DATA_OPTIONS,
    regressor: ModelOptions = MODEL_OPTIONS,
) -> None:
    """Cross-validate one model or several on healthy controls, beside baselines.

    Repeat --model to compare several on the same folds.

    Parameters
    ----------
    out
        A folder for the summary, paired differences, errors by site and out-of-fold predictions.
    baselines
        Simpler methods to run on the same folds, separated by commas. By default all of
        median_age, site_median_age (with several sites), ridge, pca, svr and mean_thickness.
    """
    validation.check(regressor.seed)
    check_output(out, force, options.inputs(*data) + regressor.inputs(), folder=True)
    cohort = options.load(*data)
    tell_of_volumes([cohort], volumes)
    estimator = regressor.build_each() if len(set(regressor.model)) > 1 else regressor.build()
    if regressor.settings is not None:
        evaluation.check_not_tuned_on(regressor.settings, cohort)
    result = evaluation.evaluate(
        cohort,
        estimator,
        controls=controls,
        volumes=volumes,
        baselines=None if baselines is None else baselines.replace(",", " ").split(),
        random_state=regressor.seed,
        **validation.keywords(),
    )
    if out is not None:
        result.save(out, overwrite=force)
    print(result if out is None else f"{result}\n\nWrote the tables and evaluation.json to {out}.")


def tune(
    *data: Data,
    out: str,
    controls: Controls = None,
    volumes: Volumes = False,
    trials: int = 32,
    round_size: int = 8,
    force: Force = False,
    validation: FoldOptions = FOLD_OPTIONS,
    options: DataOptions = DATA_OPTIONS,
    regressor: ModelOptions = MODEL_OPTIONS,
) -> None:
    """Search the age network's layers, widths, taps and learning rate for the lowest MAE.

    If the search is stopped, the same command resumes it. What --set names is not searched.

    Parameters
    ----------
    out
        The JSON file of settings, for --settings. The trials go beside it, in NAME.trials.json.
    trials
        How many settings to try. The first is the model as it is given.
    round_size
        Trials that are proposed together, and so can run at the same time.
    """
    validation.check(regressor.seed)
    check_count("--trials", trials)
    check_count("--round-size", round_size)
    import_extra("optuna", "neurovnn tune", "tune")
    check_output(out, force, options.inputs(*data) + regressor.inputs())
    cohort = options.load(*data)
    tell_of_volumes([cohort], volumes)
    path = check_writable(out, force)  # Now against the files that were found, before the search.
    trials_file = check_writable(evaluation.trials_path(path), overwrite=True)  # It may resume.
    result = evaluation.tune(
        cohort,
        regressor.chosen(),
        controls=controls,
        volumes=volumes,
        n_trials=trials,
        fixed=regressor.set_values().keys() & evaluation.SEARCHED,
        round_size=round_size,
        trials_file=trials_file,
        overwrite=force,
        random_state=regressor.seed,
        **validation.keywords(),
    )
    result.save(out, overwrite=force)
    print(f"{result}\nWrote {out}; give it to fit or evaluate with --settings.")
