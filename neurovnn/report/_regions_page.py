"""The sections on regions: the atrophy map, thickness itself, and what the age network used."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from neurovnn.atlas import STRUCTURES, region_systems, region_words
from neurovnn.brainage import CORRECTED, MARKERS, THICKNESS, Marker
from neurovnn.plotting import draw_structures, plot_group_maps
from neurovnn.report._blocks import Block, Section, Table, file_only, headed
from neurovnn.report._maps import CONTRIBUTIONS_TITLE, paged, rotatable
from neurovnn.report._study import Study
from neurovnn.report._tables import named
from neurovnn.stats import ALPHA, against, by_scan

_FEWEST_SHOWN, _MOST_SHOWN, _OF_THE_NETWORK = 10, 40, 5
_NOISE = 3  # the least end of a scale, in half-widths of a region's interval


def d_maps(study: Study, marker: Marker, groups: list[str], name: str) -> list[Block]:
    """The cortex, and then any structures, all on one scale."""
    assert marker.map is not None
    result, table, kind = study.result, study.regions(marker.name), marker.map.kind
    # A scale that always ended at the largest d would paint noise in the deepest colours.
    noise = table.eval("(upper - difference) * abs(d / difference)").median()
    reach = float(np.nanmax([table["d"].abs().max(), _NOISE * noise, 0.1]))

    def cortex(some: list[str]) -> Figure:
        return plot_group_maps(result, study.atlas, kind, groups=some, measure="d", vmax=reach)

    def structures(some: list[str]) -> Figure:
        d, found = (
            table.pivot(index="group", columns="region", values=column)
            .reindex(some)
            .rename(lambda group: against(result, group))
            for column in ("d", "significant")
        )
        return draw_structures(d, "Cohen's d", vmax=reach, outlined=found.eq(True))

    caption = (
        f"The {kind} map: red is thinner. Outlined regions pass {study.correction} correction."
    )
    blocks = [] if study.atlas.labels is None else paged(f"{kind}_{name}", caption, groups, cortex)
    if table["region"].isin(STRUCTURES).any():
        caption = "The structures, on the same scale: red is a smaller one, or a larger ventricle."
        blocks += paged(f"structures_{name}", caption, groups, structures)
    return blocks


def atrophy_section(study: Study) -> Section:
    result, marker, blocks = study.result, study.mapped, list[Block]()
    if study.compared:
        assert marker.map is not None
        table = study.regions(marker.name)
        others = [group for group in study.compared if group != study.first_group]
        blocks += [marker.map.meaning or str(study.scores.fitted.why_no_atrophy)]
        if study.scores.volumes is not None and marker.gap:
            blocks[-1] = f"{blocks[-1]} The structures have such ages too, and their mean is added."
        blocks += d_maps(study, marker, others, "maps")
        count = min(max(table["significant"].sum(), _FEWEST_SHOWN), _MOST_SHOWN)
        caption = f"The {count} smallest p-values of {len(table)}. The file has every marker's map."
        shown = _tests(study, table.nsmallest(count, "p"), "region", marker.unit)
        blocks.append(Table("by_region", caption, result.by_region, shown))
        table, system = result.by_system, region_systems(study.atlas).name
        shown = _tests(study, table[table["marker"] == marker.name], "system", marker.unit)
        blocks.append(Table("by_system", f"The same map by {system}.", table, shown))
        blocks += [*_beside_thickness(study), *_spins(study)]
    if len(study.scans) and len(maps := result.regional_atrophy):
        blocks.append(file_only("regional_atrophy", "Every scan's atrophy map.", by_scan(maps)))
    return Section("Where the brain differs" if study.compared else "Maps", blocks)


def _tests(study: Study, table: pd.DataFrame, place: str, unit: str) -> pd.DataFrame:
    has_max = bool(study.plan.n_permutations) and study.plan.p_correction != "permutation"
    group = "group " * (len(study.compared) > 1)
    table = named(study.result, table).assign(**{place: table[place].map(region_words)})
    columns = f"{place} {group}difference lower d p_corrected {'p_max' * has_max}"
    return headed(table, columns, difference=f"Difference ({unit})", p_corrected="Corrected p")


def _beside_thickness(study: Study) -> list[Block]:
    if study.mapped.name == THICKNESS:
        return []
    years = study.regions(study.mapped.name).pivot(
        index="group", columns="region", values="difference"
    )
    years = years.reindex(study.compared, columns=study.atlas.regions)
    return [
        rotatable(years.rename(lambda group: against(study.result, group)), study.atlas),
        "For comparison, thickness itself, with no network and the same adjustment. "
        + _count(study, study.regions(THICKNESS), "tests"),
        *d_maps(study, MARKERS[THICKNESS], study.compared, "maps"),
    ]


def _count(study: Study, tests: pd.DataFrame, what: str) -> str:
    found, tested = (tests["p_corrected"] < ALPHA).sum(), tests["p"].notna().sum()
    return f"After {study.correction} correction, {found} of {tested} {what} are significant."


def _spins(study: Study) -> list[Block]:
    assert study.mapped.map is not None
    if (table := study.result.spins).empty:
        return []
    kind = study.mapped.map.kind
    own = named(study.result, table[table["map"] == kind])
    caption = f"Each group's {kind} map against the maps given, by spin test."
    return [Table("spins", caption, table, headed(own, "group against n_regions r p", p="Spin p"))]


def contributions_section(study: Study) -> Section:
    result = study.result
    if (regions := result.regions).empty:
        reason = study.compared and study.scores.fitted.why_no_regions
        return Section(CONTRIBUTIONS_TITLE, [reason] if reason else [])
    text = (
        "This is the analysis of the papers on these networks, and no map of thinning. A regional "
        "residual is a region's contribution less the person's predicted age. Residuals sum to "
        f"zero, so a raised region lowers the others. {_count(study, regions, 'residuals')} Each "
        "person's residuals were also projected on the eigenvectors of the training covariance. "
        f"{_count(study, result.alignment, 'projections')}"
    )
    first = regions.nsmallest(_OF_THE_NETWORK, "p")
    first = first.rename(columns={"residual_difference": "difference", "cohen_d": "d"})
    shown = _tests(study, first, "region", MARKERS[CORRECTED].unit)
    tests = named(result, result.alignment.nsmallest(_OF_THE_NETWORK, "p"))
    projections = headed(
        tests, "eigenvector group difference lower d p_corrected", p_corrected="Corrected p"
    )
    return Section(
        CONTRIBUTIONS_TITLE,
        [
            text,
            Table("regions", "The residuals with the smallest p-values.", regions, shown),
            Table("alignment", "The same for the projections.", result.alignment, projections),
        ],
    )
