"""The commands that write a model file: `fit`, `calibrate` and `transfer`."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from neurovnn import brainage
from neurovnn._messages import counted
from neurovnn.cli._data import DATA_OPTIONS, DataOptions, annot_files, parse_atlas, tell_of_volumes
from neurovnn.cli._flags import Controls, Device, Force, ModelPath, Volumes
from neurovnn.cli._output import check_model_output, describe_accuracy
from neurovnn.cli._scoring import model_and_cohort, model_inputs
from neurovnn.cli._settings import MODEL_OPTIONS, ModelOptions
from neurovnn.exceptions import InputError


def fit(
    *data: Path,
    out: str,
    controls: Controls = None,
    volumes: Volumes = False,
    correction: Literal["spline", "linear", "quadratic", "cole"] = "spline",
    atrophy: bool = True,
    force: Force = False,
    options: DataOptions = DATA_OPTIONS,
    regressor: ModelOptions = MODEL_OPTIONS,
) -> None:
    """Train a model on healthy controls.

    Parameters
    ----------
    data
        Thickness files or folders, or a fetched cohort. People may be on different atlases.
    out
        The model file. Its folds file, NAME.folds.csv, goes beside it.
    correction
        The age correction, which removes the gap's trend with age.
    atrophy
        Also train the atrophy network, which gives the atrophy gap and its map.
    """
    check_model_output(out, force, options.inputs(*data) + regressor.inputs())
    cohorts = options.load_each(*data)
    tell_of_volumes(cohorts, volumes)
    check_model_output(out, force)  # Now against the files that were found, before the training.
    model = brainage.BrainAgeModel(
        regressor.build(),
        atrophy and regressor.atrophy_network(),
        volumes=volumes,
        correction=correction,
        random_state=regressor.seed,
    )
    model.fit(cohorts, controls).save(out, overwrite=force, folds=True)
    print(describe_accuracy(model.info()["training"]))
    folds = brainage.folds_path(out)
    print(f"Wrote {out}, and its folds file {folds}, which holds ids and is not for sharing.")


def calibrate(
    model: ModelPath,
    /,
    *data: Path,
    out: str,
    controls: Controls = None,
    site: str | None = None,
    volumes: Volumes = False,
    device: Device = "auto",
    force: Force = False,
    options: DataOptions = DATA_OPTIONS,
) -> None:
    """Calibrate a model to new sites, from their own controls, with no retraining.

    Parameters
    ----------
    data
        Thickness files or folders, with controls of known age. Even one helps at a new
        scanner; another pipeline takes 20.
    out
        The new model file. It cannot be MODEL itself.
    site
        A name for the site, if the data have none.
    """
    check_model_output(out, force, model_inputs(model) + options.inputs(*data))
    loaded, cohort = model_and_cohort(model, data, options, device, volumes, site)
    calibrated = loaded.calibrate(cohort, controls)
    calibrated.save(out, overwrite=force, folds=True)
    for name, found in calibrated.fitted.calibration.items():
        if found is not loaded.fitted.calibration.get(name):
            kind = ", as another pipeline" if found.adaptation else ""
            count = counted(found.n_people, "control")
            print(f"Calibrated to {name or 'one unnamed site'} on {count}{kind}.")
    print("Intervals and centiles allow for what so many controls leave uncertain about a scanner.")
    print(f"Wrote {out}.")


def transfer(
    model: ModelPath,
    /,
    *data: Path,
    out: str,
    to: str | None = None,
    paired: list[Path] | None = None,
    method: Literal["auto", "geometry", "reference", "paired", "published"] = "auto",
    controls: Controls = None,
    volumes: Volumes = False,
    device: Device = "auto",
    force: Force = False,
    options: DataOptions = DATA_OPTIONS,
) -> None:
    """Transfer a model to another atlas, with no retraining.

    Parameters
    ----------
    data
        Reference scans: controls on the target atlas. Without them, only geometry is used.
    out
        The new model file. It cannot be MODEL itself.
    to
        The target atlas: a name, or LH.annot,RH.annot. The same as --atlas.
    paired
        The reference scans on the model's atlas; a CAT12 folder holds both. Can be repeated.
    method
        geometry needs no scans, reference needs DATA, and paired needs --paired too.
        published is the VNN papers' method, and auto makes use of all that is given.
    """
    inputs = [*model_inputs(model), *options.inputs(*data, *(paired or [])), *annot_files(to)]
    check_model_output(out, force, inputs)
    if None not in (to, options.atlas) and to != options.atlas:
        raise InputError("--to and --atlas both name the target atlas here. Give only one.")
    atlas = to or options.atlas
    if atlas is None and not data:
        raise InputError("Name the target atlas with --to, or give reference scans on it.")
    if not data and (controls or options.participants or options.sessions):
        raise InputError("--participants and --controls describe reference scans; give those too.")
    loaded = brainage.load_model(model, device, volumes=volumes)
    target = replace(options, atlas=atlas).load(*data) if data else parse_atlas(str(atlas))
    pairs = replace(options, atlas=None).load(*paired, prefer=loaded.atlas) if paired else None
    moved = loaded.transfer(target, pairs, method, controls=controls)
    moved.save(out, overwrite=force, folds=True)
    way = (moved.info()["transfer"] or {"method": "no change needed"})["method"]
    print(f"Wrote {out}: from {loaded.atlas.name} to {moved.atlas.name} ({way}).")
