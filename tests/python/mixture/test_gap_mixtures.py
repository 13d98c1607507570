"""EM for mixtures when rows have gaps."""

import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.base import clone

import patrec.dask
from patrec import BayesianGaussianMixture, GaussianMixture, GaussianMixtureClassifier, MixturePrior
from support.gaps import (
    blanked,
    conditionals,
    correlated,
    damped,
    em_step,
    joint_scores,
    matrices,
    mixture_scores,
)
from support.mixtures import COVARIANCE_TYPES

each_type = pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)


def parameters(model):
    return model.weights_, model.means_, matrices(model)


@each_type
@pytest.mark.parametrize(("n_rows", "d"), [(300, 2), (300, 5), (300, 19), (700, 19)])
def test_a_step_is_the_textbook_step(covariance_type, n_rows, d):
    X, _ = correlated(n_rows, d, apart=1)
    model = GaussianMixture(3, covariance_type=covariance_type, tol=1e9, warm_start=True, random_state=0).fit(
        X
    )
    rows, weights, before = blanked(X), np.linspace(0.5, 2, len(X)), parameters(model)
    rows[200:] = X[200:]
    rows[200:280, ::2] = np.nan
    shares = softmax(joint_scores(rows, *before), axis=1) * weights[:, None]
    means, covariances = em_step(rows, shares, *before[1:], covariance_type)
    if covariance_type == "full" and n_rows < 3 * 8 * d:
        covariances = [damped(*each) for each in zip(covariances, before[2], shares.sum(axis=0), strict=True)]
    model.fit(rows, sample_weight=weights)
    assert_allclose(
        model.log_likelihood_history_, [np.average(mixture_scores(rows, *before), weights=weights)]
    )
    assert_allclose(model.weights_, shares.sum(axis=0) / weights.sum())
    assert_allclose(model.means_, means, atol=1e-11)
    assert_allclose(matrices(model), covariances, atol=1e-11)


@each_type
@pytest.mark.parametrize("tol", [None, 1e-9])
def test_the_observed_likelihood_never_falls(covariance_type, tol):
    X = blanked(correlated(900, apart=1)[0])
    model = GaussianMixture(3, covariance_type=covariance_type, tol=tol, init_params="kmeans", random_state=0)
    history = model.fit(X).log_likelihood_history_
    assert len(history) > 5
    assert np.diff(history).min() > -1e-12
    assert_allclose(history[-1], mixture_scores(X, *parameters(model)).mean(), atol=1e-5)


@pytest.mark.parametrize("covariance_type", ["full", "tied"])
def test_the_variational_bound_never_falls(covariance_type):
    X = blanked(correlated(900, apart=1)[0])
    model = BayesianGaussianMixture(
        n_components=3, covariance_type=covariance_type, tol=1e-6, init_params="kmeans", random_state=0
    )
    assert np.diff(model.fit(X).lower_bounds_).min() > -1e-8


@pytest.mark.parametrize(
    "model",
    [
        GaussianMixture(2),
        GaussianMixture(2, prior=MixturePrior()),
        GaussianMixture("auto", max_components=3),
        BayesianGaussianMixture(n_components=2),
        *[GaussianMixture(2, init_params=name) for name in ("kmeans", "k-means++", "random_from_data")],
    ],
    ids=repr,
)
def test_em_recovers_what_mean_imputation_loses(model):
    means, covariances = np.array([[0, 0, 0], [4, 5, 3]]), [0.3 * np.eye(3) + 0.7, np.diag([1, 0.5, 1.5])]
    X = blanked(GaussianMixture.from_parameters([0.6, 0.4], means, covariances).sample(10000, 0)[0])
    order = np.argsort(-model.set_params(random_state=0).fit(X).weights_)
    assert_allclose(model.weights_[order], [0.6, 0.4], atol=0.02)
    assert_allclose(model.means_[order], means, atol=0.07)
    assert_allclose(model.covariances_[order], covariances, atol=0.1)
    filled = GaussianMixture(2, random_state=0).fit(np.where(np.isnan(X), np.nanmean(X, axis=0), X))
    assert np.abs(filled.covariances_[np.argsort(-filled.weights_)] - covariances).max() > 0.5


def test_adaptation_counts_a_gap_by_its_conditional_mean():
    X, _ = correlated()
    background, rows = GaussianMixture(3, random_state=0).fit(X), blanked(X[:40] + 0.5)
    shares, adapted = background.predict_proba(rows), background.adapt(rows, relevance=4)
    for k, mean in enumerate(background.means_):
        completed = conditionals(rows, mean, background.covariances_[k])[0]
        assert_allclose(adapted.means_[k], (4 * mean + shares[:, k] @ completed) / (4 + shares[:, k].sum()))


@each_type
def test_stepwise_em_approaches_the_batch_fit(covariance_type):
    X = blanked(correlated(12000)[0])
    model = GaussianMixture(3, covariance_type=covariance_type, random_state=0)
    best = clone(model).fit(X).score(X)
    for batch in np.split(X, 40):
        model.partial_fit(batch)
    assert model.score(X) > best - 0.01


@each_type
def test_dask_gives_the_fit_in_memory(covariance_type):
    X, y = correlated()
    means, X = np.array([X[y == k].mean(axis=0) for k in range(3)]), blanked(X)
    X[:70, 0] = np.nan
    model = GaussianMixture(3, covariance_type=covariance_type, means_init=means, tol=1e-4)
    in_parts = patrec.dask.fit(clone(model), da.from_array(X, chunks=(70, 5)))
    assert_allclose(in_parts.covariances_, model.fit(X).covariances_, atol=1e-9)


def test_a_column_with_nothing_observed_is_named():
    X, _ = correlated()
    X[:, 3] = np.nan
    with pytest.raises(ValueError, match="column 3 of X is NaN in every row"):
        GaussianMixture(2).fit(X)
    with pytest.raises(ValueError, match="column 3 of X is NaN in every row"):
        patrec.dask.fit(GaussianMixture(2), da.from_array(X, chunks=(70, 5)))


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag"])
def test_a_column_that_one_class_lacks_gets_the_pooled_estimate(covariance_type):
    X, y = correlated(600)
    X[y == 1, 2] = np.nan
    model = GaussianMixtureClassifier(n_components=2, covariance_type=covariance_type, random_state=0).fit(
        X, y
    )
    assert_allclose(model.densities_[1].means_[:, 2], np.nanmean(X[:, 2]))
    assert_allclose(matrices(model.densities_[1])[:, 2, 2], np.nanvar(X[:, 2]))
    assert_allclose(model.predict_proba(np.full((1, 5), np.nan))[0], model.priors_)


def test_a_step_with_many_components_is_the_textbook_step():
    """So many that their completed rows are not kept from scoring."""
    X, _ = correlated(200, 3, apart=1)
    rows, count = blanked(X), 180
    start = {"weights_init": np.full(count, 1 / count), "means_init": X[:count], "precisions_init": np.eye(3)}
    model = GaussianMixture(count, covariance_type="tied", tol=0, max_iter=1, **start)
    with pytest.warns(patrec.ConvergenceWarning):
        model.fit(rows[:30], sample_weight=np.full(30, 1000))
    before = X[:count], np.tile(np.eye(3), (count, 1, 1))
    shares = softmax(joint_scores(rows[:30], start["weights_init"], *before), axis=1)
    assert_allclose(matrices(model), em_step(rows[:30], shares, *before, "tied")[1], atol=1e-11)
