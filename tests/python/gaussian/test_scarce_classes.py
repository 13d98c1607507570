"""Classes with no more rows than columns, under full covariances."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.base import clone

import patrec
from patrec import BayesClassifier, Gaussian, GaussianClassifier, GaussianMixtureClassifier
from patrec import QuadraticDiscriminantAnalysis as QDA

ONE_GAUSSIAN = [QDA(), GaussianClassifier(), BayesClassifier(Gaussian()), GaussianMixtureClassifier()]
OTHERS = [
    BayesClassifier(patrec.StudentT()),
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
    scatters = [n * np.cov(X[y == k].T, ddof=0) for k, n in enumerate(sizes)]
    within = np.diag(np.diag(sum(scatters))) / (len(X) - len(sizes))
    scores = []
    for k, n in enumerate(sizes):
        lent = max(d - n / 8, 0)
        law = multivariate_normal(X[y == k].mean(axis=0), (scatters[k] + lent * within) / (n + lent))
        scores.append(np.log(n) + law.logpdf(new))
    return softmax(np.transpose(scores), axis=1)


@pytest.mark.parametrize("model", ONE_GAUSSIAN, ids=repr)
@pytest.mark.parametrize(("sizes", "d"), [([6, 12, 25, 200], 12), ([1, 9, 14], 150)])
def test_small_classes_borrow_rows_as_the_manual_says(model, sizes, d):
    X, y, new, _ = table(sizes, d)
    units = np.logspace(-6, 6, d)
    expected = borrowed_posteriors(X, y, new)
    assert_allclose(clone(model).fit(X * units, y).predict_proba(new * units), expected, atol=1e-8)
    shares = np.full(len(X), 1 / len(X))
    fitted = clone(model).fit(X, y, sample_weight=shares)
    assert_allclose(fitted.predict_proba(new), expected, atol=1e-8)
    assert any("borrowed" in note for note in fitted.notes_)


@pytest.mark.parametrize("model", [QDA(), GaussianClassifier()], ids=repr)
@pytest.mark.parametrize(("sizes", "d"), [([6, 12, 25], 12), ([5, 9, 14], 150)])
def test_batches_borrow_as_one_fit_does(model, sizes, d):
    X, y, new, _ = table(sizes, d)
    model = clone(model)
    for start in range(3):
        model.partial_fit(X[start::3], y[start::3])
    assert_allclose(model.predict_proba(new), borrowed_posteriors(X, y, new), atol=1e-8)


@pytest.mark.parametrize("model", ONE_GAUSSIAN, ids=repr)
def test_nothing_is_borrowed_while_every_class_spans_the_columns(model):
    X, y, _, _ = table([13, 30], 12)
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
