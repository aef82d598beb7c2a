"""A region that nobody has, as Glasser's H in FreeSurfer's tables, is named once and left out."""

import warnings

import numpy as np
import pandas as pd
import pytest
from input_files import load, write

import neurovnn as nv

H = ["lh_L_H_ROI", "rh_R_H_ROI"]
pytestmark = pytest.mark.filterwarnings("ignore::neurovnn.exceptions.NeuroVNNWarning")


def without(cohort, regions):
    return nv.Cohort(cohort.thickness.assign(**dict.fromkeys(regions, 0.0)), cohort.participants)


@pytest.fixture(scope="module")
def whole():
    return nv.simulate_cohort(120, "glasser", random_state=0)


@pytest.fixture(scope="module")
def model(whole, small_vnn):
    with warnings.catch_warnings(record=True, action="always") as given:
        model = nv.BrainAgeModel(small_vnn, n_folds=2).fit(without(whole, H), "control")
    assert sum(H[0] in str(each.message) for each in given) == 1
    return model


def test_the_region_may_be_zero_or_have_no_column(tmp_path, whole):
    for table in (whole.thickness.drop(columns=H), without(whole, H).thickness.fillna(0)):
        cohort = load(write(tmp_path / "t.csv", table))
        assert cohort.thickness[H].isna().all(axis=None) and len(cohort) == 120
        assert len(cohort.notices) == 1 and all(name in cohort.notices[0] for name in H)


def test_a_model_ignores_what_it_never_saw(model, whole, tmp_path):
    model.save(tmp_path / "m.safetensors")
    others = nv.simulate_cohort(60, "glasser", random_state=1, patient_share=0)
    for each in (model, nv.load_model(tmp_path / "m.safetensors").calibrate(others)):
        table = each.predict(whole)
        pd.testing.assert_frame_equal(each.predict(without(whole, H)), table)
        assert each.deviations(whole)[H].isna().all(axis=None)
        for maps, mean in [
            (each.regional_atrophy(whole), "atrophy_gap"),
            (each.regional_gaps(whole), "corrected_gap"),
            (each.contributions(whole), "predicted_age"),
        ]:
            assert list(maps.columns[maps.isna().any()]) == H and maps[H].isna().all(axis=None)
            np.testing.assert_allclose(maps.mean(axis=1), table[mean], atol=1e-4)


@pytest.mark.parametrize("is_own", [True, False])
def test_no_test_or_page_has_a_value_for_it(model, trained, whole, tmp_path, is_own):
    absent = H if is_own else [*H, "lh_L_V1_ROI"]
    model, cohort = model if is_own else trained, without(whole, absent)
    result = nv.compare_groups(model, cohort, "control", maps={"usual": whole.thickness.mean()})
    for table in (result.regions, result.atrophy_regions):
        assert set(whole.atlas.regions) - set(table["region"]) == set(absent)
        assert table["p_corrected"].notna().all()
    assert result.spins["r"].notna().all()
    shares, gap = result.atrophy_systems["share"], result.atrophy_contrasts["difference"]
    assert shares.sum() == pytest.approx(gap.item())
    about = {"controls": "control"} if is_own else {"participant": cohort.thickness.index[0]}
    nv.write_report(model, cohort, tmp_path / "report.html", **about)
    for page in tmp_path.rglob("*.csv"):
        table = pd.read_csv(page)
        assert table.filter(absent).isna().all(axis=None)
        named = table[table.isin(absent).any(axis=1)]
        assert named.select_dtypes("number").isna().all(axis=None)


@pytest.mark.parametrize("method", ["geometry", "reference", "published"])
def test_models_move_to_and_from_the_atlas(model, trained, whole, method):
    other = nv.simulate_cohort(120, "schaefer100", random_state=0)
    for moving, cohort in ((trained, without(whole, H)), (model, other)):
        moved = moving.transfer(cohort, method=method, controls="control")
        table = moved.predict(cohort)
        assert table["predicted_age"].corr(table["age"]) > 0.6
        assert table["atrophy_gap"].notna().all()


def test_it_is_evaluated(whole, small_vnn):
    lacking, complete = (
        nv.evaluate(cohort, small_vnn, controls="control", n_folds=2).predictions["predicted_age"]
        for cohort in (without(whole, H), whole)
    )
    assert lacking.corr(complete, min_periods=len(complete)) > 0.95
