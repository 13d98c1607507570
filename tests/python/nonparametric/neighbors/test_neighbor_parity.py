"""The same calls on patrec and on scikit-learn, with data that has no ties."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import neighbors as sklearn_neighbors

import patrec

rng = np.random.default_rng(0)
X, QUERIES = rng.normal(size=(400, 4)), rng.normal(size=(60, 4))
LABELS = rng.choice(["a", "b", "c"], size=400)

each_metric = pytest.mark.parametrize(
    "metric",
    [
        {},
        {"p": 1},
        {"p": 2.5},
        {"metric": "chebyshev"},
        {"metric": "cosine"},
        {"metric": "mahalanobis", "metric_params": {"VI": np.eye(4) + 0.3}},
    ],
    ids=str,
)


def both(name, *args, **kwargs):
    return [getattr(library, name)(*args, **kwargs) for library in (patrec, sklearn_neighbors)]


def assert_ragged_close(ours, theirs):
    assert ours.dtype == object
    assert ours.shape == theirs.shape
    for our_part, their_part in zip(ours.flat, theirs.flat, strict=True):
        assert_allclose(our_part, their_part, atol=1e-12)


@each_metric
@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_classifier(metric, weights):
    ours, theirs = (one.fit(X, LABELS) for one in both("KNeighborsClassifier", 6, weights=weights, **metric))
    assert_allclose(ours.predict_proba(QUERIES), theirs.predict_proba(QUERIES), atol=1e-11)
    assert_array_equal(ours.predict(QUERIES), theirs.predict(QUERIES))
    assert_allclose(ours.kneighbors(QUERIES), theirs.kneighbors(QUERIES), atol=1e-12)
    for name in (
        "classes_",
        "effective_metric_",
        "effective_metric_params_",
        "n_samples_fit_",
        "outputs_2d_",
    ):
        np.testing.assert_equal(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize("weights", ["uniform", "distance"])
def test_classifier_without_queries_leaves_each_row_out(weights):
    ours, theirs = (one.fit(X, LABELS) for one in both("KNeighborsClassifier", 6, weights=weights))
    assert_allclose(ours.predict_proba(None), theirs.predict_proba(None), atol=1e-11)
    assert_array_equal(ours.predict(None), theirs.predict(None))
    assert ours.score(None, LABELS) == theirs.score(None, LABELS)


@each_metric
@pytest.mark.parametrize("queries", [QUERIES, None], ids=["new rows", "own rows"])
def test_nearest_neighbors(metric, queries):
    ours, theirs = (one.fit(X) for one in both("NearestNeighbors", radius=0.9, **metric))
    assert_allclose(ours.kneighbors(queries, 3), theirs.kneighbors(queries, 3), atol=1e-12)
    found = [one.radius_neighbors(queries, sort_results=True) for one in (ours, theirs)]
    for our_part, their_part in zip(*found, strict=True):
        assert_ragged_close(our_part, their_part)
    for graph in ("kneighbors_graph", "radius_neighbors_graph"):
        for mode in ("connectivity", "distance"):
            assert_allclose(
                *(getattr(one, graph)(queries, mode=mode).toarray() for one in (ours, theirs)), atol=1e-12
            )


@pytest.mark.parametrize("metric", [{}, {"metric": "l1"}, {"p": 3}], ids=str)
def test_kd_tree(metric):
    ours, theirs = both("KDTree", X, leaf_size=10, **metric)
    ours = pickle.loads(pickle.dumps(ours))
    radii = np.linspace(0.5, 2, len(QUERIES))
    assert_array_equal(ours.data, theirs.data)
    assert_allclose(ours.query(QUERIES, k=4), theirs.query(QUERIES, k=4), rtol=1e-13)
    assert_array_equal(*(tree.query(QUERIES, return_distance=False) for tree in (ours, theirs)))
    assert_array_equal(*(tree.query_radius(QUERIES, radii, count_only=True) for tree in (ours, theirs)))
    found = [
        tree.query_radius(QUERIES, radii, return_distance=True, sort_results=True) for tree in (ours, theirs)
    ]
    for our_part, their_part in zip(*found, strict=True):
        assert_ragged_close(our_part, their_part)
    assert_array_equal(*(tree.two_point_correlation(QUERIES, [0.5, 1, 2]) for tree in (ours, theirs)))


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_kd_tree_kernel_sums(kernel):
    trees = both("KDTree", X, sample_weight=np.linspace(0.5, 2, len(X)))
    assert_allclose(*(tree.kernel_density(QUERIES / 2, 1.5, kernel) for tree in trees), rtol=1e-7)
