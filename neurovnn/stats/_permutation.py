"""Permutation tests by Freedman and Lane's method, with the largest statistic over a family.

People are exchanged, each with all their scans, and only with others who share their site and
their scoring network.
"""

import numpy as np
import pandas as pd
from scipy import special

from neurovnn._messages import warn
from neurovnn.exceptions import ComparisonWarning
from neurovnn.stats._design import Comparison
from neurovnn.stats._linear import ALPHA
from neurovnn.stats._plan import Plan

_FEWEST_ARRANGEMENTS = 200
_TIE = 1 - 1e-9


def exchange_blocks(comparison: Comparison) -> np.ndarray:
    """A number for each person, shared by those who may be exchanged."""
    design = comparison.design
    # Other groups may vary more, so they stay among themselves.
    others = np.where(comparison.members | comparison.controls, "", design.groups)
    sites = design.terms.get("site", np.zeros((len(others), 1))) > 0
    keys = pd.DataFrame(np.packbits(sites, axis=1)).assign(fold=design.folds, group=others)
    return keys.groupby(list(keys)).ngroup().to_numpy()


def permutation_p(
    comparison: Comparison, values: np.ndarray | pd.DataFrame, marker: str, plan: Plan
) -> tuple[np.ndarray, np.ndarray]:
    """Each outcome's two-sided p, alone and against the largest |t|; NaN without permutations."""
    if not plan.n_permutations:
        untested = np.full(values.size // len(values), np.nan)
        return untested, untested
    projection, blocks = comparison.projection(marker), exchange_blocks(comparison)
    residuals = projection.reduced(comparison.design.by_person(values))
    observed = np.abs(projection.t(residuals)) * _TIE
    rng, places = np.random.default_rng(plan.random_state), np.argsort(blocks)
    order, (own, family) = np.empty(len(blocks), dtype=int), np.ones((2, len(observed)))
    for _ in range(plan.n_permutations):
        order[places] = np.argsort(blocks + rng.random(len(blocks)))
        null = np.abs(projection.t(residuals[order]))
        own += null >= observed
        family += null.max() >= observed
    return own / (plan.n_permutations + 1), family / (plan.n_permutations + 1)


def warn_of_few_arrangements(comparisons: list[Comparison], plan: Plan) -> None:
    if not plan.n_permutations:
        return
    if len(comparisons) / (plan.n_permutations + 1) >= ALPHA:
        warn(
            f"With {len(comparisons)} groups, {plan.n_permutations} permutations are too few for "
            "any region to be significant. Run more.",
            ComparisonWarning,
        )
    for comparison in comparisons:
        blocks = exchange_blocks(comparison)
        ways = special.comb(np.bincount(blocks), np.bincount(blocks, comparison.members))
        if np.log(ways).sum() < np.log(_FEWEST_ARRANGEMENTS):
            warn(
                f"Few people of the group {comparison.group!r} share a site and a scoring network "
                "with controls, so its permutation tests can find little. Use the parametric p.",
                ComparisonWarning,
            )
