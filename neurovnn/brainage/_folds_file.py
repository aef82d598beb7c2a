"""Who was in which fold: kept beside the model file, never in it."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from neurovnn._messages import PathLike
from neurovnn.brainage._folds import digest
from neurovnn.brainage._parts import Fitted
from neurovnn.exceptions import InputError

FoldsLike: TypeAlias = PathLike | pd.DataFrame

COLUMNS = ["participant_id", "age", "fold", "model", "fingerprint"]


def folds_path(model_path: PathLike) -> Path:
    path = Path(model_path).expanduser()
    return path.with_name(f"{path.name.removesuffix('.safetensors')}.folds.csv")


@dataclass(frozen=True)
class KnownFolds:
    """A model's folds, or the `fault` of its file, which only matters once they are needed."""

    table: pd.DataFrame | None = None
    fault: str | None = None

    @classmethod
    def beside(cls, model_path: PathLike, fitted: Fitted) -> "KnownFolds":
        if fitted.provenance.bundled:  # None of a lab's own people trained it.
            return cls(pd.DataFrame(columns=COLUMNS))
        if not folds_path(model_path).is_file():
            return cls()
        try:
            return cls(read_folds(folds_path(model_path), fitted))
        except InputError as error:
            return cls(fault=str(error))

    @property
    def n_scans(self) -> int:
        return 0 if self.table is None else len(self.table)

    def checked(self) -> pd.DataFrame | None:
        if self.fault:
            raise InputError(self.fault)
        return None if self.table is None else self.table.copy()


def read_folds(folds: FoldsLike, fitted: Fitted) -> pd.DataFrame:
    """Read a table of folds, and refuse it unless it is whole and belongs to the model."""
    if isinstance(folds, pd.DataFrame):
        table, source = folds, "folds"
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
    if fitted.provenance.bundled and table.empty:
        return table
    if len(table) and (table["model"] != fitted.provenance.id).all():
        raise InputError(
            f"{source} belongs to another fit than this model. Give the file that was written "
            "with it, or remove this one."
        )
    table = table.assign(
        # Undo the quote that keeps an id such as =1+1 from being run by a spreadsheet.
        participant_id=table["participant_id"]
        .astype(str)
        .str.replace(r"^'(?=[=+@-])", "", regex=True),
        age=pd.to_numeric(table["age"], errors="coerce"),
        fold=pd.to_numeric(table["fold"], errors="coerce"),
    )
    if damage := _damage(table, fitted):
        raise InputError(
            f"{source} is damaged or cut short: {damage}. Scans could then be scored by a network "
            "that was trained on them. Give the file as the fit wrote it."
        )
    return table.astype({"fold": int})


def _damage(table: pd.DataFrame, fitted: Fitted) -> str | None:
    trained = fitted.provenance
    if len(table) != trained.n_scans:
        return f"it has {len(table)} rows, and the model was trained on {trained.n_scans} scans"
    whole = table["fold"].isin(range(fitted.n_folds)) & table["age"].notna()
    whole &= (table["model"] == trained.id) & table["fingerprint"].astype(str).str.fullmatch(
        r"scan-[0-9a-f]{12}"
    )
    if not whole.all():
        return f"row {whole.argmin() + 1} lacks its age, its fold, the fit's id or its fingerprint"
    if "likeness" in table and table["likeness"].astype(str).str.len().nunique() > 1:
        return "a row lacks part of its likeness"
    is_as_dealt = (
        trained.folds_digest == digest(table)
        if trained.folds_digest
        else _is_dealt_by_age(table, fitted)
    )
    return None if is_as_dealt else "its scans are not in the folds that the fit dealt them"


def _is_dealt_by_age(table: pd.DataFrame, fitted: Fitted) -> bool:
    """Formats 1 and 2 have no digest. They gave each fold one of every few people, by age."""
    people = table.groupby("participant_id").agg({"age": "mean", "fold": ["first", "nunique"]})
    people = people.set_axis(["age", "fold", "n_folds"], axis=1).sort_values("age", kind="stable")
    rounds = people["fold"].groupby(np.arange(len(people)) // fitted.n_folds)
    is_whole = len(people) == fitted.provenance.n_people and people["n_folds"].max() == 1
    return is_whole and (rounds.nunique() == rounds.size()).mean() > 0.8
