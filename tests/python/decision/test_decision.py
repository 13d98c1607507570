"""The decision layer, against direct sums."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, logsumexp, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KernelDensity

import patrec
from support.own_density import OwnNormal

LABELS = np.array(["a", "b", "c", "d", "e"])


class Column:
    """A density whose log-likelihood is written in one column of the row."""

    def __init__(self, number):
        self.number = number

    def fit(self, X):
        return self

    def score_samples(self, X):
        return X[:, self.number]


def from_columns(n_classes=5, **terms):
    densities = [Column(number) for number in range(n_classes)]
    return patrec.BayesClassifier.from_densities(densities, LABELS[:n_classes], n_features=n_classes, **terms)


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    return 3 * rng.normal(size=(1001, 5)) - 2000, rng.dirichlet(np.ones(5)), rng.random((5, 5))


def test_bayes_rule_on_two_likelihoods():
    posterior = from_columns(2, priors=[0.4, 0.6]).predict_proba(np.log([[0.01, 0.001]]))
    assert posterior[0, 0] == pytest.approx(0.869565, abs=1e-6)


def test_decisions_equal_a_direct_sum(problem):
    likelihood, priors, loss = problem
    joint = likelihood + np.log(priors)
    posterior = softmax(joint, axis=1)
    risks = posterior @ loss
    own, other = from_columns(priors=priors, loss=loss), from_columns()
    for decision in (own.decide(likelihood), other.decide(likelihood, priors=priors, loss=loss)):
        assert_allclose(decision.posterior, posterior, rtol=1e-11)
        assert_allclose(decision.risk, risks.min(axis=1), rtol=1e-11)
        assert_allclose(decision.log_density, logsumexp(joint, axis=1), rtol=1e-14)
        assert_array_equal(decision.label, LABELS[risks.argmin(axis=1)])
        assert not decision.rejected.any()
    assert_array_equal(own.predict(likelihood), LABELS[risks.argmin(axis=1)])
    assert_allclose(own.predict_joint_log_proba(likelihood), joint, rtol=1e-14)
    assert_allclose(
        own.predict_log_proba(500 * likelihood),
        log_softmax(500 * likelihood + np.log(priors), axis=1),
        atol=1e-9,
    )


def test_each_reject_rule(problem):
    likelihood, _, loss = problem
    classifier = from_columns(loss=loss)
    plain = classifier.decide(likelihood)
    rules = {
        "reject_threshold": (0.2, 1 - plain.posterior.max(axis=1) > 0.2),
        "reject_cost": (0.2, plain.risk > 0.2),
        "reject_log_density": (-2000, plain.log_density < -2000),
    }
    for name, (limit, expected) in rules.items():
        assert 0 < expected.mean() < 1
        assert_array_equal(classifier.decide(likelihood, **{name: limit}).rejected, expected)
    together = classifier.decide(likelihood, **{name: limit for name, (limit, _) in rules.items()})
    assert_array_equal(together.rejected, np.any([expected for _, expected in rules.values()], axis=0))
    assert_array_equal(together.label, plain.label)


def test_a_tiny_risk_is_not_rounded_away():
    assert from_columns(2).decide([[0.0, -100.0]]).risk[0] == pytest.approx(np.exp(-100), rel=1e-12, abs=0)


def test_groups_sum_log_likelihoods(problem):
    likelihood, priors, _ = problem
    groups = np.random.default_rng(1).choice([f"g{number}" for number in range(150)], len(likelihood))
    classifier = from_columns(priors=priors)
    decision = classifier.decide(likelihood, groups=groups)
    sums = pd.DataFrame(likelihood).groupby(groups).sum()
    assert decision.groups.tolist() == sums.index.tolist()
    assert_allclose(decision.posterior, softmax(sums + np.log(priors), axis=1), atol=1e-10)
    sizes = np.unique(groups, return_counts=True)[1]
    assert_allclose(decision.log_density, logsumexp(sums + np.log(priors), axis=1) / sizes)


def test_a_group_with_a_zero_for_every_class_is_the_limit_of_a_small_floor():
    posterior = np.array([[0.6, 0.4, 0], [0.3, 0.7, 0], [0, 0.5, 0.5], [0.9, 0, 0.1]])
    for priors in ([0.2, 0.2, 0.6], [0, 0, 1]):
        terms = {"fitted_priors": [0.1, 0.3, 0.6], "priors": priors, "groups": [0] * 4}
        floored = patrec.decide(
            np.maximum(posterior, 1e-30 * posterior.max(axis=1)[:, None]), **terms
        ).posterior
        assert_allclose(patrec.decide(posterior, **terms).posterior, floored, atol=1e-12)


def test_terms_may_be_keyed_by_label(problem):
    likelihood, priors, loss = problem
    expected = from_columns().decide(likelihood, priors=priors, loss=loss).risk
    table = pd.DataFrame(loss, index=LABELS, columns=LABELS).iloc[::-1, ::-1]
    for keyed in (table, table.to_dict("index"), table.stack().to_dict()):
        for shares in (pd.Series(priors, LABELS)[::-1], dict(zip(LABELS[::-1], priors[::-1], strict=True))):
            assert_array_equal(from_columns().decide(likelihood, priors=shares, loss=keyed).risk, expected)


def test_from_densities_keeps_terms_with_their_unsorted_labels():
    classifier = patrec.BayesClassifier.from_densities(
        [Column(0), Column(1)], ["z", "a"], {"z": 0.9, "a": 0.1}, {("a", "z"): 20}, n_features=2
    )
    decision = classifier.decide([[0.0, 0.0]])
    assert classifier.classes_.tolist() == ["a", "z"]
    assert_allclose(decision.posterior, [[0.1, 0.9]])
    assert (decision.label[0], decision.risk[0]) == ("a", pytest.approx(0.9))


def test_a_row_that_no_class_explains_gets_the_priors():
    class Nowhere:
        def score_samples(self, X):
            return np.full(len(X), -np.inf)

    decision = patrec.BayesClassifier.from_densities(
        [Nowhere(), Nowhere()], priors=[0.3, 0.7], n_features=1
    ).decide([[0.0]], reject_log_density=-1e9)
    assert_allclose(decision.posterior, [[0.3, 0.7]])
    assert (decision.label[0], decision.log_density[0], decision.rejected[0]) == (1, -np.inf, True)


def test_decide_moves_anyones_posteriors_to_new_priors_and_groups(problem):
    likelihood, priors, loss = problem
    fitted_priors = np.array([0.1, 0.1, 0.2, 0.3, 0.3])
    posterior = softmax(likelihood + np.log(fitted_priors), axis=1)
    for groups in (None, np.arange(len(posterior)) // 3):
        terms = {"priors": priors, "loss": loss, "groups": groups, "reject_cost": 0.2}
        actual = patrec.decide(posterior, fitted_priors=fitted_priors, **terms)
        expected = from_columns().decide(likelihood, **terms)
        assert_allclose(actual.posterior, expected.posterior, atol=1e-10)
        assert_array_equal(LABELS[actual.label], expected.label)
        assert_array_equal(actual.rejected, expected.rejected)
        assert actual.log_density is None


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"priors": [0.5, 0.6]}, "sum of the priors should be 1"),
        ({"priors": [1.5, -0.5]}, "non-negative"),
        ({"priors": [1.0]}, "1 entries for 2 classes"),
        ({"priors": {"a": 0.5, "x": 0.5}}, "priors is keyed by"),
        ({"loss": [[0, 1]]}, r"loss must have shape \(2, 2\)"),
        ({"loss": [[0, np.nan], [1, 0]]}, "loss must be finite"),
        ({"loss": {"a": {"x": 1}}}, "loss names 'x'"),
        ({"reject_threshold": 2}, "reject_threshold must be from 0 to 1"),
        ({"reject_cost": "high"}, "reject_cost must be a number"),
        ({"groups": [1, 2]}, "groups has 2 entries"),
    ],
)
def test_impossible_terms_are_named(terms, message):
    with pytest.raises(ValueError, match=message):
        from_columns(2).decide([[0.0, 1.0]], **terms)


def test_decide_names_what_it_lacks():
    with pytest.raises(ValueError, match="fitted_priors"):
        patrec.decide([[0.5, 0.5]], priors=[0.2, 0.8])
    with pytest.raises(ValueError, match="row 1 of posterior"):
        patrec.decide([[0.5, 0.5], [2.0, 3.0]])


def test_temperature_minimises_the_held_out_log_loss():
    rng = np.random.default_rng(2)
    y = rng.choice(3, 3000, p=[0.5, 0.3, 0.2])
    # Seven times the true log-likelihoods, which no fit changes.
    X = 7 * (rng.normal(size=(3000, 3)) + np.eye(3)[y])
    classifier = patrec.BayesClassifier({c: Column(c) for c in range(3)}, calibration="temperature").fit(X, y)

    def log_loss(temperature):
        posterior = softmax(X / temperature + np.log(classifier.priors_), axis=1)
        return -np.log(posterior[np.arange(3000), y] + 0.001 / 3).mean()

    best = minimize_scalar(log_loss, bounds=(1, 50), options={"xatol": 1e-8}).x
    assert classifier.temperature_ == pytest.approx(best, rel=1e-5)
    assert best == pytest.approx(7, rel=0.1)
    assert_allclose(
        classifier.predict_proba(X), softmax(X / best + np.log(classifier.priors_), axis=1), atol=1e-5
    )


def test_one_wild_row_does_not_flatten_every_posterior():
    y = np.arange(3000) % 3
    X = 7 * (np.random.default_rng(2).normal(size=(3000, 3)) + np.eye(3)[y])
    X[0, 0] = -1e9
    classifier = patrec.BayesClassifier({c: Column(c) for c in range(3)}, calibration="temperature")
    assert classifier.fit(X, y).temperature_ == pytest.approx(7, rel=0.1)
    assert classifier.fit(np.eye(3)[y], y).temperature_ == 1


def test_risk_scorer_charges_errors_and_rejections():
    rng = np.random.default_rng(3)
    y = rng.integers(2, size=400)
    X = rng.normal(size=(400, 1)) + y[:, None]
    loss = np.array([[0, 1], [4, 0]])
    expected = []
    for train, test in KFold(2).split(X):
        risks = LogisticRegression().fit(X[train], y[train]).predict_proba(X[test]) @ loss
        expected.append(-np.where(risks.min(axis=1) > 0.5, 0.5, loss[y[test], risks.argmin(axis=1)]).mean())
    scorer = patrec.risk_scorer(loss, reject_cost=0.5)
    assert_allclose(cross_val_score(LogisticRegression(), X, y, cv=KFold(2), scoring=scorer), expected)


def test_any_object_with_fit_and_score_samples_is_a_density():
    rng = np.random.default_rng(4)
    y = np.repeat(["p", "q"], [300, 100])
    X = rng.normal(size=(400, 2)) + (y == "q")[:, None]
    given = {"p": OwnNormal(), "q": KernelDensity()}
    classifier = patrec.BayesClassifier(given).fit(X, y)
    joint = np.c_[
        OwnNormal().fit(X[:300]).score_samples(X), KernelDensity().fit(X[300:]).score_samples(X)
    ] + np.log([0.75, 0.25])
    assert_allclose(classifier.predict_proba(X), softmax(joint, axis=1), rtol=1e-10)
    assert isinstance(classifier.densities_[0], OwnNormal)
    assert not hasattr(given["p"], "mean")


def test_an_error_in_a_users_density_comes_out_whole():
    class Broken(OwnNormal):
        def fit(self, X):
            raise ZeroDivisionError("mine")

    with pytest.raises(ZeroDivisionError, match="mine"):
        patrec.BayesClassifier(Broken()).fit([[0.0], [1.0]], [0, 1])
    with pytest.raises(ValueError, match="fit and score_samples"):
        patrec.BayesClassifier(OwnNormal).fit([[0.0], [1.0]], [0, 1])


@pytest.mark.parametrize("contamination", [0.01, 0.1, 0.5])
def test_outlier_threshold_is_the_conformal_quantile(contamination):
    rng = np.random.default_rng(5)
    X, weights = rng.normal(size=(301, 1)), rng.integers(0, 2, 301)
    detector = patrec.OutlierDetector(Column(0), contamination).fit(X, sample_weight=weights)
    assert detector.offset_ == np.sort(X[weights > 0, 0])[int(contamination * (weights.sum() + 1)) - 1]
    assert_array_equal(detector.predict(X), np.where(X[:, 0] < detector.offset_, -1, 1))
    assert_array_equal(detector.fit_predict(X, sample_weight=weights), detector.predict(X))


def test_one_number_is_no_loss():
    with pytest.raises(ValueError, match="loss"):
        patrec.GaussianNB(loss=np.array(3.0)).fit([[0.0], [1], [2], [3]], [0, 0, 1, 1])
