"""Sets of files that are read together: the plain paths given, and each manifest's."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.atlas import Atlas
from neurovnn.exceptions import InputError
from neurovnn.io._fetch import check_files
from neurovnn.io._labels import PathLabels
from neurovnn.io.formats import locate
from neurovnn.people import Statements, check_statements, value_map

if TYPE_CHECKING:
    from neurovnn.io.formats import Manifest

_AGES_AS_EXPECTED_WITHIN = 0.5
_DATA = ("thickness", "volumes")


@dataclass
class Files:
    """Thickness files, and what their manifest adds."""

    name: str
    paths: list[Path]
    manifest: "Manifest | None" = None
    tables: list[tuple[Path, bool]] = field(default_factory=list)
    """The manifest's tables of covariates, and whether each is of sessions."""
    atlases: list[Atlas] = field(default_factory=list)
    volume_faults: list[str] = field(default_factory=list)
    """Why the manifest's files of volumes were left out."""

    def statements(self, users: Statements, *, is_alone: bool) -> Statements:
        """The manifest's, and the user's. Among several sources, a manifest keeps its columns."""
        if (manifest := self.manifest) is None:
            return users
        own = check_statements(manifest.columns, None, manifest.where, manifest.id_pattern)
        named = users.columns if is_alone else {}
        pipeline = {"pipeline": manifest.pipeline} if manifest.pipeline else {}
        return replace(
            users,
            columns={**own.columns, **named},
            where=own.where + users.where,
            id_pattern=(users.id_pattern if is_alone else None) or own.id_pattern,
            codes={  # They do not describe another column than the manifest's.
                role: value_map(codes)
                for role, codes in manifest.codes.items()
                if role not in named
                or own.columns.get(role, role).casefold() == named[role].casefold()
            },
            defaults={str(role): label for role, label in manifest.defaults.items()} | pipeline,
            group_by_site=manifest.group_by_site,
            id_prefix=manifest.id_prefix,
        )

    def compare(self, people: pd.DataFrame, notices: Notices) -> None:
        """Tell where the scans are not those that the manifest expects."""
        ages, sexes = people["age"], list(people.get("sex", []))
        found = {
            "scans": len(people),
            **{sex: sexes.count(sex) for sex in ("male", "female")},
            **{"age_min": ages.min(), "age_max": ages.max()},
            **{"age_mean": ages.mean(), "age_sd": ages.std()},
        }
        differences = [
            f"{name} is {value:.5g}, not {expected:g}"
            for name, value in found.items()
            if self.manifest and (expected := getattr(self.manifest.expected, name)) is not None
            if not np.isclose(value, expected, rtol=0, atol=_AGES_AS_EXPECTED_WITHIN)
        ]
        if differences:
            notices.add(
                f"{self.name} is not the cohort that its manifest describes: "
                f"{'; '.join(differences)}."
            )


def sources_of(paths: Sequence[Path], labels: PathLabels, *, has_participants: bool) -> list[Files]:
    """One source per manifest, and one for all other paths, in the order given."""
    sources: dict[str | None, Files] = {}
    for path in paths:
        if (cohort := locate(path)) is None:
            sources.setdefault(None, Files("", [])).paths.append(path)
            continue
        manifest = cohort.manifest
        files = [
            file
            for file in manifest.files
            # A cohort that users bring may have its table under any name, given separately.
            if cohort.path_of(file).exists()
            or not (has_participants and manifest.obtain and file.role == "participants")
        ]
        check_files(cohort, [file for file in files if file.role != "volumes"])
        volume_faults = []
        for file in [file for file in files if file.role == "volumes"]:
            try:
                check_files(cohort, [file])
            except InputError as error:
                volume_faults.append(str(error))
                files.remove(file)
        for file in files:
            labels.add(cohort.path_of(file), file.labels, is_the_users=False)
        sources[cohort.given] = Files(
            cohort.given,
            [cohort.path_of(file) for file in files if file.role in _DATA],
            manifest,
            [(cohort.path_of(f), f.role == "sessions") for f in files if f.role not in _DATA],
            cohort.atlases(),
            volume_faults,
        )
    if None in sources:
        sources[None].name = some(sources[None].paths, 3)
    return list(sources.values())
