"""The methods paragraph, its citations, and the versions."""

import platform
from importlib.metadata import version
from typing import Any

import pandas as pd

from neurovnn._messages import counted
from neurovnn._version import __version__
from neurovnn.brainage import NO_FOLD, Scores
from neurovnn.models import describe_method
from neurovnn.report._blocks import Block, Items, Section, Table, listed
from neurovnn.stats import GroupComparison, Plan

_EXPLAINED = "Sihag et al., 2023"
_SCHAEFER = "Schaefer et al., 2018"
_ATLASES = {
    "schaefer100": _SCHAEFER,
    "schaefer200": _SCHAEFER,
    "schaefer400": _SCHAEFER,
    "desikan": "Desikan et al., 2006",
    "destrieux": "Destrieux et al., 2010",
    "dkt": "Klein and Tourville, 2012",
}
_REFERENCES = {
    _EXPLAINED: "Sihag S, Mateos G, McMillan C, Ribeiro A (2023). Explainable brain age prediction "
    "using coVariance neural networks. Advances in Neural Information Processing Systems.",
    _SCHAEFER: "Schaefer A, Kong R, Gordon EM, et al. (2018). Local-global parcellation of the "
    "human cerebral cortex from intrinsic functional connectivity MRI. Cerebral Cortex 28, "
    "3095–3114.",
    _ATLASES["desikan"]: "Desikan et al. (2006). NeuroImage.",
    _ATLASES["destrieux"]: "Destrieux et al. (2010). NeuroImage.",
    _ATLASES["dkt"]: "Klein and Tourville (2012). Frontiers in Neuroscience.",
}
_CORRECTIONS = {
    "spline": "a penalised natural cubic spline",
    "linear": "a straight line",
    "quadratic": "a quadratic",
    "cole": "a straight line, and dividing by its slope",
}
_PACKAGES = "torch numpy scipy pandas scikit-learn statsmodels nilearn matplotlib plotly"


def methods_section(
    facts: dict[str, Any], scores: Scores, result: GroupComparison | None, plan: Plan
) -> Section:
    """`facts` is the model's `info`."""
    paragraphs = [_model(facts, scores), _scoring(facts, scores)]
    if result is not None:
        paragraphs += filter(None, [_statistics(result, plan)])
    text = " ".join(paragraphs)
    cited = list(describe_method(scores.fitted.regressor).references)
    cited += [reference for key, reference in _REFERENCES.items() if f"({key})" in text]
    cited += filter(None, [facts["training"].get("credit")])
    blocks: list[Block] = [*paragraphs, *([Items(cited)] if cited else [])]
    return Section("Methods", blocks)


def _model(facts: dict[str, Any], scores: Scores) -> str:
    training, regressor = facts["training"], scores.fitted.regressor
    atlas = f" ({_ATLASES[facts['atlas']]})" if facts["atlas"] in _ATLASES else ""
    settings = dict(facts["regressor_settings"])
    # What the data decided, in place of None.
    for name in [name for name, value in settings.items() if value is None]:
        if isinstance(chosen := getattr(regressor, f"{name}_", None), int | float):
            settings[name] = round(chosen, 3)
    call = f"{facts['regressor']}({', '.join(f'{k}={v!r}' for k, v in settings.items())})"
    call = f"{describe_method(regressor).sentence}: {call}"
    text = (
        f"Brain age was estimated with neurovnn {__version__} from "
        f"{'simulated ' * scores.cohort.simulated}cortical thickness in the {facts['n_regions']} "
        f"regions of the {facts['atlas']} atlas{atlas}. The regressor was {call}. It was trained "
        f"on {training['n_scans']} {'simulated ' * training['simulated']}scans of "
        f"{training['n_people']} controls aged {training['age_range'][0]} to "
        f"{training['age_range'][1]}, on {listed(training['atlases'])}. In "
        f"{facts['settings']['n_folds']}-fold cross-validation with each person's scans in one "
        f"fold, its uncorrected mean absolute error was {training['mae']:.2f} years "
        f"(r = {training['r']:.2f}), against {training['median_age_mae']:.2f} for the median age."
    )
    if moved := facts["transfer"]:
        for step in filter(None, [moved.get("after"), moved]):
            text += f" It was transferred from {step['source']} by the {step['method']} method."
    return " ".join(filter(None, [text, training.get("caveat")]))


def _scoring(facts: dict[str, Any], scores: Scores) -> str:
    texts = [
        "The gap was corrected for age by subtracting the prediction expected at that age, from "
        "the training controls' out-of-fold predictions fitted with "
        f"{_CORRECTIONS[facts['settings']['correction']]}. Their errors also gave 90 % conformal "
        "intervals, whose width follows predicted age."
    ]
    if scores.calibrated.any():
        sites = zip(facts["calibration"].items(), scores.by_site(), strict=True)
        places = [f"{n} at {name or 'one site'}" for (name, n), (_, rows) in sites if rows.any()]
        texts.append(
            "The model was calibrated by removing regional offsets and centring the gap, on local "
            f"controls: {listed(places)}."
        )
    if not scores.calibrated.all():
        which = counted(int((~scores.calibrated).sum()), "scan")
        texts.append(
            f"No site calibration was applied{f' to {which}' * bool(scores.calibrated.any())}."
        )
    if count := int(scores.cohort.thickness.isna().any(axis=1).sum()):
        texts.append(
            f"In {counted(count, 'scan')}, missing regions were filled in with their expected "
            "values given the others."
        )
    if (scores.folds != NO_FOLD).any():
        texts.append(
            "Each person was scored by one fold's network, and anyone in the training set by the "
            "one that had not seen them."
        )
    return " ".join(texts)


def _statistics(result: GroupComparison, plan: Plan) -> str:
    texts, adjusted = [], listed(result.adjusted_for) or "nothing else"
    if len(result.reliability):
        texts.append(
            "Repeated scans were modelled with a random intercept per person (REML), which gave "
            "the ICC and each person's weight."
        )
    elif len(result.summary) and (result.summary["n_scans"] > result.summary["n_people"]).any():
        texts.append("Each person's scans were averaged.")
    if len(result.contrasts):
        texts.append(
            f"Groups were compared with {result.controls} in one linear model with a row per "
            f"person, adjusted for {adjusted}. Cohen's d is the difference over its residual SD."
        )
    if len(result.change):
        texts.append("Yearly change was estimated within people and sites.")
    if len(result.associations):
        texts.append(f"The gap was regressed on each score within groups, adjusted for {adjusted}.")
    if len(result.contrasts) or len(result.change) or len(result.associations):
        texts.append(
            "Tests were two-sided, with the larger of the classical and HC3 standard errors, "
            "Satterthwaite's degrees of freedom, and Holm's correction within each table."
        )
    if len(result.regions):
        method = "Bonferroni" if plan.p_correction == "bonferroni" else "Benjamini-Hochberg"
        texts.append(
            f"Regional residuals ({_EXPLAINED}) were tested in the same model, with {method} "
            f"correction at 0.05 over {len(result.regions)} tests."
        )
    return " ".join(texts)


def versions_section(facts: dict[str, Any]) -> Section:
    rows = {
        "neurovnn": __version__,
        "model": f"{facts['training']['id']}, by neurovnn {facts['training']['package_version']}",
        "Python": platform.python_version(),
    } | {name: version(name) for name in _PACKAGES.split()}
    table = pd.DataFrame(rows.items(), columns=["name", "version"])
    text = "; ".join(f"{name} {value}" for name, value in rows.items())
    return Section("Versions", [f"{text}.", Table("versions", "The same list.", table, table[:0])])
