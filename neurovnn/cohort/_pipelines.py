"""Which software measured a cohort's thickness, and whether a model has met it."""

from collections.abc import Sequence

from neurovnn._messages import some, warn
from neurovnn.cohort._cohort import Cohort
from neurovnn.exceptions import CAT12VersionWarning, NotCalibratedWarning
from neurovnn.people import pipelines_in, split_pipeline, usual_definition


def pipelines_of(cohort: Cohort) -> tuple[str, ...]:
    """The distinct pipelines that measured the cohort's scans, as model files store them.

    Each is a name and any known version: ``"CAT12 12.9"``, ``"CAT12 r1450"``, ``"FreeSurfer"``.
    """
    used = pipelines_in(cohort.participants).drop_duplicates()
    return tuple(
        sorted({f"{name} {version}".strip() for name, version, _ in used.to_numpy() if name})
    )


def warn_of_pipeline_change(trained: Sequence[str], cohort: Cohort) -> bool:
    """Warn, and tell, if the scans were measured otherwise than those that trained a model."""
    known = [split_pipeline(text) for text in trained]
    new = {text: split_pipeline(text) for text in pipelines_of(cohort)}
    names = {name.casefold() for name, _ in known}
    remedy = "Process them alike, or calibrate the model on controls from this cohort."
    other = [text for text, (name, _) in new.items() if name.casefold() not in names]
    if known and other:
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
    return bool((known and other) or (eras and across))
