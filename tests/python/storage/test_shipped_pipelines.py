"""One file gives the same decisions in Python, C++ and C."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

import patrec
from support.data import data_path, frame
from support.native import needs_native_build, run_native

pytestmark = needs_native_build


def check_c(folder, cell_type, cells, expected, tolerance=1e-9):
    """Returns the allocations of the rows that came one at a time."""
    (folder / "cells").write_bytes(cells)
    report = json.loads(
        run_native("patrec_c_rows", folder / "model", cell_type, folder / "cells", folder / "out")
    )
    for records in np.fromfile(folder / "out").reshape(2, len(expected.label), -1):
        number, rejected, novel, risk, typicality = records[:, :5].T
        assert_array_equal(expected.classes[number.astype(int)], expected.label)
        assert_array_equal(rejected, expected.rejected)
        assert_array_equal(novel, expected.novel)
        assert_allclose(risk, expected.risk, rtol=0, atol=tolerance)
        assert_allclose(typicality, expected.typicality, rtol=0, atol=tolerance)
        assert_allclose(records[:, 5:], expected.posterior, rtol=0, atol=tolerance)
    assert 0 < expected.novel.sum() < expected.rejected.sum() < len(expected.label)
    assert report["allocations_before"] > 0
    return report["allocations"]


def check_cpp(folder, rows, expected):
    rows.astype(float).tofile(folder / "rows")
    report = json.loads(run_native("patrec_one_row", folder / "model", folder / "rows"))
    assert_array_equal(expected.classes[report["labels"]], expected.label)
    assert_array_equal(report["rejected"], expected.rejected)


def glosses():
    arrays = np.load(data_path("tables", "glosses.npz"))
    return arrays["X"].astype(float), arrays["label"]


@pytest.mark.parametrize("load", [lambda: load_digits(return_X_y=True), glosses], ids=["digits", "glosses"])
def test_a_pipeline_from_scikit_learn_decides_as_its_parts_did(load, tmp_path):
    X, y = load()
    is_training = (np.arange(len(y)) % 2 == 0) & (y != y[0])
    n_classes, rows = len(set(y)) - 1, X[1::2]
    loss = (1 - np.eye(n_classes)) * np.linspace(1, 3, n_classes)[:, None]
    rule = {"loss": loss, "reject_cost": 0.5, "reject_novelty": 0.05}
    fitted = make_pipeline(Normalizer(), StandardScaler(), PCA(40), patrec.LinearDiscriminantAnalysis())
    fitted.fit(X[is_training], y[is_training])
    expected = fitted[-1].decide(fitted[:-1].transform(rows), **rule)
    patrec.save(patrec.Pipeline.from_sklearn(fitted, **rule), tmp_path / "model")

    loaded = patrec.load(tmp_path / "model").decide(rows)
    for name in ("label", "rejected", "novel"):
        assert_array_equal(getattr(loaded, name), getattr(expected, name))
    check_cpp(tmp_path, rows, expected)
    assert check_c(tmp_path, "double", rows.tobytes(), expected) == 0
    assert check_c(tmp_path, "float", rows.astype(np.float32).tobytes(), expected) == 0


def loans():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    table = pd.DataFrame(
        {
            "income": rng.lognormal(y, 1),
            "home": np.where(rng.random(600) < 0.3 + 0.4 * y, "owner", "rent"),
            "age": rng.normal(40 + 5 * y, 8),
        }
    )
    return table.mask(rng.random(table.shape) < 0.1), y


def credit():
    table = frame("credit")
    return table.drop(columns="label"), table["label"].to_numpy()


@pytest.mark.parametrize(
    ("load", "last"),
    [(loans, patrec.AutoClassifier), (loans, patrec.NetworkClassifier), (credit, patrec.NaiveBayes)],
)
def test_a_table_of_text_and_gaps_is_decided_alike(load, last, tmp_path):
    table, y = load()
    steps = [patrec.RankTransformer(), patrec.Standardizer(), last()]
    model = patrec.Pipeline(steps, loss=[[0, 3], [1, 0]], reject_cost=0.5, reject_novelty=0.05)
    model.fit(table[::2], y[::2])
    rows = table[1::2].copy()
    rows.loc[rows.index[:3], rows.select_dtypes(exclude="number").columns[0]] = "houseboat"
    assert rows.isna().any(axis=None)
    expected = model.decide(rows)
    patrec.save(model, tmp_path / "model")

    texts = ["" if pd.isna(cell) else str(cell) for cell in rows.to_numpy().ravel()]
    check_c(tmp_path, "text", "".join(f"{text}\0" for text in texts).encode(), expected, tolerance=0)
    check_cpp(tmp_path, np.column_stack(model._fitted.reader.read(rows).data), expected)
