import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition, discriminant_analysis, preprocessing
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import patrec
from patrec import LinearDiscriminantAnalysis as LDA
from patrec import Normalizer, Pipeline, RankTransformer, Standardizer, Whitener
from support.promises import stored_twins

X, y = load_wine(return_X_y=True)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (Standardizer(), preprocessing.StandardScaler()),
        (Standardizer(with_mean=False), preprocessing.StandardScaler(with_mean=False)),
        (Standardizer(with_std=False), preprocessing.StandardScaler(with_std=False)),
        *((Normalizer(norm), preprocessing.Normalizer(norm)) for norm in ("l1", "l2", "max")),
    ],
    ids=repr,
)
def test_a_step_gives_scikit_learns_numbers(ours, theirs):
    rows = np.c_[X - X[0], np.zeros(len(X))]
    if isinstance(ours, Standardizer):
        rows[::7, 2] = np.nan
    assert_allclose(ours.fit_transform(rows), theirs.fit_transform(rows), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_a_row_of_any_size_gets_length_one(unit):
    assert_allclose(Normalizer().fit_transform([[3 * unit, -4 * unit]]), [[0.6, -0.8]])


@pytest.mark.parametrize(
    "steps",
    [
        [patrec.GaussianNB()],
        [Standardizer(), patrec.KNeighborsClassifier(weights="distance")],
        [RankTransformer(), Whitener(5), patrec.GaussianClassifier(priors=[0.2, 0.2, 0.6])],
        [Standardizer(), Normalizer(), LDA(), patrec.MinimumDistanceClassifier()],
        [Normalizer("l1"), patrec.MultinomialNB(fit_prior=False)],
        [Standardizer(), patrec.SVC()],
    ],
    ids=repr,
)
def test_it_predicts_as_its_steps_do_one_after_another(steps):
    weights, rows = 1.0 + np.arange(89) % 3, X[::2]
    model = Pipeline(steps).fit(rows, y[::2], sample_weight=weights)
    assert not any(step.__sklearn_is_fitted__() for step in steps)
    queries, last = np.repeat(X[1::2], 3, axis=0), clone(steps[-1])
    expected = queries
    for step in map(clone, steps[:-1]):
        step.fit(rows, y[::2], sample_weight=weights)
        rows, expected = step.transform(rows), step.transform(expected)
    last.fit(rows, y[::2], sample_weight=weights)
    assert_array_equal(model.predict(queries), last.predict(expected))
    assert hasattr(model, "predict_proba") == hasattr(last, "predict_proba")
    if hasattr(last, "predict_proba"):
        assert_allclose(model.predict_proba(queries), last.predict_proba(expected), atol=1e-9)
    else:
        assert_allclose(model.decision_function(queries), last.decision_function(expected), atol=1e-9)
    for twin in stored_twins(model):
        assert_array_equal(twin.decide(queries).posterior, model.decide(queries).posterior)
    assert list(map(type, model.steps_)) == list(map(type, steps))


@pytest.mark.parametrize("outputs", [1, 9, 40, 64])
def test_one_row_has_the_bits_that_it_has_among_many(outputs):
    digits, labels = load_digits(return_X_y=True)
    model = Pipeline([Normalizer(), Whitener(outputs), LDA()]).fit(digits[:300], labels[:300])
    alone = [model.decide(row[None]).posterior[0] for row in digits[-20:]]
    assert_array_equal(alone, model.decide(digits[-20:]).posterior)


def test_a_step_that_reads_the_labels_does_not_leak_them():
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(1150, 100)), np.arange(1150) % 2
    steps = [LDA(), patrec.GaussianNB()]
    leaky = make_pipeline(*map(clone, steps)).fit(noise[:150], labels[:150])
    assert leaky[-1].decide(leaky[0].transform(noise[150:])).risk.mean() < 0.2
    decision = Pipeline(steps).fit(noise[:150], labels[:150]).decide(noise[150:], coverage=0.9)
    assert decision.risk.mean() > 0.42
    assert decision.candidates[np.arange(1000), labels[150:]].mean() > 0.85


