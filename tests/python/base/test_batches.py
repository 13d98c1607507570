"""Rows that come in batches, or stay on disk."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier

import patrec
from support.data import blobs
from support.promises import each_entry, fitted, outputs, rows_for


def takes_batches(entry):
    return hasattr(entry.make(), "partial_fit") and entry.in_parts and "auto" not in repr(entry.make())


def is_closed_form(entry):
    return takes_batches(entry) and "Mixture" not in repr(entry.make())


@each_entry(is_closed_form)
def test_batches_of_any_size_equal_one_fit(entry):
    X, y = rows_for(entry)
    weights = np.random.default_rng(0).integers(1, 3, len(y))
    model = entry.make()
    classes = {"classes": [0, 1, 2]} if is_classifier(model) else {}
    for rows in np.split(np.argsort(y, kind="stable"), [30, 31, 100, 161]):
        model.partial_fit(X[rows], y[rows], sample_weight=weights[rows], **classes)
    assert_allclose(outputs(model, X), outputs(fitted(entry, X, y, weights), X), rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize(
    ("cls", "change"),
    [
        (patrec.MultinomialNB, {"alpha": 30}),
        (patrec.BernoulliNB, {"alpha": [1, 50], "fit_prior": False}),
        (patrec.CategoricalNB, {"alpha": 30, "class_prior": [0.9, 0.1]}),
        (patrec.Poisson, {"alpha": 30}),
        (patrec.Categorical, {"alpha": 30}),
        (patrec.Gaussian, {"shrinkage": 0.7}),
        (partial(patrec.GaussianClassifier, shrinkage=0.1), {"shrinkage": 0.7}),
        (patrec.GaussianNB, {"var_smoothing": 0.5}),
        (patrec.GaussianNB, {"priors": [0.9, 0.1]}),
        (patrec.LinearDiscriminantAnalysis, {"shrinkage": 0.7}),
        (patrec.QuadraticDiscriminantAnalysis, {"reg_param": 0.7}),
    ],
)
def test_a_change_of_smoothing_between_batches_applies_to_all_rows(cls, change):
    X, y = blobs()
    X = np.abs(X).round().astype(int)
    table = pd.DataFrame(X, columns=["a", "b"]).astype("category" if "Categorical" in repr(cls) else int)
    model = cls().fit(table[::2], y[::2]).set_params(**change).partial_fit(table[1::2], y[1::2])
    assert_allclose(outputs(model, table), outputs(cls(**change).fit(table, y), table), atol=1e-10)
    assert not np.allclose(outputs(model, table), outputs(cls().fit(table, y), table))


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (patrec.Gaussian(), {"covariance_type": "diag"}),
        (patrec.GaussianClassifier(), {"shared": True}),
        (patrec.GaussianClassifier(), {"shrinkage": 0.7}),
        (patrec.BernoulliNB(), {"binarize": 2.0}),
        (patrec.GaussianMixture(2), {"n_components": 3}),
        (patrec.GaussianMixtureClassifier(), {"reg_covar": 1.0}),
        (patrec.BayesClassifier(patrec.Gaussian()), {"density__shrinkage": 0.5}),
        (patrec.BayesClassifier(patrec.GaussianMixture()), {"density": patrec.Gaussian()}),
        (patrec.NaiveBayes(), {"densities": patrec.Bernoulli()}),
        (patrec.Independent([(patrec.Gaussian(), [0, 1])]), {"parts": [(patrec.Gaussian(), [1, 0])]}),
    ],
)
def test_any_other_change_between_batches_is_refused(model, change):
    X, y = blobs()
    before, expected = model.get_params(), outputs(model.fit(X, y), X)
    with pytest.raises(ValueError, match=next(iter(change))[:5] + r"\w* changed after"):
        model.set_params(**change).partial_fit(X, y)
    assert_array_equal(outputs(model, X), expected)
    model.set_params(**{name: before[name] for name in change}).partial_fit(X, y)


# A stored model lacks the rows from which a temperature was fitted.
@each_entry(lambda entry: takes_batches(entry) and "temperature" not in repr(entry.make()))
def test_a_model_that_cpp_wrote_goes_on_learning(entry):
    X, y = rows_for(entry)
    table = pd.DataFrame(X).add_prefix("x")
    model = fitted(entry, table, y)
    bare = patrec.load(io.BytesIO(patrec._core.to_bytes(model._model, None)))
    assert_array_equal(
        outputs(bare.partial_fit(table, y), table), outputs(model.partial_fit(table, y), table)
    )


def test_a_classifier_from_densities_has_no_rows_to_add_to():
    X, y = blobs()
    model = patrec.BayesClassifier.from_densities([patrec.Gaussian().fit(X[y == k]) for k in (0, 1)])
    with pytest.raises(ValueError, match="made from densities"):
        model.partial_fit(X, y)


@each_entry(lambda entry: entry.sklearn_checks)
def test_a_read_only_memory_map_fits(entry, tmp_path):
    X, y = rows_for(entry)
    np.save(tmp_path / "rows.npy", X)
    on_disk = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert_array_equal(outputs(fitted(entry, on_disk, y), on_disk), outputs(fitted(entry, X, y), X))
