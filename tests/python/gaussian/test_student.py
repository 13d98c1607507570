import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.metrics import adjusted_rand_score

import patrec
from patrec import StudentT

LOCATION, SCALE = np.array([1.0, -2, 0]), np.array([[2, 0.8, 0], [0.8, 1, -0.3], [0, -0.3, 0.5]])


def direct(X, location, scale, freedom):
    scores, observed = np.zeros(len(X)), ~np.isnan(X)
    for seen in np.unique(observed[observed.any(axis=1)], axis=0):
        rows = (observed == seen).all(axis=1)
        law = stats.multivariate_t(location[seen], scale[np.ix_(seen, seen)], freedom)
        scores[rows] = law.logpdf(X[np.ix_(rows, seen)])
    return scores


def rows(n_rows, gaps):
    X = stats.multivariate_t(LOCATION, SCALE, 3, seed=0).rvs(n_rows)
    return np.where(np.random.default_rng(1).random(X.shape) < gaps, np.nan, X)


@pytest.mark.parametrize("scale", [SCALE, np.diag(SCALE), 2.0], ids=["full", "diag", "spherical"])
def test_scores_equal_scipys_marginals(scale):
    X = np.r_[rows(200, 0), rows(200, 0.4), [[1e100, 0, 0]]]
    model = StudentT.from_parameters(LOCATION, scale, 2.5)
    assert_allclose(model.score_samples(X), direct(X, LOCATION, model.scale_, 2.5), atol=1e-12)


@pytest.mark.parametrize("gaps", [0, 0.2])
def test_no_nearby_parameters_are_likelier(gaps):
    X = rows(400, gaps)
    model = StudentT().fit(X)

    def likelihood(move):
        bend = move[3:12].reshape(3, 3)
        moved = model.location_ + move[:3], model.scale_ + bend + bend.T, model.degrees_of_freedom_ + move[12]
        return direct(X, *moved).mean()

    assert_allclose(optimize.approx_fprime(np.zeros(13), likelihood), 0, atol=1e-4)


def test_draws_follow_the_law_and_a_fit_recovers_it():
    X = StudentT.from_parameters(LOCATION, SCALE, 4).sample(20_000, random_state=0)
    assert stats.kstest(X[:, 0], stats.t(4, 1, 2**0.5).cdf).pvalue > 0.01
    model = StudentT().fit(X)
    assert model.degrees_of_freedom_ == pytest.approx(4, abs=0.2)
    assert_allclose(model.scale_, SCALE, atol=0.06)
    assert StudentT(7).fit(X).degrees_of_freedom_ == 7
    assert StudentT().fit(np.random.default_rng(0).uniform(size=(500, 2))).degrees_of_freedom_ == 1000
    assert_allclose(StudentT.from_parameters(1, 2, 4).cdf([-3, 2]), stats.t(4, 1, 2**0.5).cdf([-3, 2]))


@pytest.mark.parametrize("wild", [50, 9999, 1e9])
def test_wild_rows_move_neither_a_mixture_nor_a_classifier(wild):
    y = np.arange(600) % 3
    clean = np.random.default_rng(0).normal(size=(600, 2)) + np.outer(y, [7, 0])
    X = np.r_[wild * np.random.default_rng(1).normal(size=(9, 2)), clean[9:]]
    assert adjusted_rand_score(y, patrec.Mixture(StudentT(), 3, random_state=0).fit(X).predict(clean)) > 0.97
    assert patrec.BayesClassifier(StudentT()).fit(X, y).score(clean, y) > 0.99


def test_the_scale_does_not_shrink_onto_a_heap():
    rng = np.random.default_rng(0)
    X = rng.exponential(size=(500, 1)) * (rng.random((500, 1)) < 0.3)
    assert StudentT().fit(X).scale_.item() > 0.3 * X.var()


@pytest.mark.parametrize("freedom", [0, np.inf, "many"])
def test_bad_degrees_of_freedom_are_named(freedom):
    with pytest.raises(ValueError, match="degrees_of_freedom"):
        StudentT(freedom).fit(rows(9, 0))
