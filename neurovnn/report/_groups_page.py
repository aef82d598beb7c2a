"""The sections on how groups differ: in their gaps, over time, and with clinical scores."""

from neurovnn.plotting import plot_gaps, plot_markers, plot_roc, plot_score
from neurovnn.report._blocks import Block, Chart, Section, estimates, file_only, headed
from neurovnn.report._study import Study
from neurovnn.report._tables import (
    adjusted_for,
    headed_table,
    in_own_units,
    leading,
    marker_rows,
    shown_as,
)
from neurovnn.stats import labels_of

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
        " ".join(marker.meaning for marker in study.markers),
        Chart("markers", "Effect sizes, with 95 % confidence intervals.", plot_markers(result)),
        shown_as(result, "markers", caption, marker_rows(leading(result, "markers"))),
    ]
    if len(study.compared) > 1:
        blocks.append(Chart("roc_by_group", "Each group against the controls.", plot_roc(result)))
    return blocks


def _contrasts(study: Study) -> list[Block]:
    columns = "group n_people difference lower cohen_d p p_corrected"
    return [
        table
        for marker in study.tabled
        for table in headed_table(
            study.result,
            f"{marker.prefix}contrasts",
            f"{marker.label} less that of {study.result.controls}, with the same adjustment.",
            columns + " p_permutation" * bool(study.plan.n_permutations),
            difference=f"Difference ({marker.unit})",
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
    columns = "group basis n_people n_controls youngest oldest"
    blocks += headed_table(result, "samples", "Who each comparison rests on.", columns)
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
    shown = headed(balance, " ".join(["group", "variable", *headings]), **headings)
    shown[list(headings.values())] = shown[list(headings.values())].astype(object)
    for heading in (each for each in headings.values() if "SMD" not in each):
        counts = shown["Variable"] == "people"
        shown.loc[counts, heading] = shown.loc[counts, heading].map("{:.0f}".format)
    return [*blocks, shown_as(result, "balance", caption, shown)]


def _further(study: Study) -> list[Block]:
    result, blocks = study.result, list[Block]()
    if len(table := leading(result, "trend")):
        table = table.assign(slope=in_own_units(table, "slope", "lower"))
        shown = headed(table, "marker n_people slope p", slope="Change a stage (95 % CI)")
        caption = f"The trend over the stages {' < '.join(study.plan.stages)}."
        blocks.append(shown_as(result, "trend", caption, shown))
    if len(study.compared) > 1 and len(table := leading(result, "pairs")):
        table = table.assign(difference=in_own_units(table, "difference", "lower"))
        columns = "group reference marker difference d p_corrected"
        shown = headed(table, columns, reference="Less", difference="Difference (95 % CI)")
        blocks.append(shown_as(result, "pairs", "Every group against every other.", shown))
    if len(table := leading(result, "interactions")):
        table = table.assign(estimate=estimates(table, "estimate", "lower", None))
        columns = "group marker term contrast estimate p_corrected"
        shown = headed(table, columns, term="Group ×", estimate="Estimate (95 % CI)")
        caption = f"How a group's difference changes with age and sex, in {study.units}."
        blocks.append(shown_as(result, "interactions", caption, shown))
    caption = "How calibration changes each difference, in years."
    columns = "group marker difference uncalibrated_difference"
    headings = {"difference": "Calibrated", "uncalibrated_difference": "Not calibrated"}
    return [*blocks, *headed_table(result, "calibration", caption, columns, **headings)]


def _unadjusted(study: Study) -> list[Block]:
    result, scans = study.result, study.scans.assign(site=labels_of(study.scans, "site"))
    caption = "Gaps, not adjusted for covariates. A dot is a person, and a bar the mean."
    blocks: list[Block] = [Chart("gap", caption, plot_gaps(result, study.gaps))]
    caption = "Mean gaps, not adjusted. The intervals include any calibration's error."
    columns = "group marker n_people mean lower"
    blocks += headed_table(result, "mean_gaps", caption, columns, mean="Mean (years)")
    if scans["site"].nunique() > 1:
        figure = plot_gaps(result, study.gaps, by="site")
        blocks.append(Chart("gap_by_site", "The same gaps at each site.", figure))
    people = scans.groupby(["site", "group", "participant_id"])[study.gaps].mean()
    statistics = {
        f"{word}_{gap}": (gap, function)
        for gap in study.gaps
        for word, function in (("mean", "mean"), ("sd", "std"))
    }
    table = people.groupby(["site", "group"]).agg(n_people=(study.gaps[0], "size"), **statistics)
    return [*blocks, file_only("sites", "The gaps by site and group.", table.reset_index())]


def over_time_section(study: Study) -> Section:
    blocks: list[Block] = []
    for marker in study.tabled:
        blocks += headed_table(
            study.result,
            f"{marker.prefix}change",
            f"Change of the {marker.words} within people, in {marker.unit} a year.",
            "group n_people years_followed yearly_change lower difference difference_lower "
            "difference_p_corrected",
            yearly_change="Change a year",
            difference="Less controls'",
            difference_lower="Its 95 % CI",
            difference_p_corrected="Holm p",
        )
        blocks += headed_table(
            study.result,
            f"{marker.prefix}reliability",
            f"Test-retest reliability of the {marker.words}, net of group, time and covariates.",
            "n_rescanned icc lower between_sd within_sd",
            n_rescanned="People rescanned",
            icc="ICC",
            between_sd=f"SD between people ({marker.unit})",
            within_sd=f"SD within ({marker.unit})",
        )
    return Section("Repeated scans", blocks)


def scores_section(study: Study) -> Section:
    result, blocks = study.result, list[Block]()
    if len(table := leading(result, "score_associations")):
        who = table["scope"].mask(table["scope"] == "within group", "within " + table["group"])
        table = table.assign(who=who, slope=estimates(table, "slope", "lower", None))
        slope = f"{study.units[0].upper()}{study.units[1:]} a point (95 % CI)"
        shown = headed(table, "score marker who n_people slope partial_r p_corrected", slope=slope)
        caption = (
            f"Each marker against each score{adjusted_for(result)}. A pooled slope that is not "
            "adjusted for group also reflects the difference between groups."
        )
        blocks.append(shown_as(result, "score_associations", caption, shown))
        for number, score in enumerate(table["score"].unique(), 1):
            caption = f"The gaps against {score}, not adjusted. A dot is a person."
            blocks.append(Chart(f"score_{number}", caption, plot_score(result, score, study.gaps)))
    return Section("Clinical scores", blocks)
