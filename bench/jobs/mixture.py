"""EM for Gaussian mixtures: fixed steps from one start, each library's defaults, and variational Bayes."""

import ctypes
import functools
import os
import subprocess
import tempfile
import warnings
from pathlib import Path

import numpy as np

import patrec
from datasets import clusters, data_path
from harness import Peer, Row, UnavailableError, job

STEPS = 20
SEEDS = range(4)


def fitted(estimator, X, repeats=1, **arguments):
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*not converge")
        for _ in range(repeats):
            estimator.fit(X, **arguments)
    return estimator


def same_means(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


@functools.cache
def armadillo_em():
    source = Path(__file__).parents[1] / "peers" / "armadillo_em.cpp"
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, "armadillo_em.so")
        flags = ["-O3", "-march=native", "-fopenmp", "-DARMA_NO_DEBUG", "-shared", "-fPIC"]
        try:
            command = [os.environ.get("CXX", "c++"), *flags, source, "-o", library, "-larmadillo"]
            subprocess.run(command, check=True, capture_output=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise UnavailableError("needs a C++ compiler and Armadillo") from error
        function = ctypes.CDLL(str(library)).armadillo_em
    doubles = np.ctypeslib.ndpointer(np.float64, flags="C")
    function.argtypes = [doubles, *[ctypes.c_uint64] * 4, *[doubles] * 3]
    function.restype = ctypes.c_bool
    return function


def em_row(n_rows, d, k, covariance_type, target, armadillo_target=None, repeats=1):
    """The clusters overlap: where they lie apart, patrec skips more of the M step."""
    X, _ = clusters(n_rows, d, k, spread=3 if d == 2 else 1)
    unit = np.tile(np.eye(d), (k, 1, 1)) if covariance_type == "full" else np.ones((k, d))
    weights = np.full(k, 1 / k)
    arguments = {
        "n_components": k,
        "covariance_type": covariance_type,
        "weights_init": weights,
        "means_init": X[:k],
        "precisions_init": unit,
        "max_iter": STEPS,
        "tol": 0,
        "reg_covar": 0,
    }

    def run(estimator):
        return fitted(estimator(**arguments), X, repeats).means_

    def scikit_learn():
        from sklearn.mixture import GaussianMixture

        return lambda: run(GaussianMixture)

    def armadillo():
        em = armadillo_em()

        def call():
            means = X[:k].copy()
            if not em(X, n_rows, d, k, STEPS, weights.copy(), means, unit.copy()):
                raise RuntimeError("Armadillo's fit failed")
            return means

        return call

    peers = [Peer("scikit-learn", scikit_learn, target)]
    if armadillo_target:
        peers.append(Peer("Armadillo", armadillo, armadillo_target))
    pair_flops = 2 * d * (d + 4) if covariance_type == "full" else 8 * d
    return Row(
        f"EM, {STEPS} steps, {n_rows:,} x {d}, {k} {covariance_type}",
        lambda: run(patrec.GaussianMixture),
        peers,
        same_means,
        flops=STEPS * n_rows * k * pair_flops * repeats,
        calls=repeats,
    )


@job("em-full")
def full():
    yield em_row(200_000, 8, 16, "full", 20, armadillo_target=12)


@job("em-wide")
def wide():
    yield em_row(100_000, 32, 32, "full", 7)


@job("em-diagonal")
def diagonal():
    yield em_row(200_000, 39, 128, "diag", 5)


@job("em-narrow")
def narrow():
    yield em_row(1_000_000, 2, 8, "full", 40, armadillo_target=12)


@job("em-small")
def small():
    yield em_row(500, 2, 3, "full", 50, repeats=20)


def defaults_row(name, k):
    import pandas as pd

    X = pd.read_csv(data_path("tables", f"{name}.train.csv.gz")).drop(columns="label").to_numpy(dtype=float)
    X = np.ascontiguousarray(X)
    # The values are whole numbers, so a component that shrinks onto one would score as high as it likes.
    unrounded = X + np.random.default_rng(0).uniform(-0.5, 0.5, X.shape)
    peer_score = []

    def run(estimator):
        return [estimator(k, random_state=seed).fit(X) for seed in SEEDS]

    def mean_score(models):
        return np.mean([model.score(unrounded) for model in models])

    def scikit_learn():
        from sklearn.mixture import GaussianMixture

        return lambda: run(GaussianMixture)

    def is_higher(ours, theirs):
        peer_score.append(f" against {mean_score(theirs):.3f}")
        np.testing.assert_array_less(mean_score(theirs), mean_score(ours))

    return Row(
        f"Mixture with defaults, {name}, {k} full",
        lambda: run(patrec.GaussianMixture),
        [Peer("scikit-learn", scikit_learn, 1.5)],
        is_higher,
        calls=len(SEEDS),
        once=True,
        remark=lambda models: (
            f"mean log-likelihood of the unrounded rows {mean_score(models):.3f}{''.join(peer_score)}"
        ),
    )


@job("em-defaults")
def defaults():
    yield defaults_row("letter", 10)
    yield defaults_row("letter", 26)
    yield defaults_row("satimage", 6)


@job("em-variational")
def variational():
    X, _ = clusters(200_000, 8, 16)
    arguments = {"n_components": 16, "init_params": "kmeans", "max_iter": STEPS, "tol": 0, "reg_covar": 1e-6}

    def scikit_learn():
        from sklearn.metrics import pairwise_distances_argmin
        from sklearn.mixture import BayesianGaussianMixture

        class Started(BayesianGaussianMixture):
            def _initialize_parameters(self, X, *_, **__):
                self._initialize(X, np.eye(16)[pairwise_distances_argmin(X, X[:16])])

        return lambda: fitted(Started(**arguments), X).means_

    yield Row(
        f"Variational mixture, {STEPS} steps, 200,000 x 8, 16 full",
        lambda: fitted(patrec.BayesianGaussianMixture(**arguments, means_init=X[:16]), X).means_,
        [Peer("scikit-learn", scikit_learn, 10)],
        same_means,
    )
