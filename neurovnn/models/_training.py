"""The settings that every network regressor has, and the recipe that they and the data give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from neurovnn._messages import check_choice, check_count, check_number
from neurovnn.exceptions import InputError
from neurovnn.models._folds import first_scans
from neurovnn.models._target import TARGETS
from neurovnn.nn import Recipe, resolve_device

_USUAL_EPOCHS = 40
_FEWEST_STEPS, _MOST_STEPS = 400, 8000
_NOISE_PER_RIDGE_NOISE = 0.3
_MOST_RIDGE_SCANS = 2000
_RIDGE_PENALTIES = np.logspace(0, 6, 37)


@dataclass(kw_only=True, eq=False, repr=False)
class TrainingSettings:
    """The size of an ensemble and how it is trained. `VNNRegressor` explains each setting.

    A dataclass that adds its own settings gets the explicit constructor that scikit-learn needs.
    """

    widths: Sequence[int] = (16, 16)
    taps: int | Sequence[int] = 2
    n_members: int = 3
    epochs: int | None = None
    batch_size: int = 32
    device: str = "auto"
    random_state: int | np.random.RandomState | None = None
    learning_rate: float = 0.04
    weight_decay: float | None = None
    noise: float | None = None
    target: str = "spread"
    loss: str = "huber"
    schedule: str = "one_cycle"

    def _layer_taps(self) -> list[int]:
        return np.broadcast_to(self.taps, len(self.widths)).tolist()

    def _check_settings(self) -> None:
        check_widths(self.widths)
        if np.ndim(self.taps) and np.shape(self.taps) != np.shape(self.widths):
            raise InputError(
                f"taps must be one number, or one for each of the {len(self.widths)} layers in "
                f"widths; got {self.taps!r}."
            )
        for n_taps in self._layer_taps():
            check_count("Each of taps", n_taps)
        check_count("n_members", self.n_members)
        check_count("batch_size", self.batch_size)
        check_number("learning_rate", self.learning_rate)
        check_choice("target", self.target, TARGETS)
        check_choice("loss", self.loss, ("huber", "mse"))
        check_choice("schedule", self.schedule, ("one_cycle", "constant"))
        if self.epochs is not None:
            check_count("epochs", self.epochs)
        for name in ("weight_decay", "noise"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name))
        resolve_device(self.device)


def check_widths(widths: Sequence[int]) -> None:
    if np.ndim(widths) != 1 or not len(widths):
        raise InputError(f"widths must list each layer's channels; got {widths!r}.")
    for width in widths:
        check_count("Each of widths", width)


def choose_recipe(
    settings: TrainingSettings, scores: np.ndarray, target: np.ndarray, groups: ArrayLike | None
) -> Recipe:
    """Let the data decide the epochs, weight decay and noise that the settings leave as None."""
    steps = math.ceil(len(scores) / settings.batch_size)
    enough = max(_USUAL_EPOCHS, min(_FEWEST_STEPS // steps, 100))
    epochs = settings.epochs or min(enough, max(_MOST_STEPS // steps, 5))
    usual_decay = 0.1 * min(1, 1000 / (steps * epochs))
    return Recipe(
        epochs=epochs,
        batch_size=settings.batch_size,
        learning_rate=settings.learning_rate,
        weight_decay=usual_decay if settings.weight_decay is None else settings.weight_decay,
        schedule=settings.schedule,
        loss=settings.loss,
        noise=_ridge_noise(scores, target, groups) if settings.noise is None else settings.noise,
    )


def _ridge_noise(scores: np.ndarray, target: np.ndarray, groups: ArrayLike | None) -> float:
    """Size the input noise: for a linear model, noise of variance alpha / n is a ridge penalty."""
    rows = np.sort(first_scans(groups, len(scores)))
    if len(rows) < 3:
        return 0.0
    some_rows = rows[:: math.ceil(len(rows) / _MOST_RIDGE_SCANS)]
    alpha = _best_ridge_penalty(scores[some_rows], target[some_rows])
    return min(_NOISE_PER_RIDGE_NOISE * math.sqrt(alpha / len(rows)), 1.0)


def _best_ridge_penalty(scores: np.ndarray, target: np.ndarray) -> float:
    """RidgeCV's leave-one-out choice. All penalties at once is ten times faster than its loop."""
    centred, target = scores - scores.mean(axis=0), target - target.mean()
    if len(centred) > centred.shape[1]:
        variances, axes = np.linalg.eigh(centred.T @ centred)
        components = centred @ axes
    else:
        variances, directions = np.linalg.eigh(centred @ centred.T)
        components = directions * np.sqrt(variances.clip(0))
    weights = 1 / (variances[:, None] + _RIDGE_PENALTIES)
    residuals = target[:, None] - components * (target @ components) @ weights
    leverages = components**2 @ weights + 1 / len(target)
    return float(_RIDGE_PENALTIES[((residuals / (1 - leverages)) ** 2).sum(axis=0).argmin()])
