"""Describes what a program can use of the package: names, arguments, columns and flags."""

import dataclasses
import importlib
import inspect
import io
import json
import warnings
from contextlib import redirect_stdout
from typing import Literal, get_args, get_origin

import pandas as pd

import neurovnn as nv
from neurovnn.cli import main
from neurovnn.cli._app import app

MODULES = "atlas brainage cli covariance io models nn report"


def arguments(function):
    """Each argument as name, kind and default; "required" if it has none."""
    return [
        [
            each.name,
            each.kind.name,
            "required" if each.default is each.empty else repr(each.default),
        ]
        for each in inspect.signature(function).parameters.values()
        if not each.name.startswith("_")
    ]


def own_members(cls):
    """Public members that the package defines, not those of torch or scikit-learn."""
    names = set()
    for base in cls.__mro__:
        if base.__module__.startswith("neurovnn"):
            names |= set(vars(base))
    if dataclasses.is_dataclass(cls):
        names |= {field.name for field in dataclasses.fields(cls)}
    return sorted(name for name in names if not name.startswith("_"))


def paths():
    found = {"neurovnn": sorted(nv.__all__)}
    for name in MODULES.split():
        found[f"neurovnn.{name}"] = sorted(importlib.import_module(f"neurovnn.{name}").__all__)
    errors = vars(importlib.import_module("neurovnn.exceptions"))
    return found | {"neurovnn.exceptions": sorted(n for n in errors if not n.startswith("_"))}


def signatures(import_paths):
    found = {}
    for module, names in import_paths.items():
        for name in names:
            thing = getattr(importlib.import_module(module), name)
            if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
                continue
            found[name] = arguments(thing)
            for member in own_members(thing) if inspect.isclass(thing) else []:
                if inspect.isroutine(method := getattr(thing, member, None)):
                    found[f"{name}.{member}"] = arguments(method)
    return found


def flags():
    """For each command, its flags and the choices of each."""
    found = {}
    for command in (name for name in app if not name.startswith("-")):
        found[command] = {}
        for argument in app[command].assemble_argument_collection():
            choices = get_args(argument.hint) if get_origin(argument.hint) is Literal else ()
            if not argument.children:
                found[command] |= {n: list(choices) for n in argument.names if n.startswith("--")}
    return found


def outputs(folder):
    """The columns, keys, fitted attributes and files that a small study gives."""
    with warnings.catch_warnings(action="ignore"):
        return _columns(folder) | _fitted_attributes()


def _columns(folder):
    small = nv.VNNRegressor(widths=(4,), n_members=1, epochs=2, random_state=0)
    cohort = nv.simulate_cohort(90, "desikan", 0, n_sessions=3, patient_share=0.3)
    cohort.participants["score"] = [float(i // 3 % 7) for i in range(len(cohort))]
    model = nv.BrainAgeModel(small).fit(cohort, "control")
    groups = nv.compare_groups(model, cohort, "control", scores="score")
    evaluation = nv.evaluate(cohort, small, controls="control", baselines=["ridge"])
    pair = [nv.simulate_cohort(60, a, 0, patient_share=0) for a in ("desikan", "schaefer100")]
    study = nv.transfer_study(pair, small, sources=["desikan"])
    found = {
        "predict": model.predict(cohort),
        "coverage": model.coverage(cohort, "control"),
        "out_of_fold_": model.out_of_fold_,
        "folds_": model.folds_,
        "info": model.info(),
        "info.training": model.info()["training"],
        "info.settings": model.info()["settings"],
        "excluded": cohort.excluded,
        "check_stability": nv.check_stability(
            model.regressor_, cohort.thickness.to_numpy(), y_test=cohort.participants["age"]
        ),
    }
    for result in (groups, evaluation, study):
        for field in dataclasses.fields(result):
            value = getattr(result, field.name)
            if isinstance(value, pd.DataFrame | dict) and field.name != "regional_gaps":
                found[f"{type(result).__name__}.{field.name}"] = value

    data, saved = folder / "scans.csv", folder / "model.safetensors"
    cohort.participants.join(cohort.thickness).to_csv(data)
    model.save(saved, folds=True)
    found["neurovnn predict"] = pd.read_csv(io.StringIO(_printed("predict", saved, data)))
    found["neurovnn info --json"] = json.loads(_printed("info", saved, "--json"))
    evaluation.save(folder / "evaluation")
    nv.write_report(model, cohort, folder / "report.html", controls="control", scores="score")
    for path in sorted(folder.glob("*/*.csv")):
        if "lh_insula" not in (table := pd.read_csv(path)):
            found[f"{path.parent.name}/{path.name}"] = table.drop(
                columns="simulated", errors="ignore"
            )
    return {name: list(value) for name, value in found.items()}


def _printed(*words):
    with redirect_stdout(io.StringIO()) as text:
        assert main([str(word) for word in words]) == 0
    return text.getvalue()


def _fitted_attributes():
    cohort = nv.simulate_cohort(40, "desikan", 0, patient_share=0)
    scans, ages = cohort.thickness.to_numpy()[:, :8], cohort.participants["age"]
    names = "VNN PNN SparseVNN FairVNN RobustVNN Scattering PCA"
    found = {}
    for name in [f"{each}Regressor" for each in names.split()]:
        regressor = getattr(nv, name)()
        regressor.set_params(**{"epochs": 2} if "epochs" in regressor.get_params() else {})
        regressor.fit(scans, ages)
        fitted = [each for each in dir(regressor) if each.endswith("_") and each[0] != "_"]
        found[f"{name} attributes"] = [each for each in fitted if hasattr(regressor, each)]
    return found
