"""Marginals, conditionals, distribution functions and quantiles."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats

from patrec import BayesianGaussianMixture, Gaussian, GaussianMixture, KernelDensity
from support.data import frame
from support.windows import KERNELS, direct_log_density

COVARIANCE = np.array([[0.3, 0.1, -0.1], [0.1, 0.2, 0.05], [-0.1, 0.05, 0.4]])
SLICEABLE = [
    {"bandwidth": 0.5},
    {"bandwidth": [0.3, 0.6, 0.9]},
    {"bandwidth": COVARIANCE},
    {"bandwidth": COVARIANCE, "adaptive": True},
    {"bandwidth": "auto"},
    {"bandwidth": "scott", "bounds": [(-4, 4), (-3.5, None), (None, 4)], "adaptive": True},
    {"bandwidth": [3, 4, 5], "kernel": "hypercube"},
]


def assert_integrates_the_density(model, grid, tolerance):
    masses = np.diff(model.cdf(grid))
    inner = np.linspace(grid[:-1], grid[1:], 2001, axis=1)
    densities = np.exp(model.score_samples(inner.reshape(-1, 1))).reshape(inner.shape)
    assert_allclose(masses, integrate.simpson(densities, x=inner), atol=tolerance)


def test_waiting_given_the_length_of_an_eruption():
    model = KernelDensity([0.15, 3]).fit(frame("faithful")[["eruptions", "waiting"]])
    waiting = model.condition("eruptions", 4)
    assert np.exp(waiting.score_samples({"waiting": [80]})) == pytest.approx(0.05820643, abs=1e-8)
    assert waiting.cdf(80) == pytest.approx(0.5787764, abs=1e-7)


@pytest.mark.parametrize("options", SLICEABLE)
@pytest.mark.parametrize("given", [[1], [2, 0]])
def test_the_joint_density_is_the_marginal_times_the_conditional(options, given):
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(150, 3)) @ np.linalg.cholesky(COVARIANCE).T).round(1)
    model = KernelDensity(**options).fit(rows, sample_weight=rng.uniform(1, 2, 150))
    queries = rng.normal(size=(8, 3))
    queries[:, given] = queries[0, given]
    conditional = pickle.loads(pickle.dumps(model.condition(given, queries[0, given])))
    marginal = pickle.loads(pickle.dumps(model.marginal(given)))
    product = marginal.score_samples(queries[:, given]) + conditional.score_samples(
        np.delete(queries, given, 1)
    )
    assert_allclose(product, model.score_samples(queries), rtol=0, atol=1e-9)


def test_a_marginal_keeps_names_and_takes_its_part_of_the_bandwidth():
    table = pd.DataFrame(np.random.default_rng(1).normal(size=(50, 3)), columns=list("abc"))
    part = KernelDensity(COVARIANCE).fit(table).marginal(["c", "a"])
    assert list(part.feature_names_in_) == ["c", "a"]
    rows = table[["c", "a"]].to_numpy()
    expected = direct_log_density(rows, rows, COVARIANCE[np.ix_([2, 0], [2, 0])])
    assert_allclose(part.score_samples(table[["a", "c"]]), expected)
    assert isinstance(KernelDensity().fit(table[["a", "b"]]).marginal("b").bandwidth_, float)


@pytest.mark.parametrize("width", [0.003, 0.2, 30])
def test_the_gaussian_cdf_keeps_its_digits_in_the_lower_tail(width):
    rng = np.random.default_rng(2)
    rows, weights = rng.gamma(1, size=(5000, 1)), rng.uniform(size=5000)
    points = np.r_[rows[:40, 0], -width * np.array([1, 4, 9, 30]), 20 + 9 * width]
    model = KernelDensity(width).fit(rows, sample_weight=weights)
    assert_allclose(
        model.cdf(points), weights @ stats.norm.cdf(points, rows, width) / weights.sum(), rtol=1e-10
    )
    assert (np.diff(model.cdf(np.linspace(-10 * width, 20 + 10 * width, 3000))) >= 0).all()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    "options",
    [{}, {"adaptive": True}, {"bounds": (0, 1)}, {"bounds": (0, None)}, {"bounds": (None, 1)}],
    ids=str,
)
def test_the_cdf_integrates_the_density_and_the_quantile_inverts_it(kernel, options):
    model = KernelDensity(0.4, kernel=kernel, **options).fit(
        np.random.default_rng(3).beta(1, 3, size=(70, 1))
    )
    assert_integrates_the_density(model, np.linspace(0, 1, 4), 1e-4)
    levels = np.array([0, 1e-6, 0.2, 0.5, 0.99, 1])
    assert_allclose(model.cdf(model.quantile(levels)), levels, rtol=1e-8)


def test_quantiles_of_zero_and_one_are_the_ends_of_the_support():
    rows = [[1.0], [5.0]]
    assert_array_equal(KernelDensity(1).fit(rows).quantile([0, 1]), [-np.inf, np.inf])
    assert_array_equal(KernelDensity(2, kernel="linear", bounds=(0, 9)).fit(rows).quantile([0, 1]), [0, 7])


def test_a_gaussian_has_the_cdf_and_quantiles_of_scipy():
    model, law = Gaussian.from_parameters([2], [[9]]), stats.norm(2, 3)
    points, levels = [-np.inf, -100, 0, 2, 11, np.inf, np.nan], [[0, 1e-200, 0.01], [0.5, 0.999, 1]]
    assert_allclose(model.cdf(points), law.cdf(points), rtol=1e-12)
    assert_allclose(model.quantile(levels), law.ppf(levels), rtol=1e-12)
    assert model.cdf([[2], [5]]).shape == (2,)
    assert isinstance(model.cdf(2), float)
    assert isinstance(model.quantile(0.3), float)


@pytest.mark.parametrize("kind", [GaussianMixture, BayesianGaussianMixture])
@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_a_mixture_has_the_cdf_of_its_density(kind, covariance_type):
    rows = np.random.default_rng(4).normal(size=(30, 1)) + 7 * (np.arange(30) % 2)[:, None]
    model = kind(n_components=2, covariance_type=covariance_type, random_state=0).fit(rows)
    assert_integrates_the_density(model, np.linspace(-20, 30, 21), 1e-11)
    levels = np.array([1e-30, 0.1, 0.5, 0.9])
    assert_allclose(model.cdf(model.quantile(levels)), levels, rtol=1e-10)


@pytest.mark.parametrize("model", [Gaussian(), KernelDensity("scott")])
def test_a_constant_column_is_one_step(model):
    model.fit([[4.0], [4.0]])
    assert_array_equal(model.cdf([3, 4, 5]), [0, 1, 1])
    assert_array_equal(model.quantile([0, 0.3, 1]), 4)


@pytest.mark.parametrize(
    ("options", "call", "message"),
    [
        ({}, lambda model: model.cdf([0.0]), "one column, but this one has 2"),
        ({}, lambda model: model.marginal(0).cdf([[0.0, 1.0]]), "table of one column"),
        ({}, lambda model: model.marginal(0).quantile([0.5, 1.5]), "from 0 to 1; got 1.5"),
        ({}, lambda model: model.marginal([0, 0]), "distinct"),
        ({}, lambda model: model.marginal([]), "at least one column"),
        ({}, lambda model: model.condition([0, 1], [1, 1]), "leave at least one"),
        ({}, lambda model: model.condition(0, [1, 1]), "2 values for 1 columns"),
        ({}, lambda model: model.condition(0, np.nan), "finite"),
        ({"bounds": (0, 5)}, lambda model: model.condition(0, 6), "within the bounds"),
        ({"kernel": "hypercube"}, lambda model: model.condition(0, 60), "no window reaches"),
        ({"kernel": "epanechnikov"}, lambda model: model.marginal(0), "Gaussian kernel"),
    ],
)
def test_bad_requests_are_named(options, call, message):
    with pytest.raises(ValueError, match=message):
        call(KernelDensity(1, **options).fit([[0.0, 1.0], [2.0, 3.0]]))
