"""How a paper's Methods would describe and cite each regressor, true of its settings."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from neurovnn.models._vnn import (
    MOST_EXACT_REGIONS,
    has_linear_path,
    has_pooling,
    planned_rank,
    resists_thinning,
    trained_rank,
)

_VNN = (
    "Sihag S, Mateos G, McMillan C, Ribeiro A (2022). coVariance neural networks. Advances in "
    "Neural Information Processing Systems."
)
_PNN = "Cavallo A, Rey S, Marques AG, Isufi E (2025). Precision neural networks. arXiv:2509.14821."
_SPARSE = "Cavallo A, Gao Z, Isufi E (2024). Sparse covariance neural networks. arXiv:2410.01669."
_FAIR = (
    "Cavallo A, Navarro M, Segarra S, Isufi E (2024). Fair covariance neural networks. "
    "arXiv:2409.08558."
)
_ROBUST = (
    "Cavallo A, Raghuvanshi A, Chepuri SP, Isufi E (2025). Robust covariance neural networks. "
    "Asilomar Conference on Signals, Systems, and Computers."
)
_SCATTERING = (
    "Cavallo A, Raghuvanshi A, Chepuri SP, Isufi E (2025). Covariance scattering transforms. "
    "arXiv:2511.08878."
)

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

# A noun phrase with its citation, then the full reference of each work that it cites.
Text = tuple[str, ...]


@dataclass(frozen=True)
class Method:
    """A regressor as a paper's Methods would give it; see `describe_method`."""

    name: str | None
    sentence: str
    references: tuple[str, ...] = ()


def vnn_text(vnn: Any) -> Text:
    estimator = vnn.covariance if isinstance(vnn.covariance, str) else type(vnn.covariance).__name__
    matrix = _COVARIANCES.get(estimator, f"the covariance estimated by {estimator}")
    if vnn.graph == "precision":
        matrix = f"the inverse of {matrix}"
    fitted = hasattr(vnn, "graph_")
    if rank := trained_rank(vnn) if fitted else planned_rank(vnn, MOST_EXACT_REGIONS + 1):
        matrix += f", approximated at rank {rank}"
        if vnn.rank == "auto" and not fitted:
            matrix += f" if there were over {MOST_EXACT_REGIONS} regions"
    graph = {
        "mean": "with the mean over regions in place of the covariance",
        "none": "with no graph between regions",
    }.get(vnn.graph, f"on {matrix}")
    *first, last = _vnn_extensions(vnn) or [""]
    more = f", {', '.join(first)}, and {last}" if first else last and f" and {last}"
    return f"a coVariance neural network (Sihag et al., 2022) {graph}{_extension(vnn)}{more}", _VNN


def _vnn_extensions(vnn: Any) -> list[str]:
    share = vnn.linear_share
    # A chosen share differs between a model's folds, so the sentence gives no figure for it.
    weight = "chosen by leave-one-out error" if share is None else f"of {share:g}"
    used = {
        f"inputs softly limited to {vnn.input_limit or 0:g} SD": vnn.region_bias
        and vnn.input_limit,
        "pooling over regions": has_pooling(vnn),
        f"a ridge regression blended in with a weight {weight}": has_linear_path(vnn),
        "a linear term fitted so that random patches of thinning read older": resists_thinning(vnn),
    }
    return [text for text, is_used in used.items() if is_used]


def monotone_text(monotone: Any) -> Text:
    graph = f"on a graph of each region's {monotone.n_neighbours} most correlated regions"
    if not monotone.reach or np.max(monotone.taps) == 1:
        graph = "with no graph between regions"
    text = (
        "neurovnn's monotone variant of the coVariance neural network (Sihag et al., 2022) "
        f"{graph}, in which thinner cortex cannot lower any region's age estimate"
    )
    return text, _VNN


def pnn_text(pnn: Any) -> Text:
    matrix = _PRECISIONS[pnn.method]
    return f"a precision neural network (Cavallo et al., 2025) on {matrix}{_extension(pnn)}", _PNN


def sparse_text(sparse: Any) -> Text:
    network = "a sparse coVariance neural network (Cavallo et al., 2024)"
    return f"{network} on {_SPARSE_COVARIANCES[sparse.method]}{_extension(sparse)}", _SPARSE


def fair_text(fair: Any) -> Text:
    text = (
        "neurovnn's adaptation of the fair coVariance neural network (Cavallo et al., 2024), for "
        f"groups by {fair.sensitive}, on the {fair.covariance} covariance"
    )
    if fair.task_weight < 1:
        text += " and with a penalty on differences between the groups' losses"
    return text + _extension(fair), _FAIR


def robust_text(robust: Any) -> Text:
    text = (
        "neurovnn's adaptation of the robust coVariance neural network (Cavallo et al., 2025), "
        "which learns low-rank and sparse corrections to the covariance"
    )
    return text + _extension(robust), _ROBUST


def scattering_text(scattering: Any) -> Text:
    wavelets = "Hann" if scattering.wavelets == "hann" else scattering.wavelets
    text = (
        "ridge regression on neurovnn's adaptation of the covariance scattering transform "
        f"(Cavallo et al., 2025), with {wavelets} wavelets"
    )
    return text, _SCATTERING


def pca_text(pca: Any) -> Text:
    if pca.n_components is None:
        return ("principal component regression, with a cross-validated number of components",)
    plural = "" if pca.n_components == 1 else "s"
    return (f"principal component regression on {pca.n_components} component{plural}",)


def _extension(network: Any) -> str:
    return ", extended with a bias and gain for each region" if network.region_bias else ""
