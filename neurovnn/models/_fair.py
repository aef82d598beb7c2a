"""The VNN that evens out its error between groups."""

from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from neurovnn._messages import some, warn
from neurovnn.covariance import balanced_covariance, debiased_covariance, scale_spectrum
from neurovnn.exceptions import DataWarning, InputError
from neurovnn.models._ensemble import train_ensembles
from neurovnn.models._layers import CovarianceVNN
from neurovnn.models._settings import choice, number
from neurovnn.nn import FairObjective


@dataclass(eq=False, repr=False)
class FairVNNRegressor(CovarianceVNN):
    """A VNN on a less group-dependent covariance, trained to give groups like errors.

    It follows summaries of arXiv 2409.08558 and is no exact reproduction. The objective is our
    own: ``task_weight * loss + (1 - task_weight) * gap``, where the gap is the absolute difference
    between two groups' training losses, averaged over pairs of groups; below the mean loss it
    counts quadratically, as in Huber's loss. A gap can also close by the better-served group
    getting worse, so compare held-out errors by group with `VNNRegressor`'s.
    Groups are needed only to fit, and are not kept.

    Parameters
    ----------
    sensitive : str
        The participants column from which `BrainAgeModel` takes the groups.
    covariance : {"debiased", "balanced", "sample"}
        "debiased" removes differences between the groups' means. "balanced", for two groups, is
        ``balance * C + (1 - balance) * (C_smaller - C_larger)`` less its negative eigenvalues.
    beta : float
        The strength of "debiased"; 0 is the sample covariance.
    balance : float
        From 0 to 1; 1 is the sample covariance.
    task_weight : float
        From 0 to 1; 1 is ordinary training.
    target : {"standard", "spread", "raw"}
        As in `VNNRegressor`, but by default "standard", on which like losses are like errors in
        years whatever the groups' ages.
    widths, taps, region_bias, n_members, epochs, batch_size, device, random_state
        As in `VNNRegressor`.
    learning_rate, weight_decay, noise, readout, loss, schedule
        As in `VNNRegressor`.

    Attributes
    ----------
    covariance_ : ndarray of shape (n_regions, n_regions)
        The matrix that the filters use, with top eigenvalue 1.

    References
    ----------
    Cavallo, Navarro, Segarra and Isufi (2024). Fair covariance neural networks. arXiv 2409.08558.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> model = FairVNNRegressor(epochs=1).fit(X, X[:, 0], sensitive=["F", "M"] * 15)
    >>> model.predict(X).shape
    (30,)
    """

    sensitive: str = "sex"
    _: KW_ONLY
    covariance: str = choice("debiased", "balanced", "sample")
    beta: float = number(1.0)
    balance: float = number(0.5, high=1)
    task_weight: float = number(0.5, high=1)
    target: str = choice("standard", "spread", "raw")

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        sensitive: ArrayLike | None = None,
    ) -> Self:
        """Standardise, estimate the fair matrix and train.

        Parameters
        ----------
        X : array of shape (n_scans, n_regions)
        y : array of shape (n_scans,)
        groups : array of shape (n_scans,), optional
            The person behind each scan.
        sensitive : array of shape (n_scans,)
            Each scan's group, such as its sex or site. Without two groups there is nothing to
            even out: the fit warns, and is an ordinary VNN's.

        Returns
        -------
        self
        """
        data = self._start_fit(X, y, groups)
        codes, plan = self._number_groups(sensitive, len(data.scores)), self._plan(data)
        if codes.any():
            if self.covariance == "balanced":
                self.graph_ = scale_spectrum(balanced_covariance(data.scores, codes, self.balance))
            elif self.covariance == "debiased":
                self.graph_ = scale_spectrum(debiased_covariance(data.scores, codes, self.beta))
            group_of_scan = torch.tensor(codes, device=plan.inputs.device)
            plan = plan._replace(objective=partial(FairObjective, group_of_scan, self.task_weight))
        (self.weights_,) = train_ensembles(self, [plan])
        return self

    def _number_groups(self, sensitive: ArrayLike | None, n_scans: int) -> np.ndarray:
        labels = np.zeros(n_scans) if sensitive is None else np.asarray(sensitive, dtype=object)
        if labels.shape != (n_scans,):
            raise InputError(
                f"sensitive must give one group for each of the {n_scans} scans; got shape "
                f"{labels.shape}."
            )
        codes, names = pd.factorize(labels)
        place = f"FairVNNRegressor's groups ({self.sensitive})"
        if (codes < 0).any():
            raise InputError(
                f"{place} are missing for {np.sum(codes < 0)} of {n_scans} scans. Fill them in, or "
                "leave those scans out."
            )
        counts = np.bincount(codes)
        if len(names) == 1:
            cause = "were not given as fit(..., sensitive=)" if sensitive is None else "are all one"
            warn(f"{place} {cause}, so this is an ordinary VNN.", DataWarning)
        elif counts.min() < 2:
            raise InputError(
                f"{place} need two scans each, and {some(names[counts < 2])} have one. Merge small "
                "groups, or cut a continuous column into bands."
            )
        elif self.covariance == "balanced" and len(names) > 2:
            raise InputError(
                f"{place} number {len(names)}, and covariance='balanced' compares two. Use "
                "covariance='debiased'."
            )
        return codes

    def _check_settings(self) -> None:
        super()._check_settings()
        if not isinstance(self.sensitive, str):
            raise InputError("sensitive must name a participants column; give the groups to fit.")

    def _why_graph_is_fixed(self) -> str | None:
        reason = f"the {self.covariance} covariance needs each scan's group"
        return None if self.covariance == "sample" else reason
