"""Classes with hardly more rows than columns, under full covariances."""

import pickle

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.base import clone

import patrec
import patrec.dask
from patrec import BayesClassifier, Gaussian, GaussianClassifier, GaussianMixtureClassifier
from patrec import QuadraticDiscriminantAnalysis as QDA

ONE_GAUSSIAN = [QDA(), GaussianClassifier(), BayesClassifier(Gaussian()), GaussianMixtureClassifier()]
OTHERS = [
    BayesClassifier(patrec.StudentT()),
    GaussianClassifier("VEV"),
    GaussianMixtureClassifier(2, random_state=0),
    BayesClassifier(patrec.Mixture(Gaussian(), 2, random_state=0)),
]


def table(sizes, d, seed=0):
    """Training rows of these class sizes, and 1,000 new rows in the same proportions."""
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    truth = rng.choice(y, 1000)
    means = 3 * rng.normal(size=(len(sizes), d)) / np.sqrt(d)
    mixing = np.eye(d) + 0.3 * rng.normal(size=(d, d)) / np.sqrt(d)
    X, new = ((means[labels] + rng.normal(size=(len(labels), d))) @ mixing for labels in (y, truth))
    return X, y, new, truth


def borrowed_posteriors(X, y, new):
    d, sizes = X.shape[1], np.bincount(y)
    covariances = [np.cov(X[y == k].T, ddof=0) for k in range(len(sizes))]
    counted = np.minimum(sizes, 3 * d)
    within = np.diag(counted @ np.diagonal(covariances, axis1=1, axis2=2)) / np.sum(counted - 1)
    scores = []
    for k, n in enumerate(sizes):
        lent = np.clip(d - n / 3, 0, n)
        law = multivariate_normal(X[y == k].mean(axis=0), (n * covariances[k] + lent * within) / (n + lent))
        scores.append(np.log(n) + law.logpdf(new))
    return softmax(np.transpose(scores), axis=1)


@pytest.mark.parametrize("model", ONE_GAUSSIAN, ids=repr)
@pytest.mark.parametrize(("sizes", "d"), [([6, 12, 20, 200], 12), ([1, 9, 14], 150)])
def test_small_classes_borrow_rows_as_the_manual_says(model, sizes, d):
    X, y, new, _ = table(sizes, d)
    units = np.logspace(-6, 6, d)
    expected = borrowed_posteriors(X, y, new)
    assert_allclose(clone(model).fit(X * units, y).predict_proba(new * units), expected, atol=1e-8)
    shares = np.full(len(X), 1 / len(X))
    fitted = clone(model).fit(X, y, sample_weight=shares)
    assert_allclose(fitted.predict_proba(new), expected, atol=1e-8)
    assert any("borrowed" in note for note in fitted.notes_)


@pytest.mark.parametrize("model", ONE_GAUSSIAN[:3], ids=repr)
@pytest.mark.parametrize(("sizes", "d"), [([6, 12, 25], 12), ([5, 9, 14], 150)])
def test_batches_borrow_as_one_fit_does(model, sizes, d):
    X, y, new, _ = table(sizes, d)
    model = clone(model)
    for start in range(3):
        model.partial_fit(X[start::3], y[start::3])
    assert_allclose(model.predict_proba(new), borrowed_posteriors(X, y, new), atol=1e-8)


@pytest.mark.parametrize("model", ONE_GAUSSIAN, ids=repr)
def test_nothing_is_borrowed_while_every_class_has_rows_to_spare(model):
    X, y, _, _ = table([16, 30], 12)
    assert not clone(model).fit(X, y).notes_


@pytest.mark.parametrize("model", ONE_GAUSSIAN + OTHERS, ids=repr)
def test_scarce_classes_are_recognised_and_covered(model):
    found = []
    for seed in range(6):
        X, y, new, truth = table([5, 8, 10, 12, 13, 15, 17, 20], 12, seed)
        decision = clone(model).fit(X, y).decide(new, coverage=0.9)
        found.append([np.mean(decision.label == truth), decision.candidates[np.arange(1000), truth].mean()])
    accuracy, covered = np.mean(found, axis=0)
    assert accuracy > 0.6
    assert covered > 0.87


@pytest.mark.parametrize("model", ONE_GAUSSIAN, ids=repr)
def test_weights_and_copies_give_no_class_more_directions(model):
    X, y, new, _ = table([6, 20, 40], 12)
    expected = borrowed_posteriors(X, y, new)
    doubled = clone(model).fit(X, y, sample_weight=np.full(len(X), 4))
    assert_allclose(doubled.predict_proba(new), expected, atol=1e-8)
    copied = clone(model).fit(np.tile(X, (3, 1)), np.tile(y, 3))
    assert_allclose(copied.predict_proba(new), expected, atol=1e-8)
    in_one_chunk = patrec.dask.fit(
        clone(model), da.from_array(np.tile(X, (7, 1))), da.from_array(np.tile(y, 7))
    )
    assert_allclose(in_one_chunk.predict_proba(new), expected, atol=1e-8)


@pytest.mark.parametrize("model", ONE_GAUSSIAN[:3], ids=repr)
def test_further_passes_over_the_same_rows_give_no_class_more_directions(model):
    X, y, new, _ = table([8, 10, 12, 20], 12)
    model = clone(model)
    for _ in range(3):
        model.partial_fit(X[::2], y[::2]).partial_fit(X[1::2], y[1::2])
    assert_allclose(model.predict_proba(new), borrowed_posteriors(X, y, new), atol=1e-8)


