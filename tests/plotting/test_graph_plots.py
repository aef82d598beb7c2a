import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from sklearn.exceptions import NotFittedError

import neurovnn as nv
from neurovnn.plotting import _spectra

TINY = {"widths": (2, 3), "n_members": 2, "epochs": 1, "random_state": 0}


@pytest.fixture(scope="module")
def cohort(simulate):
    return simulate(100, 0, "desikan")


@pytest.fixture(scope="module")
def pnn(cohort):
    return nv.PNNRegressor("glasso", taps=3, **TINY).fit(cohort.thickness, cohort.participants.age)


@pytest.fixture
def drawn_maps(monkeypatch):
    monkeypatch.setattr(_spectra, "plot_surface_rows", lambda rows, *_, **__: rows)


def test_responses_are_the_members_polynomials(pnn):
    panels = nv.plot_frequency_response(pnn, member=1).axes
    assert [len(axes.lines) for axes in panels] == [2 + 1, 6 + 1]
    x, y = panels[1].lines[-2].get_data()
    taps = pnn.to_module().layers[1].taps[1, :, -1, -1].detach().numpy()
    np.testing.assert_allclose(y, taps[0] + taps[1] * x + taps[2] * x**2)
    assert "precision" in panels[0].get_xlabel()


def test_eigenvectors_are_the_directions_of_most_variance(cohort, drawn_maps):
    expected = np.linalg.eigh(cohort.thickness.corr())[1][:, :-3:-1].T
    for regressor in (nv.VNNRegressor(rank=4, **TINY), nv.PNNRegressor("sample", **TINY)):
        regressor.fit(cohort.thickness, cohort.participants.age)
        maps = [row[1] for row in nv.plot_eigenvectors(regressor, "desikan", n_eigenvectors=2)]
        np.testing.assert_allclose(maps, expected * np.sign(expected.sum(1))[:, None], atol=1e-8)


def test_a_transferred_model_is_drawn_on_the_atlas_of_its_graph(trained):
    moved = trained.transfer("desikan")
    figure = nv.plot_eigenvectors(moved, n_eigenvectors=1)
    assert "Eigenvector 1 (eigenvalue 1)" in [text.get_text() for text in figure.axes[0].texts]
    with pytest.raises(nv.InputError, match="is on schaefer100"):
        nv.plot_eigenvectors(moved, "desikan")


def test_the_matrix_shows_partial_correlations_and_masks_zeros(pnn):
    shown, P = nv.plot_precision(pnn, "desikan").axes[0].images[0].get_array(), pnn.precision_
    np.testing.assert_array_equal(shown.mask, (P == 0) | np.eye(68, dtype=bool))
    pair = np.unravel_index(shown.argmax(), shown.shape)
    given_the_rest = np.linalg.inv(P[np.ix_(pair, pair)])
    assert shown.max() == pytest.approx(
        given_the_rest[0, 1] / np.diag(given_the_rest).prod() ** 0.5
    )


def test_only_the_strongest_edges_are_drawn(pnn):
    open_figures = plt.get_fignums()
    figure = nv.plot_precision_edges(pnn, "desikan", n_edges=7)
    assert max(len(axes.lines) for axes in figure.axes) == 7
    assert plt.get_fignums() == open_figures


def test_graph_plots_keep_to_the_axes_given(pnn):
    figure = Figure((12, 7), layout="constrained")
    panels = figure.subplots(2, 2).ravel()
    for ax, (plot, arguments) in zip(
        panels,
        [
            (nv.plot_precision_edges, ["desikan"]),
            (nv.plot_frequency_response, []),
            (nv.plot_precision, []),
            (nv.plot_eigenvectors, ["desikan"]),
        ],
        strict=True,
    ):
        assert plot(pnn, *arguments, ax=ax) is figure
    figure.draw_without_rendering()
    brains, filters = figure.axes[4:8], figure.axes[8:10]
    for group, quarter in ((brains, (0, 0.5, 0.5, 0.5)), (filters, (0.5, 0.5, 0.5, 0.5))):
        corners = np.vstack([axes.get_position().corners() for axes in group])
        assert Bbox.from_bounds(*quarter).padded(0.05).count_contains(corners) == len(corners)
        assert all(len(axes.lines) or len(axes.collections) for axes in group)


def test_what_cannot_be_drawn_is_refused(pnn, trained, cohort):
    ages = cohort.participants.age
    backwards = nv.VNNRegressor(**TINY).fit(cohort.thickness.iloc[:, ::-1], ages)
    low_rank = nv.VNNRegressor(rank=2, **TINY).fit(cohort.thickness, ages)
    monotone = nv.MonotoneVNNRegressor(epochs=1).fit(cohort.thickness, ages)
    for message, draw in {
        "no eigenvectors": lambda: nv.plot_eigenvectors(monotone, "desikan"),
        "or frequency response": lambda: nv.plot_frequency_response(monotone),
        "needs a PNNRegressor": lambda: nv.plot_precision(trained),
        "Give its atlas": lambda: nv.plot_precision_edges(pnn),
        "68 regions": lambda: nv.plot_precision(pnn, "schaefer100"),
        "in their order": lambda: nv.plot_eigenvectors(backwards, "desikan"),
        "first 2": lambda: nv.plot_eigenvectors(low_rank, "desikan"),
        "below 2": lambda: nv.plot_frequency_response(pnn, member=2),
    }.items():
        with pytest.raises(nv.InputError, match=message):
            draw()
    with pytest.raises(NotFittedError):
        nv.plot_frequency_response(nv.VNNRegressor())
