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
    bandwidth : float, array or {"auto", "sheather-jones", "cv", "scott", "silverman"}
        One width, a width for each column, a covariance matrix (the square of a width), or a rule; see Notes.
    kernel : {"gaussian", "exponential", "tophat", "epanechnikov", "linear", "cosine", "hypercube"}
        At r bandwidths: exp(-r² / 2), exp(-r), and for r < 1 either 1, 1 - r², 1 - r or cos(π r / 2). The
        hypercube is closed, its side is the bandwidth, and it uses no metric. A squared distance within one
        part in 10¹² of a window's edge is on the edge, so rounding does not decide for data on a grid.
    metric : {"euclidean", "manhattan", "chebyshev", "minkowski", "haversine"}
        Haversine takes latitude, longitude and one bandwidth (or ``"auto"``), all in radians, and gives a
        density per unit area of the unit sphere. It refuses a latitude beyond a pole, which catches most
        tables in degrees, and `adaptive`, `bounds` and the hypercube.
    metric_params : dict, optional
        For Minkowski, ``{"p": p}`` with p 1, 2 or infinity.
    atol, rtol : float
        A density is within ``atol + rtol * density`` of the exact sum. By default it is right to one part in
        10¹⁰, however far out; for float32 queries of 48 columns or more, to about one in 10⁴.
    adaptive : bool
        Widens each row's window by (f / g)^(-1/2), Abramson's law, where f is the fixed-width density at the
        row and g its geometric mean. No volume changes by more than e³⁰⁰. The fit then scores every row.
    bounds : pair or sequence of pairs, optional
        The support ``(low, high)`` of all columns or of each, with None for an open side. Mass that would
        fall outside is reflected. Training rows must lie inside, and the bandwidth cannot be a matrix. A
        point may have 100,000 mirror images within reach: 10 columns bounded on both sides or 16 on one, and
        fewer if the windows are wide.
    algorithm, breadth_first, leaf_size
        Accepted as scikit-learn's, and without effect.
    n_jobs : int, optional
        The number of threads; by default what OpenMP allows.

    Notes
    -----
    ``"auto"`` is the rule of Sheather and Jones in one column, and a two-stage plug-in matrix in two. In more
    it is ``"cv"``, or a multiple of the covariance if that scores better by two standard errors (tried with
    20 rows a column, up to 64 columns). With bounds or a hypercube it gives no matrix. If all rows are equal,
    it gives 1. The plug-in rules pass over atoms: rows with 1% of the weight, and four times that of their
    neighbours. Weights count as rows, but at most four times (Σ w)² / Σ w², so survey weights are safe.

    ``"cv"`` is the multiple of the columns' deviations, or of their quartile ranges, with the greatest
    leave-one-out likelihood. A row scores at least a fixed share of what a window that reaches its nearest
    row would give, which bounds the pull of a wild one. Copies of a row are left out with it, unless rows are
    equal by chance, as on rating scales. Rows with a tie in a continuous column, such as a filled gap, are
    not scored. Up to about 2,000 rows (500 in many columns) are scored against 16,000; more are thinned with
    a fixed seed, and the width is carried over by n^(-1/(d+4)). These three rules give no window a deviation
    below half of the step that most of its column's values keep, or for a column of two values below 1/√12 of
    their distance.

    For a column of deviation s, ``"scott"`` is s n^(-1/(d+4)) and ``"silverman"`` s (n (d+2) / 4)^(-1/(d+4)).
    n is the total weight, or (Σ w)² / Σ w² if that is larger, as it is for weights that sum to 1.

    Rules other than ``"cv"`` are stated for the Gaussian kernel, and widen another to the same deviation.
    None allows for reflection or `adaptive`. A constant column is ignored and gets the width 0, and one that
    is constant in a class takes s from all rows; `notes_` reports both.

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
        """The total log density of the rows, as in scikit-learn. Other densities give the mean."""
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
        Rows left with under e⁻⁷⁴⁵ of the greatest weight are dropped, which shows only that far out.
        """
        fitted, given = self._fitted, values_of(columns, values)
        numbers = column_numbers(fitted.reader.names, fitted.reader.count, columns)
        with self._running():
            return self._from_native(fitted.model.condition(numbers, given), fitted.reader.has_text_names)

    @property
    def bandwidth_(self) -> float | FloatArray:
        """A width, one for each column, or a matrix of squared widths; 0 marks an ignored column."""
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
    bandwidth : float, array or {"cv", "auto", "sheather-jones", "scott", "silverman"}
        ``"cv"`` and ``"auto"`` give all classes the bandwidth with the greatest mean leave-one-out
        log(0.001 + posterior of the true class), so that a mislabelled row cannot widen every window. It is
        a multiple of the deviations within classes; the columns' ranges, their quartile ranges or their
        covariance take over if they score better by two standard errors. No deviation is below 1/√12 of its
        column's step. The other rules apply to each class alone.
    kernel, metric, atol, rtol, adaptive, bounds, algorithm, breadth_first, leaf_size, metric_params
        As for `KernelDensity`.
    priors, loss, calibration, n_jobs, verbose
        As for `BayesClassifier`.

    Notes
    -----
    Where no class has any density, the posteriors are the priors and the log density is ``-inf``. So it is
    outside all windows that have an edge, and some 10¹⁶ times the data's spread away.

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
