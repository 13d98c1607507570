"""What test_public_data.py shows, on data that every clone has."""

import numpy as np
import pytest
from scipy import stats
from sklearn import discriminant_analysis, naive_bayes
from sklearn.datasets import load_digits, load_wine

import patrec

DIGITS, LABELS = load_digits(return_X_y=True)
X, y, X_test, y_test = DIGITS[::2], LABELS[::2], DIGITS[1::2], LABELS[1::2]


@pytest.mark.parametrize(
    ("theirs", "options"),
    [
        (discriminant_analysis.LinearDiscriminantAnalysis, {}),
        (discriminant_analysis.QuadraticDiscriminantAnalysis, {"reg_param": 0.1}),
        (naive_bayes.GaussianNB, {"var_smoothing": 1e-9}),
    ],
)
@pytest.mark.parametrize("load", [load_digits, load_wine])
def test_predictions_equal_scikit_learns(theirs, options, load):
    rows, labels = load(return_X_y=True)
    ours, expected = (
        kind(**options).fit(rows[::2], labels[::2]).predict(rows[1::2])
        for kind in (getattr(patrec, theirs.__name__), theirs)
    )
    assert ours.tolist() == expected.tolist()


def test_qda_fits_where_a_class_is_singular():
    assert np.linalg.matrix_rank(np.cov(X[y == 0].T)) < np.sum(X.std(axis=0) > 0)
    model = patrec.QuadraticDiscriminantAnalysis().fit(X, y)
    assert model.score(X_test, y_test) > 0.9
    assert model.notes_


@pytest.mark.parametrize("rows_a_class", [5, 30])
def test_auto_is_no_worse_than_the_nearest_mean_with_fewer_digits_than_pixels(rows_a_class):
    by_class = np.array([np.flatnonzero(y == digit)[:rows_a_class] for digit in range(10)])
    nearest = np.linalg.norm(X_test[:, None] - X[by_class].mean(axis=1), axis=2).argmin(axis=1)
    model = patrec.GaussianClassifier("auto").fit(X[by_class.ravel()], y[by_class.ravel()])
    assert model.score(X_test, y_test) > np.mean(nearest == y_test) - 0.03


def test_a_temperature_rejects_most_errors_on_digits():
    model = patrec.GaussianClassifier("tied", shrinkage=0.1, calibration="temperature").fit(X, y)
    decision = model.decide(X_test, reject_threshold=0.1)
    assert np.mean(decision.rejected) < 0.2
    assert np.mean(decision.rejected[decision.label != y_test]) > 0.5


def test_summed_frames_tell_speakers_apart_and_a_low_density_refuses_a_stranger():
    rng = np.random.default_rng(0)
    voices = rng.normal(0, 0.7, (6, 12))
    speaker, utterance = np.repeat(np.arange(6), 400), np.arange(2400) // 20
    frames, new = rng.normal(voices[speaker], size=(2, 2400, 12))
    model = patrec.GaussianClassifier(calibration=None).fit(frames[speaker < 5], speaker[speaker < 5])

    laws = [stats.multivariate_normal(*law) for law in zip(model.means_, model.covariances_, strict=True)]
    summed = np.array([law.logpdf(new).reshape(-1, 20).sum(axis=1) for law in laws])
    level = np.quantile(summed.max(axis=0)[:100], 0.05) / 20
    decision = model.decide(new, groups=utterance, reject_log_density=level)
    assert decision.label.tolist() == summed.argmax(axis=0).tolist()
    assert decision.label[:100].tolist() == speaker[:2000:20].tolist()
    assert decision.rejected[:100].mean() < 0.15 < 0.9 < decision.rejected[100:].mean()
