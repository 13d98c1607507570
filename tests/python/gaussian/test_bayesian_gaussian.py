import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.datasets import load_digits

from patrec import BayesClassifier, BayesianGaussian, QuadraticDiscriminantAnalysis
from support.data import split

COVARIANCE = np.array([[2.0, 0.9, -0.4], [0.9, 1.0, 0.1], [-0.4, 0.1, 0.5]])
KNOWN = {"mean_prior": [1, 0, -1], "mean_prior_covariance": COVARIANCE[::-1, ::-1], "covariance": COVARIANCE}
UNKNOWN = {
    "mean_prior": [1, 0, -1],
    "mean_precision_prior": 2.0,
    "covariance_prior": COVARIANCE,
    "degrees_of_freedom_prior": 4.5,
}


def rows(count, seed=0, missing=0.0):
    rng = np.random.default_rng(seed)
    X = rng.multivariate_normal([3, -2, 1], COVARIANCE, count)
    return np.where(rng.random(X.shape) < missing, np.nan, X)


def wishart_posterior(X):
    """The centre, its precision, the scale matrix and the degrees of freedom under UNKNOWN."""
    n, centre = len(X), np.array(UNKNOWN["mean_prior"])
    offset = X.mean(axis=0) - centre
    scale = COVARIANCE + n * np.cov(X.T, bias=True) + 2 * n / (2 + n) * np.outer(offset, offset)
    return centre + n / (2 + n) * offset, 2 + n, scale, 4.5 + n


def student_of(model, kept=slice(None)):
    return stats.multivariate_t(
        model.posterior_mean_[kept],
        model.predictive_scale_[kept][:, kept],
        df=model.predictive_degrees_of_freedom_,
    )


def test_a_known_variance_gives_the_textbook_posterior_and_predictive():
    model = BayesianGaussian(0, 8, 4).fit([[1.2], [3.4], [2.2], [0.4], [2.8]])
    assert_allclose(model.posterior_mean_, [1.818182], atol=1e-6)
    assert_allclose(model.posterior_covariance_, [[0.727273]], atol=1e-6)
    assert_allclose([model.map_.mean_[0], model.map_.covariance_[0, 0]], [1.818182, 4], atol=1e-6)
    x = np.array([-30, 0, 2.5])
    assert_allclose(model.score_samples(x[:, None]), stats.norm(20 / 11, (52 / 11) ** 0.5).logpdf(x))
    assert model.predictive_degrees_of_freedom_ == np.inf


@pytest.mark.parametrize("missing", [0, 0.4])
def test_a_known_covariance_conditions_the_mean_on_every_observed_cell(missing):
    X = rows(40, missing=missing)
    seen = ~np.isnan(X).ravel()
    centre, prior = np.array(KNOWN["mean_prior"]), KNOWN["mean_prior_covariance"]
    design = np.tile(np.eye(3), (40, 1))[seen]
    joint = design @ prior @ design.T + np.kron(np.eye(40), COVARIANCE)[seen][:, seen]
    gain = prior @ design.T @ np.linalg.inv(joint)
    mean, covariance = centre + gain @ (X.ravel()[seen] - design @ centre), prior - gain @ design @ prior
    model = BayesianGaussian(**KNOWN).fit(X)
    assert_allclose(model.posterior_mean_, mean)
    assert_allclose(model.posterior_covariance_, covariance)
    predictive = stats.multivariate_normal(mean, covariance + COVARIANCE)
    assert_allclose(model.score_samples(rows(200, 1)), predictive.logpdf(rows(200, 1)))


@pytest.mark.parametrize("count", [2, 7, 500])
def test_an_unknown_covariance_gives_a_student_t(count):
    centre, precision, scale, freedom = wishart_posterior(rows(count))
    model = BayesianGaussian(**UNKNOWN).fit(rows(count))
    predictive = stats.multivariate_t(centre, scale * (1 + 1 / precision) / (freedom - 2), df=freedom - 2)
    queries = rows(200, 1) * np.geomspace(1, 1e6, 200)[:, None]
    assert_allclose(model.score_samples(queries), predictive.logpdf(queries), rtol=1e-11)
    assert_allclose(student_of(model).logpdf(queries), predictive.logpdf(queries))
    assert_allclose(model.posterior_covariance_, stats.invwishart(freedom, scale).mean() / precision)


