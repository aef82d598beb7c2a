"""Searching a network's depth, widths, taps and learning rate with Optuna.

Trials are proposed in rounds, each from the rounds before it and its own seed. So the search is
the same on any number of workers, and whether or not it was killed and resumed.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import mean_absolute_error

from neurovnn._messages import import_extra
from neurovnn._version import __version__
from neurovnn.evaluation._baselines import make_baseline
from neurovnn.evaluation._splits import Sample, Split, predict_split
from neurovnn.evaluation._trials import Trial
from neurovnn.evaluation._workers import Run
from neurovnn.exceptions import InputError
from neurovnn.models import describe_settings

SEARCHED = ("widths", "taps", "learning_rate")

_WIDTHS = (8, 16, 32, 64)
_RANDOM_TRIALS = 7


@dataclass
class Search:
    """One search. Trial 0 is `regressor` as it is, and the settings named in `fixed` stay so."""

    sample: Sample
    splits: list[Split]
    regressor: Any
    fixed: set[str]
    round_size: int
    seed: int

    def __post_init__(self) -> None:
        self.optuna = import_extra("optuna", "Tuning", "tune")
        self.ages = self.sample.people["age"].to_numpy()
        if not set(SEARCHED) <= set(self.regressor.get_params()):
            raise InputError(
                f"{type(self.regressor).__name__} has no widths, taps and learning rate to "
                "search. Choose a network, with --model on the command line."
            )
        if set(SEARCHED) <= self.fixed:
            raise InputError(
                f"--set (fixed= in Python) fixes all of {', '.join(SEARCHED)}: "
                "nothing is left to tune."
            )

    def conditions(self, scans: list[str], device: str) -> dict[str, Any]:
        sensitive = self.sample.people.filter(items=[getattr(self.regressor, "sensitive", "")])
        volumes = self.sample.scans[:, len(self.sample.atlas) :].round(6)
        return {
            "version": __version__,
            "model": type(self.regressor).__name__,
            "settings": describe_settings(self.regressor),
            "fixed_settings": sorted(self.fixed),
            "seed": self.seed,
            "round_size": self.round_size,
            "folds": _digest(np.array([(s.train, s.test) for s in self.splits]).tobytes()),
            "covariates": _digest(self.ages.tobytes() + sensitive.to_csv(index=False).encode()),
            "scans": sorted(scans),
            "device": device,
            "volumes": _digest(volumes.tobytes()) if volumes.size else "",
        }

    def baseline_mae(self, name: str) -> float:
        baseline = make_baseline(name)
        return self._mae([predict_split(self.sample, baseline, split) for split in self.splits])

    def missing_trials(self, done: dict[int, Trial], n_trials: int, run: Run) -> Iterator[Trial]:
        """Run those of the first `n_trials` that `done` lacks. The caller adds each to `done`."""
        for first in range(0, n_trials, self.round_size):
            missing = set(range(first, min(first + self.round_size, n_trials))) - set(done)
            if missing:
                proposed = self._propose([done[number] for number in range(first)])
                yield from self._score([each for each in proposed if each.number in missing], run)

    def _score(self, trials: list[Trial], run: Run) -> Iterator[Trial]:
        """Yield each trial with its result, as soon as all its folds are in."""
        regressors = [clone(self.regressor).set_params(**trial.settings) for trial in trials]
        results: list[dict[int, Any]] = [{} for _ in trials]
        for which, at, result in run(_predict_or_fail, regressors, self.splits):
            trial, by_split = trials[which], results[which]
            if isinstance(result, str) and trial.number == 0:
                raise InputError(result)  # The user's own settings are at fault.
            by_split[at] = result
            if len(by_split) == len(self.splits):
                parts = [by_split[at] for at in sorted(by_split)]
                failure = next((part for part in parts if isinstance(part, str)), None)
                yield replace(trial, mae=None if failure else self._mae(parts), failure=failure)

    def _mae(self, parts: list[np.ndarray]) -> float:
        ages = np.concatenate([self.ages[split.test] for split in self.splits])
        return float(mean_absolute_error(ages, np.concatenate(parts)))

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
            mae = np.inf if trial.mae is None else trial.mae
            study.add_trial(
                optuna.trial.create_trial(params=trial.point, distributions=space, value=mae)
            )
        trials = []
        for number in range(first, first + self.round_size):
            point = study.ask(space).params if number else {}
            trials.append(Trial(number, point, self._settings(point)))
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


def _predict_or_fail(sample: Sample, regressor: Any, split: Split) -> np.ndarray | str:
    """The test scans' ages, or the reason why there are none."""
    try:
        return predict_split(sample, regressor, split)
    except InputError as error:  # as when a high rate diverges
        return str(error)


def _digest(data: bytes) -> str:
    return hashlib.blake2b(data, digest_size=8).hexdigest()
