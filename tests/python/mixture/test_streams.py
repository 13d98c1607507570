"""Stepwise EM, and exact EM over a source."""

import pickle
import subprocess
import sys
from functools import reduce

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from patrec import BayesClassifier, BayesianGaussianMixture, GaussianMixture, GaussianMixtureClassifier, _core
from support.mixtures import COVARIANCE_TYPES, clusters, start_at

each_type = pytest.mark.parametrize("covariance_type", COVARIANCE_TYPES)
each_estimator = pytest.mark.parametrize("estimator", [GaussianMixture, BayesianGaussianMixture])


def streamed(model, batches):
    for batch in batches:
        model.partial_fit(batch)
    return model


@each_type
@each_estimator
def test_stepwise_em_approaches_the_batch_fit(covariance_type, estimator):
    X, centres = clusters(20000)
    arguments = {"n_components": 3, "covariance_type": covariance_type, "means_init": centres}
    best = estimator(**arguments).fit(X).score(X)
    model = estimator(**arguments).partial_fit(X[:100])
    assert model.score(X) < best - 0.02
    # Spheres start on a plateau here, which batch EM too takes dozens of steps to cross.
    passes = 8 if covariance_type == "spherical" else 1
    assert streamed(model, passes * np.array_split(X[100:], 100)).score(X) > best - 0.003


@each_type
@each_estimator
def test_one_component_streams_exactly(covariance_type, estimator):
    X, _ = clusters()
    model = streamed(estimator(covariance_type=covariance_type), np.split(X, [1, 7, 8, 300]))
    assert_allclose(model.covariances_, estimator(covariance_type=covariance_type).fit(X).covariances_)


@each_estimator
def test_a_stream_can_be_stored_and_resumed(estimator):
    X, _ = clusters()
    model = estimator(n_components=3, random_state=0).partial_fit(X[:400])
    resumed = pickle.loads(pickle.dumps(model))
    assert_array_equal(resumed.partial_fit(X[400:]).means_, model.partial_fit(X[400:]).means_)


def test_a_stream_starts_from_given_parameters():
    X, centres = clusters(spread=15)
    model = GaussianMixture.from_parameters([1 / 3] * 3, centres[::-1] + 1, [1, 1, 1], "spherical")
    assert_allclose(streamed(model, np.split(X, 4)).means_, centres[::-1], atol=0.4)


def test_a_stream_refuses_choice_by_bic():
    with pytest.raises(ValueError, match="partial_fit cannot serve 'auto'"):
        GaussianMixture("auto").partial_fit(clusters()[0])


def test_a_classifier_streams():
    X = np.stack([clusters(3000, seed=seed)[0] for seed in range(2)], axis=1).reshape(-1, 3)
    y = np.tile([0, 1], 3000)
    model = GaussianMixtureClassifier(3, random_state=0)
    for rows in np.split(np.arange(len(X)), 10):
        model.partial_fit(X[rows], y[rows], classes=[0, 1])
    assert (
        np.mean(model.predict(X) == GaussianMixtureClassifier(3, random_state=0).fit(X, y).predict(X)) > 0.99
    )


class Parts:
    """A source whose answers travel as pickles, as those of a cluster do."""

    def __init__(self, X):
        self.X, self.parts = X, np.split(X, [1, 130, 133])

    def gathered(self, task, merge):
        return reduce(merge, [pickle.loads(pickle.dumps(task(part))) for part in self.parts])

    def context(self):
        return self.gathered(_core.mixture.describe, _core.mixture.merge_contexts)

    def sample(self, max_rows, random_state):
        return _core.mixture.draw_sample(self.X, max_rows, random_state)

    def pass_over(self, parameters):
        return self.gathered(
            lambda part: _core.mixture.pass_over(parameters, part), _core.mixture.merge_passes
        )


