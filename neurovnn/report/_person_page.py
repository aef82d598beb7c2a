"""The sections of one person's page. They name nobody else."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from neurovnn.brainage import MARKERS, NO_FOLD, OK, Scores, known_gaps
from neurovnn.cohort import Cohort
from neurovnn.plotting import draw_centiles, plot_intervals
from neurovnn.report._blocks import Block, Blocks, Chart, Table, file_only
from neurovnn.report._person_map import PersonMap, measured_blocks, why_no_map
from neurovnn.report._words import headed, interval, number
from neurovnn.stats import by_scan


def with_text_names(cohort: Cohort) -> Cohort:
    """A scan that is named by a tuple, as in a MultiIndex, could not be looked up by its name."""
    names = cohort.thickness.index.map(lambda n: "_".join(map(str, n)) if type(n) is tuple else n)
    return cohort.with_parts(cohort.thickness.set_axis(names), cohort.participants.set_axis(names))


def person_outline(scores: Scores, change: Iterable[Block]) -> dict[str, Iterable[Block]]:
    scans = scores.table().assign(fold=scores.folds).sort_values("age", kind="stable")
    given = scans[scans["status"] == OK]
    aged = given.index[given["age"].notna()]
    absent = [f"{r.scan} was left out: {r.reason}" for r in scores.cohort.excluded.itertuples()]
    for scan, why in scans["status"].drop(given.index).items():
        absent.append(f"{scan} gets no age, gap, centile or map. {why[0].upper()}{why[1:]}.")
    measured = measured_blocks(scores, scans.index.drop(aged))
    if given.empty:
        table = file_only("scans", "Each scan's status.", by_scan(scans))
        return {"Summary": [*absent, *measured, table], "Change within a person": change}
    regions = PersonMap(scores, aged) if len(aged) and not why_no_map(scores) else None
    return {
        "Summary": _summary(scores, given, aged, regions),
        "Predicted age": _ages(scores, scans, absent),
        "Change within a person": change,
        "Regions": regions.details() if regions else [],
        "Measured thickness": measured,
    }


def _summary(
    scores: Scores, scans: pd.DataFrame, aged: pd.Index, regions: PersonMap | None
) -> Blocks:
    scan, fitted = aged[-1] if len(aged) else scans.index[-1], scores.fitted
    row, latest = scans.loc[scan], ", the latest scan" * (len(scans) > 1 and len(aged) > 0)
    by_site = fitted.provenance.site_median_mae
    answers = {
        "How old does the cortex look?": (
            f"{scan}{latest}: predicted age {number(row['predicted_age'], 1)} years (90 % interval "
            f"for age {interval(row['lower'], row['upper'], 1)}). In training, predictions were "
            f"off by {fitted.provenance.mae:.1f} years on average, and guessing the median age by "
            f"{fitted.provenance.median_age_mae:.1f}"
            + ("." if by_site is None else f", or by {by_site:.1f} with each site's own.")
        ),
        "Is that unusual?": _against_controls(scores, row),
    }
    if len(aged):
        answers["Where?"] = regions.answer() if regions else str(why_no_map(scores))
    yield answers
    yield from regions.charts() if regions else []
    if len(aged) and fitted.norms is not None:
        caption = "The gaps on the centile charts of controls, over the ages of the training set."
        yield Chart("centiles", caption, draw_centiles(scores, list(scores.gaps)[::-1]))


def _against_controls(scores: Scores, row: pd.Series) -> str:
    if np.isnan(row["age"]):
        return "No age was given, so there is no gap."
    parts = []
    for gap in reversed(scores.gaps):
        text = f"the {MARKERS[gap].words} is {number(row[gap], 1, sign=True)} {MARKERS[gap].unit}"
        known = not np.isnan(centile := row[known_gaps()[gap].centile])
        parts.append(f"{text} (centile {_centile(centile)})" if known else text)
    scale = "Nine in ten controls of that age lie between centiles 5 and 95; higher is older."
    if scores.fitted.norms is None:
        spread = scores.fitted.provenance.corrected_gap_sd
        scale = f"In controls it has an SD of {spread:.1f} years, and most lie within two SDs."
    return f"At age {number(row['age'], 1)}, {', and '.join(parts)}. {scale}"


def _centile(value: float) -> str:
    return "> 99" if value > 99 else "< 1" if value < 1 else number(value, 0)


def _ages(scores: Scores, scans: pd.DataFrame, absent: list[str]) -> Blocks:
    texts, given = list(absent), (scans["status"] == OK).to_numpy()
    if (scores.folds != NO_FOLD).any():
        texts.append(
            "This person, a relative or their site is in the training set, so the values come "
            "from the fold's network that did not see them."
        )
    yield from filter(None, [texts])
    yield Chart("predicted_age", "Predicted age and its interval.", plot_intervals(scans[given]))
    table, worded, headings = by_scan(scans), by_scan(scans), {}
    for gap in reversed(scores.gaps):
        headings[gap] = MARKERS[gap].label
        if scores.fitted.norms is not None:
            centile = known_gaps()[gap].centile
            headings[centile] = f"Centile of {MARKERS[gap].words}"
            worded[centile] = table[centile].map(_centile)
    columns = f"scan age predicted_age lower {' '.join(headings)} calibrated"
    shown = headed(worded[given], columns, lower="90 % interval", **headings)
    yield Table("scans", "In years.", table, shown)
