"""Flags, rounding noise and wildly unlike scales must not pass for structure."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score

import patrec

IRIS, SPECIES = load_iris(return_X_y=True)
BLOBS, BLOB = make_blobs(900, 3, centers=3, random_state=1)


@pytest.mark.parametrize("scales", [[1, 1, 1e8, 1], [1e-8, 1, 1e8, 1], [1e-5, 1, 1e5, 1]])
def test_whitening_finds_short_axes_beside_long_ones(scales):
    X = IRIS * scales
    assert_allclose(np.cov(patrec.Whitener(method="zca").fit_transform(X).T, bias=True), np.eye(4), atol=1e-9)
    # With its columns in falling order of scale, LAPACK's SVD is accurate in every singular value.
    graded = (X - X.mean(axis=0))[:, np.argsort(scales)[::-1]]
    variances = np.linalg.svd(np.linalg.qr(graded, mode="r"), compute_uv=False) ** 2 / 150
    assert_allclose(patrec.Whitener().fit(X).explained_variance_, variances, rtol=1e-7)


@pytest.mark.parametrize(
    "make",
    [
        patrec.GaussianNB,
        patrec.LinearDiscriminantAnalysis,
        patrec.GaussianClassifier,
        patrec.GaussianMixtureClassifier,
        patrec.ParzenClassifier,
    ],
)
def test_a_column_that_varies_only_by_rounding_is_ignored(make):
    noise = np.where(np.random.default_rng(0).random(150) < 0.5, 0.1 + 0.2, 0.3)
    queries = np.c_[IRIS, np.full(150, np.float32(0.3))]
    expected = make().fit(np.c_[IRIS, np.full(150, 0.3)], SPECIES).predict_proba(queries)
    assert_allclose(make().fit(np.c_[IRIS, noise], SPECIES).predict_proba(queries), expected, atol=1e-9)


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag"])
@pytest.mark.parametrize("seed", range(3))
def test_a_random_flag_does_not_decide_the_clusters(covariance_type, seed):
    X = np.c_[BLOBS, np.random.default_rng(seed).integers(2, size=900)]
    found = patrec.GaussianMixture(3, covariance_type=covariance_type, random_state=seed).fit_predict(X)
    assert adjusted_rand_score(BLOB, found) > 0.99


@pytest.mark.parametrize("flag", [BLOB == 0, np.arange(900) % 2], ids=["telling", "random"])
def test_bic_counts_the_clusters_beside_a_flag(flag):
    model = patrec.GaussianMixture("auto", max_components=7, random_state=0).fit(np.c_[BLOBS, flag])
    assert model.n_components_ == 3


def test_bic_says_when_it_discarded_a_point_mass():
    rng = np.random.default_rng(0)
    X = np.r_[np.zeros(300), rng.normal(10, 1, 300), rng.normal(20, 1, 300)][:, None]
    assert "collapsed and was discarded" in " ".join(
        patrec.GaussianMixture("auto", random_state=0).fit(X).notes_
    )


@pytest.mark.filterwarnings("ignore::patrec.ConvergenceWarning")
def test_em_can_be_watched_one_step_at_a_time():
    model = patrec.GaussianMixture(3, warm_start=True, max_iter=1, random_state=0)
    assert any(model.fit(BLOBS).converged_ for _ in range(20))
