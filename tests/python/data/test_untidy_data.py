"""Labels and columns that would mislead a model silently."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.svm import SVC

import patrec

X, y = load_iris(return_X_y=True)
IGNORING = [patrec.Gaussian, lambda: patrec.GaussianMixture(2, random_state=0), patrec.BayesianGaussian]


@pytest.mark.parametrize("twin", ["café ", "Café", "cafe\u0301"])
def test_labels_that_look_alike_are_named_once(twin):
    labels = np.array(["café", twin, "tea"])[y]
    with pytest.warns(UserWarning, match="separate classes") as caught:
        model = patrec.GaussianNB().partial_fit(X, labels, classes=labels).partial_fit(X, labels)
    assert len(caught) == 1
    assert ascii(twin) in str(caught[0].message)
    assert len(model.classes_) == 3


def test_letters_of_either_case_are_ordinary_classes():
    assert patrec.GaussianNB().fit(X, np.array(["a", "A", "b"])[y]).classes_.tolist() == ["A", "a", "b"]


def test_scoring_text_against_numbers_is_refused():
    with pytest.raises(ValueError, match="labels such as '0'"):
        patrec.GaussianNB().fit(X, y).score(X, y.astype(str))


@pytest.mark.parametrize("make", IGNORING)
def test_densities_over_different_columns_are_not_compared(make):
    flat = X.copy()
    flat[y == 1, 3] = 0.25
    with pytest.raises(ValueError, match="class '1' ignores column 3"):
        patrec.BayesClassifier.from_densities([make().fit(flat[y == k]) for k in range(3)])
    flat[:, 3] = 0.25
    assert (
        patrec.BayesClassifier.from_densities([make().fit(flat[y == k]) for k in range(3)]).score(flat, y)
        > 0.9
    )


@pytest.mark.parametrize("make", IGNORING)
def test_leaving_a_constant_is_an_outlier(make):
    detector = patrec.OutlierDetector(make()).fit(np.c_[X[:, :2], np.full(150, 0.3)])
    rows = [[6, 2.9, 0.3], [6, 2.9, np.float32(0.3)], [6, 2.9, 1]]
    assert_array_equal(detector.predict(rows), [1, 1, -1])
    assert_array_equal(pickle.loads(pickle.dumps(detector)).predict(rows), [1, 1, -1])


@pytest.mark.parametrize("classifier", [patrec.GaussianNB(), SVC()], ids=["posteriors", "labels alone"])
def test_risk_scorer_charges_for_a_class_that_a_fold_never_saw(classifier):
    loss = 2 * (1 - np.eye(3))
    expected = loss[y, cross_val_predict(classifier, X, y, cv=KFold(3))].reshape(3, 50).mean(axis=1)
    assert_allclose(
        -cross_val_score(classifier, X, y, cv=KFold(3), scoring=patrec.risk_scorer(loss)), expected
    )


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag", "spherical"])
def test_a_mixture_starts_from_its_own_parameters_beside_a_constant_column(covariance_type):
    rows = np.c_[X, np.zeros(150)]
    first = patrec.GaussianMixture(2, covariance_type=covariance_type, random_state=0).fit(rows)
    start = {"weights_init": first.weights_, "means_init": first.means_, "precisions_init": first.precisions_}
    again = patrec.GaussianMixture(2, covariance_type=covariance_type, **start).fit(rows)
    assert again.log_likelihood_history_[0] == pytest.approx(first.score(rows), abs=1e-9)


def test_conditioning_matches_a_series_by_name():
    table = pd.DataFrame(X, columns=list("abcd"))
    for density in (patrec.Gaussian().fit(table), patrec.GaussianMixture(2, random_state=0).fit(table)):
        by_name = density.condition(["c", "a"], pd.Series({"a": 5.0, "c": 1.0}))
        in_order = density.condition([-2, 0], [1.0, 5.0])
        assert_array_equal(
            by_name.score_samples(table[["b", "d"]]), in_order.score_samples(table[["d", "b"]])
        )


def test_masked_labels_are_refused():
    with pytest.raises(ValueError, match="y has masked values"):
        patrec.GaussianNB().fit(X, np.ma.masked_equal(y, 2))


def test_a_fit_warns_of_densities_over_different_columns():
    model = patrec.BayesClassifier({0: patrec.Gaussian(), 1: patrec.KernelDensity(1), 2: patrec.Gaussian()})
    model.fit(X, y)
    with pytest.warns(UserWarning, match="class '0' ignores column 4.*class '1'"):
        model.fit(np.c_[X, np.zeros(len(X))], y)


def test_a_detector_warns_when_too_many_rows_have_no_density():
    with pytest.warns(UserWarning, match="density zero"):
        patrec.OutlierDetector(patrec.KernelDensity(bandwidth=0.01, kernel="tophat")).fit(X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, object])
def test_rounded_measurements_are_not_labels(dtype):
    rng = np.random.default_rng(0)
    rows, prices = rng.normal(size=(5000, 2)), rng.normal(size=5000)
    with pytest.raises(ValueError, match="continuous"):
        patrec.GaussianNB().fit(rows, prices.round(1).astype(dtype))
    half_stars = (rng.integers(1, 11, 5000) / 2).astype(dtype)
    assert len(patrec.GaussianNB().fit(rows, half_stars).classes_) == 10


@pytest.mark.parametrize(
    ("weight", "message"), [(-1, "-1 at row 0"), (np.nan, "nan at row 0"), (np.inf, "inf"), (0, "every row")]
)
def test_a_score_refuses_impossible_weights(weight, message):
    classifier, weights = patrec.GaussianNB().fit(X, y), np.full(len(y), weight)
    with pytest.raises(ValueError, match=message):
        classifier.score(X, y, weights)
    with pytest.raises(ValueError, match=message):
        patrec.Gaussian().fit(X).score(X, None, weights)
    with pytest.raises(ValueError, match=message):
        patrec.risk_scorer(None)(classifier, X, y, weights)


@pytest.mark.parametrize("covariance_type", ["full", "tied", "diag"])
def test_parameters_with_a_constant_column_make_the_same_density(covariance_type):
    rows = np.c_[X, np.full(150, 0.3)]
    mixture = patrec.GaussianMixture(2, covariance_type=covariance_type, random_state=0).fit(rows)
    copy = mixture.from_parameters(mixture.weights_, mixture.means_, mixture.covariances_, covariance_type)
    assert_allclose(copy.score_samples(rows), mixture.score_samples(rows), rtol=1e-12)
    assert copy.notes_ == ["ignored for being constant: column 4"]
    single = patrec.Gaussian().fit(rows)
    copy = patrec.Gaussian.from_parameters(single.mean_, single.covariance_)
    assert_allclose(copy.score_samples(rows), single.score_samples(rows), rtol=1e-12)
    assert copy.notes_ == single.notes_


def test_components_that_differ_in_a_column_without_variance_are_refused():
    with pytest.raises(ValueError, match="positive definite"):
        patrec.GaussianMixture.from_parameters([0.5, 0.5], [[0, 0], [0, 1]], [[1, 0], [1, 0]], "diag")


def test_a_number_in_a_query_does_not_recode_the_other_rows():
    model = patrec.NaiveBayes().fit(
        pd.DataFrame({"k": ["1.1", "1.10", "001", "1", "x", "y"] * 9}), [*range(6)] * 9
    )
    assert model.predict(pd.DataFrame({"k": ["1.1", "1.10", "001", 1.1, 1]})).tolist() == [0, 1, 2, 0, 3]
