"""Which fold's network may score each person."""

import numpy as np
import pandas as pd

from neurovnn.cohort import Cohort, fingerprints

NO_FOLD = -1
_FEWEST_TO_FOLLOW = 8


def training_fold(
    cohort: Cohort, folds: pd.DataFrame | None, *, strict: bool = False
) -> np.ndarray:
    """The fold that each scan's person was held out in, or NO_FOLD.

    People are known by their scans' thickness, and by id unless those scans show that the ids have
    changed. Two studies may both have a sub-01: with `strict`, ids alone count only if ages agree.
    """
    if folds is None or folds.empty:
        return np.full(len(cohort), NO_FOLD)
    people = cohort.participants.reset_index(drop=True)
    ids = people["participant_id"]
    by_scan = folds.drop_duplicates("fingerprint", keep=False).set_index("fingerprint")
    found = by_scan.reindex(fingerprints(cohort)).reset_index(drop=True)
    assigned, known = found["fold"].groupby(ids).transform("first"), found["fold"].notna()
    if known.any():
        ids_hold = (found["participant_id"] == ids)[known].mean() > 0.5
    else:
        ids_hold = not strict or _ages_agree(people, folds)
    if ids_hold:
        assigned = assigned.fillna(ids.map(folds.groupby("participant_id")["fold"].first()))
    return assigned.fillna(NO_FOLD).to_numpy(dtype=int)


def _ages_agree(people: pd.DataFrame, folds: pd.DataFrame) -> bool:
    """Tell whether shared ids have the training ages, perhaps rounded, or some years on."""
    both = [each.groupby("participant_id")["age"].min() for each in (people, folds)]
    now, then = pd.concat(both, axis=1).dropna().to_numpy().T
    if (np.abs(now - then) < 1).sum() > len(now) / 2:
        return True
    return bool(len(now) >= _FEWEST_TO_FOLLOW and np.std(now - then) < 0.5 * np.std(then))


def spread_over_folds(people: pd.DataFrame, assigned: np.ndarray, n_folds: int) -> np.ndarray:
    """Deal the people who have no fold out evenly, by group and age."""
    keys = [key for key in ("group", "age", "participant_id") if key in people]
    others = people.loc[assigned == NO_FOLD, keys].sort_values(keys)["participant_id"].unique()
    dealt = pd.Series(np.arange(len(others)) % n_folds, others)
    extra = people["participant_id"].map(dealt).fillna(NO_FOLD).to_numpy(dtype=int)
    return np.where(assigned == NO_FOLD, extra, assigned)
