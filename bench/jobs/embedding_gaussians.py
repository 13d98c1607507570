"""Discriminants, mixtures and whitening on float32 embeddings."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import patrec
from datasets import clusters
from harness import Peer, Row, Timed, UnavailableError, job
from jobs.embedding_search import Call, glosses, unit
from jobs.gaussian import scikit_learn
from jobs.mixture import fitted

# scikit-learn works in float32 throughout, and so errs by more than patrec may.
near_posteriors = partial(np.testing.assert_allclose, rtol=0, atol=5e-3)


def synthetic(n_rows: int, n_columns: int, n_classes: int, spread: float) -> tuple[np.ndarray, np.ndarray]:
    rows, labels = clusters(n_rows, n_columns, n_classes, spread)
    return unit(rows), labels


def mixed_glosses(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row is a gloss plus half of another: the real covariance, at a size that the table lacks."""
    X, y = glosses()
    first, second = np.random.default_rng(0).integers(len(X), size=(2, n_rows))
    return unit(X[first] + X[second] / 2), y[first]


def mostly_same_labels(ours: Any, theirs: Any) -> None:
    assert np.mean(ours == theirs) > 0.999


def lda_rows(title: str, X: np.ndarray, y: np.ndarray, n_queries: int) -> Iterator[Row]:
    queries, X, y = X[:n_queries], X[n_queries:], y[n_queries:]
    ours, theirs = patrec.LinearDiscriminantAnalysis(), scikit_learn("LinearDiscriminantAnalysis")
    yield Row(
        f"{title}: fit",
        partial(ours.fit, X, y),
        [Peer("scikit-learn", lambda: partial(theirs.fit, X, y), 6)],
        lambda a, b: mostly_same_labels(a.predict(queries[:2000]), b.predict(queries[:2000])),
        flops=X.size * X.shape[1],
    )
    title, flops = f"{title}, {n_queries // 1000}k queries", 2 * queries.size * len(ours.classes_)

    def peer(method: str) -> list[Peer]:
        return [Peer(f"scikit-learn's {method}", lambda: partial(getattr(theirs, method), queries), 2)]

    yield Row(f"{title}: predict", partial(ours.predict, queries), peer("predict"), mostly_same_labels, flops)
    yield Row(
        f"{title}: predict_proba",
        partial(ours.predict_proba, queries),
        peer("predict_proba"),
        near_posteriors,
        flops,
    )
    yield Row(f"{title}: the first decide, which calibrates", partial(ours.decide, queries[:1]), once=True)
    yield Row(
        f"{title}: decide",
        lambda: ours.decide(queries).posterior,
        peer("predict_proba"),
        # Calibration moves some labels.
        lambda a, b: np.testing.assert_array_less(0.9, np.mean(a.argmax(axis=1) == b.argmax(axis=1))),
        flops,
    )


@job("lda-float32")
def lda() -> Iterator[Row]:
    return lda_rows("LDA, float32, 60k x 768, 1,000 classes", *synthetic(80_000, 768, 1000, 0.2), 20_000)


@job("lda-glosses")
def lda_on_glosses() -> Iterator[Row]:
    return lda_rows("LDA, 20k mixed glosses, 20 classes", *mixed_glosses(60_000), 40_000)


def qda_row(title: str, X: np.ndarray, y: np.ndarray) -> Row:
    ours = patrec.QuadraticDiscriminantAnalysis(reg_param=1e-3).fit(X, y)

    def theirs() -> Call:
        return partial(
            scikit_learn("QuadraticDiscriminantAnalysis", reg_param=1e-3).fit(X, y).predict_proba, X
        )

    peers = [Peer("scikit-learn", theirs, 4)]
    return Row(
        f"{title}: posteriors",
        partial(ours.predict_proba, X),
        peers,
        near_posteriors,
        X.size * X.shape[1] * len(ours.classes_),
    )


@job("qda-float32")
def qda() -> Iterator[Row]:
    yield qda_row("QDA, float32, 40k x 256, 10 classes", *synthetic(40_000, 256, 10, 0.2))
    yield qda_row("QDA, 20k mixed glosses, 20 classes", *mixed_glosses(20_000))


