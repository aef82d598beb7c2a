"""Keeping each scan's thickness and its person in the same row, whatever is done to the frames."""

from collections import Counter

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
        self.scans = thickness.index
        self._rows, self._atlas = people.index, atlas
        self._regions, self._columns = thickness.columns, people.columns
        self._frames = thickness, people
        self._thickness = thickness.copy(deep=False)
        self._people = people[[name for name in (*_NEEDED, "session") if name in people]]

    def holds(self, thickness: pd.DataFrame, people: pd.DataFrame, atlas: Atlas) -> bool:
        """Whether nothing has moved. pandas makes a new index whenever it moves or drops a row."""
        return (
            not self.changed(thickness, people)
            and thickness.columns is self._regions
            and people.columns is self._columns
            and atlas is self._atlas
        )

    def changed(self, thickness: pd.DataFrame, people: pd.DataFrame) -> list[str]:
        """The names of the frames whose rows may have moved."""
        names = []
        if thickness is not self._frames[0] or thickness.index is not self.scans:
            names.append("thickness")
        if people is not self._frames[1] or people.index is not self._rows:
            names.append("participants")
        return names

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
        origins = former.to_flat_index().get_indexer(scans.to_flat_index())
        names = [name for name in ("participant_id", "session") if name in self._people]
        if all(name in people for name in names):
            visits = _keys(self._people, names)
            counts = Counter(visits)
            rows = {visit: row for row, visit in enumerate(visits) if counts[visit] == 1}
            origins = np.array(
                [rows.get(*pair) for pair in zip(_keys(people, names), origins, strict=True)], int
            )
        known, theirs = self._origins(thickness)
        origins[known] = theirs
        return table.reindex(former).reset_index(drop=True).reindex(origins).set_axis(scans)

    def could_mislead(self, thickness: pd.DataFrame, people: pd.DataFrame) -> bool:
        """Whether frames that do not align could be paired by position, wrongly and unnoticed."""
        if len(thickness) != len(people):
            return False
        rows, former = self._former_people(thickness)
        return not len(rows) or not any(
            _keys(people.iloc[rows], [name]) == _keys(former, [name]) and former[name].nunique() > 1
            for name in _NEEDED
            if name in people
        )

    def _check_same_people(self, thickness: pd.DataFrame, people: pd.DataFrame) -> None:
        """Refuse the same people dealt out to other scans. New or merged ids are an edit."""
        names = ["participant_id"]
        if not Counter(_keys(people, names)) <= Counter(_keys(self._people, names)):
            return
        if "session" in people and "session" in self._people:
            visits = [*names, "session"]
            if Counter(_keys(people, visits)) <= Counter(_keys(self._people, visits)):
                names = visits
        rows, former = self._former_people(thickness)
        pairs = zip(rows, _keys(people.iloc[rows], names), _keys(former, names), strict=True)
        if moved := [row for row, now, before in pairs if now != before]:
            raise InputError(
                f"The scans {some(thickness.index[moved], 3)} now stand beside another scan's row "
                "of participants, as when rows are sorted and then numbered afresh. Keep the "
                "index when you sort or merge; to pair them anew, make a new Cohort."
            )

    def _former_people(self, thickness: pd.DataFrame) -> tuple[np.ndarray, pd.DataFrame]:
        """The positions of the scans that can be recognised, and whose they were."""
        rows, origins = self._origins(thickness)
        return rows, self._people.iloc[origins]

    def _origins(self, thickness: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the scans that can be recognised, now and formerly."""
        if thickness is self._frames[0] and thickness.index is self.scans:
            return np.arange(len(thickness)), np.arange(len(thickness))
        try:
            now = row_fingerprints(in_region_order(thickness, self._atlas).astype(float))
        except ValueError:  # Other regions, or text.
            now = []
        before = pd.Index(row_fingerprints(self._thickness))
        is_single = ~before.duplicated(keep=False)
        origins = before[is_single].get_indexer(now)
        rows = np.flatnonzero(origins >= 0)
        return rows, np.flatnonzero(is_single)[origins[rows]]


def _keys(people: pd.DataFrame, names: list[str]) -> list[tuple[str, ...]]:
    return list(zip(*(map(str, people[name].tolist()) for name in names), strict=True))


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
