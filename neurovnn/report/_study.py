"""What the sections of a cohort's report share."""

import pandas as pd

from neurovnn.brainage import MARKERS, Scores
from neurovnn.cohort import group_labels, in_group
from neurovnn.plotting import included_scans
from neurovnn.report._words import listed
from neurovnn.stats import Plan, analyse, covariates_in_words, group_in_words, map_of_thinning

_FEWEST_FOR_ACCURACY = 5
_CORRECTIONS = {"bonferroni": "Bonferroni", "fdr": "FDR", "permutation": "max-statistic"}


class Study:
    """A cohort's statistics, with the choices and the words that several sections need."""

    def __init__(self, scores: Scores, controls: str | None, plan: Plan) -> None:
        self.scores, self.plan, self.atlas = scores, plan, scores.fitted.atlas
        self.result = result = analyse(scores, controls, plan)
        self.scans, self.gaps = included_scans(result), list(scores.gaps)
        self.markers = [MARKERS[name] for name in scores.markers]
        self.mapped = MARKERS[map_of_thinning(result)]
        self.units = " or ".join(dict.fromkeys(each.unit for each in self.markers))
        self.correction = _CORRECTIONS[plan.p_correction]
        terms = covariates_in_words(result)
        self.adjusted_for = f", adjusted for {listed(terms)}" if terms else ""

        # The summary shows the last stage, or else the group with the smallest p in the last gap.
        self.compared = list(result.markers["group"].unique())
        tests = result.markers[result.markers["marker"] == self.gaps[-1]]
        ranked = [*reversed(plan.stages), *tests.sort_values("p", kind="stable")["group"]]
        self.first_group = next((group for group in ranked if group in self.compared), None)
        self.other_groups = [group for group in self.compared if group != self.first_group]

        # Everyone stands for the controls only where nobody is marked as anything else.
        has_groups = bool(group_labels(result.scans))
        healthy = self.scans[in_group(self.scans, controls) & bool(controls or not has_groups)]
        are_enough = healthy["participant_id"].nunique() >= _FEWEST_FOR_ACCURACY
        self.healthy = healthy if are_enough else None
        self.who_is_healthy = "controls" if has_groups else "people, all taken to be healthy"

    def regions(self, marker: str) -> pd.DataFrame:
        table = self.result.by_region
        return table[(table["marker"] == marker) & table["p"].notna()]

    def named(self, table: pd.DataFrame) -> pd.DataFrame:
        """With its groups in words."""
        columns = table.filter(["group", "reference"])
        return table.assign(**columns.map(lambda group: group_in_words(self.result, group)))
