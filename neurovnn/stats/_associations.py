"""The markers' associations with clinical scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import some, warn
from neurovnn.exceptions import ComparisonWarning
from neurovnn.stats._design import EVERYONE, Design
from neurovnn.stats._linear import partial_effect, stacked, with_holm
from neurovnn.stats._values import as_numbers

_FEWEST_SCORED = 10
_COLUMNS = "score marker scope group n_people slope lower upper partial_r p p_corrected"


def association_table(design: Design, names: Sequence[str]) -> pd.DataFrame:
    """Pooled, any score that patients do worse on follows their gap, so each row has a scope."""
    parts = []
    for name in names:
        values = as_numbers(design.scores.people[name])
        scored = design.rows & ~np.isnan(values)
        if not scored.any():
            warn(f"Nobody in the statistics has a value for {name}.", ComparisonWarning)
            continue
        pooled, untested = design.within(scored), []
        for group in pooled.labels:
            rows = _associations(design.within(scored & (design.scan_groups == group)), values)
            untested += [] if rows else [repr(group)]
            parts += [row.assign(score=name, scope="within group", group=group) for row in rows]
        if untested:
            warn(
                f"{name} is not tested in {some(untested)}: that needs {_FEWEST_SCORED} or more "
                "people whose scores vary apart from the covariates.",
                ComparisonWarning,
            )
        if len(pooled.labels) > 1:
            for scope, ignored in (("pooled", pooled.labels), ("pooled, adjusted for group", [])):
                rows = _associations(pooled, values, ignored)
                parts += [row.assign(score=name, scope=scope, group=EVERYONE) for row in rows]
    return with_holm(stacked(parts, _COLUMNS), ["marker", "scope"])


def _associations(
    design: Design, values: np.ndarray, ignored_groups: Sequence[str] = ()
) -> list[pd.DataFrame]:
    score, markers = design.by_person(values), design.scores.markers
    if len(score) < _FEWEST_SCORED or np.allclose(score, score[0], rtol=1e-12, atol=0):
        return []
    outcomes = design.by_person(np.column_stack(list(markers.values())))
    others = design.matrix(but=ignored_groups)
    effect = partial_effect(outcomes, score - score.mean(), others, None, design.families)
    if effect is None:
        return []
    r = np.sign(effect.estimate) * np.sqrt(effect.f / (effect.f + effect.residual_df))
    return [effect.table("slope").assign(marker=list(markers), n_people=len(score), partial_r=r)]
