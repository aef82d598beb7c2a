"""Every public name explains itself. pytest runs the examples as doctests."""

import inspect
import re
from pkgutil import resolve_name

import pytest
from numpydoc.validate import validate

import neurovnn as nv

NAMES = [f"neurovnn.{name}" for name in nv.__all__ if not name.startswith("_")]
NAMES += [f"neurovnn.covariance.estimate_{name}" for name in ("covariance", "precision")]
NAMES += [f"neurovnn.nn.{name}" for name in ("VNN", "FilterBank", "DenseGraph", "LowRankGraph")]
NO_DOCSTRING, NO_RETURNS, NO_EXAMPLE = "GL08", "RT01", "EX01"
NO_PARAMETER, WRONG_PARAMETER = "PR01", "PR02"
# Shared inside the project, and no part of the user's API.
INTERNAL = {
    "from_parts",
    "from_values",
    "vertex_labels",
    "forward",
    "members_each",
    "parameter_groups",
    "with_regions",
}
ONLY_PRIVATE_ARGUMENTS = re.compile(r"Parameters \{('_\w+'(, )?)+\} not documented")
FROM_PAPERS = "VNN PNN SparseVNN FairVNN RobustVNN Scattering"


def faults(path, codes):
    errors = [text for code, text in validate(path)["errors"] if code in codes]
    return [f"{path}: {text}" for text in errors if not ONLY_PRIVATE_ARGUMENTS.fullmatch(text)]


@pytest.mark.parametrize("path", NAMES)
def test_a_public_name_has_its_sections(path):
    thing, codes = resolve_name(path), {NO_DOCSTRING, NO_PARAMETER, WRONG_PARAMETER, NO_RETURNS}
    if not inspect.isclass(thing):
        assert faults(path, codes | {NO_EXAMPLE}) == []
    elif issubclass(thing, Exception):
        assert faults(path, {NO_DOCSTRING}) == []
    else:
        is_result = not hasattr(thing, "fit") and "Attributes\n" in thing.__doc__
        found = faults(path, {NO_EXAMPLE} | ({NO_DOCSTRING} if is_result else codes))
        for name, member in inspect.getmembers(thing, inspect.isroutine):
            ours = getattr(member, "__module__", None) or ""
            if ours.startswith("neurovnn") and name[0] != "_" and name not in INTERNAL:
                found += faults(f"{path}.{name}", codes)
        assert found == []


@pytest.mark.parametrize(
    "name",
    [f"{each}Regressor" for each in FROM_PAPERS.split()]
    + ["CovarianceScattering", "SpatiotemporalVNN", "check_stability", "spin_test"],
)
def test_a_papers_method_cites_it(name):
    assert "References\n" in getattr(nv, name).__doc__
