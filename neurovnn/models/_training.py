"""The settings that every network regressor has, and the recipe that they and the data give."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from neurovnn._messages import check_count
from neurovnn.exceptions import InputError
from neurovnn.models._settings import checked, choice, count, number
from neurovnn.nn import Recipe, resolve_device

_USUAL_MEMBERS = 3


class Habits(NamedTuple):
    """How long a kind of network usually trains, and its share of the noise that suits ridge."""

    epochs: int = 40
    fewest_steps: int = 400
    most_steps: int = 8000
    noise_share: float = 0.3
    # In one layer's output. On a CPU, batching more members than the cache holds only slows a step.
    cached_values: int = 2**18


def check_widths(name: str, widths: Sequence[int]) -> None:
    if np.ndim(widths) != 1 or not len(widths):
        raise InputError(f"{name} must list each layer's channels; got {widths!r}.")
    for width in widths:
        check_count(f"Each of {name}", width)


def check_device(_: str, device: str) -> None:
    resolve_device(device, n_values=0)


@dataclass(kw_only=True, eq=False, repr=False)
class TrainingSettings:
    """The size of an ensemble and how it is trained. `VNNRegressor` explains each setting.

    A dataclass that adds its own settings gets the explicit constructor that scikit-learn needs.
    """

    widths: Sequence[int] = checked((16, 16), check_widths)
    taps: int | Sequence[int] = 2
    n_members: int | None = count(None)
    epochs: int | None = count(None)
    batch_size: int = count(32)
    device: str = checked("auto", check_device)
    random_state: int | np.random.RandomState | None = None
    learning_rate: float = number(0.04)
    weight_decay: float | None = number(None)
    noise: float | None = number(None)
    target: str = choice("spread", "standard", "raw")
    loss: str = choice("huber", "mse")
    schedule: str = choice("one_cycle", "constant")

    @property
    def habits(self) -> Habits:
        return Habits()

    def members_each(self, n_ensembles: int = 1) -> int:
        """The members of each of so many ensembles whose mean is wanted."""
        return math.ceil(_USUAL_MEMBERS / n_ensembles) if self.n_members is None else self.n_members

    def _layer_taps(self) -> list[int]:
        return np.broadcast_to(self.taps, len(self.widths)).tolist()

    def _check_taps(self) -> None:
        if np.ndim(self.taps) and np.shape(self.taps) != np.shape(self.widths):
            raise InputError(
                f"taps must be one number, or one for each of the {len(self.widths)} layers in "
                f"widths; got {self.taps!r}."
            )
        for n_taps in self._layer_taps():
            check_count("Each of taps", n_taps)

    def _recipe(self, n_scans: int, penalty: Callable[[], float]) -> Recipe:
        """Let the data decide the epochs, weight decay and noise that are None.

        For a linear model, input noise is a ridge penalty: its variance is each scan's `penalty`.
        """
        steps, habits = math.ceil(n_scans / self.batch_size), self.habits
        enough = max(habits.epochs, min(habits.fewest_steps // steps, 100))
        epochs = self.epochs or min(enough, max(habits.most_steps // steps, 5))
        usual_decay = 0.1 * min(1, 1000 / (steps * epochs))
        noise = self.noise
        if noise is None:
            noise = min(habits.noise_share * math.sqrt(penalty()), 1.0)
        return Recipe(
            epochs=epochs,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            weight_decay=usual_decay if self.weight_decay is None else self.weight_decay,
            schedule=self.schedule,
            loss=self.loss,
            noise=noise,
        )
