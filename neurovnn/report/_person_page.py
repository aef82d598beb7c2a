"""The sections of one person's page. They name nobody else."""

import numpy as np
import pandas as pd

from neurovnn._messages import counted
from neurovnn.atlas import region_systems
from neurovnn.brainage import MARKERS, NO_FOLD, Marker, MarkerMap, Scores, known_gaps, tabled_maps
from neurovnn.plotting import (
    USUAL_Z,
    draw_centiles,
    draw_thickness_norm,
    latest_scan,
    plot_intervals,
)
from neurovnn.report._blocks import (
    Answers,
    Block,
    Chart,
    Items,
    Section,
    Table,
    headed,
    interval,
    listed,
    number,
)
from neurovnn.report._maps import (
    CONTRIBUTIONS_TITLE,
    by_system,
    chart_name,
    leading_map,
    map_charts,
    map_label,
    map_markers,
    rotatable,
    thinning_map,
)
from neurovnn.stats import by_scan

_MOST_REGIONS, _MOST_NAMED = 10, 3
_NOISY = "One person's map is noisy, and no region of it has been tested."


def person_sections(scores: Scores) -> list[Section]:
    scans = scores.table().assign(fold=scores.folds).sort_values("age", kind="stable")
    aged = scans.index[scans["age"].notna()]
    sections = [_summary(scores, scans, aged), _ages(scores, scans)]
    if aged.empty:
        return [*sections, Section("Regions", ["Gaps, centiles and maps need an age."])]
    thinning = [_of_map(scores, aged, *each) for each in map_markers(of_thinning=True)]
    others = [_of_map(scores, aged, *each) for each in map_markers(of_thinning=False)]
    return [*sections, *thinning, _norm(scores, aged), *others]


def _summary(scores: Scores, scans: pd.DataFrame, aged: pd.Index) -> Section:
    scan, fitted = aged[-1] if len(aged) else scans.index[-1], scores.fitted
    row, latest = scans.loc[scan], ", the latest scan" * (len(scans) > 1 and len(aged) > 0)
    by_site = fitted.provenance.site_median_mae
    answers = {
        "How old does the cortex look?": (
            f"{scan}{latest}: predicted age {number(row['predicted_age'], 1)} years (90 % interval "
            f"for age {interval(row['lower'], row['upper'], 1)}). In training, predictions were "
            f"off by {fitted.provenance.mae:.1f} years on average, and guessing the median age by "
            f"{fitted.provenance.median_age_mae:.1f}"
            + ("." if by_site is None else f", or by {by_site:.1f} with each site's own.")
        ),
        "Is that unusual?": _against_controls(scores, row),
    }
    blocks: list[Block] = [Answers(answers)]
    if len(aged) and (marker := thinning_map(scores)):
        maps, kind = scores.maps[marker.name].loc[[scan]], tabled_maps()[marker.name].kind
        oldest = maps.iloc[0].nlargest(_MOST_NAMED)
        places = [f"{name} ({number(years, 0, sign=True)} years)" for name, years in oldest.items()]
        answers["Where?"] = f"The {kind} map is highest in {listed(places)}. {_NOISY}"
        caption = f"The {kind} map. Red reads older than controls of that age."
        blocks += map_charts(f"{kind}_map", caption, maps, fitted.atlas, map_label(marker))
    if len(aged) and fitted.norms is not None:
        caption = "The gaps on the centile charts of controls, over the ages of the training set."
        blocks.append(Chart("centiles", caption, draw_centiles(scores, list(scores.gaps)[::-1])))
    return Section("Summary", blocks)


def _against_controls(scores: Scores, row: pd.Series) -> str:
    if np.isnan(row["age"]):
        return "No age was given, so there is no gap."
    parts = []
    for gap in reversed(scores.gaps):
        text = f"the {MARKERS[gap].words} is {number(row[gap], 1, sign=True)} {MARKERS[gap].unit}"
        known = not np.isnan(centile := row[known_gaps()[gap].centile])
        parts.append(f"{text} (centile {_centile(centile)})" if known else text)
    scale = "Nine in ten controls of that age lie between centiles 5 and 95; higher is older."
    if scores.fitted.norms is None:
        spread = scores.fitted.provenance.corrected_gap_sd
        scale = f"In controls it has an SD of {spread:.1f} years, and most lie within two SDs."
    return f"At age {number(row['age'], 1)}, {', and '.join(parts)}. {scale}"


