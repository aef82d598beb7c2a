"""Whether a small model's matrices pick out its training scans, and what concealing them costs.

python benchmarks/concealment.py

The AUC is that of a scan's distance from the span of a matrix's leading vectors, for training scans
against others, at the worst of several ranks. All scans are simulated.
"""

import tempfile
import warnings
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from cohorts import show
from safetensors.numpy import load_file
from sklearn.metrics import roc_auc_score
from tiny import quick, sized

import neurovnn as nv


def worst_aucs(model, trained, others):
    """For each saved array that has a side for the regions."""
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model.safetensors"))
        arrays = load_file(Path(folder, "model.safetensors"))
    known = trained.thickness.to_numpy()
    scans = np.vstack([known, others.thickness.to_numpy()]) - known.mean(axis=0)
    is_new, found = np.arange(len(scans)) >= len(known), {}
    for name, array in arrays.items():
        if array.dtype.kind != "f" or array.ndim < 2 or scans.shape[1] not in array.shape:
            continue
        matrix = np.moveaxis(array.astype(float), array.shape.index(scans.shape[1]), 0)
        vectors = np.linalg.svd(matrix.reshape(len(matrix), -1), full_matrices=False)[0]
        found[name] = max(
            roc_auc_score(is_new, -((x @ vectors[:, :rank]) ** 2).sum(axis=1) / (x**2).sum(axis=1))
            for x in (scans, scans / known.std(axis=0))
            for rank in (5, len(known) // 3, len(known) - 1)
        )
    return pd.Series(found)


def measure(n_people, atlas):
    cohort = nv.simulate_cohort(n_people + sized(300, 20), atlas, 0, patient_share=0)
    chosen = np.arange(len(cohort)) < n_people
    trained, others = cohort.subset(chosen), cohort.subset(~chosen)
    plain = mock.patch("neurovnn.covariance._concealing._ENOUGH_SCANS_PER_REGION", 0)
    for way, context in {"plain": plain, "concealed": nullcontext()}.items():
        with context:
            regressor = quick(nv.VNNRegressor(n_members=1, random_state=0))
            model = nv.BrainAgeModel(regressor, not sized(0, 1), n_folds=sized(5, 2)).fit(trained)
        aucs = worst_aucs(model, trained, others)
        yield {
            "people": n_people,
            "atlas": atlas,
            "way": way,
            "worst AUC": aucs.max(),
            "in": aucs.idxmax(),
            "MAE": model.predict(others)["gap"].abs().mean(),
        }


if __name__ == "__main__":
    warnings.simplefilter("ignore", nv.NeuroVNNWarning)
    cases = sized([(50, "schaefer100"), (100, "schaefer400")], [(30, "desikan")])
    show("Simulated models", pd.DataFrame([row for case in cases for row in measure(*case)]))
