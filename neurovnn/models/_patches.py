"""Random patches of thinning, which a network is trained not to read as youth.

Left alone, a network uses some regions as references for others, so that disease there lowers its
prediction. The patches come from the scans' covariance, and from no anatomy and no disease.
"""

import numpy as np

_N_PATCHES = 256
_SIZES = (0.08, 0.3)  # as shares of the columns
_DEPTH = 0.7  # in SDs at one age
# The rise that is asked for, in SDs of the target, for each share of the columns that is thinned.
_MARGIN = 0.3
_WEIGHT = 3.0


def usual_thinning(scores: np.ndarray, target: np.ndarray) -> float:
    """The penalty's weight. It is 0 unless the target clearly rises as the scans' mean falls."""
    means = scores.mean(axis=1)
    falls = means @ (target - target.mean()) < -2 * means.std() * target.std() * len(means) ** 0.5
    return _WEIGHT if falls else 0.0


def about_trend(scores: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """What a quadratic in age leaves of each column."""
    trend = np.linalg.qr(np.vander(ages - ages.mean(), min(3, len(ages) - 1)))[0]
    return scores - trend @ (trend.T @ scores)


def thinning_patches(scores: np.ndarray, ages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Changes to standardised scans (n_patches, n_regions), and the margin of each.

    A patch is the columns that correlate most with one, given age and the scan's own mean.
    """
    rng, n_regions = np.random.default_rng(0), scores.shape[1]
    residuals = about_trend(scores, ages)
    local = residuals - residuals.mean(axis=1, keepdims=True)
    local /= np.maximum(np.linalg.norm(local, axis=0), 1e-12)
    centres = np.resize(rng.permutation(n_regions), _N_PATCHES)
    likeness = (local[:, centres].T @ local).astype(np.float32)
    counts = np.ceil(n_regions * np.geomspace(*_SIZES, _N_PATCHES)).astype(int)
    inside = likeness >= np.sort(likeness)[np.arange(_N_PATCHES), -counts][:, None]
    depths = (_DEPTH * residuals.std(axis=0)).astype(np.float32)
    return inside * -depths, _MARGIN * inside.mean(axis=1)
