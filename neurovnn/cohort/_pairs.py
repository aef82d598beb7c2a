"""Whether two cohorts hold the same scans on different atlases."""

import numpy as np

from neurovnn._messages import some
from neurovnn.cohort._cohort import Cohort
from neurovnn.exceptions import InputError

_LEAST_AGREEMENT = 0.5


def check_same_scans(first: Cohort, second: Cohort) -> None:
    """Refuse two cohorts, in the same order, whose rows are not pairs."""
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
