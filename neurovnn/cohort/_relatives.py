"""Which scans are not independent: those of one person or family, and copies of each other."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from neurovnn._messages import some, warn
from neurovnn.exceptions import DataWarning

# A copy's distance, as a share of that between two people. Real rescans lie near 0.5.
_NEAR = 0.35
_SKETCH_SIZE, _ROWS_AT_ONCE, _FEWEST_SCANS = 32, 1024, 5


def clusters(people: pd.DataFrame, scans: np.ndarray) -> np.ndarray:
    """For each scan, the first id among all who must share its fold. Warns of near copies."""
    ids = people["participant_id"].astype(str).to_numpy(dtype=object)
    copies = [(a, b) for a, b in _near_copies(scans) if ids[a] != ids[b]]
    if copies:
        pairs = some((f"{people.index[a]} and {people.index[b]}" for a, b in copies), 3)
        warn(
            f"Copies or near copies under different ids count as one person: {pairs}.", DataWarning
        )
    names, person = np.unique(ids, return_inverse=True)
    links = [(person[a], person[b]) for a, b in copies]
    if "family" in people:
        first = pd.Series(person).groupby(people["family"].to_numpy()).transform("min")
        links += zip(person[first.notna()], first.dropna().astype(int), strict=True)
    ends = np.array(links, dtype=int).reshape(-1, 2).T
    graph = sparse.coo_array((np.ones(ends.shape[1]), tuple(ends)), shape=(len(names),) * 2)
    parts = connected_components(graph, directed=False)[1]
    return names[np.unique(parts, return_index=True)[1]][parts[person]]


def _near_copies(scans: np.ndarray) -> list[tuple[int, int]]:
    """The pairs of rows that differ by little more than a shift, or by rounding and noise."""
    if len(scans) < _FEWEST_SCANS:
        return []
    known = pd.DataFrame(scans)
    scores = (known - known.mean()).fillna(0).to_numpy(dtype=np.float32, copy=True)
    scores -= scores.mean(axis=1, keepdims=True)
    scores /= np.maximum(scores.std(axis=0), 1e-6)
    limit = 2 * _NEAR**2 * np.median((scores**2).sum(axis=1))
    # A few random directions find the candidates, so that large cohorts stay quick.
    directions = np.random.default_rng(0).normal(size=(scores.shape[1], _SKETCH_SIZE))
    sketch = scores @ np.linalg.qr(directions)[0].astype(np.float32)
    halves = (sketch**2).sum(axis=1) / 2
    loose = 1.5 * limit * sketch.shape[1] / scores.shape[1]
    pairs: list[Any] = []
    for start in range(0, len(sketch), _ROWS_AT_ONCE):
        block = slice(start, start + _ROWS_AT_ONCE)
        closeness = sketch[block] @ sketch[start:].T
        closeness -= halves[start:]
        rows, others = np.nonzero(closeness > (halves[block] - loose)[:, None])
        rows, others = rows[rows < others] + start, others[rows < others] + start
        is_near = ((scores[rows] - scores[others]) ** 2).sum(axis=1) < limit
        pairs += zip(rows[is_near].tolist(), others[is_near].tolist(), strict=True)
    return pairs
