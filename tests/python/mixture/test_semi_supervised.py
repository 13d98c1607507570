import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import multivariate_normal
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.decomposition import PCA

import patrec
from patrec import GaussianClassifier, SemiSupervisedClassifier
from support.data import split
from support.promises import stored_twins


def first_labels(y, each):
    is_kept = pd.Series(y).groupby(y).cumcount().to_numpy() < each
    return np.where(is_kept, y, -1)


def tied_em_by_hand(X, y):
    shares = 1.0 * (y[:, None] == np.arange(3))
    allowed = shares + (y < 0)[:, None]
    for _ in range(150):
        means = shares.T @ X / shares.sum(axis=0)[:, None]
        offsets = X[:, None] - means
        covariance = np.einsum("nk,nki,nkj->ij", shares, offsets, offsets) / shares.sum()
        joint = allowed * shares.sum(axis=0) / shares.sum() * multivariate_normal(cov=covariance).pdf(offsets)
        shares = joint / joint.sum(axis=1, keepdims=True)
    return np.log(joint.sum(axis=1)).sum()


def test_partly_labelled_iris_has_the_known_maximum():
    X, y = load_iris(return_X_y=True)
    partly = np.where(np.arange(150) % 10 == 0, y, -1)
    expected = tied_em_by_hand(X, partly)
    assert expected == pytest.approx(-258.0028, abs=5e-5)
    for tol, tolerance in ((1e-12, 1e-8), (None, 1e-4)):
        model = SemiSupervisedClassifier(GaussianClassifier("tied"), tol=tol).fit(X, partly)
        assert 150 * model.log_likelihood_history_[-1] == pytest.approx(expected, abs=tolerance)
        assert np.sum((model.predict(X) != y)[partly < 0]) == 2
    assert model.score(X, partly) == np.mean((model.predict(X) == y)[::10])


def test_unlabelled_digits_lower_the_error():
    X, y, X_test, y_test = split("zip")
    axes = PCA(40).fit(X)
    X, X_test, partly = axes.transform(X), axes.transform(X_test), first_labels(y, 5)
    classifier = GaussianClassifier("auto")
    assert SemiSupervisedClassifier(classifier).fit(X, partly).score(X_test, y_test) > 0.85
    assert classifier.fit(X[partly >= 0], y[partly >= 0]).score(X_test, y_test) < 0.75


def test_unlabelled_documents_help_and_the_stated_risk_holds():
    rng = np.random.default_rng(0)
    y = np.arange(4000) % 3
    words = sparse.csr_array(rng.multinomial(12, rng.dirichlet(np.full(400, 0.6), 3)[y]))
    model = SemiSupervisedClassifier(patrec.MultinomialNB()).fit(words[:3000], first_labels(y[:3000], 25))
    assert model.uses_unlabeled_
    assert not model.notes_
    assert model.held_out_errors_["with_unlabeled"] < model.held_out_errors_["labeled_only"]
    decision = model.decide(words[3000:])
    error = np.mean(decision.label != y[3000:])
    assert error < 0.5 * (1 - patrec.MultinomialNB().fit(words[:75], y[:75]).score(words[3000:], y[3000:]))
    assert decision.risk.mean() == pytest.approx(error, abs=0.06)


def test_rows_that_mislead_are_left_out_with_a_warning():
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 2
    X = rng.normal(size=(3000, 6)) + np.c_[3 * y, np.outer(rng.normal(0, 5, 3000), np.ones(5))]
    with pytest.warns(UserWarning, match="did not help.*left out"):
        model = SemiSupervisedClassifier(patrec.GaussianNB()).fit(X, first_labels(y, 20))
    assert not model.uses_unlabeled_
    assert_allclose(
        model.decide(X).posterior, patrec.GaussianNB().fit(X[:40], y[:40]).decide(X).posterior, atol=1e-6
    )


def test_gaps_marks_tables_and_the_classifiers_own_terms():
    rng = np.random.default_rng(0)
    y = np.array(["no", "yes"])[np.arange(300) % 2]
    table = pd.DataFrame({"size": rng.normal(5.0 * (y == "yes")), "colour": rng.choice(["red", "blue"], 300)})
    inner = patrec.NaiveBayes(priors={"no": 0.9, "yes": 0.1})
    marked, gapped = (np.where(np.arange(300) < 10, y, mark) for mark in ("?", None))
    gapped[-1] = ""
    model = SemiSupervisedClassifier(inner, "?").fit(table, marked)
    assert (model.classes_.tolist(), model.priors_.tolist()) == (["no", "yes"], [0.9, 0.1])
    assert any("did not help" in note and "kept" in note for note in model.notes_)
    for twin in (*stored_twins(model), SemiSupervisedClassifier(inner).fit(table, pd.Series(gapped))):
        assert_array_equal(twin.decide(table.iloc[:, ::-1]).posterior, model.decide(table).posterior)
    assert stored_twins(model)[0].unlabeled == "?"
    assert model.classifier_.score(table, y) > 0.98


def test_one_label_a_class_is_enough_but_shows_nothing():
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 2)) + 6 * y[:, None]
    model = SemiSupervisedClassifier(GaussianClassifier("tied")).fit(X, first_labels(y, 1))
    assert model.held_out_errors_ is None
    assert "nothing shows" in model.notes_[-1]
    assert np.mean(model.decide(X).label == y) == 1


def test_a_class_does_not_stay_with_its_few_labelled_rows():
    X, y = load_breast_cancer(return_X_y=True)
    for seed in range(4):
        order = np.random.default_rng(seed).permutation(len(y))
        model = SemiSupervisedClassifier(GaussianClassifier(), calibration=None)
        assert model.fit(X[order], first_labels(y[order], 5)).priors_.min() > 0.1


def test_bad_input_is_named():
    X, y = load_iris(return_X_y=True)
    model = SemiSupervisedClassifier(GaussianClassifier())
    with pytest.raises(ValueError, match="no labelled row"):
        model.fit(X, np.full(150, -1))
    with pytest.raises(ValueError, match="class '2' has no labelled row"):
        model.fit(X, first_labels(y, 9), sample_weight=first_labels(y, 9) != 2)
    with pytest.raises(ValueError, match="only one class.*unlabeled"):
        model.fit(X, np.where(y == 0, -1, 1))
    with pytest.raises(ValueError, match="generative"):
        SemiSupervisedClassifier(patrec.SVC()).fit(X, y)
