"""Scans on one atlas, with what is known about each."""

import copy
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neurovnn._messages import Notices, counted, some
from neurovnn.atlas import Atlas, AtlasLike, Match, load_atlas, match_regions
from neurovnn.cohort._cells import as_label, as_millimetres
from neurovnn.cohort._covariates import ROLES, role_candidates, tidy, unify_case
from neurovnn.cohort._ids import person_of, session_of
from neurovnn.cohort._screen import check_both_hemispheres, in_atlas_order, screen, why_unmatched
from neurovnn.exceptions import InputError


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

    Attributes
    ----------
    thickness : DataFrame of shape (n_scans, n_regions)
        In mm and in the atlas's order, NaN where missing. The given index and order are kept.
    participants : DataFrame
        On the same index: ``participant_id``, ``age`` in years (NaN if unknown), ``sex``,
        ``site``, ``group`` and ``session`` as text where known, then any other columns.
    atlas : Atlas
    excluded : DataFrame
        The ``scan`` and the ``reason`` for each scan that was left out.
    """

    thickness: pd.DataFrame
    participants: pd.DataFrame
    atlas: Atlas
    excluded: pd.DataFrame
    excluded_participants: pd.DataFrame
    simulated: bool = False
    notices: list[str]

    def __init__(
        self,
        thickness: pd.DataFrame,
        participants: pd.DataFrame | None = None,
        atlas: AtlasLike | None = None,
    ) -> None:
        _check_frame("thickness", thickness)
        if not len(thickness):
            raise InputError("thickness has no rows.")
        notices = Notices()
        match, regional = _match(thickness, None if atlas is None else load_atlas(atlas))
        values, faults = _numbers(thickness.iloc[:, match.columns])
        values = in_atlas_order(values, match, "thickness", thickness.index)
        others = thickness.iloc[:, [at for at in range(thickness.shape[1]) if at not in regional]]
        covariates = _covariates(others, participants, notices)
        self._fill(values, covariates, match.atlas, faults, "thickness", notices)
        notices.give()

    def _fill(
        self,
        values: np.ndarray,
        covariates: pd.DataFrame,
        atlas: Atlas,
        faults: dict[int, str],
        source: str,
        notices: Notices,
    ) -> None:
        """Screen values in atlas order, whether they came from files or from DataFrames."""
        index = covariates.index
        reasons = screen(values, atlas, index, faults, source, notices)
        kept = np.ones(len(index), dtype=bool)
        kept[list(reasons)] = False
        people = _completed(covariates, notices)
        self.thickness = pd.DataFrame(
            values[kept] if reasons else values, index[kept], atlas.regions, copy=False
        )
        self.participants = people[kept]
        self.atlas = atlas
        self.excluded = pd.DataFrame({"scan": list(index[~kept]), "reason": list(reasons.values())})
        self.excluded_participants = people[~kept]
        ageless = self.participants.index[self.participants["age"].isna()]
        if "age" in covariates and len(ageless):
            notices.add(
                f"No usable age for {counted(len(ageless), 'scan')}, which can be predicted but "
                f"not trained on: {some(ageless)}."
            )
        if "simulated" in people:
            flags = {str(as_label(flag)).casefold() for flag in people["simulated"].dropna()}
            self.simulated = bool(flags) and flags <= {"true", "1", "yes"}
        self.notices = notices.texts

    def subset(self, mask: ArrayLike | pd.Series) -> "Cohort":
        """Keep the scans for which `mask` is true.

        Parameters
        ----------
        mask : boolean array or Series of shape (n_scans,)
            A Series is aligned by its index.

        Returns
        -------
        Cohort
            With nothing in ``excluded``.
        """
        index = self.thickness.index
        if np.shape(mask) != (len(self),):
            raise InputError(
                f"mask must hold one value per scan, {len(self)}; got shape {np.shape(mask)}."
            )
        if isinstance(mask, pd.Series) and not mask.index.equals(index):
            if not index.isin(mask.index).all():
                raise InputError(
                    f"mask has another index than the cohort: it lacks "
                    f"{some(index[~index.isin(mask.index)])}. Build it from cohort.participants."
                )
            mask = mask.reindex(index)
        flags = pd.Series(np.asarray(mask))
        if flags.isna().any():
            raise InputError("mask has missing values. Say what they mean, as with .fillna(False).")
        if len(flags) and flags.infer_objects().dtype != bool:
            raise InputError(f"mask must be true or false for each scan; got {flags.dtype} values.")
        keep = flags.to_numpy(dtype=bool)
        part = self.with_parts(self.thickness[keep], self.participants[keep])
        part.excluded = self.excluded.iloc[:0]
        part.excluded_participants = self.excluded_participants.iloc[:0]
        return part

    def with_parts(
        self,
        thickness: pd.DataFrame | None = None,
        participants: pd.DataFrame | None = None,
        atlas: Atlas | None = None,
    ) -> "Cohort":
        """A copy with some parts replaced, unchecked."""
        other = copy.copy(self)
        other.thickness = self.thickness.copy() if thickness is None else thickness
        other.participants = self.participants.copy() if participants is None else participants
        other.atlas = self.atlas if atlas is None else atlas
        other.notices = list(self.notices)
        return other

    def _stacked(self, others: "Sequence[Cohort]") -> "Cohort":
        """This cohort's scans, then those of others on its atlas, which share no scan with it."""
        if not others:
            return self
        parts, notices = [self, *others], Notices()
        kept = [part.participants for part in parts]
        people = pd.concat(kept + [part.excluded_participants for part in parts])
        people, n_kept = _completed(people, notices), sum(map(len, parts))
        whole = self.with_parts(pd.concat([part.thickness for part in parts]), people.iloc[:n_kept])
        whole.excluded_participants = people.iloc[n_kept:]
        rows = [row for part in parts for row in part.excluded.itertuples(index=False)]
        whole.excluded = pd.DataFrame(rows, columns=self.excluded.columns)
        whole.simulated = any(part.simulated for part in parts)
        texts = [text for part in parts for text in part.notices]
        whole.notices = list(dict.fromkeys(texts + notices.texts))
        return whole

    def __len__(self) -> int:
        return len(self.thickness)

    def __repr__(self) -> str:
        scans = counted(len(self), "simulated scan" if self.simulated else "scan")
        people = counted(self.participants["participant_id"].nunique(), "participant")
        return f"<Cohort: {scans} of {people} on {self.atlas.name}, {len(self.excluded)} excluded>"


