"""Choice by BIC, published fits, and the classifier."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

from patrec import GaussianMixture, GaussianMixtureClassifier
from support.data import frame
from support.mixtures import agreement, clusters, log_density


@pytest.mark.parametrize("seed", range(10))
def test_defaults_reach_the_published_maxima(seed):
    faithful, galaxies = frame("faithful"), frame("galaxies") / 1000

    def log_likelihood(X, n_components, covariance_type):
        model = GaussianMixture(n_components, covariance_type=covariance_type, random_state=seed)
        return model.fit(X).score(X) * len(X)

    assert log_likelihood(faithful, 3, "tied") >= -1126.33
    assert log_likelihood(faithful, 2, "full") == pytest.approx(-1130.264, abs=1e-3)
    assert log_likelihood(galaxies, 3, "full") == pytest.approx(-203.179, abs=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_bic_finds_three_tied_components_in_old_faithful(seed):
    model = GaussianMixture("auto", covariance_type="auto", random_state=seed).fit(frame("faithful"))
    assert (model.n_components_, model.covariance_type_) == (3, "tied")


def test_the_table_lists_every_candidate_and_survives_pickling():
    X, _ = clusters(900, spread=5)
    model = GaussianMixture("auto", covariance_type="auto", max_components=4, random_state=0).fit(X)
    table = pickle.loads(pickle.dumps(model)).candidates_
    assert len({(row["n_components"], row["covariance_type"]) for row in table}) == 4 * 14
    best = min(table, key=lambda row: row["bic"])
    assert (best["n_components"], best["covariance_type"]) == (3, "full")
    assert best["n_parameters"] == 2 + 3 * 3 + 3 * 6
    assert_allclose([best["bic"], best["log_likelihood"]], [model.bic(X), log_density(model, X).sum()])


@pytest.mark.parametrize("reg_covar", [None, 1e-6])
def test_a_candidate_that_collapses_onto_repeated_rows_does_not_win(reg_covar):
    X = np.vstack([np.random.default_rng(0).normal(size=(300, 2)), np.full((12, 2), 3.0)])
    model = GaussianMixture("auto", max_components=4, reg_covar=reg_covar, random_state=0).fit(X)
    assert min(model.candidates_, key=lambda row: row["bic"])["collapsed"]
    assert np.linalg.eigvalsh(model.covariances_).min() > 0.01


def test_choosing_the_largest_candidate_is_noted():
    model = GaussianMixture("auto", max_components=2, random_state=0).fit(clusters(spread=5)[0])
    assert "max_components" in model.notes_[0]


def two_classes():
    first, second = clusters(600, 2, 3, spread=6, seed=1)[0], clusters(300, 2, 1, seed=2)[0]
    return np.vstack([first, second]), np.repeat(["many", "one"], [600, 300])


def test_the_classifier_applies_bayes_rule_to_a_mixture_for_each_class():
    X, y = two_classes()
    model = GaussianMixtureClassifier(3, priors=[0.2, 0.8], random_state=0).fit(X, y)
    alone = [GaussianMixture(3, random_state=0).fit(X[y == label]) for label in model.classes_]
    joint = np.column_stack([log_density(density, X) for density in alone]) + np.log([0.2, 0.8])
    assert_allclose(model.predict_proba(X), softmax(joint, axis=1), atol=1e-9)


def test_the_classifier_chooses_for_each_class():
    model = GaussianMixtureClassifier("auto", max_components=5, random_state=0).fit(*two_classes())
    assert [density.n_components_ for density in model.densities_] == [3, 1]


def test_a_rare_class_gets_fewer_components():
    X, y = two_classes()
    model = GaussianMixtureClassifier(3, random_state=0).fit(X[:602], y[:602])
    assert [density.n_components_ for density in model.densities_] == [3, 2]
    assert any("'one' has rows for only 2" in note for note in model.notes_)


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_bic_does_not_shatter_small_classes(load):
    X, y = load(return_X_y=True)
    model = GaussianMixtureClassifier("auto", covariance_type="auto", random_state=0).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.93


@pytest.mark.filterwarnings("ignore:.*variance floor")
def test_bic_by_hand_is_not_misled_by_rounded_values():
    X = load_iris().data
    for seed in range(1, 5):
        assert np.argmin([GaussianMixture(k, random_state=seed).fit(X).bic(X) for k in range(1, 8)]) == 1


@pytest.mark.parametrize("criterion", ["bic", "aic"])
def test_a_criterion_that_rests_on_the_variance_floor_warns(criterion):
    X = np.random.default_rng(0).normal(size=(100, 2))
    X[::2, 0] = 20
    with pytest.warns(UserWarning, match=f"this {criterion} owes much to the variance floor"):
        getattr(GaussianMixture(2, random_state=0).fit(X), criterion)(X)


@pytest.mark.filterwarnings("ignore:.*variance floor")
def test_a_candidate_says_whether_its_bic_was_adjusted():
    X, _ = clusters(spread=8)
    for rows, adjusted in (
        (X, False),
        (np.column_stack([X, GaussianMixture(3, random_state=0).fit_predict(X) == 0]), True),
    ):
        model = GaussianMixture("auto", max_components=3, random_state=0).fit(rows)
        chosen = model.candidates_[model.n_components_ - 1]
        assert (chosen["adjusted"], chosen["n_parameters"]) == (adjusted, model.n_parameters_)
        assert np.isclose(chosen["bic"], model.bic(rows)) != adjusted


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("n_components", [2, "auto"])
def test_a_cluster_that_lies_apart_may_hold_one_value(n_components, seed):
    X, y = np.random.default_rng(seed).normal(size=(400, 6)), np.arange(400) % 2
    X[:, 0] = y * (6 + X[:, 0])
    model = GaussianMixture(n_components, covariance_type="diag", max_components=4, random_state=seed)
    assert agreement(model.fit_predict(X), y) == 1


def test_a_sphere_that_is_flat_in_one_column_gains_nothing_from_the_floor():
    X = np.random.default_rng(0).normal(size=(200, 3))
    X[:, 0] = np.arange(200) % 2 * (20 + X[:, 0])
    model = GaussianMixture("auto", covariance_type="spherical", max_components=2, random_state=0).fit(X)
    assert_allclose(model.candidates_[1]["bic"], model.bic(X))


def test_reg_covar_keeps_blank_pixels_from_deciding_the_clusters():
    X, y = load_digits(return_X_y=True)
    model = GaussianMixture(10, covariance_type="diag", reg_covar=1, random_state=0)
    assert adjusted_rand_score(y, model.fit_predict(X)) > 0.55
