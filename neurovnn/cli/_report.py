"""`neurovnn report`."""

import shlex
from dataclasses import replace
from pathlib import Path

import neurovnn.report
from neurovnn.cli._compare import STATISTICS_OPTIONS, StatisticsOptions
from neurovnn.cli._data import DATA_OPTIONS, DataOptions
from neurovnn.cli._flags import Age, Controls, Data, Device, Folds, Force, ModelPath, Site, Volumes
from neurovnn.cli._output import check_page_output, flag_words
from neurovnn.cli._scoring import model_and_cohort, model_inputs


def report(
    model: ModelPath,
    /,
    *data: Data,
    out: str,
    controls: Controls = None,
    folds: Folds = None,
    participant: str | None = None,
    age: Age = None,
    site: Site = None,
    title: str | None = None,
    volumes: Volumes = False,
    device: Device = "auto",
    force: Force = False,
    options: DataOptions = DATA_OPTIONS,
    statistics: StatisticsOptions = STATISTICS_OPTIONS,
) -> None:
    """Write one HTML report: gaps, group statistics, maps and methods.

    Parameters
    ----------
    out
        The HTML file. Its tables and figures go beside it, in NAME_files.
    participant
        A person's id. Write their own page, with centiles, in place of the cohort's.
    title
        The page's heading.
    """
    given = dict(locals())
    others = [*model_inputs(model, folds), *statistics.map]
    page = check_page_output(out, force, [*others, *options.inputs(*data)])
    named, told = (data, options) if participant is None else _of_one_person(data, options)
    words = ["report", model, *map(str, named), *flag_words(report, given | {"options": told})]
    loaded, cohort = model_and_cohort(model, data, options, device, volumes, site, age)
    neurovnn.report.write_report(
        loaded,
        cohort,
        page,
        controls=controls,
        folds=folds,
        participant=participant,
        title=title,
        overwrite=force,
        _command=neurovnn.report.Command(words, [*others, *told.inputs(*named)]),
        **statistics.keywords(),
    )
    kind, folder = " on simulated data" * cohort.simulated, neurovnn.report.files_folder(page)
    print(f"Wrote {out}{kind}, with its tables and figures in {folder}.")
    ids = cohort.participants["participant_id"].unique()
    if participant is None and len(ids) == 1:
        flag = shlex.join(["--participant", str(ids[0])])
        print(f"That is a cohort's page. For this person's own, with centiles, add {flag}.")


def _of_one_person(
    data: tuple[Path, ...], options: DataOptions
) -> tuple[tuple[Path, ...], DataOptions]:
    """The inputs as a person's page may record them: dots stand for whatever can list people.

    A lone source of scans or of participants holds this person's own, so it is named.
    """
    dots = Path("...")
    told = replace(
        DATA_OPTIONS,
        atlas=options.atlas,
        column=options.column,
        min_quality=options.min_quality,
        min_euler=options.min_euler,
        source=options.source,
        participants=[dots] if options.participants[1:] else options.participants,
        sessions=[dots] * bool(options.sessions),
        id_pattern=options.id_pattern and "...",
        where=["..."] * bool(options.where),
        label=["..."] * bool(options.label),
        recode=["..."] * bool(options.recode),
    )
    return (Path("DATA..."),) if data[1:] else data, told
