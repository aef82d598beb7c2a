"""The report's section on regions."""

from collections.abc import Mapping

import pandas as pd

from neurovnn.atlas import Atlas, region_systems
from neurovnn.brainage import Scores
from neurovnn.plotting import Colours, alignment_chart, plot_surface_rows, systems_chart
from neurovnn.report._blocks import Block, Chart, Rotatable, Section, Table, by_scan, headed
from neurovnn.stats import ALPHA, GroupComparison, Plan, system_means

MEANING = (
    "A regional gap is a region's output less what controls of that age show, in years. The mean "
    "over regions is the corrected gap. It is not a map of thinning: a model that weighs regions "
    "against each other can read thinning in one as youth, and show a change of overall thickness "
    "in regions that did not change."
)
CORRECTION_NAMES = {"bonferroni": "Bonferroni", "fdr": "FDR"}
_MOST_MAPS, _FEWEST_SHOWN = 4, 10


def no_regions(scores: Scores) -> str:
    name = type(scores.fitted.regressor).__name__
    return f"This {name} has no regional output, so there are no regional results."


def surface_blocks(maps: Mapping[str, pd.Series], atlas: Atlas, caption: str) -> list[Block]:
    if atlas.labels is None:
        return [f"No maps: the {atlas.name} atlas is known by its region names only."]
    rows = [(name, values, atlas) for name, values in maps.items()][:_MOST_MAPS]
    figure = plot_surface_rows(rows, label="Regional gap (years)", symmetric=True)
    rest = " The other maps are in the view below." * (len(maps) > _MOST_MAPS)
    hint = "Drag to rotate, and point at a region for its name and value."
    return [Chart("regional_gaps", caption + rest, figure), Rotatable(hint, maps, atlas)]


def regions_section(
    scores: Scores,
    result: GroupComparison,
    plan: Plan,
    scans: pd.DataFrame,
    colours: Colours,
) -> Section:
    if not scores.fitted.has_regions:
        return Section("Regions", [no_regions(scores)])
    if scans.empty:
        return Section("Regions", [])
    atlas, caption = scores.fitted.atlas, "Every scan's regional gaps."
    everyone = Table("regional_gaps", caption, by_scan(result.regional_gaps), pd.DataFrame())
    if result.regions.empty:
        return Section("Regions", [MEANING, *describe_study(result, scans, atlas), everyone])

    method, kind = CORRECTION_NAMES[plan.p_correction], str(region_systems(atlas).name)
    groups = {g: part.set_index("region") for g, part in result.regions.groupby("group")}
    maps = {f"{g} less {result.controls}": part["gap_difference"] for g, part in groups.items()}
    systems = headed(
        result.systems,
        group="Group",
        system=kind.title(),
        n_regions="Regions",
        difference="Difference (years)",
        lower="95 % CI",
        p_corrected=f"{method} p",
        share="Share (years)",
    )
    blocks = [
        MEANING,
        *surface_blocks(maps, atlas, "Adjusted difference in regional gaps, with no threshold."),
        Chart(
            "systems",
            f"The same by {kind}, with 95 % confidence intervals.",
            systems_chart(result.systems, kind, colours),
        ),
        Table("systems", "The shares add up to a group's difference.", result.systems, systems),
        *_residual_blocks(result, groups, atlas, method),
        *_thickness_blocks(result, groups, atlas, method),
        Chart(
            "alignment",
            "How far residuals point along the first eigenvectors of the training covariance.",
            alignment_chart(result.alignment, colours),
        ),
        Table("alignment", "Alignment with every eigenvector.", result.alignment, pd.DataFrame()),
    ]
    return Section("Regions", [*blocks, everyone])


def describe_study(result: GroupComparison, scans: pd.DataFrame, atlas: Atlas) -> list[Block]:
    gaps = result.regional_gaps.loc[scans.index]
    people = gaps.groupby([scans["group"].to_numpy(), scans["participant_id"].to_numpy()]).mean()
    means, systems = people.groupby(level=0).mean(), region_systems(atlas)
    table = system_means(means, systems).rename_axis("group").reset_index()
    return [
        *surface_blocks(dict(means.iterrows()), atlas, "Mean regional gaps, with no test."),
        Table("system_means", f"Mean regional gap by {systems.name}, in years.", table),
    ]


def _residual_blocks(
    result: GroupComparison, groups: dict[str, pd.DataFrame], atlas: Atlas, method: str
) -> list[Block]:
    regions = result.regions
    count = int(regions["significant"].sum())
    blocks: list[Block] = [
        "A regional residual is a region's output less the person's predicted age. Residuals sum "
        "to zero, so a raised region lowers the others: a positive difference marks a region that "
        f"adds more than the rest. Significant after {method} correction: {count} of "
        f"{len(regions)} tests."
    ]
    if count and atlas.labels is not None:
        rows = [
            (f"{group} less {result.controls}", part["cohen_d"].where(part["significant"]), atlas)
            for group, part in groups.items()
            if part["significant"].any()
        ][:_MOST_MAPS]
        figure = plot_surface_rows(
            rows,
            label="Regional residual (Cohen's d)",
            symmetric=True,
            grey_means="Not significant",
        )
        caption = "Regions whose residual differs. Dark grey ones are not significant."
        blocks.append(Chart("regions", caption, figure))
    ranked = regions.sort_values("p")[: max(count, _FEWEST_SHOWN)]
    ranked = ranked.sort_values(["group", "cohen_d"], ascending=[True, False])
    shown = headed(
        ranked,
        group="Group",
        region="Region",
        residual_difference="Residual (years)",
        lower="95 % CI",
        cohen_d="d",
        p_corrected=f"{method} p",
        thickness_d="d of thickness",
        members_flagging=f"Members of {regions['n_members'].iloc[0]}",
    )
    caption = (
        f"The {len(ranked)} smallest p-values. The last column counts the ensemble's members that "
        "flag a region as raised by the published rule; it is not a p-value. The file has every "
        "region, with ANOVA and ANCOVA."
    )
    return [*blocks, Table("regions", caption, regions, shown)]


def _thickness_blocks(
    result: GroupComparison, groups: dict[str, pd.DataFrame], atlas: Atlas, method: str
) -> list[Block]:
    count = (result.regions["thickness_p_corrected"] < ALPHA).sum()
    text = (
        "For comparison, thickness itself, with no network and the same adjustment. Significant "
        f"after {method} correction: {count} of {len(result.regions)} tests."
    )
    if atlas.labels is None:
        return [text]
    rows = [
        (f"{group} less {result.controls}", part["thickness_difference"], atlas)
        for group, part in groups.items()
    ][:_MOST_MAPS]
    figure = plot_surface_rows(rows, label="Thickness (mm)", cmap="RdBu", symmetric=True)
    return [text, Chart("thickness", "Adjusted difference in thickness; red is thinner.", figure)]
