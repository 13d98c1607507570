"""Mixtures of any density."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.special import logsumexp, softmax
from sklearn.metrics import adjusted_rand_score

import patrec
from patrec import (
    Bernoulli,
    Categorical,
    Gaussian,
    GaussianMixture,
    Independent,
    Mixture,
    Multinomial,
    Poisson,
)
from support.mixtures import agreement, clusters
from support.own_density import OwnNormal
from support.promises import stored_twins
from support.weighted_density import OwnLaplace

RATES = np.array([[1.0, 6, 2], [5, 1, 3]])


def counts(n_rows=3000):
    rng = np.random.default_rng(0)
    y = (rng.random(n_rows) < 0.3).astype(int)
    return rng.poisson(RATES[y]).astype(float), y


def poisson_joint(X, weights, rates):
    return np.log(weights) + np.nansum(stats.poisson.logpmf(X[:, None], rates), axis=2)


def poissons(weights, rates):
    return Mixture.from_parameters(weights, [Poisson.from_parameters(own) for own in rates])


def rates_of(model):
    return np.array([one.rates_ for one in model.components_])


def test_scores_equal_a_direct_sum():
    X, _ = counts(500)
    X[::7, 1] = np.nan
    model, joint = poissons([0.7, 0.3], RATES), poisson_joint(X, [0.7, 0.3], RATES)
    assert_allclose(model.score_samples(X), logsumexp(joint, axis=1))
    assert_allclose(model.predict_proba(X), softmax(joint, axis=1), atol=1e-14)
    assert_array_equal(model.predict(X), joint.argmax(axis=1))
    assert_allclose(model.bic(X), 7 * np.log(500) - 2 * logsumexp(joint, axis=1).sum())


@pytest.mark.filterwarnings("ignore:.*did not converge")
def test_steps_equal_em_by_hand_with_gaps_and_weights():
    X, _ = counts(500)
    X[::5, 0] = np.nan
    times = np.random.default_rng(1).uniform(0, 3, len(X))
    weights, rates = np.array([0.5, 0.5]), RATES + 1
    model = (
        poissons(weights, rates).set_params(warm_start=True, tol=0, max_iter=4).fit(X, sample_weight=times)
    )
    for _ in range(4):
        shares = softmax(poisson_joint(X, weights, rates), axis=1) * times[:, None]
        weights, rates = (
            shares.sum(axis=0) / times.sum(),
            shares.T @ np.nan_to_num(X) / (shares.T @ ~np.isnan(X)),
        )
    assert_allclose(model.weights_, weights)
    assert_allclose(rates_of(model), rates)


def test_a_warm_start_follows_a_changed_density():
    X, _ = counts(300)
    model = poissons([1.0], RATES[:1]).set_params(warm_start=True, density=Poisson(alpha=100)).fit(X)
    assert_allclose(rates_of(model)[0], (X.sum(axis=0) + 100) / 300)


def test_acceleration_reaches_the_same_maximum_in_fewer_steps():
    X, _ = poissons([0.5, 0.5], [[3.0], [5.0]]).sample(3000, random_state=0)
    fast, plain = (
        poissons([0.3, 0.7], [[1.0], [9.0]]).set_params(warm_start=True, tol=tol, max_iter=10**5).fit(X)
        for tol in (None, 1e-10)
    )
    assert fast.score(X) > plain.score(X) - 1e-7
    assert 3 * fast.n_iter_ < plain.n_iter_
    assert np.diff(fast.log_likelihood_history_).min() > -1e-12


@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize("covariance_type", ["full", "diag", "spherical"])
def test_gaussian_components_reach_the_gaussian_mixtures_maximum(covariance_type, gaps):
    X, _ = clusters(6000, 5, spread=2)
    X[np.random.default_rng(0).random(X.shape) < gaps] = np.nan
    expected = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(X)
    # No shrinkage at all would take the fused route.
    for density in (Gaussian(covariance_type), Gaussian(covariance_type, shrinkage=1e-12)):
        model = Mixture(density, 3, n_init=2, random_state=0).fit(X)
        assert model.score(X) == pytest.approx(expected.score(X), abs=1e-5)
        assert model.n_parameters_ == expected.n_parameters_


def test_latent_classes_of_a_mixed_table_are_found_counted_and_sampled():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=900)
    table = pd.DataFrame(
        {
            "plan": np.array(["basic", "plus", "gold"])[
                np.where(rng.random(900) < 0.9, y, rng.integers(3, size=900))
            ],
            "age": rng.normal(30 + 15 * y, 4),
            "calls": rng.poisson(np.array([1, 9, 4])[y]),
        }
    ).mask(rng.random((900, 3)) < 0.03)
    density = Independent([(Categorical(), "plan"), (Gaussian(), "age"), (Poisson(), "calls")])
    model = Mixture(density, "auto", max_components=4, random_state=0).fit(table)
    assert (model.n_components_, model.n_parameters_) == (3, 2 + 3 * 5)
    assert model.candidates_[2]["bic"] == pytest.approx(model.bic(table), abs=0.1)
    assert adjusted_rand_score(y, model.predict(table)) > 0.9
    assert set(model.sample(200)[0][:, 0]) == {"basic", "plus", "gold"}
    joint = np.log(model.weights_) + np.column_stack([one.score_samples(table) for one in model.components_])
    for twin in (model, *stored_twins(model)):
        assert_allclose(twin.score_samples(table.iloc[:, ::-1]), logsumexp(joint, axis=1), atol=1e-12)


def test_unsmoothed_latent_classes_are_at_least_as_likely_as_the_truth():
    chances = np.random.default_rng(0).uniform(0.1, 0.9, (3, 8))
    truth = Mixture.from_parameters([0.5, 0.3, 0.2], [Bernoulli.from_parameters(own) for own in chances])
    X, members = truth.sample(2000, random_state=0)
    assert_allclose(X[members == 1].mean(axis=0), chances[1], atol=0.06)
    assert Mixture(Bernoulli(alpha=0), 3, random_state=0).fit(X).score(X) > truth.score(X)


def test_sparse_documents_fall_into_their_topics():
    rng = np.random.default_rng(0)
    y = np.arange(400) % 4
    words = sparse.csc_array(rng.multinomial(30, rng.dirichlet(np.full(300, 0.1), 4)[y]))
    assert (
        adjusted_rand_score(y, Mixture(Multinomial(alpha=0.1), 4, random_state=0).fit_predict(words)) > 0.98
    )


def test_a_users_density_gets_its_size_from_held_out_rows_or_its_own_count():
    class Counted(OwnLaplace):
        n_parameters_ = 2

    y = np.arange(400) % 2
    X = np.random.default_rng(0).laplace(10 * y)[:, None]
    model = Mixture(OwnLaplace(), "auto", max_components=3, n_init=1, tol=1e-4, random_state=0).fit(X)
    assert agreement(model.predict(X), y) > 0.98
    assert (model.n_components_, "held_out_loss" in model.candidates_[0]) == (2, True)
    assert_array_equal(pickle.loads(pickle.dumps(model)).score_samples(X), model.score_samples(X))
    with pytest.raises(ValueError, match="number of parameters.*OwnLaplace"):
        model.bic(X)
    assert (model.set_params(density=Counted()).fit(X).n_components_, model.n_parameters_) == (2, 5)


def test_a_mixture_serves_in_a_classifier_and_a_detector():
    rng = np.random.default_rng(0)
    corners = rng.integers(2, size=(600, 2))
    X, y = rng.poisson(2 + 15 * corners), corners.sum(axis=1) % 2
    density = Mixture(Poisson(), 2, n_init=3, random_state=0)
    assert np.mean(patrec.BayesClassifier(density).fit(X, y).decide(X).label == y) > 0.97
    detector = patrec.OutlierDetector(density, 0.05).fit(X[y == 0])
    assert detector.predict([[2, 2], [17, 17], [2, 17]]).tolist() == [1, 1, -1]


@pytest.mark.parametrize("make", [Poisson.from_parameters, lambda mean: Gaussian.from_parameters(mean, 1.0)])
def test_a_component_without_rows_stays_finite(make):
    X, _ = counts(300)
    model = Mixture.from_parameters([0.5, 0.5], [make([3.0] * 3), make([5000.0] * 3)])
    model.set_params(warm_start=True).fit(X)
    assert "component 1 has no rows" in model.notes_
    assert_allclose(model.predict_proba(X), np.tile([1, 0], (300, 1)), atol=1e-20)
    assert np.isfinite(model.components_[1].score_samples(X)).all()


def test_a_row_that_no_component_can_produce_gets_the_weights():
    model = Mixture.from_parameters([0.2, 0.8], [Bernoulli.from_parameters([0, own]) for own in (0.1, 0.9)])
    assert model.score_samples([[1, 1]]) == -np.inf
    assert_allclose(model.predict_proba([[1, 1]]), [[0.2, 0.8]])


def test_bad_input_is_named():
    X = np.tile([[0.0], [1.0]], (200, 1))
    with pytest.raises(ValueError, match="n_components = 3 .* distinct rows; X has 2"):
        Mixture(Poisson(), 3).fit(X)
    with pytest.raises(ValueError, match="OwnNormal.fit takes no sample_weight"):
        Mixture(OwnNormal(), 2).fit(X)
    with pytest.raises(ValueError, match="model of sequences"):
        Mixture(patrec.HiddenMarkovModel(Poisson()), 2).fit(X)
    with pytest.raises(ValueError, match="weights must add up to 1"):
        poissons([0.5, 0.6], RATES)
    with pytest.raises(ValueError, match="warm_start .* 2 densities"):
        poissons([0.5, 0.5], RATES).set_params(warm_start=True, n_components=3).fit(counts(50)[0])
