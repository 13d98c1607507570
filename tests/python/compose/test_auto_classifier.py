"""The classifier for any table."""

import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.datasets import load_wine, make_circles
from sklearn.metrics import log_loss

import patrec
from patrec import AutoClassifier

rng = np.random.default_rng


def customers(n, seed):
    """Two columns tell the class, each with gaps. Also returns the exact posterior of "stayed"."""
    draw, y = rng(seed), np.arange(n) % 2
    x, is_plus = draw.normal(1.5 * y), draw.random(n) < 0.2 + 0.6 * y
    has_x, has_plan = draw.random((2, n)) > 0.15
    table = {
        "income": np.where(has_x, np.exp(2 * x), np.nan),
        "plan": np.where(has_plan, np.where(is_plus, "plus", "basic"), None),
        "name": [f"user {seed}-{row}" for row in range(n)],
        "flag": draw.random(n) < 0.5,
        "constant": 1.0,
        "empty": np.nan,
    }
    log_odds = has_x * 1.5 * (x - 0.75) + has_plan * np.where(is_plus, 1, -1) * np.log(4)
    return pd.DataFrame(table), np.array(["left", "stayed"])[y], stats.logistic.cdf(log_odds)


@pytest.mark.filterwarnings("ignore:column 2")  # Every name is new.
def test_an_untidy_table_comes_near_the_true_posteriors_and_is_stored():
    (table, y, _), (new, truth, exact), file = customers(600, 0), customers(1500, 1), io.BytesIO()
    model = AutoClassifier(random_state=0).fit(table, y)
    assert log_loss(truth, model.predict_proba(new)) < log_loss(truth, exact) + 0.05
    assert model.decide(new, reject_novelty=0.05).novel.mean() < 0.09
    patrec.save(model, file)
    file.seek(0)
    loaded = patrec.load(file)
    np.testing.assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
    assert loaded.members_ == model.members_


def test_the_weight_goes_to_members_that_suit_the_table():
    X, y = make_circles(900, noise=0.08, factor=0.5, random_state=0)
    model = AutoClassifier(random_state=0).fit(X[:300], y[:300])
    linear = next(member for member in model.members_ if member["name"] == "linear discriminant")
    assert linear["held_out_loss"] == pytest.approx(np.log(2), abs=0.03)
    assert max(model.members_, key=lambda member: member["weight"])["held_out_loss"] < 0.1
    assert model.score(X[300:], y[300:]) > 0.98


def test_wine_needs_no_scaling():
    X, y = load_wine(return_X_y=True)
    assert AutoClassifier(random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.94


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_a_table_that_says_nothing_gives_the_frequencies(value):
    X, y = np.full((200, 3), value), np.arange(200) % 4 == 0
    np.testing.assert_allclose(AutoClassifier().fit(X, y).predict_proba(X[:1]), [[0.75, 0.25]], atol=0.02)


def test_one_class_is_refused_and_not_claimed_to_be_free_of_risk():
    with pytest.raises(ValueError, match="only 1 class"):
        AutoClassifier().fit(rng(0).normal(size=(20, 3)), np.zeros(20))


@pytest.mark.parametrize(("rows", "classes"), [(2, 2), (5, 4)])
def test_the_smallest_tables_fit(rows, classes):
    X = rng(0).normal(size=(rows, 3))
    posterior = AutoClassifier().fit(X, np.arange(rows) % classes).predict_proba(X)
    assert posterior.shape == (rows, classes)
    assert posterior.min() > 0.01
    np.testing.assert_allclose(posterior.sum(axis=1), 1)


@pytest.mark.parametrize("hidden", [["region"], ["region", "x", "z"]])
def test_a_gap_in_a_column_that_had_none_makes_no_row_novel(hidden):
    draw, y = rng(0), np.arange(1200) % 2
    X = pd.DataFrame({"x": draw.normal(1.5 * y), "z": draw.normal(size=1200) * (1 + y)})
    X["region"] = draw.choice(list("abcd"), 1200, p=[0.6, 0.2, 0.15, 0.05])
    X["x"] += X["z"] + 2 * (X["region"] == "a")
    model = AutoClassifier(random_state=0).fit(X[:800], y[:800])
    blanked = X[800:].assign(**dict.fromkeys(hidden, np.nan))
    assert model.decide(blanked, reject_novelty=0.05).novel.mean() < 0.12


def test_a_gap_in_a_column_that_had_few_makes_no_row_novel():
    draw, y = rng(0), np.arange(1400) % 2
    X = draw.normal(size=(1400, 6)) + y[:, None]
    X[:1000:67, 0] = X[1000:, 0] = np.nan
    model = AutoClassifier(random_state=0).fit(X[:1000], y[:1000])
    assert model.decide(X[1000:], reject_novelty=0.05).novel.mean() < 0.1
