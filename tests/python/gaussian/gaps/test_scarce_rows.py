"""The remedies for too few rows that observe columns together."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris, load_wine

import patrec.dask
from patrec import Gaussian, GaussianMixture, GaussianMixtureClassifier
from support.gaps import blanked, correlated, damped, em_step, imputed
from support.mixtures import COVARIANCE_TYPES


def is_damped(model):
    return any("damped" in note for note in model.notes_)


@pytest.mark.parametrize(
    ("load", "covariance_type"),
    [(load, name) for load in (load_breast_cancer, load_wine) for name in ("full", "tied")]
    + [(load_iris, "full")],
)
def test_scarce_rows_with_gaps_do_no_worse_than_filling_with_means(load, covariance_type):
    X, y = load(return_X_y=True)
    model = GaussianMixtureClassifier(2, covariance_type=covariance_type, random_state=0)
    lead = 0
    for seed in range(3):
        gapped = blanked(X[::2], 0.3, seed)
        filled = np.where(np.isnan(gapped), np.nanmean(gapped, axis=0), gapped)
        lead -= np.sum(model.fit(filled, y[::2]).predict(X[1::2]) == y[1::2])
        lead += np.sum(model.fit(gapped, y[::2]).predict(X[1::2]) == y[1::2])
        assert is_damped(model)
    assert lead >= 0


@pytest.mark.parametrize("scale", [1, 1e-6])
def test_damping_is_as_the_manual_says_however_small_the_weights(scale):
    X = blanked(correlated(30, 12, 1)[0])
    model = GaussianMixture(tol=1e-13).fit(X, sample_weight=np.full(30, scale))
    _, (stepped,) = em_step(X, np.ones((30, 1)), model.means_, model.covariances_)
    assert_allclose(model.covariances_[0], damped(stepped, model.covariances_[0], 30), atol=1e-8)
    single = Gaussian().fit(X, sample_weight=np.full(30, scale))
    assert_allclose(single.covariance_, model.covariances_[0], atol=1e-3)


def test_dask_damps_as_a_fit_in_memory_does():
    X, y = correlated(60, 10, 2)
    means, X = np.array([X[y == k].mean(axis=0) for k in range(2)]), blanked(X)
    model = GaussianMixture(2, means_init=means, tol=1e-6)
    in_parts = patrec.dask.fit(clone(model), da.from_array(X, chunks=(7, 10)))
    assert is_damped(in_parts)
    assert_allclose(in_parts.covariances_, model.fit(X).covariances_, atol=1e-9)


def test_a_small_cluster_does_not_have_the_others_damped():
    X, _ = correlated(2000, 4, 1)
    small = 50 + correlated(8, 4, 1, seed=1)[0]
    small[np.arange(8), np.arange(8) % 4] = np.nan
    X = blanked(X, 0.1)
    model = GaussianMixture(2, means_init=[[0] * 4, [50] * 4], tol=1e-12).fit(np.vstack([X, small]))
    assert is_damped(model)
    assert_allclose(model.covariances_[0], GaussianMixture(tol=1e-12).fit(X).covariances_[0], atol=1e-5)


@pytest.mark.parametrize("seen", [1, 4, 6])
@pytest.mark.parametrize(
    "model",
    [
        *[
            GaussianMixtureClassifier(2, covariance_type=name, random_state=0)
            for name in COVARIANCE_TYPES[:3]
        ],
        patrec.QuadraticDiscriminantAnalysis(),
    ],
    ids=repr,
)
def test_a_column_that_one_class_hardly_observes_costs_little(model, seen):
    X, y = correlated(900)
    whole = model.fit(X, y).score(X, y)
    gapped = X.copy()
    gapped[np.flatnonzero(y == 1)[seen:], 2] = np.nan
    assert model.fit(gapped, y).score(X, y) > whole - 0.03


def three_factors(n_rows, d, noise):
    """Training rows, 500 more, and the true covariance."""
    rng = np.random.default_rng(0)
    loadings = rng.normal(size=(3, d))
    X = rng.normal(size=(n_rows + 500, 3)) @ loadings + noise * rng.normal(size=(n_rows + 500, d))
    return X[:n_rows], X[n_rows:], loadings.T @ loadings + noise**2 * np.eye(d)


@pytest.mark.parametrize("estimator", [Gaussian, GaussianMixture])
@pytest.mark.parametrize("n_rows", [300, 2000])
def test_close_correlations_that_many_rows_show_survive_damping(estimator, n_rows):
    X, held_out, covariance = three_factors(n_rows, 20, 0.003)
    model = estimator().fit(blanked(X))
    assert is_damped(model)
    assert model.score(held_out) > Gaussian.from_parameters(np.zeros(20), covariance).score(held_out) - 1.5


def test_a_table_that_is_mostly_gaps_keeps_its_correlations():
    X, held_out, covariance = three_factors(200, 40, 0.3)
    queries = blanked(held_out, 0.75, 1)
    best = imputed(queries, [1], np.zeros((1, 40)), [covariance])
    found = Gaussian().fit(blanked(X, 0.75)).impute(queries)
    assert np.std(found - held_out) < 1.5 * np.std(best - held_out)


@pytest.mark.parametrize("covariance_type", ["full", "tied"])
@pytest.mark.parametrize("seed", range(3))
def test_remedies_take_weights_as_repeated_rows_in_any_units(covariance_type, seed):
    X, y = correlated(30, 10, 2, seed)
    means, X = np.array([X[y == k].mean(axis=0) for k in range(2)]), blanked(X, seed=seed)
    X[6:, 0] = np.nan
    counts, units = 1 + np.arange(30) % 3, np.logspace(-8, 8, 10)
    options = {"n_components": 2, "covariance_type": covariance_type, "tol": 1e-6}
    repeated = GaussianMixture(means_init=means, **options).fit(np.repeat(X, counts, axis=0))
    weighted = GaussianMixture(means_init=means * units, **options).fit(X * units, sample_weight=counts)
    assert is_damped(weighted)
    assert_allclose(weighted.covariances_ / np.outer(units, units), repeated.covariances_, atol=1e-8)


def test_extrapolation_does_not_keep_damped_steps_from_settling():
    X, y = load_iris(return_X_y=True)
    model = GaussianMixtureClassifier(2, random_state=0).fit(blanked(X[::2], 0.3, 2), y[::2])
    assert all(density.converged_ for density in model.densities_)