@each_type
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("gaussian_mixture", {"n_components": 3}),
        ("gaussian_mixture", {"n_components": "auto", "max_components": 3, "prior": "auto"}),
        ("bayesian_gaussian_mixture", {"n_components": 3}),
    ],
)
def test_a_source_gives_the_fit_of_its_rows_in_memory(covariance_type, kind, options):
    X, _ = clusters(n_features=5)
    state = {"kind": kind, "options": options | {"covariance_type": covariance_type}}
    whole, parted = _core.restore(state), _core.restore(state)
    whole.fit(X)
    parted.fit_source(Parts(X))
    assert_allclose(parted.covariances, whole.covariances, atol=1e-9)


def test_a_sources_own_error_comes_through():
    X, centres = clusters()
    source = Parts(X)
    source.pass_over = lambda parameters: 1 / 0
    model = _core.restore({"kind": "gaussian_mixture", "options": start_at(centres, "full")})
    with pytest.raises(ZeroDivisionError):
        model.fit_source(source)
    assert not model.is_fitted


@each_type
@each_estimator
def test_a_young_stream_is_the_fit_of_its_rows(covariance_type, estimator):
    X, _ = clusters(300, spread=5)
    weights = np.linspace(0.5, 1, 300)
    model = estimator(n_components=3, covariance_type=covariance_type, tol=1e-6, random_state=0)
    whole = clone(model).fit(X, sample_weight=weights)
    for rows in np.split(np.arange(300), [1, 2, 3, 10, 11, 150, 151]):
        assert rows[0] == 0 or "the model keeps them" in model.notes_[-1]
        model.partial_fit(X[rows], sample_weight=weights[rows])
        assert model.n_components_ == min(rows[-1] + 1, 3)
    assert_allclose(model.covariances_, whole.covariances_)
    assert model.notes_ == []
    assert X[0].tobytes() not in pickle.dumps(model)


@each_estimator
def test_a_young_stream_is_stored_without_its_rows_and_goes_on(estimator):
    X, _ = clusters(600, spread=5)
    model = estimator(n_components=3, random_state=0)
    stored = pickle.dumps(clone(model).partial_fit(X[:120]))
    assert not any(row.tobytes() in stored for row in X[:120])
    assert streamed(pickle.loads(stored), np.split(X[120:], 16)).score(X) > model.fit(X).score(X) - 0.15


@each_estimator
@pytest.mark.parametrize("seed", range(3))
def test_tiny_batches_approach_the_batch_fit(estimator, seed):
    X, _ = clusters(1500, spread=5, seed=seed)
    model = estimator(n_components=3, random_state=0)
    assert streamed(clone(model), np.split(X, 300)).score(X) > model.fit(X).score(X) - 0.15


@each_estimator
@pytest.mark.parametrize("n_rows", [1000, 40_000])
def test_a_large_batch_ends_a_young_stream_with_the_fit_of_all_rows(estimator, n_rows):
    X, _ = clusters(n_rows, spread=5)
    X[:20] += 3
    model = estimator(n_components=3, tol=1e-12 if estimator is GaussianMixture else 1e-7, random_state=0)
    stream = streamed(clone(model), [X[:20], X[20:]])
    assert stream.notes_ == []
    assert_allclose(stream.score_samples(X), model.fit(X).score_samples(X), atol=1e-3)


@pytest.mark.parametrize(
    "kept",
    [
        {"rows": np.zeros((20, 2))},
        {"rows": np.full((20, 3), np.inf)},
        {"weights": None},
        {"weights": np.ones(19)},
        {"weights": np.zeros(20)},
        {"weights": np.full(20, np.nan)},
        {"weights": np.full(20, 1e308)},
    ],
)
@each_estimator
def test_damaged_first_rows_are_refused_when_restored(estimator, kept):
    state = estimator(n_components=3).partial_fit(clusters(20)[0])._model.state()
    # Only files of format 1 hold them.
    state["fitted"]["first_rows"] = {"rows": np.zeros((20, 3)), "weights": np.ones(20)} | kept
    with pytest.raises(ValueError, match=r"(rows|weights) must"):
        _core.restore(state)


