"""Comparing groups' brain-age gaps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from neurovnn._messages import some, warn
from neurovnn.brainage import (
    CORRECTED,
    OK,
    BrainAgeModel,
    FoldsLike,
    Scores,
    score_held_out,
    tabled_maps,
)
from neurovnn.cohort import (
    Cohort,
    Label,
    check_cohort,
    find_control_label,
    group_labels,
    pool_controls,
)
from neurovnn.exceptions import ComparisonWarning, InputError
from neurovnn.stats import _comparable, _markers, _regions, _rescans, _spin, _stages
from neurovnn.stats._associations import association_table
from neurovnn.stats._design import Comparison, Design, groups_of
from neurovnn.stats._matching import WIDEN
from neurovnn.stats._permutation import warn_of_few_arrangements
from neurovnn.stats._plan import Plan
from neurovnn.stats._result import GroupComparison, empty_own_tables, is_by_scan, with_tables
from neurovnn.stats._samples import COMMON, Sampler
from neurovnn.stats._scored import ScoreTables, own_tables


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

    Differences are adjusted for age, sex and site, and a person counts once however many scans
    they have. If the model was trained on anyone here, each such person is scored by the fold
    network that did not see them, and everyone else by a fold network too.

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
        Groups in order of severity, for the test of a trend.
    match : bool
        Compare each group with controls matched one to one, as `match_controls` does.
    caliper : float, optional
        The most years between matched people.
    ages : {"auto", "common", "all"}
        When the printed and `leading` results keep to the ages that both groups have: if those
        barely overlap, always, or never.
    n_permutations : int, optional
        Adds permutation p-values. The default is none, or 2000 for the "permutation" correction.
    maps : dict, optional
        Named maps for spin tests, each a Series by region or a pair (values, atlas).
    random_state : int, optional
        Seeds permutations, spins and ties in matching.

    Returns
    -------
    GroupComparison
        Tidy DataFrames: `markers`, `contrasts`, `atrophy_regions`, `pairs`, `change` and others.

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
    check_model(model)
    check_cohort("cohort", cohort)
    cohort, controls = pool_controls(cohort, controls)
    people = cohort.participants
    if len(labels := group_labels(people)) < 2:
        raise InputError(
            f"A comparison needs two groups, and the cohort has "
            f"{f'only {labels[0]!r}' if labels else 'none'}. Include patients and controls, and "
            "name their column with --column group=NAME (columns= in Python)."
        )
    label = find_control_label(people, controls)
    options = stages, match, caliper, ages, n_permutations, maps, random_state
    plan = Plan(scores, covariates, p_correction, *options).checked(people)
    result = analyse(
        score_held_out(model, unnamed(cohort), folds, label), label, plan, must_compare=True
    )
    for name, table in result.tables().items():
        if is_by_scan(name):
            table.index = people.index
    return result


def unnamed(cohort: Cohort) -> Cohort:
    """pandas refuses to group by participant_id or session if the index has that name too."""
    index = cohort.thickness.index.to_flat_index().rename(None)
    return cohort.with_parts(cohort.thickness.set_axis(index), cohort.participants.set_axis(index))


def check_model(model: object) -> None:
    if not isinstance(model, BrainAgeModel):
        raise InputError(
            f"model must be a fitted BrainAgeModel, or one from load_model; got "
            f"{type(model).__name__}."
        )


def analyse(
    scores: Scores, controls: str | None, plan: Plan, *, must_compare: bool = False
) -> GroupComparison:
    """Every statistic that these scans allow. Without controls, groups are only described."""
    tables = ScoreTables(scores)
    people, groups = tables.people, groups_of(tables.people)
    _comparable.check_one_group_each(people)
    maps = _spin.named_maps(plan.maps or {}, tables.atlas)
    reasons = _comparable.reasons_left_out(people, groups, plan.covariates)
    reasons = reasons.where(tables.status == OK, tables.status)
    result = _scored(tables, controls, plan, reasons[reasons != ""])
    if not (rows := (reasons == "").to_numpy()).any():
        if must_compare:
            raise InputError(f"No scan can be compared: {some(reasons.unique(), 3)}.")
        return result
    design = Design(tables, rows, groups, plan.covariates)
    compared: list[str] = []
    if controls is not None and len(group_labels(people)) > 1:
        compared, obstacles = _comparable.sort_groups(design, controls)
        _tell_of(obstacles, fatal=must_compare and not compared)
    result = replace(result, adjusted_for=list(design.terms))
    result = with_tables(result, _described(design, controls, plan))
    if controls is None or not compared:
        return result

    sampler = Sampler(design, plan, narrow=False)
    chosen = {group: sampler.compare(group, controls) for group in compared}
    comparisons = [each for each in chosen.values() if each]
    unmatched = [group for group in compared if not chosen[group]]
    obstacles = [f"Too few of the group {group!r} have a match. {WIDEN}" for group in unmatched]
    _tell_of(obstacles, fatal=must_compare and not comparisons)
    if not comparisons:
        return result
    _comparable.warn_of_weak_design(design, comparisons)
    warn_of_few_arrangements(comparisons, plan)
    if tables.has_regions:
        result = replace(result, alignment=_regions.alignment_table(design, controls))
    result = with_tables(result, _compared(sampler, comparisons, plan, maps))
    if plan.match or plan.ages == "all":
        return result
    sampler = Sampler(design, plan, narrow=True)
    if all(sampler.choose(each.group, controls)[1] != COMMON for each in comparisons):
        return result
    comparisons = [sampler.compare(each.group, controls) or each for each in comparisons]
    _comparable.warn_of_few_common_ages([each for each in comparisons if each.basis == COMMON])
    return replace(
        result, common_ages=with_tables(result, _compared(sampler, comparisons, plan, maps))
    )


def _tell_of(obstacles: list[str], *, fatal: bool) -> None:
    if fatal:
        raise InputError(" ".join(obstacles))
    for obstacle in obstacles:
        warn(obstacle, ComparisonWarning)


def _described(design: Design, controls: str | None, plan: Plan) -> dict[str, pd.DataFrame]:
    """The results that rest on everyone. The design gains the mixed models' weights."""
    elapsed = _rescans.elapsed_years(design)
    reliability = _rescans.fit_mixed_models(design, elapsed)
    change = partial(_rescans.yearly_change, design, elapsed, controls)
    return {
        "score_associations": association_table(design, plan.scores),
        "summary": _summary(design, controls),
        "mean_gaps": _markers.mean_gaps(design),
        **own_tables("change", design.scores.markers, change),
        **own_tables("reliability", reliability, reliability.__getitem__),
    }


