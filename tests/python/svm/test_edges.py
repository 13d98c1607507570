"""Extreme arguments, interruption and storage."""

import _thread
import pickle
import signal
import threading

import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_digits, load_iris
from sklearn.metrics.pairwise import laplacian_kernel
from sklearn.model_selection import cross_val_predict

import patrec
from patrec import SVC, LinearSVC
from support.data import blobs


@pytest.mark.parametrize(
    "arguments",
    [{"gamma": 0.0}, {"gamma": 1e9}, {"kernel": "poly", "degree": 0}, {"C": np.inf}, {"C": 1e-12}],
    ids=str,
)
def test_extreme_arguments_match_libsvm(arguments):
    X, y = (part[50:] for part in blobs())
    ours, theirs = (
        kind(tol=1e-8, **arguments).fit(X, y).decision_function(X + 0.1) for kind in (SVC, svm.SVC)
    )
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kind", [SVC, LinearSVC])
def test_identical_rows_give_the_commoner_label(kind, form):
    X = form(np.zeros((5, 3)))
    assert kind().fit(X, [0, 1, 1, 1, 0]).predict(X).tolist() == [1] * 5


def test_a_row_too_far_to_square_gets_the_intercept():
    model = SVC().fit(*blobs())
    np.testing.assert_array_equal(model.decision_function([[1e300, -1e308]]), model.intercept_)
    with pytest.raises(ValueError, match="overflows on row 1"):
        SVC(kernel="poly").fit(*blobs()).predict([[0, 0], [1e300, 0]])


def test_cross_validation_slices_a_precomputed_kernel():
    X, y = blobs()
    matrix = laplacian_kernel(X).astype(np.float32)
    ours, theirs = (
        cross_val_predict(kind(kernel="precomputed", tol=1e-8), matrix, y, method="decision_function")
        for kind in (SVC, svm.SVC)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.fixture
def ctrl_c_enabled():
    """A shell's background jobs ignore the signal, and an endless fit would then never end."""
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


@pytest.mark.usefixtures("ctrl_c_enabled")
@pytest.mark.parametrize("model", [SVC(), LinearSVC(loss="hinge")], ids=repr)
def test_ctrl_c_stops_an_endless_fit_and_keeps_the_earlier_model(model):
    X, y = blobs()
    expected = model.set_params(C=0.01).fit(X, y).decision_function(X)
    noise = np.random.default_rng(0).normal(size=(40_000, X.shape[1]))
    timer = threading.Timer(0.1, _thread.interrupt_main)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.set_params(C=1e100, max_iter=10**15).fit(noise, np.arange(len(noise)) % 5)
    timer.join()
    np.testing.assert_array_equal(model.decision_function(X), expected)


@pytest.mark.parametrize(
    "model",
    [
        SVC(standardize=True, class_weight={"b": 2}, decision_function_shape="ovo"),
        SVC(kernel="linear", probability=True, loss={"a": {"b": 3}}),
        LinearSVC(C=0.01, loss="hinge", probability=True, loss_matrix={"a": {"b": 3}}),
    ],
    ids=repr,
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_stored_model_comes_back_whole(model, form, tmp_path):
    X, y = blobs()
    model.fit(form(X), np.array(list("abcd"))[2 * y + (X[:, 1] > 0)])
    patrec.save(model, tmp_path / "model")
    # A file that C++ wrote has only the native options to go by.
    for twin in (patrec.load(tmp_path / "model"), type(model)._from_native(model._model)):
        np.testing.assert_array_equal(twin.decision_function(X), model.decision_function(X))
        np.testing.assert_array_equal(twin.predict(X), model.predict(X))
        np.testing.assert_allclose(twin.fit(form(X), model.predict(X)).class_weight_, model.class_weight_)


def test_a_callable_kernel_pickles_but_is_not_saved(tmp_path):
    X, y = blobs()
    model = SVC(kernel=laplacian_kernel).fit(X, y)
    assert model.n_features_in_ == 2
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).decision_function(X), model.decision_function(X)
    )
    with pytest.raises(ValueError, match="pickle"):
        patrec.save(model, tmp_path / "model")


