import numpy as np
import pytest
import torch
from direct import direct_contributions, direct_filter

from neurovnn import InputError
from neurovnn.covariance import estimate_covariance
from neurovnn.covariance._low_rank import truncate
from neurovnn.models._layers import graph_module
from neurovnn.nn import VNN, DenseGraph, ExtendedVNN, FilterBank
from neurovnn.nn._adamw import AdamW
from neurovnn.nn._device import resolve_device
from neurovnn.nn._training import Recipe, Trainer

rng = np.random.default_rng(0)
SCANS = rng.normal(size=(40, 12)) + rng.normal(size=(40, 1))
COVARIANCE = estimate_covariance(SCANS)


@pytest.mark.parametrize("dtype,tolerance", [(torch.float64, 1e-11), (torch.float32, 3e-5)])
@pytest.mark.parametrize("rank", [None, 3, 12])
@pytest.mark.parametrize("taps", [(2, 2, 9), (1, 3, 1), (6, 4, 2)])
@pytest.mark.parametrize("published", [False, True])
def test_outputs_and_gradients_match_the_direct_form(dtype, tolerance, rank, taps, published):
    graph = truncate(COVARIANCE, rank) if rank else COVARIANCE
    matrix = torch.tensor(graph.dense() if rank else graph)
    options = {"readout": "mean"} if published else {"n_biased_regions": 12}
    network = VNN(graph_module(graph), (5, 7, 4), taps, seeds=[1, 2], **options).to(dtype)
    noise = np.random.default_rng(1)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += torch.tensor(noise.normal(0.05, 0.1, parameter.shape))
    scans = torch.tensor(SCANS).view(2, 20, 12)
    network(scans.to(dtype)).square().sum().backward()
    for member in range(2):
        weights = {k: v[member].double().requires_grad_() for k, v in network.state_dict().items()}
        expected = direct_contributions(scans[member], weights, matrix)
        expected.mean(1).square().sum().backward()
        found = network.contributions(scans.to(dtype))[member]
        assert (found - expected).abs().max() <= tolerance * expected.abs().max()
        for name, parameter in network.named_parameters():
            wanted = weights[name].grad
            assert wanted.abs().max() > 0
            assert (parameter.grad[member] - wanted).abs().max() <= tolerance * wanted.abs().max()


def test_a_filter_scales_each_eigenvector_by_its_polynomial():
    bank = FilterBank(1, 1, 5).double()
    values, vectors = np.linalg.eigh(COVARIANCE)
    response = np.polynomial.polynomial.polyval(values, bank.taps.detach().numpy().ravel())
    output = bank(torch.tensor(SCANS)[None, None], DenseGraph(torch.tensor(COVARIANCE))) - bank.bias
    np.testing.assert_allclose(output[0, 0].detach(), SCANS @ (vectors * response) @ vectors.T)


def test_permuting_regions_permutes_contributions():
    order = np.random.default_rng(1).permutation(12)
    plain, permuted = (
        VNN(graph_module(COVARIANCE[at][:, at]), (4, 4), (2, 5), seeds=[0])
        .double()
        .contributions(torch.tensor(SCANS[:, at]))
        for at in (np.arange(12), order)
    )
    torch.testing.assert_close(plain[..., order], permuted)


def test_members_train_as_they_would_alone():
    def trained(seeds):
        network = VNN(graph_module(COVARIANCE), (4, 4), (2, 4), n_biased_regions=12, seeds=seeds)
        scans = torch.tensor(SCANS)
        Trainer(network.double(), scans, scans[:, 0], Recipe(3, 16, 0.01), seeds).run()
        return network(scans)

    together = trained([5, 6])
    torch.testing.assert_close(together, torch.cat([trained([5]), trained([6])]))
    assert not torch.allclose(together[0], together[1])


def extended(taps, **options):
    settings = {"readout": "linear", "pooling": True, "input_limit": 2.0, "linear_path": True}
    graph = graph_module(truncate(COVARIANCE, 3))
    network = ExtendedVNN(graph, (5, 7, 4), taps, 12, seeds=[1, 2], **settings | options).double()
    noise = np.random.default_rng(1)
    for each in network.state_dict().values():
        each += torch.tensor(noise.normal(0.02, 0.05, each.shape))
    return network.eval()


@pytest.mark.parametrize("taps", [(2, 1, 1), (1, 1, 1), (3, 1, 1), (2, 2, 4)])
def test_the_extended_network_matches_its_definition(taps):
    network, scans = extended(taps), torch.tensor(SCANS)
    matrix = torch.tensor(truncate(COVARIANCE, 3).dense())
    network(scans).square().sum().backward()
    w = {k: v[1].clone().requires_grad_() for k, v in network.state_dict().items()}
    signal = 2 * torch.tanh(scans / 2)[:, None]
    for i in range(3):
        output = direct_filter(signal, w[f"layers.{i}.taps"], w[f"layers.{i}.bias"], matrix)
        if i == 0:
            output = output * (1 + 2 * w["region_gain"][:, 0]) + 2 * w["region_bias"][:, 0]
        else:
            means = signal.mean(2, keepdim=True) - w[f"pools.{i - 1}.centre"]
            output = output + 20 * w[f"pools.{i - 1}.weight"] @ means
        signal = output.relu()
    expected = (w["readout_weight"] @ signal)[:, 0] + w["readout_bias"] + w["region_slope"] * scans
    expected.mean(1).square().sum().backward()
    torch.testing.assert_close(network.contributions(scans)[1], expected)
    for name, parameter in network.named_parameters():
        assert w[name].grad.abs().max() > 0
        torch.testing.assert_close(parameter.grad[1], w[name].grad)


def test_adamw_takes_the_steps_of_torchs_own():
    ours, theirs = (torch.nn.Parameter(torch.tensor(SCANS)) for _ in range(2))
    optimizer = AdamW([{"params": [ours], "speed": 2.0}], weight_decay=0.3)
    reference = torch.optim.AdamW([theirs], lr=0.2, betas=(0.8, 0.999), weight_decay=0.3)
    for _ in range(5):
        ours.grad, theirs.grad = ours.detach().sin(), theirs.detach().sin()
        optimizer.step(0.1, 0.8), reference.step()
    torch.testing.assert_close(ours, theirs)


def test_a_seeded_network_is_drawn_on_the_cpu_and_put_on_the_default_device(monkeypatch):
    draw, drawn_on = torch.Tensor.uniform_, set()

    def watched(blank, *bounds, generator):
        drawn_on.add(blank.device)
        return draw(blank, *bounds, generator=generator)

    monkeypatch.setattr(torch.Tensor, "uniform_", watched)
    with torch.device("meta"):
        network = VNN(DenseGraph(torch.eye(4)), (3,), (2,), n_biased_regions=4, seeds=[0])
    assert drawn_on == {torch.Generator().device}
    assert all(each.is_meta for each in network.parameters())


@pytest.mark.parametrize("name,message", [("cuda:99", "CUDA devices"), ("gpu", "must be 'auto'")])
def test_an_absent_device_is_named(name, message):
    with pytest.raises(InputError, match=message):
        resolve_device(name)
