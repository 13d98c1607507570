"""Naive Bayes on category codes and on sparse word counts."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import patrec
from harness import Peer, Row, job


def compare(
    name: str, title: str, X: Any, y: np.ndarray, traffic: int, targets: tuple[int, int]
) -> Iterator[Row]:
    """The fit and the posteriors of the class that has this name in both libraries."""

    def their_class() -> Any:
        from sklearn import naive_bayes

        return getattr(naive_bayes, name)

    def fit(estimator: Any) -> Any:
        return estimator().fit(X, y)

    close = partial(np.testing.assert_allclose, rtol=0, atol=1e-10)
    yield Row(
        f"{title}: fit",
        partial(fit, getattr(patrec, name)),
        [Peer("scikit-learn", lambda: partial(fit, their_class()), targets[0])],
        agree=lambda ours, theirs: close(
            np.array(ours.feature_log_prob_), np.array(theirs.feature_log_prob_)
        ),
        traffic=traffic,
    )
    yield Row(
        f"{title}: posteriors",
        partial(fit(getattr(patrec, name)).predict_proba, X),
        [Peer("scikit-learn", lambda: partial(fit(their_class()).predict_proba, X), targets[1])],
        agree=close,
        traffic=traffic,
    )


@job("categorical-nb")
def categorical() -> Iterator[Row]:
    """Ten classes, and eight categories in each column."""
    rng = np.random.default_rng(0)
    y = rng.integers(10, size=1_000_000)
    highest = rng.integers(3, 8, size=(10, 50), dtype=np.int8)
    highest[0] = 7
    X = np.minimum(rng.integers(8, size=(len(y), 50), dtype=np.int8), highest[y]).astype(np.float64)
    yield from compare("CategoricalNB", "Categorical naive Bayes 1M x 50", X, y, X.nbytes, (30, 10))


@job("multinomial-nb")
def multinomial() -> Iterator[Row]:
    """200,000 documents in 20 classes, each with 50 of 50,000 words, all about equally frequent."""
    from scipy import sparse

    rng = np.random.default_rng(0)
    y = rng.integers(20, size=200_000)
    words = rng.integers(1000, size=(len(y), 50), dtype=np.int32) + 1000 * np.arange(50, dtype=np.int32)
    counts = rng.integers(1, 4, size=words.size).astype(np.float64)
    X = sparse.csr_array(
        (counts, words.ravel(), 50 * np.arange(len(y) + 1, dtype=np.int32)), (len(y), 50_000)
    )
    yield from compare("MultinomialNB", "Multinomial naive Bayes, 10M non-zeros", X, y, 12 * X.nnz, (5, 5))


@job("many-categories")
def many_categories() -> Iterator[Row]:
    """A row must not pay for the categories that it does not hold, so the peer is patrec with ten."""
    calls = 200

    def one_row(n_categories: int) -> Callable[[], Any]:
        numbers = np.arange(400_000) % n_categories
        model = patrec.NaiveBayes().fit({"shop": [f"shop {number}" for number in numbers]}, numbers % 2)
        return lambda: [model.predict({"shop": ["shop 7"]}) for _ in range(calls)]

    yield Row(
        "One row through NaiveBayes, 200k categories",
        one_row(200_000),
        [Peer("the same with 10", partial(one_row, 10), 0.7)],
        agree=np.testing.assert_array_equal,
        calls=calls,
    )
