"""The gap's association with clinical scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import some, warn
from neurovnn.exceptions import ComparisonWarning
from neurovnn.stats._design import Design, as_numbers
from neurovnn.stats._linear import corrected, partial_effect, stacked

_FEWEST_SCORED = 10
_COLUMNS = "score group n_people slope lower upper partial_r p p_corrected"


def association_table(design: Design, names: Sequence[str]) -> pd.DataFrame:
    """Within each group: pooled, any score that patients do worse on would follow their gap."""
    parts = []
    for name in names:
        values = as_numbers(design.scores.cohort.participants[name])
        scored = design.rows & ~np.isnan(values)
        if not scored.any():
            warn(f"Nobody in the statistics has a value for {name}.", ComparisonWarning)
        untested = []
        for group in np.unique(design.scan_groups[scored]):
            row = _association(design.within(scored & (design.scan_groups == group)), values)
            if row is None:
                untested.append(repr(group))
            else:
                parts.append(row.assign(score=name, group=group))
        if untested:
            warn(
                f"{name} is not tested in {some(untested)}: that needs {_FEWEST_SCORED} or more "
                "people whose scores vary apart from the covariates.",
                ComparisonWarning,
            )
    table = stacked(parts, _COLUMNS)
    return table.assign(p_corrected=corrected(table["p"], "holm"))


def _association(design: Design, values: np.ndarray) -> pd.DataFrame | None:
    score, gaps = design.by_person(values), design.by_person(design.scores.corrected_gaps)
    if len(score) < _FEWEST_SCORED or np.allclose(score, score[0], rtol=1e-12, atol=0):
        return None
    effect = partial_effect(gaps, score - score.mean(), design.matrix())
    if effect is None:
        return None
    r = np.sign(effect.estimate) * np.sqrt(effect.f / (effect.f + effect.residual_df))
    return effect.table("slope").assign(n_people=len(score), partial_r=r)
