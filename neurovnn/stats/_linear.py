"""One term's effect in a linear model, for many outcomes at once."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse, stats

ALPHA = 0.05
_FEWEST_DEGREES = 2
_NEGLIGIBLE = 1e-9


class Effect(NamedTuple):
    """Arrays have one value per outcome. `f` and `f_p` are the classical F test.

    `error` is the larger of the classical and the HC3 standard error. Patients are often fewer
    and more variable than controls, which fools the first; the second alone is too noisy in a
    small, skewed group for the far tail that a test over hundreds of regions needs.
    With relatives, the second leaves out a family at a time (CR3).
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

    def d_limits(self) -> tuple[np.ndarray, np.ndarray]:
        d = self.cohen_d
        error = np.hypot(self.error / self.residual_sd, d / np.sqrt(2 * self.residual_df))
        margin = stats.t.isf(ALPHA / 2, self.df) * error
        return d - margin, d + margin

    def table(self, name: str) -> pd.DataFrame:
        """The estimate under `name`, its 95 % interval, and a two-sided p."""
        margin = stats.t.isf(ALPHA / 2, self.df) * self.error
        p = 2 * stats.t.sf(np.abs(self.estimate) / self.error, self.df)
        ends = {"lower": self.estimate - margin, "upper": self.estimate + margin}
        return pd.DataFrame({name: self.estimate} | ends | {"p": p})


class Projection:
    """A regression on `term` (n,) and `others` (n, n_columns), ready for any outcomes.

    `others` holds any intercept, and may be rank deficient. The model is not `estimable` if they
    determine `term`, or leave too few degrees of freedom. `families` numbers the rows that are not
    independent.
    """

    def __init__(
        self,
        term: np.ndarray,
        others: np.ndarray,
        weights: np.ndarray | None = None,
        families: np.ndarray | None = None,
    ) -> None:
        root = np.ones(len(term)) if weights is None else np.sqrt(weights / weights.mean())
        self._root, self._term = root[:, None], term
        self._basis = basis = linalg.orth(others * self._root, rcond=_NEGLIGIBLE)
        self._x = x = self.reduced(term)[:, 0]
        self._residual_df = len(x) - basis.shape[1] - 1
        self.estimable = bool(
            x @ x > _NEGLIGIBLE * (term**2 @ root**2) and self._residual_df >= _FEWEST_DEGREES
        )
        self.information = float(x @ x) if self.estimable else 0.0
        if self.estimable:
            self._influence = influence = x / self.information
            self._families = families = np.arange(len(x)) if families is None else families
            hat = np.column_stack([basis, x / np.sqrt(self.information)])
            entries = _left_out(influence, hat, families), (families, np.arange(len(x)))
            self._robust = sparse.csr_array(entries)
            # Satterthwaite's approximation: a small group's variance rests on its own few people.
            shares = np.bincount(families, influence**2)
            self._df = min(self._residual_df, shares.sum() ** 2 / (shares @ shares))

    def reduced(self, values: np.ndarray) -> np.ndarray:
        """Weighted residuals of the model without `term`, shape (n, n_outcomes)."""
        return self._less_others(values.reshape(len(self._root), -1) * self._root)

    def effect(self, values: np.ndarray) -> Effect:
        return self._effect(self.reduced(values))

    def t(self, shuffled: np.ndarray) -> np.ndarray:
        """The t statistics when the outcomes are rearranged rows of `reduced`."""
        effect = self._effect(self._less_others(shuffled))
        return effect.estimate / effect.error

    def adjusted(self, values: np.ndarray, n_groups: int) -> np.ndarray:
        """One outcome, less what the whole model puts down to `others`.

        Each covariate also absorbs some noise, which would make groups look further apart than
        they are. So residuals get back the spread that they would have about `n_groups` means.
        """
        y = self.reduced(values)[:, 0]
        estimate = self._influence @ y
        widening = np.sqrt((len(y) - n_groups) / self._residual_df)
        return widening * (y - self._x * estimate) / self._root[:, 0] + estimate * self._term

    def d_errors(self, values: np.ndarray) -> np.ndarray:
        """Each family's part in the error of one outcome's d, by the delta method."""
        y = self.reduced(values)
        effect = self._effect(y)
        z = (y[:, 0] - self._x * effect.estimate) / effect.residual_sd
        of_spread = np.bincount(self._families, z**2 - np.mean(z**2)) / self._residual_df
        return self._robust @ z - effect.cohen_d / 2 * of_spread

    def _less_others(self, y: np.ndarray) -> np.ndarray:
        return y - self._basis @ (self._basis.T @ y)

    def _effect(self, y: np.ndarray) -> Effect:
        estimate = self._influence @ y
        squares = np.outer(self._x, estimate)
        squares -= y
        robust = np.square(self._robust @ squares).sum(axis=0)
        squares *= squares
        # The floor keeps rounding noise in a constant outcome from being significant.
        variance = np.maximum(squares.sum(axis=0) / self._residual_df, _NEGLIGIBLE**2)
        error = np.sqrt(np.maximum(variance / self.information, robust))
        spread = np.sqrt(variance)
        return Effect(estimate, error, self._df, spread, self._residual_df, self.information)


