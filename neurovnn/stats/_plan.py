"""What to test, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from neurovnn._messages import check_choice, check_count, check_number, some
from neurovnn.cohort import Label, find_control_label, group_labels
from neurovnn.exceptions import InputError
from neurovnn.stats._values import checked_columns

_PERMUTATIONS, _FEWEST_PERMUTATIONS = 2000, 99


@dataclass(frozen=True)
class Plan:
    """`compare_groups`' options, in its order. In a checked one, `n_permutations` is 0 for none."""

    scores: str | Sequence[str] = ()
    covariates: str | Sequence[str] = ()
    p_correction: str = "bonferroni"
    stages: Sequence[Any] = ()
    match: bool = False
    caliper: float | None = None
    ages: str = "auto"
    n_permutations: int | None = None
    maps: Mapping[str, Any] | None = None
    random_state: int | None = 0

    def checked(self, people: pd.DataFrame, controls: str | None) -> "Plan":
        """With lists of columns and of group labels, and with the defaults settled."""
        check_choice("p_correction", self.p_correction, ("bonferroni", "fdr", "permutation"))
        check_choice("ages", self.ages, ("auto", "common", "all"))
        check_choice("match", self.match, (False, True))
        check_matching(self.caliper, self.random_state)
        if self.caliper is not None and not self.match:
            raise InputError("A caliper is for matching. Add --match (match=True in Python).")
        if (count := self.n_permutations) is None:
            count = _PERMUTATIONS * (self.p_correction == "permutation")
        elif count or self.p_correction == "permutation":
            check_count("n_permutations", count, _FEWEST_PERMUTATIONS)
        if not isinstance(self.maps, Mapping | None):
            raise InputError('maps must name each map, as in {"ENIGMA": series}.')
        return replace(
            self,
            scores=checked_columns("scores", self.scores, people),
            covariates=checked_columns("covariates", self.covariates, people),
            stages=_checked_stages(self.stages, people, controls),
            n_permutations=count,
            maps=dict(self.maps or {}),
        )


def check_matching(caliper: float | None, random_state: int | None) -> None:
    if caliper is not None:
        check_number("caliper", caliper)
    if random_state is not None:
        check_count("random_state", random_state, minimum=0)


def _checked_stages(stages: Sequence[Label], people: pd.DataFrame, first: str | None) -> list[str]:
    if not pd.api.types.is_list_like(stages, allow_sets=False) or len(stages) == 1:
        raise InputError(f"stages must list two or more groups in order; got {stages!r}.")
    if len(stages) and not group_labels(people):
        raise InputError(
            "Stages are groups, and no scan has a group. Name their column with "
            "--column group=NAME (columns= in Python)."
        )
    labels = [str(find_control_label(people, stage)) for stage in stages]
    if len(set(labels)) < len(labels):
        raise InputError(f"Each stage may be named once; got {some(labels, 12)}.")
    return [first, *labels] if labels and first is not None and first not in labels else labels
