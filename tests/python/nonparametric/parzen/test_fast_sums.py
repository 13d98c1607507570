"""The series that sum Gaussian windows in one and two columns, against a direct log-sum-exp."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from patrec import KernelDensity, OutlierDetector, ParzenClassifier
from support.windows import direct_log_density

LAWS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "uniform": lambda rng, shape: rng.uniform(-1, 1, shape),
    "cauchy": lambda rng, shape: rng.standard_cauchy(shape),
    "log-normal": lambda rng, shape: rng.lognormal(size=shape),
    "rounded": lambda rng, shape: rng.normal(size=shape).round(2),
    "far clusters": lambda rng, shape: rng.normal(size=shape) + 1e9 * rng.integers(2, size=(shape[0], 1)),
    "spike": lambda rng, shape: rng.normal(size=shape) * rng.choice([1e-6, 1], size=(shape[0], 1)),
}


def assert_exact(scores, expected):
    """One part in 1e10 of the density, as far as its log has the digits."""
    assert_allclose(scores, expected, rtol=4e-15, atol=1e-10)


def queries_around(rows, width, rng, count=90):
    """At the rows, in every part of their tails, and beyond the outermost."""
    outermost = rows[np.r_[rows.argmin(axis=0), rows.argmax(axis=0)]]
    sources = np.vstack([rows[: count // 2], outermost[rng.integers(len(outermost), size=count // 2)]])
    return sources + width * rng.normal(size=sources.shape) * rng.choice([0, 1, 3, 6, 12, 300], (count, 1))


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("form", ["number", "vector", "matrix"])
def test_sums_are_exact_in_the_body_and_the_tails(law, columns, form):
    rng = np.random.default_rng([len(law), columns, len(form)])
    rows, width = LAWS[law](rng, (12000, columns)), rng.uniform(0.15, 0.4)
    root = width * np.array([[1, 0], [0.8, 0.7]])[:columns, :columns]
    bandwidth = {"number": width, "vector": np.diag(root), "matrix": root @ root.T}[form]
    weights = {"number": None, "vector": rng.uniform(size=12000), "matrix": rng.lognormal(0, 8, 12000)}[form]
    queries = queries_around(rows, width, rng)
    model = KernelDensity(bandwidth).fit(rows, sample_weight=weights)
    assert_exact(model.score_samples(queries), direct_log_density(queries, rows, bandwidth, weights=weights))


@pytest.mark.parametrize("law", ["normal", "uniform", "log-normal", "rounded", "spike"])
@pytest.mark.parametrize("offset", [0, -1e9])
def test_many_unsorted_rows_are_exact_in_every_void_and_survive_a_file(law, offset):
    rng = np.random.default_rng(len(law))
    rows = np.r_[LAWS[law](rng, (40000, 1)), [[-7], [-7], [-8.5]]] + offset
    queries = np.r_[queries_around(rows, 0.08, rng, 40), np.linspace(-10, -3, 40)[:, None] + offset]
    model = KernelDensity(0.08).fit(rows)
    scores = model.score_samples(queries)
    assert_exact(scores, direct_log_density(queries, rows, 0.08))
    assert_array_equal(pickle.loads(pickle.dumps(model)).score_samples(queries), scores)
    assert_array_equal(model.rows_[:, 0], np.unique(rows))


@pytest.mark.parametrize("weights", ["none", "counts", "uneven"])
@pytest.mark.parametrize("law", ["normal", "uniform", "rounded"])
def test_a_crowded_plane_is_exact_in_its_holes_and_beyond_its_rim(law, weights):
    rng = np.random.default_rng([len(law), len(weights)])
    rows, width = LAWS[law](rng, (60000, 2)), 0.03 if law == "uniform" else 0.08
    rows = np.r_[rows[np.hypot(*(rows - 0.8).T) > 6 * width], [[1e14, 0]]]
    weights = {"counts": rng.integers(1, 999, len(rows)), "uneven": rng.lognormal(0, 3, len(rows))}.get(
        weights
    )
    in_the_hole = 0.8 + width * rng.uniform(-7, 7, (30, 2))
    queries = np.r_[queries_around(rows[:-1], width, rng, 60), in_the_hole, rng.uniform(-5, 5, (30, 2))]
    model = KernelDensity(width).fit(rows, sample_weight=weights)
    scores = model.score_samples(queries)
    assert_exact(scores, direct_log_density(queries, rows, width, weights=weights))
    assert_array_equal(pickle.loads(pickle.dumps(model)).score_samples(queries), scores)
    assert_array_equal(model.rows_, np.unique(rows, axis=0))


@pytest.mark.parametrize("width", [1e-9, 1e-3, 40, 1e12])
@pytest.mark.parametrize("columns", [1, 2])
def test_any_width_is_exact(width, columns):
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.normal(size=(9000, columns)), np.full((1, columns), 1e30)])
    queries = queries_around(rows, width, rng)
    assert_exact(
        KernelDensity(width).fit(rows).score_samples(queries), direct_log_density(queries, rows, width)
    )


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("width", [0.04, 0.15])
def test_mirror_images_are_summed_exactly(columns, width):
    rng = np.random.default_rng(1)
    rows, queries = rng.beta(1, 6, size=(6000, columns)), rng.beta(0.4, 0.6, size=(30, columns))
    model = KernelDensity(width, bounds=[(0, 1), (0, None)][:columns]).fit(rows)
    images = np.vstack(
        [np.c_[sign * rows[:, 0] + shift, rows[:, 1:]] for sign in (1, -1) for shift in (-2, 0, 2)]
    )
    images = np.vstack([images, images * [1, -1]]) if columns == 2 else images
    expected = direct_log_density(queries, images, width) + np.log(len(images) / len(rows))
    assert_exact(model.score_samples(queries), expected)


def test_the_far_cluster_of_many_columns_keeps_its_digits():
    rng = np.random.default_rng(2)
    rows, widths = LAWS["far clusters"](rng, (600, 4)), [0.3, 0.7, 1.1, 0.9]
    queries = queries_around(rows, 0.3, rng)
    assert_exact(
        KernelDensity(widths).fit(rows).score_samples(queries), direct_log_density(queries, rows, widths)
    )


@pytest.mark.parametrize("columns", [1, 2])
def test_a_score_depends_on_neither_the_other_queries_nor_the_order_of_the_rows(columns):
    rng = np.random.default_rng(3)
    rows = rng.normal(size=(20000, columns)).round(3)
    queries = queries_around(rows, 0.2, rng)
    model = KernelDensity(0.2).fit(rows)
    scores = model.score_samples(queries)
    assert_array_equal([model.score_samples(query[None])[0] for query in queries], scores)
    assert_array_equal(KernelDensity(0.2, n_jobs=1).fit(rows[::-1]).score_samples(queries), scores)
    assert_array_equal(pickle.loads(pickle.dumps(model)).score_samples(queries), scores)


@pytest.mark.parametrize("columns", [1, 2])
def test_left_out_scores_of_lone_rows_are_exact(columns):
    rows = np.random.default_rng(4).standard_t(2, size=(6000, columns))
    model = KernelDensity(0.3).fit(rows)
    lone = np.argsort(model.score_samples(rows))[:150]
    expected = np.sort([direct_log_density(rows[[i]], np.delete(rows, i, axis=0), 0.3)[0] for i in lone])
    assert expected[27] <= OutlierDetector(model, contamination=0.005).fit(rows).offset_ <= expected[32]


def test_a_classifier_is_exact_far_from_a_dense_class():
    rng = np.random.default_rng(5)
    y = np.arange(20000) % 2
    x, queries = rng.uniform(size=(20000, 1)) + y[:, None], np.linspace(-1, 3, 60)[:, None]
    joint = np.column_stack([direct_log_density(queries, x[y == c], 0.02) for c in (0, 1)])
    expected = joint - np.logaddexp(*joint.T)[:, None]
    assert_allclose(
        ParzenClassifier(0.02).fit(x, y).predict_log_proba(queries), expected, rtol=1e-13, atol=1e-10
    )


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("count", [20, 3000, 30000])
def test_rows_of_any_spread_are_sorted_and_merged(law, count):
    rng = np.random.default_rng(6)
    values = LAWS[law](rng, (count, 1)) * rng.choice([0, -0.0, 1e-310, 1, 1, 1e100], size=(count, 1))
    distinct, counts = np.unique(values, return_counts=True)
    for weights in (None, np.ones(count)):
        model = KernelDensity(1).fit(values, sample_weight=weights)
        assert_array_equal(model.rows_[:, 0], distinct)
        assert_array_equal(model.weights_, counts)


@pytest.mark.parametrize("width", [0.02, 0.5, 1.2, 5])
@pytest.mark.parametrize("fault", [None, "offset", "wild row", "near copies", "huge"])
def test_float32_rows_in_many_columns_stay_near_float64(width, fault):
    rng = np.random.default_rng(7)
    rows = rng.normal(size=(630, 70)) + 3 * rng.normal(size=(7, 70))[np.arange(630) % 7]
    rows += {"offset": 1e4}.get(fault, 0)
    rows[5] *= {"wild row": 1e6, "huge": 1e30}.get(fault, 1)
    if fault == "near copies":
        rows[300:] = rows[:330] + 0.1 * width * rng.normal(size=(330, 70))
    rows, weights = rows.astype(np.float32), rng.lognormal(0, 2, 600)
    queries = rows[np.r_[5, 590:630]]
    model = KernelDensity(width).fit(rows[:600], sample_weight=weights)
    expected = direct_log_density(queries.astype(float), rows[:600].astype(float), width, weights=weights)
    assert_allclose(model.score_samples(queries), expected, rtol=1e-14, atol=1e-4)
    assert_allclose(model.score_samples(queries.astype(float)), expected, rtol=1e-14, atol=1e-10)


@pytest.mark.parametrize(("columns", "width"), [(1024, 5.7724), (4096, 14.478)])
def test_float32_flags_whose_roundings_add_up_stay_near_float64(columns, width):
    flags = np.random.default_rng(8).random((7, columns)) < 0.1
    rows = np.r_[np.ones((1, columns)), -np.ones((1, columns)), flags].astype(np.float32)
    terms = stats.norm.logpdf(rows[:, None].astype(float), rows, width).sum(axis=2)
    expected = special.logsumexp(terms, axis=1) - np.log(len(rows))
    assert_allclose(KernelDensity(width).fit(rows).score_samples(rows), expected, rtol=0, atol=1e-4)
