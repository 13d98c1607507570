import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits, load_wine

from patrec import BayesClassifier, KernelDensity, ParzenClassifier
from support.data import split


def test_digits_are_classified_as_by_the_direct_sum():
    x, y = load_digits(return_X_y=True)
    model = ParzenClassifier(bandwidth=1).fit(x[::2], y[::2])
    exponents = -0.5 * cdist(x[1::2], x[::2], "sqeuclidean")
    joint = np.stack([special.logsumexp(exponents[:, y[::2] == c], axis=1) for c in range(10)], axis=1)
    assert_allclose(model.predict_log_proba(x[1::2]), special.log_softmax(joint, axis=1), atol=1e-9)
    assert round(model.score(x[1::2], y[1::2]), 3) == 0.987


@pytest.mark.parametrize(("load", "accuracy"), [(load_digits, 0.98), (load_wine, 0.93)])
def test_the_default_bandwidth_suits_pixels_and_mixed_units(load, accuracy):
    x, y = load(return_X_y=True)
    assert ParzenClassifier().fit(x[::2], y[::2]).score(x[1::2], y[1::2]) >= accuracy


@pytest.mark.parametrize("seed", range(4))
def test_columns_that_tell_alike_keep_windows_in_proportion_to_their_deviations(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(240) % 4
    x = rng.normal(rng.normal(size=(4, 8))[y]) * np.logspace(-2, 2, 8)
    within = np.sqrt(np.mean([x[y == c].var(axis=0) for c in range(4)], axis=0))
    multiples = ParzenClassifier().fit(x, y).bandwidth_ / within
    assert_allclose(multiples, multiples[0])


def test_a_scale_that_wins_by_chance_does_not_replace_the_deviations():
    x, y, _, _ = split("vowel")
    within = np.sqrt(np.mean([x[y == c].var(axis=0) for c in np.unique(y)], axis=0))
    multiples = ParzenClassifier().fit(x, y).bandwidth_ / within
    assert_allclose(multiples, multiples[0])


def test_the_default_bandwidth_maximises_the_leave_one_out_log_posterior():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 12, size=(400, 1))
    y = rng.uniform(size=400) < 0.5 + 0.45 * np.sin(2 * x[:, 0])
    squared = cdist(x, x, "sqeuclidean") + np.diag(np.full(400, np.inf))
    widths = np.geomspace(0.02, 3, 100)
    shares = np.array([special.softmax(-0.5 * squared / h**2, axis=1) @ y for h in widths])
    scores = np.log(np.where(y, shares, 1 - shares) + 1e-3).mean(axis=1)
    assert ParzenClassifier().fit(x, y).bandwidth_ == pytest.approx(widths[np.argmax(scores)], rel=0.15)


def test_the_default_comes_near_the_bayes_error_on_thinned_rows():
    rng = np.random.default_rng(1)
    y = np.arange(44000) % 2
    x = rng.normal(size=(44000, 2)) + 2 * np.outer(y, [1, 0])
    assert ParzenClassifier().fit(x[:40000], y[:40000]).score(x[40000:], y[40000:]) > 0.825


@pytest.mark.parametrize(
    "options", [{"bandwidth": "scott", "adaptive": True}, {"bandwidth": [0.5, 2]}], ids=str
)
def test_is_bayes_rule_over_kernel_densities(options):
    rng = np.random.default_rng(2)
    x, y = rng.normal(size=(90, 2)), rng.integers(0, 3, 90)
    preset = ParzenClassifier(**options).fit(x, y)
    composed = BayesClassifier(KernelDensity(**options)).fit(x, y)
    assert_allclose(preset.predict_proba(x), composed.predict_proba(x))
    widths = [density.bandwidth_ for density in composed.densities_]
    assert_allclose(np.broadcast_to(preset.bandwidth_, (3, 2)), widths)


def test_where_no_window_reaches_the_priors_decide():
    model = ParzenClassifier(bandwidth=1, kernel="hypercube", priors=[0.3, 0.7]).fit(
        [[0], [1], [5]], [0, 0, 1]
    )
    assert_allclose(model.predict_proba([[100], [0.2]]), [[0.3, 0.7], [1, 0]])


def test_one_row_a_class_gives_the_nearest_row():
    model = ParzenClassifier().fit([[0, 0], [4, 1], [0, 9]], ["a", "b", "c"])
    assert list(model.predict([[1, 0], [5, 3], [1, 7]])) == ["a", "b", "c"]
    assert any("Scott" in note for note in model.notes_)


@pytest.mark.parametrize("wild", [-9999, 1e12])
def test_one_wild_value_does_not_hide_its_column(wild):
    X = np.random.default_rng(0).normal(size=(2200, 3))
    y = X[:, 0] * X[:, 1] > 0
    X[0, 0] = wild
    assert ParzenClassifier().fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.82
