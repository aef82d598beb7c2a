"""The sections of a cohort's report, other than its regions and methods."""

import numpy as np
import pandas as pd

from neurovnn._messages import counted
from neurovnn.brainage import NO_FOLD, Scores, coverage_table, warn_of_poor_coverage
from neurovnn.cohort import group_labels, in_group, person_weights
from neurovnn.plotting import Colours, ages_chart, coverage_chart, gaps_chart, group_colours
from neurovnn.report._blocks import (
    Block,
    Chart,
    Items,
    Section,
    Table,
    by_scan,
    headed,
    interval,
    listed,
    number,
    p_value,
    significant_digits,
)
from neurovnn.report._regions_page import regions_section
from neurovnn.stats import EVERYONE, GroupComparison, Plan, labels_of

_FEWEST_FOR_ACCURACY = 5


def cohort_sections(scores: Scores, result: GroupComparison, plan: Plan) -> list[Section]:
    """The summary, then every section that has something to show."""
    scans = result.scans[~result.scans.index.isin(result.excluded["scan"])]
    has_groups = bool(group_labels(result.scans))
    scans = scans.assign(group=labels_of(scans, "group") if has_groups else EVERYONE)
    colours = group_colours(list(scans["group"]), result.controls or EVERYONE)
    # Everyone stands for the controls only where nobody is marked as anything else.
    healthy = scans[in_group(scans, result.controls) & bool(result.controls or not has_groups)]
    who = "controls" if has_groups else "all scans, taken to be healthy"
    sections = [
        _summary(scores, result, scans),
        _inclusion(result),
        _ages(scores, result, scans, healthy, who, colours),
        _gaps(result, scans, colours),
        _over_time(result),
        _associations(result),
        _coverage(scores, healthy, who),
        regions_section(scores, result, plan, scans, colours),
    ]
    return [section for section in sections if section.blocks]


def _summary(scores: Scores, result: GroupComparison, scans: pd.DataFrame) -> Section:
    kind = "simulated scan" if scores.cohort.simulated else "scan"
    people = counted(scans["participant_id"].nunique(), "participant")
    texts = [
        f"Included: {counted(len(scans), kind)} of {people}, on the {scores.fitted.atlas.name} "
        f"atlas. Left out of the statistics: {len(result.excluded) or 'none'}."
    ]
    for row in result.contrasts.itertuples():
        texts.append(
            f"{row.group} against {result.controls}: the corrected gap differs by "
            f"{number(row.difference, sign=True)} years (95 % CI {interval(row.lower, row.upper)}; "
            f"d = {number(row.cohen_d)}; corrected p {'= ' * (row.p_corrected >= 0.001)}"
            f"{p_value(row.p_corrected)})."
        )
        if row.p_corrected >= 0.05:
            texts[-1] += " That is not significant."
        if len(regions := result.regions[result.regions["group"] == row.group]):
            count = regions["significant"].sum()
            texts[-1] += f" Regions that differ after correction: {count} of {len(regions)}."
    if result.contrasts.empty:
        texts.append("No groups were compared.")
    return Section("Summary", [Items(texts)])


def _inclusion(result: GroupComparison) -> Section:
    blocks: list[Block] = []
    if len(result.summary):
        shown = headed(
            result.summary,
            group="Group",
            n_people="People",
            n_scans="Scans",
            mean_age="Mean age",
            sd_age="SD of age",
            mean_corrected_gap="Mean corrected gap",
            sd_corrected_gap="SD of gap",
        )
        blocks.append(Table("summary", "Included; ages and gaps in years.", result.summary, shown))
    caption = "Left out, and why." if len(result.excluded) else "No scan was left out."
    shown = headed(result.excluded, scan="Scan", reason="Reason")
    return Section(
        "Who was included", [*blocks, Table("excluded", caption, result.excluded, shown)]
    )


def _ages(
    scores: Scores,
    result: GroupComparison,
    scans: pd.DataFrame,
    healthy: pd.DataFrame,
    who: str,
    colours: Colours,
) -> Section:
    blocks: list[Block] = []
    if len(scans):
        caption = "Predicted age, and the gap once corrected for age. A dot is a scan."
        blocks.append(Chart("predicted_age", caption, ages_chart(scans, colours)))
    accuracy = _accuracy(scores, healthy, who)
    shown = headed(
        accuracy,
        scans="Scans",
        n_people="People",
        mae="MAE (years)",
        median_age_mae="MAE of guessing the median age",
        r="r",
    )
    blocks.append(Table("accuracy", "Accuracy, with no age correction.", accuracy, shown))
    table, caption = by_scan(result.scans), "Every scan's prediction, interval and gap."
    if (scores.folds != NO_FOLD).any():
        caption += " They come from fold networks, so differ from those of neurovnn predict."
    shown = headed(table, scan="Scan", predicted_age="Predicted age", lower="90 % interval")
    blocks.append(Table("scans", caption, table, shown[:0] if len(scans) else shown))
    return Section("Predicted age", blocks)


