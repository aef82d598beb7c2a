"""People with several scans: the mixed model, reliability and yearly change."""

import numpy as np
import pandas as pd
from scipy import linalg, optimize, stats

from neurovnn._messages import counted, some, warn
from neurovnn.brainage import CORRECTED, MARKERS, Scores
from neurovnn.exceptions import ComparisonWarning, SessionAgeWarning
from neurovnn.stats._design import Design
from neurovnn.stats._linear import ALPHA, corrected, mean_effect, partial_effect, stacked
from neurovnn.stats._values import labels_of
from neurovnn.stats._visits import DISAGREES, Visits

_LOG_RATIOS = np.arange(-18.0, 31, 3)
_FEWEST_RESCANNED = 5
RELIABILITY = "marker n_people n_rescanned icc lower upper between_sd within_sd"
CHANGE = (
    "marker group n_people years_followed yearly_change lower upper p "
    "difference difference_lower difference_upper difference_p difference_p_corrected"
)


def rescan_tables(design: Design, scores: Scores, controls: str | None) -> dict[str, pd.DataFrame]:
    """The design also gains the mixed models' weights."""
    if design.n_scans.max() == 1:
        return {}
    visits = Visits(scores)
    elapsed, markers = _elapsed_years(design, visits), visits.scores.markers
    retest = stacked(_fit_mixed_models(design, elapsed, markers), RELIABILITY)
    changes = [_yearly_change(design, elapsed, controls, *each) for each in markers.items()]
    return {"retest": retest, "yearly_change": stacked(changes, CHANGE)}


def _elapsed_years(design: Design, visits: Visits) -> np.ndarray:
    """Each scan's age less the mean of that person's at that site; 0 where it tells no time."""
    scans, ids = design.scans, design.scans["participant_id"].to_numpy()
    table = pd.DataFrame({"id": ids, "age": visits.scores.ages[design.rows]})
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
            "session with --sessions (sessions= in Python), or a scan_date column.",
            SessionAgeWarning,
        )
    if len(unsure := np.unique(ids[visits.fault[design.rows] == DISAGREES])):
        warn(f"No yearly change comes from {some(unsure)}: {DISAGREES}.", SessionAgeWarning)
        shared[unsure] = True
    moved = (people["site"].nunique() > 1) & (people["age"].nunique() > 1)
    if moved.any():
        warn(
            f"Scanned at more than one site: {some(moved.index[moved])}. Only change between "
            "scans at the same site counts towards the yearly change.",
            ComparisonWarning,
        )
    elapsed = table["age"] - table.groupby(["id", "site"])["age"].transform("mean")
    return np.where(table["id"].map(shared) | (elapsed.abs() < 1e-9), 0, elapsed)


def _fit_mixed_models(
    design: Design, elapsed: np.ndarray, markers: dict[str, np.ndarray]
) -> list[pd.DataFrame]:
    """Fit each marker a random intercept per person; set the weights, and return reliabilities.

    Time is centred within each person, so least squares on people's means with these weights
    gives exactly the mixed model's group differences.
    """
    counts, n_rescanned = design.n_scans, int((design.n_scans > 1).sum())
    between = linalg.orth(design.matrix(), rcond=1e-9)
    slopes = [elapsed * (design.groups == group)[design.person] for group in design.labels]
    within = linalg.orth(np.column_stack(slopes))
    between_df = len(counts) - between.shape[1]
    within_df = counts.sum() - len(counts) - within.shape[1]
    if n_rescanned < _FEWEST_RESCANNED or min(between_df, within_df) < 2:
        warn(
            f"Too few people have several scans for a mixed model: {n_rescanned}. Each "
            "person's scans are averaged.",
            ComparisonWarning,
        )
        return []
    tables, failed = [], []
    for marker, values in markers.items():
        means = design.by_person(values)
        departures = values[design.rows] - means[design.person]
        if marker == CORRECTED and np.abs(departures).max() < 1e-4:
            why = "Each person's scans have the same gap, so they look like copies"
            warn(f"{why}, and count as one.", ComparisonWarning)
            return []
        squares = float(((departures - within @ (within.T @ departures)) ** 2).sum())
        fit = _reml(means, counts, between, squares, between_df + within_df)
        if fit is None:
            failed.append(MARKERS[marker].words)
        else:
            design.variance_ratios[marker] = fit[0]
            tables.append(_reliability(counts, *fit, (between_df, within_df)).assign(marker=marker))
    if failed:
        warn(
            f"The mixed model did not converge ({some(failed)}), so there is no reliability to "
            "report, and each person's scans are averaged.",
            ComparisonWarning,
        )
    return tables


