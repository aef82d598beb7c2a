"""Keeping each scan's thickness and its person in the same row, whatever is done to the frames."""

from collections import Counter
from collections.abc import Hashable, Sequence
from operator import is_

import numpy as np
import pandas as pd

from neurovnn._messages import some
from neurovnn.atlas import Atlas
from neurovnn.cohort._fingerprints import row_fingerprints
from neurovnn.cohort._frames import check_frame, in_region_order
from neurovnn.exceptions import InputError

_NEEDED = ("participant_id", "age")


class Pairing:
    """A cohort's frames when they were last known to belong together.

    Changed frames are aligned by their index. An index can mislead, as after sorting with
    ``ignore_index=True``, so the result is also held against who each scan's person was.
    """

    def __init__(self, thickness: pd.DataFrame, people: pd.DataFrame, atlas: Atlas) -> None:
        self.scans, self._atlas = thickness.index, atlas
        self._frames = {
            "thickness": (thickness, self.scans),
            "participants": (people, people.index),
        }
        self._columns = thickness.columns, people.columns
        self._thickness = thickness.copy(deep=False)
        self._people = people[[name for name in (*_NEEDED, "session") if name in people]]

    def holds(self, thickness: pd.DataFrame, people: pd.DataFrame, atlas: Atlas) -> bool:
        """Whether nothing has moved."""
        are_columns_kept = all(map(is_, (thickness.columns, people.columns), self._columns))
        return are_columns_kept and atlas is self._atlas and not self.changed(thickness, people)

    def changed(self, *frames: pd.DataFrame) -> list[str]:
        """The frames whose rows may have moved. pandas makes a new index whenever it moves one."""
        pairs = zip(self._frames.items(), frames, strict=False)
        return [
            name for (name, (old, rows)), new in pairs if new is not old or new.index is not rows
        ]

    def align(
        self, thickness: pd.DataFrame, people: pd.DataFrame, atlas: Atlas
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The frames with regions in the atlas's order and people in the scans', or an error."""
        check_frame("thickness", thickness)
        check_frame("participants", people)
        ordered = in_region_order(thickness, atlas)
        aligned = _in_scan_order(people, thickness.index)
        if lacking := [name for name in _NEEDED if name not in people]:
            raise InputError(f"participants has lost its column {some(lacking)}. Put it back.")
        if self.changed(thickness, people):
            self._check_same_people(thickness, aligned)
        return ordered, aligned

    def follow(
        self, table: pd.DataFrame, thickness: pd.DataFrame, people: pd.DataFrame
    ) -> pd.DataFrame:
        """A table about the former scans, with a row for each of the aligned frames' scans."""
        scans, former = thickness.index, self.scans
        if not table.index.isin(former).all():  # It has their new names already.
            return table.reindex(scans)
        # A scan is known by its thickness, or else by being the same visit, or else by its name.
        names = [name for name in ("participant_id", "session") if name in self._people]
        by_visit = _positions(_keys(self._people, names), _keys(people, names))
        origins = former.to_flat_index().get_indexer(scans.to_flat_index())
        for better in (by_visit, self._origins(thickness)):
            origins = np.where(better >= 0, better, origins)
        return table.reindex(former).reset_index(drop=True).reindex(origins).set_axis(scans)

    def could_mislead(self, thickness: pd.DataFrame, people: pd.DataFrame) -> bool:
        """Whether frames that do not align could be paired by position, wrongly and unnoticed."""
        if len(thickness) != len(people):
            return False
        names = [name for name in _NEEDED if name in people and self._people[name].nunique() > 1]
        return not any(self._strays(thickness, people, [name]) == [] for name in names)

    def _check_same_people(self, thickness: pd.DataFrame, people: pd.DataFrame) -> None:
        """Refuse the same people dealt out to other scans. New or merged ids are an edit."""
        for names in (["participant_id"], ["participant_id", "session"]):
            if not Counter(_keys(people, names)) <= Counter(_keys(self._people, names)):
                return
            if moved := self._strays(thickness, people, names):
                raise InputError(
                    f"The scans {some(moved, 3)} now stand beside another scan's row of "
                    "participants, as when rows are sorted and then numbered afresh. Keep the "
                    "index when you sort or merge; to pair them anew, make a new Cohort."
                )

    def _strays(
        self, thickness: pd.DataFrame, people: pd.DataFrame, names: list[str]
    ) -> list[object] | None:
        """The scans that stand beside other values than before; None if none is recognised."""
        now, before = _keys(people, names), _keys(self._people, names)
        known = {row: old for row, old in enumerate(self._origins(thickness)) if old >= 0}
        moved = [thickness.index[row] for row, old in known.items() if now[row] != before[old]]
        return moved if known else None

    def _origins(self, thickness: pd.DataFrame) -> np.ndarray:
        """Each scan's former position, or -1 if it cannot be recognised."""
        if not self.changed(thickness):
            return np.arange(len(thickness))
        try:
            now = row_fingerprints(in_region_order(thickness, self._atlas).astype(float))
        except ValueError:  # Other regions, or text.
            return np.full(len(thickness), -1)
        return _positions(row_fingerprints(self._thickness), now)


def _positions(before: Sequence[Hashable], now: Sequence[Hashable]) -> np.ndarray:
    """Where each key stood before, or -1 unless it stood there once."""
    counts = Counter(before)
    rows = {key: row for row, key in enumerate(before) if counts[key] == 1}
    return np.array([rows.get(key, -1) for key in now], dtype=int)


def _keys(people: pd.DataFrame, names: list[str]) -> list[tuple[str, ...]]:
    columns = people.reindex(columns=names)
    return list(zip(*(map(str, columns[name].tolist()) for name in names), strict=True))


def _in_scan_order(people: pd.DataFrame, scans: pd.Index) -> pd.DataFrame:
    if people.index.equals(scans):
        return people
    ours, theirs = scans.to_flat_index(), people.index.to_flat_index()
    faults = []
    if len(lacking := ours[~ours.isin(theirs)]):
        faults.append(f"participants has no row for {some(lacking, 3)}")
    if len(foreign := theirs[~theirs.isin(ours)]):
        faults.append(f"thickness has no row for {some(foreign, 3)}")
    if faults:
        raise InputError(
            f"The cohort's thickness and participants must share an index, but "
            f"{', and '.join(faults)}. Change both alike; to drop scans, use cohort.subset."
        )
    return people.iloc[theirs.get_indexer(ours)].set_axis(scans)