def _check_frame(name: str, table: object) -> None:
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


def _match(thickness: pd.DataFrame, wanted: Atlas | None) -> tuple[Match, set[int]]:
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


def _numbers(table: pd.DataFrame) -> tuple[np.ndarray, dict[int, str]]:
    if all(dtype.kind in "fiu" for dtype in table.dtypes):
        return table.to_numpy(dtype=float, na_value=np.nan), {}
    values, faults = np.empty(table.shape), {}
    for row, cells in enumerate(table.to_numpy(dtype=object)):
        values[row], text = as_millimetres([str(cell) for cell in cells])
        if text:
            faults[row] = f"{table.columns[text[0]]} is not a number: {cells[text[0]]!r}"
    return values, faults


def _covariates(
    others: pd.DataFrame, participants: pd.DataFrame | None, notices: Notices
) -> pd.DataFrame:
    index, table = others.index, others
    if participants is not None:
        _check_frame("participants", participants)
        known = index.isin(participants.index)
        if not known.any():
            raise InputError(
                f"thickness and participants must share an index, but one has {some(index, 3)} "
                f"and the other {some(participants.index, 3)}."
            )
        if not known.all():
            notices.add(f"participants has no row for {some(index[~known])}.")
        repeated = others.columns.isin(participants.columns)
        table = pd.concat([participants.reindex(index), others.loc[:, ~repeated]], axis=1)
    if isinstance(index, pd.MultiIndex):
        levels = index.to_frame()
        table = pd.concat([table, levels.loc[:, ~levels.columns.isin(table.columns)]], axis=1)
    roles = role_candidates(list(table.columns), {})
    if "scan" in roles:  # The index names the scans, so this is an ordinary column.
        del roles["scan"]
    if isinstance(index, pd.MultiIndex) and "participant_id" not in roles:
        raise InputError("With a MultiIndex, one level or column must be named participant_id.")
    return tidy(table, roles, "participants", notices)


def _completed(covariates: pd.DataFrame, notices: Notices) -> pd.DataFrame:
    """Add what the scans' names tell, and put the usual columns first."""
    people, scans = covariates.copy(), [str(scan) for scan in covariates.index]
    stated = people.get("participant_id", scans)
    people["participant_id"] = [
        person_of(name if isinstance(name, str) else scan)
        for name, scan in zip(stated, scans, strict=True)
    ]
    people["age"] = people["age"].astype(float) if "age" in people else np.nan
    if any(sessions := [session_of(scan) for scan in scans]):
        given: Sequence[object] = people.get("session", [np.nan] * len(scans))
        people["session"] = [
            other if isinstance(other, str) or not named else named
            for named, other in zip(sessions, given, strict=True)
        ]
    for role in ("sex", "site", "group", "session"):
        if role in people:
            people[role] = unify_case(people[role].astype(object), notices).astype(object)
            if people[role].notna().any():
                people[role] = people[role].infer_objects()
    first = [role for role in ROLES if role in people]
    return people[first + [name for name in people if name not in first]]
