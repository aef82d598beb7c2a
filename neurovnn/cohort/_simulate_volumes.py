"""Simulated people's volumes. Every effect is on the logarithm, so 0.1 is about 10 %."""

import numpy as np
import pandas as pd

from neurovnn.atlas import HEAD_SIZE, STRUCTURES
from neurovnn.cohort._volumes import USUAL


def _by_structure(paired: list[float], third_ventricle: float) -> np.ndarray:
    return np.array([*paired, *paired, third_ventricle])


_PER_DECADE = _by_structure([-0.035, -0.02, -0.03, -0.01, -0.025, -0.025, -0.05, 0.17, 0.12], 0.12)
_PER_MM_OF_THINNING = _by_structure([0, 0, 0, 0, -0.6, -0.5, 0, 1.0, 1.5], 0.6)
_BETWEEN_PEOPLE = _by_structure([0.06, 0.1, 0.08, 0.08, 0.07, 0.09, 0.13, 0.35, 0.35], 0.25)
_HEAD_MM3, _HEAD_SD, _HEAD_BY_SEX, _GROWTH_WITH_HEAD = 1.5e6, 0.08, 0.12, 0.7
# As shares of the spread between people.
_ONE_SIDE, _SITE, _SCAN = 0.4, 0.3, 0.2


def simulate_volumes(
    rng: np.random.Generator,
    ages: np.ndarray,
    is_male: np.ndarray,
    sites: np.ndarray,
    thinning: np.ndarray,
) -> pd.DataFrame:
    """A row for each scan, from biological ages of shape (n_people, n_sessions)."""
    n_people, n_structures = len(ages), len(STRUCTURES)
    head = rng.normal(_HEAD_BY_SEX * (is_male - 0.5), _HEAD_SD)
    kinds = pd.factorize(np.array([name.partition("-")[2] for name in STRUCTURES]))[0]
    own = (
        rng.normal(0, 1, (n_people, n_structures))[:, kinds]
        + rng.normal(0, _ONE_SIDE, (n_people, n_structures))
        + np.random.default_rng(2).normal(0, _SITE, (sites.max() + 1, n_structures))[sites]
    )
    lasting = _GROWTH_WITH_HEAD * head[:, None] + np.outer(thinning, _PER_MM_OF_THINNING)
    decades = (ages[..., None] - 30) / 10
    logs = (
        lasting[:, None]
        + (own[:, None] + rng.normal(0, _SCAN, (*ages.shape, n_structures))) * _BETWEEN_PEOPLE
        + (0.7 * decades + 0.06 * decades**2) * _PER_DECADE
    )
    volumes = pd.DataFrame(USUAL * np.exp(logs).reshape(-1, n_structures), columns=STRUCTURES)
    return volumes.assign(**{HEAD_SIZE: _HEAD_MM3 * np.exp(head).repeat(ages.shape[1])}).round(1)
