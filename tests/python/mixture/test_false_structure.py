"""Counts, flags, codes and rounding must not pass for structure. The oracle is the generating labels."""

import numpy as np
import pytest
from numpy.random import default_rng
from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import patrec
from patrec import Gaussian, GaussianMixture, Mixture, StudentT
from support.mixtures import agreement

NUISANCES = {
    "counts": lambda rng, n: rng.poisson(0.5, n),
    "half zeros": lambda rng, n: rng.exponential(size=n) * (rng.random(n) < 0.5),
    "mostly zeros, in cents": lambda rng, n: (
        rng.exponential(size=(n, 3)).round(2) * (rng.random((n, 3)) < 0.3)
    ),
    "prices": lambda rng, n: rng.choice([0, 9.99, 19.99, 49.5], n),
    "a rare flag": lambda rng, n: rng.random(n) < 0.05,
    "a float32 total of shares": lambda rng, n: rng.dirichlet([2] * 5, n).astype("f4").sum(axis=1),
}
MIXTURES = {
    "GaussianMixture": GaussianMixture,
    "of Gaussian": lambda size, **options: Mixture(Gaussian(), size, **options),
    "of StudentT": lambda size, **options: Mixture(StudentT(), size, **options),
}


@pytest.mark.parametrize("nuisance", NUISANCES)
@pytest.mark.parametrize("mixture", MIXTURES)
def test_an_unrelated_column_does_not_hide_two_clusters(mixture, nuisance):
    y = np.arange(1000) % 2
    for seed in range(3):
        rng = default_rng(seed)
        X = np.c_[rng.normal(size=1000) + 6 * y, NUISANCES[nuisance](rng, 1000)]
        X = np.c_[X, rng.normal(size=1000) + 5 * y] if nuisance == "prices" else X
        assert agreement(MIXTURES[mixture](2, random_state=seed).fit_predict(X), y) > 0.95


@pytest.mark.parametrize("wild", [np.full((5, 2), 9999), [[999, 0]]], ids=["coded rows", "one value"])
@pytest.mark.parametrize("mixture", MIXTURES)
def test_the_size_is_found_beside_wild_rows(mixture, wild):
    y = np.repeat([0, 1, 2], 200)
    for seed in range(2):
        X = default_rng(seed).normal(size=(600, 2)) + np.outer(y, [8, 0])
        model = MIXTURES[mixture]("auto", max_components=5, random_state=seed).fit(np.r_[X, wild])
        assert adjusted_rand_score(y, model.predict(X)) > 0.9


@pytest.mark.parametrize("mixture", ["GaussianMixture", "of Gaussian"])
def test_the_size_is_found_when_one_cluster_lies_on_a_line(mixture):
    y = np.arange(600) % 3
    X = default_rng(0).normal(size=(600, 2)) + np.array([[0, 0], [6, 0], [0, 6]])[y]
    X[y == 0, 1] = X[y == 0, 0]
    model = MIXTURES[mixture]("auto", max_components=5, random_state=0)
    assert adjusted_rand_score(y, model.fit_predict(X)) > 0.95


@pytest.mark.parametrize(("rows", "spread"), [(6, 30), (6, 1e4), (30, 100), (30, 1e4)])
@pytest.mark.parametrize("options", [{"n_components": "auto"}, {"n_components": 3, "noise": True}], ids=str)
def test_scattered_wild_rows_do_not_merge_the_clusters(options, rows, spread):
    y = np.arange(600) % 3
    for seed in range(2):
        rng = default_rng(seed)
        X = rng.normal(size=(600, 2)) + np.array([[0, 0], [6, 0], [0, 6]])[y]
        model = GaussianMixture(**options, max_components=6, random_state=seed)
        assert adjusted_rand_score(y, model.fit(np.r_[X, rng.normal(0, spread, (rows, 2))]).predict(X)) > 0.95


def test_copies_of_a_few_rows_are_no_line():
    for seed in range(4):
        X = np.repeat(default_rng(seed).normal(size=(50, 4)), 4, axis=0)
        model = GaussianMixture("auto", max_components=4, random_state=0).fit(X)
        assert np.linalg.eigvalsh(model.covariances_).min() > 1e-4


