"""From one source's files to its cohorts: read, choose the atlas, join the covariates, screen."""

from dataclasses import replace

import pandas as pd

from neurovnn._messages import Notices
from neurovnn.atlas import Atlas
from neurovnn.cohort import Cohort
from neurovnn.io._assemble import Assembly, assemble, name_scans
from neurovnn.io._choose import choose_atlases
from neurovnn.io._discover import read_paths
from neurovnn.io._found import Found
from neurovnn.io._quality import apply_min_quality
from neurovnn.io._request import Request, check_named
from neurovnn.io._sources import Source
from neurovnn.io.tables import Scans, Sheet, join, read_sheets


def read_source(
    source: Source, wanted: Atlas | None, prefer: Atlas | None, request: Request
) -> list[Cohort]:
    """One source's cohort, or its cohorts if different people are on different atlases."""
    found = Found(prefer if wanted is None else wanted, {**source.columns, **source.overrides})
    read_paths(source.files, found)
    name_scans(found)
    groups = choose_atlases(found, wanted, request.one_per_atlas, source.name)

    notices = {each: Notices() for each in groups}
    parts = {
        each: assemble(found, groups[each], each, source.name, notices[each]) for each in groups
    }
    found.blocks.clear()  # The parts hold copies, and a large table should be in memory once.
    del groups
    sheets = _sheets(source, list(parts.values()), found, request)

    cohorts = []
    for each, part in parts.items():
        own = Notices(found.notices)
        own.extend(notices[each])
        covariates = _covariates(part, sheets, source, own)
        if request.min_quality is not None:
            apply_min_quality(covariates, request.min_quality, part.faults)
        versions = {s: found.revisions[s] for s in part.scans.ids if s in found.revisions}
        if "cat12_version" in covariates:
            versions.update(covariates["cat12_version"].dropna().astype(str))
        request.versions.setdefault(each, {}).update(
            {source.prefixed(scan): version for scan, version in versions.items()}
        )
        cohort = Cohort.from_values(part.values, covariates, each, part.faults, source.name, own)
        source.compare(cohort, own)
        cohort.notices = own.texts
        cohorts.append(source.with_prefix(cohort))
    return cohorts


def _sheets(source: Source, parts: list[Assembly], found: Found, request: Request) -> list[Sheet]:
    """The manifest's tables, read with its column names, and then the user's, read with theirs."""
    everyone = Scans(
        [scan for part in parts for scan in part.scans.ids],
        [person for part in parts for person in part.scans.people],
        [session for part in parts for session in part.scans.sessions],
    )
    sheets = [
        replace(sheet, covariates=source.decode(sheet.covariates))
        for path, is_sessions in source.tables
        for sheet in read_sheets(path, everyone, found, is_sessions=is_sessions)
    ]
    check_named(source.columns, found.roles_named, f"{source.name}: ")
    request.roles_named |= found.roles_named - source.columns.keys()
    found.columns, found.roles_named = request.columns, request.roles_named
    return sheets + request.sheets(everyone, found)


def _covariates(
    part: Assembly, sheets: list[Sheet], source: Source, notices: Notices
) -> pd.DataFrame:
    covariates = join(part.scans, list(map(source.decode, part.covariates)), sheets, notices)
    covariates = covariates.drop(columns="scan", errors="ignore")
    covariates.index = pd.Index(part.scans.ids, name="scan")
    if "session" in covariates or any(part.scans.sessions):
        joined = covariates.get("session", [None] * len(covariates))
        pairs = zip(part.scans.sessions, joined, strict=True)
        covariates["session"] = [own or other or float("nan") for own, other in pairs]
    if "participant_id" not in covariates:
        _note_namesakes(part.scans, notices)
    source.complete(covariates)
    return covariates


def _note_namesakes(scans: Scans, notices: Notices) -> None:
    notices.add_listing(
        {
            scan: person
            for scan, person in zip(scans.ids, scans.people, strict=True)
            if "/" in person
        },
        "Scans of one name in different folders count as different people: {names}. "
        "If they are not, give a table with the columns scan and participant_id.",
    )