def _accuracy(scores: Scores, healthy: pd.DataFrame, who: str) -> pd.DataFrame:
    columns = ["scans", "n_people", "mae", "median_age_mae", "r"]
    rows = [
        ["Training set, out of fold", *(getattr(scores.fitted.provenance, c) for c in columns[1:])]
    ]
    if (count := healthy["participant_id"].nunique()) >= _FEWEST_FOR_ACCURACY:
        ages, weights = healthy["age"].to_numpy(), person_weights(healthy)
        median = healthy.groupby("participant_id")["age"].mean().median()
        errors = [np.average(abs(e), weights=weights) for e in (healthy["gap"], ages - median)]
        spread = np.cov(ages, healthy["predicted_age"], aweights=weights)
        scale = np.sqrt(spread[0, 0] * spread[1, 1])
        rows.append(
            [f"Here: {who}", count, *errors, spread[0, 1] / scale if scale > 1e-9 else np.nan]
        )
    return pd.DataFrame(rows, columns=columns)


def _gaps(result: GroupComparison, scans: pd.DataFrame, colours: Colours) -> Section:
    blocks: list[Block] = []
    if len(result.contrasts):
        shown = headed(
            result.contrasts,
            group="Group",
            n_people="People",
            difference="Difference (years)",
            lower="95 % CI",
            cohen_d="d",
            d_lower="95 % CI of d",
            p="p",
            p_corrected="Holm p",
        )
        caption = f"Corrected gap less that of {result.controls}{_adjusted(result)}."
        blocks.append(Table("contrasts", caption, result.contrasts, shown))
    if len(scans):
        people = scans.assign(site=labels_of(scans, "site"))
        keys = ["site", "group"]
        people = people.groupby([*keys, "participant_id"], as_index=False)["corrected_gap"].mean()
        caption = "Corrected gap, not adjusted for covariates. A dot is a person, a bar the mean."
        blocks.append(Chart("gap", caption, gaps_chart(people, colours)))
        table = people.groupby(keys, as_index=False)["corrected_gap"].agg(
            n_people="size", mean_corrected_gap="mean", sd_corrected_gap="std"
        )
        blocks.append(Table("sites", "The gap by site and group.", table, table[:0]))
    return Section("Gap by group and site", blocks)


def _adjusted(result: GroupComparison) -> str:
    return f", adjusted for {listed(result.adjusted_for)}" if result.adjusted_for else ""


def _over_time(result: GroupComparison) -> Section:
    blocks: list[Block] = []
    if len(result.change):
        shown = headed(
            result.change,
            group="Group",
            n_people="People",
            years_followed="Years followed",
            yearly_change="Change a year",
            lower="95 % CI",
            difference="Less controls'",
            difference_lower="Its 95 % CI",
            difference_p_corrected="Holm p",
        )
        caption = "Change of the corrected gap within people, in years a year."
        blocks.append(Table("change", caption, result.change, shown))
    if len(result.reliability):
        shown = headed(
            result.reliability,
            n_rescanned="People rescanned",
            icc="ICC",
            lower="95 % CI",
            between_sd="SD between people (years)",
            within_sd="SD within (years)",
        )
        caption = "Test-retest reliability of the corrected gap, net of group, time and covariates."
        blocks.append(Table("reliability", caption, result.reliability, shown))
    return Section("Repeated scans", blocks)


def _associations(result: GroupComparison) -> Section:
    if result.associations.empty:
        return Section("Clinical scores", [])
    shown = headed(
        result.associations,
        score="Score",
        group="Group",
        n_people="People",
        slope="Years a point",
        lower="95 % CI",
        partial_r="Partial r",
        p="p",
        p_corrected="Holm p",
    )
    # A score's units are arbitrary, so two decimals may show nothing of its slope.
    slopes = result.associations[["slope", "lower", "upper"]].map(significant_digits)
    shown["Years a point"], shown["95 % CI"] = (
        slopes["slope"],
        slopes["lower"] + " to " + slopes["upper"],
    )
    caption = f"The corrected gap against each score, within groups{_adjusted(result)}."
    return Section("Clinical scores", [Table("associations", caption, result.associations, shown)])


def _coverage(scores: Scores, healthy: pd.DataFrame, who: str) -> Section:
    if healthy["participant_id"].nunique() >= _FEWEST_FOR_ACCURACY:
        table = coverage_table(healthy)
        warn_of_poor_coverage(table)
    else:
        table = pd.DataFrame(list(scores.fitted.provenance.coverage))
        who = "the training set, out of fold, as there are too few controls here"
    share = 100 * table["coverage"].iloc[0]
    text = (
        f"The 90 % intervals hold the true age {share:.0f} % of the time in {who}. They were "
        "fitted to the errors of training and calibration controls, so only other controls can "
        "test them."
    )
    caption = "Coverage by age and site. Orange bars are under 80 %."
    return Section(
        "Coverage",
        [
            text,
            Chart("coverage", caption, coverage_chart(table)),
            Table("coverage", "Coverage and the intervals' mean width.", table, table[:0]),
        ],
    )