def test_a_part_of_an_independent_borrows_by_its_own_width():
    X, y, new, _ = table([8, 10, 12, 20], 12)
    X, new = (np.c_[rows, np.zeros((len(rows), 30))] for rows in (X, new))
    X[:, 12:] = np.random.default_rng(0).normal(size=(len(X), 30))
    parts = [(Gaussian(), list(range(12))), (Gaussian("diag"), list(range(12, 42)))]
    model = BayesClassifier(patrec.Independent(parts)).fit(X, y)
    alone = BayesClassifier(Gaussian()).fit(X[:, :12], y)
    rest = BayesClassifier(Gaussian("diag")).fit(X[:, 12:], y)
    expected = sum(
        part.predict_joint_log_proba(rows) for part, rows in ((alone, new[:, :12]), (rest, new[:, 12:]))
    )
    assert_allclose(model.predict_proba(new), softmax(expected - np.log(np.bincount(y)), axis=1), atol=1e-8)
    ample = np.random.default_rng(1).normal(size=(40, 42)), np.arange(40) % 2
    assert not model.fit(*ample).notes_


def test_two_names_of_one_family_borrow_alike():
    X, y, new, _ = table([25, 60], 12)
    tied, eee = (
        GaussianMixtureClassifier(2, covariance_type=name, random_state=0) for name in ("tied", "EEE")
    )
    assert_allclose(eee.fit(X, y).predict_proba(new), tied.fit(X, y).predict_proba(new), atol=1e-8)


def test_a_wild_value_in_a_large_class_does_not_widen_a_scarce_one():
    X, y, _, _ = table([8, 3000], 12)
    X[:, 0], X[:, 1] = X[:, 0] > 0, np.rint(100 * X[:, 1])
    X[-1, 1] = 9999
    scarce = BayesClassifier(Gaussian()).fit(X, y).densities_[0]
    assert scarce.covariance_[1, 1] < 2 * X[:, 1].var()


@pytest.mark.parametrize("model", [*ONE_GAUSSIAN, OTHERS[0]], ids=repr)
def test_a_stray_label_leaves_the_large_classes_as_they_were(model):
    X, y, new, _ = table([60, 60], 12)
    expected = clone(model).fit(X, y).predict_proba(new)
    with_stray = clone(model).fit(np.r_[X, np.full((1, 12), 300)], np.r_[y, 2]).predict_proba(new)[:, :2]
    assert_allclose(with_stray / with_stray.sum(axis=1, keepdims=True), expected, atol=1e-6)


@pytest.mark.parametrize("model", ONE_GAUSSIAN[:3], ids=repr)
def test_a_scarce_class_comes_and_goes_as_in_a_fresh_fit(model):
    X, y, new, _ = table([20, 100, 2], 12)
    model = clone(model).fit(X[:-2], y[:-2])
    before = model.predict_proba(new)
    assert_allclose(
        model.partial_fit(X[-2:], y[-2:]).predict_proba(new), borrowed_posteriors(X, y, new), atol=1e-8
    )
    model.remove_class(2)
    assert_allclose(model.predict_proba(new), before, atol=1e-8)


@pytest.mark.parametrize("model", ONE_GAUSSIAN[::2], ids=repr)
def test_the_order_of_the_labels_does_not_matter_where_a_class_lacks_a_column(model):
    X, y, new, _ = table([60, 8, 8], 12)
    X[y == 0, 0] = np.nan
    reversed_labels = clone(model).fit(X, 2 - y).predict_proba(new)[:, ::-1]
    assert_allclose(clone(model).fit(X, y).predict_proba(new), reversed_labels, atol=1e-6)


@pytest.mark.parametrize("model", ONE_GAUSSIAN, ids=repr)
def test_dask_borrows_as_a_fit_in_memory_does(model):
    X, y, new, _ = table([10, 10, 200], 12)
    fitted = patrec.dask.fit(clone(model), da.from_array(X, chunks=(7, 12)), da.from_array(y, chunks=7))
    assert_allclose(fitted.predict_proba(new), borrowed_posteriors(X, y, new), atol=1e-8)


def test_a_batch_of_one_row_is_not_stored():
    X, y, new, _ = table([100, 100], 6)
    stored = pickle.dumps(BayesClassifier(Gaussian()).fit(X, y).partial_fit(new[:1] / 10, [0]))
    assert not any(value.tobytes() in stored for value in new[0] / 10)


@pytest.mark.filterwarnings("ignore:.*did not help")
def test_unlabelled_rows_of_another_class_do_not_hide_that_a_class_is_scarce():
    model, recalls = patrec.SemiSupervisedClassifier(QDA(), calibration=None), []
    for seed in range(4):
        X, y, new, truth = table([10, 10, 200], 12, seed)
        model.fit(X, np.r_[y[:120], np.full(100, -1)])
        recalls.append(np.mean(model.predict(new[truth < 2]) == truth[truth < 2]))
    assert min(recalls) > 0
    assert np.mean(recalls) > 0.5


def test_a_column_that_seldom_varies_is_lent_a_wider_variance():
    y, rng = np.arange(12) % 2, np.random.default_rng(0)
    X = np.c_[rng.integers(9, size=(12, 7)), 9 * (np.arange(12) == 0) + (np.arange(12) == 1)].astype(float)
    own = np.array([X[y == k].var(axis=0) for k in range(2)])
    filled = X.var(axis=0) / np.ptp(X, axis=0) ** 2
    from_end = np.minimum(X.mean(axis=0) - X.min(axis=0), X.max(axis=0) - X.mean(axis=0))
    lent = 6 * own.sum(axis=0) / 10 * np.clip(filled.mean() / filled, 1, 1 + X.var(axis=0) / from_end**2)
    model = BayesClassifier(Gaussian()).fit(X, y)
    found = [np.diag(density.covariance_) for density in model.densities_]
    assert filled[7] < filled.mean()
    assert_allclose(found, own / 2 + lent / 2, rtol=1e-5)
