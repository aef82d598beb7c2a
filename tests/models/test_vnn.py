import pickle
import random
import tracemalloc

import numpy as np
import pytest
import torch
from direct import direct_contributions
from sklearn.covariance import OAS
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from neurovnn import InputError, VNNRegressor
from neurovnn.brainage._schema import REGRESSOR
from neurovnn.covariance import estimate_covariance
from neurovnn.models import describe_method
from neurovnn.models._target import TargetScale

rng = np.random.default_rng(0)
X = 2.5 + 0.1 * (rng.normal(size=(300, 10)) + rng.normal(size=(300, 1)))
Y = 50 + 100 * (X[:, 0] - X[:, 1]) + rng.normal(size=300)
GPUS = [("cuda", torch.cuda.is_available()), ("mps", torch.backends.mps.is_available())]


def quick(**settings):
    return VNNRegressor(**{"epochs": 3, "n_members": 2, "random_state": 0} | settings)


@parametrize_with_checks(
    [VNNRegressor(epochs=15, n_members=1, random_state=0)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "Repeated rows give other batches."
    },
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_region_biases_learn_a_contrast_between_regions():
    def score(region_bias):
        model = quick(epochs=20, region_bias=region_bias, graph="mean")
        return model.fit(X[:200], Y[:200]).score(X[200:], Y[200:])

    assert score(True) > 0.95 and score(False) < 0.2


@pytest.mark.parametrize("shape", [(200, 30), (40, 90)])
def test_a_linear_share_of_one_is_scikit_learns_ridge(shape):
    rng = np.random.default_rng(0)
    scans = rng.normal(size=shape) + rng.normal(size=(shape[0], 1))
    ages = 40 + scans[:, :5].sum(axis=1) + rng.normal(0, 3, shape[0])
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(0, 6, 37))).fit(scans, ages)
    model, new = quick(epochs=1, linear_share=1).fit(scans, ages), rng.normal(0, 5, shape)
    terms = ridge[0].transform(new) * ridge[1].coef_ * shape[1] + ridge[1].intercept_
    np.testing.assert_allclose(model.contributions(new), terms, atol=1e-3)


def test_the_linear_path_is_blended_in_by_its_share():
    network, half, ridge = (
        quick(linear_share=share, target="standard").fit(X, Y).contributions(X, per_member=True)
        for share in (0, 0.5, 1)
    )
    np.testing.assert_allclose(half, (network + ridge) / 2, atol=1e-3)


def test_the_linear_share_follows_the_truth_and_ignores_rescans():
    curved = 50 + 500 * (X[:, 0] - 2.5) ** 2 + np.random.default_rng(1).normal(size=300)
    straight, bent = (quick(epochs=1).fit(X, ages).linear_share_ for ages in (Y, curved))
    assert straight > 0.85 and bent == 0
    thrice = np.tile(np.arange(300), 3)
    repeated = quick(epochs=1).fit(X[thrice], Y[thrice], groups=thrice)
    assert repeated.linear_share_ == pytest.approx(straight)


def test_the_module_holds_the_whole_model():
    model = quick(linear_share=0.4).fit(X, np.exp(Y / 30))
    with torch.no_grad():
        outputs = model.to_module()(torch.tensor((X - model.mean_) / model.scale_)).numpy()
    years = model.target_scale_.to_years(outputs[..., None])
    np.testing.assert_allclose(years.mean(axis=(0, 2)), model.predict(X))


def test_pooled_means_are_centred_on_the_training_scans():
    network = quick(batch_size=50).fit(X, Y).to_module()
    means = []
    network.pools[0].register_forward_pre_hook(lambda pool, given: means.append(given[0]))
    network(torch.tensor((X - X.mean(axis=0)) / X.std(axis=0)))
    np.testing.assert_allclose(means[0].detach().mean(1), network.pools[0].centre[..., 0], 1e-4)


def test_without_region_bias_no_weight_belongs_to_a_region():
    model = quick(region_bias=False).fit(X, Y)
    assert {name.split(".")[0] for name in model.weights_} == {
        "layers",
        "readout_weight",
        "readout_bias",
    }
    assert "extended" not in describe_method(model).sentence


def test_without_a_graph_no_region_hears_another():
    model, changed = quick(graph="none", target="standard").fit(X, Y), X.copy()
    changed[:, 0] -= 0.3
    np.testing.assert_allclose(model.contributions(changed)[:, 1:], model.contributions(X)[:, 1:])


@pytest.mark.parametrize(
    "n_regions,settings,is_low",
    [(128, {}, False), (129, {}, True), (129, {"rank": None}, False), (10, {"rank": 8}, True)],
)
def test_the_rank_is_low_on_fine_atlases_unless_it_is_set(n_regions, settings, is_low):
    scans = np.random.default_rng(1).normal(size=(30, n_regions))
    model = quick(epochs=1, **settings).fit(scans, Y[:30])
    assert np.allclose(model.covariance_, estimate_covariance(scans / scans.std(axis=0))) != is_low
    assert ("rank 8" in describe_method(model).sentence) == is_low


def test_a_second_fit_chooses_its_own_rank():
    wide = np.random.default_rng(1).normal(size=(30, 129))
    again, fresh = (each.fit(wide, Y[:30]) for each in (quick().fit(X, Y), quick()))
    np.testing.assert_array_equal(again.predict(wide), fresh.predict(wide))


def test_a_seed_repeats_and_global_state_is_untouched():
    def global_state():
        return pickle.dumps((np.random.get_state(), random.getstate())), torch.get_rng_state()  # noqa: NPY002

    before = global_state()
    first, again, other = (quick(random_state=s).fit(X, Y).predict(X) for s in (0, 0, None))
    assert (first == again).all() and (first != other).any()
    assert before[0] == global_state()[0] and torch.equal(before[1], global_state()[1])


