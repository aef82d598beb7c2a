"""The spin test: do two regional maps agree more than smooth maps do by chance?"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import spatial, stats

from neurovnn._messages import check_choice, check_count, some
from neurovnn.atlas import (
    HEMISPHERE_VERTICES,
    STRUCTURES,
    Atlas,
    AtlasLike,
    averaging_matrix,
    load_atlas,
    match_regions,
    sphere_coordinates,
)
from neurovnn.brainage import MARKERS
from neurovnn.exceptions import InputError
from neurovnn.stats._values import as_numbers

_SPINS = "group map against r p n_regions"
_FEWEST_REGIONS = 10
_GRID = 400  # Steps from pole to pole: finer than the mesh.
_MIRROR = np.diag([-1.0, 1, 1])


@dataclass(frozen=True, repr=False, eq=False)
class SpinTest:
    """What `spin_test` found.

    Attributes
    ----------
    r, p : float
        The maps' correlation, and its two-sided p among the rotations.
    n_regions : int
        How many regions of the coarser atlas have a value in both maps.
    null : ndarray
        The correlation after each rotation.

    Examples
    --------
    >>> import neurovnn as nv
    >>> thickness = nv.simulate_cohort(20, "desikan", 0).thickness
    >>> result = nv.spin_test(thickness[:10].mean(), thickness[10:].mean(), n_spins=19)
    >>> result.p, result.n_regions
    (0.05, 68)
    """

    r: float
    p: float
    n_regions: int
    null: np.ndarray

    def __repr__(self) -> str:
        return (
            f"r = {self.r:.2f} over {self.n_regions} regions; p = {self.p:.2g} in "
            f"{len(self.null)} spins"
        )


class RegionalMap(NamedTuple):
    values: np.ndarray
    atlas: Atlas


def spin_test(
    first: Any,
    second: Any,
    atlas: AtlasLike | None = None,
    other_atlas: AtlasLike | None = None,
    *,
    n_spins: int = 1000,
    method: str = "pearson",
    random_state: int | None = 0,
) -> SpinTest:
    """Correlate two regional maps, and test that against random rotations of the cortex.

    Neighbouring regions are alike, so a correlation's ordinary p is far too small. Here the map on
    the finer atlas is rotated on the sphere, the hemispheres in mirror image, and averaged over
    the other map's regions. A region that is then mostly on the medial wall is left out.

    Parameters
    ----------
    first, second : Series or array
        A value for each region, or NaN. A Series is matched by its region names, and an array is
        in its atlas's order. Subcortical structures are passed over.
    atlas, other_atlas : str or Atlas, optional
        The atlas of `first`, and that of `second` if it differs. Region names identify a bundled
        atlas unasked.
    n_spins : int
    method : {"pearson", "spearman"}
    random_state : int, optional

    Returns
    -------
    SpinTest
        With `r`, `p`, `n_regions` and `null`.

    References
    ----------
    Alexander-Bloch et al. (2018). On testing for spatial correspondence between maps of human
    brain structure and function. NeuroImage 178, 540-551.

    Examples
    --------
    >>> from neurovnn.atlas import region_centres
    >>> from neurovnn.stats import spin_test
    >>> coarse, fine = region_centres("desikan")[:, 1], region_centres("schaefer100")[:, 1]
    >>> spin_test(coarse, fine, "desikan", "schaefer100", n_spins=99).r > 0.9
    True
    """
    check_count("n_spins", n_spins, minimum=19)
    check_choice("method", method, ("pearson", "spearman"))
    if random_state is not None:
        check_count("random_state", random_state, minimum=0)
    maps = (
        regional_map("The first map", first, atlas),
        regional_map("The second map", second, atlas if other_atlas is None else other_atlas),
    )
    return _spin(*maps, n_spins, method, random_state)


def regional_map(name: str, values: Any, atlas: AtlasLike | None) -> RegionalMap:
    """A map in its atlas's order. Named regions may be of `atlas` or of any bundled one."""
    own = None if atlas is None else load_atlas(atlas)
    if not isinstance(values, Mapping) and np.ndim(values) != 1:
        raise InputError(f"{name} must have one value for each region, as a Series or an array.")
    cells = pd.Series(values, name=f"of {name[0].lower()}{name[1:]}")
    cells = cells[~cells.index.isin(STRUCTURES)]
    numbers = as_numbers(cells)
    if not pd.api.types.is_numeric_dtype(cells.index):
        found = match_regions(tuple(cells.index.map(str)), own)
        if len(found.matches) != 1 or found.matches[0].has_repeats:
            why = next(iter(found.problems.values()), f"It names {some(cells.index, 3)}.")
            raise InputError(f"{name} must name each region of one atlas once. {why}")
        match = found.matches[0]
        own, named, numbers = match.atlas, numbers, np.full(len(match.atlas), np.nan)
        numbers[match.regions] = named[match.columns]
    if own is None:
        raise InputError(f"{name} has no region names, so give its atlas.")
    if len(numbers) not in (len(own), len(own) + len(STRUCTURES)):
        raise InputError(f"{name} has {len(numbers)} values, and {own.name} {len(own)} regions.")
    numbers = numbers[: len(own)]
    if len(np.unique(numbers[~np.isnan(numbers)])) < 2:
        raise InputError(f"{name} is the same everywhere, so it correlates with nothing.")
    own.vertex_labels()  # Refuses an atlas without borders now, not after the statistics.
    return RegionalMap(numbers, own)


