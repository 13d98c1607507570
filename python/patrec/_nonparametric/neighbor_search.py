"""Exact neighbour search, and what every estimator that is built on it shares."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Set
from dataclasses import KW_ONLY, replace
from itertools import pairwise
from math import inf
from numbers import Integral
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.estimator import Estimator
from .._base.fitted import Fitted
from .._base.options import with_options
from .._core import neighbors as _native
from .._data.inputs import Data, Features, FloatArray, Rows, as_numbers
from .._data.labelled import (
    Matcher,
    as_square,
    unless_same,
)

N = TypeVar("N", bound=_native.NearestNeighbors | _native.KNeighborsClassifier | _native.KNeighborsDensity)
RowNumbers = NDArray[np.int64]

_METRIC_OF_ORDER = {1: "manhattan", 2: "euclidean", inf: "chebyshev"}


def read_radii(radius: ArrayLike) -> FloatArray:
    return as_numbers(radius, "radius").astype(np.float64).ravel()


def _read_row_numbers(rows: ArrayLike) -> RowNumbers:
    numbers = np.asarray(list(rows) if isinstance(rows, Set) else rows).ravel()
    if numbers.size and numbers.dtype.kind not in "iu":
        raise TypeError(
            f"rows must be whole numbers, not {numbers.dtype}; for a mask, give np.flatnonzero(mask)"
        )
    return numbers.astype(np.int64)


def _split(values: NDArray[Any], offsets: RowNumbers) -> NDArray[np.object_]:
    """An array of arrays, one for each query."""
    parts = (values[begin:end] for begin, end in pairwise(offsets.tolist()))
    return np.fromiter(parts, dtype=object, count=len(offsets) - 1)


def _check_mode(mode: str) -> None:
    if mode not in ("connectivity", "distance"):
        raise ValueError(f"mode must be 'connectivity' or 'distance'; got {mode!r}")


def _matched_params(params: Any, columns: Features, argument: str) -> Any:
    if not isinstance(params, Mapping):
        return params
    return unless_same(
        params, {key: as_square(one, columns, f"{argument}[{key!r}]") for key, one in params.items()}
    )


def _effective_metric(options: dict[str, Any]) -> str:
    metric: str = options["metric"]
    is_plain = metric == "minkowski" and not options.get("metric_params")
    return _METRIC_OF_ORDER.get(options["p"], metric) if is_plain else metric


def _read_optional(fitted: Fitted[Any], X: Rows | None) -> Data | None:
    return None if X is None else fitted.reader.read(X).data


@with_options
class WithLeafSize:
    """scikit-learn's option, which has no effect."""

    _: KW_ONLY
    leaf_size: int = 30


