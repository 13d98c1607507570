import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from patrec._core import Categories
from patrec._data.columns import GAP, UNKNOWN
from patrec._data.table import Table


def read(values, how=Table.column):
    return how(Table({"x": values}), 0)


def cells(column):
    return [column.value_at(row) for row in range(len(column.values))]


WORDS = ["b", None, "a", "b"]
TRUTHS = [True, None, False, True]
NUMBERS = [3, None, -1, 3]


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (WORDS, "text", WORDS),
        (["b", np.nan, "a", "b"], "text", WORDS),
        (["b", pd.NA, "a", "b"], "text", WORDS),
        (np.array([" b", "", "a", "b "]), "text", WORDS),
        (np.array(["b", np.nan, "a", "b"]), "text", WORDS),
        (np.array([b"b", b"", b"a", b"b"]), "text", WORDS),
        *[(pd.Series(WORDS, dtype=t), "text", WORDS) for t in (object, "str", "string[python]")],
        (pd.Series(WORDS, dtype="category"), "category", WORDS),
        (pd.Categorical(WORDS, categories=["z", "b", "a"]), "category", WORDS),
        (pl.Series(WORDS), "text", WORDS),
        (pl.Series(WORDS, dtype=pl.Categorical), "category", WORDS),
        (pl.Series(WORDS, dtype=pl.Enum(["z", "b", "a"])), "category", WORDS),
        (TRUTHS, "boolean", TRUTHS),
        (np.array([True, False]), "boolean", [True, False]),
        *[(pd.Series(TRUTHS, dtype=t), "boolean", TRUTHS) for t in (object, "boolean")],
        (pl.Series(TRUTHS), "boolean", TRUTHS),
        (NUMBERS, "number", NUMBERS),
        (np.ma.array([3, 0, -1, 3], mask=[0, 1, 0, 0]), "number", NUMBERS),
        (np.array([3, np.nan, -1, 3], dtype=">f8"), "number", NUMBERS),
        ([Decimal(3), None, Decimal(-1), 3.0], "number", NUMBERS),
        *[(pd.Series(NUMBERS, dtype=t), "number", NUMBERS) for t in (object, "Int8", "Float32", float)],
        (pl.Series(NUMBERS), "number", NUMBERS),
        (pl.Series([None, None]), "number", [None, None]),
        (pl.Series([None, None], dtype=pl.String), "number", [None, None]),
        (pd.Series(pd.cut([1, 7], [0, 5, 10])), "category", ["(0, 5]", "(5, 10]"]),
    ],
)
def test_every_container_reads_as_its_values(values, kind, expected):
    column = read(values)
    assert column.kind == kind
    assert cells(column) == expected
    assert cells(column.coded()) == expected


def test_numbers_are_not_copied():
    frame = pd.DataFrame({"x": np.arange(5.0)})
    assert np.shares_memory(Table(frame).column(0).values, frame["x"].to_numpy())


def test_rows_of_a_list_keep_their_types():
    table = Table([[1.5, "a", True], [2.5, "b", False]])
    assert table.names is None
    assert [table.column(j).kind for j in range(3)] == ["number", "text", "boolean"]


@pytest.mark.parametrize("values", [[1, 0], [1.0, 0.0], ["1", "0"], ["1.0", " 0"], ["TRUE", "false"]])
@pytest.mark.parametrize("known", [["0", "1"], [0, 1], [False, True], ["FALSE", "TRUE"]])
def test_values_match_by_meaning(values, known):
    assert read(values).match(Categories(known)).tolist() == [1, 0]


def test_the_same_spelling_wins():
    assert read(["1.10", "1.1", 1.1, "x"], Table.query_column).match(
        Categories(["1.1", "1.10"])
    ).tolist() == [1, 0, 0, UNKNOWN]
    assert read(["1.10", "1.1"]).categories == ["1.1", "1.10"]


def test_spellings_of_one_value_are_one_category():
    assert read([1, "1", 1.0, "a"]).categories == [1, "a"]
    assert read(["caf\u00e9", "cafe\u0301 "]).categories == ["caf\u00e9"]
    assert len(read(["TRUE", "true", "False"]).categories) == 2


def test_gaps_and_unknown_values_differ():
    assert read(["a", None, "c"]).match(Categories(["b", "a"])).tolist() == [1, GAP, UNKNOWN]
    assert read(np.float32([0.1, np.nan, 7])).match(Categories(["0.1"])).tolist() == [0, GAP, UNKNOWN]


@pytest.mark.parametrize("count", [127, 128, 129, 40_000, 70_000])
def test_many_categories_keep_their_codes(count):
    values = np.arange(count)[::-1]
    np.testing.assert_array_equal(read(values - 5).coded().values, values)


def test_unused_categories_can_be_dropped():
    column = read(["c", "a", "b", None]).without_unused(np.array([True, False, True, True]))
    assert column.categories == ["b", "c"]
    assert cells(column) == ["c", None, "b", None]


@pytest.mark.parametrize(
    "values",
    [
        pd.Series(pd.to_datetime(["2020-01-01"])),
        pd.Series(pd.to_datetime(["2020-01-01"], utc=True)),
        pd.Series([[1, 2]]),
        pl.Series([datetime.date(2020, 1, 1)]),
        pl.Series([[1, 2]]),
        [1j],
        [{}],
    ],
)
def test_a_type_that_cannot_be_modelled_is_named(values):
    with pytest.raises(TypeError, match=r"column 0 \('x'\).*cannot be modelled"):
        read(values)


def test_malformed_tables_are_refused():
    with pytest.raises(ValueError, match="more than one column named 'a'"):
        Table(pd.DataFrame([[1, 2]], columns=["a", "a"]))
    with pytest.raises(ValueError, match=r"column 1 \('b'\) of X has 1 rows"):
        Table({"a": [1, 2], "b": [1]})
    with pytest.raises(ValueError, match="'a' of X must list one value a row"):
        Table({"a": "text"})
    with pytest.raises(ValueError, match=r"row 1 is '2,5'"):
        read(["1.5", "2,5"]).numbers()
