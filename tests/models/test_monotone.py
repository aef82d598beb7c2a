import numpy as np
import pytest
import torch

import neurovnn as nv
from neurovnn.covariance import Neighbours


@pytest.fixture(scope="module")
def data(simulate):
    cohort = simulate(400, 0, "desikan")
    return cohort.thickness.to_numpy(), cohort.participants["age"].to_numpy()


def test_it_predicts_age_as_mean_thickness_does_and_so_does_each_region(data):
    scans, ages = data
    network = nv.MonotoneVNNRegressor(random_state=0).fit(scans[:250], ages[:250])
    line = np.polyfit(scans[:250].mean(axis=1), ages[:250], 1)
    simple = np.abs(np.polyval(line, scans[250:].mean(axis=1)) - ages[250:]).mean()
    assert np.abs(network.predict(scans[250:]) - ages[250:]).mean() < 1.05 * simple
    local = network.contributions(scans[250:])
    np.testing.assert_allclose(local.mean(axis=1), network.predict(scans[250:]))
    assert np.median(np.corrcoef(local.T, ages[250:])[-1, :-1]) > 0.3
    assert np.abs(network.contributions(scans[:250]).mean(axis=0) - ages[:250].mean()).max() < 3


@pytest.mark.parametrize("seed", range(3))
def test_it_is_monotone_whatever_its_weights(data, seed):
    scans, ages = data
    network = nv.MonotoneVNNRegressor(widths=(3, 3), taps=(3, 5), n_members=2, epochs=1, reach=1)
    module = network.fit(scans[:, :9], -ages).to_module()
    generator = torch.Generator().manual_seed(seed)
    for weights in module.parameters():
        weights.data.normal_(0, 2, generator=generator)
    point = torch.randn(1, 9, dtype=torch.float64, generator=generator)
    slopes = torch.autograd.functional.jacobian(module.contributions, point)[:, 0, :, 0]
    assert (slopes <= 0).all() and (slopes.diagonal(dim1=1, dim2=2) < 0).all()


def test_the_graph_holds_each_regions_most_correlated_others(data):
    scans = data[0] / data[0].std(axis=0)
    graph, correlation = Neighbours.of(scans, 3), np.corrcoef(scans.T) - np.eye(68)
    np.testing.assert_array_equal(np.sort(graph.positions), np.sort(correlation.argsort()[:, -3:]))
    np.testing.assert_allclose(graph.weights.sum(axis=1), 1, rtol=1e-6)
    opposed = Neighbours.of(np.column_stack([scans[:, 0], -scans[:, 0]]), 3)
    assert not opposed.weights.any()


def test_with_one_tap_a_region_answers_only_to_itself(data):
    scans, ages = data
    network = nv.MonotoneVNNRegressor(taps=1, epochs=1, random_state=0).fit(scans, ages)
    change = network.contributions(scans[:1] - np.eye(68)) - network.contributions(scans[:1])
    np.testing.assert_array_equal(change > 1e-9, np.eye(68))
