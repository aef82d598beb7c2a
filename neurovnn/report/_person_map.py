"""Where one person departs from controls. Only what exceeds the usual spread is shown."""

import numpy as np
import pandas as pd
from scipy import stats

from neurovnn._messages import counted
from neurovnn.atlas import STRUCTURES, region_words
from neurovnn.brainage import MARKERS, Scores, tabled_maps
from neurovnn.plotting import USUAL_Z, draw_structures, draw_thickness_norm, plot_surfaces
from neurovnn.report._blocks import Blocks, Chart, Table, file_only
from neurovnn.report._rotatable import rotatable
from neurovnn.report._words import listed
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


class PersonMap:
    """The latest of `scans`, which are those that have gaps, against the norms."""

    def __init__(self, scores: Scores, scans: pd.Index) -> None:
        self._scores, self._scans, self._atlas = scores, scans, scores.fitted.atlas
        self._z = toward_atrophy(scores).loc[scans[-1:]]
        self._marked = beyond_the_spread(self._z)
        self._found = self._z.iloc[0][self._marked.iloc[0]].sort_values(key=abs, ascending=False)
        is_unknown = scores.places.unknown[scores.cohort.thickness.index.get_loc(scans[-1])]
        self._spread = "the usual spread of controls" + " and of scanners" * bool(is_unknown)

    def answer(self) -> str:
        found = self._found
        if found.empty:
            return f"No single region stands out from {self._spread}, given how many there are."
        named = listed([_in_words(str(name), z) for name, z in found[:_MOST_NAMED].items()])
        most = " most of all" * (len(found) > _MOST_NAMED)
        return f"Beyond {self._spread}: {counted(len(found), 'region')},{most} {named}."

    def charts(self) -> Blocks:
        caption = (
            f"Only what exceeds {self._spread} is coloured, with allowance for the number of "
            "regions. Red is thinner or smaller, or a larger ventricle."
        )
        yield from self._cortex("deviations", caption, self._z, self._marked, _LABEL)
        if self._z.shape[1] > len(self._atlas):
            reach = max([*self._found.abs(), _LEAST_REACH])
            figure = draw_structures(self._z, _LABEL, reach, self._marked, only_marked=True)
            caption = "The structures, for a head of usual size, coloured in the same way."
            yield Chart("structures", caption, figure)

    def details(self) -> Blocks:
        scores, scans, z, found = self._scores, self._scans, self._z, self._found
        cortex = z.iloc[0, : len(self._atlas)].dropna()
        yield (
            f"Of {counted(len(cortex), 'region')} in {scans[-1]}, {(cortex > USUAL_Z).sum()} lie "
            "below the 5th centile of thickness for that age, sex and site, and "
            f"{(cortex < -USUAL_Z).sum()} above the 95th. In a control, {0.05 * len(cortex):.0f} "
            "do so on each side, on average."
        )
        caption = "Each region's thickness, over the range of controls."
        yield Chart("thickness_norm", caption, draw_thickness_norm(scores))
        shown = pd.DataFrame({"Region": found.index.map(region_words), _LABEL: found.to_numpy()})
        caption = "The regions beyond the usual spread. " * bool(len(found))
        caption += "The file has every z-score, negative where thinner or smaller."
        yield Table("deviations", caption, by_scan(scores.deviations().loc[scans]), shown)
        maps = {name: own for name, own in tabled_maps().items() if name in scores.maps}
        name = next((name for name in reversed(maps) if maps[name].shows_thinning), None)
        # At an unknown scanner, a region's years would be mostly the scanner's.
        if name and not scores.places.unknown.any():
            years, own = scores.maps[name].loc[scans[-1:]], maps[name]
            # The network also reads a region's neighbours, and may then disagree with its z-score.
            marked, label = self._marked & (years * z > 0), f"{own.label} ({MARKERS[name].unit})"
            if marked.to_numpy()[:, : len(self._atlas)].any():
                caption = (
                    f"The {own.kind} map, where the usual spread is exceeded. Red reads older."
                )
                yield from self._cortex(f"{own.kind}_map", caption, years, marked, label)
                yield rotatable(years.where(marked, 0), self._atlas)
        for name, own in maps.items():
            caption = f"{own.label} in every region. For one person it is mostly noise."
            yield file_only(own.name, caption, by_scan(scores.maps[name].loc[scans]))
        yield from filter(None, [scores.fitted.why_no_atrophy])

    def _cortex(
        self, name: str, caption: str, maps: pd.DataFrame, marked: pd.DataFrame, label: str
    ) -> Blocks:
        if self._atlas.labels is not None:
            shown = maps.where(marked | maps.isna(), 0)
            reach = max(float(shown.abs().max().max()), _LEAST_REACH)
            figure = plot_surfaces(shown, self._atlas, label=label, vmin=-reach, vmax=reach)
            yield Chart(name, caption, figure)


def _in_words(name: str, z: float) -> str:
    more, less = ("smaller", "larger") if name in STRUCTURES else ("thinner", "thicker")
    is_reversed = name in STRUCTURES and "Vent" in name
    return f"the {region_words(name)} ({abs(z):.1f} SDs {more if (z > 0) != is_reversed else less})"


def measured_blocks(scores: Scores, scans: pd.Index) -> Blocks:
    """Thickness as it was read, for scans that cannot be set against controls."""
    if scans.empty:
        return
    atlas, thickness = scores.fitted.atlas, scores.cohort.thickness.loc[scans]
    if atlas.labels is not None:
        caption = "Thickness as it was measured. It is compared with nobody."
        yield Chart("thickness", caption, plot_surfaces(thickness, atlas, label="Thickness (mm)"))
    means = pd.DataFrame({"Scan": scans, "Mean thickness (mm)": thickness.mean(axis=1).to_numpy()})
    yield Table("thickness", "The file has each region.", by_scan(thickness), means)
