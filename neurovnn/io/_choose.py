"""Which of the atlases that the files hold become cohorts."""

import re

from neurovnn._messages import some
from neurovnn.atlas import Atlas
from neurovnn.cohort import person_of
from neurovnn.exceptions import InputError
from neurovnn.io._found import Block, Found


def choose_atlases(
    found: Found, wanted: Atlas | None, one_per_atlas: bool, source: str
) -> dict[Atlas, list[Block]]:
    """The atlas of each cohort, and the blocks whose scans it must account for."""
    held: dict[Atlas, set[str]] = {}
    for block in found.blocks:
        held.setdefault(block.atlas, set()).update(map(person_of, block.scans))
    names = some((each.name for each in held), 10)
    if not held or (wanted is not None and wanted not in held):
        raise InputError(_why_absent(found, wanted, names, source))

    first = found.own if found.own in held else None
    apart = [each for each in held if first is None or held[each].isdisjoint(held[first])]
    atlases = [each for each in held if each == first or (each in apart and one_per_atlas)]
    atlases = atlases or list(held)
    people = [held[each] for each in atlases]
    is_anyone_on_two = sum(map(len, people)) > len(set().union(*people))
    if len(atlases) > 1 and (is_anyone_on_two or not one_per_atlas):
        raise InputError(
            f"{source}: there are several atlases: {names}. "
            "Choose one with --atlas (atlas= in Python)."
        )
    for reason, near in found.skipped:
        if near in atlases:  # Leaving it out would lose scans.
            raise InputError(reason)
    if found.skipped:
        causes = (re.split(r"[;.] ", reason)[0] for reason, _ in found.skipped)
        found.notices.add(f"Not used: {some(causes)}.")
    groups: dict[Atlas, list[Block]] = {each: [] for each in atlases}
    for block in found.blocks:
        groups[block.atlas if block.atlas in groups else first or atlases[0]].append(block)
    return groups


def _why_absent(found: Found, wanted: Atlas | None, held: str, source: str) -> str:
    problems = [(failure.reason, failure.atlas) for failure in found.failures] + found.skipped
    relevant = [reason for reason, near in problems if near == wanted]
    if held and wanted is not None and not relevant:
        return f"{source}: the regions are those of {held}, not of {wanted.name}."
    reasons = relevant or [reason for reason, _ in problems]
    return reasons[0] if reasons else f"{source}: no thickness was found."
