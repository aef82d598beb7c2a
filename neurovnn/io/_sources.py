"""Sets of files that are read together: the plain paths given, and each manifest's."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.atlas import Atlas
from neurovnn.cohort import Cohort, as_label, check_columns, stack, tidy_labels
from neurovnn.exceptions import InputError
from neurovnn.io._fetch import check_files
from neurovnn.io._identity import check_id_pattern
from neurovnn.io._labels import PathLabels
from neurovnn.io._where import check_where
from neurovnn.io.formats import locate

if TYPE_CHECKING:
    from neurovnn.io.formats import Manifest

_AGES_AS_EXPECTED_WITHIN = 0.5


@dataclass
class Source:
    """Thickness files, and what their manifest adds."""

    name: str
    files: list[Path]
    manifest: "Manifest | None" = None
    tables: list[tuple[Path, bool]] = field(default_factory=list)
    """The manifest's tables of covariates, and whether each is of sessions."""
    atlases: list[Atlas] = field(default_factory=list)
    columns: dict[str, str] = field(default_factory=dict)
    codes: dict[str, dict[str, str]] = field(default_factory=dict)
    overrides: Mapping[str, str] = field(default_factory=dict)
    id_pattern: re.Pattern[str] | None = None
    reads: str = "auto"
    where: dict[str, list[str | None]] = field(default_factory=dict)

    def override(self, columns: Mapping[str, str], id_pattern: re.Pattern[str] | None) -> None:
        """Take the user's choices. The manifest's codes do not describe another column."""
        self.id_pattern = id_pattern or self.id_pattern
        self.overrides = columns
        for role, name in columns.items():
            if self.columns.pop(role, role).casefold() != name.casefold():
                self.codes.pop(role, None)

    def decode(self, table: pd.DataFrame) -> pd.DataFrame:
        """Turn the codes in one of the manifest's own tables into words."""
        for role, codes in self.codes.items():
            if role in table:
                words = {_key(code): word for code, word in codes.items()}
                cells = table[role].map(lambda cell, words=words: words.get(_key(cell), cell))
                table = table.assign(**{role: tidy_labels(cells, role)})
        return table

    def complete(self, covariates: pd.DataFrame) -> None:
        """Add, in place, the labels that the manifest states and no table does."""
        if self.manifest is None:
            return
        for role in self.codes:
            if role not in covariates:
                raise InputError(
                    f"{self.name} has codes for the {role}, but no table has such a column. "
                    "Name it under [columns]."
                )
        sites = covariates.get("site", [self.manifest.defaults.get("site")] * len(covariates))
        by_site = {_key(site): group for site, group in self.manifest.group_by_site.items()}
        present = set(map(_key, sites))
        # A misspelt site would leave its patients among the controls.
        if absent := [site for site in self.manifest.group_by_site if _key(site) not in present]:
            raise InputError(
                f"{self.name}: group_by_site names {some(absent)}, but the sites are "
                f"{some(dict.fromkeys(sites))}. Spell each as the data do."
            )
        stated = covariates.get("group", pd.Series(index=covariates.index, dtype=object))
        for role, label in self.manifest.defaults.items():
            # A gap in a column that exists stays unknown: it may hide a patient.
            if role not in covariates:
                covariates[role] = tidy_labels(pd.Series(label, covariates.index), role)
        if self.manifest.pipeline and "pipeline" not in covariates:
            covariates["pipeline"] = self.manifest.pipeline
        if by_site:
            usual = covariates.get("group", stated)
            covariates["group"] = [
                own if isinstance(own, str) else by_site.get(_key(site), other)
                for own, site, other in zip(stated, sites, usual, strict=True)
            ]

    def compare(self, cohort: Cohort, notices: Notices) -> None:
        """Tell where the cohort is not what the manifest expects."""
        if self.manifest is None:
            return
        people = pd.concat([cohort.participants, cohort.excluded_participants])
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
            if (expected := getattr(self.manifest.expected, name)) is not None
            and not np.isclose(value, expected, rtol=0, atol=_AGES_AS_EXPECTED_WITHIN)
        ]
        if differences:
            notices.add(
                f"{self.name} is not the cohort that its manifest describes: "
                f"{'; '.join(differences)}."
            )

    def prefixed(self, name: str) -> str:
        """An id with the manifest's prefix, if it has one."""
        prefix = (self.manifest and self.manifest.id_prefix) or ""
        # Inside a BIDS label, so that the id still tells people apart when it is read back.
        return f"sub-{prefix}{name[4:]}" if name.startswith("sub-") else f"{prefix}{name}"

    def with_prefix(self, cohort: Cohort) -> Cohort:
        """The cohort under its prefixed ids."""
        has_prefix = self.manifest and self.manifest.id_prefix
        return _renamed(cohort, self.prefixed) if has_prefix else cohort


