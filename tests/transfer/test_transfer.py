import warnings

import numpy as np
import pandas as pd
import pytest
import torch
from direct import direct_contributions
from sklearn.base import clone
from sklearn.linear_model import Ridge

import neurovnn as nv
from neurovnn.atlas._geometry import overlap
from neurovnn.transfer import FoldsOverDetail

uncalibrated = pytest.mark.filterwarnings(
    "ignore:The model has not been calibrated since:neurovnn.NotCalibratedWarning"
)


def ages(model, cohort):
    return model.predict(cohort)["predicted_age"]


@pytest.mark.parametrize("atlas", ["schaefer400", "desikan"])
@pytest.mark.parametrize("way", ["geometry", "reference", "paired"])
@uncalibrated
def test_predictions_survive_the_move(trained, simulate, atlas, way):
    target = atlas if way == "geometry" else simulate(100, 2, atlas)
    moved = trained.transfer(target, simulate(100, 2) if way == "paired" else None)
    assert moved.info()["transfer"]["method"] == way
    assert (moved.atlas.name, trained.atlas.name) == (atlas, "schaefer100")
    cohort, before = simulate(100, 1, atlas), ages(trained, simulate(100, 1))
    with pytest.warns(nv.NotCalibratedWarning, match="since its transfer"):
        table = moved.predict(cohort)
    assert table["predicted_age"].corr(before) > 0.92
    assert abs((table["predicted_age"] - before).mean()) < 2.5
    contributions = moved.contributions(cohort)
    assert list(contributions) == cohort.atlas.regions
    np.testing.assert_allclose(contributions.mean(axis=1), table["predicted_age"])
    gaps = moved.regional_gaps(cohort).mean(axis=1)
    np.testing.assert_allclose(gaps, table["corrected_gap"], atol=1e-8)


@uncalibrated
def test_predict_moves_by_itself_with_a_warning(trained, simulate):
    one = simulate(1, 1, "schaefer200")
    with pytest.warns(nv.TransferWarning, match="geometry"):
        table = trained.predict(one)
    pd.testing.assert_frame_equal(table, trained.transfer("schaefer200").predict(one))


def test_there_and_back_loses_nothing(trained, simulate):
    back, cohort = trained.transfer("desikan").transfer("schaefer100"), simulate(9, 1)
    pd.testing.assert_frame_equal(back.predict(cohort), trained.predict(cohort))


@uncalibrated
def test_calibration_is_dropped_with_a_warning(trained, simulate):
    calibrated, cohort = trained.calibrate(simulate(90, 2)), simulate(90, 2, "desikan")
    with pytest.warns(nv.TransferWarning, match="dropped"):
        moved = calibrated.transfer("desikan")
    assert not moved.predict(cohort)["calibrated"].any()
    table = moved.calibrate(cohort).predict(cohort)
    assert table["calibrated"].all()
    assert abs(table["corrected_gap"].mean()) < 0.5


@uncalibrated
def test_an_elderly_reference_stays_elderly_except_as_published(trained, simulate):
    cohort = simulate(500, 2, "schaefer200")
    is_old = cohort.participants["age"] > 70
    old, before = cohort.subset(is_old), ages(trained, simulate(500, 2).subset(is_old)).mean()
    assert abs(ages(trained.transfer(old), old).mean() - before) < 2
    with pytest.warns(nv.DataWarning, match="no age"):
        guessed = trained.transfer(nv.Cohort(old.thickness))
    assert abs(ages(guessed, old).mean() - before) < 3  # Their age is only a guess.
    assert ages(trained.transfer(old, method="published"), old).mean() < before - 10


@uncalibrated
def test_pairs_undo_a_pipeline_that_scales_thickness(trained, simulate):
    def stretched(cohort):
        return nv.Cohort(3.0 + 1.5 * (cohort.thickness - 2.5), cohort.participants)

    reference, paired = stretched(simulate(200, 2, "schaefer200")), simulate(200, 2)
    backwards = nv.Cohort(paired.thickness[::-1], paired.participants[::-1])
    after = ages(trained.transfer(reference, backwards), stretched(simulate(60, 1, "schaefer200")))
    assert (after - ages(trained, simulate(60, 1))).abs().mean() < 3


@uncalibrated
@pytest.mark.filterwarnings("ignore::neurovnn.NoSignalWarning")
@pytest.mark.filterwarnings("ignore::neurovnn.AgeRangeWarning")
def test_the_published_transfer_is_exact(simulate):
    regressor = nv.VNNRegressor.published(widths=(4, 4), taps=(2, 5), n_members=1, epochs=2)
    model = nv.BrainAgeModel(regressor.set_params(random_state=0), n_folds=2).fit(simulate(60, 0))
    cohort = simulate(110, 1, "desikan")
    scans = cohort.thickness.to_numpy()
    scores = (scans - scans.mean(axis=0)) / scans.std(axis=0)
    matrix = np.cov(scores.T) / np.linalg.eigvalsh(np.cov(scores.T)).max()
    expected = 0
    for fold in model.fitted.networks[1:]:
        weights = {name: torch.tensor(w[0]).double() for name, w in fold.regressor.weights_.items()}
        expected += direct_contributions(torch.tensor(scores), weights, torch.tensor(matrix)) / 2
    moved = model.transfer(cohort, method="published")
    np.testing.assert_allclose(moved.regressor_.contributions(scans), expected, atol=1e-8)


