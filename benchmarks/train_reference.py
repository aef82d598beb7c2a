"""Fit the bundled reference model on IXI again, and replace its file.

neurovnn fetch ixi && python benchmarks/train_reference.py [ixi=FOLDER]

Its age networks, VNNRegressor(n_members=10, random_state=0) of release 0.1, are kept as they are,
so that the ages it predicts never change. Everything else is fitted around them.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from cohorts import load
from tiny import TINY, quick

import neurovnn as nv
from neurovnn import brainage

CAVEAT = (
    "The reference model knows only FreeSurfer thickness of IXI's healthy adults, and is untested "
    "on real CAT12 data."
)
CREDIT = (
    "Trained on the IXI dataset (https://brain-development.org/ixi-dataset/), with thickness "
    "tables by the PCNtoolkit authors. This model is shared under its terms, CC BY-SA 3.0."
)


class AlreadyTrained:
    """In place of training, finds the network that was trained on exactly these scans."""

    def __init__(self, networks):
        self.networks = networks

    def fit(self, X, y):
        means = X.mean(axis=0)
        found = [each for each in self.networks if np.abs(each.mean_ - means).max() < 1e-9]
        if not found:
            sys.exit("These are not the scans and folds that the reference model was trained on.")
        self.network = found[0]

    def predict(self, X):
        return self.network.predict(X)

    def contributions(self, X):
        return self.network.contributions(X)


def refitted(model, cohort):
    kept = AlreadyTrained([each.regressor for each in model.fitted.networks])
    monotone = nv.MonotoneVNNRegressor(n_members=5, device="cpu", random_state=0)
    fitted = nv.BrainAgeModel(kept, quick(monotone), n_folds=model.n_folds).fit(cohort).fitted
    fitted = replace(
        fitted,
        networks=tuple(replace(each, regressor=each.regressor.network) for each in fitted.networks),
        provenance=replace(fitted.provenance, caveat=CAVEAT, credit=CREDIT, bundled=True),
    )
    return nv.BrainAgeModel.from_parts(fitted, brainage.KnownFolds())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        if TINY:
            cohort, folder = load("ixi"), Path(scratch)
            model = quick(nv.BrainAgeModel()).fit(cohort)
        else:
            cohort = nv.load_cohort(sys.argv[1] if len(sys.argv) > 1 else "ixi")
            model, folder = nv.load_model("reference"), Path(brainage.__file__).parent
        model = refitted(model, cohort)
        model.save(folder / "reference.safetensors", overwrite=True)
    print(model.info()["training"]["mae"], "years out of fold")
