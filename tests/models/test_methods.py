"""Each regressor's Methods sentence cites its own paper, and is true of its settings."""

import re
from pathlib import Path

import pytest
from sklearn.covariance import OAS
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from neurovnn.models import Method, VNNRegressor, describe_method, make_regressor
from neurovnn.models._registry import MODELS

CITATION = (Path(__file__).parents[2] / "CITATION.cff").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", MODELS)
def test_citations_and_references_agree_with_the_citation_file(name):
    method = describe_method(make_regressor(name, {}))
    assert method.name == name
    parts = [re.match(r"(\w+) .*\((\d+)\)\. (.+?)\.", each).groups() for each in method.references]
    cited = re.findall(r"\((\w+) et al\., (\d+)\)", method.sentence)
    assert cited == [(author, year) for author, year, _ in parts]
    assert all(f"title: {title}\n" in CITATION for *_, title in parts)
    assert ("Sihag" in method.sentence) == (name in ("vnn", "published", "monotone"))


@pytest.mark.parametrize(
    "name,settings,said,unsaid",
    [
        ("vnn", {}, "bias and gain", "inverse"),
        ("published", {"epochs": 1}, "the sample covariance", "bias and gain"),
        ("vnn", {"graph": "precision", "covariance": OAS()}, "inverse of .* OAS", "sample"),
        ("vnn", {"rank": 8}, "rank 8", "inverse"),
        ("vnn", {"graph": "none", "rank": 8}, "no graph", "rank"),
        ("pnn", {"method": "glasso"}, "graphical lasso", "jointly"),
        ("sparse", {"method": "soft"}, "soft", "hard"),
        ("fair", {"sensitive": "site", "task_weight": 1}, "by site", "penalty"),
        ("pca", {"n_components": 5}, "5 components", "cross-valid"),
    ],
)
def test_the_sentence_follows_the_settings(name, settings, said, unsaid):
    method = describe_method(make_regressor(name, settings))
    assert method.name == name
    assert re.search(said, method.sentence) and unsaid not in method.sentence


def test_other_regressors_are_named_and_borrow_no_citation():
    class Mine(VNNRegressor):
        pass

    assert describe_method(Ridge()) == Method(None, "scikit-learn's Ridge", ())
    assert describe_method(Mine()) == Method(None, "an estimator of class Mine", ())
    piped = describe_method(make_pipeline(StandardScaler(), VNNRegressor()))
    assert piped.name is None and piped.sentence.endswith("after StandardScaler")
    assert piped.references == describe_method(VNNRegressor()).references
