"""What the sections of a cohort's report share."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from neurovnn.atlas import Atlas
from neurovnn.brainage import MARKERS, Marker, Scores
from neurovnn.cohort import group_labels, in_group
from neurovnn.plotting import included_scans
from neurovnn.report._tables import CORRECTION_NAMES
from neurovnn.stats import GroupComparison, Plan

_FEWEST_FOR_ACCURACY = 5


@dataclass(frozen=True)
class Study:
    scores: Scores
    result: GroupComparison
    plan: Plan

    @property
    def atlas(self) -> Atlas:
        return self.scores.fitted.atlas

    @property
    def gaps(self) -> list[str]:
        return list(self.scores.gaps)

    @property
    def markers(self) -> list[Marker]:
        return [MARKERS[name] for name in self.scores.markers]

    @property
    def tabled(self) -> list[Marker]:
        """The markers that have tables of their own, the last in the list first."""
        return [each for each in reversed(self.markers) if each.prefix is not None]

    @property
    def units(self) -> str:
        return " or ".join(dict.fromkeys(each.unit for each in self.markers))

    @property
    def correction(self) -> str:
        return CORRECTION_NAMES[self.plan.p_correction]

    @property
    def compared(self) -> list[str]:
        return list(self.result.leading.markers["group"].unique())

    @cached_property
    def scans(self) -> pd.DataFrame:
        return included_scans(self.result)

    @cached_property
    def healthy(self) -> pd.DataFrame | None:
        """The controls' scans, if there are enough to judge the model by."""
        controls = self.result.controls
        # Everyone stands for the controls only where nobody is marked as anything else.
        known = bool(controls or not group_labels(self.result.scans))
        scans = self.scans[in_group(self.scans, controls) & known]
        return scans if scans["participant_id"].nunique() >= _FEWEST_FOR_ACCURACY else None

    @property
    def who_is_healthy(self) -> str:
        return "controls" if group_labels(self.result.scans) else "people, all taken to be healthy"

    def mean_maps(self, regional: pd.DataFrame) -> pd.DataFrame:
        """Groups × regions, counting each person once."""
        keys = [self.scans[name].to_numpy() for name in ("group", "participant_id")]
        return regional.loc[self.scans.index].groupby(keys).mean().groupby(level=0).mean()
