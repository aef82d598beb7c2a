"""The options shared by every command that reads thickness data."""

import csv
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from cyclopts import Parameter

import neurovnn as nv
from neurovnn._messages import PathLike
from neurovnn.cli._flags import Repeated
from neurovnn.exceptions import InputError


@Parameter(name="*", group="Reading data")
@dataclass(frozen=True, kw_only=True)
class DataOptions:
    participants: Repeated[Path] = field(default_factory=list)
    """Table with each person's id and age, or a BIDS folder. Can be repeated."""
    sessions: Repeated[Path] = field(default_factory=list)
    """Table of ages by participant and session, or a BIDS folder. Can be repeated."""
    atlas: str | None = None
    """A name such as schaefer100, or LH.annot,RH.annot. Needed for surfaces or several atlases."""
    column: Repeated[str] = field(default_factory=list)
    """ROLE=NAME for an unusual column, such as age=AGE_AT_SCAN. Can be repeated."""
    min_quality: float | None = None
    """Exclude scans whose CAT12 image quality rating, in per cent, is lower."""
    min_euler: float | None = None
    """Exclude scans whose FreeSurfer Euler number, the hemispheres' mean, is lower, as in -100."""
    id_pattern: str | None = None
    r"""Regular expression whose first group is the id in a scan's name or path, as '(IXI\d+)'."""
    where: Repeated[str] = field(default_factory=list)
    """COLUMN=VALUE, or COLUMN=A,B for several: keep only those scans. Can be repeated."""
    source: Literal["auto", "tables", "surfaces"] = "auto"
    """Read CAT12's or FreeSurfer's tables, or average their surfaces. auto prefers tables."""
    label: Repeated[str] = field(default_factory=list)
    """PATH:ROLE=VALUE gives a path its session, site or group. Can be repeated."""
    recode: Repeated[str] = field(default_factory=list)
    """COLUMN:OLD=NEW changes values first, as in CDR:0.5,1=patient. An empty OLD is a blank."""

    def inputs(self, *data: Path) -> list[Path]:
        """The files, folders and manifests that reading `data` may open."""
        return [*data, *self.participants, *self.sessions, *annot_files(self.atlas)]

    def load(self, *paths: Path, prefer: "nv.Atlas | None" = None) -> "nv.Cohort":
        """Read the data. `prefer` is a model's atlas, taken when the files hold several."""
        return self.load_each(*paths, prefer=prefer, one_per_atlas=False)[0]

    def load_each(
        self, *paths: Path, prefer: "nv.Atlas | None" = None, one_per_atlas: bool = True
    ) -> "list[nv.Cohort]":
        """Read one cohort per atlas, in the order given, where different people are on each."""
        from neurovnn.io import load_cohorts

        cohorts = load_cohorts(
            *paths,
            participants=self.participants,
            sessions=self.sessions,
            atlas=None if self.atlas is None else parse_atlas(self.atlas),
            columns=parse_pairs("--column", self.column),
            min_quality=self.min_quality,
            min_euler=self.min_euler,
            id_pattern=self.id_pattern,
            where=_parse_where(self.where),
            source=self.source,
            labels=_parse_labels(self.label),
            recode=_parse_recode(self.recode),
            prefer=prefer,
            one_per_atlas=one_per_atlas,
        )
        print(*cohorts[0].decisions.lines(), sep="\n", file=sys.stderr)
        return cohorts


DATA_OPTIONS = DataOptions()


def tell_of_volumes(cohorts: "Sequence[nv.Cohort]", used: bool, needs_a_fit: bool = False) -> None:
    """Say in a line that the data hold sound volumes, if nothing is going to read them."""
    from neurovnn.cohort import lacks_volumes

    sound = (each for each in cohorts if each.volumes is not None and not each.volume_fault)
    if not used and any(not lacks_volumes(each).all() for each in sound):
        remedy = "A model fitted with --volumes would" if needs_a_fit else "Add --volumes to"
        print(f"The data hold subcortical volumes too. {remedy} use them.", file=sys.stderr)


def parse_atlas(text: str) -> "nv.Atlas":
    left, comma, right = text.partition(",")
    return nv.load_atlas((left, right) if comma else text)


def annot_files(*atlases: str | None) -> list[Path]:
    """The files of those atlases that are given as LH.annot,RH.annot."""
    pairs = [text.split(",", 1) for text in atlases if text and "," in text]
    return [Path(file) for pair in pairs for file in pair]


def parse_pairs(flag: str, pairs: list[str]) -> dict[str, str]:
    """Turn repeated KEY=VALUE arguments into a dictionary."""
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"{flag} takes KEY=VALUE; got {pair!r}.")
    return dict(pair.split("=", 1) for pair in pairs)


def _parse_where(conditions: list[str]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for condition in conditions:
        ((name, values),) = parse_pairs("--where", [condition]).items()
        where.setdefault(name.strip(), []).extend(next(csv.reader([values])) or [""])
    return where


def _parse_labels(statements: list[str]) -> dict[PathLike, dict[str, str]]:
    labels: dict[PathLike, dict[str, str]] = {}
    for statement in statements:
        if not (parts := re.fullmatch(r"(.+):(\w+)=(.*)", statement)):
            raise InputError(
                f"--label takes PATH:ROLE=VALUE, such as visit2.csv:session=02; got {statement!r}."
            )
        labels.setdefault(parts[1], {})[parts[2]] = parts[3]
    return labels


def _parse_recode(statements: list[str]) -> dict[str, dict[str, str]]:
    """CDR:0,=control,0.5,1=patient gives each old value the new one that follows it."""
    recode: dict[str, dict[str, str]] = {}
    for statement in statements:
        name, colon, changes = statement.partition(":")
        items = next(csv.reader([changes]), [""])
        if not (name and colon and items and "=" in items[-1]):
            raise InputError(
                f"--recode takes COLUMN:OLD=NEW, such as CDR:0.5,1=patient; got {statement!r}."
            )
        for item in reversed(items):
            if "=" in item:
                item, _, new = item.rpartition("=")
            recode.setdefault(name.strip(), {})[item] = new
    return recode
