"""Recognising a scan by its thickness."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some

if TYPE_CHECKING:
    from neurovnn.cohort._cohort import Cohort

_ROWS_AT_ONCE = 256  # Few enough to stay in the processor's cache.


def fingerprints(cohort: "Cohort") -> list[str]:
    """A digest of each scan's thickness. Folds files store these, so they must never change."""
    cohort.check()
    return row_fingerprints(cohort.thickness)


def fixed_order(cohort: "Cohort") -> np.ndarray:
    """The rows in an order that does not depend on the one in which they came."""
    people = cohort.participants
    return np.lexsort([people["participant_id"].to_numpy(str), people["age"], fingerprints(cohort)])


def row_fingerprints(thickness: pd.DataFrame) -> list[str]:
    values, digests = thickness.to_numpy(), []
    for start in range(0, len(values), _ROWS_AT_ONCE):
        microns = np.nan_to_num(values[start : start + _ROWS_AT_ONCE] * 1000).round().astype("<i4")
        digests += [f"scan-{hashlib.sha256(row.tobytes()).hexdigest()[:12]}" for row in microns]
    return digests


def note_copies(thickness: pd.DataFrame, people: Sequence[str], notices: Notices) -> None:
    """Tell of values that were pasted twice, which no check of a single value can see."""
    values = thickness.to_numpy()
    # Copies agree in their first regions too, which spares most scans the digest.
    starts = [row.tobytes() for row in np.nan_to_num(values[:, :8] * 1000).round()]
    counts = Counter(starts)
    rows = [row for row, start in enumerate(starts) if counts[start] > 1]
    alike = thickness.iloc[rows]
    details = {
        scan: (scan, people[row], digest)
        for scan, row, digest in zip(alike.index, rows, row_fingerprints(alike), strict=True)
    }
    notices.add_about(details, _word_twins)

    half = values.shape[1] // 2
    notices.add_listing(
        [
            thickness.index[row]
            for row, scan in enumerate(values)
            if scan[:half].tobytes() == scan[half:].tobytes()
        ],
        "Left and right are identical in {names}. Check that one hemisphere was not exported "
        "twice.",
    )


def _word_twins(scans: list[tuple[object, str, str]]) -> str:
    first: dict[str, tuple[object, str]] = {}
    twins = []
    for scan, person, digest in scans:
        other_scan, other_person = first.setdefault(digest, (scan, person))
        if other_person != person:
            twins.append(f"{other_scan} and {scan}")
    if not twins:
        return ""
    return (
        f"Different people have the very same thickness: {some(twins, 3)}. If a scan stands "
        "under two ids, keep one; otherwise it can be both trained and tested on."
    )
