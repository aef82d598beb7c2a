"""The inflated cortex cut along parcel borders, so that every face lies in one parcel."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from neurovnn.atlas import Atlas, surface_coordinates, triangles

_SMOOTHING_STEPS = 8


class View(NamedTuple):
    """The side of a hemisphere that faces the viewer, centred on the origin."""

    corners: np.ndarray  # (n_faces, 3, 3)
    labels: np.ndarray  # (n_faces,): region, or -1 on the medial wall
    outlines: np.ndarray  # (n_segments, 2, 3)


def four_views(atlas: Atlas) -> list[View]:
    """Left lateral, left medial, right medial and right lateral."""
    points, labels = surface_coordinates("infl").reshape(2, -1, 3), atlas.vertex_labels()
    sides = zip(points, triangles(), labels.reshape(2, -1), strict=True)
    return [view for side in sides for view in _hemisphere_views(*side)]


def _hemisphere_views(points: np.ndarray, faces: np.ndarray, labels: np.ndarray) -> Iterator[View]:
    points = points - (points.min(axis=0) + points.max(axis=0)) / 2
    # Edge k of a face runs from its corner k to its corner k + 1.
    following = np.roll(faces, -1, axis=1)
    start, end = points[faces], points[following]
    keys = np.minimum(faces, following) * len(points) + np.maximum(faces, following)
    face_across = _faces_across(keys)
    crossed = labels[faces] != labels[following]
    cuts = _border_crossings(start, end, crossed, face_across)

    # Each face becomes a fan of six triangles about a hub; most have no area and are dropped.
    hub = cuts[np.arange(len(faces)), crossed.argmax(axis=1)]
    hub = np.where(crossed.all(axis=1)[:, None], cuts.mean(axis=1), hub)
    hubs = np.broadcast_to(hub[:, None], cuts.shape)
    fan = np.hstack([np.stack([start, cuts, hubs], axis=2), np.stack([cuts, end, hubs], axis=2)])
    fan_labels = np.hstack([labels[faces], labels[following]])
    has_area = np.linalg.norm(_normals(fan), axis=-1) > 1e-6
    borders, edges = np.stack([cuts, hubs], axis=2), np.stack([start, end], axis=2)

    for towards_viewer in (-1, 1):
        front = _normals(start)[:, 0] * towards_viewer > 0
        drawn = front[:, None] & has_area
        silhouette = front[:, None] & ~front[face_across]
        outlines = np.concatenate([borders[front[:, None] & crossed], edges[silhouette]])
        yield View(fan[drawn], fan_labels[drawn], outlines)


def _normals(corners: np.ndarray) -> np.ndarray:
    a, b, c = np.moveaxis(corners, -2, 0)
    return np.cross(b - a, c - a)


def _faces_across(edge_keys: np.ndarray) -> np.ndarray:
    """The face on the other side of each edge; on a closed mesh every edge occurs twice."""
    pairs = np.argsort(edge_keys, axis=None).reshape(-1, 2)
    across = np.empty(edge_keys.size, dtype=int)
    across[pairs] = pairs[:, ::-1] // 3
    return across.reshape(edge_keys.shape)


def _border_crossings(
    start: np.ndarray, end: np.ndarray, crossed: np.ndarray, face_across: np.ndarray
) -> np.ndarray:
    """Where a smooth border cuts each edge, or the edge's start if no border does.

    Cuts slide along their edges and never reach a vertex, so each vertex stays in its parcel.
    """
    face = np.nonzero(crossed)[0]
    origin, direction = start[crossed], (end - start)[crossed]
    n_cuts = np.maximum(crossed.sum(axis=1, keepdims=True), 1)
    cuts = np.zeros_like(start)
    cuts[crossed] = origin + direction / 2
    for _ in range(_SMOOTHING_STEPS):
        centres = cuts.sum(axis=1) / n_cuts
        wanted = (centres[face] + centres[face_across[crossed]]) / 2
        along = np.vecdot(wanted - origin, direction) / np.vecdot(direction, direction)
        cuts[crossed] = origin + along.clip(0.05, 0.95)[:, None] * direction
    return np.where(crossed[..., None], cuts, start)
