"""`load_cohort`: read the files, choose the atlas, join the covariates, screen the scans."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd

from neurovnn._messages import Notices, PathLike, check_number, some
from neurovnn.atlas import Atlas, AtlasLike, load_atlas
from neurovnn.cohort import Cohort, check_columns, note_copies, person_of
from neurovnn.exceptions import InputError
from neurovnn.io._assemble import Assembly, assemble, name_scans
from neurovnn.io._discover import read_paths
from neurovnn.io._found import Block, Found
from neurovnn.io._sources import Source, pool, sources_of
from neurovnn.io.formats import check_versions
from neurovnn.io.tables import Scans, Sheet, UnrelatedTableError, join, read_sheets

Paths = PathLike | Sequence[PathLike]
_WORST_MARK = 6


def load_cohort(
    *paths: Paths,
    participants: Paths | None = None,
    sessions: Paths | None = None,
    atlas: AtlasLike | None = None,
    columns: Mapping[str, str] | None = None,
    min_quality: float | None = None,
) -> Cohort:
    """Read regional cortical thickness from CAT12, FreeSurfer or plain tables.

    Parameters
    ----------
    *paths : path
        Files, or folders to search: CAT12's ``catROIs_*`` files or exported table, FreeSurfer's
        ``?h.aparc*.stats`` or ``aparcstats2table`` output, any table with regions as columns,
        or thickness maps on fsaverage. Hemispheres are joined by scan, and scans are stacked.
        Also manifests: a ``.toml`` file or a bundled cohort's name, such as ``"ixi"`` once
        `fetch` has downloaded it. ``"camcan=FOLDER"`` says where a manifest's files are.
    participants : path or list of paths, optional
        Ages and other covariates. They may also stand in the thickness table itself.
    sessions : path or list of paths, optional
        Ages by participant and session, or a BIDS folder with ``*_sessions.tsv`` files.
    atlas : str, pair of paths, or Atlas, optional
        Recognised from the regions' names. Needed when the files hold several, for an atlas of
        your own, and for vertex-wise maps.
    columns : dict, optional
        Unusual column names by role, such as ``{"age": "AGE_AT_MRI"}``. The roles are ``scan``,
        ``participant_id``, ``age``, ``sex``, ``site``, ``group`` and ``session``.
    min_quality : float, optional
        Exclude scans whose CAT12 image quality rating (IQR), in per cent, is lower or unknown.

    Returns
    -------
    Cohort
        Scans that cannot be used are listed in its ``excluded``, with the reasons.

    Raises
    ------
    InputError
        If the files are not thickness, are ambiguous, or hold no usable scan.

    Warns
    -----
    DataWarning
        For whatever was excluded, missing, converted or in conflict.
    """
    return load_cohorts(
        *paths,
        participants=participants,
        sessions=sessions,
        atlas=atlas,
        columns=columns,
        min_quality=min_quality,
    )[0]


def load_cohorts(
    *paths: Paths,
    participants: Paths | None = None,
    sessions: Paths | None = None,
    atlas: AtlasLike | None = None,
    columns: Mapping[str, str] | None = None,
    min_quality: float | None = None,
    prefer: Atlas | None = None,
    one_per_atlas: bool = False,
) -> list[Cohort]:
    """As `load_cohort`, with the command line's two further choices.

    `prefer` settles a choice between atlases that `atlas` leaves open. With `one_per_atlas`,
    different people on different atlases become separate cohorts instead of an error.
    """
    files = [path for each in paths for path in _as_paths("paths", each)]
    if not files:
        raise InputError("Give at least one thickness file or folder.")
    _check_min_quality(min_quality)
    wanted = None if atlas is None else load_atlas(atlas)
    tables = [(path, False) for path in _as_paths("participants", participants)]
    sources = sources_of(files, has_participants=bool(tables))
    tables += [(path, True) for path in _as_paths("sessions", sessions)]
    request = _Request(tables, check_columns(columns), min_quality, one_per_atlas)
    for source in sources:
        if len(sources) == 1 or source.manifest is None:
            source.override(request.columns)

    # Cohorts that may be on different atlases need not each have the one that was asked for.
    required = None if one_per_atlas and len(sources) > 1 else wanted
    prefer = prefer if wanted is None else wanted
    named: list[tuple[str, Cohort]] = []
    for source in sources:
        own = required
        if own is None and source.atlases:
            own = prefer if prefer in source.atlases else source.atlases[0]
        named += [(source.name, cohort) for cohort in _read(source, own, prefer, request)]
        prefer = named[0][1].atlas if prefer is None else prefer
    request.check_all_used()
    cohorts = pool(named, one_per_atlas=one_per_atlas)
    if wanted is not None and all(cohort.atlas != wanted for cohort in cohorts):
        raise InputError(f"{some(files, 3)}: there is no thickness on {wanted.name}.")
    told = Notices()
    for cohort in cohorts:
        of_whole = Notices()
        check_versions(request.versions[cohort.atlas], of_whole)
        note_copies(cohort.thickness, list(cohort.participants["participant_id"]), of_whole)
        for text in cohort.notices:
            told.add(text)
        told.extend(of_whole)
        cohort.notices += of_whole.texts
    told.give()
    return cohorts


@dataclass
class _Request:
    """The user's options, which hold for every source, and what has come of them so far."""

    tables: list[tuple[Path, bool]]
    columns: dict[str, str]
    min_quality: float | None
    one_per_atlas: bool
    roles_named: set[str] = field(default_factory=set)
    tables_used: set[Path] = field(default_factory=set)
    unrelated: dict[Path, InputError] = field(default_factory=dict)
    versions: dict[Atlas, dict[str, str]] = field(default_factory=dict)

    def sheets(self, scans: Scans, found: Found) -> list[Sheet]:
        """The user's tables, each of which may be about one source only."""
        sheets = []
        for path, is_sessions in self.tables:
            try:
                sheets += read_sheets(path, scans, found, is_sessions=is_sessions)
                self.tables_used.add(path)
            except UnrelatedTableError as error:
                self.unrelated.setdefault(path, error)
        return sheets

    def check_all_used(self) -> None:
        for path, error in self.unrelated.items():
            if path not in self.tables_used:
                raise error
        _check_named(self.columns, self.roles_named)


