"""Float32 rows may be scored in float32, but their posteriors stay within 1e-4 of those in float64."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import patrec

MODELS = {
    "lda": patrec.LinearDiscriminantAnalysis,
    "qda": lambda: patrec.QuadraticDiscriminantAnalysis(shrinkage=0.1),
    "naive": patrec.GaussianNB,
    "nearest mean": patrec.MinimumDistanceClassifier,
    "auto": lambda: patrec.GaussianClassifier("auto"),
    "diagonal mixture": lambda: patrec.GaussianMixture(12, covariance_type="diag", random_state=0),
    "full mixture": lambda: patrec.GaussianMixture(2, random_state=0),
}
DISTORTIONS = {
    "plain": lambda X, rng: X,
    "offset": lambda X, rng: X + 1e4,
    "units": lambda X, rng: X * 10.0 ** rng.uniform(-6, 6, X.shape[1]),
    "tiny": lambda X, rng: X * 1e-30,
    "huge": lambda X, rng: X * 1e30,
    "correlated": lambda X, rng: X + 300 * rng.normal(size=(len(X), 1)),
    "norms": lambda X, rng: X * 10.0 ** rng.uniform(-1, 2, (len(X), 1)),
    "two groups": lambda X, rng: X + 1e3 * (np.arange(len(X)) % 2)[:, None],
}


def embeddings(distortion="plain", n_columns=70):
    rng = np.random.default_rng(0)
    y = np.arange(1200) % 12
    X = 0.2 * rng.normal(size=(12, n_columns))[y] + rng.normal(size=(len(y), n_columns))
    return DISTORTIONS[distortion](X, rng).astype(np.float32), y


@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize("name", MODELS)
def test_posteriors_are_those_of_float64(name, distortion):
    X, y = embeddings(distortion)
    model = MODELS[name]().fit(X[:900], y[:900])
    new = X[900:].copy()
    new[0] *= 50
    new[1] = (new[2] + new[3]) / 2
    assert_allclose(model.predict_proba(new), model.predict_proba(new.astype(float)), rtol=0, atol=1e-4)
    assert_array_equal(model.predict(new), model.predict(new.astype(float)))
    if hasattr(model, "decide"):
        rounded, exact = model.decide(new), model.decide(new.astype(float))
        assert_allclose(rounded.posterior, exact.posterior, rtol=0, atol=1e-4)
        assert_allclose(rounded.typicality, exact.typicality, rtol=0, atol=0.02)


@pytest.mark.parametrize("name", MODELS)
def test_a_row_scores_the_same_in_any_company(name):
    X, y = embeddings()
    model = MODELS[name]().fit(X, y)
    alone = np.vstack([model.predict_proba(X[row : row + 1]) for row in range(20)])
    X[30] *= 1e6
    assert_array_equal(model.predict_proba(X)[:20], alone)
    assert_array_equal(model.predict_proba(np.asfortranarray(X))[:20], alone)


@pytest.mark.parametrize("name", ["lda", "qda", "diagonal mixture"])
def test_gaps_and_bad_cells_are_still_seen(name):
    X, y = embeddings()
    model = MODELS[name]().fit(X, y)
    X[5, 7] = np.nan
    assert_allclose(model.predict_proba(X[:9]), model.predict_proba(X[:9].astype(float)), rtol=0, atol=1e-4)
    X[6, 8] = np.inf
    with pytest.raises(ValueError, match="row 6"):
        model.predict_proba(X[:9])


@pytest.mark.filterwarnings("ignore:.*not converge")
@pytest.mark.parametrize("covariance_type", ["diag", "spherical", "full"])
@pytest.mark.parametrize(("tol", "tolerance"), [(0, 1e-4), (1e-9, 1e-10)])
def test_em_follows_the_steps_of_float64(covariance_type, tol, tolerance):
    X, _ = embeddings("offset", 40)
    model = patrec.GaussianMixture(3, covariance_type=covariance_type, means_init=X[:3], max_iter=5, tol=tol)
    assert_allclose(model.fit(X).means_, model.fit(X.astype(float)).means_, rtol=0, atol=tolerance)


@pytest.mark.parametrize("distortion", DISTORTIONS)
def test_whitening_is_that_of_float64(distortion):
    X, _ = embeddings(distortion)
    model = patrec.Whitener(n_components=8).fit(X)
    whitened = model.transform(X)
    assert_allclose(whitened, model.transform(X.astype(float)), rtol=0, atol=1e-4)
    exact = patrec.Whitener(n_components=8).fit_transform(X.astype(float))
    assert_allclose(whitened, exact, rtol=0, atol=1e-3)


@pytest.mark.parametrize("distortion", DISTORTIONS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_best_of_many_classes_is_that_of_the_discriminants(distortion, dtype):
    rng = np.random.default_rng(0)
    y = np.arange(3000) % 150
    X = 0.4 * rng.normal(size=(150, 67))[y] + rng.normal(size=(len(y), 67))
    X = DISTORTIONS[distortion](X, rng).astype(dtype)
    priors = rng.dirichlet(np.ones(150)) * (np.arange(150) != 7)
    model = patrec.LinearDiscriminantAnalysis(priors=priors / priors.sum()).fit(X[:2000], y[:2000])
    new = X[2000:]
    new[0], new[1], new[500, 3] = 0, 1e4 * new[1], np.nan
    assert_array_equal(model.predict(new), model.predict_joint_log_proba(new).argmax(axis=1))
