"""Classes come and go, and the model is then that of a fresh fit."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import patrec

NAMES = np.array(["ant", "bee", "cat", "dog"])
MODELS = {
    "lda": patrec.LinearDiscriminantAnalysis,
    "qda": patrec.QuadraticDiscriminantAnalysis,
    "shrunk": lambda: patrec.GaussianClassifier(shrinkage=0.3),
    "shared diagonal": lambda: patrec.GaussianClassifier("diag", shared=True),
    "naive": patrec.GaussianNB,
    "nearest mean": patrec.MinimumDistanceClassifier,
    "multinomial": patrec.MultinomialNB,
    "bernoulli": lambda: patrec.BernoulliNB(binarize=5),
    "categorical": patrec.CategoricalNB,
    "any table": patrec.NaiveBayes,
    "densities": lambda: patrec.BayesClassifier(patrec.Gaussian()),
}
each = pytest.mark.parametrize("name", MODELS)


def animals(name, n_rows=400, n_columns=5, seed=0):
    codes = np.arange(n_rows) % 4
    centres = np.random.default_rng(9).uniform(3, 8, (4, n_columns))
    X = np.clip(centres[codes] + 1.5 * np.random.default_rng(seed).normal(size=(n_rows, n_columns)), 0, None)
    return (np.clip(X.round(), 3, 7) if name == "categorical" else X), NAMES[codes]


def assert_same(changed, fresh, X):
    assert_array_equal(changed.classes_, fresh.classes_)
    assert_allclose(changed.predict_proba(X), fresh.predict_proba(X), atol=1e-7)
    assert_allclose(pickle.loads(pickle.dumps(changed)).predict_proba(X), fresh.predict_proba(X), atol=1e-7)
    assert changed.decide(X).posterior.shape == (len(X), len(fresh.classes_))


@each
def test_a_new_label_becomes_a_class(name):
    X, y = animals(name)
    late = y == "bee"
    model = MODELS[name]().fit(X[~late], y[~late]).partial_fit(X[late], y[late])
    assert_same(model, MODELS[name]().fit(X, y), X)


@each
def test_a_stream_needs_no_list_of_classes(name):
    X, y = animals(name)
    model = MODELS[name]().partial_fit(X[y > "c"], y[y > "c"])
    for label in ("ant", "bee"):
        model.partial_fit(X[y == label], y[y == label])
    assert_same(model, MODELS[name]().fit(X, y), X)


@each
def test_a_removed_class_leaves_no_trace(name):
    X, y = animals(name)
    kept = y != "bee"
    assert_same(MODELS[name]().fit(X, y).remove_class("bee"), MODELS[name]().fit(X[kept], y[kept]), X)


@pytest.mark.parametrize("shared", [False, True])
def test_classes_of_few_rows_in_many_columns_are_enrolled(shared):
    X, y = animals("lda", 24, 200)
    late = y == "bee"
    model = patrec.GaussianClassifier(shared=shared, shrinkage=0.5)
    fresh = patrec.GaussianClassifier(shared=shared, shrinkage=0.5).fit(X, y)
    model.fit(X[~late], y[~late]).partial_fit(X[late], y[late])
    new = animals("lda", 40, 200, seed=1)[0]
    assert_allclose(model.predict_log_proba(new), fresh.predict_log_proba(new), rtol=1e-6, atol=1e-6)
    assert_array_equal(model.remove_class("bee").predict(new[::4]), "ant")


@pytest.mark.parametrize("name", ["lda", "qda", "naive"])
def test_the_claims_hold_for_a_class_that_came_late(name):
    X, y = animals(name, 2000)
    late = y == "bee"
    model = MODELS[name]().fit(X[~late], y[~late]).partial_fit(X[late], y[late])
    new, truth = animals(name, 4000, seed=1)
    decision = model.decide(new, reject_novelty=0.1)
    assert 0.05 < np.mean(decision.typicality[truth == "bee"] <= 0.1) < 0.15
    plain = model.decide(new)
    assert plain.risk.mean() == pytest.approx(np.mean(plain.label != truth), rel=0.3)


def embeddings(labels, seed, n_themes=8):
    world, rng = np.random.default_rng(0), np.random.default_rng(seed)
    means, themes = 0.45 * world.normal(size=(16, 384)), 0.3 * world.normal(size=(n_themes, 384))
    noise = rng.normal(size=(len(labels), 384)) + rng.normal(size=(len(labels), n_themes)) @ themes
    return (means[labels] + noise).astype(np.float32)


@pytest.mark.parametrize("n_themes", [0, 8])
@pytest.mark.parametrize("n_shots", [5, 20])
def test_a_class_of_one_embedding_is_recognised_like_the_others(n_shots, n_themes):
    y, truth = np.repeat(np.arange(15), n_shots), np.repeat(np.arange(16), 30)
    model = patrec.GaussianClassifier("auto").fit(embeddings(y, 1, n_themes), y)
    model.partial_fit(embeddings([15], 2, n_themes), [15]).set_params(priors=np.full(16, 1 / 16))
    new = embeddings(truth, 3, n_themes)
    right = model.predict(new) == truth
    assert right[truth == 15].mean() > 0.85
    assert right[truth < 15].mean() > 0.9
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(new), model.predict_proba(new))


@pytest.mark.parametrize("name", ["lda", "nearest mean", "auto"])
def test_two_rows_a_class_still_inform_a_decision(name):
    y, truth = np.repeat(np.arange(15), 2), np.repeat(np.arange(15), 20)
    model = patrec.GaussianClassifier("auto") if name == "auto" else MODELS[name]()
    decision = model.fit(embeddings(y, 1, 0), y).decide(embeddings(truth, 2, 0))
    assert np.mean(decision.label != truth) < decision.risk.mean() < 0.5


def test_priors_and_losses_lose_their_entries():
    X, y = animals("lda")
    loss = np.arange(16.0).reshape(4, 4) * (1 - np.eye(4))
    model = patrec.GaussianNB(priors=[0.1, 0.5, 0.1, 0.3], loss=loss).fit(X, y).remove_class("bee")
    assert_allclose(model.priors, [0.2, 0.2, 0.6])
    assert_array_equal(model.loss, loss[np.ix_([0, 2, 3], [0, 2, 3])])
    counts = patrec.MultinomialNB(class_prior=[0.1, 0.5, 0.1, 0.3]).fit(X, y).remove_class("bee")
    assert_allclose(np.exp(counts.class_log_prior_), [0.2, 0.2, 0.6])
    counts.set_params(class_prior=[0.4, 0.3, 0.2, 0.1]).partial_fit(X[y == "bee"], y[y == "bee"])
    assert_same(counts, patrec.MultinomialNB(class_prior=[0.4, 0.3, 0.2, 0.1]).fit(X, y), X)


def test_a_refused_change_leaves_the_model():
    X, y = animals("lda")
    model = patrec.GaussianNB(priors=[0.25] * 4).fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="'eel' is not among"):
        model.remove_class("eel")
    with pytest.raises(ValueError, match="priors"):
        model.partial_fit(X[:2], ["eel", "eel"])
    assert_array_equal(model.predict_proba(X), before)


@pytest.mark.parametrize("shots", [1, 3])
@pytest.mark.parametrize("differ_in", ["variances", "correlations"])
def test_a_newcomer_of_few_rows_is_found_among_classes_with_covariances_of_their_own(differ_in, shots):
    r = np.random.default_rng(0)
    centres, scales = 0.25 * r.normal(size=(5, 200)), r.uniform(0.5, 1.5, (5, 200))
    axes = 0.4 * r.normal(size=(5, 3, 200))

    def draw(y):
        noise = r.normal(size=(len(y), 200))
        if differ_in == "variances":
            return centres[y] + noise * scales[y]
        return (
            centres[y] * np.where(y == 4, 2, 0.7)[:, None]
            + noise
            + np.einsum("ra,rac->rc", r.normal(size=(len(y), 3)), axes[y])
        )

    old, new, truth = np.repeat(range(4), 40), np.full(shots, 4), np.repeat(range(5), 60)
    X, newcomers, queries = draw(old), draw(new), draw(truth)
    model = patrec.GaussianClassifier("auto").fit(X, old)
    assert not model.shared_
    fresh = patrec.GaussianClassifier("auto").fit(np.r_[X, newcomers], np.r_[old, new])
    for one in (model.partial_fit(newcomers, new), fresh):
        is_right = one.decide(queries, priors=[0.2] * 5).label == truth
        assert one.shared_
        assert is_right[truth == 4].mean() > 0.2
        assert is_right[truth < 4].mean() > 0.4
