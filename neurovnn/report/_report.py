"""One HTML report on a cohort, or on one person."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
import pandas as pd

from neurovnn._messages import PathLike
from neurovnn.brainage import BrainAgeModel, FoldsLike, Scores, score_held_out, summarise
from neurovnn.cohort import Cohort, Label
from neurovnn.exceptions import InputError
from neurovnn.plotting import score_person
from neurovnn.report._blocks import Section
from neurovnn.report._change_page import change_section, own_change_section
from neurovnn.report._cohort_page import ages_section, inclusion_section
from neurovnn.report._groups_page import groups_section, over_time_section, scores_section
from neurovnn.report._html import check_report_output, write_page
from neurovnn.report._methods import methods_section
from neurovnn.report._person_checks import person_cautions, person_doubts
from neurovnn.report._person_page import person_sections, with_text_names
from neurovnn.report._record import (
    Command,
    cohort_checksums,
    model_checksum,
    record_section,
    table_checksum,
)
from neurovnn.report._regions_page import atrophy_section, contributions_section
from neurovnn.report._study import Study
from neurovnn.report._summary_page import summary_section
from neurovnn.report._warnings import noting_warnings, warnings_section
from neurovnn.stats import Plan, analyse, checked_inputs, own_change, unnamed

_COHORT_SECTIONS = (
    summary_section,
    groups_section,
    atrophy_section,
    scores_section,
    over_time_section,
    lambda study: change_section(study.scores, study.result.controls),
    inclusion_section,
    ages_section,
    contributions_section,
)


def write_report(
    model: BrainAgeModel,
    cohort: Cohort,
    path: PathLike,
    *,
    controls: Label | None = None,
    folds: FoldsLike | None = None,
    participant: str | None = None,
    scores: str | Sequence[str] = (),
    covariates: str | Sequence[str] = (),
    p_correction: str = "bonferroni",
    stages: Sequence[Label] = (),
    match: bool = False,
    caliper: float | None = None,
    ages: str = "auto",
    n_permutations: int | None = None,
    maps: Mapping[str, Any] | None = None,
    random_state: int | None = 0,
    title: str | None = None,
    overwrite: bool = False,
    _sections: Sequence[Section] = (),
    _command: Command | None = None,
) -> Path:
    """Write one HTML file that opens with no network, and return its path.

    Its tables as CSV and its figures as PNG and SVG go in the folder ``<name>_files`` beside it.
    The statistics are those of `compare_groups`. A cohort with no groups, or with groups that
    cannot be compared, is described without tests.

    Parameters
    ----------
    model : BrainAgeModel
    cohort : Cohort
    path : path
        It must end in ``.html``.
    controls, folds, scores, covariates, p_correction
        As in `compare_groups`.
    stages, match, caliper, ages, n_permutations, maps, random_state
        As in `compare_groups`.
    participant : str, optional
        Write this person's page, which names nobody else, in place of the cohort's. The
        controls calibrate their site, if the model does not know it.
    title : str, optional
    overwrite : bool
        Replace an earlier report and its files.

    Returns
    -------
    pathlib.Path

    Examples
    --------
    >>> import tempfile
    >>> import neurovnn as nv
    >>> from sklearn.linear_model import Ridge
    >>> cohort = nv.simulate_cohort(80, "desikan", random_state=0, patient_share=0)
    >>> model = nv.BrainAgeModel(Ridge(), n_folds=2).fit(cohort)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     nv.write_report(model, cohort, f"{folder}/one.html", participant="sim0001").name
    'one.html'
    """
    cohort, label = checked_inputs(model, cohort, controls, of_one_person=participant is not None)
    cohort = unnamed(cohort)
    path = check_report_output(path, overwrite)
    options = stages, match, caliper, ages, n_permutations, maps, random_state
    plan = Plan(scores, covariates, p_correction, *options).checked(cohort.participants, label)
    wanted = [plan.scores, plan.covariates, plan.stages, match, n_permutations, plan.maps]
    if participant is not None and any(wanted):
        raise InputError(
            "Scores and covariates, stages, matching, permutations and maps are for a cohort's "
            "report, not one person's page. Leave them out."
        )

    with matplotlib.style.context("default"):  # The user's own style has no say in a report.
        with noting_warnings() as noted:
            study = None
            if participant is None:
                scored = score_held_out(model, cohort, folds, label)
                study = Study(scored, analyse(scored, label, plan), plan)
                summary, *sections = (build(study) for build in _COHORT_SECTIONS)
                settings = {"controls": label} | vars(plan)
            else:
                cohort = with_text_names(cohort)
                scored = score_person(model, cohort, str(participant), controls, folds)
                summary, *sections = person_sections(scored)
                if len(scored.cohort) > 1:
                    change = own_change(model, scored, cohort, label, folds)
                    sections.insert(1, own_change_section(change))
                settings = {"participant": scored.cohort.participants["participant_id"].iloc[0]}
                settings["controls"] = controls
                title = title or f"Brain age of {settings['participant']}"
        cautions = [*noted, *(cohort.notices if study else person_cautions(model, scored, cohort))]
        doubts = [] if study else person_doubts(scored)
        sections = [
            summary,
            warnings_section(cautions, doubts),
            *sections,
            *_sections,
            methods_section(summarise(scored.fitted), scored, study),
            _record(scored, path, settings | {"folds": folds, "title": title}, _command),
        ]
        title, mark = title or "Brain-age report", None
        if cohort.simulated or scored.fitted.provenance.simulated:
            mark = "Simulated data" if cohort.simulated else "Model trained on simulated data"
            title += "" if "simulated" in title.lower() else f" ({mark.lower()})"
        write_page(path, title, [each for each in sections if each.blocks], mark, overwrite)
    return path


def _record(scored: Scores, path: Path, given: dict[str, Any], command: Command | None) -> Section:
    fitted, settings = scored.fitted, dict(given)
    checksums = {"model, with any calibration or transfer": model_checksum(fitted)}
    checksums |= cohort_checksums(scored.cohort)
    # Tables stand in the call as the names of variables, and among the inputs as checksums.
    variables = []
    if isinstance(folds := settings["folds"], pd.DataFrame):
        checksums["folds"] = table_checksum(settings.pop("folds"))
        variables.append("folds=folds")
    elif folds is not None:
        settings["folds"] = os.fspath(folds)
    for name, values in (maps := settings.pop("maps", {})).items():
        series = pd.Series(values[0] if isinstance(values, tuple) else values)
        checksums[f"map {name}"] = table_checksum(series)
    variables += ["maps=maps"] * bool(maps)
    keywords = [*(f"{name}={value!r}" for name, value in settings.items()), *variables]
    call = f"nv.write_report(model, cohort, {path.name!r}, {', '.join(keywords)})"
    made_by = f"{fitted.provenance.id}, by neurovnn {fitted.provenance.package_version}"
    return record_section(command or call, settings, checksums, made_by)
