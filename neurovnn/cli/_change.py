"""`neurovnn change`."""

from pathlib import Path

from neurovnn._output import atomic_file, csv_text, write_csv
from neurovnn.cli._data import DEFAULT_DATA_OPTIONS, Data, DataOptions, Force
from neurovnn.cli._output import check_output
from neurovnn.cli._scoring import model_and_cohort
from neurovnn.cli._settings import Controls, Device, ModelPath, Volumes, model_inputs


def change(
    model: ModelPath,
    /,
    *data: Data,
    out: str | None = None,
    controls: Controls = None,
    folds: Path | None = None,
    site: str | None = None,
    volumes: Volumes = False,
    device: Device = "auto",
    force: Force = False,
    options: DataOptions = DEFAULT_DATA_OPTIONS,
) -> None:
    """Score each later scan's change in both gaps against the change that controls show.

    Parameters
    ----------
    out
        The CSV file; without it the table is printed.
    folds
        The folds file that fit wrote, if it is no longer beside the model.
    site
        The site of scans that have none, for a model calibrated to several.
    """
    if out is not None:
        inputs = [*model_inputs(model), *options.inputs(*data), *([folds] if folds else [])]
        check_output(out, force, inputs)

    from neurovnn.stats import CHANGE_LIMIT, cohort_change

    loaded, cohort = model_and_cohort(model, data, options, device, volumes, site=site)
    result = cohort_change(loaded, cohort, controls, folds)
    table = result.scans.rename_axis("scan")
    if out is None:
        print(csv_text(table), end="")
        return
    with atomic_file(out, force) as scratch:
        write_csv(table, scratch)
    if len(summary := result.summary()):
        print(
            f"Each person's last scan. Above and below count those beyond z = ±{CHANGE_LIMIT:.3f}."
        )
        print(summary.to_string(index=False, float_format="{:.2f}".format), end="\n\n")
    print(f"Wrote {out}: {len(table)} later {'simulated ' * cohort.simulated}scans.")
