"""How much a fitted model's predictions owe to the particular sample behind its covariance."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.metrics import mean_absolute_error
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from neurovnn._messages import check_count, track
from neurovnn.brainage import BrainAgeModel, Scores
from neurovnn.cohort import Cohort, Label, nodes, select_controls, tell_left_out, with_volumes
from neurovnn.covariance import Gaussian
from neurovnn.exceptions import InputError

_FEWEST_SCANS, _N_SIZES = 5, 6
_PURPOSE = "the check of stability"


def check_stability(
    regressor: Any,
    X: Cohort | ArrayLike,
    X_test: Cohort | ArrayLike | None = None,
    y_test: ArrayLike | None = None,
    *,
    controls: Label | None = None,
    volumes: bool = False,
    sizes: Sequence[int] | None = None,
    n_draws: int = 10,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Re-estimate a fitted model's covariance from fewer scans, and see its predictions move.

    This is the check of the VNN tutorial's case study 1. The weights never change.

    Parameters
    ----------
    regressor : BrainAgeModel, or fitted regressor with `with_covariance`
    X : Cohort, or array of shape (n_scans, n_regions)
        The scans to draw from, without replacement; usually the training scans. Of a cohort, the
        controls are taken.
    X_test : Cohort, or array of shape (n_test_scans, n_regions), optional
        The scans to predict; by default those of `X`.
    y_test : array of shape (n_test_scans,), optional
        Their targets, if the scans are an array.
    controls : str, optional
        The controls' label, as in `BrainAgeModel.fit`.
    volumes : bool
        Whether a regressor reads a cohort's volumes too. A `BrainAgeModel` knows.
    sizes : sequence of int, optional
        How many scans to draw. By default six sizes, from 5 to all.
    n_draws : int
        Draws of each size.
    random_state : int, optional

    Returns
    -------
    DataFrame
        One row per draw: `n_scans`, `draw`, `change` (the mean absolute difference from the
        regressor's own predictions, in the target's units) and, given `y_test`, `mae`.

    References
    ----------
    Sihag, Mateos, McMillan and Ribeiro (2022). coVariance neural networks. NeurIPS.

    Examples
    --------
    >>> import numpy as np
    >>> import neurovnn as nv
    >>> X = np.random.default_rng(0).normal(size=(30, 4))
    >>> model = nv.PCARegressor(2).fit(X, X[:, 0])
    >>> draws = nv.check_stability(model, X, sizes=(5, 30), n_draws=1)
    >>> (draws["change"] > 1e-9).tolist()  # all 30 scans give the same covariance again
    [True, False]
    """
    if y_test is not None and isinstance(X if X_test is None else X_test, Cohort):
        raise InputError("y_test goes with an array of scans. For a cohort's MAE, use evaluate.")
    if isinstance(X, Cohort):
        X = _as_read(regressor, select_controls(X, controls, _PURPOSE), volumes)
    if isinstance(X_test, Cohort):
        X_test = _as_read(regressor, X_test, volumes)
    regressor = regressor.regressor_ if isinstance(regressor, BrainAgeModel) else regressor
    if not hasattr(regressor, "with_covariance"):
        raise InputError(
            f"{type(regressor).__name__} has no with_covariance, so its stability cannot be "
            "checked. Give a fitted VNN, or another regressor that has it."
        )
    check_count("n_draws", n_draws)
    pool = X if isinstance(X, pd.DataFrame) else check_array(X, ensure_min_samples=2)
    if sizes is None:
        spaced = np.geomspace(min(_FEWEST_SCANS, len(pool)), len(pool), _N_SIZES)
        sizes = np.unique(spaced.round().astype(int)).tolist()
    for size in sizes:
        check_count("Each of sizes", size, minimum=2)
        if size > len(pool):
            raise InputError(f"sizes asks for {size} scans, but X has only {len(pool)}.")
    tested = pool if X_test is None else X_test
    check_consistent_length(tested, y_test)
    truth = None if y_test is None else column_or_1d(check_array(y_test, ensure_2d=False))
    own, rng = regressor.predict(tested), np.random.default_rng(random_state)
    draws = [(size, draw) for size in sizes for draw in range(n_draws)]
    rows = []
    for size, draw in track(draws, "Checking stability", len(draws)):
        scans = pool.take(rng.choice(len(pool), size, replace=False), axis=0)
        predicted = regressor.with_covariance(scans).predict(tested)
        row = {"n_scans": size, "draw": draw, "change": mean_absolute_error(own, predicted)}
        if truth is not None:
            row["mae"] = mean_absolute_error(truth, predicted)
        rows.append(row)
    return pd.DataFrame(rows)


def _as_read(model: Any, cohort: Cohort, volumes: bool) -> np.ndarray | pd.DataFrame:
    """The scans as the regressor gets them, with missing values filled in."""
    if not isinstance(model, BrainAgeModel):
        scans = nodes(with_volumes(cohort, _PURPOSE) if volumes else cohort, volumes)
        scans = Gaussian.fit(scans).fill(scans)
        if volumes or not hasattr(model, "feature_names_in_"):
            return scans
        return pd.DataFrame(scans, columns=cohort.thickness.columns)
    home = model.fitted.route.home
    if not cohort.atlas == model.atlas == home:
        raise InputError(
            f"The model's covariance is on {home.name}. Give scans on that atlas, and the model as "
            "it was before any transfer."
        )
    scores = Scores(model.fitted, cohort)
    if (withheld := scores.no_age != "").all():
        raise InputError(f"No scan can be used for {_PURPOSE}: {scores.no_age[0]}.")
    tell_left_out(cohort.thickness.index[withheld], "no age from the model", _PURPOSE)
    return scores.scans[~withheld]
