"""The mean and the spread of each column, by age, sex and site."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special
from scipy.interpolate import make_interp_spline

from neurovnn._messages import some, warn
from neurovnn.exceptions import DataWarning
from neurovnn.normative._splines import Smoother, choose_knots, roughness, spline_basis

# Each term is shrunk to zero as if this many more people had shown none of it.
_SITE_PRIOR, _SEX_PRIOR, _SEX_SLOPE_PRIOR, _SPREAD_PRIOR = 1.0, 2.0, 30.0, 40.0
_SHAPE_PRIOR = 100
_SHAPE_SCORES = np.array([-2.3, -1.645, -0.9, 0, 0.9, 1.645, 2.3])
_SD_PER_MEAN_DEPARTURE = np.sqrt(np.pi / 2)
_SPREAD_STEPS = 4
_LEAST_SPREAD = 1e-9
# Means are kept in float32, so a spread under this share of the mean is only rounding.
_ROUNDING = 1e-6


class Covariates(NamedTuple):
    """One entry a scan. `sexes` and `sites` are in lower case, and empty where unknown."""

    ages: np.ndarray
    sexes: np.ndarray
    sites: np.ndarray

    @classmethod
    def of(
        cls, ages: ArrayLike, sexes: ArrayLike | None = None, sites: ArrayLike | None = None
    ) -> "Covariates":
        years = np.asarray(ages, dtype=float)
        return cls(years, *(_as_keys(each, len(years)) for each in (sexes, sites)))

    def take(self, rows: np.ndarray) -> "Covariates":
        return Covariates(*(each[rows] for each in self))


@dataclass(frozen=True)
class Norms:
    """`mean` and `log_spread` (n_terms, n_columns) are coefficients of `_design`'s terms.

    `between_sites` is the variance that an unknown site adds. `shape` holds, for each column, the
    z-scores at which controls' centiles are those of `_SHAPE_SCORES`; only centiles need it.
    """

    knots: np.ndarray
    sexes: tuple[str, ...]
    sites: tuple[str, ...]
    mean: np.ndarray
    log_spread: np.ndarray
    between_sites: np.ndarray
    shape: np.ndarray | None

    @classmethod
    def fit(
        cls,
        values: np.ndarray,
        known: Covariates,
        weights: np.ndarray,
        *,
        measured: np.ndarray | None = None,
        for_centiles: bool = True,
    ) -> "Norms":
        """From complete `values` (n_scans, n_columns). `weights` count each person once.

        Values that were estimated are too smooth, so only `measured` ones tell the spread.
        """
        knots, sexes, sites = choose_knots(known.ages), _levels(known.sexes), _levels(known.sites)
        sexes = sexes if len(sexes) > 1 else ()
        rough, n_sexes, n_sites = roughness(knots), len(sexes), len(sites)
        ridge = np.repeat(
            [0, _SEX_PRIOR, _SEX_SLOPE_PRIOR, _SITE_PRIOR], [len(knots), n_sexes, n_sexes, n_sites]
        )
        design = _design(knots, sexes, sites, known)
        smoother = Smoother.tuned(design, values, weights, rough, ridge)
        mean = smoother.coefficients(values)
        # What a scan would show had it been left out, so that new people are not all unusual.
        residuals = (values - design @ mean) / (1 - smoother.leverages().clip(0, 0.5))[:, None]
        bounded = _design(knots, sexes, sites, _within(knots, known))
        spread_ridge = _SPREAD_PRIOR * (ridge > 0)
        log_spread = _fit_log_spread(bounded, residuals, measured, weights, rough, spread_ridge)
        offsets = mean[len(mean) - n_sites :]
        between = offsets.var(axis=0, ddof=1) if n_sites > 1 else np.zeros(values.shape[1])
        shape = None
        if for_centiles:
            shape = _fit_shape(residuals / np.exp(bounded @ log_spread), weights.sum())
        # A spread from few people is itself uncertain, so it is widened as a t distribution is.
        freedom = max(weights.sum() / 2 - 2, 3)
        log_spread[: len(knots)] += np.log(special.stdtrit(freedom, 0.95) / special.ndtri(0.95))
        # For a smaller model file. A spread is then exact to about one part in a thousand.
        mean, log_spread = mean.astype(np.float32), log_spread.astype(np.float16)
        return cls(knots, sexes, sites, mean, log_spread, between.astype(np.float32), shape)

    @classmethod
    def of_centred(
        cls, gaps: np.ndarray, known: Covariates, weights: np.ndarray, offsets: np.ndarray
    ) -> "Norms":
        """Of one column, less its sites' `offsets`. Unknown sites keep theirs."""
        norms = cls.fit(gaps[:, None], Covariates.of(known.ages, sites=known.sites), weights)
        between = offsets.var(ddof=1) if len(offsets) > 1 else 0
        return replace(norms, between_sites=np.array([between], dtype=np.float32))

    @classmethod
    def constant(cls, spread: float) -> "Norms":
        """Of one column that is normal about zero at every age."""
        mean, log_spread = np.zeros((2, 1)), np.full((2, 1), np.log(spread))
        return cls(np.array([0.0, 100]), (), (), mean, log_spread, np.zeros(1), _SHAPE_SCORES[None])

    @property
    def site_offsets(self) -> np.ndarray:
        return self.mean[len(self.mean) - len(self.sites) :]

    def expected(self, known: Covariates) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the SD of controls, each of shape (n_scans, n_columns)."""
        terms = self.knots, self.sexes, self.sites
        mean = _design(*terms, known) @ self.mean
        variance = np.exp(2 * _design(*terms, _within(self.knots, known)) @ self.log_spread)
        variance += np.outer(~np.isin(known.sites, self.sites), self.between_sites)
        return mean, np.sqrt(variance)

    def z_scores(self, values: np.ndarray, known: Covariates) -> np.ndarray:
        return standardised(values, *self.expected(known))

    def to_centiles(self, z_scores: np.ndarray) -> np.ndarray:
        """From and to shape (n_scans, n_columns)."""
        assert self.shape is not None
        columns = zip(self.shape, z_scores.T, strict=True)
        scores = [make_interp_spline(shape, _SHAPE_SCORES, k=1)(z) for shape, z in columns]
        return 100 * special.ndtr(np.transpose(scores))

    def to_z_scores(self, centiles: Sequence[float]) -> np.ndarray:
        """Shape (n_columns, n_centiles)."""
        scores = special.ndtri(np.asarray(centiles) / 100)
        return make_interp_spline(_SHAPE_SCORES, self.shape, k=1, axis=1)(scores)

    def warn_of_unknown_sexes(self, known: Covariates) -> None:
        if self.sexes and (new := set(known.sexes.tolist()) - {*self.sexes, ""}):
            warn(
                f"The norms know the sexes {some(self.sexes)}, not {some(sorted(new))}. Those "
                "scans are compared with all controls. Write sex as in the training table.",
                DataWarning,
            )

    def for_one_site(self) -> "Norms":
        """For a site whose own level is known from elsewhere."""
        n_terms = len(self.mean) - len(self.sites)
        return replace(
            self,
            sites=(),
            mean=self.mean[:n_terms],
            log_spread=self.log_spread[:n_terms],
            between_sites=np.zeros_like(self.between_sites),
        )

    def carried(self, shares: np.ndarray, shift: np.ndarray, factor: np.ndarray) -> "Norms":
        """Averaged into other columns, then each mean shifted and each spread multiplied."""
        # The spline's terms add up to 1, so a constant on all of them moves the whole curve.
        constant = (np.arange(len(self.mean)) < len(self.knots))[:, None]
        return replace(
            self,
            mean=self.mean @ shares.T + constant * shift,
            log_spread=self.log_spread @ shares.T + constant * np.log(factor),
            between_sites=shares @ self.between_sites,
        )


def standardised(values: np.ndarray, mean: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """z-scores, which are NaN where the controls all had one value."""
    varied = spread > np.maximum(_ROUNDING * np.abs(mean), 10 * _LEAST_SPREAD)
    return np.where(varied, (values - mean) / spread, np.nan)


def _as_keys(labels: ArrayLike | None, count: int) -> np.ndarray:
    if labels is None:
        return np.full(count, "")
    keys = ["" if pd.isna(each) else str(each).casefold() for each in np.asarray(labels)]
    return np.array([key.removesuffix(".0") for key in keys])  # A NaN turns codes into floats.


def _levels(keys: np.ndarray) -> tuple[str, ...]:
    return tuple(sorted(set(keys.tolist()) - {""}))


def _within(knots: np.ndarray, known: Covariates) -> Covariates:
    """A spread is not extrapolated."""
    return known._replace(ages=np.clip(known.ages, knots[0], knots[-1]))


def _design(
    knots: np.ndarray, sexes: tuple[str, ...], sites: tuple[str, ...], known: Covariates
) -> np.ndarray:
    """The spline in age; each sex's level, and slope; each site's level."""
    sex = known.sexes[:, None] == np.array(sexes, dtype=str)
    span = (np.clip(known.ages, knots[0], knots[-1]) - knots.mean()) / knots.std()
    site = known.sites[:, None] == np.array(sites, dtype=str)
    return np.hstack([spline_basis(knots, known.ages), sex, sex * span[:, None], site])


def _fit_log_spread(
    design: np.ndarray,
    residuals: np.ndarray,
    measured: np.ndarray | None,
    weights: np.ndarray,
    rough: np.ndarray,
    ridge: np.ndarray,
) -> np.ndarray:
    """A gamma regression of residuals' sizes, which failed scans sway less than their squares."""
    sizes = np.abs(residuals) * _SD_PER_MEAN_DEPARTURE
    counted = np.ones((len(sizes), 1)) if measured is None else measured | ~measured.any(axis=0)
    usual = np.maximum(weights @ (sizes * counted) / (weights @ counted), _LEAST_SPREAD)
    sizes = np.maximum(sizes / usual, 1e-3)
    logs = np.zeros_like(sizes)
    for step in range(_SPREAD_STEPS):
        working = logs + counted * (np.minimum(sizes * np.exp(-logs), 5) - 1)
        if step % 2 == 0:  # A bend on the log scale shows only once the fit is near.
            smoother = Smoother.tuned(design, working, weights, rough, ridge)
        coefficients = smoother.coefficients(working)
        logs = design @ coefficients
    coefficients[: len(rough)] += np.log(usual)
    return coefficients


def _fit_shape(z_scores: np.ndarray, n_people: float) -> np.ndarray:
    """The controls' own quantiles, drawn towards a normal distribution's when they are few."""
    trust = n_people / (n_people + _SHAPE_PRIOR)
    own = np.quantile(z_scores, special.ndtr(_SHAPE_SCORES), axis=0).T
    return trust * own + (1 - trust) * _SHAPE_SCORES