@pytest.mark.parametrize("step", [Standardizer(), RankTransformer(), LDA()], ids=repr)
@pytest.mark.parametrize("last", [patrec.GaussianClassifier(), patrec.NaiveBayes()], ids=repr)
def test_claims_hold_on_rows_with_gaps(step, last):
    rng = np.random.default_rng(1)
    labels = np.arange(4000) % 3
    rows = (rng.normal(size=(4000, 6)) + np.outer(labels, [1, 0, 1, 0, 0.5, 0])) * 10.0 ** np.arange(6) + 50
    queries = np.where(rng.random((3000, 6)) < 0.3, np.nan, rows[1000:])
    decision = Pipeline([step, last], reject_novelty=0.05).fit(rows[:1000], labels[:1000]).decide(queries)
    assert decision.risk.mean() == pytest.approx(np.mean(decision.label != labels[1000:]), abs=0.04)
    assert decision.novel.mean() < 0.075
    assert decision.novel.mean() > 0.025


@pytest.mark.parametrize("step", [RankTransformer(), Whitener(2), LDA()], ids=repr)
@pytest.mark.parametrize("last", [patrec.GaussianClassifier(), patrec.KNeighborsClassifier()], ids=repr)
def test_no_step_hides_a_gross_error(step, last):
    rng = np.random.default_rng(0)
    labels = rng.integers(3, size=900)
    rows = np.c_[rng.normal(size=(900, 9)) + 2 * np.eye(9)[labels], np.ones(900)]
    model = Pipeline([step, last], reject_novelty=0.05).fit(rows[:500], labels[:500])
    assert 0.02 < model.decide(rows[500:]).novel.mean() < 0.09
    for column in (0, 8, 9):
        wild = rows[500:700].copy()
        wild[:, column] = -1e3
        if isinstance(step, LDA):
            wild[::2, 5] = np.nan
        assert all(twin.decide(wild).novel.all() for twin in (model, *stored_twins(model)))


def test_the_rule_is_the_default_of_decide_and_changes_without_a_refit():
    names = np.array(["a", "b", "c"])[y]
    steps = [Standardizer(), patrec.GaussianNB()]
    plain = Pipeline(steps).fit(X, names)
    loss = {"a": {"keep": 0, "ask": 0.1}, "b": {"keep": 1, "ask": 0.1}, "c": {"keep": 0.05, "ask": 0.1}}
    rule = {"actions": ["keep", "ask"], "loss": loss, "reject_novelty": 0.1, "coverage": 0.95}
    rule |= {"priors": {"a": 0.1, "b": 0.1, "c": 0.8}}
    model, expected = Pipeline(steps, **rule).fit(X, names), plain.decide(X, **rule)
    for twin in (model, *stored_twins(model), plain.set_params(**rule)):
        pd.testing.assert_frame_equal(twin.decide(X).to_frame(), expected.to_frame())
    assert model.decide(X, reject_novelty=0.5).novel.sum() > expected.novel.sum() > 0
    model.set_params(**dict.fromkeys(rule))
    assert not model.decide(X).rejected.any()
    assert set(model.decide(X).label) == {"a", "b", "c"}


@pytest.mark.parametrize("last", [patrec.AutoClassifier(random_state=0), patrec.NaiveBayes()], ids=repr)
def test_without_steps_it_decides_as_its_classifier(last):
    rows = np.where(np.random.default_rng(0).random(X.shape) < 0.05, np.nan, X)
    expected = clone(last).fit(rows[::2], y[::2]).decide(rows[1::2], reject_novelty=0.1)
    decision = Pipeline([last], reject_novelty=0.1).fit(rows[::2], y[::2]).decide(rows[1::2])
    pd.testing.assert_frame_equal(decision.to_frame(), expected.to_frame())


def test_a_rule_that_cannot_be_kept_is_not_saved():
    model = Pipeline([Standardizer(), patrec.GaussianNB()], reject_novelty=0.0001).fit(X, y)
    with pytest.raises(ValueError, match="reject_novelty=0.0001 needs"):
        patrec.save(model, io.BytesIO())


def test_categories_go_round_the_steps():
    table = pd.DataFrame({"proline": X[:, -1], "shade": np.where(X[:, 9] > 4, "dark", "pale")})
    model = Pipeline([RankTransformer(), patrec.NaiveBayes()]).fit(table, y)
    by_hand = table.assign(proline=RankTransformer().fit_transform(X[:, -1:]))
    expected = patrec.NaiveBayes().fit(by_hand, y).predict_proba(by_hand)
    assert_allclose(model.predict_proba(table[["shade", "proline"]]), expected, atol=1e-12)
    with pytest.raises(ValueError, match="shade"):
        Pipeline([Whitener(), patrec.NaiveBayes()]).fit(table, y)


