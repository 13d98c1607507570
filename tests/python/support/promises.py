"""Fits and queries any catalogue entry in one way."""

import io
import pickle

import numpy as np
import pytest

import patrec
from catalogue import entries


def each_entry(applies=lambda entry: True, with_storage_only=False):
    return pytest.mark.parametrize(
        "entry",
        [entry for entry in entries(with_storage_only) if applies(entry)],
        ids=lambda entry: entry.name,
    )


def rows_for(entry, n_rows=240, seed=0):
    """Three overlapping classes, in the kind of values that the entry takes."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % 3)
    centres = 2.0 * ((np.arange(3)[:, None] + np.arange(entry.columns)) % 3)
    if entry.data == "real":
        mixing = np.eye(entry.columns) + 0.4 * np.eye(entry.columns, k=1)
        return centres[y] + rng.normal(size=(n_rows, entry.columns)) @ mixing, y
    trials = {"counts": 4, "binary": 1}[entry.data]
    return rng.binomial(trials, 0.25 + centres[y] / 8).astype(float), y


def fitted(entry, X, y, sample_weight=None, estimator=None):
    estimator = entry.make() if estimator is None else estimator
    if entry.storage_only:
        return estimator.fit(X)
    return estimator.fit(X, y) if sample_weight is None else estimator.fit(X, y, sample_weight=sample_weight)


def outputs(model, X):
    """The model's most informative numbers for each row."""
    for method in ("predict_proba", "score_samples", "decision_function", "transform"):
        is_responsibility = method == "predict_proba" and hasattr(model, "score_samples")
        if hasattr(model, method) and not is_responsibility:
            return getattr(model, method)(X)
    return (model.query if hasattr(model, "query") else model.kneighbors)(X)[0]


def stored_twins(model):
    """The model as it comes back from a file, and from a pickle."""
    file = io.BytesIO()
    patrec.save(model, file)
    return patrec.load(io.BytesIO(file.getvalue())), pickle.loads(pickle.dumps(model))
