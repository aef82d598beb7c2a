import numpy as np
import pytest

from neurovnn import CovarianceScattering, ScatteringRegressor
from neurovnn.covariance import _wavelets

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 7)) @ rng.normal(size=(7, 7))
GRID = np.linspace(0, 1, 1001)
every_family = pytest.mark.parametrize("wavelets", _wavelets.FAMILIES)


@pytest.mark.parametrize("reverse", [False, True])
def test_the_diffusion_cascade_is_made_of_matrix_powers(reverse):
    scaled = np.cov(X.T) / np.linalg.norm(np.cov(X.T), 2)
    operator = 0.5**0.5 * (np.eye(7) - scaled if reverse else scaled)
    powers = [np.linalg.matrix_power(operator, k) for k in (0, 1, 2, 4)]
    bank = -np.diff(powers, axis=0)
    children = [np.abs(X @ wavelet) for wavelet in bank]
    nodes = [X, *children, *(np.abs(child @ wavelet) for child in children for wavelet in bank)]
    found = CovarianceScattering(n_scales=3, reverse=reverse).fit_transform(X)
    np.testing.assert_allclose(found, np.hstack(nodes), atol=1e-10)


@pytest.mark.parametrize("n_scales", [3, 4, 7])
def test_frames(n_scales):
    diffusion, last = _wavelets.diffusion(GRID, n_scales), 2 ** (n_scales - 1)
    np.testing.assert_allclose(diffusion.sum(axis=0), 1 - GRID**last / 4)
    assert diffusion[-1, -1] == pytest.approx(1 / 4)  # the most that x - x^2 reaches
    np.testing.assert_allclose(np.sum(_wavelets.hann(GRID, n_scales) ** 2, axis=0), 1)


def test_the_monic_kernel_is_smooth_at_its_joins():
    for join, slope in ((1, 2), (2, -1)):
        values = _wavelets.monic_kernel(join + np.array([-1e-6, 0, 1e-6]))
        np.testing.assert_allclose([values[1], *np.diff(values) / 1e-6], [1, slope, slope], 1e-4)
    assert _wavelets.monic(GRID, 4)[0, 0] == pytest.approx(_wavelets.monic_kernel(3 * GRID).max())


@every_family
def test_permutation_and_scaling(wavelets):
    order, model = np.random.default_rng(1).permutation(7), CovarianceScattering(wavelets)
    nodes = model.fit_transform(X).reshape(200, 21, 7)
    np.testing.assert_allclose(model.fit_transform(3 * X), 3 * nodes.reshape(200, -1), atol=1e-9)
    permuted = model.fit_transform(X[:, order]).reshape(nodes.shape)
    np.testing.assert_allclose(permuted, nodes[..., order], atol=1e-9)
    means = model.set_params(aggregation="mean").fit_transform(X[:, order])
    np.testing.assert_allclose(means, nodes.mean(axis=2), atol=1e-9)


@every_family
def test_the_frame_bound_limits_how_far_features_move(wavelets):
    model, other = (
        CovarianceScattering(wavelets).fit(X),
        X + np.random.default_rng(1).normal(size=X.shape),
    )
    bound = np.sum(_wavelets.FAMILIES[wavelets](GRID, 4) ** 2, axis=0).max()
    moved = np.sum((model.transform(X) - model.transform(other)) ** 2, axis=1)
    assert (moved <= (1 + bound + bound**2) * np.sum((X - other) ** 2, axis=1)).all()


def test_pruned_trees_are_nested_and_fixed_at_fit():
    whole = CovarianceScattering().fit(X)
    kept, nodes = whole.paths_, whole.transform(X[:1]).reshape(21, 7)
    for level in (0.1, 0.2, 2):
        model = CovarianceScattering(pruning=level).fit(X)
        assert set(model.paths_) < set(kept)
        kept = model.paths_
        assert all(path[:-1] in kept for path in kept)
        expected = nodes[[whole.paths_.index(path) for path in kept]]
        np.testing.assert_allclose(model.transform(X[:1])[0], expected.ravel())
    assert kept == [()]


def test_the_regressor_learns_what_is_not_linear_and_uses_unlabelled_scans():
    target = np.abs(X[:, 0])
    model = ScatteringRegressor().fit(X[:100], target[:100], unlabelled=X[100:150])
    assert model.score(X[150:], target[150:]) > 0.7
    correlation = np.corrcoef(X[:150].T)
    expected = correlation / np.linalg.norm(correlation, 2)
    np.testing.assert_allclose(model.scattering_.covariance_, expected)
