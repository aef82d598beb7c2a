"""Where on the cortex groups differ: the atrophy map, and the papers' regional residuals."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from neurovnn.atlas import region_systems
from neurovnn.brainage import CORRECTED, THICKNESS, tabled_maps
from neurovnn.stats._design import NETWORK, Comparison, Design
from neurovnn.stats._linear import ALPHA, corrected, stacked
from neurovnn.stats._permutation import permutation_p
from neurovnn.stats._plan import Plan
from neurovnn.stats._scored import own_tables

REGIONS = (
    "group region system difference lower upper cohen_d p p_corrected significant "
    "p_permutation p_max"
)
RESIDUALS = (
    "group region system gap_difference residual_difference lower upper cohen_d p p_corrected "
    "significant anova_f anova_p anova_p_corrected ancova_f ancova_p flagged members_flagging "
    "n_members thickness_difference thickness_d thickness_p_corrected p_permutation p_max"
)
SYSTEMS = (
    "group system n_regions difference lower upper cohen_d p p_corrected share p_permutation p_max"
)
ALIGNMENT = "group eigenvector variance_share mean sd steady centred_mean centred_sd"
_STEADY = 0.3


def regional_tables(comparisons: Sequence[Comparison], plan: Plan) -> dict[str, pd.DataFrame]:
    """The tests by region and by system, of each map that the model gives."""
    scores = comparisons[0].design.scores
    systems = region_systems(scores.atlas)[scores.shown]
    places = {
        "region": np.tile(systems.index, len(comparisons)),
        "system": np.tile(systems, len(comparisons)),
    }

    def by_region(marker: str) -> pd.DataFrame:
        if tabled_maps()[marker].shows_thinning:
            tests = _tests(comparisons, scores.maps[marker], marker, plan)
            return stacked([tests.assign(**places)], REGIONS)
        return stacked([_residual_table(comparisons, plan).assign(**places)], RESIDUALS)

    by_system = own_tables("systems", scores.maps, partial(_system_table, comparisons, plan))
    return own_tables("regions", scores.maps, by_region) | by_system


def _tests(
    comparisons: Sequence[Comparison], values: np.ndarray | pd.DataFrame, marker: str, plan: Plan
) -> pd.DataFrame:
    """One family of tests: a row for each group and each column of `values`."""
    parts = []
    for comparison in comparisons:
        effect = comparison.effect(values, marker)
        own, family = permutation_p(comparison, values, marker, plan)
        parts.append(
            effect.table("difference").assign(
                group=comparison.group,
                cohen_d=effect.cohen_d,
                p_permutation=own,
                p_max=np.minimum(family * len(comparisons), 1),
            )
        )
    table = pd.concat(parts, ignore_index=True)
    by_permutation = plan.p_correction == "permutation"
    adjusted = table["p_max"] if by_permutation else corrected(table["p"], plan.p_correction)
    return table.assign(p_corrected=adjusted, significant=adjusted < ALPHA)


def _residual_table(comparisons: Sequence[Comparison], plan: Plan) -> pd.DataFrame:
    scores = comparisons[0].design.scores
    residuals = scores.mean_residuals()
    method = "fdr" if plan.p_correction == "fdr" else "bonferroni"
    table = _tests(comparisons, residuals, CORRECTED, plan)
    members = [_published_rule(comparisons, member, method) for member in scores.residuals()]
    # A network may read thinning in a region as youth, so its outputs alone can mislead.
    thickness = _tests(comparisons, scores.maps[THICKNESS], THICKNESS, plan)
    return table.join(_published_rule(comparisons, residuals, method)).assign(
        residual_difference=table["difference"],
        gap_difference=np.concatenate(
            [c.effect(scores.maps[CORRECTED]).estimate for c in comparisons]
        ),
        members_flagging=sum(member["flagged"].astype(int) for member in members),
        n_members=len(members),
        thickness_difference=thickness["difference"],
        thickness_d=thickness["cohen_d"],
        thickness_p_corrected=thickness["p_corrected"],
    )


def _published_rule(
    comparisons: Sequence[Comparison], residuals: np.ndarray, method: str
) -> pd.DataFrame:
    parts = []
    for comparison in comparisons:
        # Networks share out a prediction differently, so even the ANOVA is blocked by network.
        anova, ancova = comparison.effect(residuals, terms=[NETWORK]), comparison.effect(residuals)
        columns = {
            "larger": anova.estimate > 0,
            "anova_f": anova.f,
            "anova_p": anova.f_p,
            "ancova_f": ancova.f,
            "ancova_p": ancova.f_p,
        }
        parts.append(pd.DataFrame(columns))
    table = pd.concat(parts, ignore_index=True)
    table["anova_p_corrected"] = corrected(table["anova_p"], method)
    published = (table["anova_p_corrected"] < ALPHA) & (table["ancova_p"] < ALPHA)
    return table.assign(flagged=published & table["larger"])


def system_means(regional_gaps: pd.DataFrame, systems: pd.Series) -> pd.DataFrame:
    """Scans × networks or lobes."""
    by_system = regional_gaps.T.groupby(systems.reindex(regional_gaps.columns).to_numpy())
    return by_system.mean().T


def _system_table(comparisons: Sequence[Comparison], plan: Plan, marker: str) -> pd.DataFrame:
    scores = comparisons[0].design.scores
    systems = region_systems(scores.atlas)[scores.shown]
    means = system_means(scores.maps[marker], systems)
    table = _tests(comparisons, means, marker, plan)
    table["system"] = np.tile(means.columns, len(comparisons))
    table["n_regions"] = table["system"].map(systems.value_counts())
    table["share"] = table["difference"] * table["n_regions"] / len(systems)
    return stacked([table], SYSTEMS)


def alignment_table(design: Design, controls: str) -> pd.DataFrame:
    """How far people's residuals point along each eigenvector of the training correlation."""
    values, vectors = (a[..., ::-1] for a in np.linalg.eigh(design.scores.training_correlation()))

    def alignment(people: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(people, axis=1, keepdims=True)
        return np.abs(people @ vectors) / np.maximum(lengths, 1e-12)

    plain, centred = np.zeros((2, len(design.groups), len(values)))
    count = 0
    for member in design.scores.residuals():
        people, count = design.by_person(member), count + 1
        plain += alignment(people)
        centred += alignment(_less_controls(design, people, controls))
    parts = []
    for group in design.labels:
        rows = design.groups == group
        published, own = pd.DataFrame(plain[rows] / count), pd.DataFrame(centred[rows] / count)
        columns = {
            "group": group,
            "eigenvector": np.arange(len(values)) + 1,
            "variance_share": values / values.sum(),
            "mean": published.mean(),
            "sd": published.std(),
            "steady": published.std() < _STEADY * published.mean(),
            "centred_mean": own.mean(),
            "centred_sd": own.std(),
        }
        parts.append(pd.DataFrame(columns))
    return stacked(parts, ALIGNMENT)


def _less_controls(design: Design, residuals: np.ndarray, controls: str) -> np.ndarray:
    """Remove what each network gives every control: with region biases, most of a residual."""
    centred = residuals.copy()
    for fold in np.unique(design.folds):
        rows = design.folds == fold
        reference = rows & (design.groups == controls)
        centred[rows] -= residuals[reference if reference.sum() > 1 else rows].mean(axis=0)
    return centred
