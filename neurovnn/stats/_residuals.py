"""What the age network used, as Sihag et al. (2023) test it: residuals, and their eigenvectors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurovnn.brainage import CORRECTED, THICKNESS
from neurovnn.stats._design import NETWORK, Comparison, Design
from neurovnn.stats._linear import ALPHA, corrected, stacked
from neurovnn.stats._regions import effects, family_of_tests

RESIDUALS = (
    "group region system gap_difference residual_difference lower upper cohen_d p p_corrected "
    "significant anova_f anova_p anova_p_corrected ancova_f ancova_p flagged members_flagging "
    "n_members thickness_difference thickness_d thickness_p_corrected p_permutation p_max"
)
ALIGNMENT = (
    "group eigenvector variance_share mean sd steady centred_mean centred_sd "
    "difference lower upper d p p_corrected"
)
_STEADY = 0.3


def residual_table(comparisons: Sequence[Comparison], by_region: pd.DataFrame) -> pd.DataFrame:
    scores = comparisons[0].design.scores
    table = family_of_tests(comparisons, scores.mean_residuals, CORRECTED)
    rule = _published_rule(comparisons, scores.mean_residuals)
    table = table.join(rule).set_index(["group", "region"])
    flags = [_published_rule(comparisons, member)["flagged"] for member in scores.residuals()]
    maps = by_region.set_index(["marker", "group", "region"]).sort_index()
    # A network may read thinning in a region as youth, so its outputs alone can mislead.
    gaps, thickness = maps.loc[CORRECTED], maps.loc[THICKNESS]
    table = table.rename(columns={"difference": "residual_difference", "d": "cohen_d"}).assign(
        system=gaps["system"],
        gap_difference=gaps["difference"],
        members_flagging=np.sum(flags, axis=0),
        n_members=len(flags),
        thickness_difference=thickness["difference"],
        thickness_d=-thickness["d"],
        thickness_p_corrected=thickness["p_corrected"],
    )
    return stacked([table.reset_index()], RESIDUALS)


def _published_rule(comparisons: Sequence[Comparison], residuals: pd.DataFrame) -> pd.DataFrame:
    method = "fdr" if comparisons[0].design.scores.plan.p_correction == "fdr" else "bonferroni"
    # Networks share out a prediction differently, so even the ANOVA is blocked by network.
    anova, ancova = (
        pd.concat([effects(c, residuals, CORRECTED, terms) for c in comparisons], ignore_index=True)
        for terms in ([NETWORK], None)
    )
    table = pd.DataFrame({"anova_f": anova["f"], "anova_p": anova["f_p"], "ancova_f": ancova["f"]})
    table = table.assign(ancova_p=ancova["f_p"], anova_p_corrected=corrected(anova["f_p"], method))
    published = (table["anova_p_corrected"] < ALPHA) & (table["ancova_p"] < ALPHA)
    return table.assign(flagged=published & (anova["difference"] > 0))


def eigenvector_tables(
    design: Design, comparisons: Sequence[Comparison]
) -> dict[str, pd.DataFrame]:
    """How people's residuals lie along each eigenvector of the training correlation."""
    values, vectors = (a[..., ::-1] for a in np.linalg.eigh(design.scores.training_correlation()))
    vectors = vectors * np.where(vectors.sum(axis=0) < 0, -1, 1)
    numbers = np.arange(len(values)) + 1
    signed = pd.DataFrame(design.scores.mean_residuals.to_numpy() @ vectors, columns=numbers)
    tests = family_of_tests(comparisons, signed, CORRECTED).set_index(["group", "region"])
    cosines = _cosines(design, vectors, comparisons[0].reference)
    table = cosines.join(tests, ["group", "eigenvector"])
    table["variance_share"] = (values / values.sum())[table["eigenvector"] - 1]
    own = pd.DataFrame(design.by_person(signed), columns=numbers).add_prefix("eigenvector_")
    return {"alignment": stacked([table], ALIGNMENT), "projections": design.people().join(own)}


def _cosines(design: Design, vectors: np.ndarray, controls: str) -> pd.DataFrame:
    """Each group's mean and SD of people's absolute cosines, which are means over the members."""
    sums, count = np.zeros((2, len(design.groups), len(vectors))), 0
    for people in map(design.by_person, design.scores.residuals()):
        # One at a time, for a large cohort's memory peaks here.
        for total, own in zip(
            sums, (people, _less_controls(design, people, controls)), strict=True
        ):
            total += np.abs(own @ vectors) / np.linalg.norm(own, axis=1, keepdims=True).clip(1e-12)
        count += 1
    parts = []
    for group in design.labels:
        plain, centred = map(pd.DataFrame, sums[:, design.groups == group] / count)
        part = pd.DataFrame({"group": group, "mean": plain.mean(), "sd": plain.std()})
        part["eigenvector"], part["steady"] = part.index + 1, part["sd"] < _STEADY * part["mean"]
        parts.append(part.assign(centred_mean=centred.mean(), centred_sd=centred.std()))
    return pd.concat(parts, ignore_index=True)


def _less_controls(design: Design, residuals: np.ndarray, controls: str) -> np.ndarray:
    """Remove what each network gives every control: with region biases, most of a residual."""
    centred = residuals.copy()
    for fold in np.unique(design.folds):
        rows = design.folds == fold
        reference = rows & (design.groups == controls)
        centred[rows] -= residuals[reference if reference.sum() > 1 else rows].mean(axis=0)
    return centred
