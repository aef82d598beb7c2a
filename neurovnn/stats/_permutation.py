"""Permutation tests by Freedman and Lane's method, with the largest statistic over a family.

People are exchanged, each with all their scans, and only with others who share their site and
their scoring network. Relatives move together, to the places of a family of the same make-up.
"""

from collections.abc import Iterator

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


def arrangements(
    ids: np.ndarray, blocks: np.ndarray, families: np.ndarray, count: int, seed: int | None
) -> Iterator[np.ndarray]:
    """Orders of the people. Chance is dealt by id, so the order of the rows has no say."""
    make_up = pd.Series(blocks).groupby(families).agg(lambda own: tuple(sorted(own)))
    kinds = pd.factorize(make_up, sort=True)[0][families]
    ranks = pd.factorize(ids.astype(str), sort=True)[0]
    rng, places = np.random.default_rng(seed), np.lexsort([ranks, blocks, families, kinds])
    for _ in range(count):
        within, between = rng.random((2, len(ids)))
        order = np.empty(len(ids), dtype=int)
        order[places] = np.lexsort([blocks + within[ranks], kinds + between[families]])
        yield order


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
    design, (own, family) = comparison.design, np.ones((2, len(observed)))
    people = design.ids, blocks, design.families()
    for order in arrangements(*people, plan.n_permutations, plan.random_state):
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
