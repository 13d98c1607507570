"""The default bandwidth. The oracles are R's values and the laws that made the rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from patrec import KernelDensity, OutlierDetector, ParzenClassifier
from support.data import frame

rng = np.random.default_rng


def correlated(columns, correlation):
    return stats.multivariate_normal(np.zeros(columns), correlation + (1 - correlation) * np.eye(columns))


def widths_of(model):
    bandwidth = np.asarray(model.bandwidth_)
    return np.sqrt(np.diag(bandwidth)) if bandwidth.ndim == 2 else bandwidth


@pytest.mark.parametrize("rule", ["sheather-jones", "auto"])
def test_one_column_has_the_bandwidth_of_r(rule):
    faithful, galaxies = frame("faithful"), frame("galaxies").iloc[:, [-1]] / 1000
    tables = [faithful[["eruptions"]], faithful[["waiting"]], galaxies]
    assert_allclose(
        [KernelDensity(rule).fit(x).bandwidth_ for x in tables], [0.13968, 2.4969, 0.63826], rtol=0.02
    )


def test_two_columns_have_the_matrix_of_ks():
    bandwidth = KernelDensity().fit(frame("faithful")[["eruptions", "waiting"]]).bandwidth_
    assert_allclose(bandwidth, [[0.063268, 0.60419], [0.60419, 11.1918]], rtol=0.05)


@pytest.mark.parametrize(
    ("law", "ends", "error_of_r"),
    [
        (stats.t(3), (-30, 30), 0.0010),
        (stats.lognorm(1), (-2, 40), 0.0048),
        (stats.pareto(1.5), (0, 60), 0.041),
    ],
)
def test_the_squared_error_is_that_of_r(law, ends, error_of_r):
    grid, step = np.linspace(*ends, 12000, retstep=True)
    fits = [KernelDensity().fit(law.rvs((1000, 1), random_state=seed)) for seed in range(21)]
    errors = [((np.exp(fit.score_samples(grid[:, None])) - law.pdf(grid)) ** 2).sum() * step for fit in fits]
    assert np.median(errors) < 1.3 * error_of_r


def test_the_squared_error_of_a_correlated_pair_is_that_of_ks():
    law, axis = correlated(2, 0.95), np.linspace(-4, 4, 81)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    fits = [KernelDensity().fit(law.rvs(1000, random_state=seed)) for seed in range(9)]
    errors = [((np.exp(fit.score_samples(grid)) - law.pdf(grid)) ** 2).sum() * 0.01 for fit in fits]
    assert np.median(errors) < 1.3 * 0.0038


@pytest.mark.parametrize("columns", [1, 2])
def test_many_normal_rows_get_the_best_width(columns):
    best = (4 / (columns + 2) / 200_000) ** (1 / (columns + 4))
    assert_allclose(widths_of(KernelDensity().fit(rng(0).normal(size=(200_000, columns)))), best, rtol=0.08)


@pytest.mark.parametrize("columns", [1, 2, 3])
def test_the_default_follows_each_columns_unit_and_origin(columns):
    x = correlated(columns, 0.8).rvs(500, random_state=0).reshape(500, -1)
    units = np.array([1e-8, 1e6, 3])[:columns]
    moved = (x + 1000) * units
    scores = KernelDensity().fit(moved).score_samples(moved) + np.log(units).sum()
    assert_allclose(scores, KernelDensity().fit(x).score_samples(x), atol=1e-6)


def test_the_default_follows_a_skewed_law():
    density = KernelDensity().fit(rng(0).lognormal(size=(1000, 1)))
    assert np.exp(density.score_samples([[0.4]])[0]) == pytest.approx(stats.lognorm(1).pdf(0.4), abs=0.08)


@pytest.mark.parametrize(("columns", "loss"), [(2, 0.08), (3, 0.16), (5, 0.5)])
@pytest.mark.parametrize("wild", [0, 1e6])
def test_the_default_follows_correlated_columns(columns, loss, wild):
    law = correlated(columns, 0.995)
    x, new = law.rvs(1000, random_state=0), law.rvs(2000, random_state=1)
    x[0, 0] += wild
    assert KernelDensity().fit(x).score_samples(new).mean() > law.logpdf(new).mean() - loss


@pytest.mark.parametrize("rule", ["auto", "cv"])
@pytest.mark.parametrize("columns", [1, 2, 4])
@pytest.mark.parametrize("wild", [999, -1e15])
@pytest.mark.parametrize("kernel", ["gaussian", "epanechnikov"])
def test_one_wild_value_does_not_widen_the_windows(rule, columns, wild, kernel):
    x = rng(0).normal(size=(400, columns))
    clean = widths_of(KernelDensity(rule, kernel=kernel).fit(x))
    x[7, -1] = wild
    assert_allclose(widths_of(KernelDensity(rule, kernel=kernel).fit(x)), clean, rtol=0.25)


@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize("shift", [[1e9, 1e9, 1e9], [1e9, 0, 0]])
def test_far_clusters_get_the_width_of_one(columns, shift):
    x = rng(1).normal(size=(800, columns)) + np.outer(np.arange(800) % 2, shift[:columns])
    assert_allclose(widths_of(KernelDensity().fit(x)), 400 ** (-1 / (columns + 4)), rtol=0.35)


@pytest.mark.parametrize("rule", ["auto", "cv"])
@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize("step", [0.5, 2])
def test_a_rounded_column_has_no_spikes(rule, columns, step):
    x = rng(2).normal(size=(3000, columns))
    x[:, 0] = np.round(x[:, 0] / step) * step
    assert step / 2 * (1 - 1e-9) <= np.ravel(widths_of(KernelDensity(rule).fit(x)))[0] < 1.5 * step


@pytest.mark.parametrize("rule", ["auto", "cv"])
@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize(("spread", "imputed"), [(1, 1), (1, 60), (15, 1), (15, 120)])
def test_imputed_values_do_not_hide_the_step(rule, columns, spread, imputed):
    x = rng(1).normal(45, spread, size=(3000 if columns == 1 else 1000, columns)).round()
    filled = np.r_[x, np.tile([45.37, 45.21, 45.1][:columns], (imputed * len(x) // 3000 or 1, 1))]
    assert_allclose(
        widths_of(KernelDensity(rule).fit(filled)), widths_of(KernelDensity(rule).fit(x)), rtol=0.25
    )


def test_filled_gaps_do_not_narrow_the_windows():
    x = rng(1).normal(size=(600, 4))
    filled = np.where(rng(2).random(x.shape) < 0.4, 0, x)
    ratios = widths_of(KernelDensity().fit(filled)) / widths_of(KernelDensity().fit(x))
    assert np.all((ratios > 0.9) & (ratios < 1.7))


def test_a_flag_keeps_its_groups_apart():
    flag = rng(1).integers(2, size=2000)
    model = KernelDensity().fit(np.c_[flag, rng(2).normal(10 * flag)])
    assert model.condition(0, 1).cdf(5) < 0.01


def test_collinear_columns_are_noted():
    x = rng(1).normal(size=300)
    assert "collinear" in KernelDensity().fit(np.c_[x, 2 * x]).notes_[0]


@pytest.mark.parametrize("columns", [1, 2, 4])
def test_a_wild_row_does_not_blind_the_default_detector(columns):
    axis = np.eye(columns)[0]
    detector = OutlierDetector().fit(np.r_[rng(1).normal(size=(500, columns)), [1e6 * axis]])
    assert detector.predict(np.outer([0, 6, 50, 1e4], axis)).tolist() == [1, -1, -1, -1]


def test_flags_do_not_narrow_the_windows_of_the_other_columns():
    x = np.c_[rng(2).normal(size=(2000, 2)), np.repeat(rng(3).integers(2, size=(2000, 1)), 8, axis=1)]
    assert_allclose(widths_of(KernelDensity("cv").fit(x))[:2], 1000 ** (-1 / 6), rtol=0.35)


@pytest.mark.parametrize("columns", [1, 2])
def test_large_weights_and_a_shared_value_do_not_pass_for_spikes(columns):
    x = rng(3).normal(size=(500, columns))
    plain = widths_of(KernelDensity().fit(x))
    assert_allclose(widths_of(KernelDensity().fit(x, sample_weight=np.full(500, 1e4))), plain, rtol=0.01)
    assert_allclose(
        widths_of(KernelDensity().fit(np.vstack([x, np.zeros((2000, columns))]))), plain, rtol=0.05
    )


def test_ages_heaped_on_fives_are_neither_spikes_nor_a_blur():
    """The best width for the true ages is 2.2."""
    ages = rng(3).normal(40, 12, (7000, 1))
    heaped = np.r_[5 * np.round(ages[:5000] / 5), np.round(ages[5000:])]
    assert 1.5 < KernelDensity().fit(heaped).bandwidth_ < 3.3


@pytest.mark.parametrize("rows", [[[3.0]], [[3.0, 4.0]] * 5])
def test_equal_rows_get_a_bandwidth_of_one(rows):
    model = KernelDensity().fit(rows)
    assert_allclose(model.score_samples(rows), stats.norm.logpdf(0) * len(rows[0]))
    assert model.notes_ == ["all rows are equal, so the bandwidth is 1"]


def test_a_constant_column_is_ignored_by_a_matrix_too():
    x = correlated(2, 0.9).rvs(300, random_state=0)
    model = KernelDensity().fit(np.insert(x, 1, 7.0, axis=1))
    assert_allclose(
        model.score_samples(np.insert(x, 1, -3.0, axis=1)), KernelDensity().fit(x).score_samples(x)
    )
    draws = model.sample(4000, random_state=0)
    assert (draws[:, 1] == 7).all()
    assert_allclose(np.cov(draws.T), np.cov(np.insert(x, 1, 7.0, axis=1).T) + model.bandwidth_, atol=0.1)


@pytest.mark.parametrize("options", [{"bounds": (-9, 9)}, {"kernel": "hypercube"}], ids=str)
@pytest.mark.parametrize("columns", [2, 3])
def test_bounds_and_cubes_get_a_width_for_each_column(options, columns):
    x = correlated(columns, 0.9).rvs(300, random_state=0)
    assert KernelDensity(**options).fit(x).bandwidth_.shape == (columns,)


def test_the_sphere_gets_an_angle():
    places = 0.01 * rng(4).normal(size=(500, 2)) + [0, np.pi]
    assert KernelDensity(metric="haversine").fit(places).bandwidth_ == pytest.approx(0.0036, rel=0.3)


def test_sheather_jones_is_for_one_column():
    with pytest.raises(ValueError, match="one column.*'auto'"):
        KernelDensity("sheather-jones").fit(np.eye(2))


@pytest.mark.parametrize(
    ("chances", "least"), [([0.9, 0.2, 0.1, 0.2, 0.9], 0.82), ([0.9, 0.1] * 5, 0.87), ([0, 1], 0.99)]
)
@pytest.mark.parametrize("columns", [1, 2])
def test_the_classifier_resolves_a_rating_scale(chances, least, columns):
    random = rng(0)
    x = random.integers(len(chances), size=(3000, columns))
    y = random.random(3000) < np.array(chances)[x[:, 0]]
    model = ParzenClassifier().fit(np.log1p(x[:1500]), y[:1500])
    assert model.score(np.log1p(x[1500:]), y[1500:]) > least
    model = ParzenClassifier().fit(x[:1500], y[:1500])
    assert model.score(x[1500:], y[1500:]) > least
    assert np.mean(model.decide(x[1500:]).label == y[1500:]) > least


def test_copies_of_a_table_do_not_narrow_the_classifiers_windows():
    y = np.arange(300) % 2
    x = (rng(5).normal(size=300) + y).round(3)[:, None]
    once = ParzenClassifier().fit(x, y).bandwidth_
    assert ParzenClassifier().fit(x.repeat(5, axis=0), y.repeat(5)).bandwidth_ == pytest.approx(once)


def test_the_classifier_follows_correlated_columns():
    """The Bayes rate is 0.92."""
    y = np.arange(3400) % 2
    x = correlated(6, 0.995).rvs(3400, random_state=0) + np.outer(y, [0.14, -0.14, 0, 0, 0, 0])
    model = ParzenClassifier("auto").fit(x[:400], y[:400])
    assert model.bandwidth_.shape == (6, 6)
    assert model.score(x[400:], y[400:]) > 0.88


@pytest.mark.parametrize("groups", [np.arange(300) // 200, np.zeros(300, int)], ids=["classes", "one"])
def test_a_class_that_is_one_group_is_still_learned(groups):
    y = np.arange(300) // 200
    x = rng(6).normal(size=(300, 3)) + 6 * y[:, None]
    assert ParzenClassifier().fit(x, y, groups=groups).predict_proba(x)[np.arange(300), y].min() > 0.9


@pytest.mark.parametrize("seed", range(4))
def test_a_wild_value_moves_neither_the_classifiers_widths_nor_its_risk(seed):
    y, groups = np.arange(300) % 2, np.arange(300) // 10
    x = rng(seed).normal(size=(300, 3)) + np.outer(y, [2.5, 0.8, 0])
    wild = x.copy()
    wild[7, 1] = 99999
    clean, spoilt = (ParzenClassifier().fit(rows, y, groups=groups) for rows in (x, wild))
    assert_allclose(widths_of(spoilt), widths_of(clean), rtol=0.3)
    assert spoilt.decide(x).risk.mean() == pytest.approx(clean.decide(x).risk.mean(), rel=0.2)
