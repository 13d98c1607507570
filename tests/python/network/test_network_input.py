import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from patrec import BayesianNetwork, _core, learn_network
from support.networks import BINARY, chain_network, random_network, structure_of


def typed_network():
    net = BayesianNetwork()
    net.add("flag", ["TRUE", "FALSE"], table=[0.2, 0.8])
    net.add("level", [2, 1, 0], ["flag"], [[0.1, 0.2, 0.7], [0.5, 0.3, 0.2]])
    return net


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x", BINARY), "already has a variable 'x'"),
        (("", BINARY), "must not be empty"),
        (("v", []), "'v' needs at least one state"),
        (("v", ["a", "a"]), "state 'a' twice"),
        (("v", BINARY, ["X"]), "parent 'X'.*nearest names are 'x'"),
        (("v", BINARY, ["x", "x"]), "parent 'x' twice"),
        (("v", BINARY, ["v"]), "cycle"),
        (("v", BINARY, ["x"], [0.5, 0.5]), r"'v'.*shape \(2, 2\)"),
        (("v", list("abc"), ["x"], np.full((3, 2), 1 / 3)), r"'v'.*shape \(2, 3\)"),
        (("v", BINARY, ["x"], [[0.5, 0.5], [0.9, 0.9]]), "'v' given x = 1 sums to 1.8"),
        (("v", BINARY, [], [0.5, 0.485]), "sums to 0.985"),
        (("v", BINARY, [], [1.5, -0.5]), "holds -0.5"),
        (("v", BINARY, [], [np.nan, 1]), "holds NaN"),
        (("v", BINARY, [], []), "'v'.*shape"),
    ],
)
def test_a_bad_variable_is_named_and_changes_nothing(arguments, message):
    net = chain_network()
    with pytest.raises(ValueError, match=message):
        net.add(*arguments)
    assert list(net.marginals()) == net.variables == list("xyzw")


def test_a_cycle_is_spelled_out():
    arcs = {"d": ["a"], "a": ["c"], "b": ["a"], "c": ["b"]}
    with pytest.raises(ValueError, match="cycle: 'a' -> 'b' -> 'c' -> 'a'"):
        BayesianNetwork.from_variables([{"name": v, "states": BINARY, "parents": p} for v, p in arcs.items()])


def test_a_table_past_the_limit_is_refused():
    net = BayesianNetwork.from_variables([{"name": f"v{i}", "states": BINARY} for i in range(80)])
    with pytest.raises(ValueError, match="'child' would have"):
        net.add("child", BINARY, net.variables)


def test_rounded_rows_are_normalised_and_exact_ones_keep_their_bits():
    net = BayesianNetwork()
    net.add("rounded", list("abc"), table=[0.33, 0.33, 0.33])
    net.add("exact", list("abc"), table=[0.7, 0.2, 0.1])
    assert_allclose(net.table("rounded"), 1 / 3)
    assert net.table("exact").tolist() == [0.7, 0.2, 0.1]


def test_queries_wait_for_every_table_and_follow_edits():
    net = chain_network()
    net.marginals()
    net.add("v", BINARY, "w")
    with pytest.raises(ValueError, match="'v' has no table"):
        net.marginals()
    net.set_table("v", np.eye(2))
    net.set_table("x", [0, 1])
    assert net.marginals()["v"][0] == pytest.approx(0.631)


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        ({"levle": 1}, "no variable 'levle'; the nearest names are 'level'"),
        ({"flag": "FALS"}, "'flag' has no state 'FALS'; the nearest names are 'FALSE'"),
        ({"level": [1, 2]}, "each of its 3 states"),
        ({"level": []}, "for each"),
        ({"level": [1, -2, 0]}, "not negative"),
    ],
)
def test_bad_evidence_is_named(evidence, message):
    with pytest.raises(ValueError, match=message):
        typed_network().marginals(evidence)


def test_values_match_states_by_name():
    net = typed_network()
    for level in (2, 2.0, "2", np.int8(2)):
        assert_allclose(net.marginals({"level": level, "flag": None})["flag"], [1 / 21, 20 / 21])
    for flag in (True, "TRUE", "true", np.True_):
        assert_allclose(net.marginals({"flag": flag, "level": np.nan})["level"], [0.1, 0.2, 0.7])
    assert net.most_probable() == {"flag": "FALSE", "level": 2}


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_columns_are_matched_by_name(make):
    net = typed_network()
    cases = make({"level": [2, None, 0], "flag": [None, True, False]})
    assert_allclose(np.exp(net.score_samples(cases)), [0.42, 0.2, 0.16])


def test_only_an_integer_array_holds_positions():
    net = typed_network()
    with pytest.raises(ValueError, match=r"could be positions .* or the states .* of 'flag'"):
        net.score_samples(np.array([[0, 0], [-1, 0]]))
    assert_allclose(np.exp(net.score_samples(np.array([["TRUE", "0"]]))), [0.14])
    with pytest.raises(ValueError, match=r"'level'.*0 to 2.*row 1 holds 3"):
        net.score_samples(np.array([[0, 0], [0, 3]]))
    with pytest.raises(ValueError, match=r"3 (columns|features)"):
        net.marginals_batch(np.zeros((1, 3), dtype=int))