@pytest.mark.parametrize("region_bias", [True, False])
def test_duplicating_every_region_changes_nothing(simulate, small_vnn, region_bias):
    cohort = simulate(80, 0, "desikan")
    scans, twice = cohort.thickness.to_numpy(), np.repeat(np.eye(68), 2, axis=0)
    regressor = clone(small_vnn).set_params(region_bias=region_bias, taps=(2, 5))
    regressor.fit(scans, cohort.participants["age"])
    moved = regressor.with_regions(scans @ twice.T, lambda: twice)
    np.testing.assert_allclose(moved.predict(scans @ twice.T), regressor.predict(scans))


@uncalibrated
def test_planted_thinning_is_found_on_the_new_atlas(trained, simulate):
    patients = simulate(150, 1, "schaefer400", patient_share=1, patient_effect=0.3)
    healthy = simulate(150, 1, "schaefer400")
    moved = trained.transfer("schaefer400")
    effect = (moved.regional_gaps(patients) - moved.regional_gaps(healthy)).mean().to_numpy()
    areas = pd.DataFrame(overlap("desikan", "schaefer400"), nv.load_atlas("desikan").regions)
    by_region = (areas @ effect / areas.sum(axis=1)).abs()
    assert by_region["lh_supramarginal"] > 2 * by_region["lh_lateraloccipital"]


def test_one_model_from_two_atlases(simulate, tmp_path, small_vnn):
    coarse, fine = simulate(300, 0, "desikan"), simulate(300, 0, "destrieux")
    first = np.arange(300) < 150
    model = nv.BrainAgeModel(small_vnn, n_folds=2).fit([coarse.subset(first), fine.subset(~first)])
    assert (model.atlas.name, model.info()["training"]["n_people"]) == ("desikan", 300)
    model.save(tmp_path / "m")
    for atlas in ("desikan", "destrieux"):
        with warnings.catch_warnings(action="error", category=nv.TransferWarning):
            table = nv.load_model(tmp_path / "m").predict(simulate(80, 1, atlas))
        assert table["predicted_age"].corr(table["age"]) > 0.65


@uncalibrated
def test_any_regressor_moves(simulate):
    model = nv.BrainAgeModel(Ridge(1)).fit(simulate(200, 0))
    after = ages(model.transfer("schaefer400"), simulate(50, 1, "schaefer400"))
    assert after.corr(ages(model, simulate(50, 1))) > 0.95


def test_refusals(trained, simulate):
    reference = simulate(40, 2, "desikan")
    renamed = nv.Cohort(simulate(40, 2).thickness.rename(index=lambda scan: f"x{scan}"))
    for cause, arguments in {
        "annot": (nv.Atlas("mine", ["first", "second"], None),),
        "needs scans": ("desikan", None, "published"),
        "must be on the model's atlas": (reference, reference),
        "no name in common": (reference, renamed),
        "different ages": (reference, simulate(40, 3)),
        "at least 5": (simulate(3, 2, "desikan"),),
        "method must be": (reference, None, "magic"),
    }.items():
        with pytest.raises(nv.InputError, match=cause):
            trained.transfer(*arguments)


@uncalibrated
def test_the_published_transfer_centres_the_pooled_means_again(trained, simulate):
    cohort = simulate(300, 0, "desikan")
    regressor = trained.transfer(cohort, method="published").regressor_.parts_[0]
    network = regressor.to_module()
    means = []
    network.pools[0].register_forward_pre_hook(lambda pool, given: means.append(given[0].mean(1)))
    network(torch.tensor((cohort.thickness.to_numpy() - regressor.mean_) / regressor.scale_))
    np.testing.assert_allclose(means[0].detach(), network.pools[0].centre.flatten(1), atol=1e-3)


def test_a_folds_pair_of_draws_gives_a_quadratics_mean():
    class Squares:
        def contributions(self, scans, per_member=False):
            outputs = scans**2 + 3 * scans
            return outputs[None] if per_member else outputs

        def predict(self, scans):
            return self.contributions(scans).mean(axis=1)

    draws, scans = np.random.default_rng(0).normal(size=(2, 4, 6))
    folds = FoldsOverDetail(dict.fromkeys(range(4), Squares()), np.vstack([draws, -draws]))
    expected = scans**2 + 3 * scans + (draws**2).mean(axis=0)
    np.testing.assert_allclose(folds.contributions(scans), expected)
    np.testing.assert_allclose(folds.contributions(scans, per_member=True).mean(axis=0), expected)
    np.testing.assert_allclose(folds.predict(scans), expected.mean(axis=1))


@uncalibrated
@pytest.mark.filterwarnings("ignore::neurovnn.AgeTrendWarning")
def test_a_published_transfer_from_other_ages_gives_no_gap_until_calibrated(trained, simulate):
    cohort = simulate(300, 3, "desikan", n_sites=1)
    old = cohort.subset(cohort.participants["age"].between(68, 84))
    moved = trained.transfer(old, method="published")
    table = moved.predict(old)
    assert table["atrophy_gap"].isna().all() and "published transfer" in table["status"].iloc[0]
    assert abs(moved.predict(old, controls=old)["atrophy_gap"].mean()) < 3
