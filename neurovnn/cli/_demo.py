"""`neurovnn demo`."""

from pathlib import Path

from neurovnn._files import check_writable, staged, write_csv
from neurovnn.cli._data import Force
from neurovnn.cli._output import describe_accuracy
from neurovnn.cli._study import SCHAEFER

_N_TRAINING, _N_STUDY = 300, 160


def demo(*, out: Path = Path("neurovnn-demo"), force: Force = False) -> None:
    """Try everything on simulated people: CAT12 files, a fit, gaps, maps and a report.

    Parameters
    ----------
    out
        The folder for the data and the results.
    """
    out = check_writable(out, force, folder=True)
    with staged(out) as scratch:
        _run(scratch)
    print(f"All data are simulated. Open {out / 'report.html'}")


def _run(folder: Path) -> None:
    import numpy as np

    from neurovnn.io import load_cohort, simulate_cohort
    from neurovnn.io._cat12_writer import write_cat12_dataset

    print(f"Simulating {_N_TRAINING} healthy people to train on, and {_N_STUDY} more to study.")
    everyone = [simulate_cohort(3 * _N_TRAINING, atlas, 0) for atlas in SCHAEFER]
    groups = everyone[0].participants["group"]
    controls, patients = (np.flatnonzero(groups == name) for name in ("control", "patient"))
    parts = {
        "training": controls[:_N_TRAINING],
        "study": [*controls[-_N_STUDY // 2 :], *patients[: _N_STUDY // 2]],
    }
    read = {}
    for name, rows in parts.items():
        chosen = np.isin(np.arange(len(groups)), rows)
        data = folder / f"simulated-{name}"
        write_cat12_dataset([cohort.subset(chosen) for cohort in everyone], data)
        table = data / "participants.tsv"
        read[name] = [load_cohort(data, participants=table, atlas=atlas) for atlas in SCHAEFER]
    training, study = read.values()
    print("Wrote them as CAT12 files, and read those back. Training.", flush=True)

    from neurovnn.brainage import BrainAgeModel
    from neurovnn.brainage._study import study_models
    from neurovnn.report._report import write_report
    from neurovnn.report._transfer import transfer_section

    model = BrainAgeModel().fit(training[0])
    model.save(folder / "model.safetensors", folds=True)
    print(describe_accuracy(model.info()["training"]), flush=True)
    table = model.predict(study[0]).assign(note="Simulated data")
    write_csv(table.rename_axis("scan"), folder / "predictions.csv")
    gaps = table["corrected_gap"].groupby(study[0].participants["group"]).mean()
    print("Mean corrected gap: {control:+.1f} years in simulated controls, ".format(**gaps), end="")
    print(f"{gaps['patient']:+.1f} in patients.", flush=True)

    unseen = [each.subset(each.participants["group"] == "control") for each in study]
    moved = study_models([model], training, unseen, "paired")
    for name, r in moved.table("r").iloc[0, 1:].items():
        print(f"Moved to {name}: r {r:.3f} with the simulated predictions on {SCHAEFER[0]}.")
    write_report(model, study[0], folder / "report.html", _sections=[transfer_section(moved)])
