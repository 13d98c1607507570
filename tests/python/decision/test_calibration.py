"""The risk that `decide` claims is the one that fresh rows from the same source bear."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine

import patrec
from decision.sources import CLASSIFIERS, ON_NUMBERS, TAKE_GAPS, Source, each, overclaim, rng, with_gaps
from support.data import labelled

FEW_FOR_THEIR_WIDTH = {"columns": 20, "spread": 0.3}


@each()
@pytest.mark.parametrize(
    ("rows", "shape"),
    [
        (300, {}),
        (150, {"spread": 0, "columns": 12}),
        (400, {"shares": (0.9, 0.09, 0.01)}),
        (240, {"classes": 12}),
    ],
    ids=["plain", "noise", "rare-class", "many-classes"],
)
def test_the_claim_is_the_real_error(name, rows, shape):
    source = Source(name, **shape)
    new, truth = source.draw(1200, seed=1)
    decision = CLASSIFIERS[name]().fit(*source.draw(rows)).decide(new)
    assert abs(overclaim(decision, truth)) < 0.1
    assert decision.posterior.min() > 0


@each("qda", "gaussian-nb")
def test_the_claim_holds_where_the_model_is_wrong_about_the_data(name):
    X, y = load_digits(return_X_y=True)
    decision = CLASSIFIERS[name]().fit(X[::2], y[::2]).decide(X[1::2])
    assert 0.5 < decision.risk.mean() / np.mean(decision.label != y[1::2]) < 2


@pytest.mark.parametrize("model", [patrec.GaussianNB(), patrec.LinearDiscriminantAnalysis()], ids=str)
def test_vast_margins_of_wild_rows_earn_no_certainty(model):
    def draw(rows, seed):
        r = rng(seed)
        y = r.integers(2, size=rows)
        X = r.normal(size=(rows, 3)) + [1.5, 0, 0] * y[:, None]
        is_wild = r.random(rows) < 0.06
        X[is_wild, 0] = 0.75 + r.choice([-5, 5], is_wild.sum())
        return X, y

    new, truth = draw(20_000, 1)
    decision = model.fit(*draw(3000, 0)).decide(new)
    surest = np.argsort(decision.risk)[:1000]
    assert decision.risk[surest].mean() > 0.35 * np.mean(decision.label[surest] != truth[surest])


@pytest.mark.parametrize("wild", [4, 8])
@pytest.mark.parametrize("model", [patrec.GaussianNB(), patrec.LinearDiscriminantAnalysis()], ids=str)
def test_a_few_mislabelled_wild_rows_cast_no_doubt_on_the_rest(model, wild):
    y = np.arange(7000) % 2
    X = rng(0).normal(size=(7000, 2)) + [4, 0] * y[:, None]
    X[: 2 * wild : 2, 0] = 9 + rng(1).random(wild)
    decision = model.fit(X[:2000], y[:2000]).decide(X[2000:])
    assert decision.risk.mean() < 2 * np.mean(decision.label != y[2000:])


@each("knn", "parzen", "qda", "naive", "svc", "categorical")
def test_a_costly_rare_class_costs_less_than_always_raising_the_alarm(name):
    source, loss = Source(name, 2, 3, 1.0, (0.98, 0.02)), np.array([[0, 1], [200, 0]])
    new, truth = source.draw(15_000, seed=1)
    decision = CLASSIFIERS[name]().fit(*source.draw(3000)).decide(new, loss=loss)
    assert loss[truth, decision.label].mean() < 0.98 * 1.05


def lookalikes(sizes, seed):
    """Class 2 lies almost on class 0, and class 1 far from both."""
    y = np.repeat([0, 1, 2], sizes)
    return rng(seed).normal(size=(len(y), 5)) + np.array([0, 6, 0.3])[y, None], y


@each("knn", "parzen", "qda", "naive", "svc", "linear-svc")
def test_a_rare_class_is_not_ruled_out_because_another_is_easy(name):
    loss = np.array([[0, 1, 1], [1, 0, 1], [100, 100, 0]])
    new, truth = lookalikes([5000, 5000, 150], seed=9)
    found = []
    for seed in range(3):
        decision = CLASSIFIERS[name]().fit(*lookalikes([1000, 1000, 30], seed)).decide(new, loss=loss)
        found.append([decision.risk.mean(), loss[truth, decision.label].mean()])
    claimed, paid = np.mean(found, axis=0)
    assert paid < 1.05 * loss[truth, 2].mean()
    assert claimed > 0.75 * paid


@each("knn", "lda", "qda", "naive")
def test_a_lookalike_that_is_enrolled_after_a_load_raises_the_doubt(name):
    model = pickle.loads(pickle.dumps(CLASSIFIERS[name]().fit(*lookalikes([1000, 1000, 0], 0))))
    model.partial_fit(*lookalikes([0, 0, 200], 1))
    new, truth = lookalikes([2000, 2000, 400], 2)
    decision = model.decide(new)
    assert decision.risk.mean() > 0.6 * np.mean(decision.label != truth)
    stored = pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(stored.decide(new).posterior, decision.posterior)


def test_neighbours_that_are_sent_again_after_a_load_do_not_vouch_for_themselves():
    source = Source(**FEW_FOR_THEIR_WIDTH)
    (X, y), (new, truth) = source.draw(300), source.draw(3000, seed=1)
    model = patrec.KNeighborsClassifier().fit(X, y)
    for _ in range(3):
        model = pickle.loads(pickle.dumps(model)).partial_fit(X, y)
    decision = model.decide(new, reject_novelty=0.05)
    assert overclaim(decision, truth) < 0.08
    assert decision.novel.mean() < 0.1


@pytest.mark.parametrize(
    "model",
    [patrec.GaussianClassifier(), patrec.BayesClassifier(patrec.HiddenMarkovModel(patrec.Gaussian(), 1))],
    ids=repr,
)
def test_the_keys_of_groups_may_start_again_in_each_class(model):
    def recordings(n, seed):
        X, y = Source(spread=0.4).draw(n, seed)
        frames = X.repeat(8, axis=0) + 0.3 * rng(seed).normal(size=(8 * n, X.shape[1]))
        return frames, y.repeat(8), np.arange(n).repeat(8)

    (X, y, takes), (new, truth, groups) = recordings(120, 0), recordings(600, 1)
    decision = model.fit(X, y, groups=takes // 3).decide(new, groups=groups)
    assert abs(overclaim(decision, truth[::8])) < 0.12


@pytest.mark.parametrize("table", ["wine", "glass"])
def test_a_temperature_costs_no_accuracy(table):
    X, y = load_wine(return_X_y=True) if table == "wine" else labelled(table)
    folds = [np.arange(len(y)) % 3 == fold for fold in range(3)]

    def accuracy(calibration):
        model = patrec.QuadraticDiscriminantAnalysis(calibration=calibration)
        return np.mean([model.fit(X[~out], y[~out]).score(X[out], y[out]) for out in folds])

    assert accuracy("temperature") > accuracy(None) - 0.03


COPIES = {
    "tiled": lambda X, y: (np.tile(X, (3, 1)), np.tile(y, 3)),
    "weighted": lambda X, y: (X, y, np.full(len(y), 4.0)),
}


@each("qda", "knn", "parzen", "svc", "categorical")
@pytest.mark.parametrize("copies", COPIES)
def test_copies_of_a_row_do_not_vouch_for_it(name, copies):
    source = Source(name, **FEW_FOR_THEIR_WIDTH)
    new, truth = source.draw(1200, seed=1)
    decision = CLASSIFIERS[name]().fit(*COPIES[copies](*source.draw(150))).decide(new, reject_novelty=0.1)
    assert overclaim(decision, truth) < 0.12
    assert decision.novel.mean() < 0.2


NEAR_COPIES = {
    "float32": lambda X: X.astype("f4"),
    "float16": lambda X: X.astype("f2"),
    "four decimals": lambda X: X.round(4),
    "jitter": lambda X: X + rng(2).normal(0, 1e-6, X.shape),
}


@each("qda", "knn", "parzen", "svc")
@pytest.mark.parametrize("change", NEAR_COPIES)
def test_rounded_copies_do_not_vouch_either(name, change):
    source = Source(name, **FEW_FOR_THEIR_WIDTH)
    (X, y), (new, truth) = source.draw(150), source.draw(1200, seed=1)
    model = CLASSIFIERS[name]().fit(np.r_[X, NEAR_COPIES[change](X)], np.r_[y, y])
    decision = model.decide(new, reject_novelty=0.1)
    assert overclaim(decision, truth) < 0.12
    assert decision.novel.mean() < 0.2


def test_a_dozen_near_copies_do_not_vouch_either():
    source = Source("knn", **FEW_FOR_THEIR_WIDTH)
    (X, y), (new, truth) = source.draw(150), source.draw(1200, seed=1)
    model = patrec.KNeighborsClassifier(5).fit(NEAR_COPIES["jitter"](np.tile(X, (12, 1))), np.tile(y, 12))
    assert overclaim(model.decide(new), truth) < 0.12


@pytest.mark.parametrize(("rows", "copies"), [(2000, (3, 3)), (400, (2, 6))], ids=["sampled", "by class"])
def test_near_copies_in_sets_of_several_sizes_are_found(rows, copies):
    y = np.arange(rows) % 2
    repeats = np.take(copies, y)
    X = NEAR_COPIES["jitter"](np.repeat(rng(0).normal(size=(rows, 6)), repeats, axis=0))
    model = patrec.KNeighborsClassifier(1).fit(X, np.repeat(y, repeats))
    assert model.decide(rng(1).normal(size=(500, 6))).risk.mean() > 0.2


def test_items_that_recur_by_themselves_are_no_copies():
    sites, labels, visits = (
        rng(0).random((150, 2)),
        rng(1).integers(2, size=150),
        rng(2).integers(150, size=1200),
    )
    X, y = sites[visits] + rng(3).normal(0, 1e-5, (1200, 2)), labels[visits]
    decision = patrec.KNeighborsClassifier(1).fit(X[:600], y[:600]).decide(X[600:])
    assert np.mean(decision.label != y[600:]) < 0.05
    assert decision.risk.mean() < 0.08


@pytest.mark.parametrize("name", ["GaussianNB", "LinearDiscriminantAnalysis", "LinearSVC", "SVC"])
@pytest.mark.parametrize("rarity", [1000, 5000])
def test_a_very_rare_class_that_stands_apart_is_decided(name, rarity):
    model, y = getattr(patrec, name)(), np.arange(200_000) % rarity == 0
    model.fit(rng(0).normal(size=(len(y), 2)) + 5 * y[:, None], y)
    assert model.decide(rng(1).normal(size=(500, 2)) + 5).label.mean() > 0.9
    assert not model.decide(rng(2).normal(size=(2000, 2))).label.any()


def test_tight_classes_are_no_copies():
    y = np.arange(200) % 40
    X = rng(0).normal(size=(40, 8))[y] + rng(1).normal(0, 1e-4, (200, 8))
    assert patrec.KNeighborsClassifier(1).fit(X, y).decide(X, reject_novelty=0.05).risk.mean() < 0.05


def test_copies_do_not_sharpen_a_temperature():
    source = Source(classes=2, columns=30, spread=0.15)
    model = patrec.QuadraticDiscriminantAnalysis(calibration="temperature")
    new, truth = source.draw(3000, seed=1)
    model.fit(*COPIES["tiled"](*source.draw(120)))
    assert model.predict_proba(new).max(axis=1).mean() < model.score(new, truth) + 0.1


@each(but=["network", "own"])
def test_one_row_a_class_leans_to_doubt(name):
    source = Source(name, classes=10, columns=60, spread=0.3)
    new, truth = source.draw(500, seed=1)
    assert overclaim(CLASSIFIERS[name]().fit(*source.draw(10)).decide(new), truth) < 0.2


@each()
def test_no_held_out_error_is_no_certainty(name):
    source = Source(name, spread=8)
    decision = CLASSIFIERS[name]().fit(*source.draw(45)).decide(source.draw(300, seed=1)[0])
    assert decision.risk.mean() > 0.1 / 45


@pytest.mark.parametrize(
    "model", [patrec.SVC(probability=True), patrec.SVC(), patrec.ParzenClassifier()], ids=str
)
def test_many_small_classes_are_not_all_rejected(model):
    source = Source(classes=40, columns=60, spread=0.8)
    new, truth = source.draw(200, seed=1)
    assert model.fit(*source.draw(200)).score(new, truth) > 0.9
    assert model.decide(new, reject_threshold=0.5).rejected.mean() < 0.2


@each(*TAKE_GAPS)
@pytest.mark.parametrize(("in_training", "in_new"), [(0, 0.5), (0.3, 0.3), (0.5, 0)])
def test_the_claim_holds_with_gaps(name, in_training, in_new):
    source = Source(name)
    (X, y), (new, truth) = source.draw(300), source.draw(1200, seed=1)
    decision = CLASSIFIERS[name]().fit(with_gaps(X, in_training), y).decide(with_gaps(new, in_new, seed=1))
    assert overclaim(decision, truth) < 0.12


@each("lda", "qda", "naive", "auto")
def test_the_claim_holds_without_the_one_column_that_tells(name):
    source = Source(name, spread=0.1)
    (X, y), (new, truth) = source.draw(600), source.draw(900, seed=1)
    X[:, 0], new[:, 0] = X[:, 0] + 6 * y, np.nan
    assert overclaim(CLASSIFIERS[name]().fit(X, y).decide(new), truth) < 0.12


@each(*ON_NUMBERS, but=["mixture", "chosen"])
@pytest.mark.parametrize("told_at", ["fit", "calibrate"])
def test_the_claim_holds_for_groups_of_similar_rows(name, told_at):
    source = Source(name, spread=0.4)

    def recordings(n, seed):
        X, y = source.draw(n, seed)
        frames = X.repeat(5, axis=0) + 0.3 * rng(seed).normal(size=(5 * n, X.shape[1]))
        return {"X": frames, "y": y.repeat(5), "groups": np.arange(n).repeat(5)}

    model, old, new = CLASSIFIERS[name](), recordings(120, 0), recordings(450, 1)
    if told_at == "fit":
        model.fit(**old)
    else:
        model.fit(old["X"], old["y"]).calibrate(**recordings(150, 2))
    assert abs(overclaim(model.decide(new["X"], groups=new["groups"]), new["y"][::5])) < 0.12


@each("qda", "knn", "svc", "bernoulli")
def test_calibrate_follows_the_rows_it_is_given(name):
    source = Source(name, spread=2)
    model, (X, y), (new, truth) = CLASSIFIERS[name](), source.draw(600, 1), source.draw(1200, 2)
    before = model.fit(*source.draw(300)).predict(new)
    model.calibrate(X, np.where(rng(0).random(600) < 0.6, rng(1).permutation(y), y))
    noisy = np.where(rng(2).random(1200) < 0.6, rng(3).permutation(truth), truth)
    assert abs(overclaim(model.decide(new), noisy)) < 0.08
    np.testing.assert_array_equal(model.predict(new), before)


@each("lda", "knn")
def test_calibrating_on_one_class_does_not_ruin_the_others(name):
    source = Source(name)
    model, (X, y), (new, truth) = CLASSIFIERS[name](), source.draw(300, 1), source.draw(900, 2)
    model.fit(*source.draw(300))
    refusal = "class"
    try:
        model.calibrate(X[y == 0], y[y == 0])
    except ValueError as error:
        refusal = str(error)
    assert "class" in refusal
    assert overclaim(model.decide(new), truth) < 0.12


@each("lda", "linear-svc", "multinomial")
def test_tiny_scores_decide_as_well_as_they_predict(name):
    source = Source(name)
    (X, y), (new, truth) = source.draw(300), source.draw(900, seed=1)
    model = CLASSIFIERS[name]().fit(1e-9 * X, y)
    assert np.mean(model.decide(1e-9 * new).label == truth) > model.score(1e-9 * new, truth) - 0.05


@each("qda", "knn", "multinomial")
def test_predict_proba_is_the_models_own_unless_it_has_a_loss(name):
    (X, y), make, loss = Source(name).draw(90), CLASSIFIERS[name], [[0, 1, 1], [9, 0, 9], [1, 1, 0]]
    plain, default, costly = make(calibration=None).fit(X, y), make().fit(X, y), make(loss=loss).fit(X, y)
    np.testing.assert_array_equal(default.predict_proba(X), plain.predict_proba(X))
    np.testing.assert_allclose(plain.decide(X).posterior, plain.predict_proba(X))
    np.testing.assert_allclose(costly.predict_proba(X), default.decide(X).posterior)
    np.testing.assert_array_equal(costly.predict(X), (default.decide(X).posterior @ loss).argmin(axis=1))


@pytest.mark.parametrize("n_groups", [10, 1000])
def test_the_claim_holds_when_groups_are_far_larger_than_the_sample(n_groups):
    groups = np.arange(100_000) * n_groups // 100_000
    X, new = (
        np.random.default_rng(seed).normal(size=(100_000, 2)) + 2 * (groups % 2)[:, None] for seed in (0, 1)
    )
    decision = patrec.GaussianNB().fit(X, groups % 2, groups=groups).decide(new)
    assert decision.risk.mean() == pytest.approx(np.mean(decision.label != groups % 2), rel=0.25)


def test_groups_may_lose_rows_to_weights_of_zero():
    y = np.arange(60) % 2
    X = np.random.default_rng(0).normal(size=(60, 2)) + 6 * y[:, None]
    assert patrec.AutoClassifier().fit(X, y, np.arange(60) != 7, groups=np.arange(60)).score(X, y) == 1


@pytest.mark.parametrize(("row", "label"), [([20.0, 20.0], 2), ([np.nan, 0.0], 0)])
def test_one_more_row_after_a_load_leaves_the_claims_standing(row, label):
    y = np.arange(2000) % 2
    X = np.random.default_rng(0).normal(size=(2000, 2)) + 2 * y[:, None]
    model = patrec.NaiveBayes().partial_fit(X, y, classes=[0, 1, 2])
    resumed = pickle.loads(pickle.dumps(model)).partial_fit([row], [label])
    assert resumed.decide(X).risk.mean() == pytest.approx(model.decide(X).risk.mean(), abs=0.02)


def test_a_loss_that_was_edited_in_place_applies_once_it_is_set():
    loss = np.array([[0.0, 1], [1, 0]])
    model = patrec.GaussianNB(loss=loss, calibration=None).fit([[0.0], [1], [2], [3]], [0, 0, 1, 1])
    loss[1, 0] = 1e6
    assert model.set_params(loss=loss).predict([[1.0]])[0] == 1
