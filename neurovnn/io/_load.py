"""`load_cohort`: read the files, let `people` say who each scan is, and make the cohort."""

import os
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, PathLike, check_choice, counted, some
from neurovnn.atlas import Atlas, AtlasLike, load_atlas
from neurovnn.cohort import Cohort
from neurovnn.exceptions import InputError
from neurovnn.io._assemble import Assembly, assemble
from neurovnn.io._discover import check_held, read_paths
from neurovnn.io._facts import tables_of_reports, tables_of_scans, volumes_of
from neurovnn.io._found import Found
from neurovnn.io._labels import Labels, PathLabels
from neurovnn.io._quality import CutOffs
from neurovnn.io._sources import sources_of
from neurovnn.io.formats import with_tissues_summed
from neurovnn.io.tables import read_facts
from neurovnn.people import (
    People,
    Recode,
    Source,
    Statements,
    Table,
    Where,
    check_statements,
    diagnosis_columns,
    identify,
    read_people,
    word_diagnoses,
)

Paths = PathLike | Sequence[PathLike]


def load_cohort(
    *paths: Paths,
    participants: Paths | None = None,
    sessions: Paths | None = None,
    atlas: AtlasLike | None = None,
    columns: Mapping[str, str] | None = None,
    min_quality: float | None = None,
    min_euler: float | None = None,
    id_pattern: str | re.Pattern[str] | None = None,
    where: Where | None = None,
    source: str = "auto",
    labels: Labels | None = None,
    recode: Recode | None = None,
) -> Cohort:
    r"""Read regional cortical thickness from CAT12, FreeSurfer or plain tables.

    Parameters
    ----------
    *paths : path
        Files, or folders to search: CAT12's ``catROIs_*`` files or exported table, FreeSurfer's
        ``?h.aparc*.stats`` or ``aparcstats2table`` output, any table with regions as columns,
        or thickness on each person's surfaces or on fsaverage. Hemispheres are joined by scan,
        and scans are stacked. Subcortical volumes are read too, from ``aseg.stats`` or
        ``catROI_*`` beside those files, and from tables such as ``asegstats2table``'s.
        Also manifests: a ``.toml`` file or a bundled cohort's name, such as ``"ixi"`` once
        `fetch` has downloaded it. ``"camcan=FOLDER"`` says where a manifest's files are.
    participants : path or list of paths, optional
        Ages and other covariates, or a BIDS folder. They may also stand in the thickness table.
    sessions : path or list of paths, optional
        Ages by participant and session, or a BIDS folder with ``*_sessions.tsv`` files.
    atlas : str, pair of paths, or Atlas, optional
        Recognised from the regions' names. Needed when the files hold several, for an atlas of
        your own, and for vertex-wise maps.
    columns : dict, optional
        Unusual column names by role, such as ``{"age": "AGE_AT_MRI"}``. The roles are ``scan``,
        ``participant_id``, ``age``, ``sex``, ``site``, ``group``, ``session`` and ``family``. An
        empty name says that no column has that role, so with ``{"group": ""}`` all are healthy.
    min_quality : float, optional
        Exclude scans whose CAT12 image quality rating (IQR), in per cent, is lower or unknown.
    min_euler : float, optional
        Exclude scans whose FreeSurfer Euler number, as the mean of the two hemispheres, is lower
        or unknown.
    id_pattern : str, optional
        A regular expression whose first group is the person's id in a scan's name or path,
        such as ``r"IXI(\d+)"``. A further group named ``session`` gives the session.
    where : dict, optional
        For each column, the value or values to keep, such as ``{"site": ["Guys", "HH"]}``.
    source : {"auto", "tables", "surfaces"}, default "auto"
        Whether to read a pipeline's regional tables or to average its surfaces. "auto" takes
        the tables when they hold the atlas.
    labels : dict, optional
        A ``session``, ``site`` or ``group`` for everything read from a file or folder, such as
        ``{"followup.csv": {"session": "02"}}``.
    recode : dict, optional
        For each column, new values in place of old ones, before anything else is read. In
        ``{"CDR": {0: "control", "": "control", (0.5, 1): "patient"}}``, ``""`` is a blank cell.

    Returns
    -------
    Cohort
        Scans that cannot be used are listed in its ``excluded``, with the reasons, and people
        without a scan in its ``unscanned``. Its ``reading`` says which column gave each role.

    Raises
    ------
    InputError
        If the files are not thickness, are ambiguous, or hold no usable scan.

    Warns
    -----
    DataWarning
        For whatever was excluded, missing, converted or in conflict.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> import neurovnn as nv
    >>> simulated = nv.simulate_cohort(10, "desikan", random_state=0)
    >>> with TemporaryDirectory() as folder:
    ...     simulated.participants.join(simulated.thickness).to_csv(f"{folder}/all.csv")
    ...     len(nv.load_cohort(f"{folder}/all.csv", where={"group": "control"}))
    8
    """
    options = dict(locals())
    return load_cohorts(*options.pop("paths"), **options)[0]