def named_maps(maps: Mapping[str, Any], atlas: Atlas) -> dict[str, RegionalMap]:
    """Each is values, or (values, atlas). Values without names are on the cohort's `atlas`."""
    found = {}
    for name, given in maps.items():
        values, own = given if isinstance(given, tuple) and len(given) == 2 else (given, atlas)
        found[name] = regional_map(f"The map {name!r}", values, own)
    return found


def spin_table(
    by_region: pd.DataFrame, atlas: Atlas, maps: Mapping[str, RegionalMap], seed: int | None
) -> pd.DataFrame:
    """Each group's maps of Cohen's d, with the sign of the difference, against the user's."""
    rows = []
    for (group, marker), part in by_region.groupby(["group", "marker"], sort=False):
        if (own := MARKERS[marker].map) and own.shows_thinning:
            d = MARKERS[marker].direction * part.set_index("region")["d"].reindex(atlas.regions)
            for name, other in maps.items():
                test = _spin(RegionalMap(d.to_numpy(), atlas), other, 1000, "pearson", seed)
                rows.append((group, own.kind, name, test.r, test.p, test.n_regions))
    return pd.DataFrame(rows, columns=_SPINS.split())


def _spin(
    moved: RegionalMap, fixed: RegionalMap, n_spins: int, method: str, seed: int | None
) -> SpinTest:
    if len(moved.atlas) < len(fixed.atlas):
        moved, fixed = fixed, moved
    on_vertices = np.append(moved.values, np.nan)[moved.atlas.vertex_labels()]
    known = ~np.isnan(on_vertices)
    layers = np.column_stack([np.where(known, on_vertices, 0), known])
    average = averaging_matrix(fixed.atlas)

    def correlate(vertices: np.ndarray) -> tuple[float, int]:
        totals, covered = (average @ vertices).T
        kept = (covered > 0.5) & ~np.isnan(fixed.values)
        pair = np.array([totals[kept] / covered[kept], fixed.values[kept]])
        if kept.sum() < _FEWEST_REGIONS or np.ptp(pair, axis=1).min() == 0:
            return np.nan, int(kept.sum())
        # Rounded, so that averaging does not break a map's ties.
        ranked = stats.rankdata(pair.astype(np.float32), axis=1) if method == "spearman" else pair
        return float(np.corrcoef(ranked)[0, 1]), int(kept.sum())

    r, n_regions = correlate(layers)
    null = np.array([correlate(layers.take(each, 0))[0] for each in _rotations(n_spins, seed)])
    if np.isnan(r) or np.isnan(null).mean() > 0.5:
        raise InputError(
            f"The maps have values in too few of the same regions to rotate them: {n_regions}."
        )
    null = null[~np.isnan(null)]
    p = (1 + (np.abs(null) >= abs(r)).sum()) / (1 + len(null))
    return SpinTest(r, float(p), n_regions, null)


def _rotations(count: int, seed: int | None) -> Iterator[np.ndarray]:
    """For each random rotation, the vertex that every vertex takes its value from."""
    spheres = sphere_coordinates().reshape(2, -1, 3).transpose(0, 2, 1).astype(np.float32)
    nearest, side = _nearest_vertices(), np.arange(2)[:, None]
    for rotation in stats.special_ortho_group.rvs(3, count, np.random.default_rng(seed)):
        both = np.array([rotation, _MIRROR @ rotation @ _MIRROR], dtype=np.float32)
        x, y, z = (both @ spheres).transpose(1, 0, 2)
        rows = np.rint(np.arccos(z.clip(-1, 1)) * (_GRID / np.pi)).astype(int)
        columns = np.rint(np.arctan2(y, x) * (_GRID / np.pi)).astype(int) + _GRID
        yield nearest[side, rows, columns].ravel()


@cache
def _nearest_vertices() -> np.ndarray:
    """By hemisphere, latitude and longitude. Looking up is far quicker than searching each time."""
    polar, around = np.mgrid[: _GRID + 1, -_GRID : _GRID + 1] * np.pi / _GRID
    ring = np.sin(polar)
    points = np.stack([ring * np.cos(around), ring * np.sin(around), np.cos(polar)], axis=-1)
    spheres = sphere_coordinates().reshape(2, -1, 3)
    nearest = np.stack([spatial.KDTree(sphere).query(points)[1] for sphere in spheres])
    nearest[1] += HEMISPHERE_VERTICES
    return nearest
