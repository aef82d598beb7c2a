"""How often the intervals hold controls' ages."""

import pandas as pd

from neurovnn._messages import some, warn
from neurovnn.exceptions import CoverageWarning

POOR_COVERAGE, FEWEST_TO_JUDGE = 0.8, 10


def decade_name(age: float) -> str:
    start = age // 10 * 10
    return f"{start:.0f}-{start + 9:.0f}"


def coverage_table(scored: pd.DataFrame) -> pd.DataFrame:
    """Coverage of controls overall, by decade of age and by site, from `predict`'s columns."""
    scored = scored[scored["age"].notna()].reset_index(drop=True)
    scored = scored.assign(
        covered=scored["age"].between(scored["lower"], scored["upper"]),
        width=scored["upper"] - scored["lower"],
    )
    decades = scored.groupby(scored["age"] // 10 * 10)
    parts = [("all", "all", scored)]
    parts += [("age", decade_name(start), part) for start, part in decades]
    if "site" in scored:
        parts += [("site", site, part) for site, part in scored.groupby("site")]
    rows = [
        (by, level, part["participant_id"].nunique(), part["covered"].mean(), part["width"].mean())
        for by, level, part in parts
    ]
    return pd.DataFrame(rows, columns=["by", "level", "n_people", "coverage", "mean_width"])


def warn_of_poor_coverage(table: pd.DataFrame) -> None:
    poor = table[(table["coverage"] < POOR_COVERAGE) & (table["n_people"] >= FEWEST_TO_JUDGE)]
    if len(poor):
        places = [
            ("overall" if row.by == "all" else f"{row.by} {row.level}")
            + f" ({int(100 * row.coverage)}%)"
            for row in poor.itertuples()
        ]
        warn(
            f"The 90 % intervals cover under 80 % of controls: {some(places, 8)}. Do not rely on "
            "them there.",
            CoverageWarning,
        )
