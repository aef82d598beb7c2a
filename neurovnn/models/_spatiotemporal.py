"""The spatiotemporal VNN as a streaming forecaster."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from neurovnn._messages import check_number
from neurovnn.covariance import OnlineCovariance
from neurovnn.exceptions import InputError
from neurovnn.models._base import Standardising
from neurovnn.models._ensemble import draw_seeds, finite_array
from neurovnn.models._settings import checked, count, number
from neurovnn.models._training import check_device, check_widths
from neurovnn.nn import Recipe, SpatiotemporalNetwork, Trainer, resolve_device

_MOST_TRAINING_VALUES = 2**29  # 2 GB: `fit` holds the covariance of every moment


class _Moment(NamedTuple):
    """All that is known at one time: the latest standardised observations, and the covariance."""

    recent: np.ndarray
    online: OnlineCovariance

    def advance(self, scores: np.ndarray) -> "_Moment":
        return _Moment(np.vstack([self.recent[1:], scores]), self.online.update(scores))

    def example(self) -> np.ndarray:
        return np.vstack([self.recent, self.online.scaled()])


@dataclass(eq=False, repr=False)
class SpatiotemporalVNN(Standardising):
    """Forecasts a multivariate series with covariance filters over its recent past.

    The covariance follows the series, and `partial_fit` lets the weights follow too (Cavallo,
    Sabbaqi and Isufi, ECML PKDD 2024). A forecast uses nothing later than the row at which it is
    issued. Our own choices: Adam trains it, on a one-cycle schedule in `fit`; the last epoch's
    weights are kept; and the covariance starts as the identity.

    Parameters
    ----------
    widths : sequence of int
        Channels of each layer. An MLP shared by the regions turns the last into a forecast.
    taps : int
        Filter taps on the covariance.
    window : int
        Lags that each layer sees. A forecast rests on ``len(widths) * (window - 1) + 1`` rows.
    horizon : int
        How many steps ahead to forecast.
    forgetting : float or None
        The weight of each new observation in the covariance. None weighs all alike, for a
        stationary series.
    epochs, batch_size : int
    learning_rate : float
        The peak rate in `fit`.
    online_learning_rate : float
        The rate in `partial_fit`. At 0 only the covariance follows the series.
    device : {"auto", "cpu", "cuda", "cuda:N", "mps"}
        Where `fit` trains. One row at a time is no work for a GPU, so the rest runs on the CPU.
    random_state : int, optional

    Attributes
    ----------
    mean_, scale_ : ndarray of shape (n_regions,)
        The standardisation, from the series given to `fit`.
    covariance_ : ndarray of shape (n_regions, n_regions)
        The present covariance of the standardised series. Filters divide it by its trace.

    References
    ----------
    Cavallo, Sabbaqi and Isufi (2024). Spatiotemporal covariance neural networks. ECML PKDD.

    Examples
    --------
    >>> import numpy as np
    >>> series = np.sin(np.arange(30)[:, None] / 3 + np.arange(4))
    >>> model = SpatiotemporalVNN(epochs=1).fit(series[:28])
    >>> model.partial_fit(series[28:]).forecast().shape
    (4,)
    """

    widths: Sequence[int] = checked((8, 8), check_widths)
    _: KW_ONLY
    taps: int = count(2)
    window: int = count(5)
    horizon: int = count(1)
    forgetting: float | None = number(0.01, high=1)
    epochs: int = count(20)
    batch_size: int = count(32)
    learning_rate: float = number(0.01)
    online_learning_rate: float = number(0.0003)
    device: str = checked("auto", check_device)
    random_state: int | np.random.RandomState | None = None

    _fitted_last = "_stream"

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Train on a series.

        Parameters
        ----------
        X : array of shape (n_times, n_regions)
            The series, oldest row first.
        y : ignored

        Returns
        -------
        self
        """
        self._check_settings()
        series = self._validate(X, ensure_min_samples=2)
        seeds = draw_seeds(self.random_state, 1)
        network = SpatiotemporalNetwork(self.widths, self.taps, self.window, seeds[0])
        (n_times, n_regions), reach = series.shape, network.reach
        self._check_length(n_times, n_regions, reach)
        scores = self._fit_scaling(series)
        online = OnlineCovariance(np.zeros(n_regions), np.eye(n_regions), 0, self.forgetting)
        moment = _Moment(np.zeros((reach, n_regions)), online)
        examples = np.empty((n_times, reach + n_regions, n_regions), np.float32)
        for time, row in enumerate(scores):
            moment = moment.advance(row)
            examples[time] = moment.example()

        device = resolve_device(self.device)
        inputs = torch.from_numpy(examples[reach - 1 : -self.horizon])
        targets = torch.from_numpy(scores[reach - 1 + self.horizon :]).float()
        recipe = Recipe(self.epochs, self.batch_size, self.learning_rate, schedule="one_cycle")
        network.to(device, torch.float32)
        Trainer(network, inputs.to(device), targets.to(device), recipe, seeds).run()
        one_example = inputs[:1].clone(), targets[:1].clone()
        self._stream = Trainer(network.cpu(), *one_example, Recipe(1, 1, 0.0), seeds)
        # The examples whose targets have not been observed yet, oldest first.
        self._waiting, self._moment = list(examples[-self.horizon :].copy()), moment
        self.forecast()  # refuses if training diverged
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Observe the series' next rows, with one training step each; if unfitted, `fit`.

        A step learns from the forecast that was issued `horizon` rows before.

        Parameters
        ----------
        X : array of shape (n_times, n_regions)
            The rows that follow the last one observed, oldest first.
        y : ignored

        Returns
        -------
        self
        """
        if not hasattr(self, "_stream"):
            return self.fit(X)
        check_number("online_learning_rate", self.online_learning_rate)
        self._stream.recipe = Recipe(1, 1, self.online_learning_rate)
        for row in self._standardise(self._new_scans(X)):
            self._moment = self._moment.advance(row)
            self._waiting.append(self._moment.example())
            self._stream.inputs[0] = torch.from_numpy(self._waiting.pop(0))
            self._stream.targets[0] = torch.from_numpy(row)
            self._stream.run()
        return self

    def forecast(self) -> np.ndarray:
        """Forecast the row `horizon` steps after the last one observed.

        Returns
        -------
        ndarray of shape (n_regions,)
        """
        check_is_fitted(self, "_stream")
        return self._forecast(self._moment)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Forecast from each of the series' next rows, leaving the model as it is.

        The covariance follows `X`; the weights do not.

        Parameters
        ----------
        X : array of shape (n_times, n_regions)
            The rows that follow the last one observed, oldest first.

        Returns
        -------
        ndarray of shape (n_times, n_regions)
            Row t is the forecast of ``X[t + horizon]`` from ``X[: t + 1]``.
        """
        scores, forecasts = self._standardise(self._new_scans(X)), []
        moment = self._moment
        for row in scores:
            moment = moment.advance(row)
            forecasts.append(self._forecast(moment))
        return np.array(forecasts)

    @property
    def covariance_(self) -> np.ndarray:
        return self._moment.online.covariance

    @torch.no_grad()
    def _forecast(self, moment: _Moment) -> np.ndarray:
        example = self._stream.inputs.new_tensor(moment.example())
        scores = finite_array(self._stream.network(example[None, None]))[0, 0]
        return scores * self.scale_ + self.mean_

    def _check_length(self, n_times: int, n_regions: int, reach: int) -> None:
        if n_times < reach + self.horizon:
            raise InputError(
                f"The series has {n_times} rows, and these widths, window and horizon need at "
                f"least {reach + self.horizon} for one training example."
            )
        if n_times > (most := _MOST_TRAINING_VALUES // ((reach + n_regions) * n_regions)):
            raise InputError(
                f"With {n_regions} regions, fit takes at most {most} rows (2 GB); got {n_times}. "
                "Fit on the first rows, and give the rest to partial_fit."
            )
