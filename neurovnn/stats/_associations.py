"""The markers' associations with clinical scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import some, warn
from neurovnn.exceptions import ComparisonWarning
from neurovnn.stats._design import Design
from neurovnn.stats._linear import partial_effect, stacked, with_holm
from neurovnn.stats._values import EVERYONE, as_numbers

_FEWEST_SCORED = 10
_COLUMNS = "score marker scope group n_people slope lower upper partial_r p p_corrected"


def association_table(design: Design, names: Sequence[str]) -> pd.DataFrame:
    """Pooled, any score that patients do worse on follows their gap, so each row has a scope."""
    parts = []
    for name in names:
        scored = design.rows & ~np.isnan(as_numbers(design.scores.people[name]))
        if not scored.any():
            warn(f"Nobody in the statistics has a value for {name}.", ComparisonWarning)
            continue
        pooled = design.within(scored)
        own = {g: _slopes(pooled.of_people(pooled.groups == g), name) for g in pooled.labels}
        parts += [rows.assign(scope="within group", group=group) for group, rows in own.items()]
        if untested := [repr(group) for group, rows in own.items() if rows.empty]:
            warn(
                f"{name} is not tested in {some(untested)}: that needs {_FEWEST_SCORED} or more "
                "people whose scores vary apart from the covariates.",
                ComparisonWarning,
            )
        if len(own) > 1:
            for scope, ignored in (("pooled", pooled.labels), ("pooled, adjusted for group", [])):
                parts.append(_slopes(pooled, name, ignored).assign(scope=scope, group=EVERYONE))
    return with_holm(stacked(parts, _COLUMNS), ["marker", "scope"])


def _slopes(design: Design, name: str, ignored_groups: Sequence[str] = ()) -> pd.DataFrame:
    score, markers = design.by_person(as_numbers(design.scores.people[name])), design.scores.markers
    if len(score) < _FEWEST_SCORED or np.allclose(score, score[0], rtol=1e-12, atol=0):
        return pd.DataFrame()
    outcomes, others = design.by_person(pd.DataFrame(markers)), design.matrix(but=ignored_groups)
    effect = partial_effect(outcomes, score - score.mean(), others, None, design.families)
    if effect is None:
        return pd.DataFrame()
    table = effect.table("slope").assign(score=name, marker=list(markers), n_people=len(score))
    r = np.sign(effect.estimate) * np.sqrt(effect.f / (effect.f + effect.residual_df))
    return table.assign(partial_r=r)
