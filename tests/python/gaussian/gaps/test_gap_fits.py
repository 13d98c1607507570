"""Gaussians and their classifiers fitted to rows with gaps."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine

import patrec
from support.data import split
from support.gaps import blanked, correlated, em_step

STRUCTURES = [(name, shared) for name in ("full", "diag", "spherical") for shared in (False, True)]
CLASSIFIERS = [
    *[patrec.GaussianClassifier(covariance_type=name, shared=shared) for name, shared in STRUCTURES],
    patrec.GaussianClassifier(shrinkage=0.2),
    patrec.GaussianClassifier(covariance_type="auto"),
    patrec.GaussianClassifier(covariance_type="diag", shrinkage="auto"),
    patrec.LinearDiscriminantAnalysis(shrinkage="auto"),
    patrec.QuadraticDiscriminantAnalysis(shrinkage="auto"),
    patrec.GaussianNB(var_smoothing=1e-9),
    patrec.MinimumDistanceClassifier(metric="mahalanobis"),
    patrec.BayesClassifier(patrec.Gaussian(shrinkage="auto")),
    patrec.GaussianMixtureClassifier(n_components=2, random_state=0),
]
each_classifier = pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)


def laws(classifier):
    densities = classifier.densities_
    return np.array([one.mean_ for one in densities]), np.array([one.covariance_ for one in densities])


@pytest.mark.parametrize(("covariance_type", "shared"), STRUCTURES)
def test_a_fit_is_a_fixed_point_of_em(covariance_type, shared):
    X, y = correlated()
    X, weights = blanked(X), np.random.default_rng(1).uniform(0.5, 2, len(y))
    model = patrec.GaussianClassifier(covariance_type=covariance_type, shared=shared)
    fitted = laws(model.fit(X, y, sample_weight=weights))
    stepped = em_step(X, np.eye(3)[y] * weights[:, None], *fitted, covariance_type, shared)
    for ours, theirs in zip(fitted, stepped, strict=True):
        assert_allclose(ours, theirs, atol=1e-4 if covariance_type == "full" else 1e-12)


def test_gaps_in_one_column_give_the_closed_form_of_regression():
    X, _ = correlated(500, 2, 1)
    X[X[:, 0] > np.quantile(X[:, 0], 0.6), 1] = np.nan
    seen = X[~np.isnan(X[:, 1])]
    slope, intercept = np.polyfit(*seen.T, 1)
    noise, variance = np.var(seen[:, 1] - slope * seen[:, 0]), X[:, 0].var()
    model = patrec.Gaussian().fit(X)
    assert_allclose(model.mean_, [X[:, 0].mean(), intercept + slope * X[:, 0].mean()], atol=1e-4)
    assert_allclose(
        model.covariance_, np.outer([1, slope], [1, slope]) * variance + np.diag([0, noise]), atol=1e-4
    )


def test_em_recovers_what_mean_imputation_loses():
    covariance = 0.2 * np.eye(4) + 0.8
    X = blanked(np.random.default_rng(0).multivariate_normal(np.arange(4), covariance, 20000))
    model = patrec.Gaussian().fit(X)
    assert_allclose(model.mean_, np.arange(4), atol=0.03)
    assert_allclose(model.covariance_, covariance, atol=0.03)
    filled = patrec.Gaussian().fit(np.where(np.isnan(X), np.nanmean(X, axis=0), X))
    assert np.abs(filled.covariance_ - covariance).min() > 0.25


@pytest.mark.parametrize("covariance_type", ["full", "diag"])
def test_a_known_mean_is_kept(covariance_type):
    X = blanked(correlated(d=3, groups=1, apart=0.3)[0])
    model = patrec.Gaussian(covariance_type=covariance_type, mean=[0, 0, 0]).fit(X)
    (mean,), (covariance,) = em_step(X, np.ones((len(X), 1)), [np.zeros(3)], [model.covariance_])
    about_zero = covariance + np.outer(mean, mean)
    assert_allclose(model.mean_, 0)
    if covariance_type == "full":
        assert_allclose(model.covariance_, about_zero, atol=1e-4)
    else:
        assert_allclose(model.covariance_, np.diag(np.nanmean(X**2, axis=0)))


@each_classifier
def test_gaps_in_training_cost_little_accuracy(classifier):
    X, y = correlated(1500, apart=1)
    whole = clone(classifier).fit(X[:900], y[:900]).score(X[900:], y[900:])
    assert clone(classifier).fit(blanked(X[:900]), y[:900]).score(X[900:], y[900:]) > whole - 0.025


@pytest.mark.parametrize("shrinkage", [0.3, "auto"])
def test_shrinkage_serves_fewer_rows_than_columns(shrinkage):
    X, y = correlated(345, 20, apart=1)
    model = patrec.GaussianClassifier(shrinkage=shrinkage).fit(blanked(X[:45]), y[:45])
    assert model.score(X[45:], y[45:]) > 0.9


def test_gaps_call_for_more_shrinkage():
    X, _ = correlated(100, 10, 1)
    whole, gapped = (patrec.Gaussian(shrinkage="auto").fit(rows).shrinkage_ for rows in (X, blanked(X)))
    assert 0 < whole < gapped < 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "model", [patrec.QuadraticDiscriminantAnalysis(), patrec.GaussianMixtureClassifier()], ids=repr
)
def test_em_settles_on_degenerate_columns(model):
    X, y = correlated(600, 3)
    X = np.column_stack([X, X[:, 0] - X[:, 1], y, np.ones(600)])
    assert model.fit(blanked(X, 0.2), y).score(X, y) == 1


@each_classifier
def test_a_column_with_nothing_observed_is_named(classifier):
    X, y = correlated(d=2)
    with pytest.raises(ValueError, match=r"column 1 \('age'\) of X is NaN in every row"):
        clone(classifier).fit(pd.DataFrame({"size": X[:, 0], "age": np.nan}), y)


@pytest.mark.parametrize(
    "classifier",
    [patrec.GaussianNB(), patrec.QuadraticDiscriminantAnalysis(), patrec.BayesClassifier(patrec.Gaussian())],
    ids=repr,
)
def test_a_column_that_one_class_lacks_gets_the_pooled_estimate(classifier):
    X, y = correlated()
    X[y == 1, 2] = np.nan
    means, covariances = laws(classifier.fit(blanked(X, 0.1), y))
    column = blanked(X, 0.1)[:, 2]
    assert_allclose(means[1, 2], np.nanmean(column))
    assert_allclose(covariances[1, 2], np.eye(5)[2] * np.nanvar(column), atol=1e-9)


@pytest.mark.parametrize(("covariance_type", "shared"), STRUCTURES[2:])
def test_batches_are_exact_without_products_of_columns(covariance_type, shared):
    X, y = correlated()
    X[:200] = blanked(X[:200])
    X[:10, 1] = np.nan
    model = patrec.GaussianClassifier(covariance_type=covariance_type, shared=shared)
    whole = laws(clone(model).fit(X, y))
    for rows in np.split(np.arange(300), [1, 10, 150, 200]):
        model = pickle.loads(pickle.dumps(model.partial_fit(X[rows], y[rows], classes=[0, 1, 2])))
    for ours, theirs in zip(laws(model), whole, strict=True):
        assert_allclose(ours, theirs, atol=1e-12)


def test_a_diagonal_gaussian_streams_the_observed_moments():
    X = blanked(correlated()[0])
    model = patrec.Gaussian(covariance_type="diag")
    for batch in np.split(X, [1, 2, 100]):
        model.partial_fit(batch)
    assert_allclose(model.mean_, np.nanmean(X, axis=0))
    assert_allclose(np.diag(model.covariance_), np.nanvar(X, axis=0))


@pytest.mark.parametrize("model", [patrec.Gaussian(), patrec.LinearDiscriminantAnalysis()], ids=repr)
def test_batches_cannot_serve_a_full_covariance(model):
    X, y = correlated()
    with pytest.raises(ValueError, match="gaps need all the rows at once"):
        model.fit(X, y).partial_fit(blanked(X), y)
    with pytest.raises(ValueError, match="gaps under a full covariance"):
        model.fit(blanked(X), y).partial_fit(X, y)


def test_satimage_with_gaps_in_training_too():
    X, y, X_test, y_test = split("satimage")
    model = patrec.LinearDiscriminantAnalysis()
    whole = model.fit(X, y).score(X_test, y_test)
    assert model.fit(blanked(X), y).score(X_test, y_test) > whole - 0.01


@pytest.mark.parametrize(
    "classifier",
    [patrec.GaussianNB(), patrec.QuadraticDiscriminantAnalysis(), patrec.BayesClassifier(patrec.Gaussian())],
    ids=repr,
)
def test_a_column_that_one_class_observes_once_gets_the_pooled_variance(classifier):
    X, y = correlated()
    first, *others = np.flatnonzero(y == 1)
    X[others, 2] = np.nan
    means, covariances = laws(classifier.fit(X, y))
    assert_allclose(means[1, 2], X[first, 2])
    assert_allclose(covariances[1, 2], np.eye(5)[2] * np.nanvar(X[:, 2]), atol=1e-9)


@pytest.mark.parametrize(
    "classifier",
    [patrec.QuadraticDiscriminantAnalysis(), patrec.BayesClassifier(patrec.Gaussian())],
    ids=repr,
)
def test_scarce_rows_with_gaps_do_no_worse_than_filling_with_means(classifier):
    X, y = load_wine(return_X_y=True)
    gapped = blanked(X[::2], 0.2)
    filled = np.where(np.isnan(gapped), np.nanmean(gapped, axis=0), gapped)
    to_beat = clone(classifier).fit(filled, y[::2]).score(X[1::2], y[1::2])
    assert classifier.fit(gapped, y[::2]).score(X[1::2], y[1::2]) >= to_beat
    assert any("damped" in note for note in classifier.notes_)


def test_em_that_rests_just_short_of_a_singular_matrix_is_damped():
    X, y = load_breast_cancer(return_X_y=True)
    gapped = np.where(np.random.default_rng(0).random(X[::2].shape) < 0.2, np.nan, X[::2])
    assert patrec.LinearDiscriminantAnalysis().fit(gapped, y[::2]).score(X[1::2], y[1::2]) > 0.9
