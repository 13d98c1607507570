"""What Gaussian mixtures share, however they are estimated."""

from __future__ import annotations

import copy
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.density import IncrementalDensity, sample_count
from .._data.inputs import Features, FloatArray, Rows, Seed, seed_from
from .._gaussian.density import imputed, in_column_order

N = TypeVar("N", bound=_core.mixture.Mixture)


def _by_name(values: Any, names: list[str], argument: str) -> Any:
    """As `in_column_order`, which also takes a frame that has a row for each component."""
    labels = list(getattr(values, "columns", []))
    if not labels or not all(isinstance(label, str) for label in labels) or set(values.index) == set(labels):
        return in_column_order(values, names, argument)
    if sorted(labels) != sorted(names):
        raise ValueError(f"{argument} is labelled {labels}, but the columns are {names}")
    return values[names]


class Mixture(IncrementalDensity[N]):
    """A weighted sum of Gaussian components.

    `partial_fit` keeps its first rows until they are enough to place the components, and is stepwise
    EM from then on.
    """

    _accepts: ClassVar = {"allow_nan": True}
    _adjustable = frozenset({"learning_decay", "max_iter", "reg_covar", "tol", "warm_start"})

    random_state: Seed
    warm_start: bool

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        del options["verbose_interval"]
        return options

    def _is_warm(self) -> bool:
        return bool(self.warm_start) and self.__sklearn_is_fitted__()

    def _read_training(self, X: Rows) -> Features:
        return self._read_more(X) if self._is_warm() else super()._read_training(X)

    def _matched_to(self, names: list[str]) -> Self:
        """A copy whose labelled arguments are in the order of these columns."""
        matched = copy.copy(self)
        for name in ("means_init", "precisions_init", "mean_prior", "covariance_prior"):
            if hasattr(values := getattr(self, name, None), "iloc"):
                setattr(matched, name, _by_name(values, names, name))
        return matched

    def _start(self, features: Features) -> N:
        if not self._is_warm():
            return super(Mixture, self._matched_to(features.names) if features.names else self)._start(
                features
            )
        model = self._model.clone()
        names = model.schema()["columns"]
        model.set_options((self._matched_to(names) if names else self)._options())
        return model

    @property
    def n_components_(self) -> int:
        """The number of components that were fitted."""
        return len(self.weights_)

    @property
    def covariance_type_(self) -> str:
        """The structure of the covariances that were fitted."""
        return self._fitted.covariance_type

    @property
    def weights_(self) -> FloatArray:
        """The weight of each component."""
        return self._fitted.weights

    @property
    def means_(self) -> FloatArray:
        """The mean of each component, of shape (K, d)."""
        return self._fitted.means

    @property
    def covariances_(self) -> FloatArray:
        """Of shape (K, d, d) if full, (d, d) if tied, (K, d) if diagonal and (K,) if spherical."""
        return self._fitted.covariances

    @property
    def precisions_(self) -> FloatArray:
        """The inverses of the covariances, in the same shape."""
        return self._fitted.precisions()

    @property
    def precisions_cholesky_(self) -> FloatArray:
        """Upper triangular factors U such that ``U @ U.T`` is the precision."""
        return self._fitted.precisions_cholesky()

    @property
    def converged_(self) -> bool:
        """Whether the run that was kept stopped before `max_iter` made it."""
        return self._fitted.converged

    @property
    def n_iter_(self) -> int:
        """The number of steps in the run that was kept."""
        return len(self._fitted.lower_bounds)

    @property
    def lower_bounds_(self) -> list[float]:
        """The objective at each of those steps."""
        return [float(bound) for bound in self._fitted.lower_bounds]

    @property
    def lower_bound_(self) -> float:
        """The objective at the last step."""
        return float(self._fitted.lower_bounds[-1]) if self.n_iter_ else -np.inf

    def fit_predict(
        self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int64]:
        """Fits the mixture, and gives the most probable component of each row."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict(self, X: Rows) -> NDArray[np.int64]:
        """The most probable component of each row."""
        return self._applied_to(X, self._fitted.predict)

    def predict_proba(self, X: Rows) -> FloatArray:
        """The responsibility of each component for each row."""
        return self._applied_to(X, self._fitted.predict_proba)

    def impute(self, X: Rows) -> FloatArray:
        """The rows, with each NaN replaced by its mean given the rest of its row."""
        return imputed(self, X)

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[FloatArray, NDArray[np.int64]]:
        """Draws rows, and gives the component of each. The seed defaults to the estimator's own."""
        model = self._fitted
        seed = seed_from(self.random_state if random_state is None else random_state)
        with self._running():
            return model.sample_with_components(sample_count(n_samples), seed)
