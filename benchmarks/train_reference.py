"""Train the bundled reference model on IXI, and replace its file.

neurovnn fetch ixi && python benchmarks/train_reference.py [ixi=FOLDER]
"""

import sys
from dataclasses import replace
from pathlib import Path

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

if __name__ == "__main__":
    cohort = nv.load_cohort(sys.argv[1] if len(sys.argv) > 1 else "ixi")
    regressor = nv.VNNRegressor(n_members=10, device="cpu", random_state=0)
    model = nv.BrainAgeModel(regressor).fit(cohort)
    provenance = replace(model.fitted.provenance, caveat=CAVEAT, credit=CREDIT, bundled=True)
    model = model.from_parts(replace(model.fitted, provenance=provenance), brainage.KnownFolds())
    model.save(Path(brainage.__file__).with_name("reference.safetensors"), overwrite=True)
