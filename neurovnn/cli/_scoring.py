"""Opening a model together with the scans that it is to read."""

from collections.abc import Sequence
from pathlib import Path

import neurovnn as nv
from neurovnn import brainage
from neurovnn._messages import check_number, some
from neurovnn.cli._data import DataOptions, tell_of_volumes
from neurovnn.exceptions import InputError

_OLDEST = 120


def model_inputs(model: str, folds: Path | None = None) -> list[Path]:
    """A model's file and its folds files. The bundled model has none of its own."""
    own = [] if model == "reference" else [Path(model), brainage.folds_path(model)]
    return [*own, folds] if folds else own


def model_and_cohort(
    model: str,
    data: Sequence[Path],
    options: DataOptions,
    device: str,
    volumes: bool,
    site: str | None,
    age: float | None = None,
) -> "tuple[nv.BrainAgeModel, nv.Cohort]":
    """The scans get the `site` and `age` of the command line, unless their own tables disagree."""
    loaded = nv.load_model(model, device, volumes=volumes)
    cohort = options.load(*data, prefer=loaded.atlas)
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
    tell_of_volumes([cohort], loaded.volumes, needs_a_fit=model != "reference")
    return loaded, cohort.with_parts(cohort.thickness, people)
