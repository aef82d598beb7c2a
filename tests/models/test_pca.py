import numpy as np
import pytest
import torch
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from neurovnn import InputError
from neurovnn.covariance import estimate_covariance
from neurovnn.models import PCARegressor
from neurovnn.nn import DenseGraph, FilterBank

rng = np.random.default_rng(0)
FACTORS = rng.normal(size=(60, 3))
X = FACTORS @ rng.normal(size=(3, 8)) + 0.5 * rng.normal(size=(60, 8))
Y = 40 + FACTORS @ [3, -2, 1] + rng.normal(size=60)


def test_it_is_scikit_learns_pipeline_and_search():
    people = np.arange(60) % 4
    pipeline = make_pipeline(StandardScaler(), PCA(), LinearRegression())
    grid = {"pca__n_components": range(1, 9)}
    search = GridSearchCV(pipeline, grid, cv=LeaveOneGroupOut(), scoring="neg_mean_squared_error")
    search.fit(X, Y, groups=people)
    model = PCARegressor().fit(X, Y, groups=people)
    assert model.n_components_ == search.best_params_["pca__n_components"] < 8
    np.testing.assert_allclose(model.predict(X), search.predict(X))


def test_rescans_do_not_buy_components():
    twice = np.tile(np.arange(30), 2)
    draws = np.random.default_rng(0).normal(size=(7, 30, 41))[:, twice]

    def usual_count(groups):
        return np.median(
            [PCARegressor().fit(d[:, 1:], d[:, 0], groups).n_components_ for d in draws]
        )

    assert usual_count(twice) < 10 and usual_count(None) > 20


def test_with_covariance_keeps_the_weights_and_the_signs():
    model = PCARegressor(3).fit(X, Y)
    np.testing.assert_allclose(model.with_covariance(-X[::-1]).predict(X), model.predict(X))
    few = model.with_covariance(X[:3])
    assert np.linalg.norm(few.components_, axis=1) == pytest.approx([1, 1, 0])
    np.testing.assert_array_equal(few.component_coef_, model.component_coef_)


def test_more_components_than_the_scans_have_are_refused():
    with pytest.raises(InputError, match="only 4 principal"):
        PCARegressor(5).fit(X[:5], Y[:5])


def test_covariance_filters_reproduce_the_projections():
    """The polynomial that is 1 at one eigenvalue and 0 at the others picks out its component."""
    model = PCARegressor(5).fit(X[:, :5], Y)
    scores = (X[:, :5] - model.mean_) / model.scale_
    matrix = estimate_covariance(scores)
    taps = np.linalg.inv(np.vander(np.linalg.eigvalsh(matrix)[::-1], increasing=True))
    bank = FilterBank(1, 5, 5).double().requires_grad_(False)
    bank.taps[0, :, :, 0], bank.bias[:] = torch.tensor(taps), 0
    filtered = bank(torch.tensor(scores)[None, None], DenseGraph(torch.tensor(matrix)))[0]
    expected = np.einsum("sc,cr->csr", scores @ model.components_.T, model.components_)
    np.testing.assert_allclose(filtered, expected, atol=1e-7)
