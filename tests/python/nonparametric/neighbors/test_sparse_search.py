import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

import patrec
from patrec import KNeighborsClassifier, NearestNeighbors

each_metric = pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])


def mostly_zeros(rows, seed):
    """Rounded values, so that there are ties, repeated rows and empty ones."""
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 30)).round(1) * (rng.random((rows, 30)) < 0.08)


@each_metric
@pytest.mark.parametrize(
    "change", [np.positive, lambda X: X * 1e200, lambda X: X + 1e8 * (np.arange(30) < 2)]
)
def test_sparse_rows_give_the_bits_of_dense_ones(metric, change):
    X, queries = change(mostly_zeros(300, 0)), change(mostly_zeros(40, 1))
    dense = NearestNeighbors(metric=metric).fit(X)
    model = NearestNeighbors(metric=metric).fit(sparse.csc_array(X))
    for k in (1, 7, 100):
        expected = dense.kneighbors(queries, k)
        assert_array_equal(model.kneighbors(sparse.csr_array(queries), k), expected)
        assert_array_equal(model.kneighbors(queries, k), expected)
        assert_array_equal(dense.kneighbors(sparse.csc_array(queries), k), expected)
        assert_array_equal(model.kneighbors(None, k), dense.kneighbors(None, k))
    radii = expected[0][:, -1]
    found, wanted = (each.radius_neighbors_graph(queries, radii, "distance") for each in (model, dense))
    assert_array_equal(found.indices, wanted.indices)
    assert_array_equal(found.data, wanted.data)


@each_metric
def test_a_weighted_classifier_of_sparse_rows_equals_the_dense_one_and_is_stored(metric, tmp_path):
    X, rng = mostly_zeros(200, 2), np.random.default_rng(3)
    y, weights = rng.integers(3, size=200), rng.integers(8, size=200) / 4
    dense, model = (
        KNeighborsClassifier("auto", metric=metric).fit(rows, y, weights) for rows in (X, sparse.csr_array(X))
    )
    assert_array_equal(model.leave_one_out_errors_, dense.leave_one_out_errors_)
    patrec.save(model, tmp_path / "model")
    for each in (model, patrec.load(tmp_path / "model")):
        assert_array_equal(each.predict_proba(sparse.csr_array(X)), dense.predict_proba(X))
        assert_array_equal(each.predict_proba(None), dense.predict_proba(None))


def test_many_columns_are_not_stored():
    X = sparse.eye_array(1000, 1_000_000, format="csr")
    model = NearestNeighbors(n_neighbors=2).fit(X)
    assert len(pickle.dumps(model)) < 50_000
    assert_array_equal(model.kneighbors(X[[5]]), ([[0, np.sqrt(2)]], [[5, 0]]))


def test_what_sparse_rows_cannot_do_is_named():
    X = sparse.eye_array(6, format="csr")
    for arguments in ({"p": 3}, {"metric": "mahalanobis", "metric_params": {"V": np.eye(6)}}):
        with pytest.raises(ValueError, match="toarray"):
            NearestNeighbors(**arguments).fit(X)
    X.data[4] = np.nan
    with pytest.raises(ValueError, match="NaN at row 4"):
        NearestNeighbors().fit(X)
