import numpy as np
import pandas as pd
import pytest
from scipy import stats

import neurovnn as nv
from neurovnn.normative import AgeBasis, SiteLevels

SITES = {"a": -0.2, "b": 0.0, "c": 0.2}


def truth(people):
    mean = 2.4 + 0.6 * np.exp(-people["age"] / 20) + 0.05 * (people["sex"] == "F")
    return mean + people["site"].map(SITES), 0.05 + 0.002 * people["age"]


def drawn(n, seed, noise=stats.norm):
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "age": rng.uniform(5, 85, n),
            "sex": rng.choice(["F", "M"], n),
            "site": rng.choice(list(SITES), n),
        }
    )
    z = pd.DataFrame(noise.rvs(size=(n, 3), random_state=rng), columns=["x", "y", "z"])
    mean, spread = truth(people)
    return z.mul(spread, axis=0).add(mean, axis=0), people, z


@pytest.fixture(scope="module")
def norms():
    values, people, _ = drawn(3000, 0)
    return nv.NormativeModel().fit(values, **people)


@pytest.mark.filterwarnings("ignore::neurovnn.AgeRangeWarning")
def test_z_scores_recover_the_planted_ones(norms):
    values, people, z = drawn(8000, 1)
    found = norms.z_scores(values, **people)
    assert (found - z).abs().mean(axis=None) < 0.08
    beyond = (found.abs() > 1.645).groupby(pd.qcut(people["age"], 5)).mean().mean(axis=1)
    assert beyond.between(0.075, 0.125).all()
    pd.testing.assert_frame_equal(norms.z_scores(values[["z", "x", "y"]], **people)[list(z)], found)


def test_an_unknown_site_widens_the_spread_and_a_new_one_is_warned_of(norms):
    values, people, _ = drawn(2000, 1)
    assert norms.z_scores(values, people["age"]).to_numpy().std() == pytest.approx(1, abs=0.15)
    with pytest.warns(nv.NotCalibratedWarning, match="elsewhere"):
        norms.z_scores(values, **people.assign(site="elsewhere"))


def test_curves_are_the_closed_forms_and_invert_the_centiles(norms):
    people = pd.DataFrame({"age": [10.0, 40, 80], "sex": "F", "site": "c"})
    line = norms.curve(people["age"], 5, "f", "C").reset_index(drop=True)
    np.testing.assert_allclose(line["x"], stats.norm(*truth(people)).ppf(0.05), atol=0.03)
    np.testing.assert_allclose(norms.centiles(line, **people), 5)


def test_centiles_allow_for_skew():
    skewed = stats.gamma(4, loc=-2, scale=0.5)
    values, people, _ = drawn(4000, 0, skewed)
    model = nv.NormativeModel().fit(values["x"], **people)
    values, people, z = drawn(1000, 1, skewed)
    found = model.centiles(values["x"], **people)
    assert (found - 100 * skewed.cdf(z["x"])).abs().mean() < 2.5


def test_each_column_has_its_own_skew():
    rng = np.random.default_rng(0)
    ages, values = rng.uniform(20, 80, 3000), rng.lognormal(0, 0.6, (3000, 1)) * [1, -1]
    centiles = nv.NormativeModel().fit(values, ages).centiles(values, ages)
    np.testing.assert_allclose((centiles < 5).mean(axis=0), 0.05, atol=0.02)


def test_rescans_count_once():
    values, people, _ = drawn(100, 0)
    once = nv.NormativeModel().fit(values, **people).z_scores(values, **people)
    rows = np.r_[:100, np.repeat(np.arange(100), 4)]
    model = nv.NormativeModel().fit(values.iloc[rows], **people.iloc[rows], groups=rows)
    assert (model.z_scores(values, **people) - once).abs().mean(axis=None) < 0.08


def test_a_spline_is_a_line_where_the_truth_is_one():
    rng = np.random.default_rng(0)
    ages = rng.uniform(20, 80, 300)
    values = (0.5 * ages + rng.normal(0, 8, 300))[:, None]
    basis = AgeBasis.of("spline", ages)
    curve = (
        basis.at(ages)
        @ basis.fit(ages, values, np.ones(300), SiteLevels.of(np.full(300, "")))[:, 0]
    )
    np.testing.assert_allclose(curve, np.polyval(np.polyfit(ages, values[:, 0], 1), ages), atol=0.7)


def test_bad_input_is_refused_by_name(norms):
    values, people, _ = drawn(30, 0)
    with pytest.raises(nv.InputError, match="different indexes"):
        norms.z_scores(values, people["age"][::-1])
    with pytest.raises(nv.InputError, match="one value for each"):
        norms.z_scores(values, [40])
    with pytest.raises(nv.InputError, match="no column w"):
        norms.z_scores(values.rename(columns={"x": "w"}), people["age"])
    with pytest.raises(nv.InputError, match="at least 10"):
        nv.NormativeModel().fit(values[:9], people["age"][:9])
    with pytest.warns(nv.DataWarning, match="1 of 30"):
        nv.NormativeModel().fit(values, people["age"].mask(people.index == 3))


@pytest.mark.parametrize("constant", [0.0, 2.6, 1e5])
def test_a_column_that_never_varied_has_no_scores(constant):
    values, people, _ = drawn(200, 0)
    norms = nv.NormativeModel().fit(values.assign(y=constant), **people)
    for scores in (norms.z_scores(values, **people), norms.centiles(values, **people)):
        assert scores["y"].isna().all() and scores[["x", "z"]].notna().all(axis=None)
