"""What the sections of a cohort's report share."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from neurovnn.atlas import Atlas
from neurovnn.brainage import MARKERS, Marker, Scores
from neurovnn.cohort import group_labels, in_group
from neurovnn.plotting import included_scans
from neurovnn.stats import GroupComparison, Plan, map_of_thinning

_FEWEST_FOR_ACCURACY = 5
_CORRECTIONS = {"bonferroni": "Bonferroni", "fdr": "FDR", "permutation": "max-statistic"}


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
    def units(self) -> str:
        return " or ".join(dict.fromkeys(each.unit for each in self.markers))

    @property
    def correction(self) -> str:
        return _CORRECTIONS[self.plan.p_correction]

    @property
    def compared(self) -> list[str]:
        return list(self.result.markers["group"].unique())

    @cached_property
    def first_group(self) -> str | None:
        """The summary's: the last stage, or else the one with the smallest p in the last gap."""
        if stages := [stage for stage in self.plan.stages if stage in self.compared]:
            return stages[-1]
        tests = self.result.markers[self.result.markers["marker"] == self.gaps[-1]]
        return tests.sort_values("p", kind="stable")["group"].iloc[0] if len(tests) else None

    @cached_property
    def mapped(self) -> Marker:
        """The marker whose map says where groups differ."""
        return MARKERS[map_of_thinning(self.result)]

    def regions(self, marker: str) -> pd.DataFrame:
        table = self.result.by_region
        return table[(table["marker"] == marker) & table["p"].notna()]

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
