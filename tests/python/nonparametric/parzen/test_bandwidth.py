import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from patrec import KernelDensity, ParzenClassifier
from support.windows import KERNELS, NORM_ORDERS


@pytest.mark.parametrize("rule", ["scott", "silverman"])
def test_rules_are_those_of_scipy_column_by_column(rule):
    rows = np.random.default_rng(0).normal(size=(400, 3)) * [1, 20, 0.01]
    expected = np.sqrt(np.diag(stats.gaussian_kde(rows.T, rule).covariance))
    assert_allclose(KernelDensity(bandwidth=rule).fit(rows).bandwidth_, expected, rtol=1e-12)


@pytest.mark.parametrize("rule", ["scott", "silverman", "cv"])
@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_a_chosen_bandwidth_scales_with_the_data(rule, scale):
    rows = np.random.default_rng(1).normal(size=(300, 1))
    unscaled = KernelDensity(bandwidth=rule).fit(rows).bandwidth_
    assert KernelDensity(bandwidth=rule).fit(rows * scale).bandwidth_ == pytest.approx(unscaled * scale)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("metric", NORM_ORDERS)
def test_a_rule_gives_every_kernel_the_same_spread(kernel, metric):
    rows = np.random.default_rng(2).normal(size=(100, 3))
    widths = KernelDensity(bandwidth="scott", kernel=kernel, metric=metric).fit(rows).bandwidth_
    window = KernelDensity(bandwidth=widths, kernel=kernel, metric=metric).fit(np.zeros((1, 3)))
    spread = window.sample(20000, random_state=0).std(axis=0)
    assert_allclose(spread, rows.std(axis=0, ddof=1) * 100 ** (-1 / 7), rtol=0.03)


@pytest.mark.parametrize("rule", ["scott", "cv"])
def test_weights_count_as_rows_and_shares_do_not_shrink_the_sample(rule):
    rng = np.random.default_rng(3)
    rows, counts = rng.normal(size=(200, 2)), rng.integers(1, 4, 200)
    model = KernelDensity(bandwidth=rule)
    repeated = model.fit(np.repeat(rows, counts, axis=0)).bandwidth_
    assert_allclose(model.fit(rows, sample_weight=counts).bandwidth_, repeated)
    plain = model.fit(rows).bandwidth_
    assert_allclose(model.fit(rows, sample_weight=np.full(200, 1 / 200)).bandwidth_, plain)


@pytest.mark.parametrize("law", ["uniform", "normal"])
def test_cv_maximises_the_leave_one_out_likelihood_with_a_floor_under_each_row(law):
    draw = getattr(np.random.default_rng(4), law)
    x = np.r_[draw(size=150), 0.1 * draw(size=150) + 4]
    squared = (x[:, None] - x) ** 2 + np.diag(np.full(300, np.inf))
    widths = np.geomspace(0.003, 1, 200)
    scores = np.log(np.array([np.exp(-0.5 * squared / h**2).sum(axis=1) / h for h in widths]) + 1e-300)
    floors = -6 - np.log(np.maximum(widths[:, None], np.sqrt(squared.min(axis=1))))
    chosen = KernelDensity(bandwidth="cv").fit(x[:, None]).bandwidth_
    assert chosen == pytest.approx(widths[np.maximum(scores, floors).mean(axis=1).argmax()], rel=0.03)
    # Without lone rows, the floor changes nothing.
    assert law == "normal" or chosen == pytest.approx(widths[scores.mean(axis=1).argmax()], rel=0.03)


def test_cv_on_thinned_rows_is_near_the_best_for_a_normal():
    rows = np.random.default_rng(5).normal(size=(60000, 2))
    assert_allclose(KernelDensity(bandwidth="cv").fit(rows).bandwidth_, 60000 ** (-1 / 6), rtol=0.35)


def test_cv_finds_clusters_far_narrower_than_the_data():
    rows = np.random.default_rng(6).normal(size=(400, 1)) + np.repeat([0, 1e7], 200)[:, None]
    assert 0.1 < KernelDensity(bandwidth="cv").fit(rows).bandwidth_ < 1


def test_cv_does_not_collapse_on_rounded_data():
    rows = np.round(np.random.default_rng(7).normal(size=(2000, 1)), 1)
    assert KernelDensity(bandwidth="cv").fit(rows).bandwidth_ > 0.1


@pytest.mark.parametrize("rule", ["scott", "cv"])
def test_a_constant_column_is_ignored(rule):
    rows = np.random.default_rng(8).normal(size=(100, 2))
    model = KernelDensity(bandwidth=rule, kernel="epanechnikov").fit(np.insert(rows, 1, 7.0, axis=1))
    without = KernelDensity(bandwidth=rule, kernel="epanechnikov").fit(rows)
    assert model.bandwidth_[1] == 0
    assert "column 1" in model.notes_[0]
    assert_allclose(model.score_samples(np.insert(rows, 1, -3.0, axis=1)), without.score_samples(rows))
    assert (model.sample(5, random_state=0)[:, 1] == 7).all()


@pytest.mark.parametrize("kind", [KernelDensity, ParzenClassifier])
def test_named_widths_in_another_order_than_the_columns_are_matched(kind):
    table, y = pd.DataFrame({"a": [0.0, 1, 2], "b": [0.0, 10, 20]}), [0, 1, 1]
    assert_allclose(kind(table.std()).fit(table, y).bandwidth_, [1, 10])
    for bandwidth in (table.std(), table.cov() + np.eye(2)):
        assert_allclose(kind(bandwidth).fit(table[["b", "a"]], y).bandwidth_, np.flip(bandwidth.to_numpy()))
