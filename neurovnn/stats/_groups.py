"""Comparing groups' brain-age gaps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from neurovnn._messages import some, warn
from neurovnn.brainage import (
    ATROPHY,
    CORRECTED,
    DESCRIBING,
    OK,
    BrainAgeModel,
    FoldsLike,
    Scores,
    score_held_out,
)
from neurovnn.cohort import Cohort, Label, group_labels
from neurovnn.exceptions import ComparisonWarning, InputError
from neurovnn.stats import _comparable, _markers, _regions, _rescans, _residuals, _spin, _stages
from neurovnn.stats._associations import association_table
from neurovnn.stats._design import Comparison, Design
from neurovnn.stats._inputs import checked_inputs, unnamed
from neurovnn.stats._matching import WIDEN
from neurovnn.stats._permutation import check_arrangements
from neurovnn.stats._plan import Plan
from neurovnn.stats._result import BY_SCAN, GroupComparison
from neurovnn.stats._samples import COMMON, Sampler
from neurovnn.stats._scored import ScoreTables

_UNLIKE_AGES = (
    "are of the controls' ages, so a difference cannot be told from that of age. To extrapolate, "
    'give --ages all (ages="all" in Python).'
)


def compare_groups(
    model: BrainAgeModel,
    cohort: Cohort,
    controls: Label | None = None,
    folds: FoldsLike | None = None,
    *,
    scores: str | Sequence[str] = (),
    covariates: str | Sequence[str] = (),
    p_correction: str = "bonferroni",
    stages: Sequence[Label] = (),
    match: bool = False,
    caliper: float | None = None,
    ages: str = "auto",
    n_permutations: int | None = None,
    maps: Mapping[str, Any] | None = None,
    random_state: int | None = 0,
) -> GroupComparison:
    """Compare each group with the controls in both gaps and mean thickness, and region by region.

    Differences are adjusted for age, sex and site. A person counts once however many scans they
    have, and relatives count as a cluster. Sites that the model does not know are first calibrated
    on the controls. Nobody is scored by a network or a calibration that learned from them.

    Parameters
    ----------
    model : BrainAgeModel
    cohort : Cohort
        With a `group` column.
    controls : str, optional
        The controls' label. Without it, a label such as "control" or "HC" is taken.
    folds : path or DataFrame, optional
        Who was in which fold, if the file is no longer beside the model's.
    scores : str or list of str
        Columns of `cohort.participants` to relate to the markers, within groups and pooled.
    covariates : str or list of str
        Further columns to adjust for. Scans that lack one are left out. Numbers enter as a
        straight line, and text or a pandas Categorical as categories.
    p_correction : {"bonferroni", "fdr", "permutation"}
        Over all regions and groups. "fdr" is Benjamini and Hochberg's, and "permutation" uses the
        largest statistic over regions.
    stages : list of str
        Groups in order of severity, for the test of a trend. The controls come first, unless
        they are listed.
    match : bool
        Compare each group with controls matched one to one, as `match_controls` does.
    caliper : float, optional
        The most years between matched people.
    ages : {"auto", "common", "all"}
        When the results keep to the ages that both groups have: if those barely overlap, always,
        or never. Only "all" compares groups that share no ages.
    n_permutations : int, optional
        Adds permutation p-values. The default is none, or 2000 for the "permutation" correction.
    maps : dict, optional
        Named maps for spin tests, each a Series by region or a pair (values, atlas).
    random_state : int, optional
        Seeds permutations, spins and ties in matching.

    Returns
    -------
    GroupComparison
        Tidy DataFrames: `markers`, `by_region`, `pairs`, `yearly_change` and others.

    Raises
    ------
    InputError
        If no group can be compared with the controls, as when they share no site.

    References
    ----------
    Winkler et al. (2014). Permutation inference for the general linear model. NeuroImage 92,
    381-397.

    Examples
    --------
    >>> import neurovnn as nv
    >>> cohort = nv.simulate_cohort(200, "desikan", 0, patient_share=0.3)
    >>> model = nv.BrainAgeModel(nv.PCARegressor(), atrophy=False).fit(cohort, "control")
    >>> nv.compare_groups(model, cohort).markers["marker"].tolist()
    ['corrected_gap', 'mean_thickness']
    """
    cohort, label = checked_inputs(model, cohort, controls)
    people = cohort.participants
    if len(labels := group_labels(people)) < 2:
        raise InputError(
            f"A comparison needs two groups, and the cohort has "
            f"{f'only {labels[0]!r}' if labels else 'none'}. Include patients and controls, and "
            "name their column with --column group=NAME (columns= in Python)."
        )
    options = stages, match, caliper, ages, n_permutations, maps, random_state
    plan = Plan(scores, covariates, p_correction, *options).checked(people, label)
    scored = score_held_out(model, unnamed(cohort), folds, label)
    is_calibrated = bool(model.fitted.calibration and scored.calibrated.any())
    result = analyse(scored, label, plan, must_compare=True, with_calibration=is_calibrated)
    for name, table in result.tables().items():
        if name in BY_SCAN:
            table.index = people.index
    return result


def analyse(
    scores: Scores,
    controls: str | None,
    plan: Plan,
    *,
    must_compare: bool = False,
    with_calibration: bool = False,
) -> GroupComparison:
    """Every statistic that these scans allow. Without controls, groups are only described."""
    tables = ScoreTables(scores, plan)
    people, maps = tables.people, _spin.named_maps(plan.maps or {}, tables.atlas)
    reasons = _comparable.reasons_left_out(people, plan.covariates)
    reasons = reasons.where(scores.status == OK, scores.status)
    if (rows := (reasons == "").to_numpy()).any():
        reasons[rows] = _comparable.copies(people[rows], tables.same_person[rows]).to_numpy()
    if not (rows := (reasons == "").to_numpy()).any():
        if must_compare:
            raise InputError(f"No scan can be compared: {some(reasons.unique(), 3)}.")
        return _scored(scores, tables, controls, reasons)
    design, compared = Design(tables, rows, {}), list[str]()
    if controls is not None and len(group_labels(people)) > 1:
        compared, skipped = _sort_groups(design, controls, must_compare)
        if compared:  # Otherwise the groups are described.
            reasons[rows] = [skipped.get(group, "") for group in tables.groups[rows]]
            design = design.within((reasons == "").to_numpy())
        if not tables.is_curved and any(
            _comparable.needs_curved_age(Comparison(design, group, controls)) for group in compared
        ):
            tables.is_curved = True
            design = Design(tables, design.rows, {})
    result = replace(
        _scored(scores, tables, controls, reasons),
        adjusted_for=design.adjusted_for,
        **_rescans.rescan_tables(design, scores, controls),
        score_associations=association_table(design, plan.scores),
        summary=_markers.summary_table(design, controls),
        mean_gaps=_markers.mean_gaps(design),
    )
    if controls is None or not compared:
        return result

    def comparing(*, narrow: bool) -> tuple[GroupComparison, list[Comparison]]:
        sampler = Sampler(design, narrow=narrow)
        chosen = [each for group in compared if (each := sampler.compare(group, controls))]
        check_arrangements(chosen)
        found: dict[str, Any] = _regions.regional_tables(chosen)
        if tables.has_regions:
            found["regions"] = _residuals.residual_table(chosen, found["by_region"])
            found |= _residuals.eigenvector_tables(design, chosen)
        if with_calibration:
            found["calibration"] = _markers.calibration_table(chosen)
        found |= sampler.tables(chosen) | _markers.marker_tables(chosen)
        found["pairs"] = _stages.pair_table(sampler, [controls, *plan.stages])
        found["trend"] = _stages.trend_table(sampler, plan.stages)
        found["interactions"] = _stages.interaction_table(chosen)
        found["spins"] = _spin.spin_table(found["by_region"], tables.atlas, maps, plan.random_state)
        return replace(result, **found), chosen

    leading, comparisons = comparing(narrow=plan.ages != "all")
    _comparable.warn_of_weak_design(design, comparisons)
    if any(each.basis == COMMON for each in comparisons):
        return replace(leading, _all_ages=comparing(narrow=False)[0])
    return leading


def _sort_groups(
    design: Design, controls: str, must_compare: bool
) -> tuple[list[str], dict[str, str]]:
    """The groups that can be compared with the controls, and why each other one cannot."""
    plan, others = design.scores.plan, [group for group in design.labels if group != controls]
    found = {group: _comparable.obstacle(Comparison(design, group, controls)) for group in others}
    skipped = {group: reason for group, reason in found.items() if reason}
    if left := [group for group in others if group not in skipped]:
        kept = design.of_people(np.isin(design.groups, [controls, *left]))
        sampler = Sampler(kept, narrow=plan.ages != "all")
        why = f"have a match. {WIDEN}" if plan.match else _UNLIKE_AGES
        for group in left:
            if not sampler.compare(group, controls):
                skipped[group] = f"Too few of the group {group!r} {why}"
    compared = [group for group in others if group not in skipped]
    messages = list(dict.fromkeys(skipped.values()))
    if not others:
        messages = [f"Nobody outside the group {controls!r} has gaps, an age and every covariate."]
    if must_compare and not compared:
        raise InputError(" ".join(messages))
    for message in messages:
        warn(message, ComparisonWarning)
    return compared, skipped


def _scored(
    scores: Scores, tables: ScoreTables, controls: str | None, reasons: pd.Series
) -> GroupComparison:
    """The result before any statistic."""
    table = scores.table().drop(columns=DESCRIBING, errors="ignore").assign(fold=tables.folds)
    wanted = dict.fromkeys([*DESCRIBING, *tables.plan.covariates, *tables.plan.scores])
    known = [name for name in wanted if name in tables.people and name != "age"]
    given = tables.people[known].rename(columns={name: f"{name}_given" for name in table})
    left_out = [*scores.cohort.excluded.to_numpy(), *reasons[reasons != ""].items()]
    return GroupComparison(
        controls,
        scans=table.join(given),
        excluded=pd.DataFrame(map(tuple, left_out), columns=["scan", "reason"]),
        regional_gaps=scores.maps.get(CORRECTED, pd.DataFrame()).copy(),
        regional_atrophy=scores.maps.get(ATROPHY, pd.DataFrame()).copy(),
        simulated=scores.cohort.simulated or scores.fitted.provenance.simulated,
        age_squared=tables.is_curved,
        group_column=scores.cohort.reading["column"].get("group") or "group",
        calibration_note=tables.calibration_note(),
    )
