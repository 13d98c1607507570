"""The kernel machine against closed forms, its optimality conditions and libsvm."""

from itertools import combinations

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_iris
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from patrec import SVC

KERNELS = [
    {"kernel": "linear"},
    {"kernel": "rbf", "gamma": 0.3},
    {"kernel": "poly", "gamma": 0.2, "coef0": 1.0, "degree": 3},
    {"kernel": "sigmoid", "gamma": 0.01, "coef0": -0.1},
]


def overlapping(rows, cols=5, classes=2, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(rows) % classes
    centres = rng.normal(size=(classes, cols)) * 2.5 / np.sqrt(cols)
    return centres[y] + rng.normal(size=(rows, cols)), y


def gram(X, Z, kernel, **arguments):
    return pairwise_kernels(X, Z, metric=kernel, **arguments)


def dual_objective(model, kernel):
    coefficients, vectors = model.dual_coef_[0], model.support_vectors_
    return np.abs(coefficients).sum() - coefficients @ gram(vectors, vectors, **kernel) @ coefficients / 2


@pytest.mark.parametrize("odd", range(3))
def test_three_points_in_general_position_are_separated_with_the_geometric_margin(odd):
    X = np.array([[0.0, 0, 0], [2, 0.5, 0], [1, 2, 1]])
    y = np.arange(3) == odd
    model = SVC(kernel="linear", C=1e6, tol=1e-9).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), y)
    start, end = X[~y]
    along = np.clip((X[odd] - start) @ (end - start) / np.sum((end - start) ** 2), 0, 1)
    distance = np.linalg.norm(start + along * (end - start) - X[odd])
    np.testing.assert_allclose(model.margin_, [distance], rtol=1e-7)
    np.testing.assert_allclose(model.margin_, 2 / np.linalg.norm(model.coef_), rtol=1e-7)


@pytest.mark.parametrize("odd", range(3))
def test_only_the_rbf_kernel_separates_a_point_between_two_others(odd):
    X = np.outer([0.0, 1, 3], [1, 2, -1])
    y = np.arange(3) == odd
    assert (SVC(kernel="linear", C=1e6).fit(X, y).score(X, y) == 1) == (odd != 1)
    assert SVC(C=1e6).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("shrinking", [True, False])
@pytest.mark.parametrize(("rows", "cols"), [(150, 3), (1500, 4), (900, 50)])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel["kernel"])
def test_optimality_conditions_hold_to_the_tolerance(kernel, rows, cols, shrinking):
    X, y = overlapping(rows, cols)
    weights = np.random.default_rng(1).uniform(0.5, 2, rows)
    model = SVC(C=2, class_weight={1: 1.5}, shrinking=shrinking, **kernel).fit(X, y, sample_weight=weights)
    side, bound = 2 * y - 1, 2 * weights * np.where(y == 1, 1.5, 1)
    alpha = np.zeros(rows)
    alpha[model.support_] = model.dual_coef_[0] * side[model.support_]
    margin = side * (gram(X, X, **kernel) @ (alpha * side) + model.intercept_)
    assert np.all((alpha >= 0) & (alpha <= bound * (1 + 1e-14)))
    assert abs(alpha @ side) < 1e-9
    assert np.all(margin[alpha < bound * (1 - 1e-14)] >= 1 - model.tol)
    assert np.all(margin[alpha > 0] <= 1 + model.tol)


@pytest.mark.parametrize(("rows", "cols"), [(100, 2), (1200, 6), (700, 45)])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel["kernel"])
def test_dual_objective_matches_libsvm(kernel, rows, cols):
    X, y = overlapping(rows, cols)
    model, peer = SVC(**kernel).fit(X, y), svm.SVC(**kernel).fit(X, y)
    assert dual_objective(model, kernel) == pytest.approx(dual_objective(peer, kernel), rel=1e-4)
    assert model.dual_objective_[0] == pytest.approx(dual_objective(model, kernel), rel=1e-9)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "arguments", [{}, {"gamma": "auto", "class_weight": "balanced"}, {"kernel": "linear"}]
)
def test_attributes_and_outputs_match_libsvm(classes, arguments):
    X, y = overlapping(251, classes=classes)
    queries = overlapping(101, seed=1)[0]
    model, peer = SVC(tol=1e-9, **arguments).fit(X, y), svm.SVC(tol=1e-9, **arguments).fit(X, y)
    for name in ["support_", "n_support_", "support_vectors_", "shape_fit_", "fit_status_"]:
        np.testing.assert_array_equal(getattr(model, name), getattr(peer, name))
    # libsvm keeps its kernel in single precision.
    for name in ["dual_coef_", "intercept_", "class_weight_"] + ["coef_"] * (model.kernel == "linear"):
        np.testing.assert_allclose(getattr(model, name), getattr(peer, name), atol=1e-3)
    assert model.n_iter_.shape == peer.n_iter_.shape
    np.testing.assert_array_equal(model.predict(queries), peer.predict(queries))
    for shape in ["ovr", "ovo"]:
        ours, theirs = (
            m.set_params(decision_function_shape=shape).decision_function(queries) for m in (model, peer)
        )
        np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_break_ties_follows_the_decision_function():
    X, y = overlapping(120, cols=2, classes=5)
    queries = np.random.default_rng(2).uniform(-6, 6, size=(4000, 2))
    plain, graded = (SVC(kernel="linear", break_ties=flag).fit(X, y) for flag in (False, True))
    np.testing.assert_array_equal(graded.predict(queries), graded.decision_function(queries).argmax(axis=1))
    np.testing.assert_array_equal(
        plain.predict(queries), plain.decision_function(queries).round().argmax(axis=1)
    )
    assert np.any(plain.predict(queries) != graded.predict(queries))


