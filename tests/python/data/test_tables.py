"""A table means the same in every container, to every estimator."""

import os
import pickle
import subprocess
import sys
import tracemalloc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import get_tags

import patrec
from patrec._data.table import read_numeric
from support.promises import each_entry, fitted, outputs, rows_for, stored_twins

each_estimator = each_entry(lambda entry: entry.sklearn_checks or entry.name == "Independent")


def columns_of(X, names=None):
    return dict(zip(names or [f"x{j}" for j in range(X.shape[1])], X.T, strict=True))


@each_estimator
def test_every_container_is_matched_by_name(entry):
    X, y = rows_for(entry, 60)
    expected = outputs(fitted(entry, X, y), X)
    columns = columns_of(X)
    backwards = dict(reversed(columns.items()))
    containers = [dict, pd.DataFrame, pl.DataFrame, pa.table, pa.record_batch]
    containers += [lambda own: pd.DataFrame(own).to_records(index=False)]
    for first, second in zip(containers, containers[1:] + containers[:1], strict=True):
        model = fitted(entry, first(columns), y)
        assert_allclose(outputs(model, second(backwards)), expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("labels", [[400, 410, 420, 430], [0, 1, 2, 3], [0.5, 1.5, 2.5, 3.5]], ids=str)
@each_entry(lambda entry: entry.sklearn_checks)
def test_labels_that_are_numbers_are_matched_but_are_no_feature_names(entry, labels):
    X, y = rows_for(entry, 60)
    table = pd.DataFrame(X, columns=labels)
    model = fitted(entry, table, y)
    for twin in (model, *stored_twins(model)):
        assert not hasattr(twin, "feature_names_in_")
        assert_allclose(outputs(twin, table.iloc[:, ::-1]), outputs(model, X), rtol=1e-9, atol=1e-9)


def test_default_labels_are_positions_beside_any_others():
    X, y = np.array([[0.0, 10], [1, 9], [9, 1], [10, 0]]), [0, 0, 1, 1]
    spectra = pd.DataFrame(X, columns=[400, 410])
    assert patrec.GaussianNB().fit(pd.DataFrame(X), y).predict(spectra).tolist() == y
    assert patrec.GaussianNB().fit(pd.DataFrame(X, columns=[0, 0]), y).predict(spectra).tolist() == y
    model = patrec.GaussianNB().fit(spectra, y)
    with pytest.warns(UserWarning, match="order of the fit"):
        assert model.predict(pd.DataFrame(X)).tolist() == y
    with pytest.raises(ValueError, match="420"):
        model.predict(spectra.set_axis([400, 420], axis=1))
    steps = ColumnTransformer([("white", patrec.Whitener(), [0, 1])]).fit(spectra)
    assert steps.get_feature_names_out().tolist() == ["white__whitener0", "white__whitener1"]
    part = patrec.Gaussian().fit(pd.DataFrame(X)).marginal([1])
    assert_array_equal(part.score_samples(X[:, 1:]), part.score_samples(pd.DataFrame(X)[[1]]))


@each_estimator
def test_an_array_after_a_frame_warns_at_the_callers_line(entry):
    X, y = rows_for(entry, 60)
    table = pd.DataFrame(columns_of(X))
    model = fitted(entry, table, y)
    for twin in (model, *stored_twins(model)):
        with pytest.warns(UserWarning, match="does not have valid feature names") as caught:
            assert_allclose(outputs(twin, X), outputs(model, table), rtol=1e-9, atol=1e-9)
        assert [os.path.basename(one.filename) for one in caught] == ["promises.py"]


@pytest.mark.filterwarnings("ignore:OutlierDetector. X contains NaN")
@each_entry(lambda entry: entry.sklearn_checks and get_tags(entry.make()).input_tags.allow_nan)
def test_every_kind_of_gap_is_a_gap(entry):
    X, y = rows_for(entry, 60)
    is_gap = np.eye(*X.shape, dtype=bool)
    masked = np.ma.array(np.where(is_gap, 3, X), mask=is_gap)
    with_nan = masked.filled(np.nan)
    model = fitted(entry, with_nan, y)
    nullable = pd.DataFrame(with_nan).astype("Float64")
    for same in (
        masked,
        list(masked),
        [list(row) for row in masked],
        dict(enumerate(masked.T)),
        nullable,
        nullable.to_numpy(dtype=object),
        nullable.astype("float64[pyarrow]"),
        pd.DataFrame(with_nan).astype(pd.SparseDtype(float, np.nan)),
        pa.Table.from_pandas(nullable),
        pl.DataFrame(with_nan).fill_nan(None),
        with_nan.astype(">f8"),
    ):
        assert_allclose(outputs(model, same), outputs(model, with_nan), rtol=1e-9, atol=1e-9)
        assert_allclose(outputs(fitted(entry, same, y), same), outputs(model, with_nan), rtol=1e-7, atol=1e-7)


@each_estimator
def test_a_sparse_frame_reads_like_its_dense_form(entry):
    X, y = rows_for(entry, 60)
    table = pd.DataFrame(columns_of(np.maximum(X, 0)))
    thin = table.astype(pd.SparseDtype(float, 0))
    expected = outputs(fitted(entry, table, y), table)
    assert_allclose(outputs(fitted(entry, thin, y), thin.iloc[:, ::-1]), expected, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize(
    "model",
    [patrec.MultinomialNB(), patrec.CategoricalNB(), patrec.LinearSVC(), patrec.KNeighborsClassifier()],
    ids=repr,
)
def test_a_sparse_frame_stays_sparse(model):
    frame = pd.DataFrame.sparse.from_spmatrix(sparse.eye_array(20_000, 100, dtype=int, format="csr"))
    tracemalloc.start()
    model.fit(frame, np.arange(20_000) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < frame.size


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_of_numbers_are_not_copied(make):
    table = make({"a": np.arange(100_000.0), "b": np.arange(100_000, dtype=np.int32)})
    for name, column in zip("ab", read_numeric(table).data, strict=True):
        assert np.shares_memory(column, np.asarray(table[name]))


def identifiers(first):
    return [None, *[first, first + 1] * 10]


@pytest.mark.parametrize(
    "table",
    [
        {"id": identifiers(2**60)},
        {"id": [np.nan, *identifiers(2**60)[1:]]},
        {"id": identifiers(2**70)},
        {"id": [None, *map(Decimal, identifiers(2**60)[1:])]},
        {"id": np.ma.masked_equal([0, *identifiers(2**60)[1:]], 0)},
        {"id": np.array([0, *identifiers(2**60)[1:]], ">i8")},
        [[np.nan if one is None else one] for one in identifiers(2**60)],
        pd.DataFrame({"id": pd.array(identifiers(2**60), "Int64")}),
        pd.DataFrame({"id": pd.array(identifiers(2**63), "UInt64")}),
        pd.DataFrame({"id": pd.array(identifiers(2**60), "int64[pyarrow]")}),
        pd.DataFrame({"id": identifiers(2**60)}, dtype=object),
        pl.DataFrame({"id": identifiers(2**60)}),
        pa.table({"id": identifiers(2**60)}),
    ],
)
def test_large_identifiers_stay_apart(table):
    y = [0, *[0, 1] * 10]
    for model in (
        patrec.NaiveBayes(patrec.Categorical()),
        patrec.BayesClassifier(patrec.Categorical()),
        patrec.NetworkClassifier(),
    ):
        assert model.fit(table, y).predict(table)[1:].tolist() == y[1:]
    if not isinstance(table, list):
        net = patrec.learn_network({"id": table["id"], "y": y}, alpha=0)
        assert net.marginals({"id": net.states("id")[-1]})["y"][1] == 1


def test_large_labels_and_masks_in_a_list_of_labels():
    X, y = [[0], [1], [8], [9], [20], [21]], [-1, -1, 2**63, 2**63, 2**63 + 1, 2**63 + 1]
    assert patrec.GaussianNB().fit(X, y).predict(X).tolist() == y
    with pytest.raises(ValueError, match="y has masked values"):
        patrec.GaussianNB().fit(X, list(np.ma.masked_equal([0, 0, 1, 1, 2, 2], 2)))


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("mark", ["?", "n/a", "<0.5", "1,5", "12 kg"])
def test_a_stray_mark_among_measurements_is_named(make, mark):
    cells = [f"{value:.2f}" for value in np.random.default_rng(0).normal(size=300)]
    cells[170] = mark
    for model in (patrec.NaiveBayes(), patrec.GaussianNB(), patrec.BayesClassifier(patrec.Gaussian())):
        with pytest.raises(ValueError, match=r"'dose'.*row 170") as caught:
            model.fit(make({"dose": cells}), np.arange(300) % 2)
        assert repr(mark) in str(caught.value)


def test_a_callable_kernel_is_given_columns_in_the_order_of_the_fit():
    table, y = pd.DataFrame({"a": [0.0, 1, 9, 10], "b": [10.0, 9, 1, 0]}), [0, 0, 1, 1]
    model = patrec.SVC(kernel=rbf_kernel).fit(table, y)
    for twin in (model, pickle.loads(pickle.dumps(model))):
        assert twin.predict(table[["b", "a"]]).tolist() == y


def test_a_tree_and_a_whitener_match_names_in_every_method():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    tree, whitener = patrec.KDTree(table), patrec.Whitener().set_output(transform="pandas").fit(table)
    assert_array_equal(tree.kernel_density(table[["b", "a"]], 1), tree.kernel_density(table, 1))
    assert_allclose(whitener.inverse_transform(whitener.transform(table).iloc[:, ::-1]), table)


def test_an_interval_is_evidence_alone_and_in_a_batch():
    age = np.random.default_rng(0).uniform(18, 80, 200)
    binned = pd.DataFrame({"age": pd.qcut(age, 3), "pay": pd.qcut(age % 50, 3)})
    net, case = patrec.learn_network(binned), {"age": binned["age"].iloc[0]}
    assert_allclose(net.marginals_batch([case])["pay"][0], net.marginals(case)["pay"])


def test_arrays_and_dicts_need_neither_narwhals_nor_masks():
    program = """if True:
        import sys, numpy as np
        before = set(sys.modules)
        import patrec
        patrec.GaussianNB().fit(np.eye(4), [0, 0, 1, 1]).predict([[0, 1, 0, 0]])
        patrec.Gaussian().fit({"a": [1.0, 2.0]})
        assert not {"narwhals", "numpy.ma"} & (set(sys.modules) - before)
    """
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_list_of_rows_of_a_frame_is_matched_by_name():
    y = np.arange(60) % 2
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(60, 3)) + np.outer(y, [4, 0, -4]), columns=[400, 410, 420]
    )
    model = patrec.GaussianNB().fit(table, y)
    rows = [row for _, row in table.iloc[:, ::-1].iterrows()]
    assert_allclose(model.predict_proba(rows), model.predict_proba(table))


@pytest.mark.parametrize("make", [patrec.NaiveBayes, patrec.AutoClassifier])
def test_identifiers_too_large_for_a_float_stay_apart(make):
    y = np.arange(60) % 2
    table = pd.DataFrame({"id": 2**60 + 1 + y})
    assert make().fit(table, y).score(table, y) == 1
