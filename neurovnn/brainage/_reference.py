"""Making a bundled model: one that is meant for scanners that it never saw."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from neurovnn.brainage._deviations import require_norms
from neurovnn.brainage._fitting import fit_model
from neurovnn.brainage._folds import directory, scan_keys, site_keys
from neurovnn.brainage._folds_file import KnownFolds
from neurovnn.brainage._loading import reference_file
from neurovnn.brainage._model import BrainAgeModel
from neurovnn.brainage._parts import Settings
from neurovnn.brainage._scanners import SCANNERS_FILE, scanners_table
from neurovnn.cohort import Cohort


def write_reference(
    model: BrainAgeModel,
    controls: Cohort,
    public: Sequence[Cohort],
    words: dict[str, str],
    folder: Path,
) -> pd.DataFrame:
    """Fit `model` by whole sites, write it under `folder`, and give its out-of-fold results.

    Each `public` scan is afterwards scored by the fold that left its site out.
    `words` holds the model's credit and caveat.
    """
    settings = Settings(model.correction, model.n_folds, model.random_state, True, model.volumes)
    fitted, out_of_fold, _ = fit_model(
        [controls], model.regressor, model.atrophy, settings, for_anywhere=True
    )
    folds = out_of_fold.groupby("site")["fold"].first()
    keys, assigned = [site_keys(folds.index)], [folds.to_numpy()]
    for cohort in public:
        own = cohort.participants["site"].map(folds)
        keys.append(scan_keys(cohort)[own.notna()])
        assigned.append(own.dropna().to_numpy(int))
    fitted = replace(
        fitted,
        provenance=replace(fitted.provenance, bundled=True, site_median_mae=None, **words),  # type: ignore[arg-type]
        public_scans=directory(np.concatenate(keys), np.concatenate(assigned)),
    )
    path = folder / reference_file(model.volumes)
    path.parent.mkdir(exist_ok=True)
    BrainAgeModel.from_parts(fitted, KnownFolds()).save(path, overwrite=True)
    if model.volumes:
        table = scanners_table(require_norms(fitted).thickness[0])
        np.savez(folder / SCANNERS_FILE, allow_pickle=False, **table)
    return out_of_fold