def _reml(
    means: np.ndarray, counts: np.ndarray, between: np.ndarray, within_squares: float, df: int
) -> tuple[float, float] | None:
    """The variance between people over that between scans, and the latter; None on failure.

    Given their ratio the rest has a closed form, so the search is along one line.
    """

    def profile(log_ratio: float) -> tuple[float, float]:
        weights = 1 / (np.exp(log_ratio) + 1 / counts)
        gram = between.T * weights @ between
        residuals = means - between @ np.linalg.solve(gram, between.T @ (weights * means))
        squares = max(within_squares + weights @ residuals**2, 1e-300)
        deviance = df * np.log(squares) - np.log(weights).sum() + np.linalg.slogdet(gram)[1]
        return deviance, squares / df

    best = int(np.argmin([profile(each)[0] for each in _LOG_RATIOS]))
    if best == len(_LOG_RATIOS) - 1:  # The likelihood rises without end as scans come to agree.
        return None
    bounds = _LOG_RATIOS[max(best - 1, 0)], _LOG_RATIOS[best + 1]
    found = optimize.minimize_scalar(lambda each: profile(each)[0], bounds=bounds)
    return (float(np.exp(found.x)), profile(found.x)[1]) if found.success else None


def _reliability(
    counts: np.ndarray, ratio: float, scan_variance: float, df: tuple[int, int]
) -> pd.DataFrame:
    # The interval of a one-way ANOVA, with its usual mean count for unequal numbers of scans.
    count = (counts.sum() - (counts**2).sum() / counts.sum()) / (len(counts) - 1)
    limits = (1 + count * ratio) / stats.f.isf([ALPHA / 2, 1 - ALPHA / 2], *df)
    lower, upper = np.maximum((limits - 1) / (limits + count - 1), 0)
    spreads = np.sqrt([ratio * scan_variance, scan_variance])
    row = len(counts), int((counts > 1).sum()), ratio / (1 + ratio), lower, upper, *spreads
    return pd.DataFrame([row], columns=RELIABILITY.split()[1:])


def _yearly_change(
    design: Design, elapsed: np.ndarray, controls: str | None, marker: str, values: np.ndarray
) -> pd.DataFrame:
    """Each group's slope within people, as in the mixed model, and its excess over the controls'.

    Errors come from how people's own slopes vary, which a random intercept alone would ignore.
    """
    weights = np.bincount(design.person, elapsed**2)
    followed, families = weights > 0, design.families
    sums = np.bincount(design.person, elapsed * values[design.rows])
    slopes = sums / np.where(followed, weights, 1)
    times = pd.Series(elapsed).groupby(design.person)
    spans = (times.max() - times.min()).to_numpy()
    has_controls = (followed & (design.groups == controls)).sum() >= _FEWEST_RESCANNED
    parts = []
    for group in np.unique(design.groups[followed]):
        rows = followed & (design.groups == group)
        count, effect = int(rows.sum()), mean_effect(slopes[rows], weights[rows], families[rows])
        if effect is None or count < _FEWEST_RESCANNED:
            if marker == CORRECTED:  # Once is enough.
                why = f"Too few people in the group {group!r} were followed over time"
                warn(f"{why} for a yearly change: {count}.", ComparisonWarning)
            continue
        shares = np.zeros(len(design.rows))
        shares[design.rows] = elapsed * rows[design.person] / weights[rows].sum()
        error = np.hypot(effect.error, design.scores.calibration_error(marker, shares))
        part = effect._replace(error=error).table("yearly_change")
        if has_controls and controls is not None and group != controls:
            model = slopes, rows * 1.0, design.matrix(but=(group, controls)), weights, families
            if excess := partial_effect(*(each[followed] for each in model)):
                table = excess.table("").add_prefix("difference_")
                part = part.join(table.rename(columns={"difference_": "difference"}))
        parts.append(part.assign(group=group, n_people=count, years_followed=spans[rows].mean()))
    table = stacked(parts, CHANGE).assign(marker=marker)
    return table.assign(difference_p_corrected=corrected(table["difference_p"], "holm"))
