"""Parzen windows: the kernel density estimate, and Bayes' rule over one for each class."""

from __future__ import annotations

import copy
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.column_law import ColumnLaw
from .._base.density import Sampling
from .._base.estimator import Estimator
from .._base.fitted import M
from .._base.options import with_options
from .._data.bounds import read_bounds
from .._data.inputs import FloatArray, Rows, read_weights
from .._data.labelled import (
    Matcher,
    as_square,
    by_entry_or_for_all,
)
from .._decision.classifier import GenerativeClassifier
from .._gaussian.density import Columns, column_numbers, values_of

_ALGORITHMS = ("auto", "ball_tree", "kd_tree")
_METRIC_ALIASES = {
    "l2": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "infinity": "chebyshev",
}
_MINKOWSKI = {1: "manhattan", 2: "euclidean", np.inf: "chebyshev"}


def _native_metric(metric: Any, metric_params: dict[str, Any] | None) -> Any:
    params = dict(metric_params or {})
    if metric in ("minkowski", "p"):
        p = params.pop("p", 2)
        if p not in _MINKOWSKI:
            raise ValueError(f"metric_params['p'] must be 1, 2 or inf; got {p!r}")
        metric = _MINKOWSKI[p]
    if any(value is not None for value in params.values()):
        raise ValueError(
            "metric_params can only hold the 'p' of metric='minkowski'; "
            "to weigh columns, give a vector or matrix bandwidth"
        )
    return _METRIC_ALIASES.get(str(metric), metric)


@with_options
class _Windows(Estimator[M]):
    """The options of Parzen windows, but for the bandwidth, whose default differs."""

    _: KW_ONLY
    kernel: str = "gaussian"
    metric: str = "euclidean"
    metric_params: dict[str, Any] | None = None
    atol: float = 0
    rtol: float = 0
    adaptive: bool = False
    bounds: Any = None
    algorithm: str = "auto"
    breadth_first: bool = True
    leaf_size: int = 40

    def _by_column(self) -> dict[str, Matcher]:
        return {"bandwidth": as_square, "bounds": by_entry_or_for_all}

    def _options(self) -> dict[str, Any]:
        if self.algorithm not in _ALGORITHMS:
            raise ValueError(f"algorithm must be one of {_ALGORITHMS}; got {self.algorithm!r}")
        metric = _native_metric(self.metric, self.metric_params)
        return super()._options() | {"metric": metric, "bounds": read_bounds(self.bounds)}


