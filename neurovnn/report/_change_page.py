"""The section on change within people, for a cohort's page and for one person's."""

from neurovnn.brainage import MARKERS, OK, Scores, known_gaps
from neurovnn.plotting import draw_trajectories
from neurovnn.report._blocks import Block, Chart, Items, Section, Table, file_only, headed
from neurovnn.stats import CHANGE_LIMIT, Change, by_scan, change_columns, change_of

_TITLE = "Change within a person"
_MEANING = (
    "Each later scan is set against the person's first. A gap that stays the same is ageing at the "
    "usual pace. The z-score sets the change against that of other, unrelated controls, in a "
    "regression on the interval and on the first gap, which allows for measurement noise and "
    f"regression to the mean. One control in twenty lies above {CHANGE_LIMIT:.3f}, which is faster "
    f"ageing, and one below −{CHANGE_LIMIT:.3f}."
)


def change_section(scores: Scores, controls: str | None) -> Section:
    if scores.cohort.participants["participant_id"].is_unique:
        return Section(_TITLE, [])
    change = change_of(scores, controls)
    blocks: list[Block] = [_MEANING, *_trajectories(change)]
    if len(summary := change.summary()):
        shown = headed(
            summary,
            " ".join(summary.columns),
            mean_years="Years apart",
            mean_change="Mean change (years)",
            n_scored="With a z-score",
            n_above="Faster",
            n_below="Slower",
        )
        caption = "Each person's last scan. Faster and slower count those beyond the limits."
        blocks.append(Table(None, caption, summary, shown))
    caption = "Every later scan's change and z-scores."
    return Section(_TITLE, [*blocks, file_only("change_scores", caption, by_scan(change.scans))])


def own_change_section(change: Change) -> Section:
    table, headings = by_scan(change.scans), dict[str, str]()
    for gap in reversed(known_gaps()):
        words = MARKERS[gap].words
        labels = f"Change in {words}", f"Z-score of {words}"
        pairs = zip(change_columns(gap), labels, strict=True)
        headings |= {column: label for column, label in pairs if table[column].count()}
    shown = headed(table, f"scan years {' '.join(headings)}", years="Years after", **headings)
    reasons = [f"{row.scan}: {row.status}." for row in table.itertuples() if row.status != OK]
    blocks: list[Block] = [_MEANING, *_trajectories(change), *([Items(reasons)] * bool(reasons))]
    return Section(_TITLE, [*blocks, Table("change_scores", "In years.", table, shown)])


def _trajectories(change: Change) -> list[Block]:
    caption = "Change since the first scan. A line is a person."
    return [Chart("trajectories", caption, draw_trajectories(change))] if change.gaps else []