def _key(label: object) -> str:
    return (as_label(label) or "").casefold()


def _renamed(cohort: Cohort, prefixed: Callable[[str], str]) -> Cohort:
    def renamed(people: pd.DataFrame) -> pd.DataFrame:
        ids = people["participant_id"].map(prefixed).array
        return people.rename(index=prefixed).assign(participant_id=ids)

    other = cohort.with_parts(cohort.thickness.rename(index=prefixed), renamed(cohort.participants))
    other.excluded = cohort.excluded.assign(scan=cohort.excluded["scan"].map(prefixed))
    other.excluded_participants = renamed(cohort.excluded_participants)
    other.notices = Notices.renamed(cohort.notices, prefixed)
    return other


def sources_of(
    paths: Sequence[Path], labels: PathLabels, *, has_participants: bool
) -> list[Source]:
    """One source per manifest, and one for all other paths, in the order given."""
    sources: dict[str | None, Source] = {}
    for path in paths:
        if (cohort := locate(path)) is None:
            plain = sources.setdefault(None, Source("", []))
            plain.files.append(path)
            continue
        manifest = cohort.manifest
        files = [
            file
            for file in manifest.files
            # A cohort that users bring may have its table under any name, given separately.
            if cohort.path_of(file).exists()
            or not (has_participants and manifest.obtain and file.role == "participants")
        ]
        check_files(cohort, files)
        for file in files:
            labels.add(cohort.path_of(file), file.labels, is_the_users=False)
        sources[cohort.given] = Source(
            cohort.given,
            [cohort.path_of(file) for file in files if file.role == "thickness"],
            manifest,
            [(cohort.path_of(f), f.role == "sessions") for f in files if f.role != "thickness"],
            cohort.atlases(),
            check_columns(manifest.columns),
            {str(role): codes for role, codes in manifest.codes.items()},
            id_pattern=check_id_pattern(manifest.id_pattern),
            reads=manifest.source,
            where=check_where(manifest.where),
        )
    if None in sources:
        sources[None].name = some(sources[None].files, 3)
    return list(sources.values())


def pool(named: Sequence[tuple[str, Cohort]], *, one_per_atlas: bool) -> list[Cohort]:
    """Stack the sources' cohorts, atlas by atlas."""
    by_atlas: dict[Atlas, list[Cohort]] = {}
    scans: dict[object, str] = {}
    atlas_of: dict[object, Atlas] = {}
    is_on_two = False
    for name, cohort in named:
        by_atlas.setdefault(cohort.atlas, []).append(cohort)
        own = [*cohort.thickness.index.tolist(), *cohort.excluded["scan"]]
        if shared := [scan for scan in own if scan in scans]:
            raise InputError(
                f"{scans[shared[0]]} and {name} both have {some(shared, 3)}. Give each scan once; "
                "or, if these are different people, set an id_prefix in one's manifest."
            )
        scans.update(dict.fromkeys(own, name))
        for person in cohort.participants["participant_id"].tolist():
            is_on_two |= atlas_of.setdefault(person, cohort.atlas) != cohort.atlas
    if len(by_atlas) > 1 and (is_on_two or not one_per_atlas):
        listed = some(f"{name} is on {cohort.atlas.name}" for name, cohort in named)
        raise InputError(
            f"There are several atlases: {listed}. Choose one that all have with --atlas (atlas= "
            "in Python), or read them one at a time."
        )
    return [stack(cohorts) for cohorts in by_atlas.values()]
