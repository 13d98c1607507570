"""Cross-validated posteriors, and the decisions made from them."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics.pairwise import rbf_kernel

from patrec import SVC, LinearSVC

CENTRES = np.array([[0.0, 0], [2.5, 0], [1, 2.5]])
MODELS = [SVC(kernel="linear"), SVC(multi_class="ovr", kernel="linear"), LinearSVC()]


def draw(rows, shares, seed=0):
    """Unit Gaussians, with the true posteriors."""
    rng = np.random.default_rng(seed)
    y = rng.choice(len(shares), size=rows, p=shares)
    X = CENTRES[y] + rng.normal(size=(rows, 2))
    distances = np.sum((X[:, None] - CENTRES[: len(shares)]) ** 2, axis=2)
    return X, y, softmax(np.log(shares) - distances / 2, axis=1)


@pytest.mark.parametrize("shares", [[0.7, 0.3], [0.5, 0.3, 0.2]])
@pytest.mark.parametrize("plain", MODELS, ids=repr)
def test_posteriors_are_close_to_the_true_ones_and_predict_agrees(plain, shares):
    X, y, _ = draw(1500, shares)
    queries, _, truth = draw(2000, shares, seed=1)
    model = type(plain)(**{**plain.get_params(), "probability": True, "random_state": 0}).fit(X, y)
    posterior = model.predict_proba(queries)
    assert np.abs(posterior - truth).mean() < 0.05
    np.testing.assert_array_equal(model.predict(queries), posterior.argmax(axis=1))


@pytest.mark.parametrize("shares", [[0.7, 0.3], [0.5, 0.3, 0.2]])
def test_rbf_posteriors_are_as_good_as_those_of_a_calibrated_libsvm(shares):
    X, y, _ = draw(1000, shares)
    queries, _, truth = draw(2000, shares, seed=1)
    models = SVC(probability=True, random_state=0), CalibratedClassifierCV(svm.SVC(), ensemble=False)
    ours, theirs = (np.abs(model.fit(X, y).predict_proba(queries) - truth).mean() for model in models)
    assert ours < 1.05 * theirs


def test_balanced_class_weights_give_equal_priors():
    X, y, _ = draw(600, [0.9, 0.1])
    model = SVC(kernel="linear", probability=True, class_weight="balanced", random_state=0).fit(X, y)
    np.testing.assert_allclose(model.priors_, [0.5, 0.5])
    assert model.predict_proba([CENTRES[:2].mean(axis=0)])[0, 1] == pytest.approx(0.5, abs=0.1)


def test_two_classes_follow_the_exposed_sigmoid():
    X, y, _ = draw(200, [0.5, 0.5])
    model = SVC(random_state=0, probability=True).fit(X, y)
    expected = expit(-model.probA_ * model.decision_function(X) + model.probB_)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], expected, rtol=1e-12)


def test_a_machine_that_memorises_noise_is_not_trusted():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 8)), np.arange(400) % 2
    model = SVC(C=1e3, gamma=0.5, probability=True, random_state=0).fit(X, y)
    assert np.all((model.decision_function(X) > 0) == y)
    assert np.abs(model.predict_proba(X) - 0.5).max() < 0.15


def test_priors_loss_and_rejection_act_on_the_posteriors():
    X, y, _ = draw(400, [0.7, 0.3])
    model = SVC(probability=True, calibration=None).fit(X, y)
    posterior = model.predict_proba(X)
    shifted = posterior * [0.1, 0.9] / (np.bincount(y) / 400)
    shifted /= shifted.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(
        SVC(random_state=0, probability=True, priors=[0.1, 0.9]).fit(X, y).predict_proba(X), shifted
    )
    loss = np.array([[0, 1], [9, 0]])
    np.testing.assert_array_equal(
        SVC(probability=True, loss=loss, calibration=None).fit(X, y).predict(X),
        (posterior @ loss).argmin(axis=1),
    )
    np.testing.assert_array_equal(model.decide(X, reject_threshold=0.2).rejected, posterior.max(axis=1) < 0.8)


def test_the_linear_machine_takes_costs_beside_its_own_loss():
    X, y, _ = draw(400, [0.7, 0.3])
    costs = np.array([[0, 1], [9, 0]])
    model = LinearSVC(random_state=0, probability=True, loss_matrix=costs).fit(X, y)
    np.testing.assert_array_equal(model.predict(X), (model.predict_proba(X) @ costs).argmin(axis=1))


def test_folds_of_a_precomputed_kernel_pick_their_own_columns():
    X, y, _ = draw(300, [0.5, 0.3, 0.2])
    # Folds follow the order of the first column, which the distance to this row has too.
    X[:, 1:], X[0, 0] = 0, X[:, 0].max() + 0.1
    matrix = rbf_kernel(X, gamma=0.4)
    expected = SVC(gamma=0.4, probability=True, random_state=0, tol=1e-9).fit(X, y).predict_proba(X)
    model = SVC(kernel="precomputed", probability=True, random_state=0, tol=1e-9).fit(matrix, y)
    np.testing.assert_allclose(model.predict_proba(matrix), expected, atol=1e-5)


def test_classes_of_one_row_are_still_told_apart():
    model = SVC(random_state=0, probability=True, C=10).fit(CENTRES, ["a", "b", "c"])
    assert list(model.predict(CENTRES)) == ["a", "b", "c"]


@pytest.mark.parametrize("model", [SVC(calibration=None), LinearSVC(calibration=None)], ids=repr)
def test_there_are_no_posteriors_unless_asked_for(model):
    X, y, _ = draw(50, [0.5, 0.5])
    assert not hasattr(model.fit(X, y), "predict_proba")
    with pytest.raises((AttributeError, ValueError), match="probability=True"):
        model.decide(X, reject_threshold=0.1)
