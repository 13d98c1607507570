"""The int8 filter against a float64 brute force, on rows that bytes describe badly."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

import patrec
from patrec import NearestNeighbors
from support.neighbors import direct_sort


def by_row(rng, X, values):
    return rng.choice(values, size=(len(X), 1))


SPOILERS = {
    "plain": lambda rng, X: X,
    "offset": lambda rng, X: X + 1e6,
    "far clusters": lambda rng, X: X + by_row(rng, X, [0, 30, 1e6]),
    "dominant column": lambda rng, X: X * np.r_[10.0 ** rng.integers(2, 12), np.ones(X.shape[1] - 1)],
    "duplicates": lambda rng, X: X[rng.integers(rng.choice([2, 40, 400]), size=len(X))],
    "near duplicates": lambda rng, X: X[rng.integers(30, size=len(X))] + 1e-5 * X,
    "zeros": lambda rng, X: X * by_row(rng, X, [0, 0, 1]) * (rng.random(X.shape) < 0.1),
    "denormals": lambda rng, X: X * by_row(rng, X, [1e-43, 1e-40]),
    "denormals among others": lambda rng, X: X * by_row(rng, X, [1e-42, 1]),
    "wide norms": lambda rng, X: X * by_row(rng, X, 10.0 ** np.arange(-30, 31)),
    "signs": lambda rng, X: np.sign(X),
    "sorted": lambda rng, X: X + np.linspace(50, 0, len(X))[:, None],
    "low rank": lambda rng, X: X[:, :5] @ X[:5] + 0.1 * X,
}


def spoiled(kind, rng, n, d, dtype):
    X = SPOILERS[kind](rng, rng.normal(size=(n, d))).astype(dtype)
    queries = np.vstack([X[-15:], X[rng.integers(n - 15, size=4)]])
    return X[:-15], queries


def ordered_distances(queries, X):
    """Column by column, so that the sums round as the library's do."""
    keys = np.zeros((len(queries), len(X)))
    for own, others in zip(queries.T.astype(float), X.T.astype(float), strict=True):
        keys += (own[:, None] - others) ** 2
    return keys


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", SPOILERS)
def test_euclidean_answers_are_exact(kind, dtype):
    rng = np.random.default_rng(0)
    for n, d, k in [(4200, 7, 70), (1100, 67, 1), (700, 384, 10), (4150, 161, 5)]:
        X, queries = spoiled(kind, rng, n, d, dtype)
        keys = ordered_distances(queries, X)
        expected_keys, expected_rows = direct_sort(keys, k)
        model = NearestNeighbors(n_neighbors=k, algorithm="brute").fit(X)
        assert_array_equal(model.kneighbors(queries), (np.sqrt(expected_keys), expected_rows))
        assert_array_equal(model.kneighbors(queries[:1])[1], expected_rows[:1])
        radii = np.sqrt(expected_keys[:, -1])
        inside = model.radius_neighbors_graph(queries, radii).toarray()
        assert_array_equal(inside, np.sqrt(keys) <= radii[:, None])


@pytest.mark.parametrize("kind", SPOILERS)
def test_cosine_answers_are_exact_and_the_same_in_both_precisions(kind):
    X, queries = spoiled(kind, np.random.default_rng(1), 1300, 100, np.float32)
    with np.errstate(invalid="ignore"):
        expected = np.nan_to_num(cdist(queries, X, "cosine"), nan=1)
    distances, rows = NearestNeighbors(n_neighbors=9, metric="cosine").fit(X).kneighbors(queries)
    assert_allclose(distances, np.sort(expected)[:, :9], atol=1e-14)
    assert_allclose(distances, np.take_along_axis(expected, rows, axis=1), atol=1e-14)
    tree = NearestNeighbors(n_neighbors=9, metric="cosine", algorithm="kd_tree").fit(X.astype(float))
    assert_array_equal((distances, rows), tree.kneighbors(queries.astype(float)))


@pytest.mark.parametrize("kind", ["plain", "duplicates", "near duplicates", "signs"])
def test_votes_and_densities_are_those_of_a_tree(kind):
    rng = np.random.default_rng(2)
    X, queries = spoiled(kind, rng, 800, 40, np.float32)
    y, weights = rng.integers(3, size=len(X)), rng.uniform(0.2, 3, size=len(X))

    def answers(algorithm):
        classifier = patrec.KNeighborsClassifier(algorithm=algorithm).fit(X, y, sample_weight=weights)
        density = patrec.KNeighborsDensity(algorithm=algorithm).fit(X, sample_weight=weights)
        return (
            classifier.predict_proba(queries),
            classifier.predict_proba(None),
            density.score_samples(queries),
        )

    for filtered, exact in zip(answers("brute"), answers("kd_tree"), strict=True):
        assert_array_equal(filtered, exact)


@pytest.mark.parametrize("metric", ["cosine", "correlation", "euclidean", "manhattan"])
@pytest.mark.parametrize("rows", [60, 900])
def test_float32_rows_are_stored_as_they_came(tmp_path, metric, rows):
    X = np.random.default_rng(3).normal(size=(rows, 96)).astype(np.float32)
    model = NearestNeighbors(metric=metric).fit(X)
    patrec.save(model, tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 1.1 * X.nbytes
    for copy in patrec.load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_array_equal(copy.kneighbors(X[:20]), model.kneighbors(X[:20]))
        assert not copy.kneighbors(X[:20], 1)[0].any()


def test_one_value_that_needs_double_precision_keeps_it():
    X = np.random.default_rng(4).integers(256, size=(3000, 30)).astype(float)
    query = X[-1:].copy()
    X[-1, -1] += 2.0**-30
    assert NearestNeighbors(algorithm="brute").fit(X).kneighbors(query, 1)[0] == 2.0**-30


@pytest.mark.parametrize("algorithm", ["auto", "brute", "kd_tree"])
def test_the_first_bad_row_is_the_one_named(algorithm):
    X = np.random.default_rng(0).normal(size=(3000, 64))
    X[5, 3] = X[1500:, 0] = np.nan
    with pytest.raises(ValueError, match="NaN at row 5, column 3"):
        NearestNeighbors(algorithm=algorithm).fit(X)
