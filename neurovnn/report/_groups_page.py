"""The sections on how groups differ: in their gaps, over time, and with clinical scores."""

from neurovnn.plotting import plot_gap_by_age, plot_markers, plot_score
from neurovnn.report._blocks import Block, Chart, Section, Table, estimates, file_only, headed
from neurovnn.report._study import Study
from neurovnn.report._tables import adjusted_for, in_own_units, marker_rows, named


def groups_section(study: Study) -> Section:
    blocks: list[Block] = []
    if len(study.scans):
        caption = "Each scan's gaps. Controls should lie about zero at every age."
        blocks.append(Chart("gap_by_age", caption, plot_gap_by_age(study.result, study.gaps)))
    if study.compared:
        blocks = [*_other_groups(study), *blocks, *_samples(study), *_further(study)]
    return Section("How the groups differ" if study.compared else "Gaps", blocks)


def _other_groups(study: Study) -> list[Block]:
    result, others = study.result, [each for each in study.compared if each != study.first_group]
    blocks: list[Block] = [" ".join(marker.meaning for marker in study.markers)]
    if others:
        caption = "The other groups against the controls, adjusted as in the summary."
        blocks.append(Table(None, caption, marker_rows(result, others)))
        caption = "Effect sizes, with 95 % confidence intervals."
        blocks.append(Chart("markers", caption, plot_markers(result)))
    return blocks


def _samples(study: Study) -> list[Block]:
    result, blocks = study.result, list[Block]()
    if len(study.compared) > 1:
        shown = headed(
            named(result, result.samples), "group basis n_people n_controls youngest oldest"
        )
        blocks.append(Table(None, "Who each comparison rests on.", shown))
    if result.all_ages is not result:
        caption = (
            "This page keeps to the ages that both groups have. The differences over all ages "
            "lean on the adjustment for age, and are only in this file."
        )
        blocks.append(file_only("all_ages_markers", caption, result.all_ages.markers))
    if len(result.matches):
        blocks.append(file_only("matches", "The matched pairs.", result.matches))
    balance = result.balance[~result.balance["variable"].str.startswith(("site", "people"))]
    headings = {"group_after": "In the group", "controls_after": "In controls", "smd_after": "SMD"}
    shown = headed(named(result, balance), " ".join(["group variable", *headings]), **headings)
    caption = "Those compared, as means or shares and their standardised difference (SMD)."
    return [*blocks, Table(None, caption, shown)]


def _further(study: Study) -> list[Block]:
    result, blocks = study.result, list[Block]()
    if len(table := result.trend):
        shown = table.assign(slope=in_own_units(table, "slope", "lower"))
        shown = headed(shown, "marker n_people slope p", slope="Change a stage (95 % CI)")
        blocks.append(Table("trend", f"The trend over {table['stages'].iloc[0]}.", table, shown))
    if len(table := result.pairs[result.pairs["reference"] != result.controls]):
        table = named(result, table).assign(difference=in_own_units(table, "difference", "lower"))
        columns = "group reference marker difference d p_corrected"
        shown = headed(table, columns, reference="Against", difference="Difference (95 % CI)")
        blocks.append(Table("pairs", "The groups against each other.", result.pairs, shown))
    if len(table := result.interactions):
        table = named(result, table).assign(estimate=estimates(table, "estimate", "lower", None))
        columns = "group marker term contrast estimate p_corrected"
        shown = headed(table, columns, term="Group ×", estimate="Estimate (95 % CI)")
        caption = f"How a group's difference changes with age and sex, in {study.units}."
        blocks.append(Table("interactions", caption, result.interactions, shown))
    return blocks


def over_time_section(study: Study) -> Section:
    result, blocks = study.result, list[Block]()
    if len(table := result.yearly_change):
        shown = headed(named(result, table), "marker group n_people years_followed")
        shown["Change a year (95 % CI)"] = in_own_units(table, "yearly_change", "lower")
        if (is_tested := table["difference"].notna()).any():
            excess = in_own_units(table, "difference", "difference_lower")
            shown["Less controls'"] = table.assign(text=excess)["text"].where(is_tested, "–")
            shown["Holm p"] = headed(table, "difference_p_corrected").iloc[:, 0]
        blocks.append(Table("yearly_change", "Change within people.", table, shown))
    if len(table := result.retest):
        headings = {"n_rescanned": "People rescanned", "icc": "ICC"}
        headings |= {"between_sd": "SD between people", "within_sd": "SD within"}
        shown = headed(table, "marker n_rescanned icc lower between_sd within_sd", **headings)
        caption = f"Test-retest reliability, net of group, time and covariates, in {study.units}."
        blocks.append(Table("retest", caption, table, shown))
    return Section("Repeated scans", blocks)


def scores_section(study: Study) -> Section:
    result, blocks = study.result, list[Block]()
    if len(table := result.score_associations):
        who = table["scope"].mask(
            table["scope"] == "within group", "within " + named(result, table)["group"]
        )
        table = table.assign(who=who, slope=estimates(table, "slope", "lower", None))
        slope = f"{study.units[0].upper()}{study.units[1:]} a point (95 % CI)"
        shown = headed(table, "score marker who n_people slope partial_r p_corrected", slope=slope)
        caption = (
            f"Each marker against each score{adjusted_for(result)}. A pooled slope that is not "
            "adjusted for group also reflects the difference between groups."
        )
        blocks.append(Table("score_associations", caption, result.score_associations, shown))
        for number, score in enumerate(table["score"].unique(), 1):
            caption = f"The gaps against {score}, not adjusted. A dot is a person."
            blocks.append(Chart(f"score_{number}", caption, plot_score(result, score, study.gaps)))
    return Section("Clinical scores", blocks)
