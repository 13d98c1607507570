"""Single-precision products against sums in double precision."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from patrec import SVC


def embeddings(rows=700, cols=101):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=rows)
    return (rng.normal(size=(rows, cols)) + 0.2 * y[:, None]).astype(np.float32), y


def direct_outputs(model, X):
    kernel = np.exp(-model.gamma_ * cdist(X, model.support_vectors_, "sqeuclidean"))
    return kernel @ model.dual_coef_[0] + model.intercept_


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda X: X, {}),
        (lambda X: X + 1e4, {}),
        (lambda X: X * 1e-25, {}),
        (lambda X: X * 1e25, {}),
        (lambda X: X + 300 * (np.arange(len(X), dtype=np.float32) % 3)[:, None], {"gamma": 0.01}),
        (lambda X: X, {"gamma": 1e-6, "C": 1e5}),
    ],
    ids=["plain", "shifted", "tiny", "huge", "far clusters", "large multipliers"],
)
def test_outputs_and_the_optimum_survive_single_precision(change, options):
    X, y = embeddings()
    X = change(X)
    model = SVC(**options).fit(X[:600], y[:600])
    exact = direct_outputs(model, X)
    assert_allclose(model.decision_function(X), exact, atol=1e-4, rtol=0)
    assert_allclose(model.decision_function(X.astype(float)), exact, atol=1e-7, rtol=0)
    free = model.support_[np.abs(model.dual_coef_[0]) < model.C]
    assert_allclose(exact[free], 2 * y[free] - 1, atol=1.1 * model.tol, rtol=0)


@pytest.mark.parametrize("standardize", [False, True])
def test_a_row_has_one_output_in_any_batch(standardize):
    X, y = embeddings()
    model = SVC(standardize=standardize).fit(X, y)
    X[5] *= 1e37
    outputs = model.decision_function(X)
    assert outputs[5] == model.intercept_
    assert_allclose(outputs, model.decision_function(X.astype(float)), atol=1e-5, rtol=0)
    for rows in slice(0, 1), slice(6, 23), slice(300, 349):
        assert_array_equal(model.decision_function(np.asfortranarray(X[rows])), outputs[rows])


@pytest.mark.parametrize("form", [np.float32, np.float64, sparse.csr_matrix])
def test_a_matrix_from_one_triangle_has_the_bits_of_rows_that_are_not_cached(form):
    X, y = embeddings(401, 100)
    fits = [SVC(cache_size=size).fit(form(X), y) for size in (200, 0.5, 0.01)]
    assert len(fits[0].support_) > 300
    for fit in fits[1:]:
        assert_array_equal(fit.kernel_weights_, fits[0].kernel_weights_)


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_machines_that_share_the_kernels_of_their_classes_have_the_same_bits(multi_class):
    rng = np.random.default_rng(1)
    y = rng.permutation(np.repeat(np.arange(5), [1, 290, 7, 203, 97]))
    X = (rng.normal(size=(len(y), 90)) + 0.1 * rng.normal(size=(5, 90))[y]).astype(np.float32)
    weights = rng.integers(12, size=len(y)).clip(0, 1) + (y == 0)
    fits = [SVC(multi_class=multi_class, cache_size=size).fit(X, y, weights) for size in (200, 0.01)]
    assert_array_equal(fits[0].kernel_weights_, fits[1].kernel_weights_)
    exact = SVC(multi_class=multi_class, tol=1e-6).fit(X.astype(float), y, weights)
    assert_allclose(
        fits[0].kernel_weights_ @ X[fits[0].support_], exact.kernel_weights_ @ X[exact.support_], atol=0.1
    )


def test_a_tight_tolerance_is_met_in_double_precision():
    X, y = embeddings()
    fits = [SVC(tol=1e-9).fit(rows, y) for rows in (X, X.astype(float))]
    assert_array_equal(fits[0].dual_coef_, fits[1].dual_coef_)


def test_a_shift_of_one_column_moves_only_the_default_gamma():
    X, y = embeddings(200, 5)
    shifted = X + np.r_[64.0, 0, 0, 0, 0]
    model = SVC(tol=1e-8).fit(X, y)
    assert SVC().fit(shifted, y).gamma_ == pytest.approx(1 / (5 * shifted.var()))
    for options in {"gamma": model.gamma_}, {"standardize": True}:
        outputs = [SVC(tol=1e-8, **options).fit(rows, y).decision_function(rows) for rows in (X, shifted)]
        assert_allclose(*outputs, atol=1e-6)
