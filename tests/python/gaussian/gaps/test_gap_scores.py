"""Scores and imputations of rows with gaps, against marginals and conditionals computed directly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import logsumexp, softmax

import patrec
from support.data import split
from support.gaps import blanked, conditionals, correlated, imputed, joint_scores, marginal_scores, matrices
from support.mixtures import COVARIANCE_TYPES

each_type = pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)
each_classifier = pytest.mark.parametrize(
    "classifier",
    [
        *[
            patrec.GaussianClassifier(covariance_type=name, shared=shared)
            for name in ("full", "diag", "spherical")
            for shared in (False, True)
        ],
        patrec.LinearDiscriminantAnalysis(),
        patrec.QuadraticDiscriminantAnalysis(reg_param=0.1),
        patrec.GaussianNB(),
        patrec.MinimumDistanceClassifier(),
        patrec.BayesClassifier(patrec.Gaussian()),
    ],
    ids=repr,
)


def queries(X):
    """Rows with their own patterns, with two shared ones, with none, and with nothing observed."""
    rows = blanked(X[:250], 0.4)
    rows[100:] = X[100:250]
    rows[100:220:2, ::2] = np.nan
    rows[101:220:2, -1] = np.nan
    rows[7] = np.nan
    return rows


@pytest.mark.parametrize("d", [1, 2, 3, 4, 7, 8, 13, 36])
@pytest.mark.parametrize("covariance_type", ["full", "diag", "spherical"])
def test_a_gaussian_scores_the_marginal(d, covariance_type):
    X, _ = correlated(d=d)
    model = patrec.Gaussian(covariance_type=covariance_type).fit(X)
    rows, law = queries(X), (model.mean_, model.covariance_)
    assert_allclose(model.score_samples(rows), marginal_scores(rows, *law), rtol=1e-11, atol=1e-12)
    completed = conditionals(rows, *law)[0]
    assert_allclose(model.impute(rows), completed, atol=1e-11)
    assert_allclose(model.mahalanobis(rows), model.mahalanobis(completed), atol=1e-10)
    assert_allclose(model.whiten(rows), model.whiten(completed), atol=1e-10)


@each_type
@pytest.mark.parametrize(("d", "count"), [(2, 3), (9, 3), (4, 14)])
def test_a_mixture_scores_and_imputes(covariance_type, d, count):
    X, _ = correlated(900, d, count, apart=4 if count > 3 else 1)
    model = patrec.GaussianMixture(count, covariance_type=covariance_type, tol=0.1, random_state=0).fit(X)
    rows, parameters = queries(X), (model.weights_, model.means_, matrices(model))
    joint = joint_scores(rows, *parameters)
    assert_allclose(model.score_samples(rows), logsumexp(joint, axis=1), atol=1e-10)
    assert_allclose(model.predict_proba(rows), softmax(joint, axis=1), atol=1e-11)
    assert_allclose(model.impute(rows), imputed(rows, *parameters), atol=1e-10)
    assert_array_equal(model.impute(rows)[~np.isnan(rows)], rows[~np.isnan(rows)])


@each_type
def test_the_predictive_density_integrates_a_gap_out(covariance_type):
    X, _ = correlated(60, 3)
    model = patrec.BayesianGaussianMixture(n_components=2, covariance_type=covariance_type, random_state=0)
    model.fit(np.column_stack([X, np.ones(60)]))
    angles = np.linspace(-np.pi / 2, np.pi / 2, 20001)[1:-1]
    line = np.tile([*X[0], 1], (len(angles), 1))
    line[:, 1] = np.tan(angles)
    integral = np.sum(np.exp(model.score_samples(line)) / np.cos(angles) ** 2) * np.pi / 20000
    rows = [[X[0, 0], np.nan, X[0, 2], 1], [X[0, 0], np.nan, X[0, 2], np.nan], [np.nan] * 4]
    assert_allclose(np.exp(model.score_samples(rows)), [integral, integral, 1], rtol=1e-6)


@each_classifier
def test_posteriors_come_from_the_marginals(classifier):
    X, y = correlated(301)
    rows = queries(X)
    classifier.fit(X, y)
    laws = zip(*[(density.mean_, density.covariance_) for density in classifier.densities_], strict=True)
    joint = joint_scores(rows, classifier.priors_, *laws)
    assert_allclose(classifier.predict_joint_log_proba(rows), joint, atol=1e-10)
    assert_allclose(classifier.predict_proba(rows), softmax(joint, axis=1), atol=1e-11)
    assert_allclose(classifier.predict_proba(rows[7:8])[0], classifier.priors_, rtol=1e-14)


@each_classifier
def test_a_row_has_the_same_bits_in_any_company(classifier):
    X, y = correlated(d=14)
    rows = queries(X)
    together = classifier.fit(X, y).predict_log_proba(rows)
    assert_array_equal(together, np.vstack([classifier.predict_log_proba(row[None]) for row in rows]))
    assert_array_equal(together[220:], classifier.predict_log_proba(X[220:250]))


def test_discriminants_and_projections_take_gaps():
    X, y = correlated()
    model, rows = patrec.LinearDiscriminantAnalysis().fit(X, y), queries(X)
    assert_allclose(softmax(model.decision_function(rows), axis=1), model.predict_proba(rows), atol=1e-12)
    completed = imputed(rows, model.priors_, model.means_, [model.covariance_] * 3)
    assert_allclose(model.transform(rows), model.transform(completed), atol=1e-10)


def test_units_and_offsets_do_not_matter():
    X, y = correlated()
    units, rows = np.array([1e-100, 1e100, 1, 1e-8, 1]), queries(X)
    offset = np.array([0, 0, 1e7, 0, 0])
    plain = patrec.QuadraticDiscriminantAnalysis().fit(X, y).predict_proba(rows)
    moved = patrec.QuadraticDiscriminantAnalysis().fit(X * units + offset, y)
    assert_allclose(moved.predict_proba(rows * units + offset), plain, atol=1e-7)


def test_a_gap_in_a_constant_column_changes_nothing():
    X, _ = correlated(d=2)
    model = patrec.Gaussian().fit(np.column_stack([X, np.full(len(X), 5)]))
    expected = stats.norm(X[:, 0].mean(), X[:, 0].std()).logpdf(1)
    assert_allclose(model.score_samples([[1, np.nan, np.nan], [1, np.nan, 5]]), expected)
    assert model.impute([[1, 1, np.nan]])[0, 2] == 5


def test_satimage_with_a_third_of_the_test_cells_blank():
    X, y, X_test, y_test = split("satimage")
    model, rows = patrec.QuadraticDiscriminantAnalysis().fit(X, y), blanked(X_test)
    assert np.sum(model.predict(rows) != y_test) <= 340
    assert np.sum(model.predict(np.where(np.isnan(rows), X.mean(axis=0), rows)) != y_test) > 1000
