import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from patrec import BayesianNetwork

LEVELS = ["low", "high"]
TABLE = np.array([[[0.1, 0.9], [0.2, 0.8]], [[0.3, 0.7], [0.4, 0.6]]])


@pytest.fixture
def net():
    net = BayesianNetwork()
    net.add("a", LEVELS, table=[0.4, 0.6])
    net.add("b", ["Some", "None"], ["a"], [[0.7, 0.3], [0.6, 0.4]])
    net.add("c", LEVELS, ["a", "b"], TABLE)
    return net


@pytest.mark.parametrize("labelled", [dict, pd.Series])
def test_labelled_likelihoods_and_priors_are_read_by_label(net, labelled):
    values = labelled({"high": 0.9, "low": 0.1})
    assert_allclose(net.marginals({"a": values})["a"], np.array([0.04, 0.54]) / 0.58)
    net.add("d", LEVELS, table=values)
    assert_array_equal(net.table("d"), [0.1, 0.9])


def test_the_frequencies_that_pandas_counts_are_the_fitted_table(net):
    data = pd.DataFrame(net.sample(500, 0))
    expected = net.fit(data).table("c")
    for table in (
        pd.crosstab([data.a, data.b], data.c, normalize="index"),
        pd.crosstab([data.b, data.a], data.c, normalize="index"),
        data.groupby(["b", "a"]).c.value_counts(normalize=True),
    ):
        net.set_table("c", table)
        assert_allclose(net.table("c"), expected)


@pytest.mark.parametrize(
    "convert", [lambda frame: frame, lambda frame: pd.DataFrame(frame.to_dict(as_series=False))]
)
def test_the_frequencies_that_polars_counts_are_the_fitted_table(net, convert):
    data = pl.DataFrame({name: list(column) for name, column in net.sample(500, 0).items()})
    expected = net.fit(data).table("c")
    long = data.group_by("c", "b", "a").len().sort("c", "b", "a")
    long = long.with_columns(pl.col("len") / pl.col("len").sum().over("a", "b"))
    for table in (long, long.pivot("c", index=["b", "a"], values="len")):
        net.set_table("c", convert(table))
        assert_allclose(net.table("c"), expected)


def test_a_polars_frame_without_parents_has_its_rows_in_order(net):
    net.set_table("b", pl.DataFrame({"None": [0.1, 0.2], "Some": [0.9, 0.8]}))
    assert_array_equal(net.table("b"), [[0.9, 0.1], [0.8, 0.2]])
    net.set_table("a", pl.DataFrame({"high": [0.3], "low": [0.7]}))
    assert_array_equal(net.table("a"), [0.7, 0.3])
    net.set_table("c", pl.DataFrame(TABLE.reshape(4, 2)[::-1].copy()))
    assert_array_equal(net.table("c"), TABLE[::-1, ::-1])


def test_a_frame_of_another_kind_is_not_read_by_position(net):
    with pytest.raises(TypeError, match="lazy frame"):
        net.set_table("a", pl.LazyFrame({"high": [0.3], "low": [0.7]}))
    net.set_table("a", pa.table({"high": [0.3], "low": [0.7]}))
    assert net.table("a")[net.states("a").index("high")] == 0.3


def test_a_state_may_be_named_as_a_parent_is(net):
    net.add("d", ["z", "a"], ["a"], pd.DataFrame({"a": [0.1, 0.2], "z": [0.9, 0.8]}, index=["high", "low"]))
    assert_array_equal(net.table("d"), [[0.8, 0.2], [0.9, 0.1]])


def test_a_table_that_is_conditioned_the_other_way_is_refused(net):
    data = pd.DataFrame(net.sample(100, 0))
    with pytest.raises(ValueError, match="parents in its index"):
        net.add("c2", LEVELS, ["a"], pd.crosstab(data.c.rename("c2"), data.a, normalize="index"))


def test_the_bins_of_pandas_name_their_states():
    bins = pd.cut(pd.Series([1, 2, 7]), [0, 5, 10])
    net = BayesianNetwork()
    net.add("x", ["(5, 10]", "(0, 5]"], table=bins.value_counts(normalize=True))
    assert net.log_evidence({"x": bins[2]}) == pytest.approx(np.log(1 / 3))


def test_default_labels_are_positions_unless_they_are_the_states_in_another_order(net):
    net.set_table("c", pd.DataFrame(TABLE.reshape(4, 2)[::-1]))
    assert_array_equal(net.table("c"), TABLE[::-1, ::-1])
    with pytest.raises(ValueError, match="may be positions or the states"):
        net.add("d", ["TRUE", "FALSE"], table=pd.Series([0.2, 0.8]))
    net.add("d", ["TRUE", "FALSE"], table=pd.Series({False: 0.2, True: 0.8}))
    assert_array_equal(net.table("d"), [0.8, 0.2])


@pytest.mark.parametrize(
    ("name", "table", "message"),
    [
        ("a", {"low": 1.0}, "no entry for a = high"),
        ("a", {"low": 0.5, "hihg": 0.5}, "'hihg' .* none of the states of 'a'"),
        ("a", pd.Series([0.5, 0.5], ["low", "low"]), "'low' twice"),
        ("a", pd.Series([0.5, 0.25, 0.25]), "'a' must have shape"),
        ("a", pl.DataFrame({"low": [0.5], "hihg": [0.5]}), "'hihg' .* none of the states of 'a'"),
        ("b", pl.DataFrame({"a": ["low"], "Some": [0.5], "None": [0.5]}), "no entry for a = high"),
        ("b", pl.DataFrame({"a": LEVELS}), "'a' .* none of the states of 'b'"),
        ("c", pl.DataFrame({"a": LEVELS * 2, "low": [0.5] * 4, "high": [0.5] * 4}), "'a' .* none of the"),
        ("b", {"low": 0.5, "high": 0.5}, "a state of each of 'a', 'b'"),
    ],
)
def test_labels_that_do_not_fit_are_named(net, name, table, message):
    with pytest.raises(ValueError, match=message):
        net.set_table(name, table)


def test_a_state_that_pandas_read_as_a_gap_is_pointed_out(net):
    sample = net.sample(50, 0)
    text = pd.DataFrame(sample).to_csv(index=False)
    with pytest.warns(UserWarning, match="'None' of 'b'.*keep_default_na=False"):
        net.score_samples(pd.read_csv(io.StringIO(text)))
    kept = pd.read_csv(io.StringIO(text), keep_default_na=False, na_values=[""])
    kept.loc[0, "b"] = None
    assert_array_equal(net.score_samples(kept)[1:], net.score_samples(sample)[1:])


@pytest.mark.parametrize("cases", [[{"b": "None"}, {}, {"a": "low", "c": "high"}], [{}, {}]])
def test_cases_may_be_a_list_of_evidence(net, cases):
    assert_allclose(net.marginals_batch(cases)["c"], [net.marginals(case)["c"] for case in cases])


def test_a_network_shows_its_size_and_none_means_nothing_given(net):
    assert repr(net.set_params(alpha=1)) == "<BayesianNetwork(alpha=1) of 3 variables>"
    assert not net.d_separated("a", "b", None)
