import numpy as np
import pytest

from patrec import GaussianClassifier, GaussianNB, LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from support.data import frame, split

# The test errors of scikit-learn 1.9.1's LDA, QDA and naive Bayes; None where it cannot fit.
ERRORS = {
    "vowel": (257, 244, 249),
    "waveform": (104, 110, 110),
    "zip": (230, None, 563),
    "synth": (108, 102, 101),
    "letter": (1247, 501, 1499),
    "satimage": (343, 304, 407),
    "shuttle": (780, None, 2515),
    "mnist5k": (140, None, 441),
}


def count_errors(model, name):
    X, y, X_test, y_test = split(name)
    return np.sum(model.fit(X, y).predict(X_test) != y_test)


@pytest.mark.parametrize("name", ERRORS)
def test_error_counts_equal_scikit_learns(name):
    linear, quadratic, naive = ERRORS[name]
    assert count_errors(LinearDiscriminantAnalysis(), name) == linear
    assert count_errors(GaussianNB(var_smoothing=1e-9), name) == naive
    if quadratic is not None:
        assert count_errors(QuadraticDiscriminantAnalysis(), name) == quadratic
        assert count_errors(GaussianNB(), name) == naive


@pytest.mark.parametrize(("name", "most"), [("zip", 0.15), ("shuttle", 0.1)])
def test_qda_fits_where_a_class_is_singular(name, most):
    model = QuadraticDiscriminantAnalysis()
    assert count_errors(model, name) <= most * len(split(name)[3])
    assert model.notes_


@pytest.mark.parametrize(("rows_a_class", "most"), [(400, 0.055), (100, 0.09), (1, 0.75)])
def test_auto_copes_with_fewer_digits_than_pixels(rows_a_class, most):
    X, y, X_test, y_test = split("mnist5k")
    kept = np.arange(len(y)) % 400 < rows_a_class
    model = GaussianClassifier(covariance_type="auto").fit(X[kept], y[kept])
    assert 1 - model.score(X_test, y_test) <= most


def test_calibrated_posteriors_reject_most_errors_on_digits():
    X, y, X_test, y_test = split("mnist5k")
    model = GaussianClassifier(shrinkage=0.7, shrinkage_trace="pooled", calibration="temperature").fit(X, y)
    decision = model.decide(X_test, reject_threshold=0.1)
    assert np.mean(decision.rejected) < 0.2
    assert np.mean((decision.label != y_test)[~decision.rejected]) < 0.01


def utterances(part):
    table = frame(f"japanese_vowels.{part}")
    features = table.drop(columns=["utterance", "frame", "label"])
    return (
        features,
        table["label"],
        table["utterance"],
        table.groupby("utterance")["label"].first().to_numpy(),
    )


def test_speakers_are_told_apart_by_summing_frames():
    X, y, _, _ = utterances("train")
    X_test, _, groups, speakers = utterances("test")
    decision = GaussianClassifier(priors=np.full(9, 1 / 9)).fit(X, y).decide(X_test, groups=groups)
    assert len(speakers) == 370
    assert np.sum(decision.label != speakers) == 9


def test_an_unknown_speaker_is_refused_by_density():
    X, y, training_groups, training_speakers = utterances("train")
    X_test, _, groups, speakers = utterances("test")
    refused = []
    for unknown in np.unique(y):
        model = GaussianClassifier().fit(X[y != unknown], y[y != unknown])
        known_densities = model.decide(X, groups=training_groups).log_density[training_speakers != unknown]
        decision = model.decide(X_test, groups=groups, reject_log_density=np.quantile(known_densities, 0.05))
        refused.extend(decision.rejected[speakers == unknown])
    assert np.mean(refused) > 0.9
