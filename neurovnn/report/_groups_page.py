"""The sections on how groups differ: in their gaps, over time, and with clinical scores."""

import pandas as pd

from neurovnn.plotting import plot_gap_by_age, plot_markers, plot_score
from neurovnn.report._blocks import Blocks, Chart, Table, file_only
from neurovnn.report._study import Study
from neurovnn.report._words import estimates, headed, in_own_units


def marker_rows(study: Study, groups: list[str]) -> pd.DataFrame:
    table = study.result.markers[study.result.markers["group"].isin(groups)]
    shown = headed(study.named(table), "group marker")
    shown["Difference (95 % CI)"] = in_own_units(table, "difference")
    shown["d (95 % CI)"], shown["AUC (95 % CI)"] = estimates(table, "d"), estimates(table, "auc")
    tests = "p_corrected" + " p_permutation" * bool(study.plan.n_permutations)
    return shown.join(headed(table, tests, p_corrected="Holm p" if study.other_groups else "p"))


def groups_blocks(study: Study) -> Blocks:
    result = study.result
    if study.compared:
        yield " ".join(marker.meaning for marker in study.markers)
    if study.other_groups:
        caption = "The other groups against the controls, adjusted as in the summary."
        yield Table(None, caption, marker_rows(study, study.other_groups))
        yield Chart(
            "markers", "Effect sizes, with 95 % confidence intervals.", plot_markers(result)
        )
    if len(study.scans):
        caption = "Each scan's gaps. Controls should lie about zero at every age."
        yield Chart("gap_by_age", caption, plot_gap_by_age(result, study.gaps))
    if study.compared:
        yield from _samples(study)
        yield from _further(study)


def _samples(study: Study) -> Blocks:
    result = study.result
    if study.other_groups:
        columns = "group basis n_people n_controls youngest oldest"
        yield Table(
            None, "Who each comparison rests on.", headed(study.named(result.samples), columns)
        )
    if result.all_ages is not result:
        caption = (
            "This page keeps to the ages that both groups have. The differences over all ages "
            "lean on the adjustment for age, and are only in this file."
        )
        yield file_only("all_ages_markers", caption, result.all_ages.markers)
    if len(result.matches):
        yield file_only("matches", "The matched pairs.", result.matches)
    balance = result.balance[~result.balance["variable"].str.startswith(("site", "people"))]
    headings = {"group_after": "In the group", "controls_after": "In controls", "smd_after": "SMD"}
    shown = headed(study.named(balance), " ".join(["group variable", *headings]), **headings)
    caption = "Those compared, as means or shares and their standardised difference (SMD)."
    yield Table(None, caption, shown)


def _further(study: Study) -> Blocks:
    result = study.result
    if len(table := result.trend):
        shown = table.assign(slope=in_own_units(table, "slope"))
        shown = headed(shown, "marker n_people slope p", slope="Change a stage (95 % CI)")
        yield Table("trend", f"The trend over {table['stages'].iloc[0]}.", table, shown)
    if len(table := result.pairs[result.pairs["reference"] != result.controls]):
        table = study.named(table).assign(difference=in_own_units(table, "difference"))
        columns = "group reference marker difference d p_corrected"
        shown = headed(table, columns, reference="Against", difference="Difference (95 % CI)")
        yield Table("pairs", "The groups against each other.", result.pairs, shown)
    if len(table := result.interactions):
        table = study.named(table).assign(estimate=estimates(table, "estimate", None))
        columns = "group marker term contrast estimate p_corrected"
        shown = headed(table, columns, term="Group ×", estimate="Estimate (95 % CI)")
        caption = f"How a group's difference changes with age and sex, in {study.units}."
        yield Table("interactions", caption, result.interactions, shown)


def over_time_blocks(study: Study) -> Blocks:
    if len(table := study.result.yearly_change):
        shown = headed(study.named(table), "marker group n_people years_followed")
        shown["Change a year (95 % CI)"] = in_own_units(table, "yearly_change")
        if table["difference"].notna().any():
            shown["Less controls'"] = in_own_units(table, "difference")
            shown["Holm p"] = headed(table, "difference_p_corrected").iloc[:, 0]
        yield Table("yearly_change", "Change within people.", table, shown)
    if len(table := study.result.retest):
        headings = {"n_rescanned": "People rescanned", "icc": "ICC"}
        headings |= {"between_sd": "SD between people", "within_sd": "SD within"}
        shown = headed(table, "marker n_rescanned icc lower between_sd within_sd", **headings)
        caption = f"Test-retest reliability, net of group, time and covariates, in {study.units}."
        yield Table("retest", caption, table, shown)


def scores_blocks(study: Study) -> Blocks:
    if (table := study.result.score_associations).empty:
        return
    within = "within " + study.named(table)["group"]
    who = table["scope"].mask(table["scope"] == "within group", within)
    shown = table.assign(who=who, slope=estimates(table, "slope", None))
    slope = f"{study.units[0].upper()}{study.units[1:]} a point (95 % CI)"
    shown = headed(shown, "score marker who n_people slope partial_r p_corrected", slope=slope)
    caption = (
        f"Each marker against each score{study.adjusted_for}. A pooled slope that is not "
        "adjusted for group also reflects the difference between groups."
    )
    yield Table("score_associations", caption, table, shown)
    for number, score in enumerate(table["score"].unique(), 1):
        caption = f"The gaps against {score}, not adjusted. A dot is a person."
        yield Chart(f"score_{number}", caption, plot_score(study.result, score, study.gaps))
