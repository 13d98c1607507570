"""What holds for every estimator in the catalogue."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from sklearn.utils import get_tags

import patrec
from support.promises import each_entry, fitted, outputs, rows_for


@pytest.mark.parametrize(("dtype", "offset"), [(np.float64, 1e8), (np.float32, 1e4)])
@each_entry(lambda entry: entry.shift)
def test_a_large_offset_changes_nothing(entry, dtype, offset):
    X, y = rows_for(entry)
    far = X.astype(dtype) + dtype(offset)
    near = far - dtype(offset)
    actual = outputs(fitted(entry, far[:200], y[:200]), far[200:])
    expected = outputs(fitted(entry, near[:200], y[:200]), near[200:])
    assert_allclose(actual, expected, rtol=entry.tolerance, atol=entry.tolerance)


@pytest.mark.parametrize("factor", [1e-8, 1e8])
@each_entry(lambda entry: entry.units)
def test_the_unit_of_one_column_changes_nothing(entry, factor):
    X, y = rows_for(entry)
    scaled = X * np.r_[factor, np.ones(entry.columns - 1)]
    model = fitted(entry, scaled[:200], y[:200])
    jacobian = np.log(factor) if hasattr(model, "score_samples") else 0
    expected = outputs(fitted(entry, X[:200], y[:200]), X[200:])
    assert_allclose(
        outputs(model, scaled[200:]) + jacobian, expected, rtol=entry.tolerance, atol=entry.tolerance
    )


@each_entry(lambda entry: entry.data == "real" and hasattr(entry.make(), "predict_joint_log_proba"))
def test_posteriors_in_the_tails_equal_a_direct_log_sum_exp(entry):
    X, y = rows_for(entry)
    model = fitted(entry, X, y)
    far = 60 * X[:30]
    likelihood = np.column_stack([density.score_samples(far) for density in model.densities_])
    likelihood[np.isneginf(likelihood).all(axis=1)] = 0
    joint = likelihood / model.temperature_ + np.log(model.priors_)
    assert_allclose(
        model.predict_log_proba(far), joint - logsumexp(joint, axis=1, keepdims=True), rtol=1e-8, atol=1e-8
    )


@each_entry(lambda entry: entry.weights)
def test_integer_weights_repeat_rows_and_zero_drops_them(entry):
    X, y = rows_for(entry)
    weights = np.random.default_rng(1).integers(0, 4, size=len(y))
    queries, _ = rows_for(entry, 30, seed=2)

    def make():
        return entry.make_for_weights(X, y) if entry.make_for_weights else entry.make()

    weighted = fitted(entry, X, y, weights, make())
    repeated = fitted(entry, X.repeat(weights, axis=0), y.repeat(weights), None, make())
    assert_allclose(
        outputs(weighted, queries), outputs(repeated, queries), rtol=entry.tolerance, atol=entry.tolerance
    )


@pytest.mark.parametrize("fault", ["constant", "constant in one class", "collinear", "wide"])
@each_entry(lambda entry: entry.degenerate and entry.data == "real" and entry.columns > 1)
def test_degenerate_data_fits(entry, fault):
    X, y = rows_for(entry)
    if fault == "constant":
        X[:, 1] = 0.1
    elif fault == "constant in one class":
        X[y == 0, 1] = 0.1
    elif fault == "collinear":
        X[:, 1] = 2 * X[:, 0] - X[:, 2]
    else:
        X, y = (
            np.random.default_rng(3).normal(size=(30, 40)) + 2 * (np.arange(30) % 3)[:, None],
            np.arange(30) % 3,
        )
    model = fitted(entry, X, y)
    assert np.isfinite(outputs(model, X)).all()
    if hasattr(model, "classes_"):
        assert model.score(X, y) > 0.7


@each_entry()
def test_any_number_of_threads_gives_the_same_bits(entry):
    X, y = rows_for(entry, 3000 if entry.keeps_rows else 30_000)
    one, three = (fitted(entry, X, y, None, entry.make().set_params(n_jobs=n_jobs)) for n_jobs in (1, 3))
    assert_array_equal(outputs(one, X), outputs(three, X))


@each_entry()
def test_one_model_serves_many_threads(entry):
    X, y = rows_for(entry)
    model = fitted(entry, X, y)
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: outputs(model, X), range(16)))
    for result in results:
        assert_array_equal(result, outputs(model, X))


@each_entry()
def test_layout_and_type_do_not_matter(entry):
    X, y = rows_for(entry)
    X = np.round(X * 8) if entry.data == "real" else X
    expected = outputs(fitted(entry, X, y), X)
    read_only = X.copy()
    read_only.flags.writeable = False
    names = [f"x{j}" for j in range(entry.columns)]
    for same in (
        np.asfortranarray(X),
        X.repeat(2, axis=0).repeat(2, axis=1)[::2, ::2],
        X[::-1].copy()[::-1],
        X.astype(np.float32),
        read_only,
        pd.DataFrame(X, columns=names),
    ):
        assert_allclose(outputs(fitted(entry, same, y), same), expected, rtol=1e-9, atol=1e-9)
    assert_allclose(outputs(fitted(entry, X, y), X.astype(np.int16)), expected, rtol=1e-9, atol=1e-9)
    assert_allclose(outputs(fitted(entry, X, y), X[5:6]), expected[5:6], rtol=1e-9, atol=1e-9)


@each_entry()
def test_a_polars_frame_reads_as_an_array(entry):
    polars = pytest.importorskip("polars")  # Free-threaded Python has none.
    X, y = rows_for(entry)
    X = np.round(X * 8) if entry.data == "real" else X
    frame = polars.DataFrame(X, schema=[f"x{j}" for j in range(entry.columns)])
    assert_allclose(
        outputs(fitted(entry, frame, y), frame), outputs(fitted(entry, X, y), X), rtol=1e-9, atol=1e-9
    )


@each_entry()
def test_pickles_and_copies_give_the_same_bits(entry):
    X, y = rows_for(entry)
    model = fitted(entry, X, y)
    for twin in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model)):
        assert_array_equal(outputs(twin, X), outputs(model, X))
        assert twin.notes_ == model.notes_


@each_entry(lambda entry: entry.sklearn_checks)
def test_a_change_to_a_fitted_attribute_is_never_silently_lost(entry):
    model = fitted(entry, *rows_for(entry))
    for name in dir(model):
        if name.endswith("_") and isinstance(getattr(type(model), name, None), property):
            value = getattr(model, name, None)
            assert not (isinstance(value, np.ndarray) and value.flags.writeable), name
            with pytest.raises(AttributeError):
                setattr(model, name, value)


@each_entry(lambda entry: entry.columns > 1)
def test_frame_columns_are_matched_by_name(entry):
    X, y = rows_for(entry)
    table = pd.DataFrame(X, columns=[f"x{j}" for j in range(entry.columns)])
    model = fitted(entry, table, y)
    assert model.feature_names_in_.tolist() == list(table.columns)
    assert_allclose(outputs(model, table.iloc[:, ::-1]), outputs(model, table), rtol=1e-12, atol=1e-12)
    with pytest.raises(ValueError, match="x1"):
        outputs(model, table.rename(columns={"x1": "other"}))


@each_entry(lambda entry: entry.columns > 1 and hasattr(type(entry.make()), "densities_"))
def test_the_densities_of_a_model_match_columns_by_name_too(entry):
    X, y = rows_for(entry)
    table = pd.DataFrame(X).add_prefix("x")
    model = fitted(entry, table, y)
    if not hasattr(model, "densities_"):
        pytest.skip("a network whose class has parents has no class densities")
    for density in model.densities_:
        own = table[getattr(density, "feature_names_in_", table.columns)]
        assert_array_equal(density.score_samples(own.iloc[:, ::-1]), density.score_samples(own))


@each_entry()
def test_bad_input_is_named_and_leaves_the_model_intact(entry):
    X, y = rows_for(entry)
    with pytest.raises(patrec.NotFittedError):
        outputs(entry.make(), X)
    model = fitted(entry, X, y)
    expected = outputs(model, X)
    last = entry.columns - 1
    for value in [np.inf] if get_tags(model).input_tags.allow_nan else [np.inf, np.nan]:
        bad = X.copy()
        bad[137, last] = value
        place = rf"(?s)(?=.*row 137)(?=.*column {last})"
        with pytest.raises(ValueError, match=place):
            fitted(entry, bad, y, None, model)
        if np.isinf(value) or not entry.scores_gaps:
            with pytest.raises(ValueError, match=place):
                outputs(model, bad)
    with pytest.raises(ValueError, match=f"{entry.columns + 1} (features|columns)"):
        outputs(model, np.c_[X, X[:, 0]])
    with pytest.raises(ValueError, match=r"sample_weight.*row 7"):
        fitted(entry, X, y, np.where(np.arange(len(y)) == 7, -1.0, 1.0), model)
    assert_array_equal(outputs(model, X), expected)
