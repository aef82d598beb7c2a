"""The first screen of a cohort's report: how accurate, how the groups differ, and where."""

from neurovnn._messages import counted
from neurovnn.atlas import STRUCTURES, region_words
from neurovnn.brainage import ATROPHY, MARKERS, OK
from neurovnn.plotting import plot_roc
from neurovnn.report._blocks import (
    Answers,
    Block,
    Chart,
    Columns,
    Section,
    Table,
    interval,
    listed,
    number,
)
from neurovnn.report._cohort_page import accuracy_table
from neurovnn.report._regions_page import d_maps
from neurovnn.report._study import Study
from neurovnn.report._tables import adjusted_for, marker_rows
from neurovnn.stats import ALPHA, against, basis_in_words

_MOST_NAMED = 3


def summary_section(study: Study) -> Section:
    result, group = study.result, study.first_group
    answers = {"How accurate is the model?": _accuracy(study)}
    if group is None:
        answers |= {"How do the groups differ?": _why_no_comparison(study)}
        answers |= {"What are the gaps?": _gaps(study)}
        return Section("Summary", [Answers(answers), _counts(study)])
    answers |= {
        "How do the groups differ?": _difference(study, group),
        "Does a gap add anything?": _gain(study, group),
        "Where?": _place(study, group),
    }
    caption = f"{_gaps(study)} Differences{adjusted_for(result)}; more atrophy makes d positive."
    table = Table("markers", caption, result.markers, marker_rows(result, [group]).iloc[:, 1:])
    roc: Block = Chart("roc", "ROC curves.", plot_roc(result, group))
    sides = Columns([table, *d_maps(study, study.mapped, [group], "map")], [roc])
    return Section("Summary", [Answers(answers), sides, _counts(study)])


def _gaps(study: Study) -> str:
    text = "The corrected gap is how many years older a brain looks than controls' of its age."
    return text + " The atrophy gap is the same, but thinning can only add to it." * (
        ATROPHY in study.gaps
    )


def _why_no_comparison(study: Study) -> str:
    if len(study.scans):
        return "No groups were compared, so no region was tested."
    reason = study.result.excluded["reason"].mode()[0]
    return f"No scan is in the statistics. The commonest reason is: {reason}."


def _counts(study: Study) -> str:
    cohort, excluded = study.scores.cohort, study.result.excluded
    scans = counted(len(study.scans), "simulated scan" if cohort.simulated else "scan")
    people = counted(study.scans["participant_id"].nunique(), "participant")
    withheld = int((study.scores.status != OK).sum())
    text = (
        f"Included: {scans} of {people}, on the {study.atlas.name} atlas. Left out of the "
        f"statistics: {len(excluded) or 'none'}"
        f"{f', of which {withheld} have their gaps withheld' * bool(withheld)}."
    )
    if cohort.unscanned:
        text += f" Listed but with no scan: {counted(len(cohort.unscanned), 'participant')}."
    return f"{text} {study.result.calibration_note}"


def _accuracy(study: Study) -> str:
    training, *here = accuracy_table(study).itertuples()
    row = here[0] if here else training
    who = f"{study.who_is_healthy} here" if here else "training controls, out of fold"
    text = (
        f"In {row.n_people} {who}, predicted age is off by {row.mae:.1f} years on average "
        f"(r = {number(row.r)}). Guessing the median age is off by {row.median_age_mae:.1f}."
    )
    if row.site_median_mae >= 0:
        text += f" Guessing each site's is off by {row.site_median_mae:.1f}."
    if not here:
        return f"{text} There are too few controls here to check it."
    text += " The model does no better." * bool(
        row.mae >= row.median_age_mae or row.mae >= row.site_median_mae
    )
    return text


def _difference(study: Study, group: str) -> str:
    result, parts = study.result, []
    rows = result.markers[result.markers["group"] == group].set_index("marker")
    for gap in reversed(study.gaps):
        verdict = "is larger" if rows["difference"][gap] > 0 else "is smaller"
        if rows["p_corrected"][gap] >= ALPHA:
            verdict = "does not differ significantly"
        parts.append(f"the {MARKERS[gap].words} {verdict}")
    sample = next(result.samples[result.samples["group"] == group].itertuples())
    text = (
        f"In {against(result, group)} ({sample.n_people} and {sample.n_controls} people)"
        f"{basis_in_words(sample)}, {', and '.join(parts)}."
    )
    if (count := len(study.compared)) > 1:
        why = f"has the smallest p in the {MARKERS[study.gaps[-1]].words}"
        why = "is the last stage" if group in study.plan.stages else why
        text += f" Of {count} groups, this {why}."
    return text


def _gain(study: Study, group: str) -> str:
    rows, parts = study.result.markers.set_index(["group", "marker"]), []
    for gap in reversed(study.gaps):
        d, gain, lower, upper = rows.loc[
            (group, gap), ["d", "d_gain", "d_gain_lower", "d_gain_upper"]
        ]
        verdict = "higher" if lower > 0 else "lower" if upper < 0 else "not clearly different"
        # A higher d is a gain only if it shows atrophy, and does not merely lie nearer to zero.
        verdict += " but shows no atrophy" * bool(lower > 0 and d <= 0)
        amount = f"{number(gain, sign=True)}, 95 % CI {interval(lower, upper)}"
        parts.append(f"the {MARKERS[gap].words}'s is {verdict} ({amount})")
    return f"Set against mean thickness's d, {', and '.join(parts)}."


def _place(study: Study, group: str) -> str:
    table = study.regions(study.mapped.name).query("group == @group")
    found = table[table["significant"]].sort_values("d", key=abs, ascending=False)
    places = "regions" + " and structures" * bool(table["region"].isin(STRUCTURES).any())
    text = (
        f"Of {len(table)} {places}, {len(found) or 'none'} "
        f"{'differs' if len(found) < 2 else 'differ'} after {study.correction} correction"
    )
    if found.empty:
        return f"{text}."
    counts = ("more", (found["d"] > 0).sum()), ("less", (found["d"] < 0).sum())
    sides = listed([f"{count} with {word} atrophy" for word, count in counts if count])
    names = listed([region_words(name) for name in found["region"][:_MOST_NAMED]])
    return f"{text}: {sides}. The effect is largest in the {names}."
