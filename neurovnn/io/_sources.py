"""Sets of files that are read together: the plain paths given, and each manifest's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.atlas import Atlas
from neurovnn.exceptions import InputError
from neurovnn.io._labels import PathLabels
from neurovnn.io.formats import Located, locate
from neurovnn.people import Statements, check_statements, value_map

_AGES_AS_EXPECTED_WITHIN = 0.5


@dataclass
class Files:
    """Thickness files, what is said of them, and what their manifest adds."""

    name: str
    paths: list[Path]
    said: Statements
    source: str = "auto"
    labels: Mapping[str, str] = field(default_factory=dict)
    """Those that were given for the manifest as a whole."""
    tables: list[tuple[Path, bool]] = field(default_factory=list)
    """The manifest's tables of covariates, and whether each is of sessions."""
    atlases: list[Atlas] = field(default_factory=list)
    volume_faults: list[str] = field(default_factory=list)
    """Why the manifest's files of volumes were left out."""
    expected: Mapping[Any, float] = field(default_factory=dict)

    def compare(self, people: pd.DataFrame, notices: Notices) -> None:
        """Tell where the scans are not those that the manifest expects."""
        ages, sexes = people["age"], list(people.get("sex", []))
        found = {"scans": len(people), "male": sexes.count("male"), "female": sexes.count("female")}
        found |= {"age_min": ages.min(), "age_max": ages.max()}
        found |= {"age_mean": ages.mean(), "age_sd": ages.std()}
        if differences := "; ".join(
            f"{name} is {value:.5g}, not {self.expected[name]:g}"
            for name, value in found.items()
            if name in self.expected
            and not abs(value - self.expected[name]) <= _AGES_AS_EXPECTED_WITHIN
        ):
            notices.add(
                f"{self.name} is not the cohort that its manifest describes: {differences}."
            )


def sources_of(
    paths: Sequence[Path], said: Statements, labels: PathLabels, *, has_participants: bool
) -> list[Files]:
    """One source per manifest, and one for all other paths, in the order given."""
    located = [locate(path) for path in paths]
    plain = [path for path, cohort in zip(paths, located, strict=True) if cohort is None]
    cohorts = {cohort and cohort.given: cohort for cohort in located}
    # Among several sources, a manifest keeps its own columns and ids.
    users = said if len(cohorts) == 1 else replace(said, columns={}, id_pattern=None)
    return [
        _listed(cohort, users, labels, has_participants)
        if cohort
        else Files(some(plain, 3), plain, said)
        for cohort in cohorts.values()
    ]


def _listed(
    cohort: Located, users: Statements, labels: PathLabels, has_participants: bool
) -> Files:
    manifest = cohort.manifest
    files = Files(cohort.given, [], _statements(cohort, users), manifest.source)
    # A cohort that users bring may have its table under any name, given separately.
    optional = "participants" if has_participants and manifest.obtain else None
    listed = [f for f in manifest.files if f.role != optional or cohort.path_of(f).exists()]
    cohort.check([file for file in listed if file.role != "volumes"])
    for file, path in zip(listed, map(cohort.path_of, listed), strict=True):
        if file.role == "volumes":  # A run that does not use them goes on without.
            try:
                cohort.check([file])
            except InputError as error:
                files.volume_faults.append(str(error))
                continue
        labels.add(path, file.labels)
        if file.role in ("thickness", "volumes"):
            files.paths.append(path)
        else:
            files.tables.append((path, file.role == "sessions"))
    files.labels, files.atlases = labels.of(cohort.given), cohort.atlases()
    files.expected = manifest.expected
    return files


def _statements(cohort: Located, users: Statements) -> Statements:
    """The manifest's, which the user's outrank."""
    manifest, named = cohort.manifest, users.columns
    own = check_statements(manifest.columns, None, manifest.where, manifest.id_pattern)
    pipeline = {"pipeline": manifest.pipeline} if manifest.pipeline else {}
    return replace(
        users,
        columns={**own.columns, **named},
        where=own.where + users.where,
        id_pattern=users.id_pattern or own.id_pattern,
        codes={  # They do not describe another column than the manifest's.
            role: value_map(codes)
            for role, codes in manifest.codes.items()
            if role not in named or own.columns.get(role, role).casefold() == named[role].casefold()
        },
        defaults={str(role): label for role, label in manifest.defaults.items()} | pipeline,
        group_by_site=manifest.group_by_site,
        id_prefix=manifest.id_prefix,
    )
