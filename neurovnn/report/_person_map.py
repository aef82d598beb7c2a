"""Where one person departs from controls. Only what exceeds the usual spread is shown."""

import numpy as np
import pandas as pd
from scipy import stats

from neurovnn._messages import counted
from neurovnn.atlas import STRUCTURES, Atlas, region_words
from neurovnn.brainage import Scores, tabled_maps
from neurovnn.plotting import USUAL_Z, draw_structures, draw_thickness_norm, plot_surfaces
from neurovnn.report._blocks import Block, Chart, Section, Table, file_only, listed
from neurovnn.report._maps import map_label, rotatable, thinning_map
from neurovnn.stats import by_scan

# Real controls' z-scores have heavy tails. A normal curve would mark a third of them somewhere.
_USUAL = stats.t(8, scale=np.sqrt(6 / 8))
_FALSE_DISCOVERY_RATE = 0.05
_MOST_NAMED, _LEAST_REACH = 3, 4.0
_LABEL = "SDs toward atrophy"


def why_no_map(scores: Scores) -> str | None:
    if scores.fitted.norms is None:
        return "This model is from neurovnn 0.1, so it has no norms for a map or centiles."
    if scores.fitted.scanners is None and scores.doubted.any():
        return "No map, since it would show the scanner. Calibrate the model on local controls."
    return None


def toward_atrophy(scores: Scores) -> pd.DataFrame:
    """Z-scores that are positive for thinner cortex, a smaller structure or a larger ventricle."""
    fitted = scores.fitted
    return -scores.deviations() * np.concatenate([m.signs(fitted.atlas) for m in fitted.measures])


def beyond_the_spread(z: pd.DataFrame) -> pd.DataFrame:
    """The regions that pass Benjamini and Hochberg's correction within their scan."""
    p = np.nan_to_num(2 * _USUAL.sf(z.abs()), nan=1)
    passed = stats.false_discovery_control(p, axis=1) < _FALSE_DISCOVERY_RATE
    return pd.DataFrame(passed, z.index, z.columns)


def summary_map(scores: Scores, scan: object) -> tuple[str, list[Block]]:
    """The answer to "Where?", and its figures."""
    if reason := why_no_map(scores):
        return reason, []
    z = toward_atrophy(scores).loc[[scan]]
    marked = beyond_the_spread(z)
    found = z.iloc[0][marked.iloc[0]].sort_values(key=abs, ascending=False)
    is_unknown = scores.places.unknown[scores.cohort.thickness.index.get_loc(scan)]
    spread = "the usual spread of controls" + " and of scanners" * bool(is_unknown)
    text = f"No single region stands out from {spread}, given how many there are."
    if len(found):
        named = [_in_words(str(name), value) for name, value in found[:_MOST_NAMED].items()]
        most = ", most of all" * (len(found) > _MOST_NAMED)
        text = f"Beyond {spread}: {counted(len(found), 'region')}{most or ','} {listed(named)}."
    caption = (
        f"Only what exceeds {spread} is coloured, with allowance for the number of regions. "
        "Red is thinner or smaller, or a larger ventricle."
    )
    atlas, reach = scores.fitted.atlas, max([*found.abs(), _LEAST_REACH])
    blocks = _marked_chart("deviations", caption, z, marked, atlas, _LABEL)
    if z.shape[1] > len(atlas):
        figure = draw_structures(z, _LABEL, vmax=reach, outlined=marked, pale=~marked)
        caption = "The structures, for a head of usual size, coloured in the same way."
        blocks.append(Chart("structures", caption, figure))
    return text, blocks


def _in_words(name: str, z: float) -> str:
    more, less = ("smaller", "larger") if name in STRUCTURES else ("thinner", "thicker")
    is_reversed = name in STRUCTURES and "Vent" in name
    return f"the {region_words(name)} ({abs(z):.1f} SDs {more if (z > 0) != is_reversed else less})"


def _marked_chart(
    name: str, caption: str, maps: pd.DataFrame, marked: pd.DataFrame, atlas: Atlas, label: str
) -> list[Block]:
    if atlas.labels is None:
        return []
    shown = maps.where(marked | maps.isna(), 0)
    reach = max(float(shown.abs().max().max()), _LEAST_REACH)
    return [Chart(name, caption, plot_surfaces(shown, atlas, label=label, vmin=-reach, vmax=reach))]


def regions_section(scores: Scores, scans: pd.Index) -> Section:
    """`scans` are those that have gaps, the latest last."""
    if why_no_map(scores):
        return Section("Regions", [])
    atlas, z = scores.fitted.atlas, toward_atrophy(scores).loc[scans[-1:]]
    cortex, marked = z.iloc[0, : len(atlas)].dropna(), beyond_the_spread(z)
    text = (
        f"Of {counted(len(cortex), 'region')} in {scans[-1]}, {(cortex > USUAL_Z).sum()} lie below "
        f"the 5th centile of thickness for that age, sex and site, and {(cortex < -USUAL_Z).sum()} "
        f"above the 95th. In a control, {0.05 * len(cortex):.0f} do so on each side, on average."
    )
    caption = "Each region's thickness, over the range of controls."
    blocks: list[Block] = [text, Chart("thickness_norm", caption, draw_thickness_norm(scores))]
    found = z.iloc[0][marked.iloc[0]].sort_values(key=abs, ascending=False)
    shown = pd.DataFrame({"Region": found.index.map(region_words), _LABEL: found.to_numpy()})
    caption = "The regions beyond the usual spread. " * bool(len(found))
    caption += "The file has every z-score, negative where thinner or smaller."
    blocks.append(Table("deviations", caption, by_scan(scores.deviations().loc[scans]), shown))
    # At an unknown scanner, a region's years would be mostly the scanner's.
    if (marker := thinning_map(scores)) and not scores.places.unknown.any():
        years, kind = scores.maps[marker.name].loc[scans[-1:]], tabled_maps()[marker.name].kind
        # The network also reads a region's neighbours, and may then disagree with its z-score.
        marked &= years * z > 0
        if marked.to_numpy()[:, : len(atlas)].any():
            caption = f"The {kind} map, where the usual spread is exceeded. Red reads older."
            blocks += _marked_chart(f"{kind}_map", caption, years, marked, atlas, map_label(marker))
            blocks.append(rotatable(years.where(marked, 0), atlas))
    for name, own in tabled_maps().items():
        if name in scores.maps:
            caption = f"{own.label} in every region. For one person it is mostly noise."
            blocks.append(file_only(own.name, caption, by_scan(scores.maps[name].loc[scans])))
    if reason := scores.fitted.why_no_atrophy:
        blocks.append(reason)
    return Section("Regions", blocks)


def measured_section(scores: Scores, scans: pd.Index) -> Section:
    """Thickness as it was read, for scans that cannot be set against controls."""
    if scans.empty:
        return Section("Measured thickness", [])
    atlas, thickness = scores.fitted.atlas, scores.cohort.thickness.loc[scans]
    caption = "Thickness as it was measured. It is compared with nobody."
    blocks: list[Block] = []
    if atlas.labels is not None:
        figure = plot_surfaces(thickness, atlas, label="Thickness (mm)")
        blocks.append(Chart("thickness", caption, figure))
    means = pd.DataFrame({"Scan": scans, "Mean thickness (mm)": thickness.mean(axis=1).to_numpy()})
    blocks.append(Table("thickness", "The file has each region.", by_scan(thickness), means))
    return Section("Measured thickness", blocks)
