"""What every age regressor owes to scikit-learn, to model files and to BrainAgeModel."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from neurovnn import InputError, check_stability, models
from neurovnn.brainage._schema import REGRESSOR
from neurovnn.models import make_regressor
from neurovnn.models._registry import MODELS
from neurovnn.nn._device import resolve_device

rng = np.random.default_rng(0)
X = 2.5 + 0.1 * (rng.normal(size=(91, 6)) + rng.normal(size=(91, 1)))
Y = 50 + 100 * (X[:, 0] - X[:, 1]) + rng.normal(size=91)
TINY = {"widths": (8,), "n_members": 1, "epochs": 8, "noise": 0.0, "random_state": 0}
QUICK = {"epochs": 12, "n_members": 2, "batch_size": 16, "random_state": 0}
ROUNDS = QUICK | {"n_rounds": 3}

# Name for --model, settings, whether it has contributions, whether it has with_covariance.
CASES = [
    ("pnn", ROUNDS, True, False),
    ("pnn", ROUNDS | {"method": "naive"}, True, False),
    ("pnn", QUICK | {"method": "glasso"}, True, True),
    ("pnn", QUICK | {"method": "sample"}, True, True),
    ("pnn", ROUNDS | {"readout": "mlp"}, False, False),
    ("pnn", QUICK | {"method": "glasso", "readout": "mlp"}, False, True),
    ("sparse", QUICK | {"method": "rcv"}, True, True),
    ("fair", QUICK, True, False),
    ("fair", QUICK | {"covariance": "sample"}, True, True),
    ("robust", QUICK, True, False),
    ("scattering", {"pruning": 0.1}, False, True),
    ("pca", {}, False, True),
]


def allowed_failures(estimator):
    if not isinstance(estimator, models.SpatiotemporalVNN):
        return {}
    checks = ("check_methods_sample_order_invariance", "check_methods_subset_invariance")
    return dict.fromkeys(checks, "the rows are a series in time")


# scikit-learn's checks give the fair VNN no groups.
@pytest.mark.filterwarnings("ignore:FairVNNRegressor's groups .* were not given")
@parametrize_with_checks(
    [
        models.PNNRegressor(n_rounds=1, **TINY),
        models.MonotoneVNNRegressor(epochs=2, random_state=0),
        models.SparseVNNRegressor("acv", **TINY),
        models.FairVNNRegressor(**TINY),
        models.RobustVNNRegressor(**TINY),
        models.SpatiotemporalVNN((2,), window=2, epochs=1, random_state=0),
        models.CovarianceScattering(),
        models.ScatteringRegressor(n_levels=2),
        models.PCARegressor(n_folds=2),
    ],
    expected_failed_checks=allowed_failures,
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.fixture(scope="module", params=CASES, ids=lambda case: f"{case[0]}{CASES.index(case)}")
def case(request):
    name, settings, *abilities = request.param
    extra = {"sensitive": np.arange(91) % 2} if name == "fair" else {}
    table = pd.DataFrame(X, columns=list("abcdef"))
    model = make_regressor(name, settings).fit(table, Y, groups=np.arange(91), **extra)
    return model, table, *abilities


def test_every_name_is_covered():
    assert {case[0] for case in CASES} | {"vnn", "published", "monotone"} == set(MODELS)


@pytest.mark.filterwarnings("error")
def test_it_learns_and_no_row_depends_on_another(case):
    model, table, *_ = case
    assert model.score(table, Y) > 0.7
    np.testing.assert_allclose(model.predict(table[:1]), model.predict(table)[:1], rtol=1e-10)


def test_saved_state_predicts_the_same_and_holds_nothing_per_scan(case):
    model, table, *_ = case

    def as_list(array):
        assert len(X) not in array.shape and array.dtype.kind == "f"
        return array.tolist()

    json.dumps(REGRESSOR.write(model), default=as_list)
    restored = REGRESSOR.read(REGRESSOR.write(model))
    np.testing.assert_allclose(restored.predict(X), model.predict(table), rtol=1e-12)
    assert restored.get_params() == model.get_params()


def test_settings_and_public_fitted_attributes_are_all_that_it_holds(case):
    model, table, *_ = case
    rebuilt = type(model)(**model.get_params())
    for name, value in vars(model).items():
        if name.endswith("_") and not name.startswith("_"):
            setattr(rebuilt, name, value)
    assert set(vars(rebuilt)) == set(vars(model))
    np.testing.assert_array_equal(rebuilt.predict(table), model.predict(table))
    restored = REGRESSOR.read(REGRESSOR.write(model))
    assert set(vars(model)) - set(vars(restored)) == {"feature_names_in_"}


def test_a_weight_that_the_format_does_not_name_is_neither_saved_nor_loaded():
    model = models.VNNRegressor(**TINY).fit(X, Y)
    saved = REGRESSOR.write(model)
    for weights in (model.weights_, saved["state"]["weights"]):
        weights["layers.0.coefficients"] = weights.pop("layers.0.taps")
    with pytest.raises(KeyError, match="coefficients"):
        REGRESSOR.write(model)
    with pytest.raises(KeyError, match="coefficients"):
        REGRESSOR.read(saved)


def test_contributions_average_to_the_prediction_or_are_absent(case):
    model, table, regional, _ = case
    assert hasattr(model, "contributions") == hasattr(clone(model), "contributions") == regional
    if regional:
        members = model.contributions(table, per_member=True)
        assert members.shape == (2, *X.shape)
        np.testing.assert_allclose(members.mean(axis=(0, 2)), model.predict(table))


def test_with_covariance_works_or_refuses_by_name(case):
    model, table, _, replaceable = case
    if not replaceable:
        with pytest.raises(InputError, match=type(model).__name__):
            model.with_covariance(table)
        with pytest.raises(InputError, match="published transfer"):
            model.with_regions(X, lambda: np.eye(6))
        return
    before, other = model.predict(table), model.with_covariance(table[:12])
    assert np.abs(other.predict(table) - before).max() > 1e-3
    np.testing.assert_allclose(other.with_covariance(table).predict(table), before)
    np.testing.assert_array_equal(model.predict(table), before)


def test_relatives_share_the_vnns_defaults():
    relative, own = models.SparseVNNRegressor().get_params(), models.VNNRegressor().get_params()
    assert set(own) - set(relative) == {"covariance", "graph", "rank", *models.PLAIN_VNN}
    differing = {name for name in set(own) & set(relative) if relative[name] != own[name]}
    assert differing == {"widths", "taps", "batch_size"}  # chosen for pooling, which they lack


@pytest.mark.parametrize(
    "name,setting,value",
    [
        ("pnn", "method", "lasso"),
        ("pnn", "alpha", 1),
        ("pnn", "max_eigenvalue", 0),
        ("pnn", "readout", "head"),
        ("sparse", "keep", 1.5),
        ("fair", "task_weight", -1),
        ("fair", "sensitive", ["F", "M"]),
        ("robust", "rank_penalty", -1),
        ("scattering", "n_levels", 40),
        ("pca", "n_folds", 1),
    ],
)
def test_bad_settings_are_named(name, setting, value):
    with pytest.raises(InputError, match=setting):
        make_regressor(name, {setting: value}).fit(X, Y)


def test_stability_check_sets_a_filter_apart_from_pca():
    scans = np.random.default_rng(1).normal(
        size=(300, 12)
    )  # no gaps between eigenvalues: the worst case for PCA
    ages = 50 + 5 * scans[:, :3].sum(axis=1)
    changes = {}
    for model in (models.VNNRegressor(**QUICK), models.PCARegressor()):
        table = check_stability(
            model.fit(scans, ages), scans, y_test=ages, sizes=(150, 300), n_draws=3
        )
        means = table.groupby("n_scans").mean()
        assert means.loc[300, "change"] < 1e-8
        assert means.loc[300, "mae"] == pytest.approx(np.abs(model.predict(scans) - ages).mean())
        changes[type(model)] = means.loc[150, "change"]
    assert changes[models.PCARegressor] > 3 * changes[models.VNNRegressor] > 0
    with pytest.raises(InputError, match="only 300"):
        check_stability(model, scans, sizes=[301])
    with pytest.raises(InputError, match="CovarianceScattering has no with_covariance"):
        check_stability(models.CovarianceScattering(), scans)


@pytest.mark.gpu
@pytest.mark.skipif(resolve_device("auto").type == "cpu", reason="no GPU")
@pytest.mark.parametrize("name,settings", [c[:2] for c in CASES if "epochs" in c[1]])
def test_a_gpu_agrees_with_the_cpu(name, settings):
    extra = {"sensitive": np.arange(91) % 2} if name == "fair" else {}
    gentle = settings | {"noise": 0.0, "epochs": 3, "learning_rate": 0.003, "loss": "mse"}
    on_cpu, on_gpu = (
        make_regressor(name, gentle | {"device": device}).fit(X, Y, **extra).predict(X)
        for device in ("cpu", "auto")
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=0.02 * Y.std())