def load_cohorts(
    *paths: Paths,
    participants: Paths | None = None,
    sessions: Paths | None = None,
    atlas: AtlasLike | None = None,
    columns: Mapping[str, str] | None = None,
    min_quality: float | None = None,
    prefer: Atlas | None = None,
    one_per_atlas: bool = False,
    min_euler: float | None = None,
    id_pattern: str | re.Pattern[str] | None = None,
    where: Where | None = None,
    source: str = "auto",
    labels: Labels | None = None,
    recode: Recode | None = None,
) -> list[Cohort]:
    """As `load_cohort`, with the command line's two further choices.

    `prefer` settles a choice between atlases that `atlas` leaves open. With `one_per_atlas`,
    different people on different atlases become separate cohorts instead of an error.
    """
    files = [path for each in paths for path in _as_paths("paths", each)]
    if not files:
        raise InputError("Give at least one thickness file or folder.")
    cut_offs = CutOffs(min_quality, min_euler)
    check_choice("source", source, ("auto", "tables", "surfaces"))
    said, of_paths = check_statements(columns, recode, where, id_pattern), PathLabels(labels)
    wanted = None if atlas is None else load_atlas(atlas)
    tables = [(path, False) for path in _as_paths("participants", participants)]
    sources = sources_of(files, said, of_paths, has_participants=bool(tables))
    tables += [(path, True) for path in _as_paths("sessions", sessions)]
    # Cohorts that may be on different atlases need not each have the one that was asked for.
    required = None if one_per_atlas and len(sources) > 1 else wanted
    prefer = prefer if wanted is None else wanted

    notices, identified, volumes, parts = Notices(), [], [], list[Assembly]()

    def read(files: list[tuple[Path, bool]], stated: Statements, own: Atlas | None) -> list[Table]:
        return [
            of_paths.on(table)
            for path, is_sessions in files
            for table in read_facts(path, stated.columns, own, notices, is_sessions=is_sessions)
        ]

    for each in sources:
        own = required or (prefer if prefer in each.atlases else next(iter(each.atlases), None))
        found = Found(own or prefer, each.said.columns, notices, volume_faults=each.volume_faults)
        found.source = each.source if source == "auto" else source
        read_paths(each.paths, found)
        check_held(found, own, each.name)
        of_scans = tables_of_scans(found, of_paths, each.labels)
        others = tables_of_reports(found) + read(each.tables, each.said, found.own)
        identified.append(identify(Source(each.name, of_scans, others, each.said), notices))
        volumes.append(volumes_of(found, identified[-1], of_paths))
        parts += assemble(found, identified[-1], one_per_atlas)
        prefer = prefer or parts[0].atlas
    people = read_people(identified, read(tables, said, prefer), said, notices)
    of_paths.check_all_used()
    for each, scans in zip(sources, identified, strict=True):
        if each.expected and not said.where:
            is_own = people.participants.index.isin(scans.scans.names)
            each.compare(people.participants[is_own], notices)
    notices.add_about({person: person for person in people.unscanned}, _word_unscanned)

    has_groups = "group" in people.participants or people.reading.all_are_healthy
    if not has_groups and (like := diagnosis_columns(people.participants)):
        notices.add(f"No scan has a group, but {word_diagnoses(like)}")

    cohorts, told, measured = [], Notices(), with_tissues_summed(volumes)
    volume_faults = [fault for each in sources for fault in each.volume_faults]
    for group in _by_atlas(parts, people, one_per_atlas):
        own_notices = Notices(notices)
        cohort = _cohort(group, people, measured, cut_offs, own_notices)
        if cohort.volumes is None and volume_faults:
            cohort.volume_fault = cohort.volume_fault or volume_faults[0]
        cohorts.append(cohort)
        told.update(own_notices)
    if wanted is not None and all(cohort.atlas != wanted for cohort in cohorts):
        raise InputError(f"{some(files, 3)}: there is no thickness on {wanted.name}.")
    told.give()
    return cohorts


