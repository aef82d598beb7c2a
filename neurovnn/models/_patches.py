"""Keeping a network from reading thinning as youth.

Trained for accuracy, it uses some regions as references for others, so that disease there lowers
its prediction. Its linear path is therefore fitted last, against random patches of thinning. They
come from the scans' covariance, and from no anatomy and no disease.
"""

import numpy as np
import torch
from scipy.linalg import solve_triangular
from scipy.optimize import nnls

from neurovnn.models._base import Data
from neurovnn.models._ensemble import Plan
from neurovnn.models._ridge import at_most, solve_ridge
from neurovnn.models._target import TargetScale
from neurovnn.nn import ExtendedVNN

_N_PATCHES = 256
_SIZES = (0.15, 0.4)  # as shares of the columns
_DEPTH = 0.7  # in SDs at one age
# The rise that is asked for, in SDs of the target, for each share of the columns that is thinned.
_MARGIN = 0.15
# The cost of the mean squared shortfall from the margins, beside that of the line's variance.
_STIFFNESS = 1000.0
_RIDGE = 0.02
_USUAL_ALLOWANCE = 0.48
_MOST_SCANS = 1024


def usual_thinning(data: Data) -> float:
    """The allowance. It is 0 unless the target clearly rises as the scans' mean falls."""
    means, target = data.scores.mean(axis=1), data.target
    falls = means @ (target - target.mean()) < -2 * means.std() * target.std() * len(means) ** 0.5
    return _USUAL_ALLOWANCE if falls else 0.0


def about_trend(scores: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """What a quadratic in age leaves of each column."""
    trend = np.linalg.qr(np.vander(ages - ages.mean(), min(3, len(ages) - 1)))[0]
    return scores - trend @ (trend.T @ scores)


def thinning_patches(scores: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """Changes to standardised scans, of shape (n_patches, n_regions).

    A patch is the columns that correlate most with one, given age and the scan's own mean.
    """
    rng, n_regions = np.random.default_rng(0), scores.shape[1]
    residuals = about_trend(scores, ages)
    local = residuals - residuals.mean(axis=1, keepdims=True)
    local /= np.maximum(np.linalg.norm(local, axis=0), 1e-12)
    likeness = local[:, np.resize(rng.permutation(n_regions), _N_PATCHES)].T @ local
    counts = np.ceil(n_regions * np.geomspace(*_SIZES, _N_PATCHES)).astype(int)
    inside = likeness >= np.sort(likeness)[np.arange(_N_PATCHES), -counts][:, None]
    return inside * -_DEPTH * residuals.std(axis=0)


def line_against_thinning(
    network: ExtendedVNN, plan: Plan, scale: TargetScale, allowance: float
) -> tuple[np.ndarray, float]:
    """The line of least variance that, added to the network, makes each patch read older.

    It is scaled down if its SD is more than `allowance` times the network's median training error.
    """
    scores, wanted, weights = map(_on_host, (plan.inputs, plan.targets, plan.weights))
    patches = thinning_patches(scores, scale.to_years(wanted[:, None])[:, 0])
    margins = _MARGIN * wanted.std() * (patches < 0).mean(axis=1)
    rows = at_most(np.flatnonzero(weights), _MOST_SCANS)
    # The slope halfway into a patch is close to the mean slope across it.
    halfway = scores[rows] + patches[np.arange(len(rows)) % _N_PATCHES] / 2
    outputs, gradients = _outputs_and_gradients(network, halfway, plan)
    years_per_score = np.interp(outputs, scale.scores, np.gradient(scale.years, scale.scores))
    slopes = np.average(gradients, axis=0, weights=years_per_score * weights[rows])

    centre = np.average(scores, axis=0, weights=weights)
    spread = (scores - centre) * np.sqrt(weights / len(scores))[:, None]
    pulls = solve_ridge(spread, _RIDGE, patches.T)
    # The dual of this quadratic programme is a non-negative least squares.
    factor = np.linalg.cholesky(patches @ pulls + _N_PATCHES / _STIFFNESS * np.eye(_N_PATCHES))
    shortfalls = solve_triangular(factor, margins - patches @ slopes, lower=True)
    line = pulls @ nnls(factor.T, shortfalls)[0]

    unthinned = outputs - ((halfway - scores[rows]) * gradients).sum(axis=1)
    most = allowance * np.median(np.abs(unthinned - wanted[rows]))
    if (size := np.linalg.norm(spread @ line)) > most:
        line *= most / size
    return line, float(-centre @ line)


@torch.enable_grad()
def _outputs_and_gradients(
    network: ExtendedVNN, scans: np.ndarray, plan: Plan
) -> tuple[np.ndarray, np.ndarray]:
    outputs, gradients = [], []
    for batch in plan.inputs.new_tensor(scans).split(plan.recipe.batch_size):
        output = network(batch.requires_grad_()).mean(0)
        gradients += torch.autograd.grad(output.sum(), batch)
        outputs.append(output.detach())
    return _on_host(torch.cat(outputs)), _on_host(torch.cat(gradients))


def _on_host(values: torch.Tensor) -> np.ndarray:
    return values.cpu().double().numpy()  # in this order, since MPS has no float64