def test_one_against_the_rest_matches_separate_machines():
    X, y = overlapping(300, classes=3)
    model = SVC(multi_class="ovr", tol=1e-8).fit(X, y)
    expected = OneVsRestClassifier(svm.SVC(tol=1e-8)).fit(X, y).decision_function(X)
    np.testing.assert_allclose(model.decision_function(X), expected, atol=1e-5)
    np.testing.assert_array_equal(model.predict(X), expected.argmax(axis=1))


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
def test_standardize_matches_a_scaler_in_front(kernel):
    X, y = overlapping(200, classes=3)
    X = np.c_[X * [1e-6, 1, 1e5, 3, 1] + 7, np.full(200, 0.1)]
    model = SVC(kernel=kernel, standardize=True, tol=1e-9).fit(X, y)
    pipeline = make_pipeline(StandardScaler(), SVC(kernel=kernel, tol=1e-9)).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), pipeline.decision_function(X), atol=1e-6)
    np.testing.assert_array_equal(model.support_vectors_, X[model.support_])
    np.testing.assert_allclose(model.scale_, pipeline[0].scale_, rtol=1e-8)


def test_precomputed_and_callable_kernels_match_the_built_in_one():
    X, y = overlapping(500, classes=3)
    queries = overlapping(130, seed=1)[0]
    weights = np.arange(500) % 4
    expected = SVC(gamma=0.2, tol=1e-9).fit(X, y, sample_weight=weights)
    stored = SVC(kernel="precomputed", tol=1e-9).fit(rbf_kernel(X, gamma=0.2), y, sample_weight=weights)
    called = SVC(kernel=lambda a, b: rbf_kernel(a, b, gamma=0.2), tol=1e-9).fit(X, y, sample_weight=weights)
    outputs = expected.decision_function(queries)
    np.testing.assert_allclose(
        stored.decision_function(rbf_kernel(queries, X, gamma=0.2)), outputs, atol=1e-7
    )
    np.testing.assert_allclose(called.decision_function(queries), outputs, atol=1e-7)
    np.testing.assert_array_equal(called.predict(queries), expected.predict(queries))
    np.testing.assert_array_equal(stored.support_, expected.support_)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("arguments", [*KERNELS[::2], {}, {"standardize": True, "gamma": 0.05}])
def test_sparse_rows_act_as_dense_ones(arguments, form):
    X, y = overlapping(400, cols=30, classes=3)
    X[np.abs(X) < 1] = 0
    dense, compressed = (SVC(tol=1e-9, **arguments).fit(data, y) for data in (X, form(X)))
    for model, queries in [(compressed, X), (compressed, form(X)), (dense, form(X))]:
        np.testing.assert_allclose(model.decision_function(queries), dense.decision_function(X), atol=1e-6)
    np.testing.assert_array_equal(compressed.support_vectors_.toarray(), X[compressed.support_])


def test_unsorted_and_repeated_sparse_entries_add_up():
    X = sparse.csr_array(([1.0, 2, 3, -1, -1], [2, 0, 2, 1, 1], [0, 3, 5]), shape=(2, 3))
    np.testing.assert_array_equal(SVC().fit(X, [0, 1]).support_vectors_.toarray(), [[2, 0, 4], [0, -2, 0]])


