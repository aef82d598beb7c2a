"""From one source's files to its cohorts: read, choose the atlas, join the covariates, screen."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from neurovnn._messages import Notices
from neurovnn.atlas import Atlas
from neurovnn.cohort import Cohort, as_label, diagnosis_columns, session_key, word_diagnoses
from neurovnn.io._assemble import Assembly, assemble, name_scans
from neurovnn.io._choose import choose_atlases
from neurovnn.io._discover import read_paths
from neurovnn.io._found import Block, Found
from neurovnn.io._identity import everyone_in, identify
from neurovnn.io._quality import apply_min_euler, apply_min_quality
from neurovnn.io._request import Request, check_named
from neurovnn.io._sources import Source
from neurovnn.io._where import Filter
from neurovnn.io.tables import Scans, Sheet, join, read_sheets


def read_source(
    source: Source, wanted: Atlas | None, prefer: Atlas | None, request: Request
) -> list[Cohort]:
    """One source's cohort, or its cohorts if different people are on different atlases.

    There is none if the row filter leaves no scan.
    """
    found = Found(prefer if wanted is None else wanted, {**source.columns, **source.overrides})
    found.source = source.reads
    conditions = [*source.where.items(), *request.where.items()]
    where = Filter(
        conditions, {**request.columns, **found.columns}, source.decode, request.values_seen
    )
    read_paths(source.files, found)
    labels = name_scans(found, request.labels, source.name if source.manifest else None)
    found.blocks = [_without_rivals(block, where) for block in found.blocks]
    groups = choose_atlases(found, wanted, request.one_per_atlas, source.name)

    notices = {each: Notices() for each in groups}
    parts = {
        each: assemble(found, groups[each], each, source.name, notices[each]) for each in groups
    }
    found.blocks.clear()  # The parts hold copies, and a large table should be in memory once.
    del groups
    for each, part in parts.items():
        identify(part, labels, source.id_pattern, found.paths, notices[each])
    everyone = everyone_in(list(parts.values()))
    sheets = [
        _wanted(sheet, everyone, where, request)
        for sheet in _sheets(source, everyone, found, request)
    ]

    cohorts = []
    for each, part in parts.items():
        own = Notices(found.notices)
        covariates = _covariates(part, sheets, labels, source, notices[each])
        keep = np.ones(len(covariates), dtype=bool)
        if conditions:
            ids = {"participant_id": part.scans.people, "scan": part.scans.ids}
            known = covariates.assign(**{name: ids[name] for name in ids if name not in covariates})
            keep = where.scans(known, source.name, own)
        unwanted = {*covariates.index[~keep], *(part.scans.ids[row] for row in part.superseded)}
        _extend_without(own, notices[each], unwanted)
        if keep.any():
            cohort = _screened(part, covariates, keep, each, source, request, own)
            _note_versions(cohort, found, source, request)
            cohorts.append(source.with_prefix(cohort))
    return cohorts


def _screened(
    part: Assembly,
    covariates: pd.DataFrame,
    keep: np.ndarray,
    atlas: Atlas,
    source: Source,
    request: Request,
    notices: Notices,
) -> Cohort:
    values, faults = part.values, part.faults | part.superseded
    if not keep.all():
        values, covariates, faults = values[keep], covariates[keep], _kept_faults(faults, keep)
    if request.min_quality is not None:
        apply_min_quality(covariates, request.min_quality, faults)
    if request.min_euler is not None:
        apply_min_euler(covariates, request.min_euler, faults)
    cohort = Cohort.from_values(values, covariates, atlas, faults, source.name, notices)
    if not request.where:
        source.compare(cohort, notices)
    if "group" not in covariates and (coded := diagnosis_columns(covariates, only_coded=True)):
        notices.add(f"No scan has a group, but {word_diagnoses(coded)}")
    cohort.notices = notices.texts
    return cohort


def _note_versions(cohort: Cohort, found: Found, source: Source, request: Request) -> None:
    people = pd.concat([cohort.participants, cohort.excluded_participants])
    versions = {scan: found.revisions[scan] for scan in people.index if scan in found.revisions}
    if "cat12_version" in people:
        versions.update(people["cat12_version"].dropna().astype(str))
    request.versions.setdefault(cohort.atlas, {}).update(
        {source.prefixed(scan): version for scan, version in versions.items()}
    )


def _extend_without(notices: Notices, more: Notices, scans: Collection[str]) -> None:
    for text, category in more.items():
        for left in Notices.without([text], scans):
            notices.add(left, category)


def _kept_faults(faults: dict[int, str], keep: np.ndarray) -> dict[int, str]:
    rows = np.cumsum(keep) - 1
    return {int(rows[row]): fault for row, fault in faults.items() if keep[row]}


def _without_rivals(block: Block, where: Filter) -> Block:
    """The filter may choose among a scan's rows, which could not otherwise be merged."""
    if block.covariates is None or not where.conditions:
        return block
    keep = where.without_rivals(block.covariates, block.scans)
    return replace(
        block,
        scans=[scan for scan, is_kept in zip(block.scans, keep, strict=True) if is_kept],
        values=block.values[keep],
        covariates=block.covariates[keep].reset_index(drop=True),
        faults=_kept_faults(dict(block.faults), keep),
    )


