"""The k-nearest-neighbour rule and density."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.density import Density
from .._base.fitted import Fitted
from .._base.options import with_options
from .._data.inputs import FloatArray, Rows
from .._data.reader import columns_of
from .._decision.classifier import IncrementalClassifier, PosteriorClassifier
from .neighbor_search import NeighborEstimator, WithLeafSize


def _as_exact_shares(posteriors: FloatArray, k: int) -> FloatArray:
    """Posteriors pass through logs, after which three votes of four would miss a threshold of 0.75."""
    has_votes = posteriors > 0
    rounded = posteriors[has_votes]
    exact = np.rint(rounded * k) / k
    posteriors[has_votes] = np.where(np.abs(rounded - exact) < 4e-15 * exact, exact, rounded)
    return posteriors


@with_options
class KNeighborsClassifier(
    WithLeafSize,
    NeighborEstimator[_core.neighbors.KNeighborsClassifier],
    PosteriorClassifier[_core.neighbors.KNeighborsClassifier],
    IncrementalClassifier[_core.neighbors.KNeighborsClassifier],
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

    Notes
    -----
    - Rows that are tied with the last neighbour share its vote, and a tied vote goes to the first class.
      Under "distance", neighbours that coincide with the query vote alone.
    - `priors` reweight each class's votes by its prior over its training frequency, and
      ``decide(groups=...)`` pools the votes of a group's rows.
    - A function for `weights` is called on batches, needs a given k, and returns finite votes that are not
      negative. Where all are 0, the posteriors are the priors. Such a model pickles if the function does,
      but cannot go in a model file.
    - "auto" takes the smallest k of least error in the plain vote, without `priors` or `loss`. A row is left
      out with every row identical to it, or with its group. After `partial_fit` or `remove_class`, k is
      chosen anew when it is next wanted, unless groups chose it.
    - Sample weights that sum to less than their effective size, sum(w)^2 / sum(w^2), are scaled up to it.
    - `partial_fit` and `remove_class` give the votes of a fresh fit, and rows keep their numbers.
      Precomputed distances allow neither. After a load or `calibrate`, `decide` goes on from that
      calibration.

    Examples
    --------
    >>> from patrec import KNeighborsClassifier
    >>> classifier = KNeighborsClassifier(4).fit([[0], [1], [2], [3], [4]], ["a", "a", "a", "b", "b"])
    >>> classifier.predict_proba([[1]])
    array([[0.75, 0.25]])
    """

    _kind = "k_neighbors_classifier"
    _live = (*PosteriorClassifier._live, "n_neighbors", "weights")
    #: There is one label for each row.
    outputs_2d_ = False

    _: KW_ONLY
    weights: str | Callable[[FloatArray], ArrayLike] | None = "uniform"
    max_neighbors: int = 30

    def _options(self) -> dict[str, Any]:
        weights = _core.neighbors.VoteFunction(self.weights) if callable(self.weights) else self.weights
        return super()._options() | {"weights": weights}

    @classmethod
    def _parameters_of(cls, model: _core.neighbors.KNeighborsClassifier) -> dict[str, Any]:
        parameters = super()._parameters_of(model)
        weights = parameters["weights"]
        return parameters | {"weights": weights if isinstance(weights, str) else weights.function}

    def _follow(self, draft: Fitted[_core.neighbors.KNeighborsClassifier], changed: frozenset[str]) -> None:
        super()._follow(draft, changed)
        if changed & {"n_neighbors", "weights"}:
            draft.model.set_voting(self._matched(columns_of(draft.model))._options())

    def _default_count(self, model: _core.neighbors.KNeighborsClassifier) -> Any:
        with self._running():
            return model.n_neighbors() if self.n_neighbors == "auto" else self.n_neighbors

    @property
    def n_neighbors_(self) -> int:
        """The k in use."""
        with self._running():
            return self._model.n_neighbors()

    @property
    def leave_one_out_errors_(self) -> FloatArray:
        """The error rates of k = 1, 2, ... with ``n_neighbors="auto"``; otherwise empty."""
        with self._running():
            return self._model.leave_one_out_errors()

    def predict(self, X: Rows | None) -> NDArray[Any]:
        """The label of least risk for each row; for None, the leave-one-out label of each training row."""
        if X is not None:
            return super().predict(X)
        fitted = self._fitted
        with self._running():
            return fitted.classes[fitted.model.predict_training_rows()]

    def predict_proba(self, X: Rows | None) -> FloatArray:
        """The posterior of each class; for None, the leave-one-out posteriors of the training rows."""
        if X is not None:
            return _as_exact_shares(super().predict_proba(X), self.n_neighbors_)
        with self._running():
            return _as_exact_shares(self._model.predict_proba_training_rows(), self._model.n_neighbors())


@with_options
class KNeighborsDensity(
    NeighborEstimator[_core.neighbors.KNeighborsDensity], Density[_core.neighbors.KNeighborsDensity]
):
    """k / (N V), where V is the volume of the smallest ball around a point that holds k of the N rows.

    It needs dense rows, does not integrate to 1, and cannot be sampled. Where k rows coincide with the point,
    the radius is raised to 2^-52 times the widest range of a column, so that the density stays finite.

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

    def _input_tags(self) -> dict[str, bool]:
        return {}
