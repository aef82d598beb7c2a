"""What can be shown of the GPU paths without a GPU."""

import numpy as np
import pytest
import torch
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

import neurovnn as nv
from neurovnn.covariance import PrecisionProblem
from neurovnn.evaluation._workers import _keep_gpu_to_one_process
from neurovnn.models import (
    TrainingSet,
    _ensemble,
    _network,
    _pnn,
    _spatiotemporal,
    fit_each,
    make_regressor,
    mean_of,
)
from neurovnn.nn import Trainer, _products, resolve_device

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 12)) + rng.normal(size=(40, 1))
Y = 50 - 5 * X[:, 0] + rng.normal(size=40)
QUICK = {"epochs": 2, "n_members": 2, "batch_size": 16, "random_state": 0}
ROUNDS = {"n_rounds": 2}
NETWORKS = [
    ("vnn", {"linear_share": 0.5}),
    ("vnn", {"rank": 3}),
    ("vnn", {"rank": 3, "taps": 2}),
    ("published", {"widths": (3, 3, 3)}),
    ("monotone", {}),
    ("pnn", ROUNDS),
    ("pnn", ROUNDS | {"method": "naive"}),
    ("pnn", ROUNDS | {"readout": "mlp"}),
    ("pnn", ROUNDS | {"graph_optimiser": "descent"}),
    ("pnn", {"method": "glasso", "readout": "mlp"}),
    ("sparse", {}),
    ("fair", {}),
    ("robust", {}),
]
aten = torch.ops.aten


def fit(name, settings):
    extra = {"sensitive": np.arange(40) % 2} if name == "fair" else {}
    return make_regressor(name, QUICK | settings).fit(X, Y, **extra)


class OnMeta(TorchDispatchMode):
    """Lets a whole fit run on meta tensors, and records what would fail or stall on a GPU.

    They hold no values, so whatever is read back from them is made up.
    """

    def __init__(self):
        super().__init__()
        self.mixed, self.doubles, self.crossings = set(), set(), []

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
        devices = {x.device.type for x in tensors if x.ndim or x.is_meta}
        wanted = kwargs.get("device") if func is aten._to_copy.default else None
        read = func is aten._local_scalar_dense.default and "meta" in devices
        if read or (wanted and devices and {wanted.type} != devices):
            self.crossings.append(func)
            if "meta" in devices:
                args = tree_map(lambda x: torch.full(x.shape, 0.01, dtype=x.dtype), args)
        elif len(devices) > 1:
            self.mixed.add(func)
        result = func(*args, **kwargs)
        made = [x for x in tree_leaves(result) if isinstance(x, torch.Tensor)]
        if any(x.is_meta and x.dtype == torch.float64 for x in made):
            self.doubles.add(func)  # MPS has none.
        return result


@pytest.fixture
def on_meta(monkeypatch):
    """The mode to fit in. Its `in_steps` lists the copies that each training step made."""
    mode, step = OnMeta(), Trainer._step
    mode.in_steps, mode.generators = [], []

    class StandIn(torch.Generator):
        """The meta device has no generator, so this only notes where one was asked for."""

        def __new__(cls, device="cpu"):
            mode.generators.append(str(device))
            return super().__new__(cls)

    def watched(trainer, rows):
        assert rows.is_meta and all(each.is_meta for each in trainer.network.state_dict().values())
        before = len(mode.crossings)
        step(trainer, rows)
        mode.in_steps.append(mode.crossings[before:])

    monkeypatch.setattr(Trainer, "_step", watched)
    monkeypatch.setattr(torch, "Generator", StandIn)
    monkeypatch.setitem(_ensemble._MOST_VALUES, "meta", 2**26)
    for module in (_network, _spatiotemporal):
        monkeypatch.setattr(module, "resolve_device", lambda *_, **__: torch.device("meta"))
    with mode:
        yield mode


@pytest.mark.parametrize("name,settings", NETWORKS)
def test_training_keeps_to_its_device_and_no_step_waits(on_meta, name, settings):
    fit(name, settings)
    assert not on_meta.mixed and not on_meta.doubles and "meta" in on_meta.generators
    # The first step may fetch the eigenvectors of a fixed graph.
    assert len(on_meta.in_steps) >= 6 and not any(on_meta.in_steps[1:])


@pytest.mark.parametrize("name,settings", [NETWORKS[i] for i in (0, 2, 4)])
def test_folds_side_by_side_keep_to_their_device(on_meta, name, settings):
    sets = [TrainingSet(X[:30], Y[:30]), TrainingSet(X[5:], Y[5:], weights=Y[5:])]
    fit_each(make_regressor(name, QUICK | settings), sets)
    assert not on_meta.mixed and not on_meta.doubles
    assert len(on_meta.in_steps) >= 6 and not any(on_meta.in_steps)


