"""`load_cohort`: check the arguments, read each source, and pool them."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from neurovnn._messages import Notices, PathLike, check_choice, counted, some
from neurovnn.atlas import Atlas, AtlasLike, load_atlas
from neurovnn.cohort import Cohort, check_columns, note_copies
from neurovnn.exceptions import InputError
from neurovnn.io._identity import check_id_pattern
from neurovnn.io._labels import Labels, check_labels
from neurovnn.io._origins import note_pooled_origins
from neurovnn.io._quality import check_min_euler, check_min_quality
from neurovnn.io._read import read_source
from neurovnn.io._request import Request
from neurovnn.io._sources import pool, sources_of
from neurovnn.io._where import Where, check_where, unmet
from neurovnn.io.formats import check_versions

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
) -> Cohort:
    r"""Read regional cortical thickness from CAT12, FreeSurfer or plain tables.

    Parameters
    ----------
    *paths : path
        Files, or folders to search: CAT12's ``catROIs_*`` files or exported table, FreeSurfer's
        ``?h.aparc*.stats`` or ``aparcstats2table`` output, any table with regions as columns,
        or thickness on each person's surfaces or on fsaverage. Hemispheres are joined by scan,
        and scans are stacked.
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
        ``participant_id``, ``age``, ``sex``, ``site``, ``group`` and ``session``. An empty name
        says that no column has that role.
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

    Returns
    -------
    Cohort
        Scans that cannot be used are listed in its ``excluded``, with the reasons, and people
        without a scan in its ``unscanned``.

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
    return load_cohorts(
        *paths,
        participants=participants,
        sessions=sessions,
        atlas=atlas,
        columns=columns,
        min_quality=min_quality,
        min_euler=min_euler,
        id_pattern=id_pattern,
        where=where,
        source=source,
        labels=labels,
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
    min_euler: float | None = None,
    id_pattern: str | re.Pattern[str] | None = None,
    where: Where | None = None,
    source: str = "auto",
    labels: Labels | None = None,
) -> list[Cohort]:
    """As `load_cohort`, with the command line's two further choices.

    `prefer` settles a choice between atlases that `atlas` leaves open. With `one_per_atlas`,
    different people on different atlases become separate cohorts instead of an error.
    """
    files = [path for each in paths for path in _as_paths("paths", each)]
    if not files:
        raise InputError("Give at least one thickness file or folder.")
    check_min_quality(min_quality)
    check_min_euler(min_euler)
    check_choice("source", source, ("auto", "tables", "surfaces"))
    pattern, conditions, of_paths = (
        check_id_pattern(id_pattern),
        check_where(where),
        check_labels(labels),
    )
    wanted = None if atlas is None else load_atlas(atlas)
    tables = [(path, False) for path in _as_paths("participants", participants)]
    sources = sources_of(files, of_paths, has_participants=bool(tables))
    tables += [(path, True) for path in _as_paths("sessions", sessions)]
    request = Request(
        tables, check_columns(columns), min_quality, min_euler, conditions, of_paths, one_per_atlas
    )
    for each in sources:
        each.reads = each.reads if source == "auto" else source
        if len(sources) == 1 or each.manifest is None:
            each.override(request.columns, pattern)

    # Cohorts that may be on different atlases need not each have the one that was asked for.
    required = None if one_per_atlas and len(sources) > 1 else wanted
    prefer = prefer if wanted is None else wanted
    named: list[tuple[str, Cohort]] = []
    for each in sources:
        own = required
        if own is None and each.atlases:
            own = prefer if prefer in each.atlases else each.atlases[0]
        named += [(each.name, cohort) for cohort in read_source(each, own, prefer, request)]
        prefer = named[0][1].atlas if prefer is None and named else prefer
    request.check_all_used()
    asked = [*conditions.items(), *(pair for each in sources for pair in each.where.items())]
    misses = unmet(asked, request.values_seen)
    if not named:
        raise InputError(" ".join(misses) or "No scan meets all the conditions of the row filter.")
    cohorts = pool(named, one_per_atlas=one_per_atlas)
    if wanted is not None and all(cohort.atlas != wanted for cohort in cohorts):
        raise InputError(f"{some(files, 3)}: there is no thickness on {wanted.name}.")
    _tell(cohorts, named, request, misses)
    return cohorts


def _tell(
    cohorts: list[Cohort], named: list[tuple[str, Cohort]], request: Request, misses: list[str]
) -> None:
    """Add what shows only once the sources are pooled, and give every notice as a warning."""
    told = Notices()
    for cohort in cohorts:
        of_whole = Notices()
        if len(named) > 1:
            note_pooled_origins([pair for pair in named if pair[1].atlas == cohort.atlas], of_whole)
        check_versions(request.versions[cohort.atlas], of_whole)
        note_copies(cohort.thickness, cohort.participants["participant_id"].tolist(), of_whole)
        for text in misses:
            of_whole.add(text)
        cohort.unscanned = request.unscanned()
        of_whole.add_about({person: person for person in cohort.unscanned}, _word_unscanned)
        for text in cohort.notices:
            told.add(text)
        told.extend(of_whole)
        cohort.notices += of_whole.texts
    told.give()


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
