"""How a paper's Methods would describe and cite each regressor, true of its settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from neurovnn._messages import counted
from neurovnn.models._layers import PUBLISHED_NETWORK
from neurovnn.models._registry import class_name
from neurovnn.models._vnn import MOST_EXACT_REGIONS, has_pooling, may_add_a_line, rank_of

_VNN = (
    "Sihag S, Mateos G, McMillan C, Ribeiro A (2022). coVariance neural networks. Advances in "
    "Neural Information Processing Systems."
)
_REFERENCES = {
    "vnn": _VNN,
    "monotone": _VNN,
    "pnn": "Cavallo A, Rey S, Marques AG, Isufi E (2025). Precision neural networks. "
    "arXiv:2509.14821.",
    "sparse": "Cavallo A, Gao Z, Isufi E (2024). Sparse covariance neural networks. "
    "arXiv:2410.01669.",
    "fair": "Cavallo A, Navarro M, Segarra S, Isufi E (2024). Fair covariance neural networks. "
    "arXiv:2409.08558.",
    "robust": "Cavallo A, Raghuvanshi A, Chepuri SP, Isufi E (2025). Robust covariance neural "
    "networks. Asilomar Conference on Signals, Systems, and Computers.",
    "scattering": "Cavallo A, Raghuvanshi A, Chepuri SP, Isufi E (2025). Covariance scattering "
    "transforms. arXiv:2511.08878.",
}
_COVARIANCES = {
    "sample": "the sample covariance",
    "ledoit_wolf": "the Ledoit-Wolf covariance",
    "glasso": "the graphical lasso's covariance",
}
_PRECISIONS = {
    "joint": "a precision matrix learned jointly with its weights",
    "naive": "a precision matrix trained by gradient steps along with its weights",
    "glasso": "the graphical lasso's precision matrix",
    "sample": "the inverse of the sample covariance",
}
_SPARSE_COVARIANCES = {
    "hard": "the hard-thresholded covariance",
    "soft": "the soft-thresholded covariance",
    "acv": "a covariance whose entries were kept at random, in proportion to their size",
    "rcv": "a covariance whose entries were kept at random, by the rank of their size",
}


@dataclass(frozen=True)
class Method:
    """A regressor as a paper's Methods would give it; see `describe_method`."""

    name: str | None
    sentence: str
    references: tuple[str, ...] = ()


def describe_method(regressor: Any) -> Method:
    """Describe and cite a regressor, for a paper's Methods.

    Parameters
    ----------
    regressor : regressor
        One of neurovnn's or any other, fitted or not.

    Returns
    -------
    Method
        Its `sentence` completes "The regressor was ...", and `references` has each work cited.
        `name` is that for ``--model``, or None for a regressor that is not neurovnn's. It is
        "published" for a VNN with the published layers, however it is trained.

    Examples
    --------
    >>> from neurovnn import PNNRegressor
    >>> describe_method(PNNRegressor("sample", region_bias=False)).sentence[:49]
    'a precision neural network (Cavallo et al., 2025)'
    >>> from sklearn.linear_model import Ridge
    >>> describe_method(Ridge())
    Method(name=None, sentence="scikit-learn's Ridge", references=())
    """
    name = class_name(regressor)
    if name is None:
        return _describe_foreign(regressor)
    sentence = _sentence(name, regressor)
    references = (_REFERENCES[name],) if name in _REFERENCES else ()
    is_published = name == "vnn" and all(
        np.array_equal(getattr(regressor, key), each) for key, each in PUBLISHED_NETWORK.items()
    )
    return Method("published" if is_published else name, sentence, references)


def _describe_foreign(regressor: object) -> Method:
    if isinstance(regressor, Pipeline):
        *earlier, last = (step for _, step in regressor.steps if step not in (None, "passthrough"))
        final = describe_method(last)
        before = " and ".join(type(step).__name__ for step in earlier)
        sentence = f"{final.sentence}, in a pipeline after {before}" if earlier else final.sentence
        return Method(None, sentence, final.references)
    cls = type(regressor)
    if cls.__module__.startswith("sklearn."):
        return Method(None, f"scikit-learn's {cls.__name__}")
    return Method(None, f"an estimator of class {cls.__name__}")


