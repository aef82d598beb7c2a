"""One HTML report on a cohort, or on one person."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import matplotlib.style

from neurovnn._messages import PathLike
from neurovnn.brainage import BrainAgeModel, FoldsLike, score_held_out
from neurovnn.cohort import Cohort, Label
from neurovnn.exceptions import InputError
from neurovnn.plotting import score_person
from neurovnn.report._blocks import Block, Section
from neurovnn.report._change_page import change_blocks, own_change_blocks
from neurovnn.report._cohort_page import ages_blocks, inclusion_blocks
from neurovnn.report._groups_page import groups_blocks, over_time_blocks, scores_blocks
from neurovnn.report._html import check_report_output, write_page
from neurovnn.report._methods import methods_section
from neurovnn.report._person_checks import person_cautions, person_doubts
from neurovnn.report._person_page import person_outline, with_text_names
from neurovnn.report._record import Command, report_record
from neurovnn.report._regions_page import atrophy_blocks, contributions_blocks
from neurovnn.report._study import Study
from neurovnn.report._summary_page import summary_blocks
from neurovnn.report._warnings import noting_warnings, warnings_section
from neurovnn.stats import Plan, checked_inputs, own_change, unnamed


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
            if participant is None:
                scored = score_held_out(model, cohort, folds, label)
                study = Study(scored, label, plan)
                outline, settings = _cohort_outline(study), {"controls": label} | vars(plan)
            else:
                cohort, study, change = with_text_names(cohort), None, list[Block]()
                scored = score_person(model, cohort, str(participant), label, folds)
                if len(scored.cohort) > 1:
                    change += own_change_blocks(own_change(model, scored, cohort, label, folds))
                name = scored.cohort.participants["participant_id"].iloc[0]
                outline, title = person_outline(scored, change), title or f"Brain age of {name}"
                settings = {"participant": name, "controls": label}
            summary, *sections = (Section(each, list(outline[each])) for each in outline)
        cautions = [*noted, *(cohort.notices if study else person_cautions(model, scored, cohort))]
        doubts = [] if study else person_doubts(scored)
        sections = [
            summary,
            warnings_section(cautions, doubts),
            *sections,
            *_sections,
            methods_section(scored, study),
            report_record(scored, path, settings | {"folds": folds, "title": title}, _command),
        ]
        title, mark = title or "Brain-age report", None
        if cohort.simulated or scored.fitted.provenance.simulated:
            mark = "Simulated data" if cohort.simulated else "Model trained on simulated data"
            title += "" if "simulated" in title.lower() else f" ({mark.lower()})"
        write_page(path, title, sections, mark, overwrite)
    return path


def _cohort_outline(study: Study) -> dict[str, Iterable[Block]]:
    return {
        "Summary": summary_blocks(study),
        "How the groups differ" if study.compared else "Gaps": groups_blocks(study),
        "Where the brain differs" if study.compared else "Maps": atrophy_blocks(study),
        "Clinical scores": scores_blocks(study),
        "Repeated scans": over_time_blocks(study),
        "Change within a person": change_blocks(study.scores, study.result.controls),
        "Who was included": inclusion_blocks(study),
        "Predicted age": ages_blocks(study),
        "What the age network used": contributions_blocks(study),
    }
