"""`neurovnn report`."""

from pathlib import Path
from typing import Literal

from neurovnn.cli._data import DEFAULT_DATA_OPTIONS, DataOptions, Force
from neurovnn.cli._output import check_page_output
from neurovnn.cli._predict import with_stated
from neurovnn.cli._settings import Controls, Device, ModelPath, model_inputs


def report(
    model: ModelPath,
    /,
    *data: Path,
    out: str,
    controls: Controls = None,
    folds: Path | None = None,
    participant: str | None = None,
    score: list[str] | None = None,
    covariate: list[str] | None = None,
    p_correction: Literal["bonferroni", "fdr"] = "bonferroni",
    age: float | None = None,
    site: str | None = None,
    title: str | None = None,
    device: Device = "auto",
    force: Force = False,
    options: DataOptions = DEFAULT_DATA_OPTIONS,
) -> None:
    """Write one HTML report: gaps, group statistics, maps and methods.

    Parameters
    ----------
    data
        Thickness files or folders.
    out
        The HTML file. Its tables and figures go beside it, in NAME_files.
    folds
        The folds file that fit wrote, if it is no longer beside the model.
    participant
        Write this person's page in place of the cohort's.
    score
        A column of clinical scores to relate to the gap. Can be repeated.
    covariate
        A column to adjust for, besides age, sex and site. Can be repeated.
    p_correction
        How tests over regions are corrected.
    age
        The age in years, when the data are of one person.
    site
        The site of scans that have none, for a model calibrated to several.
    title
        The page's heading.
    """
    inputs = [*model_inputs(model), *options.inputs(*data), *([folds] if folds else [])]
    page = check_page_output(out, force, inputs)

    from neurovnn.brainage import load_model
    from neurovnn.report import files_folder, write_report

    loaded = load_model(model, device)
    cohort = with_stated(options.load(*data, prefer=loaded.atlas), age=age, site=site)
    write_report(
        loaded,
        cohort,
        page,
        controls=controls,
        folds=folds,
        participant=participant,
        scores=score or (),
        covariates=covariate or (),
        p_correction=p_correction,
        title=title,
        overwrite=force,
    )
    kind = " on simulated data" if cohort.simulated else ""
    print(f"Wrote {out}{kind}, with its tables and figures in {files_folder(page)}.")
