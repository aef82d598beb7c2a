"""The sections on regions: the atrophy map, thickness itself, and what the age network used."""

import pandas as pd
from matplotlib.figure import Figure

from neurovnn.atlas import region_systems
from neurovnn.plotting import largest_difference, plot_alignment, plot_group_maps, plot_systems
from neurovnn.report._blocks import Block, Chart, Section, Table, headed
from neurovnn.report._maps import (
    ATROPHY_LABEL,
    ATROPHY_MEANING,
    CONTRIBUTIONS_MEANING,
    CONTRIBUTIONS_TITLE,
    GAP_LABEL,
    map_charts,
    no_atrophy,
    no_regions,
    paged,
    rotatable,
)
from neurovnn.report._study import Study
from neurovnn.report._tables import headed_table, leading, shown_as
from neurovnn.stats import ALPHA, system_means

_FEWEST_SHOWN, _MOST_SHOWN = 10, 40


def atrophy_section(study: Study) -> Section:
    result, title = study.result, "Where the cortex differs"
    if study.scans.empty:
        return Section(title, [])
    if study.scores.fitted.atrophy is None:
        return Section(title, [no_atrophy(study.scores), *_thickness(study), *_spins(study)])
    if (regions := leading(result, "atrophy_regions")).empty:
        means = study.mean_maps(result.regional_atrophy)
        caption, charts = "Mean atrophy maps, with no test.", []
        if len(means) > 1:  # One group's map is in the summary.
            charts = map_charts("atrophy_maps", caption, means, study.atlas, ATROPHY_LABEL)
        table = _system_means(study, means, "atrophy_system_means", "atrophy")
        return Section(title, [ATROPHY_MEANING, *charts, rotatable(means, study.atlas), table])

    blocks: list[Block] = [f"{ATROPHY_MEANING} {_count(study, regions['p_corrected'])}"]
    if len(study.compared) > 1:
        caption = "Adjusted difference in the atrophy map, with no threshold."
        blocks += _maps(study, "atrophy_maps", caption, "atrophy")
    caption = "Regions of the atrophy map that differ. Dark grey ones are not significant."
    blocks += _maps(study, "atrophy_regions", caption, "atrophy", only=regions)
    blocks += [
        rotatable(_differences(study, regions, "difference"), study.atlas),
        *_systems(study, "atrophy_systems", "atrophy"),
        _ranked(study, "atrophy_regions", "", difference="Difference (years)"),
    ]
    return Section(title, [*blocks, *_thickness(study), *_spins(study)])


def contributions_section(study: Study) -> Section:
    result, fitted = study.result, study.scores.fitted
    if not fitted.has_regions or study.scans.empty:
        return Section(
            CONTRIBUTIONS_TITLE, [] if fitted.has_regions else [no_regions(study.scores)]
        )
    blocks: list[Block] = [CONTRIBUTIONS_MEANING]
    if (regions := leading(result, "regions")).empty:
        maps, caption = study.mean_maps(result.regional_gaps), "Mean regional gaps, with no test."
        blocks += map_charts("regional_gaps", caption, maps, study.atlas, GAP_LABEL)
        rest: list[Block] = [_system_means(study, maps, "system_means", "gap")]
    else:
        maps = _differences(study, regions, "gap_difference")
        caption = "Adjusted difference in regional gaps, with no threshold."
        blocks += _maps(study, "regional_gaps", caption, "contributions")
        rest = [*_systems(study, "systems", "contributions"), *_residuals(study, regions)]
    turning = [rotatable(maps, study.atlas)] if fitted.atrophy is None else []
    return Section(CONTRIBUTIONS_TITLE, [*blocks, *turning, *rest])


def _count(study: Study, p: pd.Series) -> str:
    return (
        f"Significant after {study.correction} correction: {(p < ALPHA).sum()} of {len(p)} tests."
    )


def _differences(study: Study, regions: pd.DataFrame, column: str) -> pd.DataFrame:
    maps = regions.pivot(index="group", columns="region", values=column).loc[study.compared]
    return maps.rename(index=lambda group: f"{group} less {study.result.controls}")


