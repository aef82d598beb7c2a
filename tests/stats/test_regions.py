import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import neurovnn as nv
from neurovnn.cohort._simulate import PATIENT_EFFECT, planted_thinning


@pytest.fixture(scope="module")
def study():
    cohort = nv.simulate_cohort(200, random_state=1, patient_share=0.5, patient_effect=0.3)
    ids = cohort.participants["participant_id"] + "x"
    return nv.Cohort(cohort.thickness, cohort.participants.assign(participant_id=ids))


@pytest.fixture(scope="module")
def result(trained, study):
    return nv.compare_groups(trained, study)


@pytest.fixture(scope="module")
def residuals(trained, study):
    members = trained.regressor_.contributions(study.thickness.to_numpy(), per_member=True)
    return members - members.mean(axis=-1, keepdims=True)


def published_rule(residuals, people):
    is_patient = (people["group"] == "patient").to_numpy()
    patients, controls = residuals[is_patient], residuals[~is_patient]
    anova = stats.f_oneway(patients, controls)
    flags = (anova.pvalue < 0.05 / 100) & (patients.mean(axis=0) > controls.mean(axis=0))
    for region in np.flatnonzero(flags):
        flags[region] = ancova(residuals[:, region], people).pvalues["group[T.patient]"] < 0.05
    return anova, flags


def ancova(values, people):
    return smf.ols("y ~ group + age + I(age**2) + sex + site", people.assign(y=values)).fit()


def test_regional_tests_match_scipy_and_statsmodels(result, residuals, study):
    table, people = result.regions, study.participants
    assert list(table["region"]) == study.atlas.regions
    anova, flags = published_rule(residuals.mean(axis=0), people)
    np.testing.assert_allclose(table["anova_f"], anova.statistic)
    np.testing.assert_allclose(table["anova_p_corrected"], np.minimum(100 * anova.pvalue, 1))
    assert flags.any() and list(table["flagged"]) == list(flags)
    counts = sum(published_rule(member, people)[1] * 1 for member in residuals)
    assert list(table["members_flagging"]) == list(counts)
    for region in (0, 42, 99):
        fit, row = ancova(residuals.mean(axis=0)[:, region], people), table.iloc[region]
        assert row["ancova_p"] == pytest.approx(fit.pvalues["group[T.patient]"])
        assert row["residual_difference"] == pytest.approx(fit.params["group[T.patient]"])
        fit = ancova(study.thickness.iloc[:, region], people)
        assert row["thickness_difference"] == pytest.approx(fit.params["group[T.patient]"])


def test_fdr_is_benjamini_hochberg(trained, study):
    table = nv.compare_groups(trained, study, p_correction="fdr").regions
    np.testing.assert_allclose(table["p_corrected"], stats.false_discovery_control(table["p"]))


def test_regions_and_networks_add_up_to_the_difference(result):
    difference = result.contrasts["difference"][0]
    assert result.regions["gap_difference"].mean() == pytest.approx(difference)
    assert len(result.systems) == 7 and result.systems["share"].sum() == pytest.approx(difference)
    np.testing.assert_allclose(result.regional_gaps.mean(axis=1), result.scans["corrected_gap"])


def test_alignment_is_with_the_training_eigenvectors(result, residuals, simulate, study):
    vectors = np.linalg.eigh(simulate(300, 0).thickness.corr())[1][:, ::-1]
    patients = residuals[:, study.participants["group"] == "patient"]
    cosines = np.abs(patients @ vectors) / np.linalg.norm(patients, axis=-1, keepdims=True)
    table = result.alignment.query("group == 'patient'")
    np.testing.assert_allclose(table["mean"], cosines.mean(axis=(0, 1)), atol=1e-4)
    np.testing.assert_allclose(table["sd"], cosines.mean(axis=0).std(axis=0, ddof=1), atol=1e-4)


def test_signed_projections_are_tested_between_groups(result, residuals, simulate, study):
    vectors = np.linalg.eigh(simulate(300, 0).thickness.corr())[1][:, ::-1][:, :3]
    expected = residuals.mean(axis=0) @ (vectors * np.sign(vectors.sum(axis=0)))
    np.testing.assert_allclose(result.projections.iloc[:, 2:5], expected, rtol=0.01, atol=0.01)
    row = result.alignment.set_index(["group", "eigenvector"]).loc["patient", 2]
    fit = ancova(result.projections["eigenvector_2"].to_numpy(), study.participants)
    assert row["difference"] == pytest.approx(fit.params["group[T.patient]"])
    assert row["p_corrected"] == pytest.approx(min(100 * row["p"], 1))


def test_planted_regions_come_out_on_top_without_region_biases(small_vnn):
    cohort = nv.simulate_cohort(300, random_state=0, patient_share=0.3)
    model = nv.BrainAgeModel(clone(small_vnn).set_params(region_bias=False)).fit(cohort, "control")
    share = planted_thinning(cohort.atlas).to_numpy() / PATIENT_EFFECT
    regions = nv.compare_groups(model, cohort).regions
    for ranking in (regions["gap_difference"], regions["cohen_d"], -regions["thickness_d"]):
        assert roc_auc_score(share >= 0.5, ranking) >= 0.9


class Quirky(BaseEstimator):
    """Each fit shares out the same kind of prediction in its own way, and has no members."""

    def fit(self, X, y):
        self.ridge_ = Ridge(3).fit(X, y)
        self.quirk_ = np.random.default_rng(int(y.sum())).normal(0, 1000, X.shape[1])
        return self

    def predict(self, X):
        return self.ridge_.predict(X)

    def contributions(self, X):
        parts = X * self.ridge_.coef_ * X.shape[1] + self.quirk_
        return parts - parts.mean(axis=1, keepdims=True) + self.predict(X)[:, None]


def test_fold_networks_quirks_are_not_group_differences(simulate):
    cohort = simulate(300, 0)
    cohort.participants["group"] = np.where(np.arange(300) < 100, "sham", "control")
    model = nv.BrainAgeModel(Quirky()).fit(cohort, "control")
    # With controls from two folds only, the groups are scored by different mixes of networks.
    unwanted = cohort.thickness.index.isin(model.out_of_fold_.query("fold > 1").index)
    regions = nv.compare_groups(model, cohort.subset(~unwanted)).regions
    assert not regions["significant"].any()
    assert regions["anova_p_corrected"].min() > 0.05
    assert regions["residual_difference"].abs().max() < 100


@pytest.mark.filterwarnings("ignore::neurovnn.NotCalibratedWarning")
def test_a_transferred_model_is_explained_on_the_cohorts_atlas(trained):
    cohort = nv.simulate_cohort(40, "desikan", 1, patient_share=0.5)
    result = nv.compare_groups(trained.transfer("desikan"), cohort)
    assert list(result.regions["region"]) == cohort.atlas.regions
    assert "temporal" in set(result.systems["system"]) and len(result.alignment) == 2 * 68
    assert result.systems["share"].sum() == pytest.approx(result.contrasts["difference"][0])
