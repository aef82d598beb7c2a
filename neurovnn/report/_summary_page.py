"""The first screen of a cohort's report: how accurate, how the groups differ, and where."""

from neurovnn._messages import counted
from neurovnn.atlas import STRUCTURES, region_words
from neurovnn.brainage import ATROPHY, MARKERS, OK
from neurovnn.plotting import plot_roc
from neurovnn.report._blocks import Block, Chart, Columns, Table
from neurovnn.report._cohort_page import accuracy_table
from neurovnn.report._groups_page import marker_rows
from neurovnn.report._regions_page import d_maps
from neurovnn.report._study import Study
from neurovnn.report._words import interval, listed, number
from neurovnn.stats import ALPHA, against, basis_in_words

_MOST_NAMED = 3


def summary_blocks(study: Study) -> list[Block]:
    result, group = study.result, study.first_group
    gaps = "The corrected gap is how many years older a brain looks than controls' of its age."
    if ATROPHY in study.gaps:
        gaps += " The atrophy gap is the same, but thinning can only add to it."
    answers = {"How accurate is the model?": _accuracy(study)}
    if group is None:
        answers["How do the groups differ?"] = _why_no_comparison(study)
        return [answers | {"What are the gaps?": gaps}, _counts(study)]
    answers["How do the groups differ?"] = _difference(study, group)
    answers["Does a gap add anything?"] = _gain(study, group)
    answers["Where?"] = _place(study, group)
    caption = f"{gaps} Differences{study.adjusted_for}; more atrophy makes d positive."
    table = Table("markers", caption, result.markers, marker_rows(study, [group]).iloc[:, 1:])
    roc = Chart("roc", "ROC curves.", plot_roc(result, group))
    sides = Columns([table, *d_maps(study, study.mapped.name, [group], "map")], [roc])
    return [answers, sides, _counts(study)]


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
    is_no_better = row.mae >= row.median_age_mae or row.mae >= row.site_median_mae
    return f"{text} The model does no better." if is_no_better else text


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
    rows, parts = study.result.markers.query("group == @group").set_index("marker"), []
    for gap in reversed(study.gaps):
        d, gain, lower, upper = rows.loc[gap, ["d", "d_gain", "d_gain_lower", "d_gain_upper"]]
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
