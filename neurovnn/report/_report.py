"""One HTML report on a cohort, or on one person."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
import pandas as pd

from neurovnn._messages import PathLike, warn
from neurovnn.brainage import BrainAgeModel, FoldsLike, score_held_out, summarise
from neurovnn.cohort import (
    Cohort,
    Label,
    check_cohort,
    evident_control_label,
    find_control_label,
    group_labels,
)
from neurovnn.exceptions import InputError, NeuroVNNWarning
from neurovnn.plotting import STYLE
from neurovnn.report._blocks import Items, Section
from neurovnn.report._cohort_page import cohort_sections
from neurovnn.report._html import check_report_output, write_page
from neurovnn.report._methods import methods_section, versions_section
from neurovnn.report._person_page import person_sections, score_person
from neurovnn.stats import Plan, analyse, check_model, unnamed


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
    title: str | None = None,
    overwrite: bool = False,
    _sections: Sequence[Section] = (),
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
    participant : str, optional
        Write this person's page, which names nobody else, in place of the cohort's.
    title : str, optional
    overwrite : bool
        Replace an earlier report and its files.
    """
    check_model(model)
    check_cohort("cohort", cohort)
    cohort = unnamed(cohort)
    path = check_report_output(path, overwrite)
    plan = Plan.checked(cohort.participants, scores, covariates, p_correction)
    if participant is not None and (plan.scores or plan.covariates):
        raise InputError("Scores and covariates are for a cohort's report, not one person's page.")

    with matplotlib.style.context(["default", STYLE]):
        with _noting_warnings() as cautions:
            if participant is None:
                label = _control_label(cohort.participants, controls)
                scored = score_held_out(model, cohort, folds, label)
                result = analyse(scored, label, plan)
                summary, *sections = cohort_sections(scored, result, plan)
                cautions += cohort.notices
            else:
                scored, result = score_person(model, cohort, str(participant), folds), None
                summary, *sections = person_sections(scored)
                title = (
                    title or f"Brain age of {scored.cohort.participants['participant_id'].iloc[0]}"
                )
        facts = summarise(scored.fitted)
        sections = [
            summary,
            Section("Warnings", [Items(list(dict.fromkeys(cautions))) if cautions else "None."]),
            *sections,
            *_sections,
            methods_section(facts, scored, result, plan),
            versions_section(facts),
        ]
        title, mark = title or "Brain-age report", None
        if cohort.simulated or facts["training"]["simulated"]:
            mark = "Simulated data" if cohort.simulated else "Model trained on simulated data"
            title += "" if "simulated" in title.lower() else f" ({mark.lower()})"
        write_page(path, title, sections, mark, overwrite)
    return path


def _control_label(people: pd.DataFrame, controls: Label | None) -> str | None:
    if controls is None and len(group_labels(people)) == 1:
        return evident_control_label(people)  # A lone group may well be patients.
    return find_control_label(people, controls)


@contextmanager
def _noting_warnings() -> Iterator[list[str]]:
    """Collect the package's warnings for the page, even those that the caller has silenced."""
    texts: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NeuroVNNWarning)
        yield texts
    for each in caught:
        if issubclass(each.category, NeuroVNNWarning):
            texts.append(str(each.message))
            warn(texts[-1], each.category)
        else:
            warnings.warn_explicit(each.message, each.category, each.filename, each.lineno)
