"""What to test, and how."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from neurovnn._messages import check_choice, check_count, check_number, some
from neurovnn.cohort import Label, find_control_label, group_labels
from neurovnn.exceptions import InputError
from neurovnn.stats._design import as_numbers, checked_columns

_PERMUTATIONS, _FEWEST_PERMUTATIONS = 2000, 99


@dataclass(frozen=True)
class Plan:
    """`compare_groups`' keyword arguments, checked. `n_permutations` is 0 if none are run."""

    scores: list[str]
    covariates: list[str]
    p_correction: str
    stages: list[str] = field(default_factory=list)
    match: bool = False
    caliper: float | None = None
    ages: str = "auto"
    n_permutations: int = 0
    maps: Mapping[str, Any] = field(default_factory=dict)
    random_state: int | None = 0

    @classmethod
    def checked(
        cls,
        people: pd.DataFrame,
        scores: str | Sequence[str] = (),
        covariates: str | Sequence[str] = (),
        p_correction: str = "bonferroni",
        *,
        stages: Sequence[Label] = (),
        match: bool = False,
        caliper: float | None = None,
        ages: str = "auto",
        n_permutations: int | None = None,
        maps: Mapping[str, Any] | None = None,
        random_state: int | None = 0,
    ) -> "Plan":
        check_choice("p_correction", p_correction, ("bonferroni", "fdr", "permutation"))
        check_choice("ages", ages, ("auto", "common", "all"))
        check_choice("match", match, (False, True))
        check_matching(caliper, random_state)
        if caliper is not None and not match:
            raise InputError("A caliper is for matching. Add --match (match=True in Python).")
        if n_permutations is None:
            n_permutations = _PERMUTATIONS * (p_correction == "permutation")
        elif n_permutations or p_correction == "permutation":
            check_count("n_permutations", n_permutations, _FEWEST_PERMUTATIONS)
        if not isinstance(maps, Mapping | None):
            raise InputError('maps must name each map, as in {"ENIGMA": series}.')
        names = checked_columns("scores", scores, people)
        for name in names:
            as_numbers(people[name])
        return cls(
            names,
            checked_columns("covariates", covariates, people),
            p_correction,
            _checked_stages(stages, people),
            match,
            caliper,
            ages,
            n_permutations,
            dict(maps or {}),
            random_state,
        )


def check_matching(caliper: float | None, random_state: int | None) -> None:
    if caliper is not None:
        check_number("caliper", caliper)
    if random_state is not None:
        check_count("random_state", random_state, minimum=0)


def _checked_stages(stages: Sequence[Label], people: pd.DataFrame) -> list[str]:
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
    return labels
