"""Labels, frames and array types, as users hold them."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import patrec
from support.own_density import OwnNormal

X = np.array([[0.0, 1], [1, 3], [2, 2], [10, 11], [11, 14], [13, 12]])


def classifier():
    return patrec.BayesClassifier(OwnNormal())


@pytest.mark.parametrize(
    "pair",
    [
        (True, False),
        (7, -3),
        (2**62 + 1, 2**62),
        (1.5, 0.5),
        ("é", "a"),
        (b"y", b"x"),
        ((1, 2), (1, 1)),
        (datetime.date(2020, 1, 2), datetime.date(2020, 1, 1)),
        (np.datetime64("2021-01-01"), np.datetime64("2020-01-01")),
    ],
    ids=repr,
)
def test_labels_are_any_sortable_values(pair):
    y = [pair[0]] * 3 + [pair[1]] * 3
    model = classifier().fit(X, y)
    assert list(model.classes_) == [pair[1], pair[0]]
    assert list(model.predict(X)) == y
    assert model.score(X, y) == 1


@pytest.mark.parametrize(
    "make", [pd.Series, pd.Categorical, pl.Series, np.array, lambda y: pd.Series(y, dtype="string")]
)
def test_labels_come_in_any_container(make):
    assert classifier().fit(X, make(list("bbbaaa"))).predict(X).tolist() == list("bbbaaa")


@pytest.mark.parametrize(
    "y",
    [
        [0, 0, 0, 1, np.nan, 1],
        ["a", "a", "a", "b", None, "b"],
        ["a", "a", "a", "b", np.nan, "b"],
        pd.Series(["a", "a", "a", "b", None, "b"], dtype="string"),
    ],
)
def test_a_missing_label_is_named(y):
    with pytest.raises(ValueError, match="row 4"):
        classifier().fit(X, y)


def test_labels_that_cannot_be_classes_are_refused():
    with pytest.raises(ValueError, match="sortable"):
        classifier().fit(X, ["a", 1, "a", 1, "a", 1])
    with pytest.raises(ValueError, match="continuous"):
        classifier().fit(X, X[:, 0] + 0.5)
    with pytest.raises(ValueError, match="6 rows and y has 4"):
        classifier().fit(X, [0, 0, 1, 1])


@pytest.mark.parametrize("dtype", [*"bBhHiIlLefg", ">f8", ">i4", object])
def test_every_numeric_type_reads_alike(dtype):
    rows = np.random.default_rng(0).integers(100, size=(203, 7))
    y = np.arange(203) % 2
    expected = classifier().fit(rows.astype(float), y).predict_proba(rows.astype(float))
    for order in "CF":
        typed = rows.astype(dtype, order=order)
        assert_array_equal(classifier().fit(typed, y).predict_proba(typed), expected)


def test_frames_of_mixed_and_nullable_types_read_as_numbers():
    class Sum:
        def score_samples(self, X):
            return np.nansum(X, axis=1)

    model = patrec.BayesClassifier.from_densities([Sum()], n_features=3)
    columns = {"count": [1, None, 3], "flag": [True, False, None], "size": [0.5, 0.25, 0.125]}
    for table in (pd.DataFrame(columns).convert_dtypes(), pl.DataFrame(columns)):
        assert_allclose(model.predict_joint_log_proba(table)[:, 0], [2.5, 0.25, 3.125])


def test_a_bad_column_is_named():
    table = pd.DataFrame({"age": X[:, 0], "town": list("uvwxyz")})
    with pytest.raises(ValueError, match=r"'town'.*row 0 is 'u'"):
        classifier().fit(table, [0, 0, 0, 1, 1, 1])
    with pytest.raises(ValueError, match=r"row 4, column 1 \('town'\)"):
        classifier().fit(table.assign(town=[1, 2, 3, 4, np.inf, 6]), [0, 0, 0, 1, 1, 1])
    with pytest.raises(ValueError, match="more than one column named 'age'"):
        classifier().fit(pd.DataFrame(X, columns=["age", "age"]), [0, 0, 0, 1, 1, 1])


@pytest.mark.parametrize(
    ("data", "remedy"), [("rows.csv", "read the file"), (pl.LazyFrame({"a": [1]}), "collect")]
)
def test_rows_that_are_not_in_memory_yet_get_the_remedy(data, remedy):
    for model in (patrec.Gaussian(), patrec.Categorical()):
        with pytest.raises(TypeError, match=remedy):
            model.fit(data)
