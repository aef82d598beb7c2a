"""What the age network used, as Sihag et al. (2023) test it: residuals, and their eigenvectors."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from neurovnn.brainage import CORRECTED, THICKNESS
from neurovnn.stats._design import NETWORK, Comparison, Design
from neurovnn.stats._linear import ALPHA, corrected, stacked
from neurovnn.stats._plan import Plan
from neurovnn.stats._regions import effects, family_of_tests

RESIDUALS = (
    "group region system gap_difference residual_difference lower upper cohen_d p p_corrected "
    "significant anova_f anova_p anova_p_corrected ancova_f ancova_p flagged members_flagging "
    "n_members thickness_difference thickness_d thickness_p_corrected p_permutation p_max"
)
_TESTED = "difference lower upper d p p_corrected"
ALIGNMENT = f"group eigenvector variance_share mean sd steady centred_mean centred_sd {_TESTED}"
_STEADY = 0.3


def residual_table(
    comparisons: Sequence[Comparison], by_region: pd.DataFrame, plan: Plan
) -> pd.DataFrame:
    scores = comparisons[0].design.scores
    residuals, method = (
        scores.mean_residuals(),
        "fdr" if plan.p_correction == "fdr" else "bonferroni",
    )
    table = family_of_tests(comparisons, residuals, CORRECTED, plan)
    members = [_published_rule(comparisons, member, method) for member in scores.residuals()]
    table = table.join(_published_rule(comparisons, residuals, method)).set_index(
        ["group", "region"]
    )
    maps = by_region.set_index(["marker", "group", "region"]).sort_index()
    # A network may read thinning in a region as youth, so its outputs alone can mislead.
    gaps, thickness = maps.loc[CORRECTED], maps.loc[THICKNESS]
    table = table.rename(columns={"difference": "residual_difference", "d": "cohen_d"}).assign(
        system=gaps["system"],
        gap_difference=gaps["difference"],
        members_flagging=np.sum([member["flagged"] for member in members], axis=0),
        n_members=len(members),
        thickness_difference=thickness["difference"],
        thickness_d=-thickness["d"],
        thickness_p_corrected=thickness["p_corrected"],
    )
    return stacked([table.reset_index()], RESIDUALS)


def _published_rule(
    comparisons: Sequence[Comparison], residuals: pd.DataFrame, method: str
) -> pd.DataFrame:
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
    design: Design, comparisons: Sequence[Comparison], plan: Plan
) -> dict[str, pd.DataFrame]:
    """How people's residuals lie along each eigenvector of the training correlation."""
    values, vectors = (a[..., ::-1] for a in np.linalg.eigh(design.scores.training_correlation()))
    vectors = vectors * np.where(vectors.sum(axis=0) < 0, -1, 1)
    numbers = np.arange(len(values)) + 1
    signed = pd.DataFrame(design.scores.mean_residuals().to_numpy() @ vectors, columns=numbers)
    tests = family_of_tests(comparisons, signed, CORRECTED, plan)
    tests = tests.set_index(["group", "region"])[_TESTED.split()]
    table = _cosines(design, vectors, comparisons[0].reference)
    table["variance_share"] = (values / values.sum())[table["eigenvector"] - 1]
    people = pd.DataFrame({"participant_id": design.ids, "group": design.groups})
    own = pd.DataFrame(design.by_person(signed), columns=numbers).add_prefix("eigenvector_")
    return {
        "alignment": stacked([table.join(tests, on=["group", "eigenvector"])], ALIGNMENT),
        "projections": people.join(own),
    }


def _cosines(design: Design, vectors: np.ndarray, controls: str) -> pd.DataFrame:
    def cosines(people: np.ndarray) -> np.ndarray:
        lengths = np.linalg.norm(people, axis=1, keepdims=True)
        return np.abs(people @ vectors) / np.maximum(lengths, 1e-12)

    plain, centred = np.zeros((2, len(design.groups), len(vectors)))
    count, parts = 0, []
    for member in design.scores.residuals():
        people, count = design.by_person(member), count + 1
        plain += cosines(people)
        centred += cosines(_less_controls(design, people, controls))
    for group in design.labels:
        rows = design.groups == group
        published, own = pd.DataFrame(plain[rows] / count), pd.DataFrame(centred[rows] / count)
        columns = {
            "group": group,
            "eigenvector": np.arange(len(vectors)) + 1,
            "mean": published.mean(),
            "sd": published.std(),
            "steady": published.std() < _STEADY * published.mean(),
            "centred_mean": own.mean(),
            "centred_sd": own.std(),
        }
        parts.append(pd.DataFrame(columns))
    return pd.concat(parts, ignore_index=True)


def _less_controls(design: Design, residuals: np.ndarray, controls: str) -> np.ndarray:
    """Remove what each network gives every control: with region biases, most of a residual."""
    centred = residuals.copy()
    for fold in np.unique(design.folds):
        rows = design.folds == fold
        reference = rows & (design.groups == controls)
        centred[rows] -= residuals[reference if reference.sum() > 1 else rows].mean(axis=0)
    return centred
