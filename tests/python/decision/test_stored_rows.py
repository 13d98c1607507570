"""A parametric model's file holds no training row."""

import io
import pickle

import numpy as np
import pytest
from safetensors.numpy import load

import patrec
from decision.sources import CLASSIFIERS, Source, each


def stored_vectors(model, width):
    file = io.BytesIO()
    patrec.save(model, file)
    arrays = [np.atleast_2d(array) for array in load(file.getvalue()).values() if array.ndim <= 2]
    vectors = np.vstack([side for array in arrays for side in (array, array.T) if side.shape[1] == width])
    vectors = vectors[np.isfinite(vectors).all(axis=1)]
    return vectors[np.ptp(vectors, axis=1) > 0]


@pytest.mark.parametrize("shrinkage", [None, 0.3, 1.0])
@pytest.mark.parametrize("feed", ["fit", "partial_fit"])
def test_a_wide_discriminant_holds_no_row_in_any_scale(shrinkage, feed):
    X, y = Source(classes=2, columns=500, spread=0).draw(40)
    model = patrec.LinearDiscriminantAnalysis(shrinkage=shrinkage)
    model.fit(X, y) if feed == "fit" else model.partial_fit(X, y, classes=[0, 1])
    rows = np.r_[X, X - model.means_[y]]
    assert np.abs(np.corrcoef(rows, stored_vectors(model, 500))[:80, 80:]).max() < 0.9


@each("lda", "qda", "gaussian-nb", "distance", "student", "mixture", "naive")
@pytest.mark.parametrize("feed", ["fit", "partial_fit"])
def test_a_pickle_holds_no_whole_row(name, feed):
    (X, y), model = Source().draw(60), CLASSIFIERS[name]()
    stored = pickle.dumps(model.fit(X, y) if feed == "fit" else model.partial_fit(X, y, classes=[0, 1, 2]))
    assert not any(all(value.tobytes() in stored for value in row) for row in X)


@pytest.mark.parametrize("make", [patrec.GaussianMixture, patrec.BayesianGaussianMixture])
def test_a_young_mixture_stream_holds_no_whole_row(make):
    X = Source().draw(40)[0]
    stored = pickle.dumps(make(2, random_state=0).partial_fit(X))
    assert not any(all(value.tobytes() in stored for value in row) for row in X)
