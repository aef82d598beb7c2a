"""The sections on regions: the atrophy map, thickness itself, and what the age network used."""

import numpy as np
import pandas as pd

from neurovnn.atlas import STRUCTURES, region_systems, region_words
from neurovnn.brainage import MARKERS, THICKNESS
from neurovnn.plotting import draw_structures, plot_group_maps
from neurovnn.report._blocks import Blocks, Chart, Table, file_only
from neurovnn.report._rotatable import rotatable
from neurovnn.report._study import Study
from neurovnn.report._words import headed
from neurovnn.stats import ALPHA, against, by_scan

_FEWEST_SHOWN, _MOST_SHOWN, _OF_THE_NETWORK = 10, 40, 5
_NOISE = 3  # the least end of a scale, in half-widths of a region's interval
_MAPS_ON_A_SHEET = 6


def d_maps(study: Study, marker: str, groups: list[str], name: str) -> Blocks:
    """The cortex and any structures, all on one scale, in figures that each fit on a sheet."""
    table, own = study.regions(marker), MARKERS[marker].map
    assert own is not None
    # A scale that always ended at the largest d would paint noise in the deepest colours.
    noise = table.eval("(upper - difference) * abs(d / difference)").median()
    reach = float(np.nanmax([table["d"].abs().max(), _NOISE * noise, 0.1]))
    starts = range(0, len(groups), _MAPS_ON_A_SHEET)
    for number, start in enumerate(starts, 1):
        some, suffix = groups[start : start + _MAPS_ON_A_SHEET], f"_{number}" * bool(start)
        part = f" Part {number} of {len(starts)}, on one scale." * (len(starts) > 1)
        if study.atlas.labels is not None:
            yield Chart(
                f"{own.kind}_{name}{suffix}",
                f"The {own.kind} map: red is thinner. Outlined regions pass {study.correction} "
                f"correction.{part}",
                plot_group_maps(
                    study.result, study.atlas, own.kind, groups=some, measure="d", vmax=reach
                ),
            )
        if table["region"].isin(STRUCTURES).any():
            d, found = (_maps(study, table, column, some) for column in ("d", "significant"))
            caption = (
                "The structures, on the same scale: red is a smaller one, or a larger ventricle."
            )
            figure = draw_structures(d, "Cohen's d", reach, found.eq(True))
            yield Chart(f"structures_{name}{suffix}", caption + part, figure)


def _maps(study: Study, tests: pd.DataFrame, column: str, groups: list[str]) -> pd.DataFrame:
    table = tests.pivot(index="group", columns="region", values=column).reindex(groups)
    return table.rename(lambda group: against(study.result, group))


def atrophy_blocks(study: Study) -> Blocks:
    if study.compared:
        yield from _regional_tests(study)
    if len(study.scans) and len(maps := study.result.regional_atrophy):
        yield file_only("regional_atrophy", "Every scan's atrophy map.", by_scan(maps))


def _regional_tests(study: Study) -> Blocks:
    result, marker, table = study.result, study.mapped, study.regions(study.mapped.name)
    assert marker.map is not None
    text = marker.map.meaning or str(study.scores.fitted.why_no_atrophy)
    if study.scores.volumes is not None and marker.gap:
        text += " The structures have such ages too, and their mean is added."
    yield text
    yield from d_maps(study, marker.name, study.other_groups, "maps")
    count = min(max(table["significant"].sum(), _FEWEST_SHOWN), _MOST_SHOWN)
    caption = f"The {count} smallest p-values of {len(table)}. The file has every marker's map."
    shown = _tests(study, table.nsmallest(count, "p"), "region", marker.unit)
    yield Table("by_region", caption, result.by_region, shown)
    systems, system = result.by_system, region_systems(study.atlas).name
    shown = _tests(study, systems[systems["marker"] == marker.name], "system", marker.unit)
    yield Table("by_system", f"The same map by {system}.", systems, shown)
    if marker.name != THICKNESS:
        yield rotatable(_maps(study, table, "difference", study.compared), study.atlas)
        found = _count(study, study.regions(THICKNESS), "tests")
        yield f"For comparison, thickness itself, with no network and the same adjustment. {found}"
        yield from d_maps(study, THICKNESS, study.compared, "maps")
    if len(spins := result.spins):
        own = study.named(spins[spins["map"] == marker.map.kind])
        caption = f"Each group's {marker.map.kind} map against the maps given, by spin test."
        yield Table("spins", caption, spins, headed(own, "group against n_regions r p", p="Spin p"))


def _tests(study: Study, table: pd.DataFrame, place: str, unit: str) -> pd.DataFrame:
    has_max = bool(study.plan.n_permutations) and study.plan.p_correction != "permutation"
    group = "group " * bool(study.other_groups)
    table = study.named(table).assign(**{place: table[place].map(region_words)})
    columns = f"{place} {group}difference lower d p_corrected {'p_max' * has_max}"
    return headed(table, columns, difference=f"Difference ({unit})", p_corrected="Corrected p")


def _count(study: Study, tests: pd.DataFrame, what: str) -> str:
    found, tested = (tests["p_corrected"] < ALPHA).sum(), tests["p"].notna().sum()
    return f"After {study.correction} correction, {found} of {tested} {what} are significant."


def contributions_blocks(study: Study) -> Blocks:
    regions, alignment = study.result.regions, study.result.alignment
    if regions.empty:
        yield from filter(None, [study.scores.fitted.why_no_regions] if study.compared else [])
        return
    yield (
        "This is the analysis of the papers on these networks, and no map of thinning. A regional "
        "residual is a region's contribution less the person's predicted age. Residuals sum to "
        f"zero, so a raised region lowers the others. {_count(study, regions, 'residuals')} Each "
        "person's residuals were also projected on the eigenvectors of the training covariance. "
        f"{_count(study, alignment, 'projections')}"
    )
    first = regions.rename(columns={"residual_difference": "difference", "cohen_d": "d"})
    shown = _tests(study, first.nsmallest(_OF_THE_NETWORK, "p"), "region", "years")
    yield Table("regions", "The residuals with the smallest p-values.", regions, shown)
    first, columns = alignment.nsmallest(_OF_THE_NETWORK, "p"), "difference lower d p_corrected"
    shown = headed(study.named(first), f"eigenvector group {columns}", p_corrected="Corrected p")
    yield Table("alignment", "The same for the projections.", alignment, shown)
