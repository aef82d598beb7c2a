"""The VNN that evens out its error between groups."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import ArrayLike

from neurovnn._messages import check_choice, check_number, some, warn
from neurovnn.covariance import (
    balanced_covariance,
    debiased_covariance,
    estimate_covariance,
    scale_spectrum,
)
from neurovnn.exceptions import DataWarning, InputError
from neurovnn.models._ensemble import train_ensemble
from neurovnn.models._graphs import CovarianceGraph, ReplaceableGraph, copy_with, fixed_graph_error
from neurovnn.models._layers import VNNLayers
from neurovnn.nn import VNN, FairObjective


@dataclass(eq=False, repr=False)
class FairVNNRegressor(VNNLayers, CovarianceGraph, ReplaceableGraph):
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
    covariance: str = "debiased"
    beta: float = 1.0
    balance: float = 0.5
    task_weight: float = 0.5
    target: str = "standard"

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
        scores, target = self._start_fit(X, y, groups)
        codes = self._number_groups(sensitive, len(scores))
        if not codes.any() or self.covariance == "sample":
            self.graph_ = estimate_covariance(scores)
        elif self.covariance == "balanced":
            self.graph_ = scale_spectrum(balanced_covariance(scores, codes, self.balance))
        else:
            self.graph_ = scale_spectrum(debiased_covariance(scores, codes, self.beta))
        task = self._plan_training(scores, target, groups)
        group_of_scan = torch.tensor(codes, device=task.inputs.device)
        task_weight = self.task_weight if codes.any() else 1.0

        def train(network: VNN, seeds: Sequence[int]) -> None:
            fair = FairObjective(group_of_scan, task_weight, len(seeds))
            task.trainer(network, seeds, fair).run()

        self.weights_ = train_ensemble(self, self._build_network, task, train)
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
        check_choice("covariance", self.covariance, ("debiased", "balanced", "sample"))
        check_number("beta", self.beta)
        check_number("balance", self.balance, high=1)
        check_number("task_weight", self.task_weight, high=1)

    def _with_graph_of(self, scores: np.ndarray) -> Self:
        if self.covariance != "sample":
            reason = f"the {self.covariance} covariance needs each scan's group"
            raise fixed_graph_error(self, reason)
        return copy_with(self, graph_=estimate_covariance(scores))
