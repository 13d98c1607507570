"""mclust's fourteen families, ICL, noise and the start from labels."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

from patrec import GaussianClassifier, GaussianMixture
from support.data import frame
from support.mixtures import clusters, log_density, matrices

# mclust 6.1.3, from an M step on the labels: parameters on iris, and log-likelihoods on iris and faithful.
# Its own VVE is not monotone, and ends lower.
MCLUST = {
    "EII": (15, -401.802176, -1709.681373),
    "VII": (17, -384.314095, -1709.529282),
    "EEI": (18, -361.425522, -1157.680012),
    "VEI": (20, -339.468727, -1152.880196),
    "EVI": (24, -340.085581, -1153.885568),
    "VVI": (26, -306.860461, -1147.806353),
    "EEE": (24, -256.354043, -1140.186759),
    "VEE": (26, -237.560163, -1136.259854),
    "EVE": (30, -234.140235, -1136.910261),
    "VVE": (32, -214.05321, -1132.11265),
    "EEV": (36, -214.850379, -1139.331599),
    "VEV": (38, -186.073283, -1134.679204),
    "EVV": (42, -205.535881, -1135.769904),
    "VVV": (44, -180.185477, -1130.263960),
}


def assert_reaches(family, X, labels, expected):
    exact = GaussianMixture("auto", covariance_type=family, tol=1e-13).fit(X, initial_labels=labels)
    assert np.diff(exact.log_likelihood_history_).min() > -1e-12
    by_default = GaussianMixture("auto", covariance_type=family).fit(X, initial_labels=labels)
    for model, tolerance in ((exact, 1e-5), (by_default, 1e-3)):
        excess = model.score(X) * len(X) - expected
        assert -tolerance < excess < (np.inf if family == "VVE" else tolerance)
    return exact


@pytest.mark.parametrize("family", MCLUST)
def test_iris_has_mclusts_likelihood(family):
    X, y = load_iris(return_X_y=True)
    assert assert_reaches(family, X, y, MCLUST[family][1]).n_parameters_ == MCLUST[family][0]


@pytest.mark.parametrize("family", MCLUST)
def test_old_faithful_has_mclusts_likelihood(family):
    X = frame("faithful")
    assert_reaches(family, X, X["eruptions"] > 3, MCLUST[family][2])


@pytest.mark.parametrize("family", MCLUST)
def test_the_letters_say_what_is_shared(family):
    X, y = load_iris(return_X_y=True)
    classes = [one.covariance_ for one in GaussianClassifier(family).fit(X, y).densities_]
    for covariances in (matrices(GaussianMixture(3, covariance_type=family, random_state=0).fit(X)), classes):
        volumes = np.linalg.det(covariances) ** (1 / 4)
        shapes = np.linalg.eigvalsh(covariances) / volumes[:, None]
        commute = all(np.allclose(a @ b, b @ a) for a, b in itertools.combinations(covariances, 2))
        assert np.allclose(volumes, volumes[0]) == (family[0] == "E")
        assert np.allclose(shapes, shapes[0]) == (family[1] != "V")
        assert commute == (family[2] != "V")


def test_bic_chooses_as_well_as_mclust():
    search = GaussianMixture("auto", covariance_type="auto", max_components=9, random_state=0)
    X = load_iris().data
    assert (search.fit(X).covariance_type_, search.n_components_) == ("VEV", 2)
    assert search.bic(X) == pytest.approx(561.73, abs=0.01)
    X, y = load_wine(return_X_y=True)
    assert search.fit(X).bic(X) < 6849.4
    assert adjusted_rand_score(y, search.predict(X)) > 0.85


def test_icl_counts_clusters_where_bic_counts_bells():
    rng = np.random.default_rng(0)
    X = np.r_[rng.normal(0, 1, 1500), rng.normal(0, 3, 1500), rng.normal(30, 1, 1000)][:, None]
    by_bic, by_icl = (
        GaussianMixture("auto", max_components=4, criterion=name, random_state=0).fit(X)
        for name in ("bic", "icl")
    )
    assert (by_bic.n_components_, by_icl.n_components_) == (3, 2)
    assert_allclose(by_bic.icl(X), by_bic.bic(X) - 2 * np.log(by_bic.predict_proba(X).max(axis=1)).sum())


def test_noise_takes_the_rows_of_no_cluster():
    X, _ = clusters(900, 2, spread=8)
    clutter = np.random.default_rng(1).uniform(-60, 60, (100, 2))
    rows = np.r_[X, clutter]
    model = GaussianMixture(3, noise=True, random_state=0).fit(rows)
    assert np.mean(model.predict(clutter) == -1) > 0.95 > 0.02 > np.mean(model.predict(X) == -1)
    assert model.noise_weight_ == pytest.approx(0.1, abs=0.015)
    uniform = np.log(model.noise_weight_ / np.ptp(rows, axis=0).prod())
    assert_allclose(model.score_samples(rows), np.logaddexp(log_density(model, rows), uniform))
    assert model.predict([[1e6, 1e6]]) == -1
    assert model.score([[1e6, 1e6]]) < -1000
    assert "noise=True" in GaussianMixture(4, random_state=0).fit(np.r_[X, [[1e3, 0]]]).notes_[0]


def test_cdf_and_quantile_count_the_noise():
    model = GaussianMixture(noise=True).fit(np.r_[np.random.default_rng(0).normal(size=400), -50:51][:, None])
    values, share = np.array([-45, 0.3, 45]), model.noise_weight_
    bell = norm(model.means_.item(), model.covariances_.item() ** 0.5)
    expected = (1 - share) * bell.cdf(values) + share * (values + 50) / 100
    assert_allclose(model.cdf(values), expected)
    assert_allclose(model.quantile(expected), values)


def test_bad_families_and_labels_are_named():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(ValueError, match=r"covariance_type.*VVV.*VIV"):
        GaussianMixture(covariance_type="VIV").fit(X)
    with pytest.raises(ValueError, match="3 different labels, but n_components is 2"):
        GaussianMixture(2).fit(X, initial_labels=y)