def _sheets(source: Source, everyone: Scans, found: Found, request: Request) -> list[Sheet]:
    """The manifest's tables, read with its column names, and then the user's, read with theirs."""
    sheets = [
        replace(sheet, covariates=source.decode(sheet.covariates))
        for path, is_sessions in source.tables
        for sheet in read_sheets(path, everyone, found, is_sessions=is_sessions)
    ]
    check_named(source.columns, found.roles_named, f"{source.name}: ")
    request.roles_named |= found.roles_named - source.columns.keys()
    found.columns, found.roles_named = request.columns, request.roles_named
    return sheets + request.sheets(everyone, found)


def _wanted(sheet: Sheet, scans: Scans, where: Filter, request: Request) -> Sheet:
    """The sheet with its path's labels and the filter applied. Notes whom it lists in vain."""
    labels = request.labels.of_table(sheet.source)
    if (named := labels.pop("named_session", None)) and "session" not in sheet.covariates:
        labels.setdefault("session", named)
    table = sheet.covariates.assign(**labels)
    for (person, has_scan), is_wanted in zip(sheet.listed(scans), where.rows(table), strict=True):
        if is_wanted or has_scan:
            place = sheet.source, person
            request.has_scan[place] = has_scan or request.has_scan.get(place, False)
    rows: list[object] = list(sheet.ids)
    if "session" in table and any(scans.sessions):
        rows = list(zip(sheet.ids, map(session_key, table["session"]), strict=True))
    keep = where.without_rivals(table, rows)
    ids = [name for name, is_kept in zip(sheet.ids, keep, strict=True) if is_kept]
    return replace(sheet, ids=ids, covariates=table[keep])


def _covariates(
    part: Assembly,
    sheets: list[Sheet],
    labels: dict[str, dict[str, str]],
    source: Source,
    notices: Notices,
) -> pd.DataFrame:
    scans = part.scans
    covariates = join(scans, list(map(source.decode, part.covariates)), sheets, notices)
    covariates = covariates.drop(columns="scan", errors="ignore")
    covariates.index = pd.Index(scans.ids, name="scan")
    if "session" in covariates or any(scans.sessions):
        joined = covariates.get("session", [None] * len(covariates))
        pairs = zip(scans.sessions, joined, strict=True)
        covariates["session"] = [own or other or float("nan") for own, other in pairs]
    if "participant_id" not in covariates:
        _note_namesakes(scans, notices)
    stated = covariates.get("participant_id", [None] * len(covariates))
    covariates["participant_id"] = [
        scans.person_of(own) if isinstance(own, str) else person
        for own, person in zip(stated, scans.people, strict=True)
    ]
    for role in ("site", "group"):
        _apply_labels(covariates, role, labels, notices)
    source.complete(covariates)
    return covariates


def _apply_labels(
    covariates: pd.DataFrame, role: str, labels: dict[str, dict[str, str]], notices: Notices
) -> None:
    """What the user says of a path outranks the tables."""
    given = pd.Series(
        {scan: own[role] for scan, own in labels.items() if role in own}, dtype=object
    )
    if not len(given):
        return
    given = given.reindex(covariates.index)
    old = covariates.get(role, given)
    notices.add_listing(
        {
            scan: f"{scan} ({was})"
            for scan, was, now in zip(covariates.index, old, given, strict=True)
            if as_label(was) and as_label(now) and was.casefold() != now.casefold()
        },
        f"The {role} given for a path replaced the tables' for {{count}}: {{names}}.",
    )
    covariates[role] = given.where(given.notna(), old)


def _note_namesakes(scans: Scans, notices: Notices) -> None:
    notices.add_listing(
        {
            scan: person
            for scan, person in zip(scans.ids, scans.people, strict=True)
            if "/" in person
        },
        "Scans of one name in different folders count as different people: {names}. If they are "
        "not, give each folder a session with --label, or give a table with the columns scan and "
        "participant_id.",
    )