def _compared(
    sampler: Sampler,
    comparisons: list[Comparison],
    plan: Plan,
    maps: Mapping[str, _spin.RegionalMap],
) -> dict[str, pd.DataFrame]:
    """The results that rest on the people whom `sampler` chooses."""
    return {
        **sampler.tables(comparisons),
        **_markers.marker_tables(comparisons, plan),
        **_regions.regional_tables(comparisons, plan),
        "pairs": _stages.pair_table(sampler, [comparisons[0].reference, *plan.stages]),
        "trend": _stages.trend_table(sampler, plan.stages),
        "interactions": _stages.interaction_table(comparisons),
        "spins": _spin.spin_table(comparisons, maps, plan.random_state),
    }


def _scored(
    scores: ScoreTables, controls: str | None, plan: Plan, reasons: pd.Series
) -> GroupComparison:
    table = scores.table().assign(fold=scores.folds)
    wanted = dict.fromkeys(["group", "sex", "site", "session", *plan.covariates, *plan.scores])
    known = [name for name in wanted if name in scores.people and name != "age"]
    given = scores.people[known].rename(columns={name: f"{name}_given" for name in table})
    whole = {name: each.reindex(columns=scores.atlas.regions) for name, each in scores.maps.items()}
    maps = {m.name: whole[name] for name, m in tabled_maps().items() if name in whole}
    left_out = [*scores.excluded.itertuples(index=False, name=None), *reasons.items()]
    return GroupComparison(
        controls,
        scans=table.join(given),
        excluded=pd.DataFrame(left_out, columns=["scan", "reason"]),
        own_tables=empty_own_tables() | maps,
        simulated=scores.simulated,
        age_squared=scores.is_curved,
    )


def _summary(design: Design, controls: str | None) -> pd.DataFrame:
    gaps = design.by_person(design.scores.gaps[CORRECTED])
    people = pd.DataFrame(
        {"group": design.groups, "scans": design.n_scans, "age": design.ages, "gap": gaps}
    )
    table = people.groupby("group", as_index=False).agg(
        n_people=("scans", "size"),
        n_scans=("scans", "sum"),
        mean_age=("age", "mean"),
        sd_age=("age", "std"),
        mean_corrected_gap=("gap", "mean"),
        sd_corrected_gap=("gap", "std"),
    )
    return table.sort_values("group", key=lambda g: g != controls, kind="stable", ignore_index=True)
