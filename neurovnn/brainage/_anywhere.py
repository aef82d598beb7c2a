"""Training for any scanner and any age, from a pool whose sites each hold a few ages."""

import numpy as np

from neurovnn.brainage._training_set import Sample
from neurovnn.models import TrainingSet
from neurovnn.normative import SiteLevels

_DENSITY_YEARS = 3


def rarity(ages: np.ndarray) -> np.ndarray:
    """Weights with a mean of 1, by the density of each age to the power −0.6."""
    grid = np.linspace(ages.min(), ages.max(), 100)
    density = np.exp(-0.5 * ((grid[:, None] - ages) / _DENSITY_YEARS) ** 2).sum(axis=1)
    weights = np.interp(ages, grid, density) ** -0.6
    return weights / weights.mean()


def on_any_scanner(
    given: TrainingSet, sample: Sample, sites: np.ndarray, n_regions: int
) -> TrainingSet:
    """Weighted by rarity, and with the offsets of other scans' sites in the structures.

    Versions of FreeSurfer differ in those, and a network would read the version as an age.
    """
    own = SiteLevels.of(sites[sample.rows], sample.norms.sites).design @ sample.norms.site_offsets
    own[:, :n_regions] = 0
    scans = given.scans - own + np.random.default_rng(0).permutation(own)
    return given._replace(scans=scans, weights=rarity(given.target))
