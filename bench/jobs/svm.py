"""Support vector machines beside scikit-learn and scikit-learn-intelex."""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import patrec
from datasets import fashion_mnist
from harness import Peer, Row, job

MODULES = {"scikit-learn-intelex": "sklearnex.svm", "scikit-learn": "sklearn.svm"}


class Split(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray
    queries: np.ndarray
    truth: np.ndarray

    def accuracy(self, model: Any) -> str:
        return f"accuracy {model.score(self.queries, self.truth):.4f}"


def some_fashion() -> Split:
    (rows, labels), (queries, truth) = fashion_mnist("train"), fashion_mnist("t10k")
    return Split(rows[:10_000] / 255, labels[:10_000], queries[:2000] / 255, truth[:2000])


def nearly_equal(ours: np.ndarray, theirs: np.ndarray) -> None:
    """Two solvers stop at different points within the tolerance, which moves a few rows across."""
    np.testing.assert_array_less(np.mean(ours != theirs), 0.005)


def kernel_rows(title: str, data: Split, C: float, fit_target: float, predict_target: float) -> Iterator[Row]:
    fitted: dict[str, Any] = {}

    def fit(name: str, kind: Any) -> Any:
        fitted[name] = kind(C=C).fit(data.rows, data.labels)
        return fitted[name]

    def fit_of(name: str) -> Callable[[], Any]:
        return partial(fit, name, importlib.import_module(MODULES[name]).SVC)

    def predict_of(name: str) -> Callable[[], Any]:
        return partial((fitted.get(name) or fit_of(name)()).predict, data.queries)

    def peers(prepare: Callable[[str], Callable[[], Any]], target: float) -> list[Peer]:
        # scikit-learn would widen float32 rows, and take minutes.
        return [
            Peer(name, partial(prepare, name), target if "intelex" in name else None)
            for name in MODULES
            if "intelex" in name or data.rows.dtype != np.float32
        ]

    yield Row(
        f"{title}: fit",
        partial(fit, "patrec", patrec.SVC),
        peers(fit_of, fit_target),
        agree=lambda ours, theirs: np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=0.01),
        remark=lambda model: f"{len(model.support_)} support vectors, {data.accuracy(model)}",
    )
    yield Row(
        f"{title}: predict {len(data.queries) // 1000}k",
        partial(fitted["patrec"].predict, data.queries),
        peers(predict_of, predict_target),
        agree=nearly_equal,
        flops=2.0 * data.queries.size * len(fitted["patrec"].support_),
    )


@job("svc-fashion")
def svc_fashion() -> Iterator[Row]:
    yield from kernel_rows("RBF SVC, 10k Fashion-MNIST rows, C = 10", some_fashion(), 10, 2, 2)


@job("svc-narrow")
def svc_narrow() -> Iterator[Row]:
    from sklearn.datasets import make_classification

    X, y = make_classification(
        30_000, 16, n_informative=10, n_clusters_per_class=4, flip_y=0.05, random_state=0
    )
    yield from kernel_rows(
        "RBF SVC, 20k x 16", Split(X[:20_000], y[:20_000], X[20_000:], y[20_000:]), 1, 1.5, 2
    )


def documents(n_rows: int, n_words: int, n_classes: int, length: int) -> Split:
    """Tf-idf rows of words that follow Zipf's law. A tenth of them follow a ranking of the class's own."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    rng = np.random.default_rng(0)
    labels = rng.integers(n_classes, size=n_rows + 2000)
    rows = np.repeat(np.arange(len(labels)), 1 + rng.gamma(2, length / 2, size=len(labels)).astype(int))
    ranks = (n_words ** rng.random(len(rows))).astype(int) - 1
    topics = np.array([rng.permutation(n_words) for _ in range(n_classes)])
    words = np.where(rng.random(len(rows)) < 0.1, topics[labels[rows], ranks], ranks)
    counts = sparse.csr_matrix((np.ones(len(rows)), (rows, words)), shape=(len(labels), n_words))
    X = TfidfTransformer().fit_transform(counts)
    return Split(X[:n_rows], labels[:n_rows], X[n_rows:], labels[n_rows:])


def linear_fit(title: str, data: Split, target: float, **arguments: Any) -> Row:
    def fit_of(module: str) -> Callable[[], Any]:
        kind = importlib.import_module(module).LinearSVC
        return lambda: kind(random_state=0, **arguments).fit(data.rows, data.labels)

    return Row(
        title,
        fit_of("patrec"),
        [Peer("scikit-learn", partial(fit_of, "sklearn.svm"), target)],
        agree=lambda ours, theirs: nearly_equal(ours.predict(data.queries), theirs.predict(data.queries)),
        remark=data.accuracy,
    )


@job("svc-linear")
def svc_linear() -> Iterator[Row]:
    yield linear_fit("Linear SVM, 10k Fashion-MNIST rows, C = 0.1", some_fashion(), 2, C=0.1)


@job("svc-text")
def svc_text() -> Iterator[Row]:
    title, data = "Linear SVM, 12k documents of 100k words, 20 classes", documents(12_000, 100_000, 20, 200)
    yield linear_fit(f"{title}: fit", data, 2)
    yield linear_fit(f"{title}: fit, l1 penalty", data, 2, penalty="l1")
    yield linear_fit("Linear SVM, 25k documents, 2 classes: fit", documents(25_000, 100_000, 2, 200), 1.5)
    yield linear_fit("Linear SVM, 100k short documents, 2 classes: fit", documents(100_000, 30_000, 2, 60), 2)


@job("svc-many-classes")
def svc_many_classes() -> Iterator[Row]:
    y = np.arange(900) % 300
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 32))[y] + rng.normal(size=(900, 32))

    def predict_of(module: str) -> Callable[[], Any]:
        model = importlib.import_module(module).SVC().fit(X, y)
        return lambda: [model.predict(X[i : i + 1]) for i in range(100)]

    yield Row(
        "RBF SVC, 300 classes: predict one row",
        predict_of("patrec"),
        [Peer("scikit-learn", partial(predict_of, "sklearn.svm"), 1)],
        calls=100,
    )


@job("svc-fashion-full")
def svc_fashion_full() -> Iterator[Row]:
    """Xiao, Rasul and Vollgraf (2017) report 0.897 for this model. The peers would take many minutes."""
    data = Split(*fashion_mnist("train"), *fashion_mnist("t10k"))
    model = patrec.SVC(C=10, standardize=True)

    def checked_accuracy(predicted: np.ndarray) -> str:
        accuracy = np.mean(predicted == data.truth)
        np.testing.assert_allclose(accuracy, 0.897, rtol=0, atol=0.003)
        return f"accuracy {accuracy:.4f}; published 0.897"

    title = "RBF SVC, all of Fashion-MNIST, standardised, C = 10"
    yield Row(
        f"{title}: fit",
        partial(model.fit, data.rows, data.labels),
        remark=lambda fitted: f"{len(fitted.support_)} support vectors",
        once=True,
    )
    yield Row(
        f"{title}: predict 10k", partial(model.predict, data.queries), remark=checked_accuracy, once=True
    )