def _sentence(name: str, model: Any) -> str:
    """A noun phrase with its citation."""
    is_biased = getattr(model, "region_bias", False)
    extended = ", extended with a bias and gain for each region" if is_biased else ""
    match name:
        case "vnn":
            network = "a coVariance neural network (Sihag et al., 2022)"
            return f"{network} {_vnn_graph(model)}{extended}{_vnn_extensions(model)}"
        case "monotone":
            graph = f"on a graph of each region's {model.n_neighbours} most correlated regions"
            if not model.reach or np.max(model.taps) == 1:
                graph = "with no graph between regions"
            return (
                "neurovnn's monotone variant of the coVariance neural network (Sihag et al., 2022) "
                f"{graph}, in which thinner cortex cannot lower any region's age estimate"
            )
        case "pnn":
            network = "a precision neural network (Cavallo et al., 2025)"
            return f"{network} on {_PRECISIONS[model.method]}{extended}"
        case "sparse":
            network = "a sparse coVariance neural network (Cavallo et al., 2024)"
            return f"{network} on {_SPARSE_COVARIANCES[model.method]}{extended}"
        case "fair":
            penalty = " and with a penalty on differences between the groups' losses"
            return (
                "neurovnn's adaptation of the fair coVariance neural network (Cavallo et al., "
                f"2024), for groups by {model.sensitive}, on the {model.covariance} covariance"
                f"{penalty if model.task_weight < 1 else ''}{extended}"
            )
        case "robust":
            return (
                "neurovnn's adaptation of the robust coVariance neural network (Cavallo et al., "
                f"2025), which learns low-rank and sparse corrections to the covariance{extended}"
            )
        case "scattering":
            return (
                "ridge regression on neurovnn's adaptation of the covariance scattering transform "
                f"(Cavallo et al., 2025), with {model.wavelets.replace('hann', 'Hann')} wavelets"
            )
        case "pca" if model.n_components is None:
            return "principal component regression, with a cross-validated number of components"
        case "pca":
            return f"principal component regression on {counted(model.n_components, 'component')}"
    raise KeyError(name)


def _vnn_graph(vnn: Any) -> str:
    estimator = vnn.covariance if isinstance(vnn.covariance, str) else type(vnn.covariance).__name__
    matrix = _COVARIANCES.get(estimator, f"the covariance estimated by {estimator}")
    if vnn.graph == "precision":
        matrix = f"the inverse of {matrix}"
    if rank := rank_of(vnn, MOST_EXACT_REGIONS + 1):
        matrix += f", approximated at rank {rank}"
        if vnn.rank == "auto" and not hasattr(vnn, "graph_"):
            matrix += f" if there were over {MOST_EXACT_REGIONS} regions"
    return {
        "mean": "with the mean over regions in place of the covariance",
        "none": "with no graph between regions",
    }.get(vnn.graph, f"on {matrix}")


def _vnn_extensions(vnn: Any) -> str:
    share, used = vnn.linear_share, []
    if vnn.region_bias and vnn.input_limit:
        used.append(f"inputs softly limited to {vnn.input_limit:g} SD")
    if has_pooling(vnn):
        used.append("pooling over regions")
    if may_add_a_line(vnn) and share != 0:
        # A chosen share differs between a model's folds, so the sentence gives no figure for it.
        weight = "chosen by leave-one-out error" if share is None else f"of {share:g}"
        used.append(f"a ridge regression blended in with a weight {weight}")
    if may_add_a_line(vnn) and getattr(vnn, "thinning_", vnn.thinning) != 0:
        used.append("a linear term fitted so that random patches of thinning read older")
    *first, last = used or [""]
    return f", {', '.join(first)}, and {last}" if first else last and f" and {last}"
