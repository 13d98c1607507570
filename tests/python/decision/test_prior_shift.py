"""Priors change without a refit, and can be estimated from unlabelled rows."""

import numpy as np
import pytest
from scipy import optimize, stats

import patrec
from decision.sources import CLASSIFIERS, Source, each

SHARES = (0.8, 0.15, 0.05)
LAWS = {
    name: patrec.Gaussian.from_parameters([mean], [[1.0]]) for name, mean in [("well", 0.0), ("ill", 2.0)]
}


@each()
def test_estimated_priors_are_the_shares_and_lower_the_error(name):
    model = CLASSIFIERS[name]().fit(*Source(name).draw(600))
    new, truth = Source(name, shares=SHARES).draw(2000, seed=1)
    priors = model.estimate_priors(new)
    np.testing.assert_allclose(priors, SHARES, atol=0.1)
    assert np.mean(model.decide(new, priors=priors).label == truth) > np.mean(
        model.decide(new).label == truth
    )


def test_the_estimate_is_the_likeliest_share():
    x = np.random.default_rng(0).normal(size=3000) + 2 * (np.arange(3000) < 600)
    ill, well = stats.norm.pdf(x, 2), stats.norm.pdf(x)
    share = optimize.brentq(lambda p: np.sum((ill - well) / (p * ill + (1 - p) * well)), 0.01, 0.99)
    found = patrec.BayesClassifier.from_densities(LAWS).estimate_priors(x[:, None])
    np.testing.assert_allclose(found, [share, 1 - share], atol=2e-3)


@each()
def test_priors_multiply_the_posteriors_however_they_are_given(name):
    (X, y), make = Source(name).draw(90), CLASSIFIERS[name]
    model = make().fit(X, y)
    expected = model.decide(X).posterior * SHARES
    expected /= expected.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(model.decide(X, priors=SHARES).posterior, expected, atol=1e-9)
    np.testing.assert_allclose(model.set_params(priors=SHARES).decide(X).posterior, expected, atol=1e-9)
    np.testing.assert_allclose(make(priors=SHARES).fit(X, y).decide(X).posterior, expected, atol=1e-9)


def test_new_priors_reach_predict_at_once():
    model = patrec.LinearDiscriminantAnalysis().fit([[0.0], [1], [2], [3]], [0, 0, 1, 1])
    assert model.predict([[1.6]])[0] == 1
    assert model.set_params(priors=[0.99, 0.01]).predict([[1.6]])[0] == 0


@pytest.mark.parametrize("terms", [{"priors": [0.99, 0.01]}, {"loss": [[0, 1], [9, 0]]}])
def test_a_list_that_could_follow_two_orders_is_refused(terms):
    with pytest.raises(ValueError, match="key it by label"):
        patrec.BayesClassifier.from_densities(LAWS, **terms)
