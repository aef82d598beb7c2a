"""Wavelets on the spectrum of a covariance matrix.

Each family maps eigenvalues in [0, 1] to responses of shape (n_scales, n_eigenvalues).
"""

import numpy as np

_HANN_OVERLAP = 3
# The top of the cubic x^3 - 6x^2 + 11x - 5, which it reaches at 2 - 1/sqrt(3).
_CUBIC_PEAK = 1 + 2 / (3 * np.sqrt(3))


def diffusion(values: np.ndarray, n_scales: int) -> np.ndarray:
    # Shrunk so that the last wavelet peaks at the top of the spectrum.
    values = values * 0.5 ** (0.5 ** (n_scales - 2))
    powers = values ** np.append(0, 2.0 ** np.arange(n_scales))[:, None]
    return -np.diff(powers, axis=0)


def hann(values: np.ndarray, n_scales: int) -> np.ndarray:
    """A tight frame: the squared responses add up to 1."""
    spacing = 1 / (n_scales + 1 - _HANN_OVERLAP)
    phase = (values / spacing - np.arange(1, n_scales + 1)[:, None]) / _HANN_OVERLAP
    window = np.sin(np.pi * np.clip(phase, -1, 0)) ** 2 * (phase > -1)
    return window / np.sqrt(3 * _HANN_OVERLAP / 8)


def monic(values: np.ndarray, n_scales: int) -> np.ndarray:
    low_pass = _CUBIC_PEAK * np.exp(-((values / 0.03) ** 4))
    return np.vstack([low_pass, monic_kernel(np.geomspace(40, 2, n_scales - 1)[:, None] * values)])


def monic_kernel(x: np.ndarray) -> np.ndarray:
    cubic = np.polyval([1, -6, 11, -5], x)
    return np.select([x < 1, x > 2], [x**2, (2 / np.maximum(x, 2)) ** 2], cubic)


FAMILIES = {"diffusion": diffusion, "hann": hann, "monic": monic}
FEWEST_SCALES = {"diffusion": 2, "hann": _HANN_OVERLAP, "monic": 2}
