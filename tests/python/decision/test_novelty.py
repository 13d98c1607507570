"""`reject_novelty` refuses strangers, and no more known rows than it was allowed."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import patrec
from decision.sources import CLASSIFIERS, ON_NUMBERS, TAKE_GAPS, Source, each, rng, with_gaps


@each()
def test_typicality_is_the_p_value_that_is_tested(name):
    source = Source(name)
    model = CLASSIFIERS[name]().fit(*source.draw(600))
    decision = model.decide(source.draw(1500, seed=1)[0], reject_novelty=0.1)
    assert 0.03 < decision.novel.mean() < 0.15  # The standard error from 600 and 1500 rows is 0.0145.
    np.testing.assert_array_equal(decision.novel, decision.typicality <= 0.1)
    np.testing.assert_array_equal(decision.rejected, decision.novel)


@each(*ON_NUMBERS, but=["own"])  # It would divide by the deviation of a constant.
def test_strangers_are_refused_despite_idle_rows_and_constant_columns(name):
    X, y = Source(name).draw(300)
    X[:24], X[:, 5] = -10, 0
    strangers = np.r_[X[24:44] + 30 * np.eye(6)[0], X[24:44] + 50 * np.eye(6)[5]]
    assert CLASSIFIERS[name]().fit(X, y).decide(strangers, reject_novelty=0.05).novel.all()


def test_a_constant_column_that_moves_has_no_density():
    X = np.c_[rng(0).normal(size=200), np.zeros(200)]
    model = patrec.QuadraticDiscriminantAnalysis().fit(X, np.arange(200) % 2)
    assert model.decide([[0, 0], [0, 50]], reject_log_density=-20).rejected.tolist() == [False, True]


@each("lda", "qda", "knn", "parzen", "svc")
def test_a_small_wide_class_does_not_bear_all_the_rejections(name):
    def draw(n, seed):
        X, y = Source(spread=3, shares=(0.45, 0.45, 0.1)).draw(n, seed)
        return X + 2 * (y == 2)[:, None] * rng(seed).normal(size=X.shape), y

    new, truth = draw(4000, 1)
    assert (
        CLASSIFIERS[name]().fit(*draw(1500, 0)).decide(new[truth == 2], reject_novelty=0.05).novel.mean()
        < 0.11
    )


@each("student", "parzen", "knn", "gaussian-nb")
def test_the_rate_holds_with_more_columns_than_rows(name):
    source, make = Source(columns=100, spread=0.15), CLASSIFIERS[name]
    new = source.draw(300, seed=50)[0]
    rates = [
        make().fit(*source.draw(60, seed)).decide(new, reject_novelty=0.1).novel.mean() for seed in range(6)
    ]
    assert np.mean(rates) < 0.15


@each(*TAKE_GAPS)
@pytest.mark.parametrize(("in_training", "in_new"), [(0, 0.5), (0.5, 0)])
def test_the_rate_holds_with_gaps(name, in_training, in_new):
    source = Source(name)
    X, y = source.draw(300)
    model = CLASSIFIERS[name]().fit(with_gaps(X, in_training), y)
    assert model.decide(with_gaps(source.draw(900, 1)[0], in_new), reject_novelty=0.1).novel.mean() < 0.18


@each("naive", "auto", "network")
def test_a_category_never_seen_is_novel(name):
    y = np.arange(300) % 2
    table = pd.DataFrame({"plan": np.where(rng(0).random(300) < 0.2 + 0.6 * y, "basic", "plus")})
    new = pd.DataFrame({"plan": ["basic", "plus", "gold"]})
    assert CLASSIFIERS[name]().fit(table, y).decide(new, reject_novelty=0.05).novel.tolist() == [0, 0, 1]


def test_known_densities_give_the_normal_tail():
    laws = [patrec.Gaussian.from_parameters([mean], [[1.0]]) for mean in (0.0, 100.0)]
    model, distance = patrec.BayesClassifier.from_densities(laws), np.array([0.5, 1, 2, 3])
    np.testing.assert_allclose(
        model.decide(distance[:, None]).typicality, 2 * stats.norm.sf(distance), atol=0.04
    )


def test_one_class_must_explain_every_row_of_a_group():
    laws = [patrec.Gaussian.from_parameters([mean], [[1.0]]) for mean in (0.0, 10.0)]
    decision = patrec.BayesClassifier.from_densities(laws).decide(
        [[0], [10]], groups=[7, 7], reject_novelty=0.01
    )
    assert decision.log_density[0] == pytest.approx(stats.norm.logpdf([0, 10]).mean())
    assert decision.novel[0]


@pytest.mark.parametrize("rate", [0, 1, -0.1, 5, np.nan, "0.1", True, 0.001])
def test_a_rate_that_cannot_be_promised_is_refused(rate):
    X, y = Source().draw(60)
    with pytest.raises(ValueError, match="reject_novelty"):
        patrec.GaussianNB().fit(X, y).decide(X, reject_novelty=rate)
