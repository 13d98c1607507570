"""The k-nearest-neighbour rule and density."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.density import Density
from .._data.inputs import FloatArray, Rows
from .._decision.classifier import PosteriorClassifier
from .neighbor_search import NeighborEstimator


class KNeighborsClassifier(
    NeighborEstimator[_core.neighbors.KNeighborsClassifier],
    PosteriorClassifier[_core.neighbors.KNeighborsClassifier],
):
    """The posterior of a class is its share of the votes of the k nearest training rows.

    Parameters
    ----------
    n_neighbors : int or "auto"
        k. With sample weights it counts weight, and the last neighbour votes in part. "auto" takes the k
        of least leave-one-out error.
    weights : {"uniform", "distance"} or function
        "distance" counts a vote in inverse proportion to its distance. A function maps an array of
        distances, a row for each query, to as many votes. A new `weights` or k needs no refit.
    algorithm, leaf_size, p, metric, metric_params
        As for `NearestNeighbors`.
    max_neighbors : int
        The largest k that "auto" tries; at most 1000.
    priors, loss, calibration
        As for `BayesClassifier`.
    n_jobs : int, optional
    verbose : bool

    Examples
    --------
    >>> from patrec import KNeighborsClassifier
    >>> classifier = KNeighborsClassifier(4).fit([[0], [1], [2], [3], [4]], ["a", "a", "a", "b", "b"])
    >>> classifier.predict_proba([[1]])
    array([[0.75, 0.25]])
    """

    _kind = "k_neighbors_classifier"
    #: There is one label for each row.
    outputs_2d_ = False

    def __init__(
        self,
        n_neighbors: int | str = 5,
        *,
        weights: str | Callable[[FloatArray], ArrayLike] | None = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float = 2,
        metric: str = "minkowski",
        metric_params: dict[str, Any] | None = None,
        max_neighbors: int = 30,
        priors: Any = None,
        loss: Any = None,
        calibration: str | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.weights = weights
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.max_neighbors = max_neighbors
        self.priors = priors
        self.loss = loss
        self.calibration = calibration
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _options(self) -> dict[str, Any]:
        weights = _core.neighbors.VoteFunction(self.weights) if callable(self.weights) else self.weights
        return super()._options() | {"weights": weights}

    @classmethod
    def _parameters_of(cls, model: _core.neighbors.KNeighborsClassifier) -> dict[str, Any]:
        parameters = super()._parameters_of(model)
        weights = parameters["weights"]
        return parameters | {"weights": weights if isinstance(weights, str) else weights.function}

    def _adopt(self, model: _core.neighbors.KNeighborsClassifier) -> Self:
        self._voting = (self.n_neighbors, self.weights)
        return super()._adopt(model)

    @property
    def _fitted(self) -> _core.neighbors.KNeighborsClassifier:
        """Follows `n_neighbors` and `weights`, which scikit-learn reads at each prediction."""
        if self.__sklearn_is_fitted__() and self._voting != (self.n_neighbors, self.weights):
            model = self._model.clone()
            model.set_voting(self._options())
            self._model = model
            self._voting = (self.n_neighbors, self.weights)
        return super()._fitted

    def _default_count(self) -> Any:
        return self.n_neighbors_ if self.n_neighbors == "auto" else self.n_neighbors

    @property
    def n_neighbors_(self) -> int:
        """The k in use."""
        return self._fitted.n_neighbors

    @property
    def leave_one_out_errors_(self) -> FloatArray:
        """The error rates of k = 1, 2, ... with ``n_neighbors="auto"``; otherwise empty."""
        return self._fitted.leave_one_out_errors

    def predict(self, X: Rows | None) -> NDArray[Any]:
        """The label of least risk for each row; for None, the leave-one-out label of each training row."""
        if X is not None:
            return super().predict(X)
        with self._running():
            codes = self._fitted.predict_training_rows()
        return self.classes_[codes]

    def predict_proba(self, X: Rows | None) -> FloatArray:
        """The posterior of each class; for None, the leave-one-out posteriors of the training rows."""
        if X is not None:
            return super().predict_proba(X)
        with self._running():
            return self._fitted.predict_proba_training_rows()


class KNeighborsDensity(
    NeighborEstimator[_core.neighbors.KNeighborsDensity], Density[_core.neighbors.KNeighborsDensity]
):
    """k / (N V), where V is the volume of the smallest ball around a point that holds k of the N rows.

    It does not integrate to 1, and cannot be sampled.

    Parameters
    ----------
    n_neighbors : int
        k. With sample weights, k and N count weight.
    algorithm, p, metric, metric_params
        As for `NearestNeighbors`, with a Minkowski metric, "seuclidean" or "mahalanobis".
    n_jobs : int, optional

    Examples
    --------
    >>> import numpy as np
    >>> from patrec import KNeighborsDensity
    >>> np.exp(KNeighborsDensity(2).fit([[0], [1], [3], [7]]).score_samples([[0], [5]]))
    array([0.25 , 0.125])
    """

    _kind = "k_neighbors_density"

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        algorithm: str = "auto",
        p: float = 2,
        metric: str = "minkowski",
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.p = p
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs = n_jobs

    def _input_tags(self) -> dict[str, bool]:
        return {}
