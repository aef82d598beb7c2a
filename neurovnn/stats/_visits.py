"""When each scan was taken. Change within a person and a group's yearly change both rest on it."""

import numpy as np

from neurovnn.brainage import Scores, scored_alike
from neurovnn.people import pipelines_in, scan_times, visit_order
from neurovnn.stats._values import labels_of

_WHOLE_YEARS_APART = 1.05
_NO_AGE = "this scan or the first has no age"
_NO_INTERVAL = "one age stands for both scans: give each its own age, or a scan_date column"
DISAGREES = "the ages and the dates or times give different intervals: mend one of them"


class Visits:
    """Each scan against the person's `first`, which is a position. `order` sorts them in time.

    `years` since the first is NaN where there is a `fault`, and `scanner` numbers the sites and
    pipelines. `scores` has each scan at the first age plus those years and, unless the scanner
    `moved`, under the first scan's calibration.
    """

    def __init__(self, scores: Scores) -> None:
        people, ages = scores.cohort.participants, scores.ages
        table = people[["participant_id", "age"]].reset_index(drop=True)
        table["time"] = scan_times(people).to_numpy()
        table["visit"] = [visit_order(each) for each in people.get("session", [None] * len(people))]
        table["name"] = [visit_order(str(each)) for each in people.index]
        person = table.groupby("participant_id")
        stands_still = person["age"].transform("nunique") < 2
        is_whole = (table["age"].fillna(0) % 1 == 0).groupby(person.ngroup()).transform("all")
        by_clock = (is_whole | stands_still) & (person["time"].transform("count") > 1)
        by_clock &= person["time"].transform("count") >= person["age"].transform("count")
        # A date that is the same at different ages is the person's, not the visit's.
        by_clock &= stands_still | (person["time"].transform("nunique") > 1)
        table["time"] = table["time"].where(by_clock, table["age"])
        table["order"] = table["time"].where(person["time"].transform("count") > 1)
        ordered = table.sort_values(["participant_id", "order", "visit", "name"]).reset_index()
        self.order, own = ordered["index"].to_numpy(), np.arange(len(people))
        leads = ordered.groupby("participant_id")["index"].first()
        self.first = first = table["participant_id"].map(leads).to_numpy(dtype=int)

        years, older = (table[name] - table[name].to_numpy()[first] for name in ("time", "age"))
        # Where hardly anybody grows older, the age is the first visit's, and tells no interval.
        is_later = (first != own) & ~by_clock & older.notna()
        faults = {
            _NO_AGE: years.isna() | np.isnan(ages[first]),
            _NO_INTERVAL: stands_still & ~by_clock & (stands_still[is_later].mean() >= 0.9),
            DISAGREES: ~stands_still & ((years - older).abs() > _WHOLE_YEARS_APART),
        }
        self.fault = np.select(list(faults.values()), list(faults), "")
        self.years = np.where(self.fault == "", years, np.nan)

        scanners = pipelines_in(people).assign(site=labels_of(people, "site"))
        self.scanner = scanners.groupby(list(scanners.columns), dropna=False).ngroup().to_numpy()
        self.moved = self.scanner != self.scanner[first]
        timed = np.where(self.fault == "", ages[first] + years, ages)
        self.scores = scored_alike(scores, timed, np.where(self.moved, own, first))
