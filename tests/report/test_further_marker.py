"""One more entry in the list of markers is all that tables, figures and pages need."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from lxml import html
from sklearn.linear_model import Ridge

import neurovnn as nv
from neurovnn.brainage import MARKERS, Marker

pytestmark = pytest.mark.filterwarnings("ignore::neurovnn.NeuroVNNWarning")
REGION = "lh_entorhinal"


@pytest.fixture(scope="module")
def model(simulate):
    return nv.BrainAgeModel(Ridge(3), n_folds=2).fit(simulate(120, 0, "desikan"))


@pytest.fixture(scope="module")
def cohort(simulate):
    """Every second person has lost 0.5 mm in one region."""
    healthy, ill = simulate(100, 1, "desikan"), np.arange(100) % 2
    people = healthy.participants.assign(
        group=np.array(["control", "patient"])[ill], mmse=range(100)
    )
    people["participant_id"] += "x"
    thickness = healthy.thickness.copy()
    thickness[REGION] -= 0.5 * ill
    return nv.Cohort(thickness, people)


def test_a_further_marker_reaches_tables_figures_and_the_report(
    model, cohort, monkeypatch, tmp_path
):
    def microns(scores):
        return 1000 * scores.thickness[REGION].to_numpy()

    own = {"unit": "µm", "digits": 0, "direction": -1, "prefix": "entorhinal_"}
    entry = Marker("entorhinal", "Entorhinal cortex", microns, "It thins first.", "#990077", **own)
    monkeypatch.setitem(MARKERS, entry.name, entry)
    result = nv.compare_groups(model, cohort, scores="mmse", stages=["control", "patient"])

    people = cohort.participants.assign(y=1000 * cohort.thickness[REGION])
    fit = smf.ols("y ~ group + age + I(age**2) + sex + site", people).fit()
    row = result.markers.set_index("marker").loc["entorhinal"]
    assert row["difference"] == pytest.approx(fit.params["group[T.patient]"])
    assert row["difference_lower"] < -500 < row["difference_upper"]
    assert row["d"] > 1 and row["auc"] > 0.8
    for name in ("pairs", "trend", "interactions", "score_associations"):
        assert "entorhinal" in set(result.tables()[name]["marker"])
    assert f"Entorhinal cortex: {row['difference']:+.0f} µm" in repr(result)

    page = nv.write_report(model, cohort, tmp_path / "r.html")
    files, text = tmp_path / "r_files", html.parse(page).getroot().text_content().replace("−", "-")
    assert "It thins first." in text and "mean thickness and entorhinal cortex" in text
    assert f"{row['difference']:.0f} ({row['difference_lower']:.0f} to" in text
    assert "entorhinal" in set(pd.read_csv(files / "markers.csv")["marker"])
    assert f"Entorhinal cortex, AUC {row['auc']:.2f}" in (files / "roc.svg").read_text("utf-8")


def test_a_further_gap_gets_a_centile_and_maps(model, cohort, monkeypatch, tmp_path):
    atrophy = MARKERS["atrophy_gap"]
    gap = replace(atrophy.gap, centile="twin_centile")
    regional = replace(atrophy.map, name="regional_twin", kind="twin")
    twin = replace(atrophy, name="twin", label="Twin gap", prefix="twin_", gap=gap, map=regional)
    monkeypatch.setitem(MARKERS, twin.name, twin)

    scans = model.predict(cohort)
    np.testing.assert_array_equal(scans["twin_centile"], scans["atrophy_centile"])
    nv.write_report(model, cohort, tmp_path / "r.html")
    for name in ("markers", "by_region", "by_system"):
        table = pd.read_csv(tmp_path / "r_files" / f"{name}.csv", index_col="marker")
        np.testing.assert_array_equal(
            *table["d"].groupby("marker").agg(list)[["twin", "atrophy_gap"]]
        )
    nv.write_report(model, cohort, tmp_path / "p.html", participant=scans["participant_id"].iloc[0])
    assert "Twin gap (years)" in (tmp_path / "p_files" / "centiles.svg").read_text("utf-8")
    assert (tmp_path / "p_files" / "regional_twin.csv").is_file()
