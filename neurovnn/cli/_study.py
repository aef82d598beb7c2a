"""`neurovnn transfer-study` and `neurovnn case-study`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import neurovnn as nv
from neurovnn import evaluation, report
from neurovnn._messages import check_count
from neurovnn.cli._data import DATA_OPTIONS, DataOptions, annot_files, parse_atlas, tell_of_volumes
from neurovnn.cli._flags import Controls, Device, Force, Volumes
from neurovnn.cli._output import check_output, check_page_output, flag_words
from neurovnn.cli._settings import MODEL_OPTIONS, ModelOptions
from neurovnn.exceptions import InputError

SCHAEFER = ("schaefer100", "schaefer200", "schaefer400")
_TUTORIAL_COHORTS = ("camcan", "dlbs", "ixi-cat12", "enki")


def transfer_study(
    *data: Path,
    out: str | None = None,
    on: list[str] | None = None,
    train_on: list[str] | None = None,
    method: Literal["paired", "reference", "geometry", "published"] = "paired",
    test_share: float = 0.25,
    controls: Controls = None,
    volumes: Volumes = False,
    force: Force = False,
    options: DataOptions = DATA_OPTIONS,
    regressor: ModelOptions = MODEL_OPTIONS,
) -> None:
    """Train on each atlas, transfer to the others, and compare on unseen controls.

    Parameters
    ----------
    data
        Files or folders with the same scans on several atlases.
    out
        An HTML page of the tables and plots. Their files go beside it, in NAME_files.
    on
        An atlas to study: a name, or LH.annot,RH.annot. Repeat it. By default the three Schaefers.
    train_on
        One of those atlases to train on. Can be repeated. By default each.
    method
        The method of transfer; see neurovnn transfer --help.
    test_share
        The share of people who are kept for testing.
    """
    words = ["transfer-study", *map(str, data), *flag_words(transfer_study, locals())]
    annots = annot_files(*(on or []), *(train_on or []))
    inputs = [*options.inputs(*data), *regressor.inputs(), *annots]
    page = None if out is None else check_page_output(out, force, inputs)
    cohorts = _on_each_atlas(data, on or SCHAEFER, options, volumes)
    with report.noting_warnings() as warned:
        study = evaluation.transfer_study(
            cohorts,
            regressor.build(),
            method=method,
            sources=[parse_atlas(each) for each in train_on or []] or None,
            controls=controls,
            volumes=volumes,
            test_share=test_share,
            atrophy=regressor.atrophy_network(),
            random_state=regressor.seed,
        )
    if page is not None:
        settings = {"seed": regressor.seed, "test_share": test_share, "controls": controls}
        command = report.Command(words, inputs)
        report.write_transfer_page(page, study, cohorts, warned, settings, command, force)
    print(study if out is None else f"{study}\n\nWrote {out}.")


def case_study(
    *data: Path,
    out: str | None = None,
    members: int = 10,
    epochs: int = 100,
    device: Device = "auto",
    seed: int = 0,
    controls: Controls = None,
    volumes: Volumes = False,
    force: Force = False,
    options: DataOptions = DATA_OPTIONS,
) -> None:
    """Run the VNN tutorial's case study 2: train at Schaefer 100, predict at 200 and 400.

    Parameters
    ----------
    data
        Scans at all three resolutions. By default the manifests camcan, dlbs, ixi-cat12 and enki.
    out
        A folder for the tables and the test scans' predictions.
    members
        The network's members, which are trained from different starts and averaged.
    epochs
        Passes over the training scans.
    seed
        Seeds the 90/10 split and the networks.
    """
    check_count("--seed", seed, minimum=0)
    data = data or tuple(map(Path, _TUTORIAL_COHORTS))
    check_output(out, force, options.inputs(*data), folder=True)
    cohorts = _on_each_atlas(data, SCHAEFER, options, volumes)
    network = nv.VNNRegressor.published(
        n_members=members, epochs=epochs, device=device, random_state=seed
    )
    study = evaluation.case_study(
        cohorts, network, controls=controls, volumes=volumes, random_state=seed
    )
    if out is not None:
        study.save(out, overwrite=force)
    print(study)


def _on_each_atlas(
    data: Sequence[Path], atlases: Sequence[str], options: DataOptions, volumes: bool
) -> "list[nv.Cohort]":
    if options.atlas is not None:
        raise InputError("--atlas names one atlas, and a study takes several. Leave it out.")
    cohorts = [replace(options, atlas=atlas).load(*data) for atlas in atlases]
    tell_of_volumes(cohorts[:1], volumes)
    return cohorts