def test_prediction_is_the_mean_contribution():
    model = quick().fit(X, np.exp(Y / 30))
    members = model.contributions(X, per_member=True)
    assert members.shape == (2, 300, 10)
    np.testing.assert_allclose(members.mean(axis=0), model.contributions(X))
    np.testing.assert_allclose(members.mean(axis=(0, 2)), model.predict(X))


def test_published_network_is_the_direct_form_in_raw_years():
    model = VNNRegressor.published(n_members=1, epochs=2, random_state=0).fit(X, Y)
    scores = (X - X.mean(axis=0)) / X.std(axis=0)
    weights = {key: torch.tensor(value[0]).double() for key, value in model.weights_.items()}
    matrix = torch.tensor(estimate_covariance(scores))
    assert [weights[f"layers.{i}.taps"].shape[:2] for i in range(3)] == [(2, 35), (2, 35), (9, 35)]
    expected = direct_contributions(torch.tensor(scores), weights, matrix)
    np.testing.assert_allclose(model.contributions(X), expected, atol=1e-7)


def test_with_covariance_changes_the_graph_alone():
    model = quick().fit(X, Y)
    before = model.predict(X)
    other = model.with_covariance(X[:20])
    expected = estimate_covariance((X[:20] - model.mean_) / model.scale_)
    np.testing.assert_allclose(other.covariance_, expected)
    np.testing.assert_array_equal(other.with_covariance(X).predict(X), before)
    np.testing.assert_array_equal(model.predict(X), before)


def test_rescans_do_not_lower_the_noise():
    noisy = Y + np.random.default_rng(1).normal(0, 30, 300)
    once = quick(epochs=1, target="standard").fit(X, noisy)
    thrice = np.tile(np.arange(300), 3)
    repeated = quick(epochs=1, target="standard").fit(X[thrice], noisy[thrice], groups=thrice)
    assert repeated.noise_ == pytest.approx(once.noise_)


def test_low_rank_forms_no_square_matrix():
    wide = np.random.default_rng(1).normal(size=(20, 4000))
    quick(epochs=1).fit(X, Y)  # the first fit imports modules
    tracemalloc.start()
    quick(rank=4, epochs=1, widths=(2, 2)).fit(wide, Y[:20]).predict(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000**2


@pytest.mark.parametrize("kind", ["spread", "standard", "raw"])
def test_target_scale_inverts_beyond_the_training_ages(kind):
    scale, years = (
        TargetScale.fit(8 + np.random.default_rng(1).exponential(9, 200), kind),
        np.linspace(-50, 200, 99),
    )
    np.testing.assert_allclose(scale.to_years(scale.to_scores(years)[:, None])[:, 0], years)


@pytest.mark.parametrize("settings", [{"rank": 3}, {"covariance": OAS()}, {"graph": "precision"}])
def test_exported_state_predicts_the_same(settings):
    model = quick(**settings).fit(X, Y)
    restored = REGRESSOR.read(REGRESSOR.write(model))
    np.testing.assert_array_equal(restored.predict(X), model.predict(X))
    assert repr(restored) == repr(model)


@pytest.mark.parametrize(
    "settings,message",
    [
        ({"taps": (2, 2, 2)}, "one for each"),
        ({"widths": 16}, "widths"),
        ({"epochs": 0}, "epochs"),
        ({"rank": "low"}, "rank"),
        ({"taps": "two"}, "taps"),
        ({"linear_share": 1.5}, "linear_share"),
        ({"readout": "mean"}, "target"),
        ({"device": "cuda:99"}, "CUDA"),
        ({"learning_rate": 1e20, "loss": "mse"}, "diverged"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        quick(**settings).fit(X, Y)


@pytest.mark.gpu
@pytest.mark.parametrize("rank", [None, 4])
@pytest.mark.parametrize(
    "device",
    [
        pytest.param(d, marks=pytest.mark.skipif(not has, reason=f"no {d} device"))
        for d, has in GPUS
    ],
)
def test_gpu_agrees_with_cpu(device, rank):
    settings = {"noise": 0, "taps": (2, 5), "rank": rank, "learning_rate": 0.003, "loss": "mse"}
    on_gpu, on_cpu = (quick(device=d, **settings).fit(X, Y) for d in (device, "cpu"))
    np.testing.assert_allclose(on_gpu.predict(X), on_cpu.predict(X), atol=0.05)
    moved = REGRESSOR.read(REGRESSOR.write(on_gpu)).set_params(device="cpu")
    np.testing.assert_allclose(moved.predict(X), on_gpu.predict(X), atol=1e-8)
    assert quick(device=device, epochs=20).fit(X, Y).score(X, Y) > 0.95


@pytest.mark.parametrize("shape", [(200, 30), (40, 90)])
def test_the_noise_follows_scikit_learns_ridge_penalty(shape):
    rng = np.random.default_rng(0)
    scans = rng.normal(size=shape) + rng.normal(size=(shape[0], 1))
    ages = scans[:, :5].sum(axis=1) + rng.normal(0, 3, shape[0])
    scores = (scans - scans.mean(axis=0)) / scans.std(axis=0)
    alpha = RidgeCV(np.logspace(0, 6, 37)).fit(scores, ages).alpha_
    fitted = quick(epochs=1, target="standard").fit(scans, ages)
    assert fitted.noise_ == pytest.approx(1.1 * np.sqrt(alpha / shape[0]))
