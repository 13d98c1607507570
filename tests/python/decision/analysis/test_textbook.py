"""Worked examples whose answers are known to six decimals."""

import numpy as np
import pytest

from patrec import BayesClassifier, Gaussian, analysis

LOSS = [[0, 0.5], [1, 0]]


def six_decimals(value):
    return pytest.approx(value, abs=5e-7)


def unit_apart(**decision):
    densities = [Gaussian.from_parameters([mean], [[0.5]]) for mean in (0.0, 1.0)]
    return BayesClassifier.from_densities(densities, **decision)


@pytest.mark.parametrize("method", ["auto", "closed-form", "quadrature"])
def test_equal_classes_part_halfway(method):
    classifier = unit_apart()
    surface = analysis.decision_surface(classifier, 0, 1)
    assert surface.quadratic.tolist() == [[0]]
    assert -surface.constant / surface.linear[0] == pytest.approx(0.5)
    assert classifier.predict([[0.5 - 1e-9], [0.5 + 1e-9]]).tolist() == [0, 1]
    error = analysis.bayes_error(classifier, method=method)
    assert (error.value, error.standard_error) == (six_decimals(0.239750), 0)


@pytest.mark.parametrize("method", ["auto", "closed-form", "quadrature"])
def test_a_loss_moves_the_boundary(method):
    classifier = unit_apart(loss=LOSS)
    threshold = analysis.likelihood_ratio_threshold([0.5, 0.5], LOSS)
    assert threshold == 2
    surface = analysis.decision_surface(classifier, 0, 1)
    boundary = (np.log(threshold) - surface.constant) / surface.linear[0]
    assert boundary == six_decimals(0.153426)
    assert classifier.predict([[boundary - 1e-9], [boundary + 1e-9]]).tolist() == [0, 1]
    assert analysis.bayes_risk(classifier, method=method).value == six_decimals(0.161332)
    assert analysis.bayes_error(classifier, method=method).value == six_decimals(0.239750)


def test_the_nearer_mean_loses_under_a_shared_covariance():
    means, x = np.array([[0.0, 0.0], [3.0, 3.0]]), np.array([[1.0, 2.2]])
    densities = [Gaussian.from_parameters(mean, [[1.1, 0.3], [0.3, 1.9]]) for mean in means]
    classifier = BayesClassifier.from_densities(densities)
    assert [density.mahalanobis(x)[0] ** 2 for density in densities] == six_decimals([2.952, 3.672])
    assert np.linalg.norm(x - means, axis=1).argmin() == 1
    assert classifier.predict(x).tolist() == [0]
    assert classifier.predict_proba(x)[0, 0] == six_decimals(0.589040)
    error = analysis.bayes_error(classifier)
    assert (error.value, error.standard_error, error.method) == (six_decimals(0.050174), 0, "closed-form")
    assert densities[0].ellipsoid_volume(1) == six_decimals(4.442883)


def test_unequal_covariances_give_a_parabola():
    classifier = BayesClassifier.from_densities(
        [
            Gaussian.from_parameters([3, 6], np.diag([0.5, 2])),
            Gaussian.from_parameters([3, -2], np.diag([2, 2])),
        ]
    )
    surface = analysis.decision_surface(classifier, 0, 1)
    assert surface.quadratic.ravel()[1:].tolist() == [0, 0, 0]
    parabola = -np.array([surface.constant, surface.linear[0], surface.quadratic[0, 0]]) / surface.linear[1]
    assert parabola == six_decimals([3.514213, -1.125, 0.1875])
    x1 = np.linspace(-3, 9, 7)
    on_boundary = np.column_stack([x1, np.polynomial.polynomial.polyval(x1, parabola)])
    np.testing.assert_allclose(classifier.predict_proba(on_boundary), 0.5)