def _left_out(influence: np.ndarray, hat: np.ndarray, families: np.ndarray) -> np.ndarray:
    """Weights that turn a family's residuals into the estimate's change on leaving it out."""
    order, sizes = np.argsort(families, kind="stable"), np.bincount(families)[families]
    weights = np.empty(len(influence))
    for size in np.unique(sizes):
        rows = order[sizes[order] == size].reshape(-1, size)
        free = (1 + _NEGLIGIBLE) * np.eye(size) - hat[rows] @ hat[rows].transpose(0, 2, 1)
        weights[rows] = np.linalg.solve(free, influence[rows][..., None])[..., 0]
    return weights


def partial_effect(
    values: np.ndarray,
    term: np.ndarray,
    others: np.ndarray,
    weights: np.ndarray | None = None,
    families: np.ndarray | None = None,
) -> Effect | None:
    """The effect of `term` on `values` (n,) or (n, n_outcomes); None if it cannot be estimated."""
    projection = Projection(term, others, weights, families)
    return projection.effect(values) if projection.estimable else None


def mean_effect(
    values: np.ndarray, weights: np.ndarray | None, families: np.ndarray
) -> Effect | None:
    ones = np.ones(len(values))
    return partial_effect(values, ones, 0 * ones[:, None], weights, families)


def corrected(p: np.ndarray | pd.Series, method: str) -> np.ndarray:
    """Adjust one family of p-values by "holm", "bonferroni" or "fdr". NaN is not a test."""
    adjusted = np.asarray(p, dtype=float).copy()  # Under pandas 2.2, np.array copies no Series.
    count = int((~np.isnan(adjusted)).sum())
    tested = np.argsort(adjusted)[:count]
    if method == "fdr":
        adjusted[tested] = stats.false_discovery_control(adjusted[tested])
    else:  # statsmodels collects all garbage at each call, which takes far longer.
        factors = count - np.arange(count) * (method == "holm")
        adjusted[tested] = np.maximum.accumulate(adjusted[tested] * factors)
    return adjusted.clip(max=1)


def with_holm(table: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """Fill `p_corrected`, taking the rows that agree on `by` as one family."""
    return table.assign(p_corrected=table.groupby(by)["p"].transform(corrected, "holm"))


def stacked(parts: list[pd.DataFrame], columns: str) -> pd.DataFrame:
    """Rows from several tables under the named columns, which an empty result has too."""
    table = pd.concat([part for part in parts if len(part)] or [pd.DataFrame()], ignore_index=True)
    return table.reindex(columns=columns.split())
