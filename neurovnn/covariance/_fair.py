"""Covariance estimates that depend less on a grouping. `codes` numbers the groups from 0."""

import numpy as np

from neurovnn.covariance._concealing import concealed
from neurovnn.covariance._estimate import sample_covariance


def balanced_covariance(scans: np.ndarray, codes: np.ndarray, balance: float) -> np.ndarray:
    """balance * C + (1 - balance) * (C_smaller - C_larger), less its negative eigenvalues."""
    counts = np.bincount(codes)
    smaller = codes[0] if counts[0] == counts[1] else counts.argmin()  # never by the groups' names
    contrast = sample_covariance(scans[codes == smaller])
    contrast -= sample_covariance(scans[codes != smaller])
    values, vectors = np.linalg.eigh(balance * sample_covariance(scans) + (1 - balance) * contrast)
    return vectors * np.maximum(values, 0) @ vectors.T


def debiased_covariance(scans: np.ndarray, codes: np.ndarray, beta: float) -> np.ndarray:
    """X'(I + beta Z Z')^-1 X / n for centred X and one-hot Z, without the n x n matrix."""
    centred, counts = scans - scans.mean(axis=0), np.bincount(codes)
    sums = np.zeros((len(counts), scans.shape[1]))
    np.add.at(sums, codes, centred)
    products = centred.T @ centred - sums.T * (beta / (1 + beta * counts)) @ sums
    return concealed(products / len(scans), len(scans))
