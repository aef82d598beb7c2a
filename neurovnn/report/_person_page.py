"""The sections of one person's page. They name nobody else."""

import numpy as np
import pandas as pd

from neurovnn._messages import counted
from neurovnn.atlas import region_systems
from neurovnn.brainage import NO_FOLD, Scores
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
    by_scan,
    headed,
    interval,
    listed,
    number,
)
from neurovnn.report._maps import (
    ATROPHY_LABEL,
    ATROPHY_MEANING,
    CONTRIBUTIONS_MEANING,
    CONTRIBUTIONS_TITLE,
    GAP_LABEL,
    map_charts,
    no_atrophy,
    no_regions,
    rotatable,
)
from neurovnn.stats import system_means

_MOST_REGIONS, _MOST_NAMED = 10, 3
_CENTILES = {"atrophy_gap": "atrophy_centile", "corrected_gap": "gap_centile"}
_NOISY = "One person's map is noisy, and no region of it has been tested."


def person_sections(scores: Scores) -> list[Section]:
    scans = scores.table()
    # Columns that release 1 had keep their places.
    scans.insert(list(scans).index("outlier") + 1, "fold", scores.folds)
    scans = scans.sort_values("age", kind="stable")
    aged = scans.index[scans["age"].notna()]
    sections = [_summary(scores, scans, aged), _ages(scores, scans)]
    if aged.empty:
        return [*sections, Section("Regions", ["Gaps, centiles and maps need an age."])]
    return [*sections, _atrophy(scores, aged), _norm(scores, aged), _contributions(scores, aged)]


def _summary(scores: Scores, scans: pd.DataFrame, aged: pd.Index) -> Section:
    scan, fitted = aged[-1] if len(aged) else scans.index[-1], scores.fitted
    row, latest = scans.loc[scan], ", the latest scan" * (len(scans) > 1 and len(aged) > 0)
    answers = {
        "How old does the cortex look?": (
            f"{scan}{latest}: predicted age {number(row['predicted_age'], 1)} years (90 % interval "
            f"for age {interval(row['lower'], row['upper'], 1)}). In training, predictions were "
            f"off by {fitted.provenance.mae:.1f} years on average, and guessing the median age by "
            f"{fitted.provenance.median_age_mae:.1f}."
        ),
        "Is that unusual?": _against_controls(scores, row),
    }
    blocks: list[Block] = [Answers(answers)]
    if len(aged) and fitted.atrophy is not None:
        maps = scores.regional_atrophy().loc[[scan]]
        oldest = maps.iloc[0].nlargest(_MOST_NAMED)
        places = [f"{name} ({number(years, 0, sign=True)} years)" for name, years in oldest.items()]
        answers["Where?"] = f"The atrophy map is highest in {listed(places)}. {_NOISY}"
        caption = "The atrophy map. Red reads older than controls of that age."
        blocks += map_charts("atrophy_map", caption, maps, fitted.atlas, ATROPHY_LABEL)
    if len(aged) and fitted.norms is not None:
        caption = "The gaps on the centile charts of controls, over the ages of the training set."
        blocks.append(Chart("centiles", caption, draw_centiles(scores, list(scores.gaps)[::-1])))
    return Section("Summary", blocks)


def _against_controls(scores: Scores, row: pd.Series) -> str:
    if np.isnan(row["age"]):
        return "No age was given, so there is no gap."
    parts = []
    for gap in reversed(scores.gaps):
        text = f"the {gap.replace('_', ' ')} is {number(row[gap], 1, sign=True)} years"
        known = not np.isnan(centile := row[_CENTILES[gap]])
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
            "see it, and differ from those of neurovnn predict."
        )
    table, headings = by_scan(scans), {}
    for gap in reversed(scores.gaps):
        headings[gap] = gap.replace("_", " ").capitalize()
        if scores.fitted.norms is not None:
            headings[_CENTILES[gap]] = f"Centile of {gap.replace('_', ' ')}"
    shown = headed(
        table.assign(**{name: table[name].map(_centile) for name in _CENTILES.values()}),
        scan="Scan",
        age="Age",
        predicted_age="Predicted age",
        lower="90 % interval",
        **headings,
        calibrated="Calibrated",
    )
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


def _by_system(scores: Scores, name: str, quantity: str, maps: pd.DataFrame) -> Table:
    systems = region_systems(scores.fitted.atlas)
    caption = f"Mean regional {quantity} by {systems.name}, in years."
    return Table(name, caption, by_scan(system_means(maps, systems)))


def _atrophy(scores: Scores, aged: pd.Index) -> Section:
    if scores.fitted.atrophy is None:
        return Section("Atrophy map", [no_atrophy(scores)])
    maps, atlas = scores.regional_atrophy().loc[aged], scores.fitted.atlas
    blocks: list[Block] = [ATROPHY_MEANING]
    if len(maps) > 1:
        blocks += map_charts("atrophy_maps", "Each scan's atrophy map.", maps, atlas, ATROPHY_LABEL)
    blocks += [
        rotatable(maps, atlas),
        _by_system(scores, "atrophy_system_means", "atrophy", maps),
        _largest(scores, "regional_atrophy", "values in the atrophy map", maps, ATROPHY_LABEL),
    ]
    return Section("Atrophy map", blocks)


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


def _contributions(scores: Scores, aged: pd.Index) -> Section:
    if not scores.fitted.has_regions:
        return Section(CONTRIBUTIONS_TITLE, [no_regions(scores)])
    maps, atlas = scores.regional_gaps().loc[aged], scores.fitted.atlas
    blocks = [
        f"{CONTRIBUTIONS_MEANING} {_NOISY}",
        *map_charts("regional_gaps", "Regional gaps.", maps, atlas, GAP_LABEL),
        *([rotatable(maps, atlas)] if scores.fitted.atrophy is None else []),
        _by_system(scores, "system_means", "gap", maps),
        _largest(scores, "regional_gaps", "regional gaps", maps, GAP_LABEL),
    ]
    return Section(CONTRIBUTIONS_TITLE, blocks)
