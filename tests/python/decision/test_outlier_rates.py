"""An outlier detector flags the share of new, ordinary rows that it was asked to, and the strange ones."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import patrec
from decision.sources import rng, with_gaps
from patrec import Gaussian, KernelDensity, OutlierDetector
from support.own_density import OwnNormal

DENSITIES = {
    "default": lambda: None,
    "gaussian": Gaussian,
    "diagonal": partial(Gaussian, "diag"),
    "student": patrec.BayesianGaussian,
    "mixture": partial(patrec.GaussianMixture, 3, random_state=0),
    "parzen": partial(KernelDensity, "cv"),
    "adaptive": partial(KernelDensity, "scott", adaptive=True),
    "neighbours": patrec.KNeighborsDensity,
    "product": lambda: patrec.Independent([(Gaussian(), [0, 1]), (KernelDensity("scott"), [2, 3])]),
    "own": OwnNormal,
}


def usual(n, seed, columns=4):
    return rng(seed).normal(size=(n, columns)) + rng(seed + 500).normal(size=(n, 1))


def flagged(detector, X):
    return np.mean(detector.predict(X) == -1)


@pytest.mark.parametrize("name", DENSITIES)
@pytest.mark.parametrize("copies", [1, 3])
def test_the_rate_holds_on_new_rows(name, copies):
    detector = OutlierDetector(DENSITIES[name](), 0.05).fit(np.tile(usual(400, 0), (copies, 1)))
    assert 0.015 < flagged(detector, usual(2000, 1)) < 0.085
    assert flagged(detector, usual(20, 2) + 40) == 1


@pytest.mark.parametrize("name", DENSITIES)
def test_the_rate_holds_beside_rounded_copies(name):
    X = usual(400, 0)
    detector = OutlierDetector(DENSITIES[name](), 0.05).fit(np.r_[X, X.astype("f4")])
    assert 0.015 < flagged(detector, usual(2000, 1)) < 0.085


@pytest.mark.parametrize(
    ("density", "rows", "columns"),
    [
        (Gaussian(), 900, 384),
        (patrec.GaussianMixture(5, random_state=0), 500, 10),
        (patrec.Independent([(KernelDensity("scott"), [*range(6)])]), 500, 6),
    ],
)
def test_the_rate_holds_for_a_density_that_overfits(density, rows, columns):
    detector = OutlierDetector(density, 0.05).fit(rng(0).normal(size=(rows, columns)))
    assert 0.01 < flagged(detector, rng(1).normal(size=(2000, columns))) < 0.08


@pytest.mark.parametrize("name", ["default", "gaussian", "student", "mixture"])
@pytest.mark.parametrize("unit", [0.01, 100])
def test_gaps_are_judged_alike_in_any_unit(name, unit):
    detector = OutlierDetector(DENSITIES[name](), 0.01).fit(unit * usual(1500, 0))
    new = unit * usual(1500, 1) * [1, 1, np.nan, np.nan]
    assert flagged(detector, new) < 0.03
    assert flagged(detector, new + np.array([12 * unit, 0, 0, 0])) > 0.95


@pytest.mark.parametrize("name", ["default", "gaussian", "diagonal"])
def test_the_rate_holds_for_complete_rows_after_a_fit_with_gaps(name):
    detectors = (
        OutlierDetector(DENSITIES[name](), 0.05).fit(with_gaps(usual(400, s), 0.4, s)) for s in range(3)
    )
    assert np.mean([flagged(detector, usual(1500, 9)) for detector in detectors]) < 0.075


@pytest.mark.parametrize("density", [None, patrec.KNeighborsDensity(), KernelDensity(0.5)], ids=str)
def test_idle_rows_do_not_blind_the_detector(density):
    X, angle = np.r_[np.zeros((12, 2)), rng(0).normal(10, 1, (988, 2))], np.arange(63) / 10
    ring = 10 + 6 * np.c_[np.cos(angle), np.sin(angle)]
    assert flagged(OutlierDetector(density, 0.01).fit(X), ring) > 0.95


@pytest.mark.parametrize("density", [None, patrec.Categorical()], ids=str)
def test_rare_and_unseen_categories_are_outliers(density):
    table = pd.DataFrame({"colour": ["red"] * 1200 + ["blue"] * 790 + ["pink"] * 10})
    new = pd.DataFrame({"colour": ["red", "blue", "pink", "teal"]})
    assert OutlierDetector(density, 0.01).fit(table).predict(new).tolist() == [1, 1, -1, -1]


@pytest.mark.parametrize("name", [name for name in DENSITIES if name != "own"])
def test_a_constant_column_that_moves_is_an_outlier(name):
    detector = OutlierDetector(DENSITIES[name]()).fit(usual(200, 0) * [1, 1, 1, 0])
    assert detector.predict([[0, 0, 0, 0], [0, 0, 0, 50]]).tolist() == [1, -1]


@pytest.mark.parametrize(("density", "rate"), [(None, 0.001), (patrec.Histogram(), 0.05)])
def test_a_rate_that_the_rows_cannot_vouch_for_is_reported_and_kept(density, rate):
    with pytest.warns(UserWarning, match="contamination"):
        detector = OutlierDetector(density, rate).fit(usual(150, 0))
    assert flagged(detector, usual(2000, 1)) <= rate


@pytest.mark.parametrize("density", [None, patrec.Poisson(), patrec.Categorical()], ids=str)
@pytest.mark.parametrize("counted", [False, True])
def test_values_that_recur_by_chance_count_as_many_rows(density, counted):
    X, weights = rng(0).poisson(3, (3000, 1)), None
    if counted:
        X, weights = np.unique(X, axis=0, return_counts=True)
    detector = OutlierDetector(density, 0.05).fit(X, sample_weight=weights)
    assert detector.predict([[3], [10]]).tolist() == [1, -1]
    assert flagged(detector, rng(1).poisson(3, (3000, 1))) < 0.065


@pytest.mark.parametrize("rate", [0, -0.1, 0.6, np.nan])
def test_a_rate_out_of_range_is_refused(rate):
    with pytest.raises(ValueError, match="contamination"):
        OutlierDetector(contamination=rate).fit(usual(50, 0))
