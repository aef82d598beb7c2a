"""Bridges between atlases: from geometry, from reference scans, and from pairs of scans."""

from typing import NamedTuple

import numpy as np
from scipy import linalg
from sklearn.linear_model import RidgeCV

from neurovnn.atlas import Atlas, averaging_matrix, template_thickness
from neurovnn.covariance import Gaussian, held_out_distance, patches
from neurovnn.transfer._bridge import Bridge
from neurovnn.transfer._field import area_shares, field_covariance

_MEASUREMENT_SHARE = 0.005
_DETAIL_PAIRS = 4
_MOST_RESCALING = 3.0
# Real scans fit the field only roughly, so with none to go by, allow for a quarter more.
_UNMEASURED_DISTANCE = 1.25


class Observation(NamedTuple):
    """Target scans as a noisy view of source scans: mean + gain (source - its mean) + noise.

    Any columns after an atlas's regions pass through unchanged, here and in the bridges.
    """

    source: Atlas
    source_scans: Gaussian
    target: Atlas
    mean: np.ndarray
    gain: np.ndarray
    noise: np.ndarray

    @classmethod
    def from_geometry(cls, source: Atlas, scans: Gaussian, target: Atlas) -> "Observation":
        """Interpolate the field between the source's regions, around the template's thickness."""
        within, across = field_covariance(source, source), field_covariance(target, source)
        among_targets = field_covariance(target, target)
        gain = linalg.solve(within, across.T, assume_a="pos").T
        unexplained = among_targets - gain @ across.T
        unexplained += _MEASUREMENT_SHARE * np.diag(among_targets.diagonal())
        cortex = scans.of_regions(np.arange(len(source)))
        levels, passing = np.split(scans.mean, [len(source)])
        size = np.trace(linalg.solve(within, cortex.covariance, assume_a="pos")) / len(source)
        departure = levels - _template(source)
        mean = _template(target) + departure.mean() + gain @ (departure - departure.mean())
        same = np.eye(len(passing))
        gain = linalg.block_diag(gain, same)
        noise = linalg.block_diag(size * unexplained, 1e-10 * same)
        return cls(source, scans, target, np.r_[mean, passing], gain, noise)

    def with_reference(
        self, scans: np.ndarray, expected: np.ndarray, spread: np.ndarray
    ) -> "Observation":
        """Take the level and the noise from real scans on the target.

        `expected` is what each of those people should show on the source, given their age, and
        `spread` is the covariance around that.
        """
        carried = (expected - self.source_scans.mean) @ self.gain.T
        levels = Gaussian.fit(scans - carried).fill(scans - carried)
        explained = np.einsum("ij,ij->i", self.gain @ spread, self.gain)
        ratios = (levels.var(axis=0, ddof=1) - explained) / self.noise.diagonal()
        factors = np.sqrt(np.clip(ratios, 1 / _MOST_RESCALING, _MOST_RESCALING))
        noise = self.noise * np.outer(factors, factors)
        is_region = np.arange(len(self.mean)) < len(self.target)
        return self._replace(mean=np.where(is_region, levels.mean(axis=0), self.mean), noise=noise)

    def invert(self) -> Bridge:
        """The source scan's conditional mean, given the target scan."""
        across = self.gain @ self.source_scans.covariance
        scans = Gaussian(self.mean, across @ self.gain.T + self.noise)
        weights = np.linalg.solve(scans.covariance, across)
        lost = _matrix_power(self.source_scans.covariance - weights.T @ across, 0.5)
        draws = np.random.default_rng(0).choice([-1.0, 1.0], (_DETAIL_PAIRS, len(lost))) @ lost
        offset = self.source_scans.mean - self.mean @ weights
        shares = node_shares(self.source, self.target, len(self.mean))
        detail = np.vstack([draws, -draws])
        return Bridge(self.target, scans, weights, offset, shares, detail, _UNMEASURED_DISTANCE)


def refine_with_pairs(bridge: Bridge, scans: np.ndarray, on_source: np.ndarray) -> Bridge:
    """Learn what the bridge gets wrong on scans known on both atlases, by ridge regression."""
    scans = bridge.scans.fill(scans)
    # Half-whitened, so that the penalty does not spare the global component alone.
    whiten = _matrix_power(bridge.scans.covariance, -0.25)
    misses, n_sources = on_source - bridge.read(scans), on_source.shape[1]
    # The correction's rows and columns would each span the scans.
    reads, writes = (patches(len(scans), count) for count in bridge.weights.shape)
    inputs = whiten if reads is None else whiten @ reads
    outputs = np.eye(n_sources) if writes is None else writes.toarray()
    ridge = RidgeCV(np.logspace(-3, 4, 22)).fit(scans @ inputs, misses @ outputs)
    change = inputs @ np.atleast_2d(ridge.coef_).T @ outputs.T
    offset = bridge.offset + (misses - scans @ change).mean(axis=0)
    return bridge._replace(weights=bridge.weights + change, offset=offset)


def resampling(source: Atlas, target: Atlas, n_target_nodes: int) -> tuple[np.ndarray, np.ndarray]:
    """The weights and the offset that average scans on `target` into `source`, by area."""
    weights = node_shares(target, source, n_target_nodes - len(target) + len(source)).T
    offset = _template(source) - area_shares(target, source) @ _template(target)
    return weights, np.pad(offset, (0, n_target_nodes - len(target)))


def resampling_bridge(source: Atlas, target: Atlas, known: np.ndarray) -> Bridge:
    """Plain averaging by area. It learns no map, so the `known` scans can come through it."""
    scans, shares = Gaussian.fit(known), node_shares(source, target, known.shape[1])
    weights, offset = resampling(source, target, known.shape[1])
    usual = held_out_distance(scans.fill(known))
    return Bridge(target, scans, weights, offset, shares, np.zeros_like(shares[:1]), usual)


def node_shares(source: Atlas, target: Atlas, n_target_nodes: int) -> np.ndarray:
    """`area_shares`, with the nodes that are no regions kept as they are."""
    return linalg.block_diag(area_shares(source, target), np.eye(n_target_nodes - len(target)))


def _template(atlas: Atlas) -> np.ndarray:
    return averaging_matrix(atlas) @ template_thickness()


def _matrix_power(matrix: np.ndarray, power: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, 1e-12) ** power @ vectors.T