def test_a_linear_kernel_does_not_depend_on_the_origin():
    X, y = blobs()
    far = X + 1e9
    near, distant = (SVC(kernel="linear", tol=1e-9).fit(rows, y) for rows in (far - 1e9, far))
    np.testing.assert_allclose(distant.coef_, near.coef_, atol=1e-7)
    np.testing.assert_allclose(distant.decision_function(far), near.decision_function(far - 1e9), atol=1e-5)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_standardizing_does_not_magnify_rounding(form):
    X, y = blobs()
    rounded = np.column_stack([X, np.where(np.arange(len(X)) % 2, 0.3, 0.1 + 0.2)])
    assert SVC(standardize=True).fit(form(rounded), y).scale_[-1] == 1


def test_a_standardized_rbf_machine_is_the_same_for_sparse_rows():
    X, y = blobs()
    X[:, 0] += 20
    dense, compressed = (SVC(standardize=True, tol=1e-9).fit(rows, y) for rows in (X, sparse.csr_array(X)))
    np.testing.assert_allclose(compressed.decision_function(X), dense.decision_function(X), atol=1e-6)


def test_linear_weights_refuse_a_change_that_would_do_nothing():
    with pytest.raises(ValueError, match="read-only"):
        SVC(kernel="linear").fit(*blobs()).coef_[:] = 0


@pytest.mark.parametrize("load", [load_digits, load_iris])
@pytest.mark.parametrize("per_class", [2, 3])
def test_posteriors_from_scarce_rows_decide_about_as_well_as_the_machines(load, per_class):
    X, y = load(return_X_y=True)
    rows = np.concatenate([np.flatnonzero(y == label)[:per_class] for label in np.unique(y)])
    plain, calibrated = (
        SVC(probability=probability, random_state=0).fit(X[rows], y[rows]).score(X, y)
        for probability in (False, True)
    )
    assert calibrated > plain - 0.05


@pytest.mark.parametrize("shape", ["ovr", "ovo"])
def test_break_ties_needs_no_refit(shape):
    X = np.random.default_rng(0).normal(size=(2040, 4))
    y = np.arange(40) % 5
    model = SVC(kernel="linear", tol=1e-9, decision_function_shape=shape).fit(X[:40], y)
    first, graded = (
        svm.SVC(kernel="linear", tol=1e-9, break_ties=flag).fit(X[:40], y).predict(X[40:])
        for flag in (False, True)
    )
    assert np.any(first != graded)
    np.testing.assert_array_equal(model.set_params(break_ties=True).predict(X[40:]), graded)
    np.testing.assert_array_equal(model.fit(X[:40], y).predict(X[40:]), graded)
    np.testing.assert_array_equal(model.set_params(break_ties=False).predict(X[40:]), first)


def test_a_sparse_fit_reports_sparse_coefficients():
    X, y = load_iris(return_X_y=True)
    ours, theirs = (kind(kernel="linear", tol=1e-9).fit(sparse.csr_array(X), y) for kind in (SVC, svm.SVC))
    np.testing.assert_allclose(ours.coef_[0].toarray(), theirs.coef_[0].toarray(), atol=1e-4)
    np.testing.assert_allclose(ours.dual_coef_.toarray(), theirs.dual_coef_.toarray(), atol=1e-3)
    with pytest.raises(ValueError, match="read-only"):
        ours.coef_.data[0] = 0


def test_very_many_machines_score_a_row_alone_as_in_a_batch():
    y = np.arange(480) % 160
    X = np.random.default_rng(0).normal(size=(580, 6))
    model, peer = (kind(tol=1e-9).fit(X[:480], y) for kind in (SVC, svm.SVC))
    np.testing.assert_array_equal(model.predict(X[480:]), peer.predict(X[480:]))
    scores = model.decision_function(X[480:])
    np.testing.assert_allclose(scores, peer.decision_function(X[480:]), atol=1e-5)
    for row in (0, 97):
        np.testing.assert_array_equal(model.decision_function(X[[480 + row]])[0], scores[row])
