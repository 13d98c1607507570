"""Exact neighbour search behind the interface of scikit-learn's KDTree."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._data.inputs import FloatArray, Rows, read_weights
from .neighbor_search import NearestNeighbors, RowNumbers, read_radii
from .parzen import KernelDensity


class KDTree:
    """A KD-tree for exact searches. Equal distances go to the lower row number.

    Parameters
    ----------
    X : array or frame of shape (n_rows, n_features)
        The rows to index. They are copied.
    leaf_size : int
        Accepted, and has no effect.
    metric : str
        One of `valid_metrics`.
    sample_weight : array of shape (n_rows,), optional
        Used by `kernel_density` alone.
    **metric_params
        As for `NearestNeighbors`, and ``p``.

    Examples
    --------
    >>> from patrec import KDTree
    >>> tree = KDTree([[0, 0], [3, 4], [6, 8]])
    >>> tree.query([[6, 8]], k=2)
    (array([[0., 5.]]), array([[2, 1]]))
    >>> tree.query_radius([[3, 4]], r=5, count_only=True)
    array([3])
    """

    valid_metrics: ClassVar[list[str]] = [
        *("euclidean", "l2", "minkowski", "p", "manhattan", "cityblock", "l1", "chebyshev", "infinity"),
        *("sqeuclidean", "seuclidean", "mahalanobis", "cosine", "correlation", "haversine"),
        *("hamming", "jaccard", "dice", "canberra", "braycurtis"),
    ]

    def __init__(
        self,
        X: Rows,
        leaf_size: int = 40,
        metric: str = "minkowski",
        sample_weight: ArrayLike | None = None,
        **metric_params: Any,
    ) -> None:
        index = NearestNeighbors(
            algorithm="kd_tree", leaf_size=leaf_size, metric=metric, metric_params=metric_params
        )
        self._adopt(index.fit(X), sample_weight)

    def _adopt(self, index: NearestNeighbors, sample_weight: ArrayLike | None) -> Self:
        self._index = index
        n_rows = index.n_samples_fit_
        self.sample_weight = None if sample_weight is None else read_weights(sample_weight, n_rows)
        self.sum_weight = float(n_rows if self.sample_weight is None else self.sample_weight.sum())
        return self

    @property
    def data(self) -> FloatArray:
        """A copy of the indexed rows. Metrics that transform the rows do not keep them."""
        search = self._index._model.search()
        if not search.keeps_rows:
            raise AttributeError(f"a tree with metric={self._index.metric!r} keeps only transformed rows")
        return search.points()

    def query(
        self,
        X: Rows,
        k: int = 1,
        return_distance: bool = True,
        dualtree: bool = False,
        breadth_first: bool = False,
        sort_results: bool = True,
    ) -> Any:
        """The distances and row numbers of the k nearest rows, nearest first.

        Without `return_distance`, the row numbers alone. The last three arguments have no effect.
        """
        return self._index.kneighbors(X, k, return_distance)

    def query_radius(
        self,
        X: Rows,
        r: ArrayLike,
        return_distance: bool = False,
        count_only: bool = False,
        sort_results: bool = False,
    ) -> Any:
        """The rows at a distance of at most `r`, which is one radius or one for each query.

        Returns an array of row numbers for each query; with `return_distance`, those and then the
        distances; with `count_only`, the number of rows. `sort_results` puts the nearest first.
        """
        if count_only and return_distance:
            raise ValueError("count_only and return_distance cannot both be true")
        if count_only:
            return self._index._model.search().count_within(
                self._index._fitted.reader.read(X).data, read_radii(r)
            )
        found = self._index.radius_neighbors(X, r, return_distance, sort_results)
        return found[::-1] if return_distance else found

    def kernel_density(
        self,
        X: Rows,
        h: float,
        kernel: str = "gaussian",
        atol: float = 0,
        rtol: float = 1e-8,
        breadth_first: bool = True,
        return_log: bool = False,
    ) -> FloatArray:
        """The weighted sum of kernels of bandwidth `h` on the rows: `KernelDensity` times `sum_weight`."""
        metric = self._index.effective_metric_
        if metric not in ("euclidean", "manhattan", "chebyshev"):
            raise ValueError(
                "kernel_density needs the Euclidean, Manhattan or Chebyshev metric (p = 2, 1 or infinity); "
                f"this tree has {metric!r}"
            )
        density = KernelDensity(h, kernel=kernel, metric=metric, atol=atol / self.sum_weight, rtol=rtol)
        density.fit(self.data, sample_weight=self.sample_weight)
        rows = self._index._fitted.reader.read(X).data
        log_sums: FloatArray = density._model.score_samples(rows) + np.log(self.sum_weight)
        return log_sums if return_log else np.exp(log_sums)

    def two_point_correlation(self, X: Rows, r: ArrayLike, dualtree: bool = False) -> RowNumbers:
        """For each radius in `r`, the pairs of a query and an indexed row that lie within it."""
        return np.array([self.query_radius(X, radius, count_only=True).sum() for radius in read_radii(r)])
