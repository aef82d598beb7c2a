"""Picking volumes out of a table of facts, in mm³. No fault of theirs is raised here."""

import numpy as np
import pandas as pd

from neurovnn.atlas import HEAD_SIZE, STRUCTURES, structure_columns
from neurovnn.cohort._frames import as_numbers

# In mm³, in the order of STRUCTURES: a young adult's, and the most that a structure can have.
USUAL = np.array([*[7800, 3600, 5100, 2000, 4100, 1650, 550, 6500, 300] * 2, 900.0])
_MOST = np.array([*[20e3, 9e3, 15e3, 6e3, 9e3, 5e3, 3e3, 400e3, 40e3] * 2, 40e3])
_IS_TISSUE = np.array(["Vent" not in name for name in STRUCTURES])
_LEAST = np.where(_IS_TISSUE, USUAL / 20, 1)
_HEADS = (5e5, 3e6)
_SIZES = (0.25, 2)  # A scan's median structure, as a multiple of the usual.
_PER_ML = 1000
_DIVIDED = (
    "The volumes were already divided by head size: {}. Give them as they were measured, in mm³ "
    "or mL, with the intracranial volume beside them."
)
_MIXED = "A scan's volumes are partly in mL and partly in mm³. Write no thousands separators."


def volumes_in(facts: pd.DataFrame, people: pd.Series) -> tuple[pd.DataFrame | None, str | None]:
    """The volumes among the columns, if any; or else why those found cannot be used."""
    found = pd.DataFrame(np.nan, facts.index, [*STRUCTURES, HEAD_SIZE])
    for at, name in structure_columns(facts.columns).items():
        values = pd.Series(as_numbers(facts.iloc[:, [at]])[0][:, 0], facts.index)
        if name == HEAD_SIZE:
            values = values.where(values > _HEADS[0], values * _PER_ML)
            values = values.where(values.between(*_HEADS))
        found[name] = found[name].fillna(values.where(values > 0))
    parts, head = found[list(STRUCTURES)], found[HEAD_SIZE]
    size = (parts / USUAL).dropna(how="all").median(axis=1).reindex(found.index)
    if size.isna().all():
        return None, None
    if size.median() < _SIZES[0] / _PER_ML:
        return None, _DIVIDED.format("they are too small even for mL")
    has_mm3 = (parts / USUAL).loc[:, _IS_TISSUE].max(axis=1) > _SIZES[0]
    if (has_mm3 & (size < _SIZES[1] / _PER_ML)).sum() > size.count() / 2:
        return None, _MIXED
    # Scan by scan, because FreeSurfer's scans may be pooled with CAT12's.
    unit = pd.Series(np.where(size < _SIZES[0], _PER_ML, 1), found.index)
    parts = parts.mul(unit.where((size * unit).between(*_SIZES)), axis=0)
    parts = parts.where((parts >= _LEAST) & (parts <= _MOST))
    if parts.isna().all(axis=None):
        return None, "The structures' values are not volumes in mm³ or in mL. Give them unscaled."
    if _fall_with(head, (parts / USUAL).loc[:, _IS_TISSUE].mean(axis=1)):
        return None, _DIVIDED.format("they are smaller in larger heads")
    # A row about a person reaches all of their scans, and was measured in one at most.
    is_shared = parts.assign(person=people.to_numpy()).duplicated(keep=False)
    parts.loc[is_shared] = np.nan
    if parts.isna().all(axis=None):
        return None, "Each person's scans all have the same volumes. Give a row for each scan."
    return parts.assign(**{HEAD_SIZE: head}), None


def _fall_with(head: pd.Series, size: pd.Series) -> bool:
    """Thousandths of the head look like mL, but only ratios fall as the head grows."""
    ranks = pd.concat([head, size], axis=1).dropna().rank()
    if ranks.nunique().min() < 2:
        return False
    return bool(ranks.corr().iloc[0, 1] * np.sqrt(len(ranks) - 1) < -3)
