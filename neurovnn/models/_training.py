"""The settings that every network regressor has, and the recipe that they and the data give."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neurovnn._messages import check_choice, check_count, check_number
from neurovnn.exceptions import InputError
from neurovnn.models._target import TARGETS
from neurovnn.nn import Recipe, resolve_device

_USUAL_MEMBERS = 3


class Habits(NamedTuple):
    """How long a kind of network usually trains, and its share of the noise that suits ridge."""

    epochs: int = 40
    fewest_steps: int = 400
    most_steps: int = 8000
    noise_share: float = 0.3


@dataclass(kw_only=True, eq=False, repr=False)
class TrainingSettings:
    """The size of an ensemble and how it is trained. `VNNRegressor` explains each setting.

    A dataclass that adds its own settings gets the explicit constructor that scikit-learn needs.
    """

    widths: Sequence[int] = (16, 16)
    taps: int | Sequence[int] = 2
    n_members: int | None = None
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

    def members_each(self, n_ensembles: int = 1) -> int:
        """The members of each of so many ensembles whose mean is wanted."""
        return math.ceil(_USUAL_MEMBERS / n_ensembles) if self.n_members is None else self.n_members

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
        check_count("n_members", self.members_each())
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
        resolve_device(self.device, n_values=0)


def check_widths(widths: Sequence[int]) -> None:
    if np.ndim(widths) != 1 or not len(widths):
        raise InputError(f"widths must list each layer's channels; got {widths!r}.")
    for width in widths:
        check_count("Each of widths", width)


def choose_recipe(
    settings: TrainingSettings, n_scans: int, penalty: Callable[[], float], habits: Habits
) -> Recipe:
    """Let the data decide the epochs, weight decay and noise that the settings leave as None.

    For a linear model, input noise is a ridge penalty: its variance is the `penalty` for each scan.
    """
    steps = math.ceil(n_scans / settings.batch_size)
    enough = max(habits.epochs, min(habits.fewest_steps // steps, 100))
    epochs = settings.epochs or min(enough, max(habits.most_steps // steps, 5))
    usual_decay = 0.1 * min(1, 1000 / (steps * epochs))
    noise = settings.noise
    return Recipe(
        epochs=epochs,
        batch_size=settings.batch_size,
        learning_rate=settings.learning_rate,
        weight_decay=usual_decay if settings.weight_decay is None else settings.weight_decay,
        schedule=settings.schedule,
        loss=settings.loss,
        noise=min(habits.noise_share * math.sqrt(penalty()), 1.0) if noise is None else noise,
    )
