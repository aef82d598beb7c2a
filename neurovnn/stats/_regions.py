"""Where groups differ: each marker's map, by region and by system."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurovnn.atlas import STRUCTURES, region_systems
from neurovnn.brainage import MARKERS
from neurovnn.stats._design import Comparison
from neurovnn.stats._linear import ALPHA, corrected, stacked
from neurovnn.stats._permutation import permutation_p

_TESTS = "difference lower upper d p p_corrected significant p_permutation p_max"
BY_REGION = f"group marker region system {_TESTS} n_people n_controls"
BY_SYSTEM = f"group marker system n_regions {_TESTS} share"
_OF_STRUCTURES = pd.Series({n: "ventricles" if "Vent" in n else "subcortical" for n in STRUCTURES})


def regional_tables(comparisons: Sequence[Comparison]) -> dict[str, pd.DataFrame]:
    scores, regions, systems = comparisons[0].design.scores, [], []
    of_nodes = pd.concat([region_systems(scores.atlas), _OF_STRUCTURES])
    for marker, values in scores.maps.items():
        system = of_nodes.reindex(values.columns)
        table = family_of_tests(comparisons, values, marker)
        regions.append(table.assign(system=table["region"].map(system)))
        table = family_of_tests(comparisons, values.T.groupby(system.to_numpy()).mean().T, marker)
        table = table.rename(columns={"region": "system"})
        weights = _weights(values.columns, marker, len(scores.atlas)).groupby(system).sum()
        table["n_regions"] = table["system"].map(system.value_counts())
        systems.append(table.assign(share=table["difference"] * table["system"].map(weights)))
    return {"by_region": stacked(regions, BY_REGION), "by_system": stacked(systems, BY_SYSTEM)}


def effects(
    comparison: Comparison, values: pd.DataFrame, marker: str, terms: Sequence[str] | None = None
) -> pd.DataFrame:
    """A row for each column of `values`. A region is tested in the scans that have it."""
    names = ["difference", "lower", "upper", "p", "d", "f", "f_p", "n_people", "n_controls"]
    found, array = np.full((values.shape[1], len(names)), np.nan), values.to_numpy()
    for part, columns in comparison.as_measured(values.columns):
        effect = part.effect(array[:, columns], marker, terms)
        d = MARKERS[marker].direction * effect.cohen_d
        found[columns, :-2] = np.column_stack([effect.table(""), d, effect.f, effect.f_p])
        found[columns, -2:] = part.members.sum(), part.controls.sum()
    table = pd.DataFrame(found, columns=names).astype(dict.fromkeys(names[-2:], "Int64"))
    return table.assign(group=comparison.group, marker=marker, region=values.columns)


def family_of_tests(
    comparisons: Sequence[Comparison], values: pd.DataFrame, marker: str
) -> pd.DataFrame:
    """A row for each group and each column of `values`, corrected over them all."""
    parts, method = [], comparisons[0].design.scores.plan.p_correction
    for comparison in comparisons:
        own, family = permutation_p(comparison, values, marker)
        p_max = np.minimum(family * len(comparisons), 1)
        parts.append(effects(comparison, values, marker).assign(p_permutation=own, p_max=p_max))
    table = pd.concat(parts, ignore_index=True)
    adjusted = table["p_max"] if method == "permutation" else corrected(table["p"], method)
    return table.assign(p_corrected=adjusted, significant=adjusted < ALPHA)


def _weights(columns: pd.Index, marker: str, n_regions: int) -> pd.Series:
    """What adds a map up to its marker."""
    is_structure = pd.Series(columns.isin(STRUCTURES), columns)
    weights = 1 / is_structure.map(is_structure.value_counts())
    own = MARKERS[marker].map
    if own and not own.shows_thinning and is_structure.any():  # One mean over all nodes.
        sizes = np.where(is_structure, len(STRUCTURES), n_regions)
        return weights * sizes / (len(STRUCTURES) + n_regions)
    return weights
