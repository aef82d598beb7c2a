import numpy as np
import pytest
from sklearn.covariance import graphical_lasso

from neurovnn import PNNRegressor

N = 12
CHAIN = np.eye(N) + 0.45 * (np.eye(N, k=1) + np.eye(N, k=-1))
rng = np.random.default_rng(0)
X = rng.multivariate_normal(np.zeros(N), np.linalg.inv(CHAIN), 500)
Y = 50 + X @ rng.normal(size=N) + rng.normal(0, 0.3, len(X))
QUICK = {"widths": (8,), "n_members": 1, "epochs": 20, "batch_size": 50, "random_state": 0}


def fit(method="joint", **settings):
    return PNNRegressor(method, **QUICK | {"n_rounds": 5} | settings).fit(X[:400], Y[:400])


@pytest.fixture(scope="module")
def joint():
    return fit(region_bias=False)


def test_fixed_methods_give_the_inverse_and_the_graphical_lasso():
    covariance = np.cov((X[:400] / X[:400].std(axis=0)).T)
    np.testing.assert_allclose(fit("sample", epochs=1).precision_, np.linalg.inv(covariance))
    expected = graphical_lasso(covariance, 0.15, tol=1e-8, enet_tol=1e-12)[1]
    model = fit("glasso", penalty=0.15, epochs=1)
    np.testing.assert_allclose(model.precision_, expected, atol=1e-3)
    np.testing.assert_allclose(model.graph_, expected / np.linalg.norm(expected, 2), atol=1e-3)
    assert model.history_.empty and not hasattr(model, "covariance_")


@pytest.mark.parametrize("settings", [{"gamma": 0.0}, {"alpha": 0.0, "coupling": "squared"}])
def test_without_the_task_or_the_coupling_joint_keeps_the_graphical_lasso(settings):
    expected = fit("glasso", epochs=1).precision_
    np.testing.assert_allclose(fit(epochs=5, **settings).precision_, expected, atol=2e-3)


def test_the_planted_chain_is_found_with_exact_zeros(joint):
    found = joint.precision_
    np.testing.assert_array_equal(found, found.T)
    assert (found[CHAIN != 0] > 0.1).all()
    assert np.mean(found[CHAIN == 0] == 0) > 0.5
    assert joint.history_["n_edges"].iloc[-1] == np.count_nonzero(np.triu(found, 1))


def test_joint_predicts_with_a_matrix_that_learned_the_task(joint):
    # Without region biases, only the matrix can tell the network which regions matter.
    assert np.count_nonzero(joint.graph_) == N * N
    np.testing.assert_array_equal(joint.graph_, joint.graph_.T)
    fixed = fit("glasso", region_bias=False)
    assert joint.score(X[400:], Y[400:]) > max(fixed.score(X[400:], Y[400:]) + 0.3, 0.8)


def test_the_history_is_the_posters_objective():
    weights = {"alpha": 0.7, "gamma": 0.5, "penalty": 0.1, "epsilon": 0.01}
    model = fit(coupling="squared", loss="mse", target="standard", n_members=2, **weights)
    P, covariance = model.precision_, np.cov((X[:400] / X[:400].std(axis=0)).T)
    start = fit("glasso", epochs=1, **weights).precision_
    Q = model.graph_ * np.linalg.norm(start, 2)
    members = model.contributions(X[:400], per_member=True).mean(axis=2)
    task = np.mean((members - Y[:400]) ** 2) / Y[:400].var()
    edges = np.abs(P - np.diag(np.diag(P))).sum()
    glasso = np.trace(covariance @ P) - np.linalg.slogdet(P + 0.01 * np.eye(N))[1] + 0.1 * edges
    terms = [0.7 * task, 0.3 * glasso, 0.25 * np.sum((P - Q) ** 2)]
    history = model.history_
    np.testing.assert_allclose(history.iloc[-1, :4], [sum(terms), *terms], rtol=1e-3)
    assert len(history) == 6 and history["objective"].idxmin() >= 4


def test_a_heavier_task_moves_the_sparse_matrix_further():
    start = fit("glasso", epochs=1).precision_
    light, heavy = (fit(alpha=a, gamma=0.1, region_bias=False).precision_ for a in (0.3, 0.95))
    assert np.linalg.norm(heavy - start) > 3 * np.linalg.norm(light - start) > 0


@pytest.mark.parametrize("method", ["joint", "naive", "glasso"])
def test_the_spectral_bound_holds(method):
    values = np.linalg.eigvalsh(fit(method, max_eigenvalue=1.5, epochs=5).precision_)
    assert values[0] > 0 and 1.4 < values[-1] <= 1.5 + 1e-9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", ["joint", "naive", "glasso", "sample"])
def test_more_regions_than_scans_and_a_constant_region(method):
    scans = np.column_stack([X[:8], np.full(8, 2.5)])
    model = PNNRegressor(method, **QUICK | {"epochs": 2, "n_rounds": 2}).fit(scans, Y[:8])
    assert np.linalg.eigvalsh(model.precision_)[0] > 0
    assert np.isfinite(model.predict(scans)).all()


def test_the_authors_network_ignores_the_rest_of_the_batch():
    model = PNNRegressor.published(epochs=6, n_rounds=2, graph_epochs=2, random_state=0)
    together = model.fit(X[:100], Y[:100]).predict(np.vstack([X[400:403], 10 * X[:50]]))
    np.testing.assert_allclose(model.predict(X[400:403]), together[:3], rtol=1e-10)
    assert np.ptp(together) > 0 and not hasattr(model, "contributions")


def test_the_authors_penalty_and_first_step_on_the_matrix():
    once = {"n_rounds": 1, "graph_epochs": 1, "epochs": 1, "random_state": 0}
    rates = (0.001, 0.002)
    fits = [PNNRegressor.published(graph_learning_rate=r, **once).fit(X, Y) for r in rates]
    identity = np.eye(X.shape[1])
    assert 20 * np.sqrt(np.log(X.shape[1]) / len(X)) > 1  # above any correlation, so no edges
    assert np.count_nonzero(fits[0].precision_) == len(identity)
    small, large = (each.graph_ - identity for each in fits)
    np.testing.assert_allclose(large, 2 * small, atol=1e-5)
    sizes = np.abs(small[np.triu_indices(len(small), 1)])
    assert sizes.std() > 0.3 * sizes.mean()  # Adam's first step has one size in every entry.


def test_a_seed_repeats_the_fit(joint):
    again = fit(region_bias=False)
    np.testing.assert_array_equal(again.precision_, joint.precision_)
    np.testing.assert_array_equal(again.predict(X), joint.predict(X))
