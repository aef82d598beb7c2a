"""What a person's page warns of. It words the model's judgement of each scan, and adds none."""

import warnings

import numpy as np
import pandas as pd

from neurovnn._messages import Notices, counted
from neurovnn.brainage import NO_FOLD, OK, BrainAgeModel, Scores
from neurovnn.cohort import Cohort, clusters, fingerprints
from neurovnn.exceptions import DataWarning


def person_doubts(scores: Scores) -> list[str]:
    """What must be read before the first map: a new scanner or a bad scan can look like disease."""
    given = scores.status == OK
    doubts = {
        "A scan gets no numbers.": ~given,
        "The model is not calibrated to this scanner.": given & scores.doubted,
        "A scan is unlike the training scans, and may be faulty.": given & scores.outliers,
    }
    return [text for text, rows in doubts.items() if rows.any()]


def person_cautions(model: BrainAgeModel, scores: Scores, everyone: Cohort) -> list[str]:
    """What a cohort's warnings leave to the table of scans, and loading said of these scans."""
    cohort, table, given = scores.cohort, scores.table(), scores.status == OK
    # Notices that are not tied to this person's scans may name other people.
    general = Notices.without(cohort.notices, set(table.index))
    texts = [text for text in cohort.notices if text not in general]
    texts += [
        f"{scan} is a copy, or nearly, of a scan under another id. Check whose it is."
        for scan in table.index[_are_copies(model, cohort, everyone)]
    ]
    # The model takes a scan with no site for one of its own scanner's, if it knows just one.
    assumed = scores.places.trained | (scores.calibrated & bool(model.fitted.calibration))
    unnamed = table.get("site", pd.Series(np.nan, table.index)).isna().to_numpy()
    texts += [
        f"{scan} names no site, so it was taken to come from the scanner of the model's own "
        "controls. If it does not, name its site with --site, and the page will allow for that."
        for scan in table.index[given & assumed & unnamed & (scores.folds == NO_FOLD)]
    ]
    where = np.select(
        [scores.outliers, scores.doubted], ["for such a scan", "at this scanner"], "at this age"
    )
    for at in np.flatnonzero(given):
        scan, imputed = table.index[at], table["n_imputed"].iloc[at]
        if imputed:
            texts.append(f"{scan} lacks {counted(imputed, 'region')}, which the model filled in.")
        if not scores.trusted[at]:
            texts.append(
                f"The interval of {scan} is not marked as trusted, since intervals have not been "
                f"seen to hold {where[at]}."
            )
    return texts


def _are_copies(model: BrainAgeModel, person: Cohort, everyone: Cohort) -> np.ndarray:
    """Whether each scan stands under another id too, in the cohort or in the training set."""
    own, ids = person.participants["participant_id"].iloc[0], everyone.participants.participant_id
    taken = set(np.array(fingerprints(everyone))[(ids != own).to_numpy()])
    if (trained := model.folds_) is not None and len(trained):
        taken |= set(trained["fingerprint"][trained["participant_id"].astype(str) != own])
    # Each of the person's scans stands alone, so that only the copied one joins somebody else.
    is_own = (ids == own).to_numpy()
    apart = pd.DataFrame({"participant_id": np.where(is_own, np.cumsum(is_own), 0)})
    with warnings.catch_warnings(action="ignore", category=DataWarning):  # It names the other.
        joined = clusters(apart, everyone.thickness.to_numpy())
    own_rows = everyone.thickness.index.get_indexer(person.thickness.index)
    return np.isin(fingerprints(person), list(taken)) | np.isin(joined[own_rows], joined[~is_own])
