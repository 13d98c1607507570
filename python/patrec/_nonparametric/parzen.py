"""Parzen windows: the kernel density estimate, and Bayes' rule over one for each class."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.density import Sampling
from .._data.bounds import read_bounds
from .._data.inputs import Features, FloatArray, Rows, read_weights
from .._data.labels import is_keyed
from .._decision.classifier import GenerativeClassifier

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


def _window_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """The native options for the arguments that both estimators take."""
    if arguments["algorithm"] not in _ALGORITHMS:
        raise ValueError(f"algorithm must be one of {_ALGORITHMS}; got {arguments['algorithm']!r}")
    return arguments | {
        "metric": _native_metric(arguments["metric"], arguments["metric_params"]),
        "bounds": read_bounds(arguments["bounds"]),
    }


def _require_column_order(bandwidth: Any, features: Features) -> None:
    """Widths are taken by position, so a Series or a frame of them must not name the columns otherwise."""
    names = list(bandwidth.keys()) if is_keyed(bandwidth) else []
    if (
        features.names is not None
        and any(isinstance(name, str) for name in names)
        and names != features.names
    ):
        raise ValueError(
            f"bandwidth is for the columns {names}; give it in the order of X's, {features.names}"
        )


class KernelDensity(Sampling[_core.parzen.KernelDensity]):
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

    def __init__(
        self,
        bandwidth: ArrayLike = 1.0,
        *,
        algorithm: str = "auto",
        kernel: str = "gaussian",
        metric: str = "euclidean",
        atol: float = 0,
        rtol: float = 0,
        breadth_first: bool = True,
        leaf_size: int = 40,
        metric_params: dict[str, Any] | None = None,
        adaptive: bool = False,
        bounds: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.algorithm = algorithm
        self.kernel = kernel
        self.metric = metric
        self.atol = atol
        self.rtol = rtol
        self.breadth_first = breadth_first
        self.leaf_size = leaf_size
        self.metric_params = metric_params
        self.adaptive = adaptive
        self.bounds = bounds
        self.n_jobs = n_jobs

    def _options(self) -> dict[str, Any]:
        return _window_options(super()._options())

    def _start(self, features: Features) -> _core.parzen.KernelDensity:
        _require_column_order(self.bandwidth, features)
        return super()._start(features)

    def score(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """The total log density of the rows, as in scikit-learn."""
        scores = self.score_samples(X)
        if sample_weight is None:
            return float(scores.sum())
        weights = read_weights(sample_weight, len(scores))
        return float(scores[weights != 0] @ weights[weights != 0])

    @property
    def bandwidth_(self) -> float | FloatArray:
        """The bandwidth in use. Under a rule, a width for each of several columns; 0 if one is ignored."""
        bandwidth = self._fitted.bandwidth
        is_chosen = isinstance(self._fitted.options()["bandwidth"], str)
        return float(np.squeeze(bandwidth)) if is_chosen and self.n_features_in_ == 1 else bandwidth

    @property
    def rows_(self) -> FloatArray:
        """The distinct training rows, in lexicographic order."""
        return self._fitted.rows

    @property
    def weights_(self) -> FloatArray:
        """The total weight of each of `rows_`."""
        return self._fitted.weights

    @property
    def local_factors_(self) -> FloatArray:
        """What the bandwidth is multiplied by at each of `rows_`; all 1 unless it is adaptive."""
        factors = self._fitted.local_factors
        return factors if factors.size else np.ones_like(self.weights_)


class ParzenClassifier(GenerativeClassifier[_core.parzen.ParzenClassifier]):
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

    def __init__(
        self,
        bandwidth: ArrayLike = "cv",
        *,
        kernel: str = "gaussian",
        metric: str = "euclidean",
        atol: float = 0,
        rtol: float = 0,
        adaptive: bool = False,
        bounds: Any = None,
        algorithm: str = "auto",
        breadth_first: bool = True,
        leaf_size: int = 40,
        metric_params: dict[str, Any] | None = None,
        priors: Any = None,
        loss: Any = None,
        calibration: str | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.metric = metric
        self.atol = atol
        self.rtol = rtol
        self.adaptive = adaptive
        self.bounds = bounds
        self.algorithm = algorithm
        self.breadth_first = breadth_first
        self.leaf_size = leaf_size
        self.metric_params = metric_params
        self.priors = priors
        self.loss = loss
        self.calibration = calibration
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _options(self) -> dict[str, Any]:
        return _window_options(super()._options())

    def _start(self, features: Features) -> _core.parzen.ParzenClassifier:
        _require_column_order(self.bandwidth, features)
        return super()._start(features)

    @property
    def bandwidth_(self) -> float | FloatArray:
        """That of all classes; under Scott's or Silverman's rule, that of each (NaN without rows)."""
        own = [None if density is None else density.bandwidth_ for density in self.densities_]
        first: float | FloatArray = next(bandwidth for bandwidth in own if bandwidth is not None)
        rule = self._fitted.options()["bandwidth"]
        if not isinstance(rule, str) or rule == "cv":
            return first
        return np.array([first * np.nan if bandwidth is None else bandwidth for bandwidth in own])
