"""Rows and classes that come and go, against a fresh fit of what is left."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone

from patrec import KNeighborsClassifier, NearestNeighbors


def assert_like_a_fresh_fit(model, X, left, queries):
    fresh = clone(model).fit(X[left])
    assert_array_equal(model.indexed_rows_, left)
    for asked in queries, queries[:1], None:
        distances, rows = fresh.kneighbors(asked)
        assert_array_equal(model.kneighbors(asked), (distances, left[rows]))
    radius = np.median(distances[:, -1])
    for asked in queries, None:
        found, expected = (
            one.radius_neighbors(asked, radius, return_distance=False) for one in (model, fresh)
        )
        assert_array_equal(np.concatenate(found), left[np.concatenate(expected)])


@pytest.mark.parametrize(
    ("options", "form"),
    [
        ({}, lambda X: X[:, :2].round(1)),
        ({"algorithm": "kd_tree", "p": 1}, lambda X: X[:, :5].round()),
        ({"algorithm": "brute", "p": 3}, lambda X: X[:, :5]),
        ({}, lambda X: X),
        ({}, lambda X: X[:, :3] * 2.0 ** np.linspace(-300, -100, len(X)).round()[:, None]),
        ({"metric": "cosine"}, lambda X: (X * (X[:, :1] > -2)).astype(np.float32)),
        ({"metric": "cosine"}, lambda X: sparse.csr_matrix(X * (X > 1.5))),
    ],
    ids=["auto", "tree", "scan", "filter", "growing values", "float32 cosine", "sparse"],
)
def test_any_run_of_changes_equals_a_fresh_fit(options, form):
    rng = np.random.default_rng(0)
    X = form(rng.normal(size=(1800, 80)))
    model, left, end = NearestNeighbors(**options).add(X[:400]), np.arange(400), 400
    for step in range(40):
        if rng.random() < 0.6:
            count = int(2 ** rng.uniform(0, 7.5))
            model.add(X[end : end + count])
            left, end = np.r_[left, end : end + count], end + count
        else:
            gone = rng.choice(left, size=int((len(left) / 3) ** rng.random()))
            model.remove(gone)
            left = np.setdiff1d(left, gone)
        if step % 8 == 7:
            assert model.n_samples_fit_ == end
            assert_like_a_fresh_fit(model, X, left, X[end - 14 : end + 6])
        if step == 20:
            model = pickle.loads(pickle.dumps(model))


def test_copies_go_their_own_ways():
    first = NearestNeighbors(n_neighbors=1).fit([[0], [10], [5]], sample_weight=[2, 0, 1]).add([[20]])
    second = copy.copy(first)
    first.add([[1]]).remove([3])
    second.add([[19]]).remove([0])
    assert_array_equal(first.kneighbors([[0], [1], [19], [20]])[1].ravel(), [0, 4, 2, 2])
    assert_array_equal(second.kneighbors([[0], [1], [19], [20]])[1].ravel(), [2, 2, 4, 3])


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_an_emptied_index_can_be_stored_and_filled_again(form):
    model = pickle.loads(pickle.dumps(NearestNeighbors(n_neighbors=1).fit(form(np.eye(3))).remove(range(3))))
    assert len(model.radius_neighbors(np.eye(3), return_distance=False)[0]) == 0
    with pytest.raises(ValueError, match="n_samples = 0"):
        model.kneighbors(np.eye(3))
    assert_array_equal(
        model.add(np.eye(3)).add(sparse.eye(3, format="csr")).kneighbors(np.eye(3))[1].T, [[3, 4, 5]]
    )


def test_rows_of_double_precision_keep_it_in_a_float32_index():
    X = np.random.default_rng(1).normal(size=(700, 64))
    X[:400] = X[:400].astype(np.float32)
    model = NearestNeighbors(metric="cosine").fit(X[:400].astype(np.float32)).add(X[400:])
    assert_like_a_fresh_fit(model, X, np.arange(700), X[390:410])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda model: model.remove([0, 4]), "no row 4"),
        (lambda model: model.remove([0, -1]), "no row -1"),
        (lambda model: model.remove([0, 1]), "row 1 .* removed before"),
        (lambda model: model.remove([True, False, False, False]), "flatnonzero"),
        (lambda model: model.remove([0.5]), "whole numbers"),
        (lambda model: model.add(pd.DataFrame({"a": [0, np.nan], "b": [1, 2]})), "NaN at row 1"),
        (lambda model: model.add(pd.DataFrame({"a": [0], "c": [1]})), "feature names"),
        (lambda model: model.add(pd.DataFrame({"a": [1e300], "b": [1]})), "row 4 holds a value so large"),
    ],
)
def test_a_bad_change_is_named_and_changes_nothing(change, message):
    X = pd.DataFrame({"a": [0, 1, 2, 4], "b": 0})
    model = NearestNeighbors(n_neighbors=3).fit(X).remove(1)
    with pytest.raises((ValueError, TypeError), match=message):
        change(model)
    assert_array_equal(model.kneighbors(X[:1]), [[[0, 2, 4]], [[0, 2, 3]]])


def test_precomputed_distances_can_lose_rows_but_not_gain_them():
    distances = np.abs(np.arange(6.0) - np.arange(6.0)[:, None])
    model = NearestNeighbors(n_neighbors=2, metric="precomputed").fit(distances).remove([0, 1, 3])
    assert_array_equal(model.kneighbors(distances[:1])[1], [[2, 4]])
    with pytest.raises(ValueError, match="call fit"):
        model.add(distances[:1])
    with pytest.raises(ValueError, match="call fit"):
        KNeighborsClassifier(metric="precomputed").fit(distances, [0, 1, 2] * 2).remove_class(0)


def test_searches_see_whole_changes_and_no_change_is_lost():
    X = np.random.default_rng(2).normal(size=(600, 48))
    model = NearestNeighbors(n_neighbors=2).fit(X)

    def work(number):
        row = np.full((1, 48), 100.0 + number)
        model.add(np.vstack([row, row])).remove([number])
        distances, rows = model.kneighbors(np.vstack([row, row + 1]))
        assert not distances[0].any()
        assert_array_equal(rows[:, 1], rows[:, 0] + 1)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(300)))
    assert model.n_samples_fit_ == 1200
    assert model.kneighbors(X, return_distance=False).min() == 300


@pytest.mark.parametrize("k", [4, "auto"])
@pytest.mark.parametrize("scale", [None, 1, 1e-3])
def test_classes_that_come_and_go_equal_a_fresh_fit(k, scale):
    rng = np.random.default_rng(3)
    y = np.repeat(list("mcxakbzc"), 90)
    X = rng.normal(size=(len(y), 60)) + 0.4 * rng.normal(size=(128, 60))[[ord(label) for label in y]]
    weights = None if scale is None else scale * rng.uniform(0.5, 2, size=len(y))

    def weights_of(rows):
        return None if weights is None else weights[rows]

    model, left = KNeighborsClassifier(k, weights="distance", max_neighbors=12), np.arange(0)
    for number, rows in enumerate(np.split(np.arange(len(y)), 16)):
        model.partial_fit(X[rows], y[rows], sample_weight=weights_of(rows))
        left = np.r_[left, rows]
        if label := {5: "c", 11: "m", 13: "a"}.get(number):
            model.remove_class(label)
            left = left[y[left] != label]
        if number == 8:
            model = pickle.loads(pickle.dumps(model))
        if number % 2:
            fresh = clone(model).fit(X[left], y[left], sample_weight=weights_of(left))
            assert_array_equal(model.classes_, fresh.classes_)
            assert_allclose(model.priors_, fresh.priors_, rtol=1e-12)
            assert_allclose(model.leave_one_out_errors_, fresh.leave_one_out_errors_, atol=1e-12)
            for asked in X[::25] + 0.1, None:
                assert_allclose(model.predict_proba(asked), fresh.predict_proba(asked), atol=1e-12)
            assert_array_equal(model.kneighbors(X[:9])[1], left[fresh.kneighbors(X[:9])[1]])
    assert np.mean(model.decide(X[left] + 0.01).label == y[left]) > 0.95


def test_light_rows_count_again_when_a_heavy_class_has_gone():
    X, y = np.arange(40.0)[:, None], np.r_[0, np.arange(39) % 2 + 1]
    weights = np.r_[1e20, np.full(39, 1e-3)]
    model = KNeighborsClassifier(3).fit(X, y, sample_weight=weights).remove_class(0)
    assert_allclose(model.predict_proba([[0]]), [[2 / 3, 1 / 3]])


def test_a_k_that_was_chosen_on_groups_stays():
    rng = np.random.default_rng(4)
    groups = np.repeat(np.arange(60), 5)
    X, y = (
        rng.normal(size=(60, 2))[groups] + 1e-3 * rng.normal(size=(300, 2)),
        rng.integers(2, size=60)[groups],
    )
    model = KNeighborsClassifier("auto").fit(X, y, groups=groups)
    errors = model.leave_one_out_errors_
    assert errors.min() > 0.2
    assert_array_equal(
        pickle.loads(pickle.dumps(model)).partial_fit(X[:1], y[:1]).leave_one_out_errors_, errors
    )


def test_errors_by_groups_count_only_the_rows_that_could_be_held_out():
    rng = np.random.default_rng(5)
    y = np.arange(400) % 2
    X = rng.normal(size=(400, 2))
    by_rows = KNeighborsClassifier("auto").fit(X, y)
    whole = KNeighborsClassifier("auto").fit(X, y, groups=y)
    assert_array_equal(whole.leave_one_out_errors_, by_rows.leave_one_out_errors_)
    assert "no group can be held out" in whole.notes_[0]
    # The classes are alike, so half of the rows that are tried must be wrong.
    partly = KNeighborsClassifier("auto").fit(X, y, groups=np.where(y, -1, np.arange(400)))
    assert partly.leave_one_out_errors_[0] > 0.4


@pytest.mark.parametrize("is_stored", [False, True])
@pytest.mark.parametrize("k", [1, 5])
def test_a_small_new_class_wins_where_it_has_all_the_votes(k, is_stored):
    rng = np.random.default_rng(6)
    y = np.arange(400) % 2
    model = KNeighborsClassifier(k).fit(rng.normal(size=(400, 2)) + 1.5 * y[:, None], y)
    if is_stored:
        model = pickle.loads(pickle.dumps(model))
    model.partial_fit(12 + rng.normal(size=(k, 2)), [2] * k)
    assert model.decide([[12, 12]]).label == [2]