def _by_atlas(parts: list[Assembly], people: People, one_per_atlas: bool) -> list[list[Assembly]]:
    groups: dict[Atlas, list[Assembly]] = {}
    for part in parts:
        if people.participants.index.isin(part.scans).any():
            groups.setdefault(part.atlas, []).append(part)
    if len(groups) > 1:
        ids = people.participants["participant_id"]
        on = {(ids.get(scan), p.atlas) for p in parts for scan in p.scans if scan not in p.faults}
        if not one_per_atlas or max(Counter(name for name, _ in on if name).values()) > 1:
            listed = some(f"{part.source} is on {part.atlas.name}" for part in parts)
            raise InputError(
                f"There are several atlases: {listed}. Choose one that all have with --atlas "
                "(atlas= in Python), or read them one at a time."
            )
    return list(groups.values())


def _cohort(
    parts: list[Assembly],
    people: People,
    volumes: pd.DataFrame | None,
    cut_offs: CutOffs,
    notices: Notices,
) -> Cohort:
    """Stack the sources' scans, as far as the row filter kept them, and screen them."""
    scans = pd.Index([scan for part in parts for scan in part.scans], name="scan")
    values = np.vstack([part.values for part in parts]) if parts[1:] else parts[0].values
    if not (keep := scans.isin(people.participants.index)).all():
        scans, values = scans[keep], values[keep]
    notices.forget(set(people.participants.index.difference(scans)))
    people = replace(people, participants=people.participants.loc[scans].rename_axis("scan"))
    reasons = {scan: fault for part in parts for scan, fault in part.faults.items()}
    faults = {row: reasons[scan] for row, scan in enumerate(scans.tolist()) if scan in reasons}
    cut_offs.apply(people.participants, faults)
    if "thickness_source" in people.participants:
        notices.add_about(people.participants["thickness_source"].dropna().to_dict(), _word_sources)
    name = some(dict.fromkeys(part.source for part in parts))
    return Cohort.from_values(values, people, parts[0].atlas, faults, name, notices, volumes)


def _word_sources(sources: list[str]) -> str:
    counts = Counter(sources)
    listed = " and ".join(f"{kind} ({counted(n, 'scan')})" for kind, n in counts.items())
    return (
        f"Thickness comes from both {listed}. The two differ slightly; the column "
        "thickness_source tells them apart. Choose one with --source (source= in Python)."
    ) * (len(counts) > 1)


def _word_unscanned(people: list[str]) -> str:
    return f"No scan was found for {counted(len(people), 'listed participant')}: {some(people)}."


def _as_paths(name: str, given: Paths | None) -> list[Path]:
    if given is None:
        return []
    items = list(given) if isinstance(given, list | tuple) else [given]
    for item in items:
        if not isinstance(item, str | os.PathLike) or item == "":
            hint = " For DataFrames, use Cohort." if isinstance(item, pd.DataFrame) else ""
            raise InputError(f"{name} must be files or folders; got {type(item).__name__}.{hint}")
    return [Path(item).expanduser() for item in items]  # type: ignore[arg-type]
