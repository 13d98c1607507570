"""Every metric against scipy's distances, or scikit-learn's for the haversine."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from patrec import KDTree, KNeighborsClassifier, KNeighborsDensity, NearestNeighbors
from support.neighbors import assert_finds_true_neighbors, both_algorithms, direct_sort

WEIGHTS = np.array([0.5, 0, 2, 7])


@both_algorithms
@pytest.mark.parametrize("p", [1.5, 3, 4, 7])
def test_any_minkowski_order(algorithm, p):
    X = np.random.default_rng(1).normal(size=(740, 4))
    assert_finds_true_neighbors(X[:700], X[700:], 9, algorithm, p)


@both_algorithms
def test_a_high_order_does_not_overflow(algorithm):
    model = NearestNeighbors(algorithm=algorithm, p=500).fit([[1e3, 1e3], [1e-3, 0]])
    assert_allclose(model.kneighbors([[0, 0]], 2)[0], [[1e-3, 1e3 * 2 ** (1 / 500)]], rtol=1e-14)


@both_algorithms
@pytest.mark.parametrize("given", ["V", "VI"])
def test_mahalanobis_distances_in_any_units(algorithm, given):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(530, 4)) @ rng.normal(size=(4, 4))
    covariance = np.cov(X.T)
    inverse = np.linalg.inv(covariance)
    units = np.array([1e-7, 1, 1e3, 1e8])
    matrix = covariance * np.outer(units, units) if given == "V" else inverse / np.outer(units, units)
    model = NearestNeighbors(algorithm=algorithm, metric="mahalanobis", metric_params={given: matrix})
    distances, rows = model.fit(X[:500] * units).kneighbors(X[500:] * units)
    expected = direct_sort(cdist(X[500:], X[:500], "mahalanobis", VI=inverse), 5)
    assert_array_equal(rows, expected[1])
    assert_allclose(distances, expected[0], rtol=1e-9)


@both_algorithms
def test_cosine_distances(algorithm):
    X = np.random.default_rng(3).normal(size=(530, 5))
    model = NearestNeighbors(algorithm=algorithm, metric="cosine").fit(X[:500] * 1e200)
    distances, rows = model.kneighbors(X[500:] * 1e-200)
    expected = direct_sort(cdist(X[500:], X[:500], "cosine"), 5)
    assert_array_equal(rows, expected[1])
    assert_allclose(distances, expected[0], atol=1e-14)


def test_a_zero_row_is_at_cosine_distance_one_from_every_row():
    model = NearestNeighbors(metric="cosine").fit([[0, 0], [2, 0], [0, 0], [-1, 0]])
    assert_array_equal(model.kneighbors([[0, 0], [3, 0]], 4)[0], [[1, 1, 1, 1], [0, 1, 1, 2]])
    assert_array_equal(model.kneighbors(n_neighbors=3)[0][0], [1, 1, 1])


@both_algorithms
@pytest.mark.parametrize(
    ("metric", "params", "offset"),
    [
        ("sqeuclidean", {}, 1e8),
        ("seuclidean", {"V": WEIGHTS + 0.1}, 1e8),
        *(("minkowski", {"w": WEIGHTS, "p": p}, 1e8) for p in (1, 2, 2.5, np.inf)),
        ("correlation", {}, 0),
        ("canberra", {}, 0),
        ("braycurtis", {}, 5),
    ],
)
def test_metrics_of_real_values(algorithm, metric, params, offset):
    X = np.random.default_rng(4).normal(size=(940, 4)) + offset
    model = NearestNeighbors(algorithm=algorithm, metric=metric, metric_params=params).fit(X[:900])
    every = cdist(X[900:], X[:900], metric, **params)
    distances, rows = pickle.loads(pickle.dumps(model)).kneighbors(X[900:])
    expected = direct_sort(every, 5)
    assert_array_equal(rows, expected[1])
    assert_allclose(distances, expected[0], rtol=1e-12, atol=1e-14)
    within = model.radius_neighbors(X[900:], distances[:, -1], sort_results=True)[1]
    assert_array_equal(np.stack(within), rows)


@both_algorithms
@pytest.mark.parametrize("metric", ["hamming", "jaccard", "dice"])
def test_metrics_of_sets_keep_their_ties(algorithm, metric):
    rng = np.random.default_rng(5)
    X = rng.integers(-1, 3, size=(940, 11)) * (rng.random((940, 11)) < 0.4)
    X[:, 0] |= ~X.any(axis=1)
    given = X if metric == "hamming" else X != 0
    every = cdist(given[900:], given[:900], metric)
    model = NearestNeighbors(algorithm=algorithm, metric=metric).fit(X[:900])
    assert_array_equal(model.kneighbors(X[900:], 9), direct_sort(every, 9))
    radius = np.quantile(every, 0.05, method="lower")
    assert_array_equal(model.radius_neighbors_graph(X[900:], radius).toarray(), every <= radius)


@both_algorithms
@pytest.mark.parametrize("metric", ["jaccard", "dice", "canberra", "braycurtis", "hamming"])
def test_rows_of_zeros_coincide_and_huge_values_give_numbers(algorithm, metric):
    model = NearestNeighbors(algorithm=algorithm, metric=metric).fit([[1e308, -1e308], [0, 0]])
    far = 2 if metric == "canberra" else 1
    assert_array_equal(model.kneighbors([[0, 0]], 2), [[[0, far]], [[1, 0]]])
    assert_array_equal(model.fit([[1, 0]]).kneighbors([[-1e308, 1e308]], 1)[0] > 0, True)


def test_a_constant_row_has_no_correlation():
    model = NearestNeighbors(metric="correlation").fit([[0.1, 0.1, 0.1], [1, 2, 3], [3, 2, 1]])
    assert_allclose(model.kneighbors([[0.7, 0.7, 0.7], [5, 7, 9]], 3)[0], [[1, 1, 1], [0, 1, 2]], atol=1e-15)


@both_algorithms
def test_haversine_distances_across_the_date_line_and_the_poles(algorithm):
    X = np.random.default_rng(6).uniform(-1, 1, size=(940, 2)) * [np.pi / 2, 2 * np.pi]
    every = haversine_distances(X[900:], X[:900])
    model = NearestNeighbors(algorithm=algorithm, metric="haversine").fit(X[:900])
    distances, rows = model.kneighbors(X[900:])
    assert_array_equal(rows, direct_sort(every, 5)[1])
    assert_allclose(distances, direct_sort(every, 5)[0], atol=1e-14)
    for radius in (0.3, 3, 4):
        assert_array_equal(model.radius_neighbors_graph(X[900:], radius).toarray(), every <= radius)


def test_a_density_under_scaled_columns_is_that_of_the_scaled_rows():
    X = np.random.default_rng(7).normal(size=(200, 2))
    density = KNeighborsDensity(metric="seuclidean", metric_params={"V": [4, 25]}).fit(X)
    expected = KNeighborsDensity().fit(X / [2, 5]).score_samples(X / [2, 5]) - np.log(10)
    assert_allclose(density.score_samples(X), expected)


@pytest.mark.parametrize(
    ("metric", "params", "X", "message"),
    [
        ("haversine", None, [[0, 0], [48.9, 2.4]], "radians.*row 1 has latitude 48.9"),
        ("haversine", None, [[0, 0, 0]], "two features"),
        ("seuclidean", None, [[0, 0]], "variances"),
        ("seuclidean", {"V": [1, 0]}, [[0, 0]], "column 1"),
        ("minkowski", {"w": [1, 2, 3]}, [[0, 0]], "each of the 2 features"),
        ("minkowski", {"w": [1, -2]}, [[0, 0]], "negative"),
        ("cosine", {"w": [1, 2]}, [[0, 0]], "belongs to metric='minkowski'"),
        *((name, None, sparse.eye(2), "toarray") for name in ("correlation", "jaccard", "hamming")),
    ],
)
def test_what_a_metric_cannot_take_is_named(metric, params, X, message):
    with pytest.raises(ValueError, match=message):
        NearestNeighbors(metric=metric, metric_params=params).fit(X)


def test_a_tree_does_not_pass_transformed_rows_off_as_its_data():
    assert_array_equal(KDTree([[1, 2]], metric="canberra").data, [[1, 2]])
    assert not hasattr(KDTree([[1, 2]], w=[2, 3]), "data")


@both_algorithms
def test_canberra_distances_do_not_depend_on_units(algorithm):
    X = np.random.default_rng(8).uniform(-1, 1, size=(200, 3))
    scaled = X * [1.7e308, 1, 1e-250]
    model = NearestNeighbors(algorithm=algorithm, metric="canberra").fit(scaled)
    assert_allclose(model.kneighbors(scaled)[0], direct_sort(cdist(X, X, "canberra"), 5)[0], atol=1e-14)


@both_algorithms
@pytest.mark.parametrize(("p", "huge"), [(1, 1.7e308), (2, 1e160), (4, 1e99), (2.5, 1.7e308)])
def test_one_huge_value_does_not_blur_the_other_rows(algorithm, p, huge):
    X = np.random.default_rng(9).normal(size=(200, 3))
    model = NearestNeighbors(algorithm=algorithm, p=p).fit(np.vstack([X, [0, huge, 0]]))
    assert_allclose(model.kneighbors(X)[0], direct_sort(cdist(X, X, "minkowski", p=p), 5)[0], rtol=1e-13)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_a_value_that_would_blur_them_is_refused(form):
    X = np.random.default_rng(9).normal(size=(200, 3))
    X[17, 1] = np.inf
    with pytest.raises(ValueError, match="row 17 holds a value so large"):
        NearestNeighbors().fit(form(np.nan_to_num(X)), sample_weight=np.arange(200) != 3)


@pytest.mark.parametrize(
    ("metric", "key", "measure"),
    [
        ("mahalanobis", "V", pd.DataFrame.cov),
        ("mahalanobis", "VI", pd.DataFrame.cov),
        ("seuclidean", "V", pd.DataFrame.var),
        ("minkowski", "w", pd.DataFrame.var),
    ],
)
def test_labelled_parameters_are_matched_by_name(metric, key, measure):
    frame = pd.DataFrame(np.random.default_rng(10).normal(size=(50, 3)) * [1, 5, 30], columns=["a", "b", "c"])
    plain = NearestNeighbors(metric=metric, metric_params={key: measure(frame).to_numpy()})
    expected = plain.fit(frame).kneighbors(frame)[0]
    params = {key: measure(frame[["c", "a", "b"]])}
    classifier = KNeighborsClassifier(3, metric=metric, metric_params=params).fit(frame, np.arange(50) % 2)
    assert classifier.metric_params is params
    assert_allclose(classifier.set_params(n_neighbors=5).kneighbors(frame)[0], expected)
    assert_allclose(KDTree(frame, metric=metric, **params).query(frame, 5)[0], expected)
    with pytest.raises(ValueError, match=rf"metric_params\['{key}'\] is labelled"):
        KNeighborsDensity(metric=metric, metric_params=params).fit(frame.rename(columns={"a": "z"}))
