"""What the readers have taken from files, before an atlas is chosen."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from neurovnn._messages import Notices
from neurovnn.atlas import Atlas, Matching
from neurovnn.cohort import in_atlas_order
from neurovnn.people import Table


@dataclass
class Block:
    """One file's thickness on one atlas, shape (n_scans, n_regions), for one hemisphere or both."""

    source: str
    atlas: Atlas
    hemispheres: frozenset[str]
    scans: list[str]
    values: np.ndarray
    thickness_source: str = "tables"
    """It is "surfaces" if the values were averaged here, from thickness at vertices."""
    table: Table | None = None
    """A table's other columns. A file of one scan has None, and a path as that scan's name."""
    faults: Mapping[int, str] = field(default_factory=dict)
    """Rows to exclude, and why."""
    pipeline: str | None = None
    """One of "CAT12", "FreeSurfer", "FastSurfer" or "T1Prep", where the file shows which."""


@dataclass
class Failure:
    """Why a scan may lack values on `atlas`, or on any if that is None."""

    scan: str
    reason: str
    atlas: Atlas | None = None


@dataclass
class Found:
    """The request that readers work to, and all that they have read."""

    own: Atlas | None
    """The atlas that was asked for or is preferred. It may be none of the bundled ones."""
    columns: Mapping[str, str]
    notices: Notices = field(default_factory=Notices)
    blocks: list[Block] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    skipped: list[tuple[str, Atlas | None]] = field(default_factory=list)
    """Why a file in a folder was not used, and the atlas that it came near."""
    facts: dict[str, dict[str, object]] = field(default_factory=lambda: defaultdict(dict))
    """Covariates from files of one scan, by that scan's path."""
    volume_tables: list[Table] = field(default_factory=list)
    volume_faults: list[str] = field(default_factory=list)
    """Why a file that is named as a table of volumes could not be read."""
    asegs: list[Path] = field(default_factory=list)
    reports: list[Path] = field(default_factory=list)
    revisions: dict[str, str] = field(default_factory=dict)
    """The CAT12 revision that a catROIs file states, by scan path."""
    source: str = "auto"
    """What to read in a folder: "tables", "surfaces", or "auto" for whichever holds the atlas."""

    def add_scan(
        self, source: str, scan: str, matching: Matching, values: np.ndarray, pipeline: str
    ) -> None:
        """Keep one scan's values, given in the order of the names that were matched."""
        for match in matching.matches:
            row = in_atlas_order(values[None, match.columns], match, source, [scan])
            block = Block(source, match.atlas, match.hemispheres, [scan], row, pipeline=pipeline)
            self.blocks.append(block)
        if not matching.matches:
            self.failures += [
                Failure(scan, f"{source}: {problem}", atlas)
                for atlas, problem in matching.problems.items()
            ]
