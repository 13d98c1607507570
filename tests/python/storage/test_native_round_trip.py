"""Models cross between Python and a C++ program that holds no Python."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

import patrec
from catalogue import entries
from support.native import needs_native_build, run_native
from support.promises import each_entry, fitted, outputs, rows_for

pytestmark = needs_native_build


@each_entry(with_storage_only=True)
def test_python_and_native_programs_share_models(entry, tmp_path):
    X, y = rows_for(entry)
    model = fitted(entry, X, y)
    patrec.save(model, tmp_path / "python.patrec")
    np.c_[X, y].tofile(tmp_path / "rows.f64")
    run_native("patrec_round_trip", tmp_path)
    assert_array_equal(np.fromfile(tmp_path / "python.f64"), outputs(model, X).ravel())

    native = patrec.load(tmp_path / "native.patrec")
    assert_array_equal(outputs(native, X).ravel(), np.fromfile(tmp_path / "native.f64"))
    # Its options became constructor arguments that give the same fit.
    half = len(X) // 2
    assert_array_equal(outputs(fitted(entry, X[:half], y[:half], None, clone(native)), X), outputs(native, X))


each_classifier = pytest.mark.parametrize(
    "entry", [entry for entry in entries() if is_classifier(entry.make())], ids=lambda entry: entry.name
)


def decide_natively(model, X, folder, *terms):
    patrec.save(model, folder / "model.patrec")
    X.tofile(folder / "rows.f64")
    report = json.loads(run_native("patrec_one_row", folder / "model.patrec", folder / "rows.f64", *terms))
    assert report["allocations_before"] > 0
    assert report["allocations"] == 0
    return model.classes_[report["labels"]]


@each_classifier
def test_one_row_is_decided_natively_without_allocating(entry, tmp_path):
    X, y = rows_for(entry)
    model = fitted(entry, X, y)
    assert_array_equal(decide_natively(model, X, tmp_path), model.decide(X).label)


@each_classifier
def test_one_row_gets_the_novelty_candidates_and_action_that_python_gives(entry, tmp_path):
    model = fitted(entry, *rows_for(entry))
    X, _ = rows_for(entry, 120, seed=1)
    if entry.data == "real":
        X[:10] *= 4
    loss = np.array([[0, 3, 2, 0.6], [1.1, 0, 4, 0.6], [5, 1.3, 0, 0.6]])
    loss.tofile(tmp_path / "loss.f64")
    decide_natively(model, X, tmp_path, tmp_path / "loss.f64", "0.2", "0.9", tmp_path / "out.f64")
    records = np.fromfile(tmp_path / "out.f64").reshape(len(X), -1)
    action, rejected, novel, risk, typicality, log_density = records[:, :6].T

    saved = patrec.load(tmp_path / "model.patrec")
    expected = saved.decide(X, loss=loss, actions=[0, 1, 2, 3], reject_novelty=0.2, coverage=0.9)
    assert_array_equal(action, expected.label)
    assert_array_equal(rejected, expected.rejected)
    assert_array_equal(novel, expected.novel)
    assert_array_equal(records[:, 9:], expected.candidates)
    assert_allclose(records[:, 6:9], expected.posterior, rtol=0, atol=1e-12)
    assert_allclose(risk, expected.risk, rtol=0, atol=1e-12)
    assert_allclose(typicality, expected.typicality, rtol=0, atol=1e-12)
    assert_allclose(log_density, np.nan if expected.log_density is None else expected.log_density, rtol=1e-12)
    assert len(set(action)) > 1
    assert entry.data != "real" or 0 < novel.sum() < len(X)