def _centile(value: float) -> str:
    return "> 99" if value > 99 else "< 1" if value < 1 else number(value, 0)


def _ages(scores: Scores, scans: pd.DataFrame) -> Section:
    texts = [f"{r.scan} was left out: {r.reason}" for r in scores.cohort.excluded.itertuples()]
    if (scores.folds != NO_FOLD).any():
        texts.append(
            "This id is in the training set, so the values come from the fold network that did not "
            "see it."
        )
    table, worded, headings = by_scan(scans), by_scan(scans), {}
    for gap in reversed(scores.gaps):
        headings[gap] = MARKERS[gap].label
        if scores.fitted.norms is not None:
            centile = known_gaps()[gap].centile
            headings[centile] = f"Centile of {MARKERS[gap].words}"
            worded[centile] = table[centile].map(_centile)
    columns = f"scan age predicted_age lower {' '.join(headings)} calibrated"
    shown = headed(worded, columns, lower="90 % interval", **headings)
    blocks: list[Block] = [
        Chart("predicted_age", "Predicted age and its interval.", plot_intervals(scans)),
        Table("scans", "In years.", table, shown),
    ]
    return Section("Predicted age", [*([Items(texts)] if texts else []), *blocks])


def _largest(scores: Scores, name: str, quantity: str, maps: pd.DataFrame, heading: str) -> Table:
    """The latest scan's regions that lie furthest from zero, on either side."""
    systems = region_systems(scores.fitted.atlas)
    values = maps.iloc[-1].dropna().sort_values(key=abs, ascending=False)[:_MOST_REGIONS]
    shown = pd.DataFrame(
        {
            "Region": values.index,
            str(systems.name).title(): systems[values.index].to_numpy(),
            heading: values.to_numpy(),
        }
    )
    caption = f"The largest {quantity} of {maps.index[-1]}, of either sign."
    return Table(name, caption, by_scan(maps), shown)


def _of_map(scores: Scores, aged: pd.Index, marker: Marker, own: MarkerMap) -> Section:
    title = f"{own.kind.capitalize()} map" if own.shows_thinning else CONTRIBUTIONS_TITLE
    if reason := own.why_absent(scores.fitted):
        return Section(title, [reason])
    maps, atlas, label = scores.maps[marker.name].loc[aged], scores.fitted.atlas, map_label(marker)
    blocks: list[Block] = [f"{own.meaning} {_NOISY}"]
    if len(maps) > 1 or marker is not thinning_map(scores):  # Else the summary has it.
        caption = f"Each scan's {own.label.lower()}."
        blocks += map_charts(chart_name(marker), caption, maps, atlas, label, marker.cmap)
    if marker is leading_map(scores):
        blocks.append(rotatable(maps, atlas))
    largest = _largest(scores, own.name, f"{own.label.lower()} values", maps, label)
    return Section(title, [*blocks, by_system(marker, maps, atlas, "scan"), largest])


def _norm(scores: Scores, aged: pd.Index) -> Section:
    title = "Thickness against the norm"
    if scores.fitted.norms is None:
        return Section(title, ["This model is from neurovnn 0.1, so it has no norms or centiles."])
    maps = scores.deviations().loc[aged]
    z = scores.deviations().iloc[latest_scan(scores)].dropna()
    text = (
        f"Of {counted(len(z), 'region')} in {z.name}, {(z < -USUAL_Z).sum()} lie below the 5th "
        f"centile for that age, sex and site, and {(z > USUAL_Z).sum()} above the 95th. In a "
        f"control, {0.05 * len(z):.0f} do so on each side, on average."
    )
    caption = "Each region's thickness, over the range of controls."
    blocks: list[Block] = [text, Chart("thickness_norm", caption, draw_thickness_norm(scores))]
    caption, label = "Thickness as a z-score; red is thinner.", "Thickness (z-score)"
    blocks += map_charts("deviations", caption, maps[-1:], scores.fitted.atlas, label, "RdBu")
    return Section(title, [*blocks, _largest(scores, "deviations", "z-scores", maps, label)])
