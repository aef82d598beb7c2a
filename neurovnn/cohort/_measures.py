"""What a model reads of a scan. Each measure becomes nodes of one graph, lower with atrophy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from neurovnn._messages import some, warn
from neurovnn.atlas import HEAD_SIZE, STRUCTURES, Atlas
from neurovnn.cohort._cohort import Cohort
from neurovnn.exceptions import DataWarning, InputError

# For each structure: the power of head size that it grows with, the SD of its logarithm at one
# age and head size, and a usual volume in mm³. From 2,500 adults of OpenNeuro, within sites.
_USUAL = {
    "Thalamus": (0.48, 0.078, 7800),
    "Caudate": (0.47, 0.10, 3600),
    "Putamen": (0.43, 0.089, 5100),
    "Pallidum": (0.50, 0.09, 2000),
    "Hippocampus": (0.42, 0.079, 4300),
    "Amygdala": (0.54, 0.10, 1700),
    "Accumbens-area": (0.42, 0.16, 560),
    "Lateral-Ventricle": (1.31, 0.41, 6000),
    "Inf-Lat-Vent": (0.58, 0.48, 260),
    "3rd-Ventricle": (0.82, 0.21, 900),
}
_POWERS, _SPREADS, _SIZES = np.array(
    [_USUAL[name.removeprefix("Left-").removeprefix("Right-")] for name in STRUCTURES]
).T
_SIGNS = np.array([-1 if "Vent" in name else 1 for name in STRUCTURES])
_USUAL_HEAD_MM3 = 1.5e6
# Nodes of volume get the level and the spread of thickness in mm, so that one network suits both.
_LEVEL, _SPREAD = 2.5, 0.2
_MOST_MISSING = 2


@dataclass(frozen=True)
class Measure:
    """`nodes` gives (n_scans, n_columns), NaN where missing. `signs` are -1 where more is atrophy.

    Scanners vary `between_labs` times as much, in variance, as those that one lab processed. A lab
    also moves all nodes together, with an SD of `lab_level`, as by how it measures head size.
    """

    name: str
    unit: str
    columns: Callable[[Atlas], Sequence[str]]
    nodes: Callable[[Cohort], np.ndarray]
    signs: Callable[[Atlas], np.ndarray]
    between_labs: float
    lab_level: float = 0
    differs_by_sex: bool = False


def for_usual_head(cohort: Cohort) -> pd.DataFrame:
    """The structures' volumes in mm³, had each scan a head of 1.5 litres."""
    if cohort.volume_fault:
        raise InputError(cohort.volume_fault)
    if cohort.volumes is None:
        return pd.DataFrame(np.nan, cohort.thickness.index, list(STRUCTURES))
    heads = cohort.volumes[[HEAD_SIZE]].to_numpy(dtype=float) / _USUAL_HEAD_MM3
    return cohort.volumes[list(STRUCTURES)] / heads**_POWERS


def _volume_nodes(cohort: Cohort) -> np.ndarray:
    volumes = for_usual_head(cohort).to_numpy(dtype=float)
    logs = np.log(np.where(volumes > 0, volumes, np.nan) / _SIZES)
    return _LEVEL + _SPREAD * _SIGNS * logs / _SPREADS


THICKNESS = Measure(
    "thickness",
    "mm",
    lambda atlas: atlas.regions,
    lambda cohort: cohort.thickness.to_numpy(dtype=float),
    lambda atlas: np.ones(len(atlas)),
    between_labs=2.5,
)
VOLUMES = Measure(
    "volumes",
    "mm³",
    lambda _: STRUCTURES,
    _volume_nodes,
    lambda _: _SIGNS,
    between_labs=9,
    lab_level=0.6 * _SPREAD,
    differs_by_sex=True,
)


def measures(volumes: bool) -> tuple[Measure, ...]:
    return (THICKNESS, VOLUMES) if volumes else (THICKNESS,)


def nodes(cohort: Cohort, volumes: bool) -> np.ndarray:
    """What a regressor reads: the regions, and then any structures."""
    parts = [each.nodes(cohort) for each in measures(volumes)]
    return np.hstack(parts) if parts[1:] else parts[0]


def node_weights(used: Sequence[Measure], atlas: Atlas) -> np.ndarray:
    """What adds up each measure's mean, however many columns it has."""
    counts = [len(each.columns(atlas)) for each in used]
    return np.repeat(np.divide(1, counts), counts)


def as_volumes(values: np.ndarray) -> pd.DataFrame:
    """`for_usual_head`, from the structures' nodes."""
    logs = (values - _LEVEL) / _SPREAD * _SIGNS * _SPREADS
    return pd.DataFrame(_SIZES * np.exp(logs), columns=list(STRUCTURES))


def lacks_volumes(cohort: Cohort) -> np.ndarray:
    """The scans with no head size, or with too few structures to fill in the rest."""
    return np.isnan(VOLUMES.nodes(cohort)).sum(axis=1) > _MOST_MISSING


def with_volumes(cohort: Cohort, purpose: str) -> Cohort:
    """The scans that have volumes."""
    lacking = lacks_volumes(cohort)
    if lacking.all():
        raise InputError(
            f"No scan for {purpose} has subcortical volumes and a head size. Give aseg.stats, its "
            "table or CAT12's catROI files with the thickness, or use thickness alone."
        )
    if lacking.any():
        left = cohort.thickness.index[lacking]
        warn(f"Left out of {purpose}, with no volumes: {some(left)}.", DataWarning)
    return cohort.subset(~lacking)
