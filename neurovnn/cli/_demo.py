"""`neurovnn demo`."""

from pathlib import Path

import neurovnn as nv
from neurovnn import evaluation, report
from neurovnn._output import check_writable, staged, write_csv
from neurovnn.cli._flags import Device, Force, Switch
from neurovnn.cli._output import describe_accuracy
from neurovnn.cli._study import SCHAEFER

_N_PEOPLE, _N_PATIENTS, _N_UNSEEN_CONTROLS = 480, 80, 100


def demo(
    *,
    out: Path = Path("neurovnn-demo"),
    data_only: Switch = False,
    device: Device = "auto",
    force: Force = False,
) -> None:
    """Try everything on simulated people: CAT12 files, a fit, gaps, maps and a report.

    Parameters
    ----------
    out
        The folder for the data and the results.
    data_only
        Write the CAT12 files and their participants.tsv, and stop.
    """
    from neurovnn.io import write_cat12_dataset

    out = check_writable(out, force, folder=True)
    print(f"Simulating {_N_PEOPLE} people, {_N_PATIENTS} of them patients, as CAT12 files.")
    share = _N_PATIENTS / _N_PEOPLE
    cohorts = [
        nv.simulate_cohort(_N_PEOPLE, atlas, 0, patient_share=share, patient_effect=0.3)
        for atlas in SCHAEFER
    ]
    with staged(out) as scratch:
        write_cat12_dataset(cohorts, scratch)
        if not data_only:
            _analyse(scratch, device)
    print(f"All data are simulated. Open {out if data_only else out / 'report.html'}")


def _analyse(folder: Path, device: str) -> None:
    table = folder / "participants.tsv"
    cohorts = [nv.load_cohort(folder, participants=table, atlas=atlas) for atlas in SCHAEFER]
    groups = cohorts[0].participants["group"]
    healthy = groups == "control"
    trained_on = healthy & (healthy.cumsum() > _N_UNSEEN_CONTROLS)
    training = [cohort.subset(trained_on) for cohort in cohorts]
    print(f"Read them back. Training on all controls but {_N_UNSEEN_CONTROLS}.", flush=True)
    model = nv.BrainAgeModel(nv.VNNRegressor(device=device, random_state=0)).fit(training[0])
    model.save(folder / "model.safetensors", folds=True)
    print(describe_accuracy(model.info()["training"]), flush=True)

    others = cohorts[0].subset(~trained_on)
    results = model.predict(others).assign(note="Simulated data")
    write_csv(results.rename_axis("scan"), folder / "predictions.csv")
    means = results[["corrected_gap", "atrophy_gap"]].groupby(groups).mean()
    for group, corrected, atrophy in means.itertuples():
        print(
            f"Unseen simulated {group}s: mean corrected gap {corrected:+.1f} years, mean atrophy "
            f"gap {atrophy:+.1f}."
        )
    regional = model.regional_atrophy(cohorts[0].subset(~healthy)).mean()
    title, label = "Mean atrophy map of the simulated patients", "Regional atrophy (years)"
    figure = nv.plot_surface(regional, model.atlas, title=title, label=label, symmetric=True)
    figure.savefig(folder / "atrophy_map.png")
    print(f"The patients' atrophy map, in atrophy_map.png, is highest in {regional.idxmax()}.")

    unseen = [cohort.subset(healthy & ~trained_on) for cohort in cohorts]
    moved = evaluation.study_models([model], training, unseen, "paired")
    for name, r in moved.table("r").iloc[0, 1:].items():
        print(f"Moved to {name}: r {r:.3f} with the simulated predictions on {SCHAEFER[0]}.")
    section, command = report.transfer_section(moved), report.Command(["demo"], [])
    nv.write_report(model, others, folder / "report.html", _sections=[section], _command=command)
