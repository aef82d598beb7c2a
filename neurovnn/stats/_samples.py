"""Who is compared with whom: everyone, those of the ages that both groups have, or matches."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import stats

from neurovnn.stats._design import Comparison, Design
from neurovnn.stats._linear import stacked
from neurovnn.stats._matching import BALANCE, MATCHES, balance_table, match_table, nearest_pairs

COMMON, EXTRAPOLATED, MATCHED = "common ages", "extrapolated", "matched"
SAMPLES = "group basis n_people n_controls youngest oldest"
_MOST_OUTSIDE, _UNLIKE = 0.25, 0.01
_STRAY_SHARE, _STRAY_YEARS = 0.05, 5


def common_ages(first: np.ndarray, second: np.ndarray) -> tuple[float, float]:
    """The range that both groups span. A few people far from the rest do not extend it."""
    few = int(_STRAY_SHARE * min(len(first), len(second)))
    youngest, oldest = [], []
    for ages in (np.sort(first), np.sort(second)):
        kept = ages[(ages >= ages[few] - _STRAY_YEARS) & (ages <= ages[-1 - few] + _STRAY_YEARS)]
        youngest.append(kept[0])
        oldest.append(kept[-1])
    return max(youngest), min(oldest)


class Sampler:
    """Chooses each comparison's people. Only if `narrow` does it keep to the common ages."""

    def __init__(self, design: Design, *, narrow: bool) -> None:
        self.design, self._plan, self._narrow = design, design.scores.plan, narrow
        self._people = design.people().assign(age=design.ages, sex=design.sexes, site=design.sites)
        caliper, seed = self._plan.caliper, self._plan.random_state
        self._matched = cache(partial(nearest_pairs, self._people, caliper=caliper, seed=seed))

    def compare(self, group: str, reference: str) -> Comparison | None:
        """None if the people who are left cannot be compared, or only by extrapolating unasked."""
        people, basis = self.choose(group, reference)
        if basis == EXTRAPOLATED and self._narrow:
            return None
        return self._comparison(people, group, reference, basis)

    def choose(self, group: str, reference: str) -> tuple[np.ndarray, str]:
        """A mask of the design's people, and on what basis."""
        design, everyone = self.design, np.ones(len(self._people), dtype=bool)
        if self._plan.match:
            return self._people.index.isin(self._matched(group, reference).ravel()), MATCHED
        sides = [design.groups == group, design.groups == reference]
        ages = [design.ages[side] for side in sides]
        youngest, oldest = common_ages(*ages)
        inside = (design.ages >= youngest) & (design.ages <= oldest)
        # By chance alone, a small group spans only part of the controls' ages.
        barely_overlap = (
            min(inside[side].mean() for side in sides) < 1 - _MOST_OUTSIDE
            and stats.ks_2samp(*ages, method="asymp").pvalue < _UNLIKE
        )
        wanted = self._narrow and (barely_overlap or self._plan.ages == "common")
        if wanted and self._comparison(inside, group, reference, COMMON):
            return inside, COMMON
        return everyone, EXTRAPOLATED if barely_overlap else "all ages"

    def tables(self, comparisons: Sequence[Comparison]) -> dict[str, pd.DataFrame]:
        samples, balance, matches = [], [], []
        for each in comparisons:
            ages = each.design.ages[each.members | each.controls]
            counts = each.members.sum(), each.controls.sum()
            samples.append((each.group, each.basis, *counts, ages.min(), ages.max()))
            kept = self._people["participant_id"].isin(each.design.ids).to_numpy()
            balance.append(balance_table(self._people, kept, each.group, each.reference))
            if self._plan.match:
                matches.append(match_table(self._people, self._matched(each.group, each.reference)))
        return {
            "samples": pd.DataFrame(samples, columns=SAMPLES.split()),
            "balance": stacked(balance, BALANCE),
            "matches": stacked(matches, MATCHES),
        }

    def _comparison(
        self, people: np.ndarray, group: str, reference: str, basis: str
    ) -> Comparison | None:
        if not people.any():
            return None
        comparison = Comparison(self.design.of_people(people), group, reference, basis)
        return comparison if comparison.is_testable else None
