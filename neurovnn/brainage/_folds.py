"""Who was in which fold: kept beside the model file, never in it."""

from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from neurovnn._messages import PathLike
from neurovnn.cohort import Cohort, fingerprints
from neurovnn.exceptions import InputError

FoldsLike: TypeAlias = PathLike | pd.DataFrame

COLUMNS = ["participant_id", "age", "fold", "model", "fingerprint"]
NO_FOLD = -1
_FEWEST_TO_FOLLOW = 8


def folds_path(model_path: PathLike) -> Path:
    path = Path(model_path)
    return path.with_name(f"{path.name.removesuffix('.safetensors')}.folds.csv")


def read_folds(folds: FoldsLike, fit_id: str, n_folds: int) -> pd.DataFrame:
    """Read and check a table of folds against the model that it is meant for."""
    if isinstance(folds, pd.DataFrame):
        table, source = folds.copy(), "folds"
    else:
        source = str(folds)
        try:
            table = pd.read_csv(folds, dtype=str, keep_default_na=False)
        except (OSError, ValueError) as error:
            raise InputError(f"{source} cannot be read as a table of folds: {error}") from error
    if not set(COLUMNS) <= set(table):
        raise InputError(
            f"{source} must have the columns {', '.join(COLUMNS)}, as the fit wrote it."
        )
    if (table["model"] != fit_id).any():
        raise InputError(
            f"{source} belongs to another fit than this model. Give the file that was written "
            "with it, or remove this one."
        )
    numbers = table[["age", "fold"]].apply(pd.to_numeric, errors="coerce")
    if not numbers["fold"].isin(range(n_folds)).all() or numbers["age"].isna().any():
        raise InputError(f"{source} is damaged: each row needs an age, and a fold under {n_folds}.")
    # Undo the quote that keeps an id such as =1+1 from being run by a spreadsheet.
    ids = table["participant_id"].astype(str).str.replace(r"^'(?=[=+@-])", "", regex=True)
    return table.assign(participant_id=ids, age=numbers["age"], fold=numbers["fold"].astype(int))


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
