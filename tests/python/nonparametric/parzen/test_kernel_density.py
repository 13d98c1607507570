import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import neighbors

from patrec import KernelDensity, OutlierDetector
from support.windows import KERNELS, NORM_ORDERS, direct_leave_one_out, direct_log_density


def bandwidth_of(form, d, rng):
    if form == "number":
        return 0.6 * d
    if form == "vector":
        return rng.uniform(0.4, 0.9, d) * d
    root = np.eye(d) + 0.2 * rng.normal(size=(d, d))
    return root @ root.T * (0.6 * d) ** 2


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("metric", NORM_ORDERS)
@pytest.mark.parametrize("form", ["number", "vector", "matrix"])
def test_equals_the_direct_sum(kernel, metric, form):
    rng = np.random.default_rng(0)
    for n, d in [(1, 1), (701, 1), (1100, 2), (300, 5), (37, 12)]:
        rows, queries = rng.normal(size=(n, d)), 1.5 * rng.normal(size=(23, d))
        weights, bandwidth = rng.uniform(0.1, 3, n), bandwidth_of(form, d, rng)
        model = KernelDensity(bandwidth=bandwidth, kernel=kernel, metric=metric).fit(
            rows, sample_weight=weights
        )
        expected = direct_log_density(queries, rows, bandwidth, kernel, metric, weights)
        assert_allclose(model.score_samples(queries), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("kernel", ["gaussian", "tophat", "epanechnikov", "exponential", "linear", "cosine"])
def test_gives_the_numbers_of_scikit_learn(kernel):
    rng = np.random.default_rng(1)
    rows, queries, weights = rng.normal(size=(500, 3)), 0.7 * rng.normal(size=(50, 3)), rng.uniform(size=500)
    options = {"bandwidth": 1.3, "kernel": kernel, "leaf_size": 1000, "breadth_first": False}
    ours = KernelDensity(**options).fit(rows, sample_weight=weights)
    theirs = neighbors.KernelDensity(**options).fit(rows, sample_weight=weights)
    assert_allclose(ours.score_samples(queries), theirs.score_samples(queries), rtol=0, atol=1e-10)
    assert ours.score(queries) == pytest.approx(theirs.score(queries))
    assert ours.bandwidth_ == theirs.bandwidth_


@pytest.mark.parametrize(("metric", "p"), NORM_ORDERS.items())
def test_minkowski_takes_its_order_from_metric_params(metric, p):
    rows = np.random.default_rng(1).normal(size=(30, 3))
    model = KernelDensity(1, metric="minkowski", metric_params={"p": p}).fit(rows)
    assert_allclose(model.score_samples(rows), direct_log_density(rows, rows, 1, metric=metric))


@pytest.mark.parametrize("kernel", ["gaussian", "exponential"])
def test_far_tails_are_finite_and_exact(kernel):
    rows = np.random.default_rng(2).normal(size=(1000, 1))
    queries = np.array([[50.0], [-1e3], [1e9]])
    scores = KernelDensity(bandwidth=0.2, kernel=kernel).fit(rows).score_samples(queries)
    assert np.isfinite(scores).all()
    assert_allclose(scores, direct_log_density(queries, rows, 0.2, kernel), rtol=1e-14)


def test_a_distance_that_overflows_gives_no_nan():
    model = KernelDensity(bandwidth=1e-3).fit([[0.0], [1.0]])
    assert_array_equal(model.score_samples([[1e200], [-1.7e308]]), -np.inf)


def test_the_hypercube_counts_rows_on_its_faces_and_the_tophat_does_not():
    grid = np.stack(np.meshgrid(np.arange(9.0), np.arange(9.0)), axis=-1).reshape(-1, 2)
    cube = KernelDensity(kernel="hypercube", bandwidth=[6, 2]).fit(grid)
    assert np.exp(cube.score_samples([[4, 4]])) == pytest.approx(7 * 3 / (81 * 12))
    ball = KernelDensity(kernel="tophat", bandwidth=2).fit(grid)
    assert np.exp(ball.score_samples([[4, 4]])) == pytest.approx(9 / (81 * 4 * np.pi))


@pytest.mark.parametrize("kernel", ["gaussian", "exponential"])
@pytest.mark.parametrize("options", [{}, {"adaptive": True}, {"bounds": (-9, 40)}], ids=str)
def test_tolerances_bound_the_error(kernel, options):
    rng = np.random.default_rng(3)
    rows = np.vstack([rng.normal(size=(3000, 2)), 0.01 * rng.normal(size=(1000, 2)) + 3])
    weights = np.exp(3 * rng.normal(size=len(rows)))
    queries = np.clip(rng.normal(size=(300, 2)) * rng.choice([1, 3, 12], size=(300, 1)), -9, 40)
    for rtol, atol in [(1e-10, 0), (2e-5, 0), (1e-2, 0), (0.4, 0), (0, 1e-4), (1e-3, 1e-6)]:
        model = KernelDensity(bandwidth=0.1, kernel=kernel, rtol=rtol, atol=atol, **options)
        scores = model.fit(rows, sample_weight=weights).score_samples(queries)
        if "bounds" in options:
            reference = KernelDensity(bandwidth=0.1, kernel=kernel, **options).fit(
                rows, sample_weight=weights
            )
            exact = reference.score_samples(queries)
        else:
            exact = direct_log_density(
                queries, model.rows_, 0.1, kernel, weights=model.weights_, factors=model.local_factors_
            )
        error = np.abs(np.expm1(scores - exact))
        assert (np.maximum(error - rtol - 1e-10, 0) * np.exp(exact) <= atol).all()
        assert atol > 0 or error.max() <= rtol


def test_a_score_does_not_depend_on_the_other_queries():
    rng = np.random.default_rng(4)
    model = KernelDensity(bandwidth=0.1, rtol=1e-2).fit(rng.normal(size=(3000, 2)))
    queries = rng.normal(size=(150, 2))
    assert_array_equal(model.score_samples(queries), [model.score_samples(q[None])[0] for q in queries])


def test_repeated_rows_are_stored_once_with_their_weight():
    model = KernelDensity().fit([[2, 1], [0, 5], [2, 1], [2, 0], [7, 7]], sample_weight=[1, 2, 3, 4, 0])
    assert_array_equal(model.rows_, [[0, 5], [2, 0], [2, 1]])
    assert_array_equal(model.weights_, [2, 4, 4])


def test_many_rows_are_sorted_and_merged():
    rows = np.random.default_rng(5).integers(0, 150, size=(40000, 2))
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    model = KernelDensity().fit(rows)
    assert_array_equal(model.rows_, distinct)
    assert_array_equal(model.weights_, counts)


@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_adaptive_windows_follow_the_square_root_law(kernel):
    rng = np.random.default_rng(6)
    rows, queries = rng.standard_t(3, size=(600, 2)), 3 * rng.normal(size=(40, 2))
    model = KernelDensity(bandwidth=0.5, kernel=kernel, adaptive=True).fit(rows)
    pilot = direct_log_density(model.rows_, rows, 0.5, kernel)
    factors = np.exp(-0.5 * (pilot - pilot.mean()))
    assert_allclose(model.local_factors_, factors, rtol=1e-10)
    expected = direct_log_density(queries, model.rows_, 0.5, kernel, factors=factors)
    assert_allclose(model.score_samples(queries), expected, rtol=1e-9)


def test_reflection_keeps_a_uniform_density_level_at_its_ends():
    rows = np.random.default_rng(7).uniform(size=(20000, 1))
    model = KernelDensity(bandwidth=0.05, bounds=(0, 1)).fit(rows)
    assert_allclose(np.exp(model.score_samples([[0], [0.5], [1]])), 1, atol=0.06)
    assert_array_equal(model.score_samples([[-1e-9], [1.1]]), -np.inf)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("bandwidth", [0.07, 0.93])
def test_reflection_sums_every_mirror_image(kernel, bandwidth):
    rng = np.random.default_rng(8)
    rows, queries = rng.uniform(1, 2, size=(9, 3)), rng.uniform(1, 2, size=(12, 3))
    widths = np.array([2, 1, 1]) * bandwidth
    model = KernelDensity(bandwidth=widths, kernel=kernel, bounds=[(1, 2), (None, 2), (None, None)]).fit(rows)
    shifts = np.arange(-40, 41)[:, None, None] * [2, 0, 0]
    images = np.vstack([*(rows + shifts), *(rows * [-1, 1, 1] + shifts)])
    images = np.vstack([images, images * [1, -1, 1] + [0, 4, 0]])
    expected = direct_log_density(queries, images, widths, kernel) + np.log(len(images) / len(rows))
    assert_allclose(model.score_samples(queries), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("metric", NORM_ORDERS)
def test_samples_follow_the_density(kernel, metric):
    model = KernelDensity(bandwidth=[[1.0, 0.4], [0.4, 0.8]], kernel=kernel, metric=metric)
    model.fit([[0, 0], [0.5, 1]], sample_weight=[1, 3])
    samples = model.sample(20000, random_state=0)
    axis = np.arange(-5, 5, 0.04) + 0.02
    grid = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
    masses = np.exp(model.score_samples(grid)).reshape(10, 25, 10, 25).sum(axis=(1, 3)) * 0.04**2
    counts, _, _ = np.histogram2d(*samples.T, bins=np.arange(-5, 6))
    assert_allclose(counts / len(samples), masses, atol=0.015)


def test_samples_of_bounded_adaptive_windows_follow_the_density():
    model = KernelDensity(bandwidth=0.4, bounds=(0, 1), adaptive=True).fit([[0.0], [0.05], [0.1], [0.95]])
    grid = np.linspace(0, 1, 2001)
    cdf = np.cumsum(np.exp(model.score_samples((grid[1:] + grid[:-1])[:, None] / 2))) / 2000
    assert cdf[-1] == pytest.approx(1)
    samples = model.sample(20000, random_state=1)[:, 0]
    assert stats.kstest(samples, lambda x: np.interp(x, grid, np.r_[0, cdf])).pvalue > 1e-3


def test_outlier_threshold_comes_from_leave_one_out_scores():
    rng = np.random.default_rng(9)
    rows = rng.normal(size=(300, 4))
    rows = np.vstack([rows, rows[:20]])
    detector = OutlierDetector(KernelDensity(bandwidth=0.2), contamination=0.1).fit(rows)
    expected = np.sort(direct_leave_one_out(rows, 0.2))
    assert expected[30] <= detector.offset_ <= expected[33]
    assert np.mean(detector.predict(rng.normal(size=(4000, 4))) == -1) == pytest.approx(0.1, abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bandwidth": 0}, "bandwidth must be positive"),
        ({"bandwidth": np.nan}, "bandwidth must be positive"),
        ({"bandwidth": [1, -1]}, "bandwidth must be positive"),
        ({"bandwidth": [1, 1, 1]}, "3 widths but X has 2 columns"),
        ({"bandwidth": "best"}, "scott"),
        ({"bandwidth": [[1, 2], [2, 1]]}, "positive definite"),
        ({"bandwidth": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"bandwidth": np.eye(3)}, "X has 2 columns"),
        ({"bandwidth": np.eye(2), "bounds": (0, 9)}, "bounds cannot be used with a bandwidth matrix"),
        ({"bounds": (0, 2.5)}, "row 1, column 1, outside the bounds"),
        ({"bounds": (3, 0)}, "low < high"),
        ({"bounds": [(0, 9)] * 3}, "3 pairs but X has 2 columns"),
        ({"bounds": "unit"}, "bounds must be"),
        ({"bounds": (0, 3), "bandwidth": 1e4}, "mirror images"),
        ({"kernel": "box"}, "hypercube"),
        ({"metric": "cosine"}, "metric"),
        ({"metric": "minkowski", "metric_params": {"p": 3}}, "1, 2 or inf"),
        ({"metric_params": {"w": [1, 2]}}, "metric_params"),
        ({"algorithm": "fast"}, "algorithm"),
        ({"rtol": -1}, "rtol"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        KernelDensity(**options).fit([[0.0, 1.0], [2.0, 3.0]])
