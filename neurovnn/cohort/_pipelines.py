"""Which software measured a cohort's thickness, and whether a model has met it."""

from collections.abc import Sequence

from neurovnn._messages import some, warn
from neurovnn.cohort._cohort import Cohort
from neurovnn.exceptions import CAT12VersionWarning, NotCalibratedWarning
from neurovnn.people import pipelines_in, split_pipeline, usual_definition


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
    used = pipelines_in(cohort.participants).drop_duplicates()
    return tuple(
        sorted({f"{name} {version}".strip() for name, version, _ in used.to_numpy() if name})
    )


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
        If a scan comes from a CAT12 with another definition of thickness.

    Examples
    --------
    >>> from neurovnn.cohort import simulate_cohort
    >>> cohort = simulate_cohort(4, "desikan", random_state=0)
    >>> cohort.participants["cat12_version"] = "12.9"
    >>> warn_of_pipeline_change(["CAT12 12.8"], cohort)
    """
    known = [split_pipeline(text) for text in trained]
    new = {text: split_pipeline(text) for text in pipelines_of(cohort)}
    names = {name.casefold() for name, _ in known}
    remedy = "Process them alike, or calibrate the model on controls from this cohort."
    if known and (other := [t for t, (name, _) in new.items() if name.casefold() not in names]):
        warn(
            f"The model was trained on thickness from {some(trained)}, but these scans come from "
            f"{some(other)}. Pipelines differ by more than decades of ageing do. {remedy}",
            NotCalibratedWarning,
        )
    eras = {usual_definition(version) for name, version in known if name == "CAT12"} - {None}
    across = [
        text
        for text, (name, version) in new.items()
        if name == "CAT12" and usual_definition(version) not in {None, *eras}
    ]
    if eras and across:
        warn(
            f"CAT12 12.7 to 12.9 define thickness otherwise than other versions. The model was "
            f"trained on {some(trained)}, but these scans come from {some(across)}. "
            f"{remedy}",
            CAT12VersionWarning,
        )
