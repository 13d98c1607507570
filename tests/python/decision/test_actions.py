"""Decisions other than the classes, and the table that reports them."""

import numpy as np
import pandas as pd
import pytest

import patrec
from decision.sources import CLASSIFIERS, Source, each

ACTIONS = ["treat", "wait", "test"]
LOSS = np.array([[0, 100, 20], [30, 0, 5]])
X, y = Source(classes=2).draw(100)


def test_the_action_of_least_risk_by_hand():
    decision = patrec.decide([[0.15, 0.85]], loss=LOSS, actions=ACTIONS)
    assert (decision.label[0], decision.risk[0]) == ("test", pytest.approx(0.15 * 20 + 0.85 * 5))


@each()
def test_every_classifier_takes_and_scores_the_action_of_least_risk(name):
    X, y = Source(name, classes=2).draw(100)
    model = CLASSIFIERS[name]().fit(X, y)
    decision, risks = (
        model.decide(X, loss=LOSS, actions=ACTIONS, reject_cost=9),
        model.decide(X).posterior @ LOSS,
    )
    np.testing.assert_array_equal(decision.label, np.take(ACTIONS, risks.argmin(axis=1)))
    np.testing.assert_allclose(decision.risk, risks.min(axis=1))
    paid = np.where(risks.min(axis=1) > 9, 9, LOSS[y, risks.argmin(axis=1)])
    assert patrec.risk_scorer(LOSS, 9, ACTIONS)(model, X, y) == pytest.approx(-paid.mean())


FRAME = pd.DataFrame(LOSS, columns=ACTIONS).iloc[::-1, ::-1]


@pytest.mark.parametrize("loss", [FRAME, FRAME.to_dict("index"), FRAME.to_dict(), FRAME.stack().to_dict()])
def test_a_keyed_loss_is_read_by_its_keys(loss):
    model = patrec.GaussianNB().fit(X, y)
    expected = model.decide(X, loss=LOSS, actions=ACTIONS)
    np.testing.assert_array_equal(model.decide(X, loss=loss, actions=ACTIONS).risk, expected.risk)


@pytest.mark.parametrize(
    ("loss", "actions", "message"),
    [
        (None, ACTIONS, "needs a loss"),
        (LOSS.T, ACTIONS, "a column for each action"),
        (LOSS, None, "shape"),
        (LOSS, ["a", "a", "b"], "different"),
        (LOSS, [], "one or more"),
        (LOSS * np.nan, ACTIONS, "finite"),
        (FRAME.drop(columns="wait"), ACTIONS, "no cost for 'wait'"),
        (FRAME, ["treat", "wait"], "names 'test'"),
    ],
)
def test_a_loss_that_does_not_fit_the_actions_is_refused(loss, actions, message):
    with pytest.raises(ValueError, match=message):
        patrec.GaussianNB().fit(X, y).decide(X, loss=loss, actions=actions)


def test_the_frame_keeps_the_index_or_the_group_keys():
    table = pd.DataFrame(X, index=np.arange(100)[::-1] + 500)
    model = patrec.GaussianNB().fit(table, np.array(["well", "ill"])[y])
    decision = model.decide(table, loss=LOSS, actions=ACTIONS, coverage=0.9)
    frame = decision.to_frame()
    assert frame.index.equals(table.index)
    np.testing.assert_array_equal(frame["label"], decision.label)
    np.testing.assert_array_equal(frame[["p(ill)", "p(well)"]], decision.posterior)
    assert ["well" in names for names in frame["candidates"]] == decision.candidates[:, 1].tolist()
    assert model.decide(table[:3], groups=["b", "a", "b"]).to_frame().index.tolist() == ["a", "b"]