def test_the_spatiotemporal_network_trains_on_its_device_and_keeps_nothing_there(on_meta):
    model = nv.SpatiotemporalVNN((2,), window=2, epochs=2, random_state=0).fit(X)
    assert not on_meta.mixed and not on_meta.doubles
    assert on_meta.in_steps and not any(on_meta.in_steps)
    assert all(each.is_cpu for each in (model._stream.inputs, *model._stream.network.parameters()))


def test_the_mean_of_folds_is_one_module_that_moves_whole():
    parts = fit_each(nv.VNNRegressor(**QUICK), [TrainingSet(X, Y)] * 2)
    network = mean_of(parts).to_module().to("meta")
    with OnMeta() as mode:
        assert network(torch.empty(5, 12, dtype=float, device="meta")).is_meta
    assert not mode.mixed and not mode.crossings


@pytest.mark.parametrize("name,settings", NETWORKS)
def test_prediction_keeps_to_its_device(name, settings):
    network = fit(name, settings).to_module()
    network.graph.spectrum()
    network.to("meta")
    with OnMeta() as mode:
        assert network.contributions(torch.empty(5, 12, dtype=float, device="meta")).is_meta
    assert not mode.mixed and not mode.crossings


class Products(TorchDispatchMode):
    """Records the longest inner size of a batched product, and any that ignores its input."""

    longest, ignoring = 0, False

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        if func in (aten.bmm.default, aten.baddbmm.default, aten.baddbmm_.default):
            self.longest = max(self.longest, args[-1].shape[1])
            self.ignoring |= (kwargs or {}).get("beta") == 0
        return func(*args, **(kwargs or {}))


@pytest.mark.parametrize("name,settings", [NETWORKS[i] for i in (1, 2, 3, 4, 7)])
def test_products_keep_under_the_limit_of_mps_with_the_same_gradients(monkeypatch, name, settings):
    model = fit(name, settings)

    def gradients():
        network = model.to_module()
        with Products() as watch:
            network(torch.tensor(X)).square().sum().backward()
        assert not watch.ignoring
        return watch.longest, [each.grad for each in network.parameters()]

    longest, whole = gradients()
    monkeypatch.setitem(_products._LONGEST_SIDE, "cpu", 11)
    limited, cut = gradients()
    assert limited <= 11 < longest
    torch.testing.assert_close(cut, whole)


def test_auto_never_takes_mps(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert (resolve_device("auto").type, resolve_device("mps").type) == ("cpu", "mps")


@pytest.mark.parametrize("name,settings", [("pnn", ROUNDS), ("robust", {})])
def test_members_that_share_a_graph_keep_under_the_memory_cap(monkeypatch, name, settings):
    settings = settings | {"noise": 0.0, "loss": "mse", "learning_rate": 0.003}
    whole, sizes, loss = fit(name, settings).predict(X), [], Trainer.loss
    monkeypatch.setitem(_ensemble._MOST_VALUES, "cpu", 5 * 2 * 12 * 16)
    monkeypatch.setattr(Trainer, "loss", lambda t, rows: sizes.append(rows.shape) or loss(t, rows))
    np.testing.assert_allclose(fit(name, settings).predict(X), whole, atol=0.01)
    assert max(sizes) == (2, 5)


def test_the_naive_pnn_follows_the_graphical_lassos_gradient_and_recovers_from_overshoot():
    covariance = np.cov(X.T)
    glasso = _pnn._GlassoSlope(PrecisionProblem(covariance, 0.1, 0.05), torch.tensor)
    start = np.linalg.inv(covariance)
    glasso.start_at(start)
    matrix = torch.tensor(start + 0.3 * np.eye(12), requires_grad=True)
    loss = (torch.tensor(covariance) * matrix).sum() - (matrix + 0.05 * torch.eye(12)).logdet()
    loss += 0.1 * (matrix.abs().sum() - matrix.trace())
    expected = torch.autograd.grad(loss, matrix)
    torch.testing.assert_close(torch.autograd.grad(glasso(matrix), matrix), expected)
    assert torch.autograd.grad(glasso(matrix * 0 - 1), matrix)[0].isfinite().all()


def test_worker_processes_never_open_a_gpu():
    network = nv.VNNRegressor()
    copies, n_jobs = _keep_gpu_to_one_process([network, make_pipeline(clone(network))], 4)
    assert (copies[0].device, copies[1][0].device, n_jobs) == ("cpu", "cpu", 4)
    assert network.device == "auto"
    with pytest.warns(nv.NeuroVNNWarning, match="one after another"):
        assert _keep_gpu_to_one_process([nv.VNNRegressor(device="cuda")], 4)[1] == 1
