"""The EM steps, against scikit-learn and direct formulas."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import mixture as peer
from sklearn.datasets import load_iris

from patrec import BayesianGaussianMixture, GaussianMixture, MixturePrior
from support.mixtures import COVARIANCE_TYPES, clusters, log_density, matrices, start_at

each_type = pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)


@each_type
@pytest.mark.parametrize("n_features", [1, 2, 3, 4, 5, 7, 10, 16, 21, 29])
def test_explicit_arguments_give_scikit_learns_numbers(covariance_type, n_features):
    X, centres = clusters(501, n_features, spread=3 / n_features**0.5)
    arguments = start_at(centres, covariance_type) | {"tol": 1e-3, "reg_covar": 1e-4, "max_iter": 100}
    ours, theirs = GaussianMixture(**arguments).fit(X), peer.GaussianMixture(**arguments).fit(X)
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
    for name in [
        "weights",
        "means",
        "covariances",
        "precisions",
        "precisions_cholesky",
        "lower_bounds",
        "lower_bound",
    ]:
        assert_allclose(getattr(ours, f"{name}_"), getattr(theirs, f"{name}_"), rtol=1e-9, atol=1e-11)
    for method in ["score_samples", "score", "predict_proba", "predict", "bic", "aic"]:
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), rtol=1e-9)


@pytest.mark.filterwarnings("ignore:.*not converge")
def test_warm_start_goes_on_as_scikit_learns_does():
    X, centres = clusters()
    arguments = start_at(centres, "full") | {
        "tol": 1e-4,
        "reg_covar": 1e-6,
        "max_iter": 2,
        "warm_start": True,
    }
    ours, theirs = GaussianMixture(**arguments), peer.GaussianMixture(**arguments)
    for max_iter in [2, 1, 100, 100]:
        ours.set_params(max_iter=max_iter).fit(X)
        theirs.set_params(max_iter=max_iter).fit(X)
        assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
        assert_allclose(ours.means_, theirs.means_, rtol=1e-10)
    with pytest.raises(ValueError, match="expecting 3 features"):
        ours.fit(X[:, :2])


def test_spherical_em_recovers_the_textbook_mixture_without_the_likelihood_falling():
    rng = np.random.default_rng(0)
    X = np.repeat([[1.0, 1.0], [2.0, 2.0]], [16000, 4000], axis=0) + 0.1**0.5 * rng.normal(size=(20000, 2))
    start = start_at([[1.37, 1.20], [1.81, 1.62]], "spherical", variance=0.44)
    for tol in [1e-12, None]:
        model = GaussianMixture(**start, reg_covar=0, tol=tol).fit(X)
        assert_allclose(model.weights_, [0.8, 0.2], atol=0.01)
        assert_allclose(model.means_, [[1, 1], [2, 2]], atol=0.03)
        assert_allclose(model.covariances_, 0.1, atol=0.006)
        assert np.diff(model.log_likelihood_history_).min() > -1e-13


@each_type
def test_acceleration_reaches_plain_ems_maximum_in_fewer_steps(covariance_type):
    X = np.random.default_rng(0).normal(np.repeat([[0, 0], [2, 0]], [1500, 500], axis=0))
    start = start_at([[-1, 0], [1, 0]], covariance_type)
    plain = GaussianMixture(**start, tol=1e-11, max_iter=20000).fit(X)
    quick = GaussianMixture(**start).fit(X)
    assert quick.score(X) > plain.score(X) - 1e-5
    assert quick.n_iter_ < plain.n_iter_ / 2
    assert np.diff(quick.lower_bounds_).min() > -1e-13


@pytest.mark.parametrize("seed", range(12))
def test_the_default_rule_does_not_stop_early_on_overlapping_components(seed):
    rng = np.random.default_rng(seed)
    X = np.concatenate([rng.normal(0, 1, 1500), rng.normal(2.5, 1, 500)])[:, None]
    converged = GaussianMixture(**start_at([[0.0], [2.5]], "full"), tol=1e-13, max_iter=50000).fit(X)
    assert abs(GaussianMixture(2, random_state=seed).fit(X).weights_.min() - converged.weights_.min()) < 0.01


def test_spare_components_stop_once_they_gain_only_what_chance_would():
    rng = np.random.default_rng(0)
    X, new = rng.normal(size=(2, 5000, 8))
    model = GaussianMixture(5, random_state=0).fit(X)
    assert model.converged_
    assert model.n_iter_ < 200
    start = {"weights_init": model.weights_, "means_init": model.means_, "precisions_init": model.precisions_}
    further = GaussianMixture(5, tol=1e-7, max_iter=5000, **start).fit(X)
    assert model.score(new) > further.score(new) - 0.002


def test_stopping_at_max_iter_warns():
    X, centres = clusters()
    with pytest.warns(UserWarning, match="max_iter = 2"):
        model = GaussianMixture(**start_at(centres, "full"), max_iter=2).fit(X)
    assert (model.n_iter_, model.converged_) == (2, False)


@each_type
def test_weights_act_as_repeated_rows(covariance_type):
    X, centres = clusters(n_features=5)
    counts = np.random.default_rng(1).integers(0, 4, len(X))
    repeated = np.repeat(X, counts, axis=0)
    one = GaussianMixture(**start_at(centres, covariance_type)).fit(X, sample_weight=counts)
    other = GaussianMixture(**start_at(centres, covariance_type)).fit(repeated)
    assert_allclose(one.covariances_, other.covariances_, atol=1e-9)
    assert_allclose(one.bic(X, sample_weight=counts), other.bic(repeated))


@each_type
def test_far_rows_get_the_direct_log_sum(covariance_type):
    X, _ = clusters()
    model = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(X)
    assert_allclose(model.score_samples(1e4 * X), log_density(model, 1e4 * X), rtol=1e-12)
    assert_allclose(model.predict_proba(1e200 * X).sum(axis=1), 1)
    assert_array_equal(model.fit_predict(X), model.predict_proba(X).argmax(axis=1))


@each_type
def test_samples_follow_their_components(covariance_type):
    model = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(clusters()[0])
    rows, components = model.sample(60000)
    assert_allclose(np.bincount(components) / len(rows), model.weights_, atol=0.01)
    for k, covariance in enumerate(matrices(model)):
        assert_allclose(rows[components == k].mean(axis=0), model.means_[k], atol=0.05)
        assert_allclose(np.cov(rows[components == k].T), covariance, atol=0.1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n_components": 0}, "n_components"),
        ({"n_components": "many"}, "n_components must be an integer or 'auto'"),
        ({"n_components": 500}, "n_samples = 400"),
        ({"covariance_type": "round"}, "covariance_type.*spherical"),
        ({"tol": -1}, "tol"),
        ({"reg_covar": np.nan}, "reg_covar"),
        ({"n_init": 0}, "n_init"),
        ({"init_params": "guess"}, "init_params.*kmeans"),
        ({"weights_init": [0.5, 0.6]}, "weights_init must add up to 1"),
        ({"weights_init": [1.5, -0.5]}, "weights_init must not be negative"),
        ({"means_init": np.zeros((3, 3))}, "means_init must have one row"),
        ({"means_init": np.zeros((2, 4))}, "means_init must have one column"),
        ({"precisions_init": np.ones((2, 3))}, r"precisions_init must have shape \(2, 3, 3\)"),
        ({"precisions_init": np.ones((2, 3, 3))}, "precisions_init must be symmetric and positive definite"),
        ({"fixed": "means"}, "give means_init"),
        ({"fixed": {"variances"}}, "fixed may name"),
        ({"fixed": {"means": [2]}, "means_init": np.eye(2, 3)}, "component 2"),
        ({"prior": 3}, "prior must be"),
        ({"prior": {"mean": [0, 0, 0]}}, "prior must be"),
        ({"n_components": "auto", "means_init": np.eye(2, 3)}, "not 'auto'"),
    ],
)
def test_impossible_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**{"n_components": 2} | arguments).fit(clusters()[0])


@pytest.mark.parametrize(
    ("covariance_type", "variances"),
    [(name, [4, 4]) for name in ("full", "diag", "spherical")] + [("tied", 4)],
)
def test_one_column_takes_plain_numbers(covariance_type, variances):
    model = GaussianMixture.from_parameters([0.5, 0.5], [0, 3], variances, covariance_type)
    assert_allclose(model.score_samples([[1.5]]), -np.log(8 * np.pi) / 2 - 1.5**2 / 8)


def test_a_ridge_does_not_come_and_go():
    X = load_iris().data
    fits = [
        GaussianMixture(12, init_params="k-means++", reg_covar=0, random_state=seed).fit(X)
        for seed in range(12)
    ]
    assert all(model.converged_ for model in fits)
    assert any("singular" in note for model in fits for note in model.notes_)


def test_frames_are_matched_by_name():
    X, centres = clusters()
    frame, means = pd.DataFrame(X, columns=list("abc")), pd.DataFrame(centres, columns=list("abc"))
    turned = list("cab")
    model = GaussianMixture(3, means_init=means[turned], fixed="means").fit(frame)
    assert_allclose(model.partial_fit(frame).means_, centres)
    assert_allclose(model.impute(frame[turned]), frame[turned])
    prior = MixturePrior(mean=means.iloc[0][turned], mean_precision=1e12)
    assert_allclose(GaussianMixture(prior=prior).fit(frame).means_, centres[:1])
    bayesian = BayesianGaussianMixture(mean_prior=prior.mean, covariance_prior=frame[turned].cov()).fit(frame)
    assert_allclose(bayesian.mean_prior_, centres[0])
    assert_allclose(bayesian.covariance_prior_, frame.cov())
    with pytest.raises(ValueError, match="means_init is labelled"):
        model.set_params(means_init=means.add_prefix("x")).fit(frame)
