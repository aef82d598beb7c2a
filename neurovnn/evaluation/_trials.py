"""The trials file: a search's finished trials, and the conditions under which they ran."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Self

from neurovnn._messages import PathLike, warn
from neurovnn.cohort import Cohort, fingerprints
from neurovnn.exceptions import InputError, TrainingScansWarning

# Another format's digests of scans are not `fingerprints`, and would match no scan.
_FORMAT = 2


@dataclass(frozen=True)
class Trial:
    """Settings that were tried. `point` is their place in the sampler's space."""

    number: int
    point: dict[str, float]
    settings: dict[str, Any]
    mae: float | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Record:
    """What the file holds. `conditions` are all that a trial's result depends on."""

    conditions: dict[str, Any]
    trials: dict[int, Trial] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            saved = json.loads(path.read_bytes())
            trials = {each["number"]: Trial(**each) for each in saved["trials"]}
            if saved.get("format") == _FORMAT:
                scans = list(saved["conditions"]["scans"])
                return cls(saved["conditions"] | {"scans": scans}, trials)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is damaged") from error
        raise InputError(f"{path} was written by another release")

    def write(self, path: Path) -> None:
        trials = [asdict(self.trials[number]) for number in sorted(self.trials)]
        saved = {"trials": trials, "format": _FORMAT, "conditions": self.conditions}
        path.write_text(json.dumps(saved, indent=1) + "\n", encoding="utf-8")


def resume(path: Path | None, conditions: dict[str, Any], overwrite: bool) -> Record:
    """The trials in `path` if they ran under `conditions`. With `overwrite`, others are dropped."""
    try:
        record = Record.read(path) if path and path.exists() else Record(conditions)
        if changed := [key for key, now in conditions.items() if record.conditions.get(key) != now]:
            names = ", ".join(changed).replace("_", " ")
            raise InputError(f"{path} is of a search with other {names}")
    except InputError as error:
        if overwrite:
            return Record(conditions)
        raise InputError(
            f"{error}, so it cannot be resumed. Choose another --out, or start again with --force "
            "(trials_file= and overwrite=True in Python)."
        ) from error
    return record


def trials_path(settings_path: PathLike) -> Path:
    """Where the trials behind a settings file are kept: beside it, as NAME.trials.json."""
    path = Path(settings_path).expanduser()
    return path.parent / f"{path.name.removesuffix('.json')}.trials.json"


def check_not_tuned_on(settings_path: PathLike, cohort: Cohort) -> None:
    """Settings chosen on the scans that they are then scored on flatter the model."""
    path = trials_path(settings_path)
    if not path.exists():
        return
    try:
        tuned_on = set(Record.read(path).conditions["scans"])
    except InputError as error:
        warn(
            f"{error}, so its scans cannot be recognised. {settings_path} may have been tuned on "
            "these scans, and the regressor's accuracy here may be optimistic.",
            TrainingScansWarning,
        )
        return
    if count := sum(each in tuned_on for each in fingerprints(cohort)):
        raise InputError(
            f"{settings_path} was tuned on {count} of these {len(cohort)} scans, so its error here "
            "would be too low. Evaluate on other people (--where selects them), or without "
            "--settings."
        )
