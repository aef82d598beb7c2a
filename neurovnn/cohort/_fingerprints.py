"""Recognising a scan by its thickness."""

import hashlib
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, some
from neurovnn.exceptions import InputError

if TYPE_CHECKING:
    from neurovnn.cohort._cohort import Cohort

_ROWS_AT_ONCE = 256  # Few enough to stay in the processor's cache.
_LEAST_AGREEMENT = 0.5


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


def check_same_scans(first: "Cohort", second: "Cohort") -> None:
    """Refuse two cohorts on different atlases, in the same order, whose rows are not pairs."""
    ours, theirs = first.participants, second.participants
    faults = {
        "ages": (ours["age"] - theirs["age"]).abs() > 1,
        "participant ids": ours["participant_id"] != theirs["participant_id"],
    }
    both = f"The scans on {first.atlas.name} and on {second.atlas.name}"
    for what, apart in faults.items():
        if apart.any():
            raise InputError(
                f"{both} have different {what} for {some(ours.index[apart])}. They must be the "
                "same scans, under the same names."
            )
    means = [each.thickness.mean(axis=1).to_numpy() for each in (first, second)]
    if len(ours) > 2 and (r := np.corrcoef(means)[0, 1]) < _LEAST_AGREEMENT:
        raise InputError(
            f"{both} are not pairs: their mean thickness agrees at only r = {r:.2f}. Check that "
            "each scan has the same name in both."
        )


def note_copies(thickness: pd.DataFrame, people: pd.Series, notices: Notices) -> None:
    """Tell of values that were pasted twice, which no check of a single value can see."""
    values = thickness.to_numpy()
    # Copies agree in their first regions too, which spares most scans the digest.
    is_alike = pd.DataFrame(np.nan_to_num(values[:, :8] * 1000).round()).duplicated(keep=False)
    alike, whose = thickness[is_alike.to_numpy()], people[is_alike.to_numpy()]
    details = zip(alike.index, whose, row_fingerprints(alike), strict=True)
    notices.add_about({each[0]: each for each in details}, _word_twins)

    half = values.shape[1] // 2
    notices.add_listing(
        thickness.index[[scan[:half].tobytes() == scan[half:].tobytes() for scan in values]],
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