def _maps(
    study: Study, name: str, caption: str, kind: str, only: pd.DataFrame | None = None
) -> list[Block]:
    """With `only`, a table of tests, the significant regions of the groups that have any."""
    if study.atlas.labels is None:
        return []
    groups = study.compared if only is None else list(only["group"][only["significant"]].unique())
    reach, masked = largest_difference(study.result, kind), only is not None

    def draw(some: list[str]) -> Figure:
        return plot_group_maps(
            study.result, study.atlas, kind, groups=some, significant=masked, vmax=reach
        )

    return paged(name, caption, groups, draw)


def _system_means(study: Study, means: pd.DataFrame, name: str, quantity: str) -> Table:
    systems = region_systems(study.atlas)
    table = system_means(means, systems).rename_axis("group").reset_index()
    return Table(name, f"Mean regional {quantity} by {systems.name}, in years.", table)


def _systems(study: Study, name: str, kind: str) -> list[Block]:
    system = str(region_systems(study.atlas).name)
    caption = f"The difference by {system}, with 95 % confidence intervals."
    table = headed_table(
        study.result,
        name,
        f"The difference by {system}. The shares add up to a group's difference in the gap.",
        group="Group",
        system=system.title(),
        n_regions="Regions",
        difference="Difference (years)",
        lower="95 % CI",
        p_corrected="Corrected p",
        share="Share (years)",
    )
    return [Chart(name, caption, plot_systems(study.result, kind)), *table]


def _ranked(study: Study, name: str, note: str, **headings: str) -> Table:
    """The first heading is that of the difference; the others follow the tests."""
    regions, (first, *others) = leading(study.result, name), headings.items()
    count = min(max(regions["significant"].sum(), _FEWEST_SHOWN), _MOST_SHOWN)
    ranked = regions.sort_values("p", kind="stable")[:count]
    tests = {"lower": "95 % CI", "cohen_d": "d", "p_corrected": "Corrected p"}
    if study.plan.n_permutations and study.plan.p_correction != "permutation":
        tests["p_max"] = "Max-statistic p"
    shown = headed(ranked, region="Region", group="Group", **dict([first, *tests.items(), *others]))
    caption = f"The {len(ranked)} smallest p-values of {len(regions)}, which are all in the file."
    return shown_as(study.result, name, caption + note, shown)


def _residuals(study: Study, regions: pd.DataFrame) -> list[Block]:
    text = (
        "A regional residual is a region's output less the person's predicted age. Residuals sum "
        "to zero, so a raised region lowers the others: a positive difference marks a region that "
        f"adds more than the rest. {_count(study, regions['p_corrected'])}"
    )
    caption = "Regions whose residual differs. Dark grey ones are not significant."
    table = _ranked(
        study,
        "regions",
        " The last column counts the network's members that flag a region as raised by the "
        "published rule; it is not a p-value.",
        residual_difference="Residual (years)",
        thickness_d="d of thickness",
        members_flagging=f"Members of {regions['n_members'].iloc[0]}",
    )
    alignment = Chart(
        "alignment",
        "How far residuals point along the first eigenvectors of the training covariance.",
        plot_alignment(study.result),
    )
    return [text, *_maps(study, "regions", caption, "residuals", only=regions), table, alignment]


def _thickness(study: Study) -> list[Block]:
    if (regions := leading(study.result, "regions")).empty:
        return []
    text = (
        "For comparison, thickness itself, with no network and the same adjustment. "
        f"{_count(study, regions['thickness_p_corrected'])}"
    )
    caption = "Adjusted difference in thickness; red is thinner."
    return [text, *_maps(study, "thickness", caption, "thickness")]


def _spins(study: Study) -> list[Table]:
    return headed_table(
        study.result,
        "spins",
        "Each group's regional effect sizes against the maps given, by spin test.",
        group="Group",
        map="Its map",
        against="Against",
        n_regions="Regions",
        r="r",
        p="Spin p",
    )
