import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

from patrec import BayesClassifier, MaxEntropy, save


def log_one_minus(x):
    return np.log1p(-x)


def log_one_plus_square(x):
    return np.log1p(x**2)


def is_above_one(x):
    return x > 1


BETA_MEANS = special.digamma([0.7, 3]) - special.digamma(3.7)
TRUNCATED = stats.truncnorm(-0.5, 2, loc=1, scale=2)
KNOWN_LAWS = {
    "uniform": ([], {"bounds": (2, 6)}, stats.uniform(2, 4)),
    "exponential": ([2.5], {"bounds": (0, None)}, stats.expon(scale=2.5)),
    "exponential with its variance": ([2, 8], {"bounds": (0, np.inf)}, stats.expon(scale=2)),
    "gaussian": ([3, 13], {}, stats.norm(3, 2)),
    "gaussian with four moments": ([1, 2, 4, 10], {}, stats.norm(1, 1)),
    "gaussian in wide bounds": ([0, 1e-6], {"bounds": (-1e6, 1e6)}, stats.norm(0, 1e-3)),
    "truncated gaussian": ([TRUNCATED.moment(1), TRUNCATED.moment(2)], {"bounds": (0, 5)}, TRUNCATED),
    "laplace": ([3], {"features": [np.abs]}, stats.laplace(scale=3)),
    "distant gaussian": ([300, 90001], {"features": [np.positive, np.square]}, stats.norm(300, 1)),
    "gamma with a pole": (
        [1, special.digamma(0.5) + np.log(2)],
        {"features": [np.positive, np.log], "bounds": (0, None)},
        stats.gamma(0.5, scale=2),
    ),
    "beta": (BETA_MEANS, {"features": [np.log, log_one_minus], "bounds": (0, 1)}, stats.beta(0.7, 3)),
    "pareto": ([0.5], {"features": [np.log], "bounds": (1, None)}, stats.pareto(2)),
    "cauchy": ([np.log(4)], {"features": [log_one_plus_square]}, stats.cauchy()),
    "von mises": (
        [special.i1(2) / special.i0(2)],
        {"features": np.cos, "bounds": (-np.pi, np.pi)},
        stats.vonmises(2),
    ),
}


@pytest.mark.parametrize(("moments", "options", "law"), KNOWN_LAWS.values(), ids=KNOWN_LAWS)
def test_gives_the_known_law(moments, options, law):
    model = MaxEntropy.from_moments(moments, **options)
    x = law.ppf(np.linspace(0.001, 0.999, 30))
    assert_allclose(model.score_samples(x[:, None]), law.logpdf(x), rtol=0, atol=1e-8)
    assert model.entropy_ == pytest.approx(law.entropy(), abs=1e-8)
    assert stats.kstest(model.sample(5000, random_state=0)[:, 0], law.cdf).pvalue > 1e-3


def test_data_gives_the_uniform_the_exponential_and_the_gaussian():
    x = np.random.default_rng(0).gamma(3, size=(500, 1))
    for model, law in [
        (MaxEntropy(0, bounds=(0, 50)), stats.uniform(0, 50)),
        (MaxEntropy(1, bounds=(0, np.inf)), stats.expon(scale=x.mean())),
        (MaxEntropy(), stats.norm(x.mean(), x.std())),
    ]:
        assert_allclose(model.fit(x).score_samples(x), law.logpdf(x[:, 0]), rtol=0, atol=1e-10)


def test_coefficients_are_those_of_the_log_density():
    model = MaxEntropy.from_moments([3, 13])
    assert_allclose(model.coefficients_, [[-9 / 8 - np.log(8 * np.pi) / 2, 3 / 4, -1 / 8]])
    assert_allclose(model.moments_, [[3, 13]])


def test_there_is_no_density_outside_the_bounds_and_features_are_not_asked():
    model = MaxEntropy.from_moments([0.5], (1, None), features=[np.log])
    assert_array_equal(model.score_samples([[-1], [0.99]]), -np.inf)


def test_a_feature_may_jump():
    model = MaxEntropy.from_moments([0.2], (0, 3.3), features=[is_above_one])
    assert_allclose(np.exp(model.score_samples([[0.5], [2]])), [0.8, 0.2 / 2.3], rtol=1e-8)