def test_the_floor_is_the_variance_of_rounding_and_leaves_wider_fits_alone():
    y = np.arange(400) % 2
    X = np.c_[default_rng(0).normal(size=400) + 20 * y, 0.5 * y * default_rng(1).integers(9, size=400)]
    model = GaussianMixture(2, covariance_type="diag").fit(X, initial_labels=y)
    assert model.covariances_[:, 1] == pytest.approx([0.5**2 / 12, X[y == 1, 1].var()])
    added = GaussianMixture(2, covariance_type="diag", reg_covar=1e-3).fit(X, initial_labels=y)
    assert added.covariances_[:, 1] == pytest.approx([1e-3, X[y == 1, 1].var() + 1e-3])


def test_pixels_cluster_and_generalise():
    """scikit-learn's defaults give 0.51 and -519."""
    X, y = load_digits(return_X_y=True)
    fits = [
        GaussianMixture(10, covariance_type="diag", random_state=seed).fit_predict(X) for seed in range(3)
    ]
    assert np.mean([adjusted_rand_score(y, labels) for labels in fits]) > 0.48
    assert GaussianMixture(10, random_state=0).fit(X[::2]).score(X[1::2]) > -200


@pytest.mark.parametrize(
    "model", [patrec.NaiveBayes(), patrec.GaussianNB(), patrec.BayesClassifier(StudentT())], ids=str
)
def test_rare_flags_do_not_outvote_a_measurement(model):
    rng = default_rng(0)
    y = (rng.random(6000) < 0.02).astype(int)
    X = np.c_[rng.normal(size=6000) + 3 * y, rng.random((6000, 10)) < 0.02]
    assert model.fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.97


def test_a_column_that_is_zero_but_for_rounding_is_ignored():
    rng = default_rng(0)

    def table(rows, most):
        y, (a, b) = rng.integers(2, size=rows), rng.uniform(1, most, (2, rows)).round(2)
        return np.c_[rng.normal(size=(rows, 2)) + 2 * y[:, None], (a + b).round(2) - a - b], y

    assert patrec.GaussianNB().fit(*table(600, 100)).score(*table(2000, 5000)) > 0.9


@pytest.mark.parametrize("mixture", MIXTURES)
def test_weights_that_sum_to_one_are_shares_and_not_counts(mixture):
    X = default_rng(0).normal(size=(600, 2)) + 6 * (np.arange(600) % 2)[:, None]
    model = MIXTURES[mixture]("auto", max_components=3, random_state=0)
    assert model.fit(X, sample_weight=np.full(600, 1 / 600)).n_components_ == 2


def test_a_sorted_stream_finds_its_clusters():
    y = np.repeat(range(3), 3000)
    X = default_rng(0).normal(size=(9000, 2)) + np.array([[0, 0], [10, 0], [0, 10]])[y]
    model = GaussianMixture(3, random_state=0)
    for batch in np.array_split(X, 18):
        model.partial_fit(batch)
    assert adjusted_rand_score(y, model.predict(X)) > 0.95


def test_a_heavy_weight_is_a_heap_as_its_copies_are():
    X, counts = default_rng(0).normal(size=(61, 1)), np.r_[np.ones(60, int), 90]
    weighted, repeated = StudentT().fit(X, sample_weight=counts), StudentT().fit(np.repeat(X, counts, axis=0))
    assert weighted.scale_ == pytest.approx(repeated.scale_, rel=1e-4)
    assert weighted.scale_.item() > 0.1


@pytest.mark.parametrize("seed", range(3))
def test_a_few_heavy_rows_do_not_hide_small_clusters(seed):
    y = np.repeat(range(3), 30)
    X = default_rng(seed).normal(size=(90, 2)) + 40 * y[:, None]
    weights = np.where(np.arange(90) % 10 == 0, 10, 1)
    model = GaussianMixture("auto", max_components=3, random_state=seed).fit(X, sample_weight=weights)
    assert adjusted_rand_score(y, model.predict(X)) == 1
