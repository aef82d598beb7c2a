"""The sections on how groups differ: in their gaps, over time, and with clinical scores."""

import pandas as pd

from neurovnn.plotting import plot_gaps, plot_markers, plot_roc, plot_score
from neurovnn.report._blocks import Block, Chart, Section, estimates, file_only, headed
from neurovnn.report._study import Study
from neurovnn.report._tables import (
    GAPS,
    adjusted_for,
    headed_table,
    in_own_units,
    leading,
    marker_rows,
    shown_as,
)
from neurovnn.stats import MARKERS, GroupComparison, labels_of

_GAPS_MEANING = (
    "The corrected gap is predicted age less what controls of that age are given. It comes from "
    "the most accurate network, which can read thinning in some regions as youth."
)
_ATROPHY_MEANING = " The atrophy gap comes from a network in which thinning can only add years."
_MOST_BALANCE_ROWS = 16


def groups_section(study: Study) -> Section:
    blocks: list[Block] = []
    if study.compared:
        blocks += [*_markers(study), *_contrasts(study), *_samples(study), *_further(study)]
    if len(study.scans):
        blocks += _unadjusted(study)
    return Section("How the groups differ" if study.compared else "Gaps", blocks)


def _markers(study: Study) -> list[Block]:
    result = study.result
    caption = f"Each group less {result.controls}{adjusted_for(result)}."
    blocks: list[Block] = [
        f"{_GAPS_MEANING}{_ATROPHY_MEANING * (len(study.gaps) > 1)} Mean thickness needs no "
        "network, and shows whether one adds anything.",
        Chart("markers", "Effect sizes, with 95 % confidence intervals.", plot_markers(result)),
        shown_as(result, "markers", caption, marker_rows(leading(result, "markers"))),
    ]
    if len(study.compared) > 1:
        blocks.append(Chart("roc_by_group", "Each group against the controls.", plot_roc(result)))
    return blocks


def _contrasts(study: Study) -> list[Block]:
    permuted = {"p_permutation": "Permutation p"} if study.plan.n_permutations else {}
    return [
        table
        for gap, prefix in GAPS.items()
        for table in headed_table(
            study.result,
            f"{prefix}contrasts",
            f"{MARKERS[gap]} less that of {study.result.controls}, with the same adjustment.",
            group="Group",
            n_people="People",
            difference="Difference (years)",
            lower="95 % CI",
            cohen_d="d",
            p="p",
            p_corrected="Holm p",
            **permuted,
        )
    ]


def _samples(study: Study) -> list[Block]:
    result = study.result
    blocks: list[Block] = []
    if result.leading is not result:
        blocks.append(
            "Where a group's ages barely overlap the controls', a comparison of everyone leans on "
            "the adjustment for age. This page then gives the comparison on the ages that both "
            "have. The results over all ages are under More tables."
        )
    blocks += headed_table(
        result,
        "samples",
        "Who each comparison rests on.",
        group="Group",
        basis="Basis",
        n_people="People",
        n_controls="Controls",
        youngest="Youngest",
        oldest="Oldest",
    )
    balance = leading(result, "balance")
    caption = "Balance, as means or shares and their standardised difference (SMD)."
    if len(balance) > _MOST_BALANCE_ROWS:
        balance = balance[~balance["variable"].str.startswith(("site", "people"))]
        caption += " The file has the counts, and any sites."
    headings = {"group_before": "In the group", "controls_before": "In controls"}
    headings["smd_before"] = "SMD"
    if result.leading.samples["basis"].isin(["matched", "common ages"]).any():
        headings |= {"group_after": "In the group, as compared"}
        headings |= {"controls_after": "In controls, as compared", "smd_after": "SMD, as compared"}
    shown = headed(balance, group="Group", variable="Variable", **headings)
    shown[list(headings.values())] = shown[list(headings.values())].astype(object)
    for heading in (each for each in headings.values() if "SMD" not in each):
        counts = shown["Variable"] == "people"
        shown.loc[counts, heading] = shown.loc[counts, heading].map("{:.0f}".format)
    return [*blocks, shown_as(result, "balance", caption, shown)]


def _with_estimate(
    result: GroupComparison, name: str, caption: str, column: str, **headings: str
) -> list[Block]:
    """A table in which `column` has each marker's own units, and its interval beside it."""
    if (table := leading(result, name)).empty:
        return []
    table = table.assign(**{column: in_own_units(table, column, "lower")})
    return [shown_as(result, name, caption, headed(table, **headings))]


