"""A program written for release 1 keeps working. Never regenerate surface.json."""

import importlib
import json
from pathlib import Path

import pytest
from release1 import surface

import neurovnn as nv

PINNED = json.loads(Path(__file__).with_name("surface.json").read_text())
# Defaults that a later release changed on purpose. An explicit value keeps its meaning.
NEW_DEFAULTS = {("evaluate", "baselines"), ("BrainAgeModel", "correction")} | {
    ("VNNRegressor", name) for name in ("widths", "taps", "rank", "batch_size")
}


@pytest.mark.parametrize("path", PINNED["paths"])
def test_every_name_is_where_it_was(path):
    module = importlib.import_module(path)
    for name in PINNED["paths"][path]:
        assert name in getattr(module, "__all__", dir(module))
        assert getattr(module, name) is getattr(nv, name, getattr(module, name))


def test_every_call_still_binds():
    now = surface.signatures(PINNED["paths"])
    for name, then in PINNED["signatures"].items():
        current = {argument: (kind, default) for argument, kind, default in now[name]}
        for position, (argument, kind, default) in enumerate(then):
            assert current[argument][0] in (kind, "POSITIONAL_OR_KEYWORD"), (name, argument)
            if kind != "KEYWORD_ONLY" and kind != "VAR_KEYWORD":
                assert now[name][position][0] == argument, (name, argument)
            if default != "required" and (name, argument) not in NEW_DEFAULTS:
                assert current[argument][1] == default, (name, argument)
        added = set(current) - {argument for argument, *_ in then}
        assert not [each for each in added if current[each][1] == "required"], name


def test_every_command_has_its_flags_and_choices():
    now = surface.flags()
    for command, flags in PINNED["flags"].items():
        for flag, choices in flags.items():
            assert set(choices) <= set(now[command][flag]), (command, flag)


def test_every_output_keeps_its_columns_in_their_places(tmp_path):
    now = surface.outputs(tmp_path)
    for name, then in PINNED["outputs"].items():
        if name.endswith(("attributes", "settings", "json")) or name.startswith("info"):
            assert set(then) <= set(now[name]), name
        else:
            assert now[name][: len(then)] == then, name