def _check_named(columns: Mapping[str, str], roles_named: set[str], place: str = "") -> None:
    for role, name in columns.items():
        if role not in roles_named:
            raise InputError(
                f"{place}No table has the column {name!r}, which was named as the {role}."
            )


def _read(
    source: Source, wanted: Atlas | None, prefer: Atlas | None, request: _Request
) -> list[Cohort]:
    """One source's cohort, or its cohorts if different people are on different atlases."""
    found = Found(prefer if wanted is None else wanted, {**source.columns, **source.overrides})
    read_paths(source.files, found)
    name_scans(found)
    groups = _choose(found, wanted, request.one_per_atlas, source.name)

    notices = {each: Notices() for each in groups}
    parts = {
        each: assemble(found, groups[each], each, source.name, notices[each]) for each in groups
    }
    found.blocks.clear()
    del groups
    everyone = Scans(
        [scan for part in parts.values() for scan in part.scans.ids],
        [person for part in parts.values() for person in part.scans.people],
        [session for part in parts.values() for session in part.scans.sessions],
    )
    sheets = [
        replace(sheet, covariates=source.decode(sheet.covariates))
        for path, is_sessions in source.tables
        for sheet in read_sheets(path, everyone, found, is_sessions=is_sessions)
    ]
    _check_named(source.columns, found.roles_named, f"{source.name}: ")
    request.roles_named |= found.roles_named - source.columns.keys()
    found.columns, found.roles_named = request.columns, request.roles_named
    sheets += request.sheets(everyone, found)

    cohorts = []
    for each, part in parts.items():
        own = Notices(found.notices)
        own.extend(notices[each])
        covariates = _covariates(part, sheets, source, own)
        if request.min_quality is not None:
            _apply_min_quality(covariates, request.min_quality, part.faults)
        versions = request.versions.setdefault(each, {})
        versions.update({s: found.revisions[s] for s in covariates.index if s in found.revisions})
        if "cat12_version" in covariates:
            versions.update(covariates["cat12_version"].dropna().astype(str))
        cohort = Cohort.__new__(Cohort)
        cohort._fill(part.values, covariates, each, part.faults, source.name, own)
        source.finish(cohort, own)
        cohort.notices = own.texts
        cohorts.append(cohort)
    return cohorts


