from itertools import combinations

import numpy as np
import pytest
import torch
from torch.nn.functional import smooth_l1_loss

from neurovnn import DataWarning, FairVNNRegressor, InputError, VNNRegressor
from neurovnn.covariance._fair import balanced_covariance, debiased_covariance
from neurovnn.models import PLAIN_VNN
from neurovnn.nn._fairness import FairObjective

rng = np.random.default_rng(0)
CODES = (np.arange(300) % 5 == 0).astype(int)
X = rng.normal(size=(300, 6))
# The small group's target follows another region, and nothing in a scan gives its group away.
Y = np.where(CODES, X[:, 1], X[:, 0])
SHIFTED = X * (1 + CODES[:, None]) + 2 * CODES[:, None]
QUICK = {"widths": (4,), "n_members": 1, "epochs": 20, "noise": 0.0, "random_state": 0}


def test_balanced_covariance():
    whole = np.cov(SHIFTED.T)
    np.testing.assert_allclose(balanced_covariance(SHIFTED, CODES, 1), whole)
    contrast = np.cov(SHIFTED[CODES == 1].T) - np.cov(SHIFTED[CODES == 0].T)
    np.testing.assert_allclose(balanced_covariance(SHIFTED, CODES, 0.5), (whole + contrast) / 2)
    assert np.linalg.eigvalsh(balanced_covariance(X, CODES, 0))[0] == pytest.approx(0, abs=1e-12)


def test_debiased_covariance_falls_from_the_whole_to_the_within_group():
    centred, same_group = SHIFTED - SHIFTED.mean(axis=0), CODES[:, None] == CODES
    previous = np.cov(SHIFTED.T, ddof=0)
    for beta in (0, 0.01, 1, 1e4):
        found = debiased_covariance(SHIFTED, CODES, beta)
        expected = centred.T @ np.linalg.solve(np.eye(300) + beta * same_group, centred) / 300
        np.testing.assert_allclose(found, expected, atol=1e-8)
        assert np.linalg.eigvalsh(previous - found)[0] > -1e-12
        previous = found
    within = sum(np.cov(SHIFTED[g == CODES].T, ddof=0) * np.mean(g == CODES) for g in (0, 1))
    np.testing.assert_allclose(previous, within, atol=1e-5)


@pytest.mark.parametrize("levels", [(1.0, 1.0, 1.0), (1.0, 1.2, 0.7), (0.1, 9.0, 0.2)])
def test_the_objective_has_the_gradient_of_the_documented_one(levels):
    codes = torch.tensor([0, 0, 0, 1, 2, 2])
    losses = torch.tensor(levels)[codes][None].requires_grad_()
    means, width = [losses[0, codes == g].mean() for g in range(3)], losses.mean().item()
    gap = sum(smooth_l1_loss(a, b, beta=width) for a, b in combinations(means, 2)) / 3
    found = FairObjective(codes, 0.3, 1)(losses, torch.arange(6)[None])
    expected = 0.3 * losses.mean() + 0.7 * gap
    torch.testing.assert_close(*(torch.autograd.grad(each, losses) for each in (found, expected)))


def test_with_nothing_switched_on_it_is_the_plain_vnn():
    plain = VNNRegressor(batch_size=32, target="standard", **PLAIN_VNN, **QUICK).fit(X, Y)
    fair = FairVNNRegressor(beta=0, task_weight=1, **QUICK).fit(X, Y, sensitive=CODES)
    np.testing.assert_allclose(fair.predict(X), plain.predict(X), atol=1e-3)


def test_the_penalty_narrows_a_planted_gap_whatever_the_groups_are_called():
    def group_errors(labels, task_weight):
        model = FairVNNRegressor(task_weight=task_weight, **QUICK).fit(X, Y, sensitive=labels)
        return np.bincount(CODES, np.abs(model.predict(X) - Y)) / np.bincount(CODES)

    plain, fair = group_errors(CODES, 1), group_errors(CODES, 0.5)
    assert np.ptp(fair) < 0.5 * np.ptp(plain) and fair.max() < plain.max()
    np.testing.assert_array_equal(group_errors(np.where(CODES, "a", "b"), 0.5), fair)


@pytest.mark.parametrize(
    "labels,message",
    [
        (CODES[:10], "each of the 300"),
        (np.where(CODES, None, "F"), "missing for 60"),
        (Y, "two scans each"),
        (np.arange(300) % 3, "compares two"),
    ],
)
def test_unusable_groups_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        FairVNNRegressor(covariance="balanced").fit(X, Y, sensitive=labels)


def test_forgotten_groups_warn():
    with pytest.warns(DataWarning, match="ordinary VNN"):
        FairVNNRegressor(**QUICK | {"epochs": 1}).fit(X, Y)
