"""From a user's DataFrames to thickness in atlas order, and tidy covariates."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neurovnn._messages import Notices, some
from neurovnn.atlas import STRUCTURES, Atlas, Match, match_regions, structure_columns
from neurovnn.cohort._screen import check_both_hemispheres, screen, why_unmatched
from neurovnn.exceptions import InputError
from neurovnn.people import as_millimetres, tidied


def check_frame(name: str, table: object) -> None:
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"{name} must be a pandas DataFrame with named columns; got {type(table).__name__}. "
            "To read files, use load_cohort."
        )
    if table.index.has_duplicates:
        repeated = table.index[table.index.duplicated()].unique()
        raise InputError(
            f"The index of {name} repeats {some(repeated)}. Give each scan its own label, and "
            "name the person in a participant_id column."
        )


def match_columns(thickness: pd.DataFrame, wanted: Atlas | None) -> tuple[Match, set[int]]:
    names = tuple(map(str, thickness.columns))
    matching = match_regions(names, wanted)
    held = some(dict.fromkeys(match.atlas.name for match in matching.matches))
    matches = [match for match in matching.matches if wanted in (None, match.atlas)]
    if not matching.matches:
        raise InputError(why_unmatched("thickness", matching, names))
    if not matches and wanted is not None:
        raise InputError(f"The columns of thickness are those of {held}, not of {wanted.name}.")
    if len({match.atlas for match in matches}) > 1:
        raise InputError(f"thickness holds several atlases: {held}. Choose one with atlas=.")
    match = Match(
        matches[0].atlas,
        np.concatenate([match.columns for match in matches]),
        np.concatenate([match.regions for match in matches]),
        frozenset().union(*(match.hemispheres for match in matches)),
    )
    check_both_hemispheres("thickness", match.hemispheres)
    return match, matching.regional


def as_numbers(table: pd.DataFrame) -> tuple[np.ndarray, dict[int, str]]:
    if all(dtype.kind in "fiu" for dtype in table.dtypes):
        return table.to_numpy(dtype=float, na_value=np.nan), {}
    cells, faults = table.to_numpy(dtype=object), dict[int, str]()
    values, text = as_millimetres([str(cell) for cell in cells.flat])
    for row, at in (divmod(position, table.shape[1]) for position in text):
        faults.setdefault(row, f"{table.columns[at]} is not a number: {cells[row, at]!r}")
    return values.reshape(table.shape), faults


def facts_of(
    others: pd.DataFrame, participants: pd.DataFrame | None, notices: Notices
) -> pd.DataFrame:
    """All that the frames say beside thickness, in one table."""
    index, table = others.index, others
    if participants is not None:
        check_frame("participants", participants)
        known = index.isin(participants.index)
        if not known.any():
            raise InputError(
                f"thickness and participants must share an index, but one has {some(index, 3)} "
                f"and the other {some(participants.index, 3)}."
            )
        notices.add_listing(index[~known], "participants has no row for {names}.")
        repeated = others.columns.isin(participants.columns)
        table = pd.concat([participants.reindex(index), others.loc[:, ~repeated]], axis=1)
    if isinstance(index, pd.MultiIndex):
        levels = index.to_frame()
        table = pd.concat([table, levels.loc[:, ~levels.columns.isin(table.columns)]], axis=1)
    return table


def assigned_thickness(table: pd.DataFrame, atlas: Atlas, notices: Notices) -> pd.DataFrame:
    """A replacement for a cohort's thickness, screened but with every row kept."""
    check_frame("thickness", table)
    try:
        table = in_region_order(table, atlas)
    except InputError:  # Its atlas may be assigned next; `Cohort.check` refuses it otherwise.
        return table
    values, faults = as_numbers(table)
    for row, fault in faults.items():
        raise InputError(f"thickness, scan {table.index[row]}: {fault}.")
    values = values.copy()
    reasons = screen(values, atlas, table.index, {}, "thickness", Notices()) if len(table) else {}
    notices.add_listing(
        {table.index[row]: f"{table.index[row]} ({reason})" for row, reason in reasons.items()},
        "The assigned thickness has {count} that a new Cohort would exclude: {names}.",
        3,
    )
    return pd.DataFrame(values, table.index, table.columns, copy=False)


def in_region_order(table: pd.DataFrame, atlas: Atlas) -> pd.DataFrame:
    """The table with exactly the atlas's regions as its columns, in the atlas's order."""
    regions = list(atlas.regions)
    if list(table.columns) == regions:
        return table
    if table.shape[1] == len(regions):
        if set(table.columns) == set(regions):
            return table[regions]
        for match in match_regions(tuple(map(str, table.columns)), atlas).matches:
            if match.atlas == atlas and len(set(match.regions)) == len(regions):
                columns = match.columns[np.argsort(match.regions)]
                return table.iloc[:, columns].set_axis(regions, axis=1)
    lacking = [region for region in regions if region not in table.columns]
    extra = table.columns[~table.columns.isin(regions) | table.columns.duplicated()]
    raise InputError(
        f"thickness must have one column for each region of {atlas.name}, and no other. It lacks "
        f"{some(lacking, 3) or 'none'}, and has {some(extra, 3) or 'none'} too many. Put "
        "covariates in participants; for another atlas, make a new Cohort."
    )


def assigned_participants(
    table: pd.DataFrame, former: pd.DataFrame, notices: Notices
) -> pd.DataFrame:
    """A replacement for a cohort's participants, tidied without renaming any column."""
    check_frame("participants", table)
    if "participant_id" not in table and "participant_id" in former and former.index.is_unique:
        # Ids taken afresh from the index could split one person's scans between folds.
        table = table.assign(participant_id=former["participant_id"].reindex(table.index))
    return tidied(table, notices)


def assigned_volumes(table: pd.DataFrame, scans: pd.Index) -> pd.DataFrame:
    """The scans' rows of a table that was given as their volumes."""
    check_frame("volumes", table)
    if len(scans) and not scans.isin(table.index).any():
        raise InputError(
            f"thickness and volumes must share an index, but one has {some(scans, 3)} and the "
            f"other {some(table.index, 3)}."
        )
    if set(structure_columns(table.columns).values()).isdisjoint(STRUCTURES):
        raise InputError(
            f"volumes needs columns such as Left-Hippocampus; it has {some(table.columns, 3)}."
        )
    return table.reindex(scans)


def as_mask(mask: ArrayLike | pd.Series, index: pd.Index) -> np.ndarray:
    """One flag for each scan in the index."""
    if np.shape(mask) != (len(index),):
        raise InputError(
            f"mask must hold one value per scan, {len(index)}; got shape {np.shape(mask)}."
        )
    if isinstance(mask, pd.Series):
        if len(lacking := index[~index.isin(mask.index)]):
            raise InputError(
                f"mask has another index than the cohort: it lacks {some(lacking)}. Build it from "
                "cohort.participants."
            )
        mask = mask.reindex(index)
    flags = pd.Series(np.asarray(mask))
    if flags.isna().any():
        raise InputError("mask has missing values. Say what they mean, as with .fillna(False).")
    if len(flags) and flags.infer_objects().dtype != bool:
        raise InputError(f"mask must be true or false for each scan; got {flags.dtype} values.")
    return flags.to_numpy(dtype=bool)