@pytest.mark.parametrize(
    ("count", "bounds"), [(3, (-6, 9)), (4, None), (6, None), (8, (-6, None)), (12, (-6, 9))]
)
def test_higher_moments_are_matched(count, bounds):
    rng = np.random.default_rng(1)
    x, weights = np.r_[rng.normal(-2, 0.7, 600), rng.uniform(0, 4, 400)], rng.uniform(size=1000)
    model = MaxEntropy(count, bounds).fit(x[:, None], sample_weight=weights)
    grid = np.linspace(-6, 9, 30001)
    density = np.exp(model.score_samples(grid[:, None]))
    found = [integrate.simpson(density * grid**k, x=grid) for k in range(count + 1)]
    assert_allclose(found, [np.average(x**k, weights=weights) for k in range(count + 1)], rtol=1e-6)


@pytest.mark.parametrize("seed", range(8))
def test_a_normal_sample_has_four_moments_even_if_they_need_a_distant_bump(seed):
    x = np.random.default_rng(seed).normal(size=(1000, 1))
    model = MaxEntropy(4).fit(x)
    log_density = np.polynomial.Polynomial(model.coefficients_[0])
    grid = np.unique(
        [np.round(peak) + np.arange(-192, 193) / 16 for peak in log_density.deriv().roots().real]
    )
    masses = np.exp(model.score_samples(grid[:, None])) / 16
    assert_allclose([masses @ grid**k for k in range(5)], [np.mean(x**k) for k in range(5)], atol=1e-5)


def test_a_large_offset_costs_no_precision():
    x = np.random.default_rng(2).uniform(size=(300, 1)) + 1e8
    assert_allclose(
        MaxEntropy(4).fit(x).score_samples(x), MaxEntropy(4).fit(x - 1e8).score_samples(x - 1e8), atol=1e-8
    )


def test_a_loaded_die_has_geometric_odds_and_the_given_mean():
    faces = np.arange(1, 7)
    model = MaxEntropy.from_moments([4.5], support=faces)
    p = np.exp(model.score_samples(faces[:, None]))
    assert_allclose([p.sum(), p @ faces], [1, 4.5])
    assert_allclose(p[1:] / p[:-1], p[1] / p[0])
    assert model.entropy_ == pytest.approx(stats.entropy(p))
    assert model.score_samples([[2.5]])[0] == -np.inf
    assert_allclose(
        np.bincount(model.sample(20000, random_state=0)[:, 0].astype(int))[1:] / 20000, p, atol=0.01
    )


@pytest.mark.parametrize("values", [[0, 0, 1, 2, 2, 2], [0, 1, 1], [2, 2], [0]], ids=str)
def test_enough_moments_on_a_finite_set_give_the_frequencies(values):
    model = MaxEntropy(4, support=[2, 0, 1]).fit(np.c_[values])
    frequencies = np.bincount(values, minlength=3) / len(values)
    assert_allclose(np.exp(model.score_samples([[0], [1], [2]])), frequencies, atol=1e-7)


def test_in_a_classifier_two_moments_are_diagonal_gaussians():
    rng = np.random.default_rng(3)
    y = rng.integers(0, 3, 300)
    x = rng.normal(size=(300, 2)) * (1 + y[:, None]) + y[:, None]
    expected = GaussianNB(var_smoothing=0).fit(x, y).predict_proba(x)
    for density in [MaxEntropy(), MaxEntropy(features=[np.positive, np.square])]:
        posteriors = BayesClassifier(density).fit(x, y).predict_proba(np.tile(x, (20, 1)))
        assert_allclose(posteriors, np.tile(expected, (20, 1)), atol=1e-8)


def test_a_value_that_is_constant_in_a_class_gets_a_narrow_density():
    model = BayesClassifier(MaxEntropy(bounds=(0, None))).fit([[0], [0], [1], [2], [3]], [0, 0, 1, 1, 1])
    assert_array_equal(model.predict([[0], [0.5]]), [0, 1])
    assert any("small spread" in note for note in model.notes_)


def test_feature_functions_survive_pickle_and_clone():
    x = np.random.default_rng(4).gamma(3, size=(200, 1))
    model = MaxEntropy(bounds=(0, None), features=[np.positive, np.log]).fit(x)
    assert_array_equal(pickle.loads(pickle.dumps(model)).score_samples(x), model.score_samples(x))
    assert_array_equal(clone(model).fit(x).score_samples(x), model.score_samples(x))
    classifier = BayesClassifier(model).fit(x, np.arange(200) % 2)
    restored = pickle.loads(pickle.dumps(classifier))
    assert_array_equal(restored.predict_proba(x), classifier.predict_proba(x))
    assert list(restored.densities_[0].features) == [np.positive, np.log]


