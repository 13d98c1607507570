import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax

import patrec
from patrec import BayesClassifier, Categorical, Gaussian, HiddenMarkovModel
from support.data import frame
from support.mixtures import agreement
from support.promises import stored_twins
from support.weighted_density import OwnLaplace

CHAINS = {
    "full": ([0.5, 0.3, 0.2], [[0.8, 0.15, 0.05], [0.1, 0.6, 0.3], [0.3, 0.2, 0.5]]),
    "left-right": ([1, 0, 0], [[0.7, 0.3, 0], [0, 0.6, 0.4], [0, 0, 1]]),
}


def chain(name="full", apart=1.5):
    densities = [Gaussian.from_parameters([apart * k, 0], [[1, 0.3 * k], [0.3 * k, 1]]) for k in range(3)]
    return HiddenMarkovModel.from_parameters(*CHAINS[name], densities)


def enumerated(model, X):
    paths = np.array(list(itertools.product(range(3), repeat=len(X))))
    scores = np.column_stack([one.score_samples(X) for one in model.densities_])
    with np.errstate(divide="ignore"):
        joint = np.log(model.start_)[paths[:, 0]] + np.log(model.transitions_)[
            paths[:, :-1], paths[:, 1:]
        ].sum(axis=1)
    joint += scores[np.arange(len(X)), paths].sum(axis=1)
    return logsumexp(joint), np.einsum("p,ptk->tk", softmax(joint), np.eye(3)[paths]), paths[joint.argmax()]


@pytest.mark.parametrize("apart", [1.5, 60], ids=["overlapping", "beyond underflow"])
@pytest.mark.parametrize("name", CHAINS)
def test_short_sequences_equal_enumeration(name, apart):
    rng = np.random.default_rng(0)
    groups = rng.permutation(np.repeat(np.arange(40), rng.integers(1, 7, 40)))
    X = np.c_[apart * rng.integers(3, size=len(groups)), np.zeros(len(groups))] + rng.normal(
        size=(len(groups), 2)
    )
    X[::9, 1] = np.nan
    model = chain(name, apart)
    scores, posteriors, path = (
        method(X, groups) for method in (model.score_sequences, model.predict_proba, model.predict)
    )
    for key in range(40):
        score, expected, best = enumerated(model, X[groups == key])
        assert scores[key] == pytest.approx(score, rel=1e-12)
        assert_allclose(posteriors[groups == key], expected, atol=1e-10)
        assert_array_equal(path[groups == key], best)
    assert model.score(X, groups=groups) == pytest.approx(scores.sum() / len(X))


@pytest.mark.filterwarnings("ignore:.*did not converge")
@pytest.mark.parametrize("name", CHAINS)
def test_long_sequences_and_baum_welch_equal_hmmlearns(name):
    hmm = pytest.importorskip("hmmlearn.hmm")
    lengths = [1500, 1, 96, 97, 700] + [12] * 30
    X = np.vstack([chain(name).sample(length, random_state=seed)[0] for seed, length in enumerate(lengths)])
    groups, model = np.repeat(range(len(lengths)), lengths), chain(name, 1.2)
    peer = hmm.GaussianHMM(3, "full", covars_prior=0, n_iter=5, tol=0, init_params="")
    peer.startprob_, peer.transmat_ = model.start_, model.transitions_
    peer.means_ = np.array([one.mean_ for one in model.densities_])
    peer.covars_ = np.array([one.covariance_ for one in model.densities_])
    peer.fit(X, lengths)
    model.set_params(warm_start=True, max_iter=5, tol=0).fit(X, groups=groups)
    assert_allclose(model.transitions_, peer.transmat_, atol=1e-9)
    assert_allclose(model.start_, peer.startprob_, atol=1e-9)
    assert_allclose([one.covariance_ for one in model.densities_], peer.covars_, atol=1e-8)
    assert model.score_sequences(X, groups).sum() == pytest.approx(peer.score(X, lengths), rel=1e-10)
    assert_allclose(model.predict_proba(X, groups), peer.predict_proba(X, lengths), atol=1e-8)
    assert_array_equal(model.predict(X, groups), peer.predict(X, lengths))