def _further(study: Study) -> list[Block]:
    result = study.result
    stages = " < ".join(study.plan.stages)
    blocks = _with_estimate(
        result,
        "trend",
        f"The trend over the stages {stages}.",
        "slope",
        marker="Marker",
        n_people="People",
        slope="Change a stage (95 % CI)",
        p="p",
    )
    if len(study.compared) > 1:
        blocks += _with_estimate(
            result,
            "pairs",
            "Every group against every other.",
            "difference",
            group="Group",
            reference="Less",
            marker="Marker",
            difference="Difference (95 % CI)",
            d="d",
            p_corrected="Holm p",
        )
    if len(terms := leading(result, "interactions")):
        terms = terms.assign(estimate=estimates(terms, "estimate", "lower", None))
        shown = headed(
            terms,
            group="Group",
            marker="Marker",
            term="Group ×",
            contrast="Contrast",
            estimate="Estimate (95 % CI)",
            p_corrected="Holm p",
        )
        caption = "How a group's difference changes with age and sex, in years or mm."
        blocks.append(shown_as(result, "interactions", caption, shown))
    return blocks + headed_table(
        result,
        "calibration",
        "How calibration changes each difference, in years.",
        group="Group",
        marker="Marker",
        difference="Calibrated",
        uncalibrated_difference="Not calibrated",
    )


def _unadjusted(study: Study) -> list[Block]:
    result, scans = study.result, study.scans.assign(site=labels_of(study.scans, "site"))
    caption = "Gaps, not adjusted for covariates. A dot is a person, and a bar the mean."
    blocks: list[Block] = [Chart("gap", caption, plot_gaps(result, study.gaps))]
    blocks += headed_table(
        result,
        "mean_gaps",
        "Mean gaps, not adjusted. The intervals include any calibration's error.",
        group="Group",
        marker="Marker",
        n_people="People",
        mean="Mean (years)",
        lower="95 % CI",
    )
    if scans["site"].nunique() > 1:
        figure = plot_gaps(result, study.gaps, by="site")
        blocks.append(Chart("gap_by_site", "The same gaps at each site.", figure))
    people = scans.groupby(["site", "group", "participant_id"])[study.gaps].mean()
    statistics = {
        f"{word}_{gap}": (gap, function)
        for gap in study.gaps
        for word, function in (("mean", "mean"), ("sd", "std"))
    }
    table = people.groupby(["site", "group"]).agg(n_people=("corrected_gap", "size"), **statistics)
    return [*blocks, file_only("sites", "The gaps by site and group.", table.reset_index())]


def over_time_section(study: Study) -> Section:
    blocks: list[Block] = []
    for gap, prefix in GAPS.items():
        words = MARKERS[gap].lower()
        blocks += headed_table(
            study.result,
            f"{prefix}change",
            f"Change of the {words} within people, in years a year.",
            group="Group",
            n_people="People",
            years_followed="Years followed",
            yearly_change="Change a year",
            lower="95 % CI",
            difference="Less controls'",
            difference_lower="Its 95 % CI",
            difference_p_corrected="Holm p",
        )
        blocks += headed_table(
            study.result,
            f"{prefix}reliability",
            f"Test-retest reliability of the {words}, net of group, time and covariates.",
            n_rescanned="People rescanned",
            icc="ICC",
            lower="95 % CI",
            between_sd="SD between people (years)",
            within_sd="SD within (years)",
        )
    return Section("Repeated scans", blocks)


def scores_section(study: Study) -> Section:
    result, blocks = study.result, list[Block]()
    table: pd.DataFrame = leading(result, "score_associations")
    if len(table):
        within = table["scope"] == "within group"
        shown = headed(
            table.assign(
                scope=table["scope"].where(~within, "within " + table["group"].astype(str)),
                slope=estimates(table, "slope", "lower", None),
            ),
            score="Score",
            marker="Marker",
            scope="Who",
            n_people="People",
            slope="Years or mm a point (95 % CI)",
            partial_r="Partial r",
            p_corrected="Holm p",
        )
        caption = (
            f"Each marker against each score{adjusted_for(result)}. A pooled slope that is not "
            "adjusted for group also reflects the difference between groups."
        )
        blocks.append(shown_as(result, "score_associations", caption, shown))
        for number, score in enumerate(table["score"].unique(), 1):
            caption = f"The gaps against {score}, not adjusted. A dot is a person."
            blocks.append(Chart(f"score_{number}", caption, plot_score(result, score, study.gaps)))
    return Section("Clinical scores", blocks)
