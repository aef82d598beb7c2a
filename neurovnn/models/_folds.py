"""Every way of splitting scans. In all of them a person's scans stay on one side.

`people` names the person behind each scan.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import GroupKFold


def person_codes(people: ArrayLike | None, n_scans: int) -> np.ndarray:
    """Number the people from 0. Without `people`, each scan is of a person of its own."""
    if people is None:
        return np.arange(n_scans)
    return np.unique(np.asarray(people, dtype=str), return_inverse=True)[1]


def first_scans(people: np.ndarray) -> np.ndarray:
    """The row of each person's first scan, in order."""
    return np.sort(np.unique(people, return_index=True)[1])


def assign_folds(
    people: ArrayLike, n_folds: int, random_state: int | None, ages: ArrayLike | None = None
) -> np.ndarray:
    """A fold for each scan. With `ages`, each fold spans them."""
    people = np.asarray(people)
    if ages is None:
        folds = np.empty(len(people), dtype=int)
        splitter = GroupKFold(n_folds, shuffle=True, random_state=random_state)
        for fold, (_, held_out) in enumerate(splitter.split(people, groups=people)):
            folds[held_out] = fold
        return folds
    rng = np.random.default_rng(random_state)
    by_age = pd.Series(np.asarray(ages)).groupby(people).mean().sort_values(kind="stable").index
    rounds = [rng.permutation(n_folds) for _ in range(0, len(by_age), n_folds)]
    return np.concatenate(rounds)[by_age.get_indexer(people)]


def fold_splits(folds: np.ndarray, people: ArrayLike) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Masks of the training and the test scans, for each fold in turn.

    Folds that are sites can share a person, who is then left out of the training scans.
    """
    codes = pd.factorize(np.asarray(people))[0]
    for fold in np.unique(folds):
        test = folds == fold
        yield ~np.isin(codes, codes[test]), test


def hold_out(people: ArrayLike, n_people: int, random_state: int | None) -> np.ndarray:
    """A mask of the scans of `n_people` people, drawn at random."""
    codes, names = pd.factorize(np.asarray(people))
    return np.isin(codes, np.random.default_rng(random_state).permutation(len(names))[:n_people])
