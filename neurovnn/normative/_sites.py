"""Sites' levels beside a curve in age, each drawn towards zero by how little it is known."""

from typing import NamedTuple

import numpy as np

# The prior counts as this many people at a site, at least and at most.
_PRIOR_PEOPLE = 0.25, 100.0


class SiteLevels(NamedTuple):
    """The sites' `names`, and a `design` (n_scans, n_sites) that marks each scan's."""

    names: tuple[str, ...]
    design: np.ndarray

    @classmethod
    def of(cls, sites: np.ndarray, names: tuple[str, ...] | None = None) -> "SiteLevels":
        """`sites` are keys as in `Covariates`. A lone site has no level of its own."""
        if names is None:
            names = tuple(sorted(set(sites.tolist()) - {""})) if len(set(sites)) > 1 else ()
        return cls(names, (sites[:, None] == np.array(names, dtype=str)).astype(float))

    def take(self, rows: np.ndarray) -> "SiteLevels":
        return self._replace(design=self.design[rows])

    def prior(self, residuals: np.ndarray, weights: np.ndarray) -> float:
        """The variance within sites over that between them, from residuals about an age curve."""
        counts = weights @ self.design
        seen = counts > 0
        if seen.sum() < 2:
            return _PRIOR_PEOPLE[1]
        means = (self.design.T * weights @ residuals)[seen] / counts[seen, None]
        left = weights @ (residuals - self.design[:, seen] @ means) ** 2
        within = left.mean() / max(weights.sum() - seen.sum(), 1)
        between = means.var(axis=0, ddof=1).mean() - within * np.mean(1 / counts[seen])
        return float(np.clip(within / max(between, 1e-12), *_PRIOR_PEOPLE))

    def shrunk_means(self, residuals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each site's level in one column of residuals."""
        prior = self.prior(residuals[:, None], weights)
        return weights * residuals @ self.design / (weights @ self.design + prior)