@pytest.mark.parametrize("name", CHAINS)
def test_a_million_steps_do_not_underflow(name):
    same = Gaussian.from_parameters([0], 1)
    X = same.sample(1_000_000, random_state=0)
    model = HiddenMarkovModel.from_parameters(*CHAINS[name], [same] * 3)
    assert model.score_sequences(X) == pytest.approx(same.score_samples(X).sum(), rel=1e-11)
    steady = model.start_ @ np.linalg.matrix_power(model.transitions_, 500)
    assert_allclose(model.predict_proba(X)[[0, 500_000, -1]], [model.start_, steady, steady], atol=1e-9)
    assert model.predict(X)[500_000] == np.argmax(np.diag(model.transitions_))


def test_a_default_fit_recovers_the_chain_that_was_sampled():
    truth = chain(apart=2.5)
    X, _ = truth.sample(20_000, random_state=0)
    model = HiddenMarkovModel(Gaussian(), 3, random_state=0).fit(X)
    order = np.argsort([one.mean_[0] for one in model.densities_])
    assert_allclose(model.transitions_[np.ix_(order, order)], truth.transitions_, atol=0.025)
    assert_allclose(model.weights_[order], truth.weights_, atol=0.025)
    assert model.bic(X) == pytest.approx((2 + 6 + 15) * np.log(len(X)) - 2 * model.score_sequences(X)[0])