def _as_paths(name: str, given: Paths | None) -> list[Path]:
    if given is None:
        return []
    items = list(given) if isinstance(given, list | tuple) else [given]
    for item in items:
        if not isinstance(item, str | os.PathLike) or item == "":
            hint = " For DataFrames, use Cohort." if isinstance(item, pd.DataFrame) else ""
            raise InputError(f"{name} must be files or folders; got {type(item).__name__}.{hint}")
    return [Path(item).expanduser() for item in items]  # type: ignore[arg-type]


def _check_min_quality(min_quality: float | None) -> None:
    if min_quality is not None:
        check_number("min_quality", min_quality, 0, 100)
        if 0 < min_quality <= _WORST_MARK:
            raise InputError(
                f"min_quality is in per cent, such as 70; got {min_quality:g}. "
                f"As one of CAT12's marks, that would be {min(105 - 10 * min_quality, 100):g}."
            )


def _choose(
    found: Found, wanted: Atlas | None, one_per_atlas: bool, source: str
) -> dict[Atlas, list[Block]]:
    """The atlas of each cohort, and the blocks whose scans it must account for."""
    held: dict[Atlas, set[str]] = {}
    for block in found.blocks:
        held.setdefault(block.atlas, set()).update(map(person_of, block.scans))
    problems = [(f.reason, f.atlas) for f in found.failures] + found.skipped
    names = some((each.name for each in held), 10)
    if not held or (wanted is not None and wanted not in held):
        relevant = [reason for reason, near in problems if near == wanted]
        if held and wanted is not None and not relevant:
            raise InputError(f"{source}: the regions are those of {names}, not of {wanted.name}.")
        reasons = relevant or [reason for reason, _ in problems]
        raise InputError(reasons[0] if reasons else f"{source}: no thickness was found.")

    first = found.own if found.own in held else None
    apart = [each for each in held if first is None or held[each].isdisjoint(held[first])]
    atlases = [each for each in held if each == first or (each in apart and one_per_atlas)]
    atlases = atlases or list(held)
    n_people = sum(len(held[each]) for each in atlases)
    if len(atlases) > 1 and (
        not one_per_atlas or n_people > len(set().union(*(held[each] for each in atlases)))
    ):
        raise InputError(
            f"{source}: there are several atlases: {names}. "
            "Choose one with --atlas (atlas= in Python)."
        )
    for reason, near in found.skipped:
        if near in atlases:  # Leaving it out would lose scans.
            raise InputError(reason)
    if found.skipped:
        causes = (re.split(r"[;.] ", reason)[0] for reason, _ in found.skipped)
        found.notices.add(f"Not used: {some(causes)}.")
    groups: dict[Atlas, list[Block]] = {each: [] for each in atlases}
    for block in found.blocks:
        groups[block.atlas if block.atlas in groups else first or atlases[0]].append(block)
    return groups


def _covariates(
    part: Assembly, sheets: list[Sheet], source: Source, notices: Notices
) -> pd.DataFrame:
    covariates = join(part.scans, list(map(source.decode, part.covariates)), sheets, notices)
    covariates = covariates.drop(columns="scan", errors="ignore")
    covariates.index = pd.Index(part.scans.ids, name="scan")
    if "session" in covariates or any(part.scans.sessions):
        joined = covariates.get("session", [None] * len(covariates))
        pairs = zip(part.scans.sessions, joined, strict=True)
        covariates["session"] = [own or other or float("nan") for own, other in pairs]
    if "participant_id" not in covariates:
        _note_namesakes(part.scans.people, notices)
    source.complete(covariates)
    return covariates


def _note_namesakes(people: list[str], notices: Notices) -> None:
    if namesakes := [person for person in people if "/" in person]:
        notices.add(
            f"Scans of one name in different folders count as different people: {some(namesakes)}. "
            "If they are not, give a table with the columns scan and participant_id."
        )


def _apply_min_quality(covariates: pd.DataFrame, minimum: float, faults: dict[int, str]) -> None:
    ratings = covariates.get("image_quality")
    if ratings is None or ratings.dtype.kind not in "if" or ratings.isna().all():
        raise InputError(
            "A quality cut-off needs CAT12's cat_*.xml reports, or an image_quality column in per "
            "cent, and there is neither. Give the report folder with the data."
        )
    for row, rating in enumerate(ratings):
        if pd.isna(rating):
            faults.setdefault(row, "no image quality rating to hold against the cut-off")
        elif round(rating, 6) < minimum:
            faults.setdefault(row, f"image quality {rating:.1f} % is below {minimum:g} %")
