"""Beyond patients against controls: every pair of groups, a trend over stages, interactions."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from neurovnn._messages import some, warn
from neurovnn.exceptions import ComparisonWarning
from neurovnn.stats._design import FEWEST_IN_GROUP, Comparison, Design
from neurovnn.stats._linear import partial_effect, stacked, with_holm
from neurovnn.stats._markers import difference_row
from neurovnn.stats._samples import Sampler
from neurovnn.stats._values import UNKNOWN

_PAIRS = (
    "group reference marker n_people n_reference difference lower upper d d_lower d_upper "
    "p p_corrected basis"
)
_TREND = "marker stages n_people slope lower upper p"
_INTERACTIONS = "group marker term contrast estimate lower upper p p_corrected"


def pair_table(sampler: Sampler, first: Sequence[str]) -> pd.DataFrame:
    """Each group against each earlier one. The groups `first` come before the rest."""
    labels, parts = sampler.design.labels, []
    order = [label for label in dict.fromkeys([*first, *labels]) if label in labels]
    for reference, group in combinations(order, 2):
        if (comparison := sampler.compare(group, reference)) is not None:
            parts += [difference_row(comparison, name) for name in comparison.design.scores.markers]
    return with_holm(stacked(parts, _PAIRS), ["marker"])


def trend_table(sampler: Sampler, stages: Sequence[str]) -> pd.DataFrame:
    """The slope on a stage's place in the list, among those chosen to compare with the first."""
    design, parts = sampler.design, []
    present = [stage for stage in stages if stage in design.labels]
    people = np.zeros(len(design.groups), dtype=bool)
    for stage in present[1:]:
        people |= sampler.choose(stage, present[0])[0] & np.isin(design.groups, [stage, present[0]])
    if people.any():
        design = design.of_people(people)
        ranks = pd.Index(stages).get_indexer(design.groups).astype(float)
        parts = _effects(design, ranks, design.matrix(but=stages), "slope")
    if stages and not parts:
        warn(
            f"There is no test of a trend over {some(stages, 12)}: too few people are left, or "
            "the covariates determine their stage.",
            ComparisonWarning,
        )
    used = " < ".join(stage for stage in stages if stage in design.labels)
    return stacked([part.assign(stages=used, n_people=people.sum()) for part in parts], _TREND)


def interaction_table(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    """Whether a difference depends on age or sex. Each is its own model, of the two groups only."""
    parts = []
    for each in comparisons:
        design = each.design.of_people(each.members | each.controls)
        term = (design.groups == each.group) * (design.ages - design.ages.mean())
        rows = _effects(design, term, design.matrix(), "estimate")
        parts += [row.assign(group=each.group, term="age", contrast="per year") for row in rows]
        cells = pd.crosstab(design.groups, design.sexes).drop(columns=UNKNOWN, errors="ignore")
        cells = cells.loc[:, cells.min() >= FEWEST_IN_GROUP]
        if cells.shape[1] == 2:
            first, second = cells.columns
            design = design.of_people(np.isin(design.sexes, cells.columns))
            term = (design.groups == each.group) & (design.sexes == second)
            rows = _effects(design, term * 1.0, design.matrix(), "estimate")
            contrast = f"{second} - {first}"
            parts += [row.assign(group=each.group, term="sex", contrast=contrast) for row in rows]
    return with_holm(stacked(parts, _INTERACTIONS), ["marker"])


def _effects(design: Design, term: np.ndarray, others: np.ndarray, name: str) -> list[pd.DataFrame]:
    """A row for each marker in which `term` can be estimated."""
    rows = []
    for marker, values in design.scores.markers.items():
        people, weights = design.by_person(values), design.weights(marker)
        if effect := partial_effect(people, term, others, weights, design.families):
            rows.append(effect.table(name).assign(marker=marker))
    return rows
