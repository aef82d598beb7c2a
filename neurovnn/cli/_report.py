"""`neurovnn report`."""

import shlex
from pathlib import Path

from neurovnn.cli._command_line import flag_words
from neurovnn.cli._data import DEFAULT_DATA_OPTIONS, Data, DataOptions, Force
from neurovnn.cli._output import check_page_output
from neurovnn.cli._scoring import model_and_cohort
from neurovnn.cli._settings import Controls, Device, ModelPath, Volumes, model_inputs
from neurovnn.cli._statistics import DEFAULT_STATISTICS_OPTIONS, StatisticsOptions


def report(
    model: ModelPath,
    /,
    *data: Data,
    out: str,
    controls: Controls = None,
    folds: Path | None = None,
    participant: str | None = None,
    age: float | None = None,
    site: str | None = None,
    title: str | None = None,
    volumes: Volumes = False,
    device: Device = "auto",
    force: Force = False,
    options: DataOptions = DEFAULT_DATA_OPTIONS,
    statistics: StatisticsOptions = DEFAULT_STATISTICS_OPTIONS,
) -> None:
    """Write one HTML report: gaps, group statistics, maps and methods.

    Parameters
    ----------
    out
        The HTML file. Its tables and figures go beside it, in NAME_files.
    folds
        The folds file that fit wrote, if it is no longer beside the model.
    participant
        A person's id. Write their own page, with centiles, in place of the cohort's.
    age
        The age in years, when the data are of one person.
    site
        The site of scans that have none, for a model calibrated to several.
    title
        The page's heading.
    """
    flags = list(flag_words(report, locals()))
    others = [*model_inputs(model), *statistics.map, *([folds] if folds else [])]
    page = check_page_output(out, force, [*others, *options.inputs(*data)])
    # A list of files may name other people than the one whose page this is.
    named = () if participant is not None and len(data) > 1 else data
    words = ["report", model, *(map(str, named) if named else ["DATA..."]), *flags]

    from neurovnn.report import Command, files_folder, write_report

    loaded, cohort = model_and_cohort(model, data, options, device, volumes, age=age, site=site)
    write_report(
        loaded,
        cohort,
        page,
        controls=controls,
        folds=folds,
        participant=participant,
        title=title,
        overwrite=force,
        _command=Command(words, [*others, *options.inputs(*named)]),
        **statistics.keywords(),
    )
    kind = " on simulated data" if cohort.simulated else ""
    print(f"Wrote {out}{kind}, with its tables and figures in {files_folder(page)}.")
    ids = cohort.participants["participant_id"].unique()
    if participant is None and len(ids) == 1:
        flag = shlex.join(["--participant", str(ids[0])])
        print(f"That is a cohort's page. For this person's own, with centiles, add {flag}.")
