"""With NEUROVNN_TINY=1, a benchmark runs in seconds, to show that its code works."""

import os

import neurovnn as nv

TINY = os.environ.get("NEUROVNN_TINY") == "1"
_LEAST = {"n_folds": 2} | dict.fromkeys(
    ("epochs", "n_members", "n_rounds", "graph_epochs", "n_repeats"), 1
)

if TINY:
    print("Tiny run, on cut or simulated data: what follows is no measurement.", flush=True)


def sized(full, tiny):
    return tiny if TINY else full


def quick(model):
    """The unfitted model as it is or, in a tiny run, set to train as little as it can."""
    if not TINY:
        return model
    if isinstance(model, nv.BrainAgeModel):
        regressor = nv.VNNRegressor(random_state=0) if model.regressor is None else model.regressor
        model.regressor, model.n_folds = quick(regressor), 2
        return model
    return model.set_params(**{name: _LEAST[name] for name in _LEAST.keys() & model.get_params()})
