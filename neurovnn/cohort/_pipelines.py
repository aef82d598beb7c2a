"""Which software measured a cohort's thickness, and whether a model has met it."""

import re
from collections.abc import Sequence

import pandas as pd

from neurovnn._messages import some, warn
from neurovnn.cohort._cells import as_label
from neurovnn.cohort._cohort import Cohort
from neurovnn.exceptions import CAT12VersionWarning, NotCalibratedWarning

_KNOWN = ("CAT12", "FreeSurfer", "FastSurfer", "T1Prep")
_REVISION_OF_12_7 = 1700


def is_before_12_7(version: str) -> bool | None:
    """Whether a CAT12 release or revision has the old definition of thickness, if it tells."""
    if release := re.search(r"(\d\d)\.(\d+)", version):
        return (int(release[1]), int(release[2])) < (12, 7)
    revision = re.fullmatch(r"r?(\d{3,4})(\.0)?", version)
    return int(revision[1]) < _REVISION_OF_12_7 if revision else None


def _split(text: str) -> tuple[str, str]:
    """A pipeline's name in its usual spelling, and its version."""
    for name in _KNOWN:
        if text.casefold().startswith(name.casefold()):
            rest = text[len(name) :]
            return name, f"12{rest}" if name == "CAT12" and rest[:1] == "." else rest.strip(" -_v")
    return text, ""


def pipelines_of(cohort: Cohort) -> tuple[str, ...]:
    """The distinct pipelines that measured the cohort's scans, with their versions.

    Parameters
    ----------
    cohort : Cohort

    Returns
    -------
    tuple of str
        Sorted, and empty if none is known. Each is a name, then a space and the version if that
        is known: ``"CAT12 12.9"``, ``"CAT12 r1450"``, ``"FreeSurfer"``. Model files store these.

    Examples
    --------
    >>> from neurovnn.cohort import simulate_cohort
    >>> cohort = simulate_cohort(4, "desikan", random_state=0)
    >>> cohort.participants["cat12_version"] = "12.9 r2577"
    >>> pipelines_of(cohort)
    ('CAT12 12.9',)
    """
    names = ["pipeline", "pipeline_version", "cat12_version"]
    stated = cohort.participants.reindex(columns=names).drop_duplicates()
    return tuple(sorted({text for _, row in stated.iterrows() if (text := _described(row))}))


def _described(row: pd.Series) -> str:
    of_cat12 = as_label(row["cat12_version"])
    name, version = _split(as_label(row["pipeline"]) or ("CAT12" if of_cat12 else ""))
    version = (name == "CAT12" and of_cat12) or as_label(row["pipeline_version"]) or version
    version = version.partition(" ")[0] if name else ""
    if name == "CAT12" and re.fullmatch(r"\d{3,4}", version):
        version = f"r{version}"
    return f"{name} {version}".strip()


def warn_of_pipeline_change(trained: Sequence[str], cohort: Cohort) -> None:
    """Warn if the scans were measured otherwise than those that a model was trained on.

    Parameters
    ----------
    trained : sequence of str
        What `pipelines_of` gave for the training scans.
    cohort : Cohort

    Warns
    -----
    NotCalibratedWarning
        If a scan comes from another pipeline.
    CAT12VersionWarning
        If a scan comes from the other side of CAT12 12.7.

    Examples
    --------
    >>> from neurovnn.cohort import simulate_cohort
    >>> cohort = simulate_cohort(4, "desikan", random_state=0)
    >>> cohort.participants["cat12_version"] = "12.9"
    >>> warn_of_pipeline_change(["CAT12 12.8"], cohort)
    """
    known = [_split(text) for text in trained]
    new = {text: _split(text) for text in pipelines_of(cohort)}
    names = {name.casefold() for name, _ in known}
    remedy = "Process them alike, or calibrate the model on controls from this cohort."
    if known and (other := [t for t, (name, _) in new.items() if name.casefold() not in names]):
        warn(
            f"The model was trained on thickness from {some(trained)}, but these scans come from "
            f"{some(other)}. Pipelines differ by more than decades of ageing do. {remedy}",
            NotCalibratedWarning,
        )
    eras = {is_before_12_7(version) for name, version in known if name == "CAT12"} - {None}
    across = [
        text
        for text, (name, version) in new.items()
        if name == "CAT12" and is_before_12_7(version) not in {None, *eras}
    ]
    if eras and across:
        warn(
            f"CAT12 changed its definition of thickness in 12.7. The model was trained on "
            f"{some(trained)}, but these scans come from {some(across)}. {remedy}",
            CAT12VersionWarning,
        )
