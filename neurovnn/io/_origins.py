"""Which program measured each scan, and whether its regional means were read or averaged here."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

from neurovnn._messages import counted
from neurovnn.io._found import Block, Found


def record_origins(found: Found) -> None:
    """Add the columns `pipeline` and `thickness_source`, and warn where scans differ in them."""
    used = [block for block in found.blocks if block.atlas == found.own] or found.blocks
    has_surfaces = any(block.thickness_source == "surfaces" for block in used)
    # A scan may have tables on other atlases, and surfaces on the one in question.
    for block in sorted(found.blocks, key=lambda block: block.atlas == found.own):
        origin = {"pipeline": block.pipeline} if block.pipeline else {}
        if origin or has_surfaces:
            origin["thickness_source"] = block.thickness_source
        if block.covariates is None:
            facts = found.facts.setdefault(block.scans[0], {})
            facts.update(origin)
            if revision := found.revisions.get(block.scans[0]):
                facts.setdefault("pipeline_version", f"r{revision}")
        elif new := {name: cell for name, cell in origin.items() if name not in block.covariates}:
            block.covariates = block.covariates.assign(**new)
    if mixed := _mixture(used, lambda block: block.pipeline):
        found.notices.add(
            f"The scans come from different pipelines: {mixed}. Pipelines differ in thickness by "
            "more than decades of age do. Give one pipeline's folder, or treat each as a site; "
            "the column pipeline tells them apart."
        )
    if mixed := _mixture(used, lambda block: block.thickness_source):
        found.notices.add(
            f"Thickness comes from both tables and surfaces: {mixed}. The two differ slightly; the "
            "column thickness_source tells them apart. Choose one with --source (source= in "
            "Python)."
        )


def _mixture(blocks: list[Block], kind_of: Callable[[Block], str | None]) -> str:
    """Each kind with its number of scans and a file, if one atlas has several kinds."""
    by_atlas: dict[object, dict[str, list[Block]]] = defaultdict(lambda: defaultdict(list))
    for block in blocks:
        if kind := kind_of(block):
            by_atlas[block.atlas][kind].append(block)
    kinds = next((kinds for kinds in by_atlas.values() if len(kinds) > 1), {})
    return " and ".join(
        f"{kind} ({counted(len({scan for block in own for scan in block.scans}), 'scan')}, as in "
        f"{Path(*Path(own[0].source).parts[-3:])})"
        for kind, own in kinds.items()
    )
