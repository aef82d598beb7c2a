"""Searching a network's depth, widths, taps and learning rate with Optuna.

Trials are proposed in rounds, each from the rounds before it and its own seed. So the search is
the same on any number of workers, and whether or not it was killed and resumed.
"""

import hashlib
import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import clone

from neurovnn._messages import atomic_file, check_count, import_extra, track, warn
from neurovnn._version import __version__
from neurovnn.cohort import Cohort
from neurovnn.evaluation._baselines import make_baseline
from neurovnn.evaluation._splits import Sample, Split, predict_split
from neurovnn.evaluation._workers import Run
from neurovnn.exceptions import InputError, TrainingScansWarning
from neurovnn.models import describe_settings

SEARCHED = ("widths", "taps", "learning_rate")

_WIDTHS = (8, 16, 32, 64)
_RANDOM_TRIALS = 7

Trial = dict[str, Any]


@dataclass
class Record:
    """The finished trials by number, kept in a JSON file that is replaced after each."""

    path: Path
    header: dict[str, Any]
    trials: dict[int, Trial]

    @classmethod
    def open(cls, path: Path, header: dict[str, Any], restart: bool) -> "Record":
        """Resume the search that `header` describes. Another's file is replaced on `restart`."""
        saved = _read(path)
        changed = [key for key in header if saved.get(key) != header[key]]
        if not changed:
            return cls(path, header, {trial["number"]: trial for trial in saved["trials"]})
        if path.exists() and not restart:
            cause = f"is of a search with other {', '.join(changed)}" if saved else "is damaged"
            raise InputError(
                f"{path} {cause}, so it cannot be resumed. Choose another --out, or start again "
                "with --force."
            )
        return cls(path, header, {})

    def add(self, trial: Trial) -> None:
        self.trials[trial["number"]] = trial
        trials = [self.trials[number] for number in sorted(self.trials)]
        with atomic_file(self.path, overwrite=True) as scratch:
            scratch.write_text(json.dumps({"trials": trials} | self.header, indent=1) + "\n")


