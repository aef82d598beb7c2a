"""Which fold's network may score each person."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy import linalg

from neurovnn.brainage._parts import Fitted
from neurovnn.cohort import Cohort, fingerprints

NO_FOLD = -1

_LIKENESS_REGIONS, _LIKENESS_STEP = 96, 0.4
# Correlations of likenesses. QTIM's rescans reach 0.67, and 1 in 1000 pairs of strangers 0.4.
_COPY, _RESCAN = 0.85, 0.4
_LONGEST_INTERVAL, _SAME_AGE = 12, 0.05
_ROWS_AT_ONCE = 2048


def likenesses(fitted: Fitted, cohort: Cohort) -> np.ndarray:
    """Each scan's whitened departures, coarsely: a pattern by which a person is known again."""
    scans, usual = fitted.to_home(fitted.nodes(cohort)), fitted.scaling.scans
    regions = np.unique(
        np.linspace(0, len(fitted.route.home) - 1, _LIKENESS_REGIONS).round()
    ).astype(int)
    factor = linalg.cholesky(usual.of_regions(regions).covariance, lower=True)
    scores = linalg.solve_triangular(factor, (scans - usual.mean)[:, regions].T, lower=True).T
    scores /= np.maximum(scores.std(axis=1, keepdims=True), 1e-9)
    return np.floor(scores / _LIKENESS_STEP + 8).clip(0, 15).astype(np.uint8)


def as_text(likeness: np.ndarray) -> str:
    return "like-" + likeness.tobytes().hex()[1::2]


def _from_text(texts: pd.Series) -> np.ndarray:
    return np.array([list(bytes.fromhex("0" + "0".join(text[5:]))) for text in texts])


def digest(folds: pd.DataFrame) -> str:
    """What ties each scan to its fold, in any order of the rows."""
    pairs = sorted(folds["fingerprint"].astype(str) + ":" + folds["fold"].astype(int).astype(str))
    return hashlib.sha256(" ".join(pairs).encode()).hexdigest()[:16]


def as_keys(digests: Iterable[str]) -> np.ndarray:
    return np.array([int(each[-12:], 16) for each in digests], dtype=np.int64)


def scan_keys(cohort: Cohort) -> np.ndarray:
    return as_keys(fingerprints(cohort))


def site_keys(sites: Iterable[object]) -> np.ndarray:
    return as_keys(hashlib.sha256(str(each).casefold().encode()).hexdigest() for each in sites)


def directory(keys: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each key with its fold, as one sorted array that tells nothing else of anyone."""
    return np.unique(keys << 8 | folds)


def look_up(entries: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """The fold that a `directory` has for each key, or NO_FOLD."""
    nearest = entries[np.searchsorted(entries, keys << 8).clip(max=len(entries) - 1)]
    return np.where(nearest >> 8 == keys, nearest & 255, NO_FOLD)


def training_fold(fitted: Fitted, cohort: Cohort, folds: pd.DataFrame | None) -> np.ndarray:
    """The fold that each scan's person or family was held out in, or NO_FOLD.

    A scan is known by its thickness. Two studies may both have a sub-01, so an id counts only if
    the scan also resembles that person's, or has its age and site. Other scans have no say.
    """
    if (public := fitted.public_scans) is not None:  # Its folds are whole sites.
        by_scan = look_up(public, scan_keys(cohort))
        sites = cohort.participants.get("site", [""] * len(cohort))
        return np.where(by_scan == NO_FOLD, look_up(public, site_keys(sites)), by_scan)
    if folds is None or folds.empty:
        return np.full(len(cohort), NO_FOLD)
    people, folds = cohort.participants.reset_index(drop=True), folds.reset_index(drop=True)
    found = pd.Series(fingerprints(cohort)).map(folds.groupby("fingerprint")["fold"].first())
    if found.notna().all():
        return found.to_numpy(dtype=int)
    own = people.filter(["participant_id", "age", "site"]).astype({"participant_id": str})
    pairs = own.reset_index(names="row").merge(
        folds.reset_index(names="trained"), on="participant_id", suffixes=("", "_then")
    )
    apart = (pairs["age"] - pairs["age_then"]).abs()
    is_same = apart < _SAME_AGE
    if "site_then" in pairs:
        is_same &= (
            pairs["site"].astype(str).str.casefold()
            == pairs["site_then"].astype(str).str.casefold()
        )
    if "likeness" in folds and fitted.route.home_move is None:
        now, then = map(_unit_rows, (likenesses(fitted, cohort), _from_text(folds["likeness"])))
        alike = (now[pairs["row"]] * then[pairs["trained"]]).sum(axis=1)
        is_same |= (alike > _RESCAN) & ~(apart > _LONGEST_INTERVAL)
        for start in range(0, len(now), _ROWS_AT_ONCE):
            products = now[start : start + _ROWS_AT_ONCE] @ then.T
            rows = np.flatnonzero(products.max(axis=1) > _COPY)
            found = found.fillna(
                folds["fold"][products[rows].argmax(axis=1)].set_axis(rows + start)
            )
    found = found.fillna(pairs[is_same].groupby("row")["fold"].first())
    if "family" in folds and "family" in people:
        families = folds[folds["family"].fillna("") != ""].groupby("family")["fold"].first()
        found = found.fillna(people["family"].astype(object).map(str, "ignore").map(families))
    return found.fillna(NO_FOLD).to_numpy(dtype=int)


def _unit_rows(likenesses: np.ndarray) -> np.ndarray:
    centred = (likenesses - likenesses.mean(axis=1, keepdims=True)).astype(np.float32)
    return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)


def by_fold(rows: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """A site of format 2 has a row for each network, and a later one a row for all."""
    return rows[np.minimum(folds + 1, len(rows) - 1)]


def by_person(people: pd.DataFrame, assigned: np.ndarray) -> np.ndarray:
    """Give all of a person's scans the fold that any of them has."""
    known = pd.Series(assigned).where(assigned != NO_FOLD)
    first = known.groupby(people["participant_id"].to_numpy()).transform("first")
    return first.fillna(NO_FOLD).to_numpy(dtype=int)


def spread_over_folds(people: pd.DataFrame, assigned: np.ndarray, n_folds: int) -> np.ndarray:
    """Deal the people who have no fold out evenly, by group and age."""
    keys = [key for key in ("group", "age", "participant_id") if key in people]
    others = people.loc[assigned == NO_FOLD, keys].sort_values(keys)["participant_id"].unique()
    dealt = pd.Series(np.arange(len(others)) % n_folds, others)
    extra = people["participant_id"].map(dealt).fillna(NO_FOLD).to_numpy(dtype=int)
    return np.where(assigned == NO_FOLD, extra, assigned)
