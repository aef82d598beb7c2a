"""Which software measured a cohort's thickness, and whether a model has met it."""

import numpy as np
import pandas as pd

from neurovnn.cohort._cohort import Cohort
from neurovnn.people import pipelines_in, split_pipeline, usual_definition


def pipelines_of(cohort: Cohort) -> tuple[str, ...]:
    """The distinct pipelines that measured the cohort's scans, as model files store them.

    Each is a name and any known version: ``"CAT12 12.9"``, ``"CAT12 r1450"``, ``"FreeSurfer"``.
    """
    used = pipelines_in(cohort.participants).drop_duplicates()
    return tuple(
        sorted({f"{name} {version}".strip() for name, version, _ in used.to_numpy() if name})
    )


def kinds_of(people: pd.DataFrame) -> np.ndarray:
    """Each scan's pipeline, with CAT12's definition of thickness; empty where it is unknown."""
    used = pipelines_in(people)
    return (used["name"] + " " + used["definition"]).str.removesuffix(" ").to_numpy(str)


def stated_kinds(pipelines: tuple[str, ...]) -> tuple[str, ...]:
    """The same from the names and versions that older files hold."""
    pairs = map(split_pipeline, pipelines)
    found = (
        (name, usual_definition(version) if name == "CAT12" else None) for name, version in pairs
    )
    return tuple(
        name if definition is None else f"{name} {definition}" for name, definition in found
    )


def is_among(kind: str, known: tuple[str, ...]) -> bool:
    """Whether scans of this kind may have been measured as the `known` ones were."""

    def alike(first: str, second: str) -> bool:
        return f"{first} ".casefold().startswith(f"{second} ".casefold())

    return not kind or not known or any(alike(kind, each) or alike(each, kind) for each in known)