@pytest.mark.parametrize(
    ("moments", "options", "message"),
    [
        ([2, 3], {}, r"E x\^2 = 3 is impossible given those before it"),
        ([0.1, 0.01], {}, r"E x\^2 = 0.01 is impossible"),
        ([-1], {"bounds": (0, None)}, r"no density on \[0, inf\].*E x = -1 is impossible"),
        ([0.5, 0.6], {"bounds": (0, 1)}, r"E x\^2 = 0.6 is impossible"),
        ([0, 1, 0, 0.9], {}, r"E x\^4 = 0.9 is impossible"),
        ([7, 50], {"support": range(1, 7)}, "E x = 7 is impossible"),
        ([0.5, 0.25], {"support": [0, 1]}, r"E x\^2 = 0.25 is impossible"),
        (
            [1, 0.5],
            {"features": [np.positive, np.log], "bounds": (0, None)},
            r"features\[1\] = 0.5 is impossible",
        ),
        ([], {}, "give finite bounds"),
        ([1], {}, "give finite bounds"),
        ([0, 1, 0.5], {}, "give finite bounds"),
        ([0, 1, 0, 5], {}, "give finite bounds"),
        ([1, 3], {"bounds": (0, None)}, "give finite bounds"),
        ([np.nan], {}, "moments must be finite"),
        ([1] * 17, {}, "moments must be from 0 to 16"),
        ([1, 2], {"features": [np.abs]}, "a mean for each"),
        ([1], {"features": [np.log]}, r"features\[0\] is NaN at x = -"),
        ([1], {"features": [np.sum]}, r"features\[0\] must return"),
        ([1], {"features": [3]}, "features must be"),
        ([1], {"support": [0, 2], "bounds": (0, 2)}, "not both"),
    ],
)
def test_what_no_density_has_is_named(moments, options, message):
    with pytest.raises(ValueError, match=message):
        MaxEntropy.from_moments(moments, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"moments": 4}, r"moments of column 0: E x\^4 .* too few distinct values"),
        ({"bounds": (0.5, 2)}, "row 0, column 0, outside the bounds"),
        ({"support": [0, 2]}, "row 1, column 0, which is not in the support"),
        ({"features": [np.log], "bounds": (0, 1)}, "infinite because of row 0"),
    ],
)
def test_data_that_no_density_suits_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        MaxEntropy(**options).fit([[0], [1], [1]])


def test_an_exception_in_a_feature_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        MaxEntropy(features=[lambda x: 1 // 0]).fit([[0], [1]])


def test_feature_functions_cannot_go_in_a_model_file(tmp_path):
    with pytest.raises(ValueError, match="use pickle"):
        save(MaxEntropy.from_moments([1], features=[np.abs]), tmp_path / "model")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("shape", "tolerance"), [(0.02, 1e-4), (0.1, 1e-8)])
def test_a_steep_pole_on_the_half_line_gives_the_gamma_estimate(shape, tolerance):
    x = np.random.default_rng(0).gamma(shape, size=(500, 1))
    best_shape, _, best_scale = stats.gamma.fit(x, floc=0)
    _, linear, logarithmic = (
        MaxEntropy(bounds=(0, None), features=[np.positive, np.log]).fit(x).coefficients_[0]
    )
    assert [-1 / linear, logarithmic + 1] == pytest.approx([best_scale, best_shape], rel=tolerance)


def test_a_narrow_peak_under_far_outliers_is_found():
    x = np.random.default_rng(0).standard_t(0.5, size=(500, 1))
    power = -MaxEntropy(features=[lambda x: np.log1p(x * x)]).fit(x).coefficients_[0, 1]
    assert special.digamma(power) - special.digamma(power - 0.5) == pytest.approx(np.log1p(x * x).mean())


def test_a_set_is_a_support_and_a_number_is_one_moment():
    assert MaxEntropy.from_moments(2, support={3, 1, 2}).entropy_ == pytest.approx(np.log(3))


def test_values_for_a_count_and_functions_of_one_number_get_a_remedy():
    with pytest.raises(ValueError, match="from_moments"):
        MaxEntropy([0, 1]).fit([[0], [1]])
    with pytest.raises(TypeError, match=r"features\[0\] is given an array"):
        MaxEntropy.from_moments([2.0], (1, None), [math.log])