def test_a_search_sets_the_steps_arguments():
    grid = {"whitener__n_components": [1, 8], "last": [patrec.GaussianNB(), LDA()]}
    search = GridSearchCV(Pipeline([Standardizer(), Whitener(), ("last", LDA())]), grid, cv=2).fit(X, y)
    assert search.best_estimator_.steps_[1].components_.shape == (8, 13)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([], "ends in a classifier"),
        ([Standardizer()], "must end in a patrec classifier"),
        ([preprocessing.StandardScaler(), LDA()], "StandardScaler.*from_sklearn"),
        ([Standardizer(), Pipeline([LDA()], reject_cost=0.1)], "cannot end in another"),
        ([patrec.SVC(kernel="precomputed")], "precomputed|square"),
    ],
)
def test_wrong_steps_are_named(steps, words):
    with pytest.raises(ValueError, match=words):
        Pipeline(steps).fit(X, y)


@pytest.mark.parametrize(
    "step",
    [
        preprocessing.StandardScaler(),
        preprocessing.StandardScaler(with_mean=False),
        preprocessing.MinMaxScaler((-1, 3)),
        preprocessing.MaxAbsScaler(),
        preprocessing.RobustScaler(),
        preprocessing.RobustScaler(with_centering=False, unit_variance=True),
        preprocessing.Normalizer("max"),
        decomposition.PCA(20),
        decomposition.PCA(0.9, whiten=True),
        decomposition.TruncatedSVD(20),
        make_pipeline("passthrough", Whitener(20)),
    ],
    ids=repr,
)
def test_a_converted_pipeline_decides_as_its_parts(step):
    digits, labels = load_digits(return_X_y=True)
    fitted = make_pipeline(step, patrec.GaussianNB()).fit(digits[:400], labels[:400])
    rows = digits[400:600]
    rows[:5, 0] = 3  # It was constant.
    file = io.BytesIO()
    patrec.save(fitted, file)
    expected = fitted[-1].decide(fitted[:-1].transform(rows), reject_novelty=0.05)
    for model in (patrec.load(io.BytesIO(file.getvalue())), Pipeline.from_sklearn(fitted)):
        assert_allclose(model.predict_proba(rows), fitted.predict_proba(rows), atol=1e-8)
        decision = model.decide(rows, reject_novelty=0.05)
        assert_allclose(decision.posterior, expected.posterior, atol=1e-8)
        assert_array_equal(decision.novel, expected.novel)


def test_a_converted_pipeline_keeps_column_names_and_the_classifiers_terms():
    table = pd.DataFrame(X).add_prefix("c")
    last = patrec.GaussianNB(loss=[[0, 9, 9], [1, 0, 1], [1, 1, 0]], calibration="temperature")
    fitted = make_pipeline(preprocessing.StandardScaler(), last).set_output(transform="pandas").fit(table, y)
    model = Pipeline.from_sklearn(fitted)
    assert_allclose(model.predict_proba(table.iloc[:, ::-1]), fitted.predict_proba(table), atol=1e-9)
    assert_array_equal(model.predict(table), fitted.predict(table))


class OwnScaler(preprocessing.StandardScaler):
    pass


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([preprocessing.PowerTransformer(), LDA()], "'powertransformer'"),
        ([decomposition.PCA(), LDA()], "'pca'.*n_components=13"),
        ([OwnScaler(), LDA()], "OwnScaler"),
        ([preprocessing.MinMaxScaler(clip=True), LDA()], "MinMaxScaler.*clip"),
        ([discriminant_analysis.LinearDiscriminantAnalysis(), patrec.GaussianNB()], "read the labels"),
        ([LDA(), patrec.GaussianNB()], "read the labels"),
        ([preprocessing.StandardScaler(), LogisticRegression()], "LogisticRegression"),
    ],
)
def test_a_step_that_cannot_be_reproduced_is_refused_by_name(steps, words):
    with pytest.raises(ValueError, match=words):
        Pipeline.from_sklearn(make_pipeline(*steps).fit(np.c_[X, X[:, 0]], y))
