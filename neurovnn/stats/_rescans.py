"""People with several scans: the mixed model, reliability and yearly change."""

import warnings

import numpy as np
import pandas as pd
from scipy import linalg, stats
from statsmodels.regression.mixed_linear_model import MixedLM

from neurovnn._messages import counted, some, warn
from neurovnn.exceptions import ComparisonWarning, SessionAgeWarning
from neurovnn.stats._design import Design, labels_of
from neurovnn.stats._linear import ALPHA, corrected, partial_effect, stacked

_FEWEST_RESCANNED = 5
_RELIABILITY = "n_people n_rescanned icc lower upper between_sd within_sd"
_CHANGE = (
    "group n_people years_followed yearly_change lower upper p "
    "difference difference_lower difference_upper difference_p difference_p_corrected"
)


def elapsed_years(design: Design) -> np.ndarray:
    """Each scan's age less the mean of that person's at that site; 0 where it tells no time."""
    scans, ids = design.scans, design.scans["participant_id"].to_numpy()
    table = pd.DataFrame({"id": ids, "age": scans["age"].to_numpy()})
    table["site"], table["session"] = labels_of(scans, "site"), labels_of(scans, "session")
    people = table.groupby("id")
    if "session" in scans and scans["session"].notna().any():
        shared = table.groupby(["id", "age"])["session"].nunique().groupby("id").max() > 1
    else:
        shared = (people.size() > 1) & (people["age"].nunique() == 1)
    if shared.any():
        warn(
            f"Sessions share one age for {counted(int(shared.sum()), 'participant')} "
            f"({some(shared.index[shared])}), so they give no yearly change. Give the age at each "
            "session with --sessions (sessions= in Python).",
            SessionAgeWarning,
        )
    moved = (people["site"].nunique() > 1) & (people["age"].nunique() > 1)
    if moved.any():
        warn(
            f"Scanned at more than one site: {some(moved.index[moved])}. Only change between "
            "scans at the same site counts towards the yearly change.",
            ComparisonWarning,
        )
    elapsed = table["age"] - table.groupby(["id", "site"])["age"].transform("mean")
    return np.where(table["id"].map(shared) | (elapsed.abs() < 1e-9), 0, elapsed)


def fit_mixed_model(design: Design, elapsed: np.ndarray) -> tuple[np.ndarray, pd.DataFrame]:
    """Fit a random intercept per person by REML; return people's weights and the reliability.

    Time is centred within each person, so least squares on people's means with these weights
    gives exactly the mixed model's group differences.
    """
    counts, gaps = design.n_scans, design.scores.corrected_gaps[design.rows]
    equal, n_rescanned = np.ones(len(counts)), int((counts > 1).sum())
    between = linalg.orth(design.matrix())
    slopes = [elapsed * (design.groups == g)[design.person] for g in np.unique(design.groups)]
    within = linalg.orth(np.column_stack(slopes))
    between_df = len(counts) - between.shape[1]
    within_df = len(gaps) - len(counts) - within.shape[1]
    if n_rescanned < _FEWEST_RESCANNED or min(between_df, within_df) < 2:
        if n_rescanned:
            warn(
                f"Too few people have several scans for a mixed model: {n_rescanned}. Each "
                "person's scans are averaged.",
                ComparisonWarning,
            )
        return equal, stacked([], _RELIABILITY)
    means = design.by_person(design.scores.corrected_gaps)
    if np.allclose(gaps, means[design.person], atol=1e-6):
        warn(
            "Each person's scans have the same gap, so they look like copies, and count as one.",
            ComparisonWarning,
        )
        return equal, stacked([], _RELIABILITY)
    with warnings.catch_warnings(action="ignore"):  # Of the Hessian, which is not used.
        fixed = np.hstack([between[design.person], within])
        fit = MixedLM(gaps, fixed, design.person).fit(method="powell", ftol=1e-10)
    if not fit.converged:
        warn(
            "The mixed model did not converge, so there is no reliability to report, and each "
            "person's scans are averaged.",
            ComparisonWarning,
        )
        return equal, stacked([], _RELIABILITY)
    person_variance, scan_variance = float(np.asarray(fit.cov_re)[0, 0]), float(fit.scale)

    # The interval of a one-way ANOVA, with its usual mean count for unequal numbers of scans.
    count = (len(gaps) - (counts**2).sum() / len(gaps)) / (len(counts) - 1)
    ratio = 1 + count * person_variance / scan_variance
    limits = ratio / stats.f.isf([ALPHA / 2, 1 - ALPHA / 2], between_df, within_df)
    lower, upper = np.maximum((limits - 1) / (limits + count - 1), 0)
    icc = person_variance / (person_variance + scan_variance)
    row = len(counts), n_rescanned, icc, lower, upper, person_variance**0.5, scan_variance**0.5
    weights = 1 / (person_variance + scan_variance / counts)
    return weights, pd.DataFrame([row], columns=_RELIABILITY.split())


def yearly_change(design: Design, elapsed: np.ndarray, controls: str | None) -> pd.DataFrame:
    """Each group's slope within people, as in the mixed model, and its excess over the controls'.

    Errors come from how people's own slopes vary, which a random intercept alone would ignore.
    """
    gaps = design.scores.corrected_gaps[design.rows]
    weights = np.bincount(design.person, elapsed**2)
    followed = weights > 0
    slopes = np.bincount(design.person, elapsed * gaps) / np.where(followed, weights, 1)
    times = pd.Series(elapsed).groupby(design.person)
    spans = (times.max() - times.min()).to_numpy()
    has_controls = (followed & (design.groups == controls)).sum() >= _FEWEST_RESCANNED
    parts = []
    for group in np.unique(design.groups[followed]):
        members = design.groups == group
        rows = followed & members
        count = int(rows.sum())
        effect = partial_effect(slopes[rows], np.ones(count), np.zeros((count, 1)), weights[rows])
        if effect is None or count < _FEWEST_RESCANNED:
            warn(
                f"Too few people in the group {group!r} were followed over time for a yearly "
                f"change: {count}.",
                ComparisonWarning,
            )
            continue
        part = effect.table("yearly_change")
        if has_controls and controls is not None and group != controls:
            others = design.matrix(but=(group, controls))[followed]
            excess = partial_effect(
                slopes[followed], members[followed] * 1.0, others, weights[followed]
            )
            if excess is not None:
                table = excess.table("").add_prefix("difference_")
                part = part.join(table.rename(columns={"difference_": "difference"}))
        parts.append(part.assign(group=group, n_people=count, years_followed=spans[rows].mean()))
    table = stacked(parts, _CHANGE)
    return table.assign(difference_p_corrected=corrected(table["difference_p"], "holm"))
