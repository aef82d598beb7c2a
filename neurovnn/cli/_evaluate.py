"""`neurovnn evaluate` and `neurovnn tune`."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cyclopts import Parameter

from neurovnn._messages import atomic_file, check_count, check_writable, import_extra
from neurovnn.cli._data import DEFAULT_DATA_OPTIONS, DataOptions, Force, parse_pairs
from neurovnn.cli._settings import DEFAULT_MODEL_OPTIONS, Controls, ModelOptions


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


DEFAULT_FOLD_OPTIONS = FoldOptions()


def evaluate(
    *data: Path,
    out: Path | None = None,
    controls: Controls = None,
    baselines: str = "median_age,ridge,pca,svr",
    force: Force = False,
    validation: FoldOptions = DEFAULT_FOLD_OPTIONS,
    options: DataOptions = DEFAULT_DATA_OPTIONS,
    regressor: ModelOptions = DEFAULT_MODEL_OPTIONS,
) -> None:
    """Cross-validate a model on healthy controls, beside baselines.

    Parameters
    ----------
    data
        Thickness files or folders.
    out
        A folder for the summary, the errors by site and the out-of-fold predictions.
    baselines
        What to run on the same folds, separated by commas.
    """
    validation.check(regressor.seed)
    if out is not None:
        check_writable(out, force, folder=True)
    cohort = options.load(*data)

    from neurovnn import evaluation
    from neurovnn.evaluation import warn_if_tuned_on

    estimator = regressor.build()
    if regressor.settings is not None:
        warn_if_tuned_on(regressor.settings, cohort)
    result = evaluation.evaluate(
        cohort,
        estimator,
        controls=controls,
        scheme=validation.scheme,
        n_folds=validation.folds,
        n_repeats=validation.repeats,
        baselines=baselines.replace(",", " ").split(),
        n_jobs=validation.jobs,
        scheduler=validation.scheduler,
        random_state=regressor.seed,
    )
    if out is not None:
        result.save(out, overwrite=force)
    print(result)
    if out is not None:
        print(f"\nWrote summary.csv, sites.csv, predictions.csv and evaluation.json to {out}.")


def tune(
    *data: Path,
    out: Path,
    controls: Controls = None,
    trials: int = 32,
    round_size: int = 8,
    force: Force = False,
    validation: FoldOptions = DEFAULT_FOLD_OPTIONS,
    options: DataOptions = DEFAULT_DATA_OPTIONS,
    regressor: ModelOptions = DEFAULT_MODEL_OPTIONS,
) -> None:
    """Search a network's depth, widths, taps and learning rate.

    If the search is stopped, the same command resumes it. What --set names is not searched.

    Parameters
    ----------
    data
        Thickness files or folders.
    out
        The JSON file of settings, for --settings. The trials go beside it, in NAME.trials.json.
    trials
        How many settings to try. The first is the model as it is given.
    round_size
        Trials that are proposed together, and so can run at the same time.
    """
    validation.check(regressor.seed)
    check_count("--trials", trials)
    out = check_writable(out, force)
    import_extra("optuna", "neurovnn tune", "tune")
    cohort = options.load(*data)

    from neurovnn.evaluation import Record, Search, open_workers, record_path, split_controls

    design = (validation.scheme, validation.folds, validation.repeats, regressor.seed)
    cohort, splits = split_controls(cohort, controls, "the search", *design)
    fixed = [key.replace("-", "_") for key in parse_pairs("--set", regressor.set)]
    search = Search(cohort, splits, regressor.build(), fixed, round_size, regressor.seed)
    path = check_writable(record_path(out), overwrite=True)
    record = Record.open(path, search.header(), restart=force)
    if record.trials:
        print(f"Resuming from {path}, with {len(record.trials)} trials done.", flush=True)
    with open_workers(search.sample, validation.jobs, validation.scheduler) as run:
        search.run(record, trials, run)

    finished = [record.trials[n] for n in range(trials) if record.trials[n]["mae"] is not None]
    best = min(finished, key=lambda trial: trial["mae"])
    name, given = regressor.chosen()
    given.pop("device", None)  # It belongs to the machine.
    with atomic_file(out, force) as scratch:
        scratch.write_text(json.dumps({"model": name} | given | best["settings"], indent=2) + "\n")
    kind = "simulated scans" if cohort.simulated else "scans"
    failed = f" ({trials - len(finished)} failed)" if len(finished) < trials else ""
    print(
        f"{trials} trials{failed} on {len(cohort)} {kind}. Out-of-fold MAE in years:\n"
        f"  best        {_describe(best)}\n"
        f"  as given    {_describe(finished[0])}\n"
        f"  median age  {search.median_age_mae():5.2f}\n"
        "The best was chosen on these folds, so its MAE is optimistic and is not for publishing.\n"
        f"Wrote {out}; give it to fit or evaluate with --settings."
    )


def _describe(trial: dict[str, Any]) -> str:
    settings = ", ".join(f"{name} {value}" for name, value in trial["settings"].items())
    return f"{trial['mae']:5.2f}  {settings}"