@pytest.mark.parametrize("options", [KNOWN, UNKNOWN, {}])
def test_a_row_with_gaps_gets_the_marginal_predictive(options):
    model = BayesianGaussian(**options).fit(rows(6))
    queries = rows(150, 1, missing=0.4)
    for row, score in zip(queries, model.score_samples(queries), strict=True):
        seen = ~np.isnan(row)
        assert_allclose(score, student_of(model, seen).logpdf(row[seen]) if seen.any() else 0, atol=1e-12)


def test_the_map_estimate_is_the_mode_of_prior_times_likelihood():
    X = rows(6)

    def log_posterior(mean, covariance):
        return (
            stats.invwishart(4.5, COVARIANCE).logpdf(covariance)
            + stats.multivariate_normal(UNKNOWN["mean_prior"], covariance / 2).logpdf(mean)
            + stats.multivariate_normal(mean, covariance).logpdf(X).sum()
        )

    mode = BayesianGaussian(**UNKNOWN).fit(X).map_
    best = log_posterior(mode.mean_, mode.covariance_)
    for step in (-1e-3, 1e-3):
        assert log_posterior(mode.mean_, mode.covariance_ * (1 + step)) < best
        for axis in np.eye(3):
            assert log_posterior(mode.mean_ + step * axis, mode.covariance_) < best


@pytest.mark.parametrize(
    ("options", "missing"), [({}, 0), (UNKNOWN, 0), (KNOWN, 0.4), ({"covariance": [1, 2, 3]}, 0)]
)
def test_updating_row_by_row_equals_one_fit(options, missing):
    X = rows(30, missing=missing) + 1e6
    model = BayesianGaussian(**options)
    for row in X:
        model.partial_fit([row])
    whole = BayesianGaussian(**options).fit(X)
    assert_allclose(model.posterior_mean_, whole.posterior_mean_, rtol=1e-13)
    assert_allclose(model.predictive_scale_, whole.predictive_scale_, rtol=1e-8)


def test_weights_and_many_blocks_of_gaps_act_as_repeated_rows():
    X = rows(50, missing=0.3)
    repeated = BayesianGaussian(**KNOWN).fit(np.tile(X, (800, 1)))
    weighted = BayesianGaussian(**KNOWN).fit(X, sample_weight=np.full(50, 800))
    assert_allclose(repeated.posterior_mean_, weighted.posterior_mean_)
    assert_allclose(repeated.posterior_covariance_, weighted.posterior_covariance_)


@pytest.mark.parametrize("options", [KNOWN, UNKNOWN])
def test_samples_follow_the_predictive(options):
    model = BayesianGaussian(**options).fit(rows(2))
    offsets = model.sample(20_000, random_state=0) - model.posterior_mean_
    distances = np.sum(offsets @ np.linalg.inv(model.predictive_scale_) * offsets, axis=1)
    law = stats.chi2(3) if options is KNOWN else stats.f(3, model.predictive_degrees_of_freedom_, scale=3)
    assert stats.kstest(distances, law.cdf).pvalue > 0.001


def test_a_constant_column_changes_nothing_and_is_noted():
    model = BayesianGaussian().fit(np.insert(rows(5), 1, 7.0, axis=1))
    plain = BayesianGaussian().fit(rows(5))
    queries = np.insert(rows(9, 1, 0.3), 1, [99, np.nan, 7] * 3, axis=1)
    assert_allclose(model.score_samples(queries), plain.score_samples(rows(9, 1, 0.3)), atol=1e-12)
    assert_allclose(model.map_.score_samples(queries), plain.map_.score_samples(rows(9, 1, 0.3)), atol=1e-12)
    assert model.notes_ == ["ignored for being constant: column 1"]


