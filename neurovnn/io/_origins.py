"""Which program measured each scan, and whether its regional means were read or averaged here."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from neurovnn._messages import Notices, counted
from neurovnn.cohort import Cohort, as_label, pipelines_of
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
    pipelines = _mixture(used, lambda block: block.pipeline)
    _note_mixtures(pipelines, _mixture(used, lambda block: block.thickness_source), found.notices)


def note_pooled_origins(named: Sequence[tuple[str, Cohort]], notices: Notices) -> None:
    """Warn where sources that are stacked into one cohort differ from each other."""
    pipelines = {name: {text.split()[0] for text in pipelines_of(own)} for name, own in named}
    sources = {
        name: set(filter(None, map(as_label, own.participants.get("thickness_source", []))))
        for name, own in named
    }
    _note_mixtures(_difference(pipelines), _difference(sources), notices)


def _difference(kinds: dict[str, set[str]]) -> str:
    known = {name: ", ".join(sorted(own)) for name, own in kinds.items() if own}
    if len(set(known.values())) < 2:
        return ""
    return " and ".join(f"{own} ({name})" for name, own in known.items())


def _note_mixtures(pipelines: str, sources: str, notices: Notices) -> None:
    if pipelines:
        notices.add(
            f"The scans come from different pipelines: {pipelines}. Pipelines differ in thickness "
            "by more than decades of age do. Give one pipeline's scans, or treat each as a site; "
            "the column pipeline tells them apart."
        )
    if sources:
        notices.add(
            f"Thickness comes from both tables and surfaces: {sources}. The two differ slightly; "
            "the column thickness_source tells them apart. Choose one with --source (source= in "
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
