"""Permutation tests by Freedman and Lane's method, with the largest statistic over a family.

People are exchanged, each with all their scans, and only with others who share their site and
their scoring network. Relatives move together, to the places of a family of the same make-up.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import special

from neurovnn._messages import warn
from neurovnn.exceptions import ComparisonWarning, InputError
from neurovnn.stats._design import Comparison
from neurovnn.stats._linear import ALPHA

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
    comparison: Comparison, values: pd.DataFrame, marker: str
) -> tuple[np.ndarray, np.ndarray]:
    """Each column's two-sided p, alone and against the largest |t|; NaN without permutations."""
    plan, (observed, own) = comparison.design.scores.plan, np.full((2, values.shape[1]), np.nan)
    if not (count := plan.n_permutations):
        return own, own
    largest = np.zeros(count)
    for part, columns in comparison.as_measured(values.columns):
        design, projection = part.design, part.projection(marker)
        residuals = projection.reduced(design.by_person(values.iloc[:, columns]))
        observed[columns], own[columns] = np.abs(projection.t(residuals)) * _TIE, 1
        people = design.ids, exchange_blocks(part), design.families
        for draw, order in enumerate(arrangements(*people, count, plan.random_state)):
            null = np.abs(projection.t(residuals[order]))
            own[columns] += null >= observed[columns]
            largest[draw] = max(largest[draw], null.max())
    family = np.where(np.isnan(observed), np.nan, 1 + (largest[:, None] >= observed).sum(axis=0))
    return own / (count + 1), family / (count + 1)


def check_arrangements(comparisons: list[Comparison]) -> None:
    plan = comparisons[0].design.scores.plan
    if not plan.n_permutations:
        return
    if len(comparisons) / (plan.n_permutations + 1) >= ALPHA:
        raise InputError(
            f"With {len(comparisons)} groups, {plan.n_permutations} permutations are too few for "
            "any region to be significant. Run more."
        )
    for comparison in comparisons:
        blocks = exchange_blocks(comparison)
        ways = special.comb(np.bincount(blocks), np.bincount(blocks, comparison.members))
        if np.log(ways).sum() < np.log(_FEWEST_ARRANGEMENTS):
            message = (
                f"Too few people of the group {comparison.group!r} can be exchanged with controls "
                "of their site for a permutation test to find much."
            )
            if plan.p_correction == "permutation":
                raise InputError(f"{message} Use another --p-correction (p_correction= in Python).")
            warn(f"{message} Use the parametric p.", ComparisonWarning)
