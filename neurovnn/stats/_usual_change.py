"""What controls' change makes of a person's: a regression on the interval and the first value."""

import numpy as np
import pandas as pd
from scipy import special, stats

from neurovnn.brainage import OK

FEWEST_CONTROLS = 10
_FEW = f"no z-score: it needs {FEWEST_CONTROLS} unrelated controls who were rescanned"
_UNLIKE = "no z-score: too few controls were rescanned after such an interval"
# So many controls must have an interval about as long as a scan's, and so many one about as short.
_FEWEST_ALIKE, _ALIKE_RATIO, _ALIKE_YEARS = 3, 1.5, 0.5
# The intervals, in years, at which people's own rates of change would double the noise's variance.
_DOUBLING = np.array([np.inf, 8, 4, 2, 1, 0.5])
# As one control's worth of belief that a year adds nothing, for when all intervals are alike.
_PRIOR = np.diag([1e-9, 1, 1e-3])
_SMALLEST_P = 1e-300


def why_no_z(years: np.ndarray, weights: np.ndarray, families: np.ndarray) -> np.ndarray:
    spans = pd.Series(years[weights > 0]).groupby(families[weights > 0]).agg(["min", "max"])
    own = spans.reindex(families)
    least, most = (years - _ALIKE_YEARS) / _ALIKE_RATIO, years * _ALIKE_RATIO + _ALIKE_YEARS
    longer = len(spans) - np.searchsorted(np.sort(spans["max"]), least) - (own["max"] >= least)
    shorter = np.searchsorted(np.sort(spans["min"]), most, "right") - (own["min"] <= most)
    are_few = len(spans) - own["min"].notna() < FEWEST_CONTROLS
    return np.select([are_few, np.minimum(longer, shorter) < _FEWEST_ALIKE], [_FEW, _UNLIKE], OK)


def change_z(
    first: np.ndarray,
    change: np.ndarray,
    years: np.ndarray,
    weights: np.ndarray,
    families: np.ndarray,
) -> np.ndarray:
    """Each change's normal quantile in the controls' predictive distribution.

    `weights` are zero except for controls, and add up to one for each of them. Every row is scored
    by a fit without its own family. Student's t allows for how few the controls are, and the ways
    in which the spread may grow with the interval are averaged by their likelihood.
    """
    known = first[weights > 0]
    # A patient's far value is mostly real, so it regresses no more than the furthest control's.
    start = (first.clip(known.min(), known.max()) - known.mean()) / (known.std() or 1)
    rows = np.column_stack([np.ones(len(years)), years, start, change])
    family = pd.factorize(families)[0]

    def of_others(values: np.ndarray) -> np.ndarray:
        sums = np.zeros((family.max() + 1, *values.shape[1:]))
        np.add.at(sums, family, values)
        return (sums.sum(axis=0) - sums)[family]

    variances = 1 + (years[:, None] / _DOUBLING) ** 2
    products = of_others(np.einsum("nk,ni,nj->nkij", weights[:, None] / variances, rows, rows))
    gram, cross, x = products[..., :3, :3] + _PRIOR, products[..., :3, 3], rows[:, :3]
    inverse = np.linalg.inv(gram)
    slopes = np.einsum("nkij,nkj->nki", inverse, cross)
    squares = np.maximum(products[..., 3, 3] - (slopes * cross).sum(axis=2), 1e-12)
    df = np.maximum(of_others(weights)[:, None] - 2, 1)
    deviance = df * np.log(squares) + np.linalg.slogdet(gram)[1]
    deviance += of_others(weights[:, None] * np.log(variances))
    spread = np.sqrt(squares / df * (variances + np.einsum("ni,nkij,nj->nk", x, inverse, x)))
    t = (change[:, None] - np.einsum("nki,ni->nk", slopes, x)) / spread
    shares = special.softmax(-deviance / 2, axis=1)
    above, below = ((shares * stats.t.sf(sign * t, df)).sum(axis=1) for sign in (1, -1))
    size = stats.norm.isf(np.minimum(above, below).clip(_SMALLEST_P))
    return np.where(above < below, size, -size)