@with_options
class NeighborEstimator(Estimator[N]):
    """An estimator that keeps its training rows, and finds the nearest of them."""

    n_neighbors: int | str = 5
    _: KW_ONLY
    algorithm: str = "auto"
    metric: str = "minkowski"
    p: float = 2
    metric_params: dict[str, Any] | None = None

    def _input_tags(self) -> dict[str, bool]:
        if self.metric == "precomputed":
            return {"pairwise": True, "positive_only": True}
        return {"sparse": True}

    def _options(self) -> dict[str, Any]:
        if not isinstance(self.metric, str):
            raise TypeError(
                f"metric cannot be {self.metric!r}; name one, or give its distances with metric='precomputed'"
            )
        return {name: value for name, value in super()._options().items() if name != "leaf_size"}

    def _takes_sparse(self) -> bool:
        is_minkowski = self.metric == "minkowski" and self.p in (1, 2)
        is_plain = is_minkowski or self.metric in ("euclidean", "manhattan", "cosine")
        return is_plain and not self.metric_params and super()._takes_sparse()

    def _by_column(self) -> dict[str, Matcher]:
        return {"metric_params": _matched_params}

    @property
    def n_samples_fit_(self) -> int:
        """The number of rows that were fitted or added, with any that were removed since."""
        return self._model.search().n_training_rows

    @property
    def indexed_rows_(self) -> RowNumbers:
        """The numbers of the rows that can be found. Answers and graphs without X have a line for each."""
        return self._model.search().rows()

    @property
    def algorithm_(self) -> str:
        """The algorithm in use: "kd_tree" or "brute"."""
        return "kd_tree" if self._model.search().uses_tree else "brute"

    @property
    def effective_metric_(self) -> str:
        """The metric in use, with Minkowski orders 1, 2 and infinity under their own names."""
        return _effective_metric(self._model.options())

    @property
    def effective_metric_params_(self) -> dict[str, Any]:
        """The parameters of `effective_metric_`."""
        options = self._model.options()
        given: dict[str, Any] = options.get("metric_params") or {}
        return (
            {"p": options["p"], "w": given.get("w")} if _effective_metric(options) == "minkowski" else given
        )

    def _default_count(self, model: N) -> Any:
        return self.n_neighbors

    def _graph(self, values: FloatArray, rows: RowNumbers, offsets: RowNumbers) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix((values, rows, offsets), shape=(len(offsets) - 1, self.n_samples_fit_))

    def kneighbors(
        self, X: Rows | None = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """Finds the nearest training rows, nearest first; equal distances go to the lower row number.

        Parameters
        ----------
        X : array or frame of shape (n_queries, n_features), optional
            By default the training rows, each left out of its own answer.
        n_neighbors : int, optional
            By default the estimator's own.
        return_distance : bool

        Returns
        -------
        distances : array of shape (n_queries, n_neighbors)
            Only with `return_distance`.
        rows : array of shape (n_queries, n_neighbors)
        """
        fitted = self._fitted
        search = fitted.model.search()
        count = self._default_count(fitted.model) if n_neighbors is None else n_neighbors
        if not isinstance(count, Integral) or not 0 < int(count) < 2**63:
            raise ValueError(f"n_neighbors must be an integer of at least 1; got {count!r}")
        with self._running():
            distances, rows = search.nearest(_read_optional(fitted, X), int(count), bool(return_distance))
        return (distances, rows) if return_distance else rows

    def kneighbors_graph(
        self, X: Rows | None = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """The answer of `kneighbors` as a scipy CSR matrix of ones or, with that `mode`, distances."""
        _check_mode(mode)
        one_fit = copy.copy(self)
        distances, rows = one_fit.kneighbors(X, n_neighbors)
        values = distances.ravel() if mode == "distance" else np.ones(rows.size)
        return one_fit._graph(values, rows.ravel(), np.arange(0, rows.size + 1, rows.shape[1]))


@with_options
class NearestNeighbors(WithLeafSize, NeighborEstimator[_native.NearestNeighbors]):
    """Exact k-nearest and radius search, among dense or sparse rows.

    Parameters
    ----------
    n_neighbors : int
        The default of `kneighbors`.
    radius : float
        The default of `radius_neighbors`.
    algorithm : {"auto", "kd_tree", "ball_tree", "brute"}
        All give the same answers. "auto" tries a tree on the data; "ball_tree" means "kd_tree".
    leaf_size : int
        Accepted, and has no effect.
    metric : str
        "minkowski", "euclidean", "manhattan", "chebyshev", "sqeuclidean", "seuclidean", "mahalanobis",
        "cosine", "correlation", "haversine", "hamming", "jaccard", "dice", "canberra" or "braycurtis".
        With "precomputed", each row of X holds its distances to the training rows.
    p : float
        The order of the Minkowski metric, from 1 to infinity.
    metric_params : dict, optional
        For "mahalanobis", the covariance as "V" or its inverse as "VI"; for "seuclidean", the columns'
        variances as "V"; for "minkowski", optional weights of the columns as "w". Labelled ones are
        matched by name to the frame that `fit` is given.
    n_jobs : int, optional

    Notes
    -----
    | metric | distance |
    |---|---|
    | "minkowski" | the p-th root of the sum of w abs(x - y)^p |
    | "manhattan" ("l1", "cityblock"), "euclidean" ("l2"), "chebyshev" ("infinity") | p = 1, 2, infinity |
    | "sqeuclidean" | the square of the Euclidean distance |
    | "seuclidean" | Euclidean, with each column over its deviation |
    | "mahalanobis" | "VI" may be singular |
    | "cosine" | 1 - cos(angle); a row of zeros is at distance 1 from every row |
    | "correlation" | the same for rows less their own means |
    | "haversine" | the angle between places, given as (latitude, longitude) in radians |
    | "hamming" | the share of the columns that differ |
    | "jaccard", "dice" | between the sets of non-zero columns |
    | "canberra" | the sum of abs(x - y) / (abs(x) + abs(y)), where 0 / 0 is 0 |
    | "braycurtis" | the sum of abs(x - y) over the sum of abs(x) + abs(y) |
    | "precomputed" | X is dense, and square in `fit`. Rows can be removed, but not added |

    - A radius includes its rim. Under metrics that transform the rows or divide, and for a `p` other than
      1, 2, 3, 4 and infinity, distances that are equal on paper can differ in their last bits, which then
      decide the order.
    - Sparse rows stay sparse under the Euclidean, Manhattan and cosine metrics. They are scanned, whatever
      `algorithm` says, and give the bits that they give when dense. Queries may be of either kind.
    - A row of weight zero, or one that was removed, has no line in an answer without X; `indexed_rows_`
      lists the others.
    - Under "seuclidean", "mahalanobis" and "w", rows are rounded about a centre from the first batch, so an
      index that has changed can differ from a fresh fit in the last bits.
    - Rows are finite, and fewer than 2^31. A value so large that the distances between other rows would
      underflow beside it (about 1e175 times them) is refused. A query whose squared distances overflow is
      at distance infinity from every row.
    - The model keeps one copy of the rows, or two if they are sparse. Behind the 8-bit filter the copy is in
      float32 if that loses nothing, and the codes add a byte for each value. A search takes about 16 MB
      beyond its answer, and a few MB for each thread.

    Examples
    --------
    >>> from patrec import NearestNeighbors
    >>> NearestNeighbors(n_neighbors=2).fit([[0], [1], [5]]).kneighbors([[4]])
    (array([[1., 3.]]), array([[2, 1]]))
    """

    _kind = "nearest_neighbors"

    _: KW_ONLY
    n_neighbors: int = 5
    radius: float = 1.0

    def fit(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Indexes the rows of X; `y` is ignored. Rows of weight zero are never found."""
        features = self._read_training(X)
        model = self._start(features)
        with self._fitting():
            model.fit(features.weighted(sample_weight))
        return self._finish(model, features)

    def add(self, X: Rows) -> Self:
        """Appends rows, numbered from `n_samples_fit_` on. The first call may replace `fit`.

        The amortised time follows the rows that are added, and searches that are under way do not see them.
        """
        with self._turn():
            if not self.__sklearn_is_fitted__():
                return self.fit(X)
            fitted = self._fitted
            model = fitted.model.clone()
            with self._running():
                model.add(fitted.reader.read(X).data)
            return self._swap_in(replace(fitted, model=model))

    def remove(self, rows: ArrayLike) -> Self:
        """Deletes the rows with these numbers. The others keep theirs, and no number is used again."""
        with self._turn():
            fitted = self._fitted
            model = fitted.model.clone()
            with self._running():
                model.remove(_read_row_numbers(rows))
            return self._swap_in(replace(fitted, model=model))

    def _within(
        self, X: Rows | None, radius: ArrayLike | None, sort_results: bool
    ) -> tuple[FloatArray, RowNumbers, RowNumbers]:
        fitted = self._fitted
        search = fitted.model.search()
        radii = read_radii(self.radius if radius is None else radius)
        with self._running():
            return search.within(_read_optional(fitted, X), radii, bool(sort_results))

    def radius_neighbors(
        self,
        X: Rows | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """Finds the training rows at a distance of at most `radius`.

        Parameters
        ----------
        X : array or frame of shape (n_queries, n_features), optional
            By default the training rows, each left out of its own answer.
        radius : float or array of shape (n_queries,), optional
            By default the estimator's own.
        return_distance : bool
        sort_results : bool
            Nearest first, instead of by row number.

        Returns
        -------
        distances : array of n_queries arrays
            Only with `return_distance`.
        rows : array of n_queries arrays
        """
        distances, rows, offsets = self._within(X, radius, sort_results)
        if return_distance:
            return _split(distances, offsets), _split(rows, offsets)
        return _split(rows, offsets)

    def radius_neighbors_graph(
        self,
        X: Rows | None = None,
        radius: ArrayLike | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """The answer of `radius_neighbors` as a scipy CSR matrix, as `kneighbors_graph` gives its own."""
        _check_mode(mode)
        one_fit = copy.copy(self)
        distances, rows, offsets = one_fit._within(X, radius, sort_results)
        return one_fit._graph(distances if mode == "distance" else np.ones(rows.size), rows, offsets)