def test_sequences_of_one_length_show_all_their_phases():
    X = np.random.default_rng(0).normal(np.tile(np.repeat([0, 5, 10, 15], 40), 128))[:, None]
    model = HiddenMarkovModel(Gaussian(), 4, random_state=0).fit(X, groups=np.arange(len(X)) // 160)
    assert_allclose(sorted(one.mean_[0] for one in model.densities_), [0, 5, 10, 15], atol=0.1)


def test_one_sequence_does_not_settle_how_all_begin():
    X = np.random.default_rng(0).normal(4 * (np.arange(600) // 20 % 2))[:, None]
    model = HiddenMarkovModel(Gaussian(), 2, random_state=0).fit(X)
    assert_allclose(sorted(model.start_), [1 / 3, 2 / 3], atol=1e-3)
    assert [len(set(model.predict([[level]] * 5))) for level in (0, 4)] == [1, 1]


def test_a_loaded_die_is_found_in_text():
    dice = [Categorical.from_parameters([faces]) for faces in ([1 / 6] * 6, [0.1] * 5 + [0.5])]
    codes, states = HiddenMarkovModel.from_parameters([1, 0], [[0.97, 0.03], [0.05, 0.95]], dice).sample(
        3000, 0
    )
    table = pd.DataFrame({"face": np.array(list("abcdef"))[codes[:, 0].astype(int)]})
    model = HiddenMarkovModel(Categorical(), 2, random_state=0).fit(table)
    for twin in (model, *stored_twins(model)):
        assert agreement(twin.predict_proba(table).argmax(axis=1), states) > 0.8
    assert set(model.sample(300)[0][:, 0]) == set("abcdef")


@pytest.mark.parametrize(
    "density", [OwnLaplace(), patrec.StudentT(), patrec.GaussianMixture(2, random_state=0)], ids=type
)
def test_any_density_serves_as_a_state(density):
    X, states = chain("left-right", 6).sample(9, 3)
    X = np.tile(X, (30, 1)) + np.random.default_rng(0).normal(0, 0.5, (270, 2))
    groups = np.arange(270) // 9
    model = HiddenMarkovModel(density, 3, "left-right", tol=1e-3).fit(X, groups=groups)
    assert np.mean(model.predict(X, groups) == np.tile(states, 30)) > 0.85


def test_a_weight_repeats_a_sequence():
    X, groups = chain("left-right", 3).sample(12, 0)[0], np.arange(240) // 12
    X = np.tile(X, (20, 1)) + np.random.default_rng(0).normal(size=(240, 2))
    weights = groups % 3
    copies = np.concatenate([np.flatnonzero(weights > 0), np.flatnonzero(weights > 1)])
    keys = groups[copies] + 100 * (np.arange(len(copies)) >= np.count_nonzero(weights))
    for name in CHAINS:
        weighted, repeated = (chain(name).set_params(warm_start=True, tol=1e-6) for _ in range(2))
        weighted.fit(X, sample_weight=weights, groups=groups)
        assert_allclose(weighted.transitions_, repeated.fit(X[copies], groups=keys).transitions_, atol=1e-9)


def rising_or_falling(n_sequences, seed, noise):
    """Classes that only the order of their rows tells apart."""
    y, groups = np.repeat(np.arange(n_sequences) % 2, 8), np.repeat(np.arange(n_sequences), 8)
    ramp = np.tile(np.linspace(-1, 1, 8), n_sequences) * (2 * y - 1)
    return np.random.default_rng(seed).normal(ramp, noise)[:, None], y, groups


def test_sequences_are_decided_by_their_order_and_the_risk_holds():
    X, y, groups = rising_or_falling(200, 0, 1.5)
    density = HiddenMarkovModel(Gaussian(), 2, "left-right")
    plain, calibrated = (
        BayesClassifier(density, calibration=how).fit(X, y, groups=groups) for how in (None, "auto")
    )
    X, y, groups = rising_or_falling(2000, 1, 1.5)
    scores = np.column_stack([one.score_sequences(X, groups) for one in plain.densities_])
    assert_allclose(plain.decide(X, groups=groups).posterior, softmax(scores, axis=1), atol=1e-10)
    decision = calibrated.decide(X, groups=groups, reject_novelty=0.05)
    error = np.mean(decision.label != y[::8])
    assert error < 0.2
    assert decision.risk.mean() == pytest.approx(error, abs=0.05)
    assert decision.novel.mean() == pytest.approx(0.05, abs=0.04)
    assert calibrated.decide(X).risk.mean() == pytest.approx(0.5, abs=0.05)


def test_speakers_are_told_apart_as_well_as_by_hmmlearn():
    train, test = frame("japanese_vowels.train"), frame("japanese_vowels.test")
    columns = [f"c{number}" for number in range(1, 13)]
    model = BayesClassifier(HiddenMarkovModel(Gaussian(), 3, "left-right"))
    model.fit(train[columns], train["label"], groups=train["utterance"])
    decided = model.decide(test[columns], groups=test["utterance"]).label
    assert np.sum(decided != test.groupby("utterance")["label"].first()) <= 5


def test_a_state_without_rows_stays_finite():
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = chain(apart=1e3).set_params(warm_start=True).fit(X)
    assert "state 2 has no rows" in model.notes_
    assert_allclose(model.transitions_.sum(axis=1), 1)
    assert np.isfinite(model.score_sequences(X + 2000))


@pytest.mark.parametrize("name", CHAINS)
def test_a_sequence_that_cannot_be_produced_is_named(name):
    faces = [Categorical.from_parameters([own]) for own in ([1, 0, 0], [0, 1, 0], [0.5, 0.5, 0])]
    model, X, groups = (
        HiddenMarkovModel.from_parameters(*CHAINS[name], faces),
        [[0], [0], [1], [2], [0]],
        list("babab"),
    )
    assert np.isneginf(model.score_sequences(X, groups)).tolist() == [True, False]
    for method in (model.predict, model.predict_proba):
        with pytest.raises(ValueError, match="cannot produce the sequence that holds row 3"):
            method(X, groups)


def test_bad_input_is_named():
    X, model = np.tile([[0.0], [1.0]], (5, 1)), HiddenMarkovModel(Gaussian())
    with pytest.raises(ValueError, match="n_states = 3 .* distinct rows; X has 2"):
        HiddenMarkovModel(Gaussian(), 3).fit(X)
    with pytest.raises(ValueError, match="topology.*left-right"):
        HiddenMarkovModel(Gaussian(), 2, "ring").fit(X)
    with pytest.raises(ValueError, match="sample_weight changes at row 1"):
        model.fit(X, sample_weight=X[:, 0] + 1)
    with pytest.raises(ValueError, match="groups=np.repeat"):
        model.fit(X, [4, 6])
    with pytest.warns(UserWarning, match="which is ignored"):
        model.fit(X, np.arange(10) // 5)
    with pytest.raises(ValueError, match="need groups"):
        BayesClassifier(model).fit(X, np.arange(10) // 5)
    with pytest.raises(ValueError, match="row 1 of transitions must add up to 1"):
        HiddenMarkovModel.from_parameters([1, 0], [[1, 0], [1, 1]], chain().densities_[:2])


def test_a_list_of_uneven_sequences_is_told_to_pass_groups():
    with pytest.raises(ValueError, match="one length.*pass groups"):
        patrec.HiddenMarkovModel(patrec.Gaussian(), 2).fit([np.ones((3, 2)), np.ones((4, 2))])