def em_row(title: str, X: np.ndarray) -> Row:
    count, steps = 512, 5
    arguments = {
        "n_components": count,
        "covariance_type": "diag",
        "weights_init": np.full(count, 1 / count),
        "means_init": X[:count],
        "precisions_init": np.tile(1 / (X.var(axis=0) + 1e-4), (count, 1)),
        "max_iter": steps,
        "tol": 0,
        "reg_covar": 1e-4,
    }

    def run(estimator: Any, **more: Any) -> float:
        return fitted(estimator(**arguments, **more), X).lower_bound_

    def theirs() -> Call:
        return partial(run, import_module("sklearn.mixture").GaussianMixture, init_params="random_from_data")

    return Row(
        f"EM, {steps} steps, {title}, 512 diag",
        partial(run, patrec.GaussianMixture),
        [Peer("scikit-learn", theirs, 10)],
        partial(np.testing.assert_allclose, rtol=1e-4),
        4 * steps * count * X.size,
    )


@job("em-float32")
def em() -> Iterator[Row]:
    yield em_row("float32, 50k x 64", synthetic(50_000, 64, 512, 1)[0])
    yield em_row("20k mixed glosses", mixed_glosses(20_000)[0])


def whitener_rows(title: str, X: np.ndarray) -> Iterator[Row]:
    ours = patrec.Whitener(n_components=128)
    theirs = import_module("sklearn.decomposition").PCA(128, whiten=True)

    def same_lengths(a: np.ndarray, b: np.ndarray) -> None:
        np.testing.assert_allclose(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1), rtol=1e-2)

    yield Row(
        f"{title}: fit",
        partial(ours.fit, X),
        [Peer("scikit-learn's PCA", lambda: partial(theirs.fit, X), 1.2)],
        lambda a, b: same_lengths(a.transform(X[:100]), b.transform(X[:100])),
        X.size * X.shape[1],
    )
    peers = [Peer("scikit-learn's PCA", lambda: partial(theirs.transform, X), 1.2)]
    yield Row(f"{title}: transform", partial(ours.transform, X), peers, same_lengths, 2 * 128 * X.size)


@job("whitener-float32")
def whitener() -> Iterator[Row]:
    yield from whitener_rows("Whitener, float32, 50k x 768 to 128", synthetic(50_000, 768, 128, 0.5)[0])
    yield from whitener_rows("Whitener, 50k mixed glosses to 128", mixed_glosses(50_000)[0])


def few_shot_row(title: str, X: np.ndarray, y: np.ndarray) -> Row:
    shots = np.concatenate([np.flatnonzero(y == label)[:5] for label in np.unique(y)])

    def fit() -> Any:
        model = patrec.GaussianClassifier("auto").fit(X[shots], y[shots])
        model.decide(X[:1])
        return model

    def remark(model: Any) -> str:
        accuracy = model.score(np.delete(X, shots, axis=0), np.delete(y, shots))
        return f"stored in {len(pickle.dumps(model)) / 1e6:.2f} MB; accuracy {accuracy:.3f}"

    return Row(f'GaussianClassifier("auto"), {title}, 20 classes: fit and calibrate', fit, remark=remark)


@job("few-shot")
def few_shot() -> Iterator[Row]:
    yield few_shot_row("100 x 384", *synthetic(1000, 384, 20, 0.3))
    yield few_shot_row("100 glosses", *glosses())


@job("avx512")
def wider_kernels() -> Iterator[Row]:
    if patrec.build_info()["instruction_set"] != "avx512":
        raise UnavailableError("needs AVX-512")

    def on(instruction_set: str, work: str) -> Timed:
        """The kernels are chosen once in a process."""
        program = (
            "import timeit, patrec, datasets; X, y = datasets.clusters(100_000, 32, 32);"
            "qda = patrec.QuadraticDiscriminantAnalysis().fit(X, y);"
            "em = patrec.GaussianMixture(32, means_init=X[:32], max_iter=5, tol=0, random_state=0);"
            f"print(min(timeit.repeat(lambda: {work}, number=1, repeat=2)), {work})"
        )
        printed = subprocess.check_output(
            [sys.executable, "-Wignore", "-c", program],
            env={**os.environ, "PATREC_ISA": instruction_set},
            cwd=Path(__file__).parents[1],
        )
        return Timed(*map(float, printed.split()))

    for title, work in (
        ("QDA 100k x 32, 32 classes: predict", "qda.predict(X).mean()"),
        ("EM, 5 steps, 100k x 32, 32 full", "em.fit(X).lower_bound_"),
    ):
        peer = Peer("patrec's AVX2 kernels", lambda work=work: partial(on, "avx2", work), 1.5)
        yield Row(f"AVX-512: {title}", partial(on, "avx512", work), [peer], once=True)
