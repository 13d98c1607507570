"""Class densities must be comparable with one another, and exact at the extremes."""

import numpy as np
import pytest
from scipy import stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import patrec
from decision.sources import CLASSIFIERS, ON_NUMBERS, Source, each, rng

SCALED = make_pipeline(StandardScaler(), patrec.Gaussian())


@pytest.mark.parametrize("density", [SCALED, {0: patrec.Gaussian(), 1: SCALED}])
def test_a_density_that_rescales_its_class_is_refused(density):
    with pytest.raises((TypeError, ValueError), match="[Pp]ipeline"):
        patrec.BayesClassifier(density).fit(*Source(classes=2).draw(60))


@each(*ON_NUMBERS, but=["svc", "linear-svc"])  # One kernel width, or one penalty, serves all their classes.
def test_a_distant_class_does_not_blur_the_near_ones(name):
    y = np.arange(1500) % 3
    X = rng(0).normal(size=(1500, 2)) + np.outer(np.array([0, 4, 1000])[y], [1, 0])
    assert CLASSIFIERS[name]().fit(X[:150], y[:150]).score(X[150:], y[150:]) > 0.96


@pytest.mark.parametrize("weight", [1e9, 1e15, 1e18])
def test_a_student_density_of_heavy_rows_is_normal(weight):
    model = patrec.BayesianGaussian().fit([[-1.0], [1.0]], sample_weight=[weight] * 2)
    np.testing.assert_allclose(model.score_samples([[0.0], [2.0]]), stats.norm.logpdf([0, 2]), atol=1e-5)


@pytest.mark.parametrize("distance", [3, 8, 11])
def test_a_sampled_bayes_error_lies_within_its_standard_errors(distance):
    laws = [patrec.Gaussian.from_parameters([x, 0], v * np.eye(2)) for x, v in [(0, 1), (distance, 1.0001)]]
    error = patrec.analysis.bayes_error(patrec.BayesClassifier.from_densities(laws))
    assert abs(error.value - stats.norm.sf(distance / 2)) < 4 * error.standard_error + 1e-10
