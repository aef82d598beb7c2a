import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import neurovnn as nv
from neurovnn.covariance import (
    Gaussian,
    concealing,
    estimate_covariance,
    estimate_precision,
    low_rank_covariance,
    patches,
)
from neurovnn.transfer import Observation, refine_with_pairs, region_places

pytestmark = pytest.mark.filterwarnings("ignore::neurovnn.exceptions.FewControlsWarning")
N = 40


def auc(matrix, scans):
    """How well the leading vectors' span picks out the first N scans."""
    vectors = np.linalg.svd(matrix, full_matrices=False)[0][:, : N - 1]
    centred = scans - scans[:N].mean(axis=0)
    found = []
    for each in (centred, centred / scans[:N].std(axis=0)):
        near = ((each @ vectors) ** 2).sum(axis=1) / (each**2).sum(axis=1)
        found.append(roc_auc_score(np.arange(len(scans)) < N, near))
    return max(found)


@pytest.mark.parametrize(
    "estimate",
    [
        estimate_covariance,
        lambda scans: estimate_covariance(scans, "ledoit_wolf"),
        lambda scans: np.linalg.inv(estimate_precision(scans)),
        lambda scans: low_rank_covariance(scans, 16).vectors,
        lambda scans: Gaussian.fit(scans).matrix.loadings,
        lambda scans: nv.PCARegressor(n_components=12).fit(scans, np.arange(N)).components_.T,
    ],
)
def test_a_concealed_estimate_does_not_span_its_scans(simulate, estimate):
    cohort = simulate(200, 0, "schaefer200")
    scans = cohort.thickness.to_numpy()
    with concealing(N, region_places(cohort.atlas)):
        hidden = auc(estimate(scans[:N]), scans)
    assert hidden < 0.65 and auc(estimate(scans[:N]), scans) > hidden + 0.15


def test_concealing_averages_correlations_over_patches():
    scans = np.random.default_rng(0).normal(size=(9, 12)) * np.arange(1, 13)
    with concealing(9, region_places()):
        first, second = (patches(9, 12).toarray().T > 0)[:2]
        matrix = estimate_covariance(scans, scaled=False)
        assert patches(9, 6) is None
    spread = scans.std(axis=0, ddof=1)
    np.testing.assert_allclose(matrix.diagonal(), spread**2)
    between = np.ix_(first, second)
    expected = np.corrcoef(scans.T)[between].mean()
    np.testing.assert_allclose((matrix / np.outer(spread, spread))[between], expected)
    assert np.linalg.eigvalsh(matrix).min() > 0


def test_a_paired_bridge_does_not_span_its_scans(simulate):
    source, target = (simulate(200, 0, name) for name in ("schaefer100", "schaefer200"))
    home, scans = source.thickness.to_numpy(), target.thickness.to_numpy()
    start = Observation.from_geometry(source.atlas, Gaussian.fit(home), target.atlas).invert()
    misses = home - start.read(scans)

    def leak():
        change = refine_with_pairs(start, scans[:N], home[:N]).weights - start.weights
        return max(auc(change, scans), auc(change.T, misses))

    with concealing(N, region_places(source.atlas, target.atlas)):
        assert leak() < 0.65
    assert leak() > 0.95


@pytest.mark.filterwarnings("ignore::neurovnn.exceptions.NoSignalWarning")
def test_a_small_model_is_concealed_and_evaluated_as_it_is(simulate, small_vnn):
    cohort = simulate(200, 0)
    few, scans = cohort.subset(np.arange(200) < N), cohort.thickness.to_numpy()
    model = nv.BrainAgeModel(small_vnn, atrophy=False, n_folds=2).fit(few)
    assert auc(model.fitted.scaling.scans.covariance, scans) < 0.65
    assert auc(model.fitted.networks[1].regressor.covariance_, scans) < 0.65
    result = nv.evaluate(few, small_vnn, n_folds=2, baselines=(), n_bootstrap=100)
    # Folds that train side by side draw other noise.
    expected = model.out_of_fold_["predicted_age"]
    np.testing.assert_allclose(result.predictions["predicted_age"], expected, atol=2)