@with_options
class KernelDensity(
    _Windows[_core.parzen.KernelDensity],
    ColumnLaw[_core.parzen.KernelDensity],
    Sampling[_core.parzen.KernelDensity],
):
    """The Parzen estimate: a weighted mean of windows centred on the training rows.

    Parameters
    ----------
    bandwidth : float, array or {"scott", "silverman", "cv"}
        One width, a width for each column, or a covariance matrix (the square of a width). A rule
        chooses a width for each column; ``"cv"`` maximises the leave-one-out likelihood.
    kernel : {"gaussian", "exponential", "tophat", "epanechnikov", "linear", "cosine", "hypercube"}
        For the hypercube the bandwidth is the cube's side.
    metric : {"euclidean", "manhattan", "chebyshev", "minkowski", "haversine"}
        Haversine takes latitude, longitude and one bandwidth, all in radians.
    metric_params : dict, optional
        For Minkowski, ``{"p": p}`` with p 1, 2 or infinity.
    atol, rtol : float
        A density is within ``atol + rtol * density`` of the exact sum. By default it is exact.
    adaptive : bool
        Widens the windows of rows in sparse regions, by Abramson's square-root law.
    bounds : pair or sequence of pairs, optional
        The support ``(low, high)`` of all columns or of each, with None for an open side. Mass that
        would fall outside is reflected. Not with a matrix bandwidth.
    algorithm, breadth_first, leaf_size
        Accepted as scikit-learn's, and without effect.
    n_jobs : int, optional
        The number of threads; by default what OpenMP allows.

    Examples
    --------
    >>> import numpy as np
    >>> from patrec import KernelDensity
    >>> density = KernelDensity(kernel="hypercube", bandwidth=2).fit([[0], [0.5], [1], [4]])
    >>> np.exp(density.score_samples([[0.5], [4.5]])).round(3).tolist()
    [0.375, 0.125]
    """

    _kind = "kernel_density"

    bandwidth: ArrayLike = "auto"

    def score(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """The total log density of the rows, as in scikit-learn."""
        scores = self.score_samples(X)
        if sample_weight is None:
            return float(scores.sum())
        weights = read_weights(sample_weight, len(scores))
        return float(scores[weights != 0] @ weights[weights != 0])

    def marginal(self, columns: Columns) -> Self:
        """The density of these columns, in this order. Columns are positions or names.

        It is exact, and needs the Gaussian kernel under the Euclidean metric, or a hypercube.
        """
        fitted = self._fitted
        numbers = column_numbers(fitted.reader.names, fitted.reader.count, columns)
        with self._running():
            return self._from_native(fitted.model.marginal(numbers), fitted.reader.has_text_names)

    def condition(self, columns: Columns, values: ArrayLike) -> Self:
        """The density of the other columns, given that these columns have these values.

        Each row's weight is multiplied by its window's density at the values. It needs what `marginal` does.
        """
        fitted, given = self._fitted, values_of(columns, values)
        numbers = column_numbers(fitted.reader.names, fitted.reader.count, columns)
        with self._running():
            return self._from_native(fitted.model.condition(numbers, given), fitted.reader.has_text_names)

    @property
    def bandwidth_(self) -> float | FloatArray:
        """The bandwidth in use: a number, a width for each column or a matrix; 0 marks an ignored column."""
        model = self._model
        is_chosen = isinstance(model.options()["bandwidth"], str)
        return float(np.squeeze(model.bandwidth)) if is_chosen and model.n_features == 1 else model.bandwidth

    @property
    def rows_(self) -> FloatArray:
        """The distinct training rows, in lexicographic order."""
        return self._model.rows

    @property
    def weights_(self) -> FloatArray:
        """The total weight of each of `rows_`."""
        return self._model.weights

    @property
    def local_factors_(self) -> FloatArray:
        """What the bandwidth is multiplied by at each of `rows_`; all 1 unless it is adaptive."""
        model = self._model
        factors = model.local_factors
        return factors if factors.size else np.ones_like(model.weights)


@with_options
class ParzenClassifier(
    _Windows[_core.parzen.ParzenClassifier], GenerativeClassifier[_core.parzen.ParzenClassifier]
):
    """Bayes' rule over a `KernelDensity` for each class.

    Parameters
    ----------
    bandwidth : float, array or {"cv", "scott", "silverman"}
        ``"cv"`` gives all classes the widths with the best leave-one-out log posteriors.
        The other rules apply to each class alone.
    kernel, metric, atol, rtol, adaptive, bounds, algorithm, breadth_first, leaf_size, metric_params
        As for `KernelDensity`.
    priors, loss, calibration, n_jobs, verbose
        As for `BayesClassifier`.

    Examples
    --------
    >>> from patrec import ParzenClassifier
    >>> rows = [[0], [1], [4], [5], [8], [9]]
    >>> classifier = ParzenClassifier().fit(rows, ["end", "end", "middle", "middle", "end", "end"])
    >>> classifier.predict([[-1], [4.2], [7]]).tolist()
    ['end', 'middle', 'end']
    """

    _kind = "parzen_classifier"

    bandwidth: ArrayLike = "cv"

    @property
    def bandwidth_(self) -> float | FloatArray:
        """That of all classes; under a rule for each class alone, that of each (NaN without rows)."""
        one_fit = copy.copy(self)
        own = [None if density is None else density.bandwidth_ for density in one_fit.densities_]
        first: float | FloatArray = next(bandwidth for bandwidth in own if bandwidth is not None)
        rule = one_fit._model.options()["bandwidth"]
        if not isinstance(rule, str) or rule in ("cv", "auto"):
            return first
        return np.array([first * np.nan if bandwidth is None else bandwidth for bandwidth in own])
