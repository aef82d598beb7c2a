"""Who was in which fold: kept beside the model file, never in it."""

from pathlib import Path

import numpy as np
import pandas as pd

from neurovnn._files import PathLike
from neurovnn.exceptions import InputError

FoldsLike = PathLike | pd.DataFrame

COLUMNS = ["participant_id", "age", "fold", "model"]
NO_FOLD = -1


def assign_folds(people: pd.DataFrame, n_folds: int, random_state: int | None) -> np.ndarray:
    """A fold for each scan. A person's scans share one, and each fold spans the ages."""
    rng = np.random.default_rng(random_state)
    people = people.reset_index(drop=True)  # The index may be named participant_id too.
    by_age = people.groupby("participant_id")["age"].mean().sort_values(kind="stable").index
    rounds = [rng.permutation(n_folds) for _ in range(0, len(by_age), n_folds)]
    folds = pd.Series(np.concatenate(rounds)[: len(by_age)], by_age)
    return people["participant_id"].map(folds).to_numpy()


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
    people: pd.DataFrame, folds: pd.DataFrame | None, *, same_age: bool = False
) -> np.ndarray:
    """The fold that each scan's person was held out in, or NO_FOLD.

    Two studies may both have a sub-01. With `same_age`, shared ids count only if most of those
    people also have a scan at an age that was trained on.
    """
    ids = people["participant_id"]
    if folds is None:
        return np.full(len(ids), NO_FOLD)
    if same_age:
        both = folds.merge(
            people[["participant_id", "age"]].reset_index(drop=True), on="participant_id"
        )
        agrees = (
            ((both["age_x"] - both["age_y"]).abs() < 1e-3).groupby(both["participant_id"]).any()
        )
        folds = folds if agrees.sum() > len(agrees) / 2 else folds.iloc[:0]
    known = folds.groupby("participant_id")["fold"].first()
    return ids.map(known).fillna(NO_FOLD).to_numpy(dtype=int)


def spread_over_folds(people: pd.DataFrame, folds: pd.DataFrame, n_folds: int) -> np.ndarray:
    """Give training people their fold, and deal the others out evenly by group and age."""
    people = people.reset_index(drop=True)
    assigned = training_fold(people, folds)
    keys = [key for key in ("group", "age", "participant_id") if key in people]
    others = people.loc[assigned == NO_FOLD, keys].sort_values(keys)["participant_id"].unique()
    dealt = pd.Series(np.arange(len(others)) % n_folds, others)
    extra = people["participant_id"].map(dealt).fillna(NO_FOLD).to_numpy(dtype=int)
    return np.where(assigned == NO_FOLD, extra, assigned)
