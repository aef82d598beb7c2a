import pickle

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from neurovnn import InputError, MonotoneVNNRegressor, PNNRegressor, VNNRegressor
from neurovnn.models import TrainingSet, fit_each, mean_of
from neurovnn.nn import _device, resolve_device

rng = np.random.default_rng(0)
AGES = rng.uniform(20, 80, 240)
# The last four regions hardly age but share the scanner's offset, so they serve as a reference.
SCANS = 2.8 - np.outer(AGES, [0.005] * 8 + [0] * 4) + rng.normal(0, 0.06, (240, 12))
SCANS += rng.normal(0, 0.04, (240, 1))
SCANS[:, 8:] += rng.normal(0, 0.02, (240, 1))
SETS = [TrainingSet(SCANS[rows], AGES[rows]) for rows in (slice(130), slice(120, None))]
QUICK = {"epochs": 4, "random_state": 0}


@pytest.mark.parametrize("regressor", [VNNRegressor(**QUICK), MonotoneVNNRegressor(**QUICK)])
def test_a_set_learns_nothing_from_the_one_beside_it(regressor):
    other = TrainingSet(SCANS[120:] ** 2, AGES[:120] / 3, weights=AGES[120:])
    usual, changed = fit_each(regressor, SETS), fit_each(regressor, [SETS[0], other])
    np.testing.assert_array_equal(usual[0].predict(SCANS), changed[0].predict(SCANS))
    assert np.abs(usual[1].predict(SCANS) - changed[1].predict(SCANS)).mean() > 1


def test_side_by_side_is_the_same_as_alone():
    regressor = VNNRegressor(noise=0, n_members=1, learning_rate=0.003, **QUICK)
    beside = fit_each(regressor, SETS)[0].predict(SCANS)
    np.testing.assert_allclose(beside, regressor.fit(*SETS[0][:2]).predict(SCANS), atol=0.01)


@pytest.mark.parametrize(
    "regressor",
    [
        VNNRegressor(**QUICK),
        VNNRegressor(rank=3, **QUICK),
        MonotoneVNNRegressor(**QUICK),
        PNNRegressor("sample", n_members=1, **QUICK),
    ],
)
def test_the_mean_is_a_whole_regressor(regressor):
    parts = fit_each(regressor, SETS)
    mean = pickle.loads(pickle.dumps(mean_of(parts))).set_params(device="cpu")
    members = np.concatenate([part.contributions(SCANS, per_member=True) for part in parts])
    np.testing.assert_allclose(mean.predict(SCANS), members.mean(axis=(0, 2)))
    assert {part.device for part in mean.parts_} == {"cpu"}
    assert {len(each) for each in mean.weights_.values()} == {len(members)}
    outputs = mean.to_module().contributions(torch.tensor((SCANS - mean.mean_) / mean.scale_))
    np.testing.assert_allclose(mean.target_scale_.to_years(outputs.detach().numpy()), members)
    moved = [part.with_covariance(SCANS[:30]).predict(SCANS) for part in parts]
    np.testing.assert_allclose(mean.with_covariance(SCANS[:30]).predict(SCANS), np.mean(moved, 0))
    if hasattr(mean, "covariance_"):
        expected = np.mean([part.covariance_ for part in parts], axis=0)
        np.testing.assert_allclose(mean.covariance_, expected, atol=1e-12)
    alone = clone(mean).fit(SCANS, AGES).predict(SCANS)
    np.testing.assert_array_equal(mean.fit(SCANS, AGES).predict(SCANS), alone)


@pytest.mark.parametrize(
    "regressor",
    [LinearRegression(), *(VNNRegressor(linear_share=s, random_state=0) for s in (0, 1))],
)
def test_scans_without_weight_do_not_set_the_ages(regressor):
    wrong = np.arange(240) % 3 > 0
    (fitted,) = fit_each(regressor, [TrainingSet(SCANS, AGES + 40 * wrong, weights=1.0 * ~wrong)])
    assert abs((fitted.predict(SCANS) - AGES).mean()) < 3


@pytest.mark.parametrize("weights", [np.zeros(240), -AGES, AGES[:5], AGES * np.nan])
def test_bad_weights_are_refused(weights):
    with pytest.raises(InputError, match="sample_weight"):
        VNNRegressor().fit(SCANS, AGES, sample_weight=weights)


@pytest.mark.parametrize("share", [0, 1])
def test_thinning_a_reference_region_does_not_read_younger(share):
    def change(thinning):
        model = VNNRegressor(thinning=thinning, linear_share=share, random_state=0).fit(SCANS, AGES)
        return (model.predict(SCANS - 0.05 * (np.arange(12) >= 8)) - model.predict(SCANS)).mean()

    assert change(0) < -2 and change(2) > -0.3


def test_thinning_is_resisted_only_for_a_target_like_age():
    found = [VNNRegressor(**QUICK).fit(SCANS, each).thinning_ for each in (AGES, -AGES)]
    assert found[0] > 0 and found[1] == 0


def test_auto_tries_cuda_only_for_a_large_job_and_falls_back(monkeypatch):
    tried = []

    def without_kernels(*_, device):
        tried.append(device)
        raise RuntimeError("no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", without_kernels)
    monkeypatch.setattr(_device, "_cuda_works", _device._cuda_works.__wrapped__)
    assert resolve_device("auto", n_values=680).type == "cpu" and not tried
    assert resolve_device("auto").type == "cpu" and tried == ["cuda"]


def test_a_named_gpu_that_cannot_compute_is_refused_before_any_training(monkeypatch):
    def without_kernels(*_, device):
        raise torch.cuda.DeferredCudaCallError("no kernel image is available")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", without_kernels)
    with pytest.raises(InputError, match="no kernels"):
        VNNRegressor(device="cuda").fit(SCANS, AGES)