@each_estimator
@pytest.mark.parametrize("n_rows", [20, 400])
def test_a_stored_stream_without_its_context_cannot_go_on(estimator, n_rows):
    X, _ = clusters(n_rows)
    model = estimator(n_components=3, random_state=0).partial_fit(X)
    state = model._model.state()
    state["context"]["mean"] = None
    model._adopt(_core.restore(state))
    with pytest.raises(ValueError, match="context lacks"):
        model.partial_fit(X)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_a_young_stream_does_not_copy_a_large_batch():
    program = """if True:
        import re, numpy as np, patrec
        peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        X = np.random.default_rng(0).standard_normal((1_000_000, 8), dtype=np.float32)
        before = peak()
        patrec.GaussianMixture(2, tol=1e9, n_jobs=2).partial_fit(X[:10]).partial_fit(X)
        print((peak() - before) // 1024)
    """
    assert int(subprocess.check_output([sys.executable, "-c", program])) < 32


@each_estimator
def test_heavy_rows_do_not_end_a_young_stream_early(estimator):
    X, _ = clusters(300, spread=5)
    model = estimator(n_components=3, tol=1e-6, random_state=0)
    whole = clone(model).fit(X, sample_weight=np.full(300, 1000))
    for batch in np.split(X, 60):
        model.partial_fit(batch, sample_weight=np.full(5, 1000))
    assert_allclose(model.means_, whole.means_)


def test_a_first_batch_that_lacks_a_column_is_told_to_wait():
    with pytest.raises(ValueError, match=r"column 1 .* join this batch to later ones"):
        GaussianMixture(3).partial_fit([[1, np.nan, 2]])


def test_fit_ends_a_young_stream():
    X, _ = clusters()
    model = GaussianMixture(3, random_state=0).partial_fit(X[:5] + 100).fit(X)
    assert model.partial_fit(X[:50]).means_.max() < 50


@pytest.mark.parametrize("seed", range(4))
def test_components_outlive_a_fit_to_few_rows(seed):
    X, _ = clusters(1500, spread=5, seed=seed)
    model = streamed(GaussianMixture(3, random_state=0).fit(X[:10]), np.split(X[10:], 149))
    assert model.weights_.min() > 0.02
    assert model.score(X) > GaussianMixture().fit(X).score(X) + 0.3


@pytest.mark.parametrize(
    "model",
    [
        GaussianMixtureClassifier(2, random_state=0),
        BayesClassifier(BayesianGaussianMixture(2, random_state=0)),
    ],
    ids=repr,
)
def test_a_class_may_begin_with_one_row(model):
    X = np.vstack([clusters(400, n_components=2, seed=seed)[0] for seed in range(2)])
    y = np.repeat([0, 1], 400)
    stream = clone(model).partial_fit(X[:401], y[:401], classes=[0, 1])
    assert [density.n_components_ for density in stream.densities_] == [2, 1]
    stream.partial_fit(X[401:], y[401:])
    assert_allclose(stream.predict_proba(X), model.fit(X, y).predict_proba(X), atol=0.01)


def test_an_absent_class_learns_that_a_column_varies():
    X, y = clusters(600)[0], np.repeat([0, 1], 300)
    X[:300, 2] = 0
    model = GaussianMixtureClassifier(2, random_state=0)
    model.partial_fit(X[:300], y[:300], classes=[0, 1]).partial_fit(X[300:], y[300:])
    assert model.score(X, y) > 0.99


@each_type
@pytest.mark.parametrize("batch", [1, 9])
def test_a_stream_remembers_a_mixture_without_rows(covariance_type, batch):
    X, _ = clusters(2000, spread=5)
    fitted = GaussianMixture(3, covariance_type=covariance_type, random_state=0).fit(X)
    given = fitted.weights_, fitted.means_, fitted.covariances_, covariance_type
    for model in GaussianMixture.from_parameters(*given), fitted.adapt(X[:9]), fitted.marginal([0, 1, 2]):
        before = model.score(X)
        assert before - 0.1 < model.partial_fit(X[:batch]).score(X) != before


def test_a_stream_goes_on_from_a_choice_by_bic():
    X, _ = clusters(2000, spread=8)
    model = GaussianMixture("auto", covariance_type="auto", max_components=4, random_state=0).fit(X[:500])
    before = model.score(X)
    assert streamed(model, np.split(X[500:], 3)).score(X) > before
