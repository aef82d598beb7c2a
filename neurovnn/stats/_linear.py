"""One term's effect in a linear model, for many outcomes at once."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, stats
from statsmodels.stats.multitest import multipletests

ALPHA = 0.05
_FEWEST_DEGREES = 2
_NEGLIGIBLE = 1e-9


class Effect(NamedTuple):
    """Arrays have one value per outcome. `f` and `f_p` are the classical F test.

    `error` is the larger of the classical and the HC3 standard error. Patients are often fewer
    and more variable than controls, which fools the first; the second alone is too noisy in a
    small, skewed group for the far tail that a test over hundreds of regions needs.
    """

    estimate: np.ndarray
    error: np.ndarray
    df: float
    residual_sd: np.ndarray
    residual_df: int
    information: float

    @property
    def f(self) -> np.ndarray:
        return self.cohen_d**2 * self.information

    @property
    def f_p(self) -> np.ndarray:
        return stats.f.sf(self.f, 1, self.residual_df)

    @property
    def cohen_d(self) -> np.ndarray:
        return self.estimate / self.residual_sd

    def table(self, name: str) -> pd.DataFrame:
        """The estimate under `name`, its 95 % interval, and a two-sided p."""
        margin = stats.t.isf(ALPHA / 2, self.df) * self.error
        p = 2 * stats.t.sf(np.abs(self.estimate) / self.error, self.df)
        ends = {"lower": self.estimate - margin, "upper": self.estimate + margin}
        return pd.DataFrame({name: self.estimate} | ends | {"p": p})


def partial_effect(
    values: np.ndarray, term: np.ndarray, others: np.ndarray, weights: np.ndarray | None = None
) -> Effect | None:
    """Regress `values` (n,) or (n, n_outcomes) on `term` (n,) and `others` (n, n_columns).

    `others` holds any intercept, and may be rank deficient. The result is None if they determine
    `term`, or leave too few degrees of freedom.
    """
    root = np.ones(len(term)) if weights is None else np.sqrt(weights / weights.mean())
    basis = linalg.orth(others * root[:, None])
    x, y = term * root, values.reshape(len(term), -1) * root[:, None]
    whole = x @ x
    x, y = x - basis @ (basis.T @ x), y - basis @ (basis.T @ y)
    residual_df = len(x) - basis.shape[1] - 1
    if x @ x <= _NEGLIGIBLE * whole or residual_df < _FEWEST_DEGREES:
        return None
    influence = x / (x @ x)
    estimate = influence @ y
    squares = (y - np.outer(x, estimate)) ** 2
    # The floor keeps rounding noise in a constant outcome from being significant.
    variance = np.maximum(squares.sum(axis=0) / residual_df, _NEGLIGIBLE**2)
    classical = variance / (x @ x)
    leverage = (basis**2).sum(axis=1) + x * influence
    robust = (influence / np.maximum(1 - leverage, 1e-6)) ** 2 @ squares
    # Satterthwaite's approximation: a small group's variance rests on its own few people.
    df = min(residual_df, (influence @ influence) ** 2 / (influence**4).sum())
    error = np.sqrt(np.maximum(classical, robust))
    return Effect(estimate, error, df, np.sqrt(variance), residual_df, x @ x)


def corrected(p: np.ndarray | pd.Series, method: str) -> np.ndarray:
    """Adjust one family of p-values by "holm", "bonferroni" or "fdr". NaN is not a test."""
    adjusted = np.array(p, dtype=float)
    tested = ~np.isnan(adjusted)
    if tested.sum() > 1:
        name = "fdr_bh" if method == "fdr" else method
        adjusted[tested] = multipletests(adjusted[tested], method=name)[1]
    return adjusted


def stacked(parts: list[pd.DataFrame], columns: str) -> pd.DataFrame:
    """Rows from several tables under the named columns, which an empty result has too."""
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return table.reindex(columns=columns.split())
