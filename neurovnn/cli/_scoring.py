"""Opening a model together with the scans that it is to read."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from neurovnn._messages import check_number, some
from neurovnn.cli._data import DataOptions, tell_of_volumes
from neurovnn.exceptions import InputError

if TYPE_CHECKING:
    from neurovnn.brainage import BrainAgeModel
    from neurovnn.cohort import Cohort

_OLDEST = 120


def model_and_cohort(
    model: str,
    data: Sequence[Path],
    options: DataOptions,
    device: str,
    volumes: bool,
    *,
    age: float | None = None,
    site: str | None = None,
) -> "tuple[BrainAgeModel, Cohort]":
    from neurovnn.brainage import load_model

    loaded = load_model(model, device, volumes=volumes)
    cohort = _with_stated(options.load(*data, prefer=loaded.atlas), age, site)
    tell_of_volumes([cohort], loaded.volumes, needs_a_fit=model != "reference")
    return loaded, cohort


def _with_stated(cohort: "Cohort", age: float | None, site: str | None) -> "Cohort":
    """Add what the command line says about the scans, unless their own tables disagree."""
    people = cohort.participants.copy()
    if age is not None:
        check_number("--age", age, 0, _OLDEST)
        if (count := people["participant_id"].nunique()) > 1:
            raise InputError(f"--age is for one person, and there are {count}. Use --participants.")
    for name, value in {"age": age, "site": site}.items():
        if value is None:
            continue
        known = people[name].dropna().unique() if name in people else []
        if others := [each for each in known if str(each).casefold() != str(value).casefold()]:
            raise InputError(f"--{name} is {value}, but the data say {some(others)}. Remove one.")
        people[name] = value
    return cohort.with_parts(cohort.thickness, people)
