"""Far more columns than rows. `partial_fit` always forms the covariance, which makes it an oracle."""

import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn import discriminant_analysis

from patrec import GaussianClassifier, LinearDiscriminantAnalysis, MinimumDistanceClassifier, Whitener, _core

MODELS = [
    LinearDiscriminantAnalysis,
    partial(LinearDiscriminantAnalysis, shrinkage=0.2, priors=[0.5, 0.2, 0.3]),
    partial(LinearDiscriminantAnalysis, shrinkage=1.0),
    partial(GaussianClassifier, "tied", shrinkage=0.3),
    partial(MinimumDistanceClassifier, "mahalanobis"),
]


def wide(n_rows=45, n_columns=130, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n_rows) % 3
    shared = rng.normal(size=(n_rows, 4)) @ rng.normal(size=(4, n_columns))
    noise = rng.normal(size=(n_rows, n_columns))
    return shared + noise + 0.2 * y[:, None] * np.cos(np.arange(n_columns)), y


def state_of(model):
    return model._model.state()


def assert_close(actual, expected):
    assert_allclose(actual, expected, rtol=0, atol=1e-7 * np.abs(expected).max())


def both_ways(make, X, y, weights=None):
    low_rank, dense = make().fit(X, y, weights), make().partial_fit(X, y, [0, 1, 2], weights)
    assert "low_rank" in state_of(low_rank)["fitted"]
    assert "low_rank" not in state_of(dense)["fitted"]
    return low_rank, dense


@pytest.mark.parametrize("make", MODELS)
@pytest.mark.parametrize("awkward", [False, True])
def test_the_answers_are_those_of_the_whole_matrix(make, awkward):
    X, y = wide()
    queries, weights = wide(110, seed=1)[0], None
    if awkward:
        X[:, 3], X[:, 7], X[:, 9] = 2.5, y, X[:, 8]
        weights = np.random.default_rng(2).uniform(0.1, 3, len(y))
        queries[::9, 20:50] = queries[5, ::3] = queries[6] = np.nan
    ours, dense = both_ways(make, X, y, weights)
    assert ours.notes_ == dense.notes_
    assert_allclose(ours.covariances_, dense.covariances_, atol=1e-12)
    assert_array_equal(ours.predict(queries), dense.predict(queries))
    assert_close(ours.densities_[1].score_samples(queries), dense.densities_[1].score_samples(queries))
    for method in ("predict_log_proba", "predict_joint_log_proba", "decision_function", "transform"):
        if hasattr(dense, method):
            assert_close(getattr(ours, method)(queries), getattr(dense, method)(queries))
    for name in ("coef_", "intercept_", "scalings_", "explained_variance_ratio_"):
        if hasattr(dense, name):
            assert_close(getattr(ours, name), getattr(dense, name))


@pytest.mark.parametrize("shrinkage", [0.3, "auto"])
def test_shrunk_posteriors_are_scikit_learns(shrinkage):
    (X, y), (queries, _) = wide(), wide(seed=1)
    X[y == 0, 5] = 1
    ours = LinearDiscriminantAnalysis(shrinkage=shrinkage).fit(X, y)
    theirs = discriminant_analysis.LinearDiscriminantAnalysis("lsqr", shrinkage).fit(X, y)
    assert "low_rank" in state_of(ours)["fitted"]
    assert_allclose(ours.covariance_, theirs.covariance_, atol=1e-12)
    assert_allclose(ours.predict_proba(queries), theirs.predict_proba(queries), atol=1e-10)
    expected = multivariate_normal(theirs.means_[2], theirs.covariance_).logpdf(queries) + np.log(1 / 3)
    assert_allclose(ours.predict_joint_log_proba(queries)[:, 2], expected, rtol=1e-11)


def test_units_and_shifts_change_nothing():
    (X, y), (queries, _) = wide(), wide(seed=1)
    units = np.logspace(-8, 8, X.shape[1])
    expected = LinearDiscriminantAnalysis().fit(X, y).predict_log_proba(queries)
    moved = LinearDiscriminantAnalysis().fit((X + 1e6) * units, y)
    assert_close(moved.predict_log_proba((queries + 1e6) * units), expected)


def test_one_row_a_class_and_a_class_without_rows():
    X, y = wide()
    for rows, weights in ((slice(3), None), (slice(None), y != 1)):
        ours, dense = both_ways(LinearDiscriminantAnalysis, X[rows], y[rows], weights)
        assert_close(ours.predict_log_proba(X)[:, ::2], dense.predict_log_proba(X)[:, ::2])


def test_few_varying_columns_are_not_regularised():
    X, y = wide()
    X[:, 10:] = 0
    expected = LinearDiscriminantAnalysis().fit(X[:, :10], y).predict_proba(X[:, :10])
    assert_allclose(LinearDiscriminantAnalysis().fit(X, y).predict_proba(X), expected, atol=1e-12)


