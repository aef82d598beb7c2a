"""Whether groups can be compared, and what weakens the comparison."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from neurovnn._messages import counted, some, warn
from neurovnn.brainage import CORRECTED
from neurovnn.exceptions import ComparisonWarning, DataWarning, FewControlsWarning, InputError
from neurovnn.stats._design import FEWEST_IN_GROUP, Comparison, Design
from neurovnn.stats._linear import partial_effect
from neurovnn.stats._values import UNKNOWN, groups_of, labels_of

_ENOUGH_IN_GROUP = 10
_LARGE_INFLATION = 2.5
_LARGE_AGE_DIFFERENCE = 0.8  # in standard deviations


def reasons_left_out(people: pd.DataFrame, covariates: Sequence[str] = ()) -> pd.Series:
    """Why each scan cannot enter the statistics; "" if it can."""
    groups = groups_of(people)
    n_groups = pd.Series(groups).groupby(people["participant_id"].to_numpy()).nunique()
    if len(changed := n_groups.index[n_groups > 1]):
        raise InputError(
            f"The scans of {some(changed)} are in more than one group. Give each person one group, "
            "such as the first diagnosis; if they are different people, give them different ids."
        )
    missing = {"no age": people["age"].isna().to_numpy(), "no group": pd.isna(groups)}
    missing |= {f"no {name}": people[name].isna().to_numpy() for name in covariates}
    reasons = pd.Series(np.select(list(missing.values()), list(missing), ""), people.index)
    for reason in missing:
        if len(scans := people.index[reasons == reason]):
            message = f"Left out of the statistics, with {reason}: {counted(len(scans), 'scan')}"
            warn(f"{message} ({some(scans)}).", DataWarning)
    return reasons


def copies(people: pd.DataFrame, same: np.ndarray) -> pd.Series:
    """Why to leave out scans that stand under another id too; `same` is shared by such ids."""
    table = pd.DataFrame({"id": people["participant_id"].astype(str), "group": groups_of(people)})
    kept = table.groupby(same)["id"].transform("min")
    n_groups = table.groupby(same)["group"].transform("nunique")
    reasons = ("a copy of a scan of " + kept).where(table["id"] != kept, "")
    return reasons.mask(n_groups > 1, "the same scan stands in two groups, under two ids")


def obstacle(comparison: Comparison) -> str | None:
    """Why the group cannot be compared with the controls, if it cannot."""
    design, group = comparison.design, comparison.group
    if (count := int(comparison.controls.sum())) < FEWEST_IN_GROUP:
        return (
            f"A comparison needs at least {FEWEST_IN_GROUP} controls with gaps, an age and every "
            f"covariate, and the group {comparison.reference!r} has {count}."
        )
    if (count := int(comparison.members.sum())) < FEWEST_IN_GROUP:
        return (
            f"The group {group!r} is too small to test: it has {count}, and needs at least "
            f"{FEWEST_IN_GROUP} people. Merge it with another, or look at each person's page."
        )
    if comparison.is_testable:
        return None
    culprits = [
        term for term in design.adjusted_for if not comparison.projection(terms=[term]).estimable
    ]
    if "site" in culprits:
        return (
            f"The group {group!r} shares no site with the controls, so a difference cannot be told "
            "from the scanners'. Include controls from the same sites."
        )
    return (
        f"The group {group!r} cannot be told from the controls once adjusted for "
        f"{some(culprits or design.adjusted_for, 10)}. Include more people who are alike."
    )


def warn_of_weak_design(design: Design, comparisons: Sequence[Comparison]) -> None:
    """What widens an interval. The counts are of those compared, not of whole groups."""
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


def _weaknesses(comparison: Comparison) -> Iterator[str]:
    design, members, reference = comparison.design, comparison.members, comparison.controls
    if members.sum() < _ENOUGH_IN_GROUP:
        yield f"has only {members.sum()} people: its results are unsteady."
    sites = labels_of(design.scans, "site")
    alone = members[design.person] & ~pd.Index(sites).isin(sites[reference[design.person]])
    if alone.any():
        yield (
            f"has {counted(int(alone.sum()), 'scan')} at sites with no controls "
            f"({some(np.unique(sites[alone]))}), which tell next to nothing about the difference."
        )
    ages, control_ages = design.ages[members], design.ages[reference]
    apart = ages.mean() - control_ages.mean()
    if abs(apart) > _LARGE_AGE_DIFFERENCE * np.sqrt((ages.var() + control_ages.var()) / 2) + 1e-6:
        yield (
            f"is {abs(apart):.1f} years {'older' if apart > 0 else 'younger'} than the controls on "
            "average, so its difference leans on the adjustment for age. Check it with matched "
            "controls (--match)."
        )
    if (inflation := comparison.inflation()) > _LARGE_INFLATION:
        yield (
            f"is largely confounded with the covariates ({some(design.adjusted_for, 10)}): they "
            f"widen its interval by a factor of {np.sqrt(inflation):.1f}."
        )


def needs_curved_age(comparison: Comparison) -> bool:
    """Predictions level off at the ends of the age range, which a straight line misses."""
    design, gaps = comparison.design, comparison.design.scores.gaps[CORRECTED]
    square = ((design.ages - design.ages.mean()) / (design.ages.std() or 1)) ** 2
    others = np.column_stack([design.matrix(but=(comparison.group, comparison.reference)), square])
    weights, plain = design.weights(CORRECTED), comparison.effect(gaps)
    curved = partial_effect(design.by_person(gaps), comparison.members * 1.0, others, weights)
    return bool(curved and abs(curved.estimate - plain.estimate)[0] >= plain.error[0] / 2)
