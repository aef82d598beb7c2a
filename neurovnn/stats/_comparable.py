"""Whether groups can be compared, and what weakens the comparison."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import counted, some, warn
from neurovnn.brainage import CORRECTED
from neurovnn.exceptions import ComparisonWarning, DataWarning, FewControlsWarning, InputError
from neurovnn.stats._design import UNKNOWN, Comparison, Design, labels_of
from neurovnn.stats._linear import partial_effect

FEWEST_IN_GROUP, _ENOUGH_IN_GROUP = 3, 10
_LARGE_INFLATION = 2.5
_LARGE_AGE_DIFFERENCE = 0.8  # in standard deviations


def check_one_group_each(people: pd.DataFrame) -> None:
    if "group" not in people:
        return
    n_groups = people.groupby("participant_id")["group"].nunique()
    if len(changed := n_groups.index[n_groups > 1]):
        raise InputError(
            f"The scans of {some(changed)} are in more than one group. Give each person one group, "
            "such as the first diagnosis; if they are different people, give them different ids."
        )


def reasons_left_out(
    people: pd.DataFrame, groups: np.ndarray, covariates: Sequence[str]
) -> pd.Series:
    """Why each scan cannot enter the statistics; "" if it can."""
    missing = {"no age": people["age"].isna().to_numpy(), "no group": pd.isna(groups)}
    missing |= {f"no {name}": people[name].isna().to_numpy() for name in covariates}
    reasons = pd.Series(np.select(list(missing.values()), list(missing), ""), people.index)
    for reason in missing:
        if len(scans := people.index[reasons == reason]):
            message = f"Left out of the statistics, with {reason}: {counted(len(scans), 'scan')}"
            warn(f"{message} ({some(scans)}).", DataWarning)
    return reasons


def sort_groups(design: Design, controls: str) -> tuple[list[str], list[str]]:
    """The groups that can be compared with the controls, and why each other one cannot."""
    others = [group for group in design.labels if group != controls]
    if (count := int((design.groups == controls).sum())) < FEWEST_IN_GROUP:
        return [], [
            f"A comparison needs at least {FEWEST_IN_GROUP} controls with an age and every "
            f"covariate, and the group {controls!r} has {count}."
        ]
    if not others:
        return [], [f"Nobody outside the group {controls!r} has an age and every covariate."]
    obstacles = {group: _obstacle(Comparison(design, group, controls)) for group in others}
    comparable = [group for group, obstacle in obstacles.items() if not obstacle]
    return comparable, [obstacle for obstacle in obstacles.values() if obstacle]


def is_testable(comparison: Comparison) -> bool:
    fewest = min(comparison.members.sum(), comparison.controls.sum())
    return bool(fewest >= FEWEST_IN_GROUP) and comparison.projection().estimable


def _obstacle(comparison: Comparison) -> str | None:
    design, group = comparison.design, comparison.group
    if (count := int(comparison.members.sum())) < FEWEST_IN_GROUP:
        return (
            f"The group {group!r} is too small to test: it has {count}, and needs at least "
            f"{FEWEST_IN_GROUP} people. Merge it with another, or look at each person's page."
        )
    if is_testable(comparison):
        return None
    culprits = [term for term in design.terms if not comparison.projection(terms=[term]).estimable]
    if "site" in culprits:
        return (
            f"The group {group!r} shares no site with the controls, so a difference cannot be told "
            "from the scanners'. Include controls from the same sites."
        )
    return (
        f"The group {group!r} cannot be told from the controls once adjusted for "
        f"{some(culprits or design.terms, 10)}. Include more people, alike in that respect."
    )


def warn_of_weak_design(design: Design, comparisons: Sequence[Comparison]) -> None:
    if (count := min(int(each.controls.sum()) for each in comparisons)) < _ENOUGH_IN_GROUP:
        warn(f"Only {count} controls to compare with: results are unsteady.", FewControlsWarning)
    for name in ("sex", "site"):
        if name in design.terms and len(scans := design.scans.index[design.scans[name].isna()]):
            warn(
                f"No {name} for {counted(len(scans), 'scan')} ({some(scans)}); the statistics take "
                f"{UNKNOWN!r} as a {name} of its own.",
                DataWarning,
            )
    for comparison in comparisons:
        for weakness in _weaknesses(comparison):
            warn(f"The group {comparison.group!r} {weakness}", ComparisonWarning)


def warn_of_few_common_ages(comparisons: Sequence[Comparison]) -> None:
    """Large groups can still share few ages, and it is those people who make the headline."""
    for each in comparisons:
        n_members, n_controls = int(each.members.sum()), int(each.controls.sum())
        if min(n_members, n_controls) < _ENOUGH_IN_GROUP:
            warn(
                f"The group {each.group!r} has {n_members} people and {n_controls} controls on the "
                "common age range, so its results there are unsteady.",
                ComparisonWarning,
            )


def _weaknesses(comparison: Comparison) -> list[str]:
    design, members, reference = comparison.design, comparison.members, comparison.controls
    found = []
    if members.sum() < _ENOUGH_IN_GROUP:
        found.append(f"has only {members.sum()} people: its results are unsteady.")
    sites = labels_of(design.scans, "site")
    alone = members[design.person] & ~pd.Index(sites).isin(sites[reference[design.person]])
    if alone.any():
        found.append(
            f"has {counted(int(alone.sum()), 'scan')} at sites with no controls "
            f"({some(np.unique(sites[alone]))}), which tell next to nothing about the difference."
        )
    ages, control_ages = design.ages[members], design.ages[reference]
    apart = ages.mean() - control_ages.mean()
    if abs(apart) > _LARGE_AGE_DIFFERENCE * np.sqrt((ages.var() + control_ages.var()) / 2) + 1e-6:
        found.append(
            f"is {abs(apart):.1f} years {'older' if apart > 0 else 'younger'} than the controls on "
            "average, so the difference over all ages leans on the adjustment for age. Report the "
            "one on the common ages (--ages common) or with matched controls (--match)."
        )
    if (inflation := comparison.inflation()) > _LARGE_INFLATION:
        found.append(
            f"is largely confounded with the covariates ({some(design.terms, 10)}): they widen "
            f"its interval by a factor of {np.sqrt(inflation):.1f}."
        )
    if curve := _with_curved_age(comparison):
        found.append(curve)
    return found


def _with_curved_age(comparison: Comparison) -> str | None:
    """Predictions level off at the ends of the age range, which a straight line misses."""
    design, gaps = comparison.design, comparison.design.scores.gaps[CORRECTED]
    if design.scores.is_curved:
        return None
    square = ((design.ages - design.ages.mean()) / (design.ages.std() or 1)) ** 2
    others = np.column_stack([design.matrix(but=(comparison.group, comparison.reference)), square])
    weights, plain = design.weights(CORRECTED), comparison.effect(gaps)
    curved = partial_effect(design.by_person(gaps), comparison.members * 1.0, others, weights)
    if curved is None or abs(curved.estimate - plain.estimate)[0] < plain.error[0] / 2:
        return None
    return (
        f"differs by {plain.estimate[0]:+.2f} years, but by {curved.estimate[0]:+.2f} if age "
        "squared is adjusted for too. Match the ages, or fit with the default age correction."
    )
