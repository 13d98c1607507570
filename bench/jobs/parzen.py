"""Gaussian Parzen sums. patrec's time includes its fit; exact peers score a tenth of the queries."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.special import logsumexp

import patrec
from datasets import clusters
from harness import Peer, Row, job

ROWS = 100_000
QUERIES = 10_000
PEER_SHARE = 10


def _row(columns: int, rtol: float, targets: dict[str, float | None]) -> Row:
    rng = np.random.default_rng(0)
    rows, queries = rng.normal(size=(ROWS, columns)), rng.normal(size=(QUERIES, columns))
    # scipy's window follows the rows' covariance. With that the identity, all three sum the same windows.
    rows = np.linalg.solve(np.linalg.cholesky(np.cov(rows.T)), rows.T).T.copy()
    bandwidth = ROWS ** (-1 / (columns + 4))
    few = queries[: QUERIES // PEER_SHARE]

    def scipy() -> Callable[[], Any]:
        from scipy.stats import gaussian_kde

        density = gaussian_kde(rows.T, bandwidth)
        return lambda: np.log(density.pdf(few.T))

    def scikit_learn() -> Callable[[], Any]:
        from sklearn.neighbors import KernelDensity

        density = KernelDensity(bandwidth=bandwidth, rtol=rtol).fit(rows)
        return lambda: density.score_samples(few)

    def agree(ours: np.ndarray, theirs: np.ndarray) -> None:
        np.testing.assert_allclose(ours[: len(few)], theirs, rtol=0, atol=2 * rtol + 1e-8)

    peers = {"scipy": scipy, "scikit-learn": scikit_learn}
    return Row(
        f"Gaussian Parzen, {f'rtol={rtol}' if rtol else 'exact'}, 100k x 10k, d = {columns}",
        lambda: patrec.KernelDensity(bandwidth=bandwidth, rtol=rtol).fit(rows).score_samples(queries),
        [Peer(name, peers[name], target, scale=PEER_SHARE) for name, target in targets.items()],
        agree,
    )


@job("parzen-2d")
def exact_in_two_columns() -> Iterator[Row]:
    yield _row(2, 0, {"scipy": 20, "scikit-learn": None})


@job("parzen-8d")
def exact_in_eight_columns() -> Iterator[Row]:
    yield _row(8, 0, {"scipy": 12})


@job("parzen-rtol")
def within_a_tolerance() -> Iterator[Row]:
    yield _row(2, 1e-4, {"scikit-learn": 50})


def _direct_log_density(queries: np.ndarray, rows: np.ndarray, bandwidth: float) -> np.ndarray:
    sums = [logsumexp(-0.5 * (((rows - query) / bandwidth) ** 2).sum(axis=1)) for query in queries]
    return np.array(sums) - np.log(len(rows)) - rows.shape[1] * np.log(np.sqrt(2 * np.pi) * bandwidth)


def _binned_row(n_rows: int, columns: int, side: int, target: float, at_rows: bool = False) -> Row:
    """KDEpy bins the rows on a grid of `side` points each way, and interpolates if it must."""
    rows = np.random.default_rng(0).normal(size=(n_rows, columns))
    bandwidth = n_rows ** (-1 / (columns + 4))
    axis = np.linspace(-1, 1, side) * (np.abs(rows).max() + 3 * bandwidth)
    grid = np.stack(np.meshgrid(*[axis] * columns, indexing="ij"), axis=-1).reshape(-1, columns)
    queries = rows if at_rows else grid

    def kdepy() -> Callable[[], Any]:
        from KDEpy import FFTKDE

        def evaluate() -> np.ndarray:
            values = FFTKDE(bw=bandwidth).fit(rows).evaluate(grid)
            return np.interp(rows[:, 0], axis, values) if at_rows else values

        return evaluate

    def agree(ours: np.ndarray, theirs: np.ndarray) -> None:
        np.testing.assert_allclose(np.exp(ours), theirs, rtol=0, atol=1e-3 * theirs.max())
        few = np.linspace(0, len(queries) - 1, 12).astype(int)
        np.testing.assert_allclose(ours[few], _direct_log_density(queries[few], rows, bandwidth), 0, 1e-10)

    size = f"{n_rows // 10**6}M" if n_rows >= 10**6 else f"{n_rows // 1000}k"
    where = "at its own rows" if at_rows else "on a grid of " + " x ".join([str(side)] * columns)
    return Row(
        f"Gaussian Parzen, exact, {size} x {columns}, {where}",
        lambda: patrec.KernelDensity(bandwidth).fit(rows).score_samples(queries),
        [Peer("KDEpy's FFT, to 1e-3", kdepy, target)],
        agree,
    )


@job("parzen-line")
def beside_binning_in_one_column() -> Iterator[Row]:
    yield _binned_row(1_000_000, 1, 1024, 1.5)
    yield _binned_row(100_000, 1, 1024, 1.5, at_rows=True)


@job("parzen-plane")
def beside_binning_in_two_columns() -> Iterator[Row]:
    yield _binned_row(100_000, 2, 256, 1)
    yield _binned_row(1_000_000, 2, 256, 1)


@job("parzen-default")
def with_the_choice_of_bandwidth() -> Iterator[Row]:
    for columns in (1, 2):
        for size, n_rows in (("100k", 100_000), ("1M", 1_000_000)):
            rows = np.random.default_rng(0).normal(size=(n_rows, columns))
            yield Row(
                f"Gaussian Parzen, default bandwidth, {size} x {columns}, at its own rows",
                lambda rows=rows: patrec.KernelDensity().fit(rows).score_samples(rows),
            )


@job("parzen-float32")
def embeddings() -> Iterator[Row]:
    table = clusters(22_000, 384, 100, 0.5)[0].astype(np.float32)
    rows, queries, bandwidth = table[:20_000], table[20_000:], 1.5

    def by_products() -> np.ndarray:
        exponents = queries @ rows.T
        exponents -= 0.5 * (rows * rows).sum(axis=1)
        top = exponents.max(axis=1)
        exponents -= top[:, None]
        exponents /= bandwidth**2
        log_means = np.log(np.exp(exponents, out=exponents).mean(axis=1), dtype=float)
        nearest = (top - 0.5 * (queries * queries).sum(axis=1)) / bandwidth**2
        return log_means + nearest - rows.shape[1] * np.log(np.sqrt(2 * np.pi) * bandwidth)

    yield Row(
        "Gaussian Parzen, float32, 20k x 2k, d = 384",
        lambda: patrec.KernelDensity(bandwidth).fit(rows).score_samples(queries),
        [Peer("numpy's float32 product", lambda: by_products)],
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-3),
    )
