import numpy as np
import pytest
import torch
from direct import direct_contributions
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from neurovnn import InputError
from neurovnn.covariance import estimate_covariance
from neurovnn.covariance._low_rank import truncate
from neurovnn.models._graphs import graph_module
from neurovnn.nn import VNN, DenseGraph, FilterBank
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


class StrayTensors(TorchDispatchMode):
    """Records operations that mix a CPU array with the device's, and counts copies to it."""

    def __init__(self):
        super().__init__()
        self.mixed, self.uploads = [], 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        leaves = tree_leaves((args, kwargs))
        devices = {x.device.type for x in leaves if isinstance(x, torch.Tensor) and x.ndim}
        if len(devices) > 1:
            self.mixed.append(func)
        self.uploads += devices == {"cpu"} and getattr(result, "is_meta", False)
        return result


@pytest.mark.parametrize("rank", [None, 3])
def test_training_keeps_to_its_device(rank):
    """Meta tensors hold no values, so reading one back, as a synchronisation does, would raise."""
    graph = graph_module(truncate(COVARIANCE, rank) if rank else COVARIANCE)
    graph.spectrum()
    network = VNN(graph, (4, 4, 4), (2, 2, 9), n_biased_regions=12, seeds=[0, 1])
    network.to("meta", torch.float32)
    scans = torch.empty(40, 12, device="meta")
    recipe = Recipe(2, 16, 0.01, 0.1, "one_cycle", "huber", 0.2)
    trainer = Trainer(network, scans, scans[:, 0], recipe, [0, 1])
    with StrayTensors() as watch:
        trainer.run()
    assert (watch.mixed, watch.uploads, trainer.steps_taken) == ([], 2, 6)


@pytest.mark.parametrize("name,message", [("cuda:99", "CUDA devices"), ("gpu", "must be 'auto'")])
def test_an_absent_device_is_named(name, message):
    with pytest.raises(InputError, match=message):
        resolve_device(name)
