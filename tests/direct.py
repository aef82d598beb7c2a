"""The VNN's definition, written plainly in float64, for tests and benchmarks to compare with."""

import torch


def direct_filter(signal, taps, bias, matrix):
    """signal (n_scans, n_in, n_regions), taps (n_taps, n_out, n_in), bias (n_out, 1)."""
    powers = [signal]
    for _ in range(1, len(taps)):
        powers.append(powers[-1] @ matrix)
    return torch.einsum("kgf,kbfn->bgn", taps, torch.stack(powers)) + bias


def direct_contributions(scans, weights, matrix):
    """One member's regional outputs, from its slice of a state dict."""
    signal, depth = scans[:, None], 0
    while f"layers.{depth}.taps" in weights:
        taps, bias = weights[f"layers.{depth}.taps"], weights[f"layers.{depth}.bias"]
        signal = direct_filter(signal, taps, bias, matrix)
        if depth == 0 and "region_bias" in weights:
            gain, offset = weights["region_gain"][:, 0], weights["region_bias"][:, 0]
            signal = signal * (1 + 2 * gain) + 2 * offset
        signal, depth = torch.relu(signal), depth + 1
    if "readout_weight" not in weights:
        return signal.mean(1)
    return (weights["readout_weight"] @ signal)[:, 0] + weights["readout_bias"]
