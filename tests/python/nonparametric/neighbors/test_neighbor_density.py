import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from patrec import BayesClassifier, KNeighborsClassifier, KNeighborsDensity, OutlierDetector


@pytest.mark.parametrize(("p", "unit_volume"), [(1, 8 / 6), (2, 4 * np.pi / 3), (np.inf, 8)])
def test_it_is_k_over_n_times_the_volume(p, unit_volume):
    X = np.random.default_rng(0).normal(size=(330, 3))
    radii = np.sort(cdist(X[300:], X[:300], "minkowski", p=p), axis=1)[:, 6]
    scores = KNeighborsDensity(7, p=p).fit(X[:300]).score_samples(X[300:])
    assert_allclose(scores, np.log(7 / (300 * unit_volume * radii**3)), rtol=1e-12)


def test_mahalanobis_balls_estimate_the_true_density():
    law = multivariate_normal(cov=[[400, 19], [19, 1]], seed=1)
    density = KNeighborsDensity(1000, metric="mahalanobis", metric_params={"V": law.cov}).fit(law.rvs(50_000))
    points = [[0, 0], [10, 0.5], [-20, -1]]
    assert_allclose(density.score_samples(points), law.logpdf(points), atol=0.1)


def test_k_counts_weight():
    density = KNeighborsDensity(2).fit([[0], [1], [3], [9]], sample_weight=[0.5, 1, 2, 0.5])
    assert_allclose(np.exp(density.score_samples([[0], [3.5]])), [2 / (4 * 6), 2 / (4 * 1)])


def test_coinciding_rows_have_a_high_but_finite_density():
    scores = KNeighborsDensity(2).fit([[0], [0], [1], [2]]).score_samples([[0], [1e-9]])
    assert scores[1] < scores[0] < np.inf


def test_one_neighbor_in_a_bayes_classifier_is_the_nearest_neighbor_rule():
    rng = np.random.default_rng(2)
    X, y = rng.normal(size=(700, 3)), rng.choice(3, size=500, p=[0.6, 0.3, 0.1])
    assert_array_equal(
        BayesClassifier(KNeighborsDensity(1)).fit(X[:500], y).predict(X[500:]),
        KNeighborsClassifier(1).fit(X[:500], y).predict(X[500:]),
    )


def test_the_outlier_threshold_leaves_out_each_row_and_its_copies():
    rng = np.random.default_rng(3)
    X = rng.normal(size=(99, 2))[np.r_[:99, :5]]
    left_out = [KNeighborsDensity(3).fit(X[(row != X).any(axis=1)]).score_samples([row])[0] for row in X[:99]]
    detector = OutlierDetector(KNeighborsDensity(3), contamination=0.2).fit(X)
    assert_allclose(detector.offset_, np.sort(left_out)[19], rtol=1e-12)


def test_what_it_cannot_do_is_named():
    with pytest.raises(ValueError, match="volume of a ball"):
        KNeighborsDensity(metric="cosine").fit(np.eye(6))
    with pytest.raises(ValueError, match="n_samples = 3"):
        KNeighborsDensity(4).fit(np.eye(3))
    assert not hasattr(KNeighborsDensity(), "sample")
