"""The sections on regions: the atrophy map, thickness itself, and what the age network used."""

import pandas as pd
from matplotlib.figure import Figure

from neurovnn.atlas import region_systems
from neurovnn.brainage import Marker, MarkerMap
from neurovnn.plotting import largest_difference, plot_alignment, plot_group_maps, plot_systems
from neurovnn.report._blocks import Block, Chart, Section, Table, headed
from neurovnn.report._maps import (
    CONTRIBUTIONS_TITLE,
    by_system,
    chart_name,
    leading_map,
    map_charts,
    map_label,
    map_markers,
    paged,
    rotatable,
)
from neurovnn.report._study import Study
from neurovnn.report._tables import headed_table, leading, shown_as
from neurovnn.stats import ALPHA

_FEWEST_SHOWN, _MOST_SHOWN = 10, 40


def atrophy_section(study: Study) -> Section:
    maps = [block for each in map_markers(of_thinning=True) for block in _of_map(study, *each)]
    return Section("Where the cortex differs", [*maps, *_thickness(study), *_spins(study)])


def contributions_section(study: Study) -> Section:
    maps = [block for each in map_markers(of_thinning=False) for block in _of_map(study, *each)]
    return Section(CONTRIBUTIONS_TITLE, maps)


def _of_map(study: Study, marker: Marker, own: MarkerMap) -> list[Block]:
    if study.scans.empty:
        return []
    if reason := own.why_absent(study.scores.fitted):
        return [reason]
    regions, quantity = leading(study.result, f"{marker.prefix}regions"), own.label.lower()
    name, leads = chart_name(marker), marker is leading_map(study.scores)
    if regions.empty:
        maps = study.mean_maps(study.scores.maps[marker.name])
    else:
        column = "difference" if own.shows_thinning else "gap_difference"
        maps = regions.pivot(index="group", columns="region", values=column).loc[study.compared]
        maps = maps.rename(index=lambda group: f"{group} less {study.result.controls}")
    is_in_summary = leads and own.shows_thinning and len(maps) == 1
    turning = [rotatable(maps, study.atlas)] if leads else []
    if regions.empty:
        caption, label = f"Mean {quantity}, with no test.", map_label(marker)
        charts = (
            []
            if is_in_summary
            else map_charts(name, caption, maps, study.atlas, label, marker.cmap)
        )
        return [own.meaning, *charts, *turning, by_system(marker, maps, study.atlas, "group")]
    caption = f"Adjusted difference in {quantity}, with no threshold."
    charts = [] if is_in_summary else _maps(study, name, caption, own.kind)
    tests = _tests(study, marker, own.kind) if own.shows_thinning else _residuals(study, regions)
    return [own.meaning, *charts, *tests, *turning, *_systems(study, marker, own.kind)]


def _count(study: Study, p: pd.Series) -> str:
    return (
        f"Significant after {study.correction} correction: {(p < ALPHA).sum()} of {len(p)} tests."
    )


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


def _systems(study: Study, marker: Marker, kind: str) -> list[Block]:
    name, system = f"{marker.prefix}systems", str(region_systems(study.atlas).name)
    caption = f"The difference by {system}, with 95 % confidence intervals."
    table = headed_table(
        study.result,
        name,
        f"The difference by {system}. The shares add up to a group's difference in the "
        f"{marker.words}.",
        "group system n_regions difference lower p_corrected share",
        system=system.title(),
        difference=f"Difference ({marker.unit})",
        p_corrected="Corrected p",
        share=f"Share ({marker.unit})",
    )
    return [Chart(name, caption, plot_systems(study.result, kind)), *table]


def _ranked(study: Study, name: str, note: str, **headings: str) -> Table:
    """The first heading is that of the difference; the others follow the tests."""
    regions, (first, *others) = leading(study.result, name), headings
    count = min(max(regions["significant"].sum(), _FEWEST_SHOWN), _MOST_SHOWN)
    ranked = regions.sort_values("p", kind="stable")[:count]
    has_max = bool(study.plan.n_permutations) and study.plan.p_correction != "permutation"
    columns = f"region group {first} lower cohen_d p_corrected {'p_max ' * has_max}"
    shown = headed(ranked, columns + " ".join(others), p_corrected="Corrected p", **headings)
    caption = f"The {len(ranked)} smallest p-values of {len(regions)}, which are all in the file."
    return shown_as(study.result, name, caption + note, shown)


def _tests(study: Study, marker: Marker, kind: str) -> list[Block]:
    regions = leading(study.result, name := f"{marker.prefix}regions")
    caption = f"Regions of the {kind} map that differ. Dark grey ones are not significant."
    return [
        _count(study, regions["p_corrected"]),
        *_maps(study, name, caption, kind, only=regions),
        _ranked(study, name, "", difference=f"Difference ({marker.unit})"),
    ]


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
    caption = "Each group's regional effect sizes against the maps given, by spin test."
    columns = "group map against n_regions r p"
    return headed_table(study.result, "spins", caption, columns, map="Its map", p="Spin p")
