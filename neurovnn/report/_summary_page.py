"""The first screen of a cohort's report: how accurate, how the groups differ, and where."""

from neurovnn._messages import counted
from neurovnn.brainage import MARKERS, Marker, tabled_maps
from neurovnn.plotting import plot_group_maps, plot_roc, plot_surfaces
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
    p_is,
)
from neurovnn.report._cohort_page import accuracy_table
from neurovnn.report._maps import map_label, thinning_map
from neurovnn.report._study import Study
from neurovnn.report._tables import leading, marker_rows
from neurovnn.stats import ALPHA

_MOST_NAMED = 3


def summary_section(study: Study) -> Section:
    group = _leading_group(study)
    answers = {
        "How accurate is the model?": _accuracy(study),
        "How do the groups differ?": _difference(study, group),
        "Where?": _place(study, group),
    }
    blocks: list[Block] = [Answers(answers)]
    if group is None:
        return Section("Summary", [*blocks, *_mean_map(study), _counts(study)])
    markers = leading(study.result, "markers")
    shown = marker_rows(markers[markers["group"] == group]).drop(columns="Group")
    caption = "The adjusted difference. More atrophy gives a positive d and an AUC above 0.5."
    caption += " Intervals are not corrected for the other groups." * (len(study.compared) > 1)
    roc = Chart("roc", "ROC curves.", plot_roc(study.result, group))
    sides = Columns([Table(None, caption, shown), *_leading_map(study, group)], [roc])
    return Section("Summary", [*blocks, sides, _counts(study)])


def _leading_group(study: Study) -> str | None:
    """The last stage, or else the group whose gap differs most clearly."""
    if stages := [stage for stage in study.plan.stages if stage in study.compared]:
        return stages[-1]
    tests = leading(study.result, f"{MARKERS[study.gaps[-1]].prefix}contrasts")
    return tests.sort_values("p", kind="stable")["group"].iloc[0] if len(tests) else None


def _counts(study: Study) -> str:
    cohort, excluded = study.scores.cohort, study.result.excluded
    scans = counted(len(study.scans), "simulated scan" if cohort.simulated else "scan")
    people = counted(study.scans["participant_id"].nunique(), "participant")
    text = (
        f"Included: {scans} of {people}, on the {study.atlas.name} atlas. Left out of the "
        f"statistics: {len(excluded) or 'none'}."
    )
    if cohort.unscanned:
        text += f" Listed but with no scan: {counted(len(cohort.unscanned), 'participant')}."
    return text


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
    return f"{text} In training it was off by {training.mae:.1f}, out of fold."


def _difference(study: Study, group: str | None) -> str:
    if group is None:
        return "No groups were compared."
    result, parts = study.result, []
    for gap in (MARKERS[name] for name in reversed(study.gaps)):
        row = leading(result, f"{gap.prefix}contrasts").set_index("group").loc[group]
        verdict = ", not significant" * bool(row["p_corrected"] >= ALPHA)
        parts.append(
            f"the {gap.words} differs by {number(row['difference'], sign=True)} {gap.unit} "
            f"({p_is(row['p_corrected'])}{verdict})"
        )
    sample = result.leading.samples.set_index("group").loc[group]
    ages = interval(sample["youngest"], sample["oldest"], 0)
    basis = {
        "common ages": f", on their common ages of {ages}",
        "matched": ", matched",
        "extrapolated": ", extrapolated as their ages barely overlap",
    }.get(sample["basis"], "")
    text = (
        f"{group} (n = {sample['n_people']}) against {result.controls} "
        f"(n = {sample['n_controls']}){basis}: {', and '.join(parts)}."
    )
    if (count := len(study.compared)) > 1:
        which = "last stage" if group in study.plan.stages else "clearest"
        text += f" This is the {which} of {count} comparisons, with p corrected for all."
    return text


def _place(study: Study, group: str | None) -> str:
    if group is None:
        shown = " The map shows mean atrophy." * (_drawable(study) is not None)
        return f"With no comparison, no region was tested.{shown}"
    if marker := thinning_map(study.scores):
        table = leading(study.result, f"{marker.prefix}regions")
        d, p = table["cohen_d"], table["p_corrected"]
        kind, signs = f"the {tabled_maps()[marker.name].kind} map", ("older", "younger")
    elif len(table := leading(study.result, "regions")):
        d, p = -table["thickness_d"], table["thickness_p_corrected"]
        kind, signs = "thickness", ("thinner", "thicker")
    else:
        return str(study.scores.fitted.why_no_atrophy)
    mine = table["group"] == group
    found = table.assign(d=d)[mine & (p < ALPHA)].sort_values("d", key=abs, ascending=False)
    text = (
        f"In {kind}, {len(found) or 'none'} of {mine.sum()} regions "
        f"{'differs' if len(found) < 2 else 'differ'} after {study.correction} correction"
    )
    if found.empty:
        return f"{text}."
    counts = zip(signs, ((found["d"] > 0).sum(), (found["d"] < 0).sum()), strict=True)
    sides = listed([f"{count} {word}" for word, count in counts if count])
    names = listed(list(found["region"][:_MOST_NAMED]))
    return f"{text} ({sides}). The effect is largest in {names}."


def _drawable(study: Study) -> Marker | None:
    return (
        thinning_map(study.scores) if len(study.scans) and study.atlas.labels is not None else None
    )


def _leading_map(study: Study, group: str) -> list[Block]:
    if marker := _drawable(study):
        kind = tabled_maps()[marker.name].kind
        caption = f"The {kind} map, with no threshold. Red reads older."
    elif study.atlas.labels is not None and len(leading(study.result, "regions")):
        kind = "thickness"
        caption = f"Thickness; red is thinner. {study.scores.fitted.why_no_atrophy}"
    else:
        return []
    figure = plot_group_maps(study.result, study.atlas, kind, groups=group)
    return [Chart(f"{kind}_map", caption, figure)]


def _mean_map(study: Study) -> list[Block]:
    if (marker := _drawable(study)) is None:
        return []
    means, kind = study.mean_maps(study.scores.maps[marker.name]), tabled_maps()[marker.name].kind
    oldest = means.loc[[means.mean(axis=1).idxmax()]]
    figure = plot_surfaces(oldest, study.atlas, label=map_label(marker), symmetric=True)
    return [Chart(f"{kind}_map", f"The mean {kind} map, with no test. Red reads older.", figure)]
