"""Recognising a scan by its thickness."""

import hashlib

import numpy as np

from neurovnn.cohort._cohort import Cohort


def fingerprints(cohort: Cohort) -> list[str]:
    """A digest of each scan's thickness, which finds it again under any id."""
    microns = np.nan_to_num(cohort.thickness.to_numpy() * 1000).round().astype("<i4")
    return [f"scan-{hashlib.sha256(row.tobytes()).hexdigest()[:12]}" for row in microns]
