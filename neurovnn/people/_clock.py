"""When each of a person's scans was made, more exactly than whole years of age tell."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from neurovnn._messages import warn
from neurovnn.exceptions import DataWarning
from neurovnn.people._cells import as_label
from neurovnn.people._ids import session_key
from neurovnn.people._visit_ages import elapsed_years
from neurovnn.people._words import best_first, means

_DATES = ("%Y-%m-%d", "%Y%m%d", "%d-%b-%Y", "%d-%m-%Y", "%m-%d-%Y", "%d-%m-%y", "%m-%d-%y")


def scan_times(people: pd.DataFrame) -> pd.Series:
    """Years since any fixed moment of each person's, from dates or a column of times, or NaN."""
    times, ids = pd.Series(np.nan, people.index), people["participant_id"].to_numpy()
    for each in _clocks(people):
        # One person's times all come from one column, in which they vary if they do in any.
        is_better = each.groupby(ids).transform("nunique") > times.groupby(ids).transform("nunique")
        times = times.mask(is_better, each)
    return times


def _clocks(people: pd.DataFrame) -> Iterator[pd.Series]:
    columns = best_first("scan date", people.columns)
    for at in columns + [at for at, name in enumerate(people.columns) if name == "session"]:
        texts = people.iloc[:, at].astype(object).map(as_label).astype("string").str.casefold()
        texts = texts.str.replace(r"^ses-|[ t]\d\d?:.*", "", regex=True)
        texts = texts.str.replace("[/. ]", "-", regex=True)
        fits = texts.str.fullmatch(r"(19|20)\d{6}|\w+-\w+-\d+").fillna(False)
        read = [pd.to_datetime(texts.where(fits), format=f, errors="coerce") for f in _DATES]
        best = [each for each in read if each.count() == max(map(pd.Series.count, read))]
        if best[0].count() <= texts.count() / 2:
            continue
        if best[0].equals(best[-1]):
            yield (best[0] - pd.Timestamp(2000, 1, 1)).dt.days / 365.25
        else:
            warn(
                f"The dates in {texts.name} could have the day or the month first, so they are "
                "not used. Write them as 2021-03-04.",
                DataWarning,
            )
    visits = [session_key(str(each)) for each in people.get("session", people.index)]
    if (years := elapsed_years(people, people["participant_id"], visits)) is not None:
        yield years


def visit_order(session: object) -> str:
    """Sorts a baseline before session 2, and that before session 10 and a follow-up."""
    key = session_key(session) or ""
    stage = 0 if means("first visit", key) else 2 if means("later visit", key) else 1
    return f"{stage}{re.sub(r'[0-9]+', lambda digits: digits[0].zfill(20), key)}"
