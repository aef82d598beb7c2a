import numpy as np
import pandas as pd
import pytest

import neurovnn as nv


def at_site(cohort, name, seed):
    """The same people on a scanner that reads thinner, unevenly."""
    offsets = np.random.default_rng(seed).normal(-0.25, 0.1, len(cohort.atlas))
    people = cohort.participants.assign(site=name)
    return nv.Cohort(cohort.thickness + offsets, people if name else people.drop(columns="site"))


@pytest.fixture(scope="module")
def sites(simulate):
    cohort = simulate(240, 1, n_sites=1)
    first = np.arange(240) < 120
    a, b = at_site(cohort.subset(first), "A", 1), at_site(cohort.subset(~first), "B", 2)
    parts = [pd.concat([a.thickness, b.thickness]), pd.concat([a.participants, b.participants])]
    return nv.Cohort(*parts), np.arange(240) % 120 < 40


@pytest.mark.filterwarnings("ignore::neurovnn.AgeTrendWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.OutlierWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.AgeRangeWarning")
def test_local_controls_centre_the_others(trained, sites):
    cohort, local = sites
    with pytest.warns(nv.NotCalibratedWarning):
        before = trained.predict(cohort.subset(~local))
    model = trained.calibrate(cohort.subset(local))
    after = model.predict(cohort.subset(~local))
    assert before["corrected_gap"].mean() > 8
    assert abs(after["corrected_gap"].mean()) < 2.5
    assert after["age"].between(after["lower"], after["upper"]).mean() > 0.82
    assert after["calibrated"].all()
    assert not before["calibrated"].any()


def test_gaps_are_centred_and_split_exactly_at_each_site(trained, sites):
    controls = sites[0].subset(sites[1])
    model = trained.calibrate(controls)
    gaps, table = model.regional_gaps(controls), model.predict(controls)
    np.testing.assert_allclose(gaps.groupby(controls.participants["site"]).mean(), 0, atol=1e-8)
    np.testing.assert_allclose(gaps.mean(axis=1), table["corrected_gap"], atol=1e-8)
    np.testing.assert_allclose(model.contributions(controls).mean(axis=1), table["predicted_age"])


def test_old_controls_do_not_make_a_site_young(trained, simulate):
    cohort = simulate(400, 1)
    old = cohort.participants["age"] > 65
    shifted = at_site(cohort, "A", 1)
    predicted = trained.calibrate(shifted.subset(old)).predict(shifted)["predicted_age"]
    assert abs((predicted - trained.predict(cohort)["predicted_age"]).mean()) < 3


def test_training_controls_are_centred_out_of_fold(trained, simulate):
    cohort = simulate(300, 0)
    fitted = trained.calibrate(cohort).fitted
    assert all(np.ptp(site.gap_shifts) < 1e-9 for site in fitted.calibration.values())


@pytest.mark.filterwarnings("ignore::neurovnn.OutlierWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.AgeTrendWarning")
def test_site_rules(trained, sites, simulate):
    several, cohort = trained.calibrate(sites[0]), simulate(25, 2)
    with pytest.raises(nv.InputError, match="not to C"):
        several.predict(at_site(cohort, "C", 3))
    with pytest.raises(nv.InputError, match="no site is given"):
        several.predict(at_site(cohort, None, 3))
    assert list(several.calibrate(at_site(cohort, "C", 3)).info()["calibration"]) == list("ABC")

    single = trained.calibrate(at_site(cohort, "C", 3))
    assert single.predict(at_site(cohort, None, 3))["calibrated"].all()
    with pytest.warns(nv.NotCalibratedWarning, match="not to D"):
        assert not single.predict(at_site(cohort, "D", 3))["calibrated"].any()


def test_controls_are_counted_as_people_and_exclude_patients(trained, simulate):
    with pytest.warns(nv.FewControlsWarning, match="8 at site1"):
        trained.calibrate(simulate(8, 2, n_sites=1, n_sessions=4))
    with pytest.raises(nv.InputError, match="only one control"):
        trained.calibrate(simulate(1, 2, n_sessions=4))
    with pytest.warns(nv.DataWarning, match="not patient"):
        model = trained.calibrate(simulate(50, 2, n_sites=1, patient_share=0.4))
    assert model.info()["calibration"] == {"site1": 30}
