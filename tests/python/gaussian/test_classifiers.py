import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import multivariate_normal
from sklearn.datasets import load_breast_cancer, load_digits, load_iris

from patrec import (
    BayesClassifier,
    Gaussian,
    GaussianClassifier,
    GaussianNB,
    LinearDiscriminantAnalysis,
    MinimumDistanceClassifier,
    QuadraticDiscriminantAnalysis,
)
from support.data import blobs

STRUCTURES = [(kind, shared) for kind in ("full", "diag", "spherical") for shared in (False, True)]


def classes(n_rows=300, n_columns=5, n_classes=3, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(n_classes, size=n_rows)
    mixing = np.eye(n_columns) + rng.normal(size=(n_classes, n_columns, n_columns)) / (2 * np.sqrt(n_columns))
    X = rng.normal(size=(n_rows, n_columns))
    for k in range(n_classes):
        X[y == k] = X[y == k] @ mixing[k] + rng.normal(size=n_columns)
    return X, y


def rows_with_moments(*laws):
    """Rows for each (mean, covariance) whose maximum-likelihood estimates are exactly those."""
    parts = []
    for mean, covariance in laws:
        spokes = np.sqrt(len(mean)) * np.linalg.cholesky(covariance).T
        parts.append(np.vstack([spokes, -spokes]) + mean)
    return np.vstack(parts), np.repeat(np.arange(len(laws)), len(parts[0]))


def direct_log_likelihoods(X, y, weights, covariance_type, shared):
    members = [y == k for k in np.unique(y)]
    means = [np.average(X[m], axis=0, weights=weights[m]) for m in members]
    matrices = np.array([np.cov(X[m].T, aweights=weights[m], bias=True) for m in members])
    if shared:
        matrices[:] = np.average(matrices, axis=0, weights=np.bincount(y, weights))
    variances = np.einsum("kii->ki", matrices)
    covariances = {"full": matrices, "diag": variances, "spherical": variances.mean(axis=1)}[covariance_type]
    laws = zip(means, covariances, strict=True)
    return np.column_stack([multivariate_normal(mean, covariance).logpdf(X) for mean, covariance in laws])


@pytest.mark.parametrize(("covariance_type", "shared"), STRUCTURES)
@pytest.mark.parametrize(("n_rows", "n_columns", "n_classes"), [(300, 2, 2), (9000, 7, 5), (500, 18, 7)])
def test_each_structure_equals_the_formulas(covariance_type, shared, n_rows, n_columns, n_classes):
    X, y = classes(n_rows, n_columns, n_classes)
    weights = np.random.default_rng(1).uniform(0.5, 2, n_rows)
    model = GaussianClassifier(covariance_type, shared=shared).fit(X, y, sample_weight=weights)
    likelihoods = direct_log_likelihoods(X, y, weights, covariance_type, shared)
    joint = likelihoods + np.log(np.bincount(y, weights) / weights.sum())
    assert_allclose(model.predict_joint_log_proba(X), joint, rtol=1e-10)
    assert_allclose(model.predict_proba(X), softmax(joint, axis=1), atol=1e-11)
    assert_allclose(model.densities_[1].score_samples(X), likelihoods[:, 1], rtol=1e-10)
    for count in (1, 2, 3, 9):
        assert_allclose(model.predict_joint_log_proba(X[:count]), joint[:count], rtol=1e-10)
        assert_allclose(model.predict_proba(X[:count]), softmax(joint[:count], axis=1), atol=1e-11)


def test_many_wide_classes_equal_the_formulas():
    X, y = classes(3000, 150, 30)
    model = GaussianClassifier(shrinkage=0.5).fit(X, y)
    ranges = np.ptp(X, axis=0)
    covariance = np.cov(X[y == 29].T, bias=True)
    target = np.mean(np.diag(covariance) / ranges**2) * np.diag(ranges**2)
    assert_allclose(model.densities_[29].covariance_, (covariance + target) / 2, atol=1e-12)


@pytest.mark.parametrize("options", [{}, {"covariance_type": "diag"}, {"shrinkage": 0.3}])
def test_the_fused_path_equals_the_composition_on_degenerate_data(options):
    X, y = load_digits(return_X_y=True)
    fused = GaussianClassifier(**options).fit(X[::2], y[::2])
    composed = BayesClassifier(Gaussian(**options)).fit(X[::2], y[::2])
    assert_allclose(fused.predict_joint_log_proba(X), composed.predict_joint_log_proba(X), rtol=1e-6)


@pytest.mark.parametrize(("covariance_type", "shared"), STRUCTURES)
def test_batches_that_lack_classes_equal_one_fit(covariance_type, shared):
    X, y = classes()
    model = GaussianClassifier(covariance_type, shared=shared, shrinkage=0.1)
    first, *others = np.split(np.argsort(-y, kind="stable"), [20, 21, 150])
    model.partial_fit(X[first], y[first], classes=[0, 1, 2])
    assert_array_equal(model.predict(X), 2)
    for batch in others:
        model.partial_fit(X[batch], y[batch])
    whole = GaussianClassifier(covariance_type, shared=shared, shrinkage=0.1).fit(X, y)
    assert_allclose(model.predict_joint_log_proba(X), whole.predict_joint_log_proba(X), rtol=1e-11)


def test_a_linear_boundary_stays_exact_beside_a_very_distant_class():
    X, y = classes(n_columns=2)
    near = GaussianClassifier(shared=True).fit(X + np.outer(y == 2, [1e2, 0]), y)
    far = GaussianClassifier(shared=True).fit(X + np.outer(y == 2, [1e8, 0]), y)
    assert_allclose(far.predict_proba(X), near.predict_proba(X), atol=1e-7)


@pytest.mark.parametrize(
    "classifier", [LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis, GaussianNB]
)
@pytest.mark.parametrize(("loss", "boundary"), [(None, 0.5), ([[0, 0.5], [1, 0]], (1 - np.log(2)) / 2)])
def test_textbook_boundary_on_the_line(classifier, loss, boundary):
    model = classifier(loss=loss, calibration=None).fit(*rows_with_moments(([0], [[0.5]]), ([1], [[0.5]])))
    assert_array_equal(model.predict([[boundary - 1e-9], [boundary + 1e-9]]), [0, 1])


def test_textbook_mahalanobis_decision_overrules_the_nearer_mean():
    covariance = [[1.1, 0.3], [0.3, 1.9]]
    X, y = rows_with_moments(([0, 0], covariance), ([3, 3], covariance))
    for model in (LinearDiscriminantAnalysis(), MinimumDistanceClassifier("mahalanobis")):
        assert model.fit(X, y).predict_proba([[1.0, 2.2]])[0, 0] == pytest.approx(0.589040, abs=1e-6)
    assert MinimumDistanceClassifier().fit(X, y).predict([[1.0, 2.2]]) == 1


@pytest.mark.parametrize("x1", [-2.0, 0.0, 3.0, 5.5])
def test_textbook_parabolic_boundary(x1):
    X, y = rows_with_moments(([3, 6], np.diag([0.5, 2])), ([3, -2], np.diag([2, 2])))
    model = QuadraticDiscriminantAnalysis().fit(X, y)
    x2 = brentq(lambda x2: model.decision_function([[x1, x2]])[0], -20, 20)
    assert x2 == pytest.approx(3.514213 - 1.125 * x1 + 0.1875 * x1**2, abs=1e-6)


def test_minimum_distance_ignores_class_sizes():
    X, y = classes()
    keep = (y > 0) | (np.arange(len(y)) < 30)
    model = MinimumDistanceClassifier().fit(X[keep], y[keep])
    means = [X[keep & (y == k)].mean(axis=0) for k in range(3)]
    assert_array_equal(model.predict(X), cdist(X, means).argmin(axis=1))


def test_new_priors_for_even_digits_need_no_refit():
    X, y = load_digits(return_X_y=True)
    priors = np.tile([2 / 15, 1 / 15], 5)
    model = LinearDiscriminantAnalysis(calibration=None).fit(X, y)
    reweighted = model.predict_proba(X) * priors / model.priors_
    posterior = model.decide(X, priors=priors).posterior
    assert_allclose(posterior, reweighted / reweighted.sum(axis=1, keepdims=True), atol=1e-10)
    assert_allclose(
        posterior, LinearDiscriminantAnalysis(priors=priors).fit(X, y).predict_proba(X), atol=1e-10
    )


@pytest.mark.parametrize(("load", "scale", "errors"), [(load_breast_cancer, 1, 14), (load_iris, 0.01, 3)])
def test_qda_fits_small_variances_undisturbed(load, scale, errors):
    X, y = load(return_X_y=True)
    model = QuadraticDiscriminantAnalysis().fit(X * scale, y)
    assert np.sum(model.predict(X * scale) != y) == errors
    assert not model.notes_


def test_lda_uses_a_column_that_equals_the_label():
    X, y = blobs()
    X[:, 0] = y
    model = LinearDiscriminantAnalysis().fit(X, y)
    assert model.score(X, y) == 1
    assert "does not vary within the classes" in model.notes_[0]


def test_naive_bayes_is_not_blurred_by_a_large_column():
    X, y = blobs()
    scaled = X * [1, 1e6]
    assert_allclose(
        GaussianNB().fit(scaled, y).predict_proba(scaled), GaussianNB().fit(X, y).predict_proba(X)
    )


@pytest.mark.parametrize("var_smoothing", [None, 1e-3])
def test_naive_bayes_batches_of_different_scale_equal_one_fit(var_smoothing):
    X, y = blobs()
    X[1::2] *= 1e4
    model = GaussianNB(var_smoothing=var_smoothing).partial_fit(X[::2], y[::2], classes=[0, 1])
    model.partial_fit(X[1::2], y[1::2])
    assert_allclose(model.var_, GaussianNB(var_smoothing=var_smoothing).fit(X, y).var_, rtol=1e-12)


def test_a_copied_column_favours_no_class():
    X, y = classes()
    copied = np.column_stack([X, X[:, 0]])
    model = QuadraticDiscriminantAnalysis().fit(copied, y)
    assert_allclose(
        model.predict_proba(copied), QuadraticDiscriminantAnalysis().fit(X, y).predict_proba(X), atol=1e-4
    )
    assert "class 0, class 1, class 2 is singular" in model.notes_[0]


def test_auto_finds_the_structure_that_the_data_needs():
    rng = np.random.default_rng(0)
    y = np.arange(600) % 2
    X = rng.normal(size=(600, 2))
    X[:, 1] = X[:, 0] * (2 * y - 1) + 0.2 * X[:, 1]
    crossed = GaussianClassifier("auto").fit(X, y)
    assert (crossed.covariance_type_, crossed.shared_) == ("full", False)
    assert crossed.shrinkage_ <= 0.1
    assert GaussianClassifier("auto", shared=True).fit(X, y).shared_
    assert GaussianClassifier("auto", shrinkage=0.25).fit(X, y).shrinkage_ == 0.25
    scarce = GaussianClassifier("auto").fit(rng.normal(size=(40, 60)) + 0.5 * y[:40, None], y[:40])
    assert scarce.shrinkage_ >= 0.5


def test_auto_is_reproduced_by_what_it_reports():
    X, y = classes(60, 12)
    auto = GaussianClassifier("auto").fit(X, y)
    fixed = GaussianClassifier(auto.covariance_type_, auto.shared_, auto.shrinkage_, shrinkage_trace="pooled")
    assert_allclose(fixed.fit(X, y).predict_proba(X), auto.predict_proba(X), atol=1e-12)
    more = X[::2] + 0.1, y[::2]
    assert_allclose(
        auto.partial_fit(*more).predict_proba(X), fixed.partial_fit(*more).predict_proba(X), atol=1e-12
    )


def test_auto_with_one_row_a_class_is_the_nearest_mean_in_units_of_range():
    X, _ = classes()
    ranges = np.ptp(X[:4], axis=0)
    model = GaussianClassifier("auto").fit(X[:4], np.arange(4))
    assert_array_equal(model.predict(X), cdist(X / ranges, X[:4] / ranges).argmin(axis=1))


@pytest.mark.parametrize(("covariance_type", "shared"), STRUCTURES)
def test_a_constant_column_is_ignored_in_any_batches(covariance_type, shared):
    X, y = classes()
    weights = np.random.default_rng(1).uniform(0.5, 2, len(y))
    model = GaussianClassifier(covariance_type, shared)
    for batch in np.split(np.arange(len(y)), [7, 100]):
        model.partial_fit(np.insert(X[batch], 2, 0.1, axis=1), y[batch], [0, 1, 2], weights[batch])
    expected = GaussianClassifier(covariance_type, shared).fit(X, y, weights).predict_joint_log_proba(X)
    assert_allclose(model.predict_joint_log_proba(np.insert(X, 2, 1e9, axis=1)), expected)
    assert model.notes_ == ["ignored for being constant: column 2"]


@pytest.mark.parametrize(
    "classifier", [LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis, GaussianNB]
)
@pytest.mark.parametrize(("scale", "fault"), [(1e200, "large"), (1e-200, "small")])
def test_a_variance_beyond_floating_point_is_named(classifier, scale, fault):
    X, y = blobs()
    with pytest.raises(ValueError, match=f"column 1 is too {fault}"):
        classifier().fit(X * [1, scale], y)


def test_auto_is_not_led_astray_by_a_few_held_out_rows():
    X, y = load_digits(return_X_y=True)
    few = np.concatenate([np.flatnonzero(y == digit)[:10:2] for digit in range(10)])
    chosen = GaussianClassifier("auto").fit(X[few], y[few])
    assert chosen.score(X, y) > MinimumDistanceClassifier().fit(X[few], y[few]).score(X, y)
