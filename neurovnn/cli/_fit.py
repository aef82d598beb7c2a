"""`neurovnn fit`."""

from pathlib import Path
from typing import Literal

from neurovnn.cli._data import DEFAULT_DATA_OPTIONS, DataOptions, Force, tell_of_volumes
from neurovnn.cli._output import check_model_output, describe_accuracy
from neurovnn.cli._settings import DEFAULT_MODEL_OPTIONS, Controls, ModelOptions, Volumes


def fit(
    *data: Path,
    out: str,
    controls: Controls = None,
    volumes: Volumes = False,
    correction: Literal["spline", "linear", "quadratic", "cole"] = "spline",
    atrophy: bool = True,
    force: Force = False,
    options: DataOptions = DEFAULT_DATA_OPTIONS,
    regressor: ModelOptions = DEFAULT_MODEL_OPTIONS,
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

    from neurovnn.brainage import BrainAgeModel, folds_path

    model = BrainAgeModel(
        regressor.build(),
        atrophy and regressor.atrophy_network(),
        volumes=volumes,
        correction=correction,
        random_state=regressor.seed,
    )
    model.fit(cohorts, controls).save(out, overwrite=force, folds=True)
    print(describe_accuracy(model.info()["training"]))
    print(
        f"Wrote {out}, and its folds file {folds_path(out)}, which holds ids and is not "
        "for sharing."
    )
