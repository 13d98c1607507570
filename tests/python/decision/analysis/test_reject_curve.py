from dataclasses import astuple

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import patrec
from patrec import analysis


@pytest.fixture
def cases():
    codes = np.arange(120) // 40
    return np.random.default_rng(0).normal(size=(120, 2)) + codes[:, None] / 2, np.array(["c", "a", "b"])[
        codes
    ]


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize(
    "classifier",
    [patrec.GaussianNB(loss=[[0, 3, 1], [1, 0, 1], [1, 1, 0]]), patrec.KNeighborsClassifier(7)],
    ids=["loss", "ties"],
)
def test_each_point_is_what_decide_gives_at_its_threshold(cases, classifier, grouped):
    X, y = cases
    groups, truth = (-(np.arange(120) // 4), y[::-4]) if grouped else (None, y)
    curve = analysis.error_reject_curve(classifier.fit(X, y), X, y, groups)
    assert curve.reject_rate[0] == 0
    assert len(curve.threshold) > 3
    assert (np.diff(curve.reject_rate) > 0).all()
    for threshold, reject_rate, error_rate in zip(
        curve.threshold, curve.reject_rate, curve.error_rate, strict=True
    ):
        decision = classifier.decide(X, groups=groups, reject_threshold=threshold)
        assert decision.rejected.mean() == pytest.approx(reject_rate)
        assert (decision.label != truth)[~decision.rejected].mean() == pytest.approx(error_rate)


def test_the_threshold_for_a_rate_rejects_no_more_than_that(cases):
    X, y = cases
    classifier = patrec.GaussianNB().fit(X, y)
    curve = analysis.error_reject_curve(classifier, X, y)
    for rate, count in [(0, 0), (0.1, 12), (0.107, 12), (1, 119)]:
        assert classifier.decide(X, reject_threshold=curve.threshold_for(rate)).rejected.sum() == count
    with pytest.raises(ValueError, match="reject rate must be from 0 to 1"):
        curve.threshold_for(20)


def test_weights_act_as_repeated_rows(cases):
    X, y = cases
    classifier = patrec.GaussianNB().fit(X, y)
    weights = np.arange(120) % 3
    weighted = analysis.error_reject_curve(classifier, X, y, sample_weight=weights)
    repeated = analysis.error_reject_curve(classifier, X.repeat(weights, axis=0), y.repeat(weights))
    for name in ["threshold", "reject_rate", "error_rate"]:
        np.testing.assert_array_equal(getattr(weighted, name), getattr(repeated, name))


def test_labels_that_do_not_fit_are_named(cases):
    X, y = cases
    classifier = patrec.GaussianNB().fit(X, y)
    with pytest.raises(ValueError, match=r"\['z'\] in y"):
        analysis.error_reject_curve(classifier, X, np.where(y == "a", "z", y))
    with pytest.raises(ValueError, match="119 labels for 120"):
        analysis.error_reject_curve(classifier, X, y[1:])
    with pytest.raises(ValueError, match="row 40 differs in label"):
        analysis.error_reject_curve(classifier, X, y, groups=np.arange(120) // 3)


def test_a_pipeline_gives_the_curve_of_its_last_step(cases):
    X, y = cases
    weights = np.arange(120) % 3
    pipeline = make_pipeline(StandardScaler(), patrec.KNeighborsClassifier(7)).fit(X, y)
    whole = analysis.error_reject_curve(pipeline, X, y, sample_weight=weights)
    last = analysis.error_reject_curve(pipeline[-1], pipeline[0].transform(X), y, sample_weight=weights)
    np.testing.assert_allclose(astuple(whole)[:3], astuple(last)[:3], atol=1e-15)