def test_a_vague_posterior_has_no_finite_covariance():
    model = BayesianGaussian(covariance_prior=1, degrees_of_freedom_prior=0.5).fit([[1.0]])
    assert model.posterior_covariance_.tolist() == [[np.inf]]
    assert_allclose(model.score_samples([[3.0]]), student_of(model).logpdf([3.0]))


@pytest.mark.parametrize(("count", "most"), [(1, 0.36), (5, 0.23), (20, 0.08), (100, 0.025)])
def test_the_default_prior_classifies_small_digits_from_few_rows(count, most):
    X, y = load_digits(return_X_y=True)
    kept = np.concatenate([2 * np.flatnonzero(y[::2] == digit)[:count] for digit in range(10)])
    bayesian, plain = (
        1 - model.fit(X[kept], y[kept]).score(X[1::2], y[1::2])
        for model in (BayesClassifier(BayesianGaussian()), QuadraticDiscriminantAnalysis(shrinkage=0))
    )
    assert bayesian <= min(most, plain)


@pytest.mark.parametrize(("count", "most"), [(1, 0.55), (100, 0.07), (400, 0.045)])
def test_the_default_prior_classifies_large_digits_from_few_rows(count, most):
    X, y, X_test, y_test = split("mnist5k")
    kept = np.arange(len(y)) % 400 < count
    assert 1 - BayesClassifier(BayesianGaussian()).fit(X[kept], y[kept]).score(X_test, y_test) <= most


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mean_prior": [1, 2]}, "mean_prior must be a number or have one entry for each of the 3"),
        ({"mean_prior": np.nan}, "mean_prior must be finite"),
        ({"mean_prior_covariance": 1}, "needs a known covariance"),
        ({"covariance": np.eye(2)}, r"covariance must be a number or have shape"),
        ({"covariance": []}, "covariance cannot have shape"),
        ({"covariance": np.ones((3, 3))}, "covariance must be symmetric and positive definite"),
        ({"covariance": 1, "covariance_prior": 1}, "a known covariance has no prior"),
        ({"covariance": 1, "mean_prior_covariance": 1, "mean_precision_prior": 1}, "give one"),
        ({"covariance_prior": -1}, "covariance_prior must be positive"),
        ({"mean_precision_prior": -1}, "mean_precision_prior must be a finite number above 0"),
        ({"degrees_of_freedom_prior": 2}, "degrees_of_freedom_prior must be greater"),
    ],
)
def test_an_impossible_prior_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        BayesianGaussian(**options).fit(rows(5))


def test_gaps_that_have_no_exact_posterior_are_refused_by_name():
    table = pd.DataFrame(rows(5), columns=["age", "dose", "pulse"])
    table.loc[3, "dose"] = np.nan
    with pytest.raises(ValueError, match=r"no exact posterior with gaps.*row 3.*dose"):
        BayesianGaussian().fit(table)
    with pytest.raises(ValueError, match="column 1 of X has no observed value"):
        BayesianGaussian(covariance=1).fit(table.assign(dose=np.nan))


def test_labelled_priors_are_matched_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(9, 3)) * [1, 2, 3], columns=["a", "b", "c"])
    turned = frame[["c", "a", "b"]]
    by_name = BayesianGaussian(turned.max(), covariance_prior=turned.cov()).fit(frame)
    in_order = BayesianGaussian(frame.max().to_numpy(), covariance_prior=frame.cov().to_numpy()).fit(frame)
    assert_allclose(by_name.score_samples(frame), in_order.score_samples(frame))


@pytest.mark.parametrize("flat", [{"mean_prior_covariance": np.inf}, {"mean_precision_prior": 0}])
def test_a_flat_prior_is_refused_with_a_remedy(flat):
    with pytest.raises(ValueError, match="large but finite"):
        BayesianGaussian(covariance=4, **flat).fit([[1.0]])