@pytest.mark.parametrize("make", MODELS)
def test_a_later_batch_adds_to_the_rows(make):
    X, y = wide()
    model = pickle.loads(pickle.dumps(make().fit(X[:30], y[:30]))).partial_fit(X[30:], y[30:])
    assert_allclose(model.covariances_, make().fit(X, y).covariances_, atol=1e-12)


def test_the_stored_size_follows_the_rows():
    X, y = wide(30, 40_000)
    model = LinearDiscriminantAnalysis().fit(X, y)
    stored = pickle.dumps(model)
    assert len(stored) < 2 * X.nbytes
    assert_array_equal(pickle.loads(stored).predict_joint_log_proba(X), model.predict_joint_log_proba(X))
    assert_array_equal(model.predict(X), y)


def test_a_row_too_far_away_has_density_zero():
    X, y = wide()
    far = np.full((1, X.shape[1]), 1e308)
    assert_array_equal(LinearDiscriminantAnalysis().fit(X, y).predict_joint_log_proba(far), -np.inf)


@pytest.mark.parametrize(
    ("key", "damage", "message"),
    [
        ("deviations", lambda rows: rows[:, 1:], "deviations"),
        ("deviations", lambda rows: np.tile(rows, (3, 1)), "deviations"),
        ("deviations", lambda rows: 2 * rows, "positive definite"),
        ("shares", lambda shares: shares[1:], "shares"),
        ("shares", lambda shares: -shares, "positive definite"),
    ],
)
def test_a_damaged_state_is_refused(key, damage, message):
    state = state_of(LinearDiscriminantAnalysis().fit(*wide()))
    state["fitted"]["low_rank"][key] = damage(state["fitted"]["low_rank"][key])
    with pytest.raises(ValueError, match=message):
        _core.restore(state)


@pytest.mark.parametrize("make", MODELS)
def test_columns_that_vary_in_their_last_digits(make):
    X, y = wide()
    X[:, 0] += 1e14
    X[:, 1] = 1e8 + y + 1e-7 * X[:, 1]
    ours, dense = both_ways(make, X, y)
    assert_allclose(ours.covariances_, dense.covariances_, atol=1e-12)
    assert_close(ours.predict_log_proba(X), dense.predict_log_proba(X))


def test_a_matrix_past_the_size_limit_is_refused():
    X, y = wide(6, 200_000)
    model = LinearDiscriminantAnalysis().fit(X, y)
    for call in (
        lambda: model.covariance_,
        lambda: model.densities_,
        lambda: Whitener().fit(X),
        lambda: Whitener(2, "zca").fit(X),
    ):
        with pytest.raises(ValueError, match=r"2\^30 entries"):
            call()


@pytest.mark.parametrize("offset", [0, 1e14])
def test_whitening_equals_a_singular_value_decomposition(offset):
    X = wide(45, 40_000)[0] + offset
    X[:, 3], X[7] = 2.5, X[8]
    weights = np.arange(len(X)) % 3 + 1
    whitener = Whitener(50).fit(X, sample_weight=weights)
    repeated = np.repeat(X - X[0], weights, axis=0)
    _, values, axes = np.linalg.svd(repeated - repeated.mean(axis=0), full_matrices=False)
    deviations = values[:43] / np.sqrt(len(repeated))
    axes = axes[:43] * np.sign(axes[np.arange(43), np.abs(axes[:43]).argmax(axis=1)])[:, None]
    assert_allclose(whitener.explained_variance_, np.pad(deviations**2, (0, 7)), rtol=1e-10)
    assert_close(whitener.components_, np.pad(axes / deviations[:, None], ((0, 7), (0, 0))))
    assert "column 3" in whitener.notes_[0]
    assert "43 directions" in whitener.notes_[1]


@pytest.mark.parametrize("n_large", [0, 1, 5, 130])
def test_whitening_is_exact_in_any_units(n_large):
    units = np.full(130, 1e-8)
    units[:n_large] = np.logspace(8, -8, n_large)
    X = wide()[0] * units
    whitener = Whitener().fit(X)
    white = whitener.transform(X)
    assert_allclose(white.T @ white / len(X), np.diag(np.arange(130) < 44), atol=1e-9)
    assert_allclose(whitener.inverse_transform(white) / units, X / units, atol=1e-9)
    assert np.all(np.diff(whitener.explained_variance_) <= 0)


@pytest.mark.parametrize("method", ["pca", "zca"])
@pytest.mark.parametrize("n_components", [None, 10])
def test_whitening_is_that_of_repeated_rows(method, n_components):
    X = wide()[0]
    few = Whitener(n_components, method).fit(X)
    many = Whitener(n_components, method).fit(np.tile(X, (3, 1)))
    # The covariance of the repeated rows gets a ridge of 1e-6.
    assert_allclose(few.transform(X), many.transform(X), atol=1e-4)
    assert_allclose(few.explained_variance_, many.explained_variance_, rtol=1e-4)
