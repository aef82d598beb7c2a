"""Scans on one atlas, with what is known about each."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neurovnn._messages import Notices, counted
from neurovnn.atlas import Atlas, AtlasLike, load_atlas
from neurovnn.cohort._fingerprints import note_copies
from neurovnn.cohort._frames import (
    as_mask,
    as_numbers,
    assigned_participants,
    assigned_thickness,
    assigned_volumes,
    check_frame,
    facts_of,
    match_columns,
)
from neurovnn.cohort._pairing import Pairing
from neurovnn.cohort._screen import in_atlas_order, screen
from neurovnn.cohort._volumes import volumes_in
from neurovnn.exceptions import InputError
from neurovnn.people import People, Reading, Recode, check_statements, labels_in, read_frame


class Cohort:
    """Regional cortical thickness of a set of scans, and who was scanned.

    Tables get the same name matching and checks as files do in `load_cohort`.

    Parameters
    ----------
    thickness : DataFrame of shape (n_scans, n_regions)
        Thickness in mm, with regions as column names in any order and known spelling. Other
        columns count as covariates. Zero, or anything under 0.5 mm, means missing.
    participants : DataFrame, optional
        Covariates on the same index. Without a ``participant_id`` column, people are told apart
        by the index, or by its ``sub-<label>`` part.
    atlas : str, pair of paths, or Atlas, optional
        Needed for an atlas of your own, or to choose when the columns hold several.
    volumes : DataFrame, optional
        Subcortical and intracranial volumes in mm³ or mL, on the same index. By default they are
        taken from the other two frames' columns.
    columns, recode : dict, optional
        Column names by role, and new values for a column's old ones, as in `load_cohort`.

    Attributes
    ----------
    thickness : DataFrame of shape (n_scans, n_regions)
        In mm and in the atlas's order, NaN where missing. The given index and order are kept.
    participants : DataFrame
        On the same index: ``participant_id``, ``age`` in years (NaN if unknown), ``sex``,
        ``site``, ``group``, ``session`` and ``family`` as text where known, then other columns.
    volumes : DataFrame of shape (n_scans, 20), or None
        19 structures and ``EstimatedTotalIntraCranialVol`` in mm³, under FreeSurfer 7's names,
        NaN where missing or impossible. Its rows follow the scans.
    volume_fault : str or None
        Why the volumes that were found cannot be used, in which case `volumes` is None.
    reading : DataFrame
        For each role, the ``table`` and ``column`` that gave it, their ``decoding`` and a
        ``reason``.
    atlas : Atlas
        The atlas whose regions are the columns of `thickness`.
    excluded : DataFrame
        The ``scan`` and the ``reason`` for each scan that was left out.
    simulated : bool
        Whether the scans are marked as simulated.
    unscanned : list of str
        The ids that a participants table lists, but that have no scan.
    notices : list of str
        The warnings that making the cohort gave.

    Notes
    -----
    Either frame may be edited or assigned. Rows are paired by the index, in the order of
    `thickness`. A cohort whose frames hold different scans is refused when it is used.

    Examples
    --------
    >>> from neurovnn.cohort import simulate_cohort
    >>> simulated = simulate_cohort(4, "desikan", random_state=0)
    >>> cohort = Cohort(simulated.thickness, simulated.participants)
    >>> cohort.participants = cohort.participants.sort_values("age")
    >>> cohort.participants.index.equals(cohort.thickness.index)
    True
    """

    atlas: Atlas
    excluded: pd.DataFrame
    excluded_participants: pd.DataFrame
    _participants: pd.DataFrame
    unscanned: list[str]
    simulated: bool
    notices: list[str]
    decisions: Reading
    volume_fault: str | None
    _volumes: pd.DataFrame | None = None

    def __init__(
        self,
        thickness: pd.DataFrame,
        participants: pd.DataFrame | None = None,
        atlas: AtlasLike | None = None,
        *,
        volumes: pd.DataFrame | None = None,
        columns: Mapping[str, str] | None = None,
        recode: Recode | None = None,
    ) -> None:
        check_frame("thickness", thickness)
        if not len(thickness):
            raise InputError("thickness has no rows.")
        notices = Notices()
        match, regional = match_columns(thickness, None if atlas is None else load_atlas(atlas))
        values, faults = as_numbers(thickness.iloc[:, match.columns])
        values = in_atlas_order(values, match, "thickness", thickness.index)
        others = thickness.iloc[:, [at for at in range(thickness.shape[1]) if at not in regional]]
        said = check_statements(columns, recode)
        people = read_frame(facts_of(others, participants, notices), said, notices)
        made = self.from_values(values, people, match.atlas, faults, "thickness", notices)
        vars(self).update(vars(made))
        if volumes is not None:
            self.volumes = volumes
        notices.give()

    @classmethod
    def from_values(
        cls,
        values: np.ndarray,
        people: People,
        atlas: Atlas,
        faults: dict[int, str],
        source: str,
        notices: Notices,
        volumes: pd.DataFrame | None = None,
    ) -> "Cohort":
        """A cohort of a reader's values, less the rows in `faults`. It takes the array over."""
        cohort, rows = cls.__new__(cls), people.participants
        reasons = screen(values, atlas, rows.index, faults, source, notices)
        kept = ~np.isin(np.arange(len(rows)), list(reasons))
        rows, others = rows[kept], rows[~kept]
        cohort.atlas, cohort.unscanned, cohort.decisions = atlas, people.unscanned, people.reading
        values = values[kept] if reasons else values
        cls._accept(cohort, pd.DataFrame(values, rows.index, atlas.regions, copy=False), rows)
        if volumes is None:
            cls._take_volumes(cohort, rows)
        else:
            cohort.volumes = pd.concat([volumes.reindex(rows.index), rows], axis=1)
        cohort.excluded = pd.DataFrame({"scan": list(others.index), "reason": [*reasons.values()]})
        cohort.excluded_participants = others
        note_copies(cohort.thickness, rows["participant_id"], notices)
        if people.has_ages:
            notices.add_listing(
                rows.index[rows["age"].isna()],
                "No usable age for {count}, which can be predicted but not trained on: {names}.",
            )
        flags = {flag.casefold() for flag in labels_in(people.participants.get("simulated", ()))}
        cohort.simulated = bool(flags) and flags <= {"true", "1", "yes"}
        cohort.notices = notices.texts
        return cohort

    @property
    def reading(self) -> pd.DataFrame:
        """The table, column, decoding and reason for each role, when the cohort was made."""
        return self.decisions.to_frame()

    @property
    def thickness(self) -> pd.DataFrame:
        """Each scan's thickness in mm, with the regions in the atlas's order."""
        self._before_reading("thickness")
        return self._thickness

    @thickness.setter
    def thickness(self, table: pd.DataFrame) -> None:
        notices = Notices()
        self._thickness = assigned_thickness(table, self.atlas, notices)
        self._tell(notices)

    @property
    def participants(self) -> pd.DataFrame:
        """What is known of each scan, in the order of `thickness`."""
        self._before_reading("participants")
        return self._participants

    @participants.setter
    def participants(self, table: pd.DataFrame) -> None:
        notices = Notices()
        self._participants = assigned_participants(table, self._participants, notices)
        self._tell(notices)

    @property
    def volumes(self) -> pd.DataFrame | None:
        """Each scan's subcortical and intracranial volumes in mm³, if there are any."""
        self._before_reading("volumes")
        return self._volumes

    @volumes.setter
    def volumes(self, table: pd.DataFrame | None) -> None:
        self.check()
        if table is None:
            self._volumes = self.volume_fault = None
        else:
            self._take_volumes(assigned_volumes(table, self._thickness.index))

    def _take_volumes(self, facts: pd.DataFrame) -> None:
        self._volumes, self.volume_fault = volumes_in(facts, self._participants["participant_id"])

    def _tell(self, notices: Notices) -> None:
        self.notices = list(dict.fromkeys(self.notices + notices.texts))
        notices.give()

    def _accept(self, thickness: pd.DataFrame, people: pd.DataFrame) -> None:
        self._thickness, self._participants = thickness, people
        self._pairing = Pairing(thickness, people, self.atlas)

    def _before_reading(self, name: str) -> None:
        try:
            self.check()
        except InputError:
            # Frames are filtered or renamed one after the other, and are read in between.
            frames = self._thickness, self._participants
            if name in self._pairing.changed(*frames) and self._pairing.could_mislead(*frames):
                raise

    def check(self) -> None:
        """Align `thickness` and `participants` after a change, or say why they cannot be.

        Every function that takes a cohort does this first.

        Raises
        ------
        InputError
            If a scan or a region is missing, repeated or foreign in either frame.

        Examples
        --------
        >>> from neurovnn.cohort import simulate_cohort
        >>> simulate_cohort(4, "desikan", random_state=0).check()
        """
        parts = self._thickness, self._participants, self.atlas
        if not self._pairing.holds(*parts):
            former, aligned = self._pairing.scans, self._pairing.align(*parts)
            if self._volumes is not None:
                self._volumes = self._pairing.follow(self._volumes, *aligned)
            self._accept(*aligned)
            scans = self._thickness.index
            if len(scans) < len(former) and set(scans) <= set(former):
                self.notices = Notices.without(self.notices, set(former) - set(scans))
        elif self._volumes is not None and not self._volumes.index.equals(self._thickness.index):
            if not self._volumes.index.isin(self._thickness.index).all():
                raise InputError("The cohort's volumes and thickness must share an index.")
            self._volumes = self._volumes.reindex(self._thickness.index)

    def subset(self, mask: ArrayLike | pd.Series) -> "Cohort":
        """Keep the scans for which `mask` is true.

        Parameters
        ----------
        mask : boolean array or Series of shape (n_scans,)
            A Series is aligned by its index.

        Returns
        -------
        Cohort
            With nothing in ``excluded`` or ``unscanned``, and no notice about a scan that it lacks.

        Examples
        --------
        >>> from neurovnn.cohort import simulate_cohort
        >>> cohort = simulate_cohort(10, "desikan", random_state=0)
        >>> len(cohort.subset(cohort.participants["group"] == "control"))
        8
        """
        self.check()
        keep = as_mask(mask, self.thickness.index)
        absent = {*self.thickness.index[~keep], *self.excluded["scan"], *self.unscanned}
        return self._copy_with(
            _thickness=self.thickness[keep],
            _participants=self.participants[keep],
            _volumes=None if self._volumes is None else self._volumes[keep],
            _pairing=None,
            notices=Notices.without(self.notices, absent),
            excluded=self.excluded.iloc[:0],
            excluded_participants=self.excluded_participants.iloc[:0],
            unscanned=[],
        )

    def with_parts(
        self,
        thickness: pd.DataFrame | None = None,
        participants: pd.DataFrame | None = None,
        atlas: Atlas | None = None,
        volumes: pd.DataFrame | None = None,
    ) -> "Cohort":
        """A copy with some parts replaced. Their pairing is checked, but not their values.

        Parameters
        ----------
        thickness, participants : DataFrame, optional
            Aligned by their index, in the order of `thickness`.
        atlas : Atlas, optional
            The atlas of the new `thickness`.
        volumes : DataFrame, optional
            On the index of the new `thickness`, and screened as in a new cohort. By default each
            scan keeps its own.

        Returns
        -------
        Cohort
            The copy. This cohort is left as it was.

        Examples
        --------
        >>> from neurovnn.cohort import simulate_cohort
        >>> cohort = simulate_cohort(4, "desikan", random_state=0)
        >>> len(cohort.with_parts(cohort.thickness - 0.1))
        4
        """
        self.check()
        other = self._copy_with(
            _thickness=self.thickness.copy() if thickness is None else thickness,
            _participants=self.participants.copy() if participants is None else participants,
            _volumes=None if self._volumes is None else self._volumes.copy(),
            # Afresh, because cells may have been edited since.
            _pairing=Pairing(self.thickness, self.participants, self.atlas),
            atlas=self.atlas if atlas is None else atlas,
            notices=list(self.notices),
        )
        other.check()
        if volumes is not None:
            other.volumes = volumes
        return other

    def _copy_with(self, **parts: Any) -> "Cohort":
        other = type(self).__new__(type(self))
        other.__setstate__(vars(self) | parts)
        return other

    def __getstate__(self) -> dict[str, Any]:
        try:
            self.check()
        except InputError:
            return vars(self)
        return vars(self) | {"_pairing": None}  # It would store the thickness twice.

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state["_pairing"] is None:
            self._accept(self._thickness, self._participants)

    def __len__(self) -> int:
        self.check()
        return len(self._thickness)

    def __repr__(self) -> str:
        try:
            self.check()
        except InputError as error:
            return f"<Cohort: {error}>"
        scans = counted(len(self), "simulated scan" if self.simulated else "scan")
        people = counted(self.participants["participant_id"].nunique(), "participant")
        return f"<Cohort: {scans} of {people} on {self.atlas.name}, {len(self.excluded)} excluded>"