@pytest.mark.parametrize(("rows", "classes"), [(2500, 2), (1200, 4)])
def test_neither_cache_nor_threads_change_a_bit(rows, classes):
    X, y = overlapping(rows, cols=41, classes=classes)
    expected = SVC(C=5).fit(X, y)
    for arguments in [{"cache_size": 1e-6}, {"cache_size": 1}, {"cache_size": 5, "n_jobs": 1}]:
        np.testing.assert_array_equal(SVC(C=5, **arguments).fit(X, y).dual_coef_, expected.dual_coef_)


def test_a_far_outlier_does_not_blur_the_other_distances():
    X, y = overlapping(200)
    near, far = X.copy(), X.copy()
    near[0], far[0] = 1e3, 1e13
    expected, model = (SVC(gamma=0.5, tol=1e-9).fit(data, y) for data in (near, far))
    np.testing.assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-7)


def test_margins_of_pairs_are_those_of_their_hyperplanes():
    X, y = overlapping(300, classes=4)
    model = SVC(kernel="linear", tol=1e-8).fit(X, y)
    for margin, pair in zip(model.margin_, combinations(range(4), 2), strict=True):
        rows = np.isin(y, pair)
        normal = svm.SVC(kernel="linear", tol=1e-8).fit(X[rows], y[rows]).coef_
        assert margin == pytest.approx(2 / np.linalg.norm(normal), rel=1e-4)


@pytest.mark.parametrize("arguments", [{}, {"multi_class": "ovr"}, {"probability": True, "random_state": 0}])
def test_a_class_of_zero_weight_keeps_its_label_and_is_never_predicted(arguments):
    X, y = load_iris(return_X_y=True)
    by_rows = SVC(**arguments).fit(X, y, sample_weight=y != 0)
    by_class = SVC(class_weight={0: 0}, gamma=by_rows.gamma_, **arguments).fit(X, y)
    for model in (by_rows, by_class):
        np.testing.assert_array_equal(model.classes_, [0, 1, 2])
        assert model.score(X[50:], y[50:]) >= 0.94
        assert 0 not in model.predict(X)
        assert 0 not in model.decision_function(X).argmax(axis=1)
        np.testing.assert_array_equal(model.support_vectors_, X[model.support_])


def test_unscaled_overlapping_data_converges_or_ends_with_advice_to_scale():
    X, y = overlapping(100, cols=2, seed=3)
    with pytest.warns(UserWarning, match="did not converge.*scale the columns"):
        assert SVC(kernel="linear", max_iter=1000).fit(X * 1e4, y).fit_status_ == 1
    model = SVC(kernel="linear").fit(X * 1e4, y)
    assert model.fit_status_ == 0
    # Beyond some C the optimum stays where it is.
    theirs = svm.SVC(kernel="linear", C=1e3, tol=1e-6).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X * 1e4), theirs.decision_function(X), atol=0.01)


@pytest.mark.parametrize("rows", [100, 1500])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_tolerance_below_rounding_ends_early_with_advice(kernel, rows):
    with pytest.warns(UserWarning, match="raise tol"):
        assert SVC(kernel=kernel, tol=1e-300).fit(*overlapping(rows)).n_iter_[0] < 10**6


def test_max_iter_bounds_the_steps():
    X, y = overlapping(600)
    with pytest.warns(UserWarning, match="max_iter"):
        assert SVC(max_iter=7).fit(X, y).n_iter_[0] == 7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"C": 0}, "C must be above 0"),
        ({"gamma": -1}, "gamma"),
        ({"gamma": "big"}, "gamma"),
        ({"kernel": "cubic"}, "kernel"),
        ({"degree": -1}, "degree"),
        ({"tol": 0}, "tol"),
        ({"multi_class": "all"}, "multi_class"),
        ({"class_weight": {0: -1}}, "class_weight"),
        ({"class_weight": {"cat": 2}}, "class_weight.*cat"),
        ({"class_weight": {0: 0}}, "1 class"),
        ({"decision_function_shape": "wide"}, "decision_function_shape"),
        ({"kernel": "precomputed"}, "square"),
        ({"kernel": "poly", "degree": 900, "gamma": 9}, "overflows.*scale"),
        ({"priors": [0.5, 0.5], "calibration": None}, "probability=True"),
    ],
)
def test_impossible_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        SVC(**arguments).fit(*overlapping(20))


def test_one_class_and_no_weight_are_named():
    X, y = overlapping(20)
    with pytest.raises(ValueError, match="1 class"):
        SVC().fit(X, np.zeros(20, dtype=int))
    with pytest.raises(ValueError, match=r"weight.*zero|zero.*weight"):
        SVC().fit(X, y, sample_weight=np.zeros(20))
