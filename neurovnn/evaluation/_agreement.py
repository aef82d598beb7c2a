"""How well two sets of predictions, or two maps on different atlases, agree."""

import numpy as np
import pandas as pd

from neurovnn.atlas import Atlas, overlap


def agreement_text(value: float) -> str:
    """Three decimals, which never round an imperfect agreement up to a perfect one."""
    return "> 0.999" if 0.9995 <= value < 1 - 1e-9 else f"{value:.3f}"


def concordance(first: pd.Series, second: pd.Series) -> float:
    """Lin's coefficient: unlike r, it falls when one series is shifted or scaled."""
    spread = first.var(ddof=0) + second.var(ddof=0) + (first.mean() - second.mean()) ** 2
    return float(1 - ((first - second) ** 2).mean() / spread)


def surface_correlation(
    first: np.ndarray, second: np.ndarray, first_atlas: Atlas, second_atlas: Atlas
) -> np.ndarray:
    """Correlate maps (..., n_regions) over the cortex that both atlases cover, weighted by area."""
    shares = overlap(first_atlas, second_atlas)
    first, second = _standardised(first, shares.sum(1)), _standardised(second, shares.sum(0))
    return (first @ shares * second).sum(axis=-1) / shares.sum()


def coarse_correlation(
    first: np.ndarray, second: np.ndarray, first_atlas: Atlas, second_atlas: Atlas
) -> np.ndarray:
    """The same, once the finer map is averaged by area into the coarser atlas's regions."""
    if len(first_atlas) > len(second_atlas):
        return coarse_correlation(second, first, second_atlas, first_atlas)
    areas = overlap(first_atlas, second_atlas).sum(axis=1)
    averaged = _averaged_into(first_atlas, second, second_atlas)
    return (_standardised(first, areas) * _standardised(averaged, areas)) @ areas / areas.sum()


def best_correlation(maps: np.ndarray, atlas: Atlas, other: Atlas) -> np.ndarray:
    """The highest `surface_correlation` with `maps` that any map on the `other` atlas can have."""
    return surface_correlation(maps, _averaged_into(other, maps, atlas), atlas, other)


def _averaged_into(target: Atlas, maps: np.ndarray, atlas: Atlas) -> np.ndarray:
    shares = overlap(atlas, target)
    areas = shares.sum(axis=0)
    return maps @ shares / np.where(areas > 0, areas, 1)


def _standardised(maps: np.ndarray, areas: np.ndarray) -> np.ndarray:
    weights = areas / areas.sum()
    centred = maps - (maps @ weights)[..., None]
    return centred / np.sqrt(centred**2 @ weights)[..., None]
