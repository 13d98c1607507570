import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, special, stats
from sklearn import neighbors
from sklearn.metrics.pairwise import haversine_distances

from patrec import KernelDensity, ParzenClassifier
from support.windows import KERNELS, LOG_PROFILES

ROUND_KERNELS = [kernel for kernel in KERNELS if kernel != "hypercube"]


def places(count, seed):
    rng = np.random.default_rng(seed)
    return np.column_stack([np.arcsin(rng.uniform(-1, 1, count)), rng.uniform(-7, 7, count)])


def mass_within(angle, kernel, bandwidth):
    reach = bandwidth * (60 if kernel in ("gaussian", "exponential") else 1)

    def ring(t):
        return 2 * np.pi * np.sin(t) * np.exp(LOG_PROFILES[kernel](t / bandwidth))

    return integrate.quad(ring, 0, min(angle, reach), epsabs=0, epsrel=1e-13)[0]


@pytest.mark.parametrize("kernel", ROUND_KERNELS)
@pytest.mark.parametrize("bandwidth", [0.01, 0.3, 5])
def test_equals_the_direct_sum_normalised_on_the_sphere(kernel, bandwidth):
    rows, queries = places(1500, 0), places(200, 1)
    model = KernelDensity(bandwidth, kernel=kernel, metric="haversine").fit(rows)
    with np.errstate(divide="ignore"):
        terms = LOG_PROFILES[kernel](haversine_distances(queries, rows) / bandwidth)
        expected = special.logsumexp(terms, axis=1) - np.log(1500 * mass_within(np.pi, kernel, bandwidth))
    assert_allclose(model.score_samples(queries), expected, rtol=0, atol=1e-9)
    assert_array_equal(pickle.loads(pickle.dumps(model)).score_samples(queries), model.score_samples(queries))


def test_narrow_windows_give_the_numbers_of_scikit_learn():
    rows = np.radians([-15, -60]) + 1e-5 * np.random.default_rng(2).normal(size=(300, 2))
    options = {"bandwidth": 4e-6, "metric": "haversine", "algorithm": "ball_tree", "leaf_size": 300}
    ours, theirs = (kind(**options).fit(rows) for kind in (KernelDensity, neighbors.KernelDensity))
    assert_allclose(ours.score_samples(rows), theirs.score_samples(rows), rtol=0, atol=1e-9)


@pytest.mark.parametrize("kernel", ROUND_KERNELS)
@pytest.mark.parametrize("bandwidth", [0.05, 2])
def test_samples_follow_the_window_across_the_pole_and_the_date_line(kernel, bandwidth):
    centre = np.array([[1.55, 3.1]])
    samples = KernelDensity(bandwidth, kernel=kernel, metric="haversine").fit(centre).sample(4000, 0)
    assert (np.abs(samples) <= [np.pi / 2, np.pi]).all()
    grid = np.linspace(0, min(np.pi, 12 * bandwidth), 241)
    masses = np.array([mass_within(angle, kernel, bandwidth) for angle in grid])
    angles = haversine_distances(samples, centre)[:, 0]
    assert stats.kstest(angles, lambda t: np.interp(t, grid, masses / masses[-1])).pvalue > 1e-3
    assert np.mean(np.sin(samples[:, 1] - centre[0, 1]) > 0) == pytest.approx(0.5, abs=0.03)


def test_a_classifier_sees_across_the_date_line():
    model = ParzenClassifier(0.1, metric="haversine").fit([[0, 3.1], [0, -2.5]], ["east", "west"])
    assert model.predict([[0, -3.1]]).tolist() == ["east"]


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({}, [[0, 0], [48.9, 2.3]], "latitude 48.9 at row 1.*radians"),
        ({}, [[0, 0, 0]], "two columns"),
        ({"bandwidth": "scott"}, [[0, 0]], "one number"),
        ({"bandwidth": 1e-200}, [[0, 0]], "from 1e-12"),
        ({"adaptive": True}, [[0, 0]], "cannot be used"),
    ],
)
def test_what_has_no_meaning_on_the_sphere_is_named(options, rows, message):
    with pytest.raises(ValueError, match=message):
        KernelDensity(metric="haversine", **options).fit(rows)


def test_a_query_in_degrees_is_refused():
    model = KernelDensity(metric="haversine").fit(np.float32([[np.pi / 2, 0]]))
    with pytest.raises(ValueError, match=r"at row 300.*radians"):
        model.score_samples(np.vstack([places(300, 3), [48.9, 2.3]]))
