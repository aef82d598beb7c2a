"""The section on change within people, for a cohort's page and for one person's."""

from neurovnn.brainage import MARKERS, OK, Scores, known_gaps
from neurovnn.plotting import draw_trajectories
from neurovnn.report._blocks import Blocks, Chart, Table, file_only
from neurovnn.report._words import headed
from neurovnn.stats import CHANGE_LIMIT, Change, by_scan, change_columns, change_of

_SUMMARY = {
    "mean_years": "Years apart",
    "mean_change": "Mean change (years)",
    "n_scored": "With a z-score",
    "n_above": "Faster",
    "n_below": "Slower",
}
_MEANING = (
    "Each later scan is set against the person's first. A gap that stays the same is ageing at the "
    "usual pace. The z-score sets the change against that of other, unrelated controls, in a "
    "regression on the interval and on the first gap, which allows for measurement noise and "
    f"regression to the mean. One control in twenty lies above {CHANGE_LIMIT:.3f}, which is faster "
    f"ageing, and one below −{CHANGE_LIMIT:.3f}."
)


def change_blocks(scores: Scores, controls: str | None) -> Blocks:
    if scores.cohort.participants["participant_id"].is_unique:
        return
    yield from _opening(change := change_of(scores, controls))
    if len(summary := change.summary()):
        caption = "Each person's last scan. Faster and slower count those beyond the limits."
        yield Table(None, caption, headed(summary, " ".join(summary.columns), **_SUMMARY))
    caption = "Every later scan's change and z-scores."
    yield file_only("change_scores", caption, by_scan(change.scans))


def own_change_blocks(change: Change) -> Blocks:
    yield from _opening(change)
    table, headings = by_scan(change.scans), dict[str, str]()
    for gap in reversed(known_gaps()):
        words = MARKERS[gap].words
        labels = f"Change in {words}", f"Z-score of {words}"
        pairs = zip(change_columns(gap), labels, strict=True)
        headings |= {column: label for column, label in pairs if table[column].count()}
    shown = headed(table, f"scan years {' '.join(headings)}", years="Years after", **headings)
    if reasons := [f"{row.scan}: {row.status}." for row in table.itertuples() if row.status != OK]:
        yield reasons
    yield Table("change_scores", "In years.", table, shown)


def _opening(change: Change) -> Blocks:
    yield _MEANING
    if change.gaps:
        caption = "Change since the first scan. A line is a person."
        yield Chart("trajectories", caption, draw_trajectories(change))
