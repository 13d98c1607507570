"""Exact cosine search and the RBF machine on float32 embeddings."""

import os
import pickle
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import patrec
from datasets import clusters, data_path
from harness import Peer, Row, job
from jobs.svm import Split, kernel_rows

Call = Callable[[], Any]
K = 10


def unit(rows: np.ndarray) -> np.ndarray:
    return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)


def synthetic(n_rows: int, n_classes: int, spread: float) -> tuple[np.ndarray, np.ndarray]:
    rows, labels = clusters(n_rows, 384, n_classes, spread)
    return unit(rows), labels


def glosses() -> tuple[np.ndarray, np.ndarray]:
    """WordNet's glosses as all-MiniLM-L6-v2 embeds them, shuffled."""
    with np.load(data_path("tables", "glosses.npz")) as table:
        order = np.random.default_rng(0).permutation(len(table["label"]))
        return unit(table["X"][order].astype(np.float32)), table["label"][order]


def faiss_index(X: np.ndarray) -> Any:
    """The rows have length 1 already, so it is spared their normalisation."""
    import faiss

    index = faiss.IndexFlatIP(X.shape[1])
    index.add(X)
    return index


def faiss_search(X: np.ndarray, queries: np.ndarray) -> Call:
    return partial(faiss_index(X).search, queries, K)


def bare_product(X: np.ndarray, queries: np.ndarray) -> Call:
    """All the products, into memory that is at hand. It selects nothing."""
    out = np.empty((len(queries), min(len(X), 4096)), np.float32)

    def multiply() -> np.ndarray:
        for begin in range(0, len(X), out.shape[1]):
            block = X[begin : begin + out.shape[1]]
            np.matmul(queries, block.T, out=out[:, : len(block)])
        return out

    return multiply


def same_similarities(ours: Any, theirs: Any) -> None:
    np.testing.assert_allclose(1 - ours[0], theirs[0], atol=1e-5)


def search_target() -> float:
    if patrec.build_info()["instruction_set"] != "avx512":
        return 1.3
    flags = Path("/proc/cpuinfo")
    return 3 if flags.exists() and "amx_int8" in flags.read_text() and not os.getenv("PATREC_ISA") else 2


def search_rows(title: str, X: np.ndarray, queries: np.ndarray) -> Iterator[Row]:
    def aim(ratio: float) -> float | None:
        """Targets are for a large index. In a small one, measuring the k nearest takes most of the time."""
        return ratio if len(X) >= 100_000 else None

    def as_direct_sums(ours: Any, _: Any) -> None:
        same_similarities([ours[0][:20]], [-np.sort(-queries[:20] @ X.T)[:, :K]])

    model = patrec.NearestNeighbors(n_neighbors=K, metric="cosine")
    yield Row(
        f"{title}: fit",
        partial(model.fit, X),
        [Peer("faiss", lambda: partial(faiss_index, X), aim(1))],
        agree=lambda ours, theirs: same_similarities(
            ours.kneighbors(queries[:20]), theirs.search(queries[:20], K)
        ),
        remark=lambda fitted: f"stored in {len(pickle.dumps(fitted)) / X.nbytes:.2f} times the input",
    )
    yield Row(
        f"{title}: {len(queries) // 1000}k queries, k = {K}",
        partial(model.kneighbors, queries),
        [
            Peer(
                "numpy's bare float32 product",
                partial(bare_product, X, queries),
                aim(search_target()),
                agree=as_direct_sums,
            ),
            Peer("faiss", partial(faiss_search, X, queries)),
        ],
        agree=same_similarities,
        flops=2 * X.size * len(queries),
    )
    yield Row(
        f"{title}: one query",
        partial(model.kneighbors, queries[:1]),
        [Peer("faiss", partial(faiss_search, X, queries[:1]), aim(3))],
        agree=same_similarities,
    )


@job("knn-cosine")
def cosine_search() -> Iterator[Row]:
    X, _ = synthetic(102_000, 1000, 0.5)
    yield from search_rows("Exact cosine kNN, float32, 100k x 384", X[2000:], X[:2000])


@job("knn-cosine-glosses")
def cosine_search_among_glosses() -> Iterator[Row]:
    X, _ = glosses()
    yield from search_rows("Exact cosine kNN, 3,000 glosses", X[1000:], X[:1000])
    # Sums of random pairs keep the real covariance at a size that the table lacks.
    pairs = np.random.default_rng(0).integers(2000, len(X), size=(2, 100_000))
    yield from search_rows(
        "Exact cosine kNN, 100k sums of two glosses", unit(X[pairs[0]] + X[pairs[1]]), X[:2000]
    )


@job("knn-hostile")
def search_where_bytes_fail() -> Iterator[Row]:
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(20_200, 384)) * 10.0 ** rng.integers(-30, 31, size=(20_200, 1))).astype(np.float32)

    def search_of(p: int) -> Call:
        return partial(patrec.NearestNeighbors(algorithm="brute", p=p).fit(X[200:]).kneighbors, X[:200])

    def as_direct_sums(ours: Any, _: Any) -> None:
        distances = np.linalg.norm(X[200:].astype(float) - X[0], axis=1)
        np.testing.assert_allclose(ours[0][0], np.sort(distances)[:5], rtol=1e-12)

    yield Row(
        "Exact kNN, 20k x 384 with norms from 1e-30 to 1e30: 200 queries",
        search_of(2),
        [Peer("the plain scan, with p=1", partial(search_of, 1))],
        agree=as_direct_sums,
    )


@job("knn-changes")
def changing_index() -> Iterator[Row]:
    X, _ = synthetic(101_000, 1000, 0.5)

    def turn_over(size: int) -> Call:
        model = patrec.NearestNeighbors(metric="cosine").fit(X[:size])

        def run() -> int:
            for row in X[-1000:]:
                model.add(row[None]).remove([model.n_samples_fit_ - size - 1])
            return int(model.kneighbors(X[-1:], 1)[0].item())

        return run

    yield Row(
        "Cosine index of 100k x 384: add a row and remove one",
        turn_over(100_000),
        [Peer("the same with 1,000 rows", partial(turn_over, 1000), 0.7)],
        calls=1000,
    )


@job("svc-float32")
def svc_on_embeddings() -> Iterator[Row]:
    X, y = synthetic(16_000, 10, 0.15)
    yield from kernel_rows(
        "RBF SVC, float32, 12k x 384", Split(X[:12_000], y[:12_000], X[12_000:], y[12_000:]), 1, 4, 4
    )


@job("svc-glosses")
def svc_on_glosses() -> Iterator[Row]:
    X, y = glosses()
    yield from kernel_rows("RBF SVC, 3,000 glosses", Split(X[1000:], y[1000:], X[:1000], y[:1000]), 1, 4, 4)
