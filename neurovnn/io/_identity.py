"""Whose scan each is and from which session, by what the user has said of their names and paths."""

import re
from collections import defaultdict

from neurovnn._messages import Notices, some
from neurovnn.cohort import as_label, name_key, session_key
from neurovnn.exceptions import InputError
from neurovnn.io._assemble import Assembly
from neurovnn.io.tables import Scans


def check_id_pattern(pattern: str | re.Pattern[str] | None) -> re.Pattern[str] | None:
    if pattern is None:
        return None
    example = r"a regular expression whose first group is the id, such as IXI(\d+)"
    try:
        compiled = re.compile(pattern)
    except (re.error, TypeError) as error:
        raise InputError(f"id_pattern must be {example}; got {pattern!r} ({error}).") from error
    if not compiled.groups or not isinstance(compiled.pattern, str):
        raise InputError(f"id_pattern must be {example}; {compiled.pattern} has no brackets.")
    return compiled


def identify(
    part: Assembly,
    labels: dict[str, dict[str, str]],
    pattern: re.Pattern[str] | None,
    paths: dict[str, str],
    notices: Notices,
) -> None:
    """Correct the part's people and sessions, in place."""
    scans, unmatched = part.scans, []
    scans.pattern = pattern
    for row, scan in enumerate(scans.ids):
        session = labels.get(scan, {}).get("session")
        if session and session_key(scans.sessions[row] or session) != session_key(session):
            raise InputError(
                f"{scan} is from session {scans.sessions[row]}, but its path was labelled as "
                f"session {session}. Remove that label."
            )
        if pattern is not None:
            found = pattern.search(scan) or pattern.search(scans.people[row])
            if not found:  # The id may be in a folder's name, and the nearest folder counts.
                *_, found = None, *pattern.finditer(paths.get(scan, "").replace("\\", "/"))
            if found and found[1]:
                scans.people[row] = found[1]
                session = found.groupdict().get("session") or session
            else:
                unmatched.append(scan)
        scans.sessions[row] = scans.sessions[row] or session
    if pattern is not None and len(unmatched) == len(scans.ids):
        raise InputError(f"The id pattern {pattern.pattern} fits no scan: {some(unmatched, 3)}.")
    notices.add_listing(unmatched, "The id pattern does not fit {count}, left as named: {names}.")


def everyone_in(parts: list[Assembly]) -> Scans:
    """All the parts' scans, with what their tables' counters, such as record_id, stand for."""
    rows: dict[str, dict[str, dict[str, str]]] = defaultdict(lambda: defaultdict(dict))
    for part in parts:
        for frame in part.covariates:
            for name in frame:
                if Scans.may_be_alias(name):
                    for row, cell in frame[name].dropna().items():
                        scans = rows[name_key(name)][str(as_label(cell))]
                        scans[part.scans.ids[row]] = part.scans.people[row]
    aliases = {
        name: {
            number: next(iter(scans if len(scans) == 1 else scans.values()))
            for number, scans in numbers.items()
        }
        for name, numbers in rows.items()
        # A number that two people share counts the rows of each file.
        if all(len(set(scans.values())) == 1 for scans in numbers.values())
    }
    return Scans(
        [scan for part in parts for scan in part.scans.ids],
        [person for part in parts for person in part.scans.people],
        [session for part in parts for session in part.scans.sessions],
        parts[0].scans.pattern,
        aliases,
    )
