"""Where on the cortex groups differ: the papers' regional residuals, and regional gaps."""

import inspect
from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurovnn.atlas import region_systems
from neurovnn.brainage import Scores
from neurovnn.stats._design import NETWORK, Design
from neurovnn.stats._linear import ALPHA, corrected, stacked

P_CORRECTIONS = ("bonferroni", "fdr")
REGIONS = (
    "group region system gap_difference residual_difference lower upper cohen_d p p_corrected "
    "significant anova_f anova_p anova_p_corrected ancova_f ancova_p flagged members_flagging "
    "n_members thickness_difference thickness_d thickness_p_corrected"
)
SYSTEMS = "group system n_regions difference lower upper cohen_d p p_corrected share"
ALIGNMENT = "group eigenvector variance_share mean sd steady centred_mean centred_sd"
_STEADY = 0.3


def member_residuals(scores: Scores) -> np.ndarray:
    """Contributions less the member's own prediction, shape (n_members, n_scans, n_regions)."""
    method = scores.fitted.regressor.contributions
    if "per_member" in inspect.signature(method).parameters:
        contributions = scores.member_contributions()
    else:
        contributions = scores.contributions().to_numpy()[None]
    return contributions - contributions.mean(axis=-1, keepdims=True)


def region_table(
    design: Design, residuals: np.ndarray, groups: Sequence[str], controls: str, method: str
) -> pd.DataFrame:
    systems = region_systems(design.scores.fitted.atlas)

    def tests(values: np.ndarray) -> pd.DataFrame:
        return _residual_tests(design, design.by_person(values), groups, controls, method)

    table = tests(residuals.mean(axis=0))
    gaps = design.by_person(design.scores.regional_gaps())
    table["gap_difference"] = np.concatenate(
        [design.contrast(gaps, group, controls).estimate for group in groups]
    )
    # A network may read thinning in a region as youth, so its outputs alone can mislead.
    fitted, cohort = design.scores.fitted, design.scores.cohort
    thickness = design.by_person(fitted.scans_as_read.fill(cohort.thickness.to_numpy()))
    effects = [design.contrast(thickness, group, controls) for group in groups]
    plain = pd.concat([e.table("mm").assign(d=e.cohen_d) for e in effects], ignore_index=True)
    table["thickness_difference"], table["thickness_d"] = plain["mm"], plain["d"]
    table["thickness_p_corrected"] = corrected(plain["p"], method)
    table["members_flagging"] = sum(tests(member)["flagged"].astype(int) for member in residuals)
    table["region"] = np.tile(systems.index, len(groups))
    table["system"] = np.tile(systems, len(groups))
    return stacked([table.assign(n_members=len(residuals))], REGIONS)


def _residual_tests(
    design: Design, residuals: np.ndarray, groups: Sequence[str], controls: str, method: str
) -> pd.DataFrame:
    parts = []
    for group in groups:
        # Networks share out a prediction differently, so even the ANOVA is blocked by network.
        anova = design.contrast(residuals, group, controls, [NETWORK])
        ancova = design.contrast(residuals, group, controls)
        parts.append(
            ancova.table("residual_difference").assign(
                group=group,
                cohen_d=ancova.cohen_d,
                larger=anova.estimate > 0,
                anova_f=anova.f,
                anova_p=anova.f_p,
                ancova_f=ancova.f,
                ancova_p=ancova.f_p,
            )
        )
    table = pd.concat(parts, ignore_index=True)
    for name in ("p", "anova_p"):
        table[f"{name}_corrected"] = corrected(table[name], method)
    published = (table["anova_p_corrected"] < ALPHA) & (table["ancova_p"] < ALPHA)
    return table.assign(
        significant=table["p_corrected"] < ALPHA, flagged=published & table["larger"]
    )


def system_means(regional_gaps: pd.DataFrame, systems: pd.Series) -> pd.DataFrame:
    """Scans × networks or lobes."""
    return regional_gaps.T.groupby(systems.to_numpy()).mean().T


def system_table(design: Design, groups: Sequence[str], controls: str, method: str) -> pd.DataFrame:
    systems = region_systems(design.scores.fitted.atlas)
    means = system_means(design.scores.regional_gaps(), systems)
    sizes = systems.value_counts()[means.columns].to_numpy()
    parts = []
    for group in groups:
        effect = design.contrast(design.by_person(means), group, controls)
        parts.append(
            effect.table("difference").assign(
                group=group,
                system=means.columns,
                n_regions=sizes,
                cohen_d=effect.cohen_d,
                share=effect.estimate * sizes / sizes.sum(),
            )
        )
    table = stacked(parts, SYSTEMS)
    return table.assign(p_corrected=corrected(table["p"], method))


def alignment_table(design: Design, residuals: np.ndarray, controls: str) -> pd.DataFrame:
    """How far people's residuals point along each eigenvector of the training covariance."""
    fitted = design.scores.fitted
    covariance = fitted.scans_as_read.covariance
    spread = np.sqrt(covariance.diagonal())  # The networks standardise their inputs.
    values, vectors = (a[..., ::-1] for a in np.linalg.eigh(covariance / np.outer(spread, spread)))

    def alignment(people: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(people, axis=1, keepdims=True)
        return np.abs(people @ vectors) / np.maximum(lengths, 1e-12)

    plain, centred = np.zeros((2, len(design.groups), len(values)))
    for member in residuals:
        people = design.by_person(member)
        plain += alignment(people) / len(residuals)
        centred += alignment(_less_controls(design, people, controls)) / len(residuals)
    parts = []
    for group in np.unique(design.groups):
        rows = design.groups == group
        published, own = pd.DataFrame(plain[rows]), pd.DataFrame(centred[rows])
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
