"""Comparing groups' brain-age gaps."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy import stats

from neurovnn._messages import check_choice, warn
from neurovnn.brainage import DESCRIBING, BrainAgeModel, FoldsLike, Scores, score_held_out
from neurovnn.cohort import Cohort, Label, check_cohort, find_control_label, group_labels
from neurovnn.exceptions import ComparisonWarning, InputError
from neurovnn.stats import _comparable, _regions, _rescans
from neurovnn.stats._associations import association_table
from neurovnn.stats._design import EVERYONE, Design, as_numbers, checked_columns
from neurovnn.stats._linear import ALPHA, corrected, stacked

_CONTRASTS = (
    "group n_people n_controls difference lower upper se df cohen_d d_lower d_upper p p_corrected"
)


@dataclass(frozen=True, repr=False, eq=False)
class GroupComparison:
    """What `compare_groups` found. A table that does not apply is empty.

    Differences are in years of corrected gap, a group less the controls. `lower` and `upper` are
    95 % confidence limits, not corrected for multiple tests. docs/groups.md lists the columns.

    Attributes
    ----------
    controls : str
        The controls' label.
    adjusted_for : list of str
    scans : DataFrame
        `predict`'s columns as the statistics saw them, with covariates and the scoring `fold`.
    excluded : DataFrame
        The `scan` and the `reason` for each scan that is in no statistic.
    summary : DataFrame
        Each group's size, age and unadjusted gap.
    contrasts : DataFrame
        Each group's adjusted difference, effect size and Holm-corrected p.
    associations : DataFrame
        The gap's slope on each clinical score, within each group.
    change, reliability : DataFrame
        From people with several scans: the gap's yearly change, and its test-retest ICC.
    regions : DataFrame
        Each region's tests of the regional residual.
    systems : DataFrame
        The difference in regional gaps by Yeo network or lobe.
    alignment : DataFrame
        The residuals' alignment with each eigenvector of the training covariance.
    regional_gaps : DataFrame
        Scans × regions. A row's mean is its `corrected_gap` in `scans`.
    """

    controls: str | None
    scans: pd.DataFrame
    excluded: pd.DataFrame
    adjusted_for: list[str] = field(default_factory=list)
    summary: pd.DataFrame = field(default_factory=pd.DataFrame)
    contrasts: pd.DataFrame = field(default_factory=pd.DataFrame)
    associations: pd.DataFrame = field(default_factory=pd.DataFrame)
    change: pd.DataFrame = field(default_factory=pd.DataFrame)
    reliability: pd.DataFrame = field(default_factory=pd.DataFrame)
    regions: pd.DataFrame = field(default_factory=lambda: stacked([], _regions.REGIONS))
    systems: pd.DataFrame = field(default_factory=lambda: stacked([], _regions.SYSTEMS))
    alignment: pd.DataFrame = field(default_factory=lambda: stacked([], _regions.ALIGNMENT))
    regional_gaps: pd.DataFrame = field(default_factory=pd.DataFrame)
    simulated: bool = False

    def __repr__(self) -> str:
        lines = [
            f"{'Simulated data. ' * self.simulated}Corrected gap against {self.controls!r}, "
            f"adjusted for {', '.join(self.adjusted_for) or 'nothing'}:"
        ]
        for row in self.contrasts.itertuples():
            lines.append(
                f"  {row.group} ({row.n_people} people): {row.difference:+.2f} years (95 % CI "
                f"{row.lower:+.2f} to {row.upper:+.2f}), d {row.cohen_d:.2f}, corrected p "
                f"{row.p_corrected:.2g}"
            )
            if len(regions := self.regions[self.regions["group"] == row.group]):
                lines[-1] += f"; {regions['significant'].sum()} of {len(regions)} regions differ"
        return "\n".join(lines)


def compare_groups(
    model: BrainAgeModel,
    cohort: Cohort,
    controls: Label | None = None,
    folds: FoldsLike | None = None,
    *,
    scores: str | Sequence[str] = (),
    covariates: str | Sequence[str] = (),
    p_correction: str = "bonferroni",
) -> GroupComparison:
    """Compare each group's corrected gap with the controls', overall and region by region.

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
        Columns of `cohort.participants` to relate to the gap, within each group.
    covariates : str or list of str
        Further columns to adjust for. Scans that lack one are left out.
    p_correction : {"bonferroni", "fdr"}
        Over all regions and groups. "fdr" is Benjamini and Hochberg's.

    Returns
    -------
    GroupComparison
        Tidy DataFrames: `contrasts`, `regions`, `systems`, `associations`, `change` and others.

    Raises
    ------
    InputError
        If no group can be compared with the controls, as when they share no site.
    """
    check_model(model)
    check_cohort("cohort", cohort)
    people = cohort.participants
    if len(labels := group_labels(people)) < 2:
        raise InputError(
            f"A comparison needs two groups, and the cohort has "
            f"{f'only {labels[0]!r}' if labels else 'none'}. Include patients and controls, and "
            "name their column with --column group=NAME (columns= in Python)."
        )
    label = find_control_label(people, controls)
    plan = Plan.checked(people, scores, covariates, p_correction)
    result = analyse(
        score_held_out(model, unnamed(cohort), folds, label), label, plan, must_compare=True
    )
    for table in (result.scans, result.regional_gaps):
        if len(table):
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


@dataclass(frozen=True)
class Plan:
    scores: list[str]
    covariates: list[str]
    p_correction: str

    @classmethod
    def checked(
        cls,
        people: pd.DataFrame,
        scores: str | Sequence[str],
        covariates: str | Sequence[str],
        p_correction: str,
    ) -> "Plan":
        check_choice("p_correction", p_correction, _regions.P_CORRECTIONS)
        names = checked_columns("scores", scores, people)
        for name in names:
            as_numbers(people[name])
        return cls(names, checked_columns("covariates", covariates, people), p_correction)


def analyse(
    scores: Scores, controls: str | None, plan: Plan, *, must_compare: bool = False
) -> GroupComparison:
    """Every statistic that these scans allow. Without controls, groups are only described."""
    people, labels = scores.cohort.participants, group_labels(scores.cohort.participants)
    _comparable.check_one_group_each(people)
    groups = np.full(len(people), EVERYONE, dtype=object)
    if labels:
        groups = people["group"].astype(object).map(str, na_action="ignore").to_numpy(dtype=object)
    reasons = _comparable.reasons_left_out(people, groups, plan.covariates)
    result = _scored(scores, controls, plan, reasons[reasons != ""])
    if not (rows := (reasons == "").to_numpy()).any():
        if must_compare:
            raise InputError("No scan has an age, a group and every covariate. Give them.")
        return result
    design = Design(scores, rows, groups, plan.covariates)
    compared: list[str] = []
    if controls is not None and len(labels) > 1:
        compared, obstacles = _comparable.sort_groups(design, controls)
        if must_compare and not compared:
            raise InputError(" ".join(obstacles))
        for obstacle in obstacles:
            warn(obstacle, ComparisonWarning)
    _comparable.warn_of_calibration_controls(scores, controls)

    elapsed = _rescans.elapsed_years(design)
    design.weights, reliability = _rescans.fit_mixed_model(design, elapsed)
    result = replace(
        result,
        adjusted_for=list(design.terms),
        summary=_summary(design, controls),
        associations=association_table(design, plan.scores),
        change=_rescans.yearly_change(design, elapsed, controls),
        reliability=reliability,
    )
    if controls is None or not compared:
        return result
    _comparable.warn_of_weak_design(design, compared, controls)
    result = replace(result, contrasts=_contrasts(design, compared, controls))
    if not scores.fitted.has_regions:
        return result
    residuals = _regions.member_residuals(scores)
    return replace(
        result,
        regions=_regions.region_table(design, residuals, compared, controls, plan.p_correction),
        systems=_regions.system_table(design, compared, controls, plan.p_correction),
        alignment=_regions.alignment_table(design, residuals, controls),
    )


def _scored(
    scores: Scores, controls: str | None, plan: Plan, reasons: pd.Series
) -> GroupComparison:
    cohort, table = scores.cohort, scores.table().drop(columns=DESCRIBING, errors="ignore")
    # Columns that release 1 had keep their places.
    table, later = table.loc[:, :"outlier"].assign(fold=scores.folds), table.loc[:, "atrophy_gap":]
    wanted = dict.fromkeys(["group", "sex", "site", "session", *plan.covariates, *plan.scores])
    known = [name for name in wanted if name in cohort.participants and name != "age"]
    given = cohort.participants[known].rename(
        columns={name: f"{name}_given" for name in [*table, *later]}
    )
    left_out = [*cohort.excluded.itertuples(index=False, name=None), *reasons.items()]
    return GroupComparison(
        controls,
        scans=table.join(given).join(later),
        excluded=pd.DataFrame(left_out, columns=["scan", "reason"]),
        regional_gaps=scores.regional_gaps() if scores.fitted.has_regions else pd.DataFrame(),
        simulated=cohort.simulated or scores.fitted.provenance.simulated,
    )


def _summary(design: Design, controls: str | None) -> pd.DataFrame:
    gaps = design.by_person(design.scores.corrected_gaps)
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


def _contrasts(design: Design, groups: Sequence[str], controls: str) -> pd.DataFrame:
    gaps, parts = design.by_person(design.scores.corrected_gaps), []
    for group in groups:
        effect = design.contrast(gaps, group, controls)
        d = effect.cohen_d
        d_error = np.hypot(effect.error / effect.residual_sd, d / np.sqrt(2 * effect.residual_df))
        margin = stats.t.isf(ALPHA / 2, effect.df) * d_error
        parts.append(
            effect.table("difference").assign(
                group=group,
                n_people=(design.groups == group).sum(),
                n_controls=(design.groups == controls).sum(),
                se=effect.error,
                df=effect.df,
                cohen_d=d,
                d_lower=d - margin,
                d_upper=d + margin,
            )
        )
    table = stacked(parts, _CONTRASTS)
    return table.assign(p_corrected=corrected(table["p"], "holm"))