class Search:
    """One search. Trial 0 is `regressor` as it is, and the settings named in `fixed` stay so."""

    def __init__(
        self,
        cohort: Cohort,
        splits: list[Split],
        regressor: Any,
        fixed: Collection[str],
        round_size: int,
        seed: int,
    ) -> None:
        self.optuna = import_extra("optuna", "neurovnn tune", "tune")
        check_count("--round-size", round_size)
        if not set(SEARCHED) <= set(regressor.get_params()):
            raise InputError(
                f"{type(regressor).__name__} has no widths, taps and learning rate to search. "
                "Choose a network with --model."
            )
        if set(SEARCHED) <= set(fixed):
            raise InputError(f"--set fixes all of {', '.join(SEARCHED)}: nothing is left to tune.")
        self.sample, self.splits, self.regressor = Sample(cohort), splits, regressor
        self.fixed, self.round_size, self.seed = set(fixed) & set(SEARCHED), round_size, seed
        self.ages = cohort.participants["age"].to_numpy()

    def header(self) -> dict[str, Any]:
        """Everything that a trial's result depends on."""
        people = self.sample.people
        sensitive = people.filter(items=[getattr(self.regressor, "sensitive", "")])
        return {
            "version": __version__,
            "model": type(self.regressor).__name__,
            "settings": describe_settings(self.regressor),
            "fixed settings": sorted(self.fixed),
            "seed": self.seed,
            "round size": self.round_size,
            "folds": _digest(np.array([(s.train, s.test) for s in self.splits]).tobytes()),
            "covariates": _digest(self.ages.tobytes() + sensitive.to_csv(index=False).encode()),
            "scans": _scan_digests(self.sample.scans),
        }

    def run(self, record: Record, n_trials: int, run: Run) -> None:
        """Add to `record` each of the first `n_trials` that it lacks."""
        remaining = len(set(range(n_trials)) - set(record.trials))
        for trial in track(self._missing_trials(record, n_trials, run), "Trials", remaining):
            record.add(trial)

    def median_age_mae(self) -> float:
        median = make_baseline("median_age")
        return self._mae([predict_split(self.sample, median, split) for split in self.splits])

    def _missing_trials(self, record: Record, n_trials: int, run: Run) -> Iterator[Trial]:
        for first in range(0, n_trials, self.round_size):
            numbers = set(range(first, min(first + self.round_size, n_trials))) - set(record.trials)
            if numbers:
                proposed = self._propose([record.trials[n] for n in range(first)])
                yield from self._score([t for t in proposed if t["number"] in numbers], run)

    def _score(self, trials: list[Trial], run: Run) -> Iterator[Trial]:
        regressors = [clone(self.regressor).set_params(**trial["settings"]) for trial in trials]
        tasks = [(regressor, split) for regressor in regressors for split in self.splits]
        results: list[dict[int, Any]] = [{} for _ in trials]
        for position, result in run(_predict_or_fail, tasks):
            which, fold = divmod(position, len(self.splits))
            if isinstance(result, str) and trials[which]["number"] == 0:
                raise InputError(result)  # The user's own settings are at fault.
            results[which][fold] = result
            if len(results[which]) == len(self.splits):
                parts = [results[which][at] for at in range(len(self.splits))]
                if failures := [part for part in parts if isinstance(part, str)]:
                    yield trials[which] | {"mae": None, "failure": failures[0]}
                else:
                    yield trials[which] | {"mae": self._mae(parts)}

    def _mae(self, parts: list[np.ndarray]) -> float:
        ages = np.concatenate([self.ages[split.test] for split in self.splits])
        return float(np.abs(np.concatenate(parts) - ages).mean())

    def _propose(self, earlier: list[Trial]) -> list[Trial]:
        optuna, space, first = self.optuna, self._space(), len(earlier)
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=_RANDOM_TRIALS,
            constant_liar=True,  # keeps one round's trials apart
            seed=int(np.random.SeedSequence([self.seed, first]).generate_state(1)[0]),
        )
        study = optuna.create_study(sampler=sampler)
        optuna.logging.set_verbosity(verbosity)
        for trial in earlier[1:]:  # Trial 0 may lie outside the space.
            mae = np.inf if trial["mae"] is None else trial["mae"]
            study.add_trial(
                optuna.trial.create_trial(params=trial["point"], distributions=space, value=mae)
            )
        trials = []
        for number in range(first, first + self.round_size):
            point = study.ask(space).params if number else {}
            trials.append({"number": number, "point": point, "settings": self._settings(point)})
        return trials

    def _space(self) -> dict[str, Any]:
        kinds, space = self.optuna.distributions, {}
        if "widths" not in self.fixed:
            space["width_index"] = kinds.IntDistribution(0, len(_WIDTHS) - 1)
            if "taps" not in self.fixed or not np.ndim(self.regressor.taps):
                space["depth"] = kinds.IntDistribution(1, 3)
        if "taps" not in self.fixed:
            space["taps"] = kinds.IntDistribution(2, 5)
        if "learning_rate" not in self.fixed:
            space["learning_rate"] = kinds.FloatDistribution(0.002, 0.1, log=True)
        return space

    def _settings(self, point: dict[str, Any]) -> dict[str, Any]:
        start = describe_settings(self.regressor)
        settings = {name: point.get(name, start[name]) for name in SEARCHED}
        if "width_index" in point:
            depth = point.get("depth", len(start["widths"]))
            settings["widths"] = [_WIDTHS[point["width_index"]]] * depth
        if "learning_rate" in point:
            settings["learning_rate"] = float(f"{point['learning_rate']:.3g}")
        return settings


def record_path(settings_path: Path) -> Path:
    return settings_path.with_name(f"{settings_path.name.removesuffix('.json')}.trials.json")


def warn_if_tuned_on(settings_path: Path, cohort: Cohort) -> None:
    """Settings chosen on the scans that they are then scored on flatter the model."""
    tuned = set(_read(record_path(settings_path)).get("scans", []))
    if count := sum(digest in tuned for digest in _scan_digests(cohort.thickness.to_numpy())):
        warn(
            f"{settings_path} was tuned on {count} of these {len(cohort)} scans, so the "
            "regressor's accuracy here is optimistic. Publish a figure from other people.",
            TrainingScansWarning,
        )


def _predict_or_fail(sample: Sample, regressor: Any, split: Split) -> np.ndarray | str:
    try:
        return predict_split(sample, regressor, split)
    except InputError as error:  # as when a high rate diverges
        return str(error)


def _read(path: Path) -> dict[str, Any]:
    try:
        saved = json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return {}
    return saved if isinstance(saved, dict) and isinstance(saved.get("trials"), list) else {}


def _scan_digests(scans: np.ndarray) -> list[str]:
    return [_digest(row.tobytes()) for row in np.nan_to_num(scans).round(6)]


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()