def test_numbers_are_positions_only_if_they_cannot_be_states():
    net = BayesianNetwork()
    net.add("die", [1, 2, 3], table=[0.2, 0.3, 0.5])
    assert_allclose(np.exp(net.score_samples(np.array([[0], [2]]))), [0.2, 0.5])
    assert_allclose(np.exp(net.score_samples(np.array([[1.0], [2.0]]))), [0.2, 0.3])
    with pytest.raises(ValueError, match="position"):
        net.score_samples(np.array([[1], [2]]))


def test_axes_need_names_in_an_order():
    net = chain_network()
    with pytest.raises(TypeError, match=r"parents .* a set has none"):
        net.add("v", BINARY, {"x", "y"})
    with pytest.raises(TypeError, match=r"variables .* a set has none"):
        net.joint({"x", "y"})
    with pytest.raises(TypeError, match="evidence="):
        net.joint({"x": "1"})
    with pytest.raises(TypeError, match="a dict with 'name' and 'states'"):
        BayesianNetwork.from_variables([("x", BINARY)])
    assert net.marginals(variables={"x", "y"}).keys() == {"x", "y"}


def test_arcs_are_listed_by_child():
    net = chain_network()
    net.add("v", BINARY, ["w", "x"])
    assert net.arcs == [("x", "y"), ("y", "z"), ("z", "w"), ("w", "v"), ("x", "v")]


def test_parameters_that_change_between_edits_apply():
    net = chain_network()
    net.set_params(memory_limit=1).add("v", BINARY, table=[0.5, 0.5])
    with pytest.raises(MemoryError):
        net.marginals()


def test_strange_columns_warn_once_and_strange_values_raise():
    net = typed_network()
    with pytest.warns(UserWarning, match="'id', 'Level'") as caught:
        net.marginals_batch({"id": [1], "Level": [0], "flag": [True]})
    assert len(caught) == 1
    with pytest.raises(ValueError, match=r"row 1.*'flag' has no state 'maybe'"):
        net.marginals_batch({"flag": ["TRUE", "maybe"]})
    with pytest.raises(ValueError, match="marks a gap, read the file with na_values"):
        net.marginals_batch({"flag": ["TRUE", "?"]})
    with pytest.raises(ValueError, match="no column"):
        net.marginals_batch({"id": [1]})


def test_batches_come_as_frames():
    net = typed_network()
    cases = pd.DataFrame({"level": [2, 0]}, index=["p", "q"])
    assert net.marginals_batch(cases, as_frame=True).loc["p", ("flag", "TRUE")] == pytest.approx(1 / 21)
    assert net.most_probable_batch(cases, as_frame=True).loc["q"].tolist() == ["FALSE", 0]
    cases = pl.DataFrame({"level": [2, 0]})
    assert net.marginals_batch(cases, "flag", as_frame=True).columns == ["flag=TRUE", "flag=FALSE"]
    assert net.most_probable_batch(cases, as_frame=True).row(1) == ("FALSE", 0)


def test_no_variables_is_an_error_and_no_cases_is_not():
    net = typed_network()
    with pytest.raises(ValueError, match="variables is empty"):
        net.marginals(variables=[])
    assert net.marginals_batch({"level": []})["flag"].shape == (0, 2)


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, clone, lambda n: pickle.loads(pickle.dumps(n))]
)
def test_a_copy_is_equal_and_independent(duplicate):
    net = random_network(np.random.default_rng(0), alpha=2.0)
    other = duplicate(net)
    assert other.alpha == 2.0
    for name, marginal in net.marginals().items():
        assert_array_equal(other.marginals()[name], marginal)
    other.add("extra", BINARY)
    assert "extra" not in net.variables
    assert duplicate(structure_of(net)).parents("v7") == net.parents("v7")


@pytest.mark.parametrize(
    ("entry", "value", "message"),
    [
        ("parents", [0, 1, 4], "parents"),
        ("parents", [3, 1, 2], "cycle"),
        ("n_parents", [0, 1, 1, 2], "n_parents"),
        ("table_sizes", [4, 2, 4, 4], "needs 2 entries"),
        ("tables", np.full(14, np.inf), "sums to inf"),
        ("counts", np.full(14, -1.0), "counts"),
    ],
)
def test_a_damaged_state_is_refused(entry, value, message):
    state = chain_network()._model.state()
    state["fitted"][entry] = value
    with pytest.raises(ValueError, match=message):
        _core.restore(state)


def test_rows_may_lie_further_apart_than_an_int32_counts():
    # Pages of zeros that are never written take no memory.
    rows = np.zeros((2**29 + 1, 4), np.int8)[:: 2**27]
    rows[-1] = 1
    net = chain_network()
    assert net.most_probable_batch(rows)["w"].tolist() == ["0"] * 4 + ["1"]
    assert_array_equal(net.marginals_batch(rows)["w"][:, 1], rows[:, -1])
    assert_array_equal(net.score_samples(rows), net.score_samples(rows.copy()))
    assert_allclose(net.fit(rows).table("x"), [0.8, 0.2])
    assert_allclose(learn_network(rows, "chow-liu").table("x0"), [0.8, 0.2])
