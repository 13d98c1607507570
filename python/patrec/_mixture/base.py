"""What Gaussian mixtures share, however they are estimated."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.column_law import ColumnLaw
from .._base.density import IncrementalDensity, sample_count
from .._base.estimator import Estimator
from .._base.fitted import M
from .._base.options import with_options
from .._base.parts import Parts
from .._data.inputs import Features, FloatArray, Rows, Seed, seed_from
from .._data.labelled import (
    Matcher,
    by_row,
)
from .._data.reader import columns_of
from .._gaussian.density import imputed

N = TypeVar("N", bound=_core.mixture.GaussianMixtureBase)


@with_options
class FittedByEm(Estimator[M]):
    """The options of every estimator that fits Gaussian mixtures."""

    n_components: int | str = 1
    _: KW_ONLY
    covariance_type: str = "full"
    tol: float | None = None
    reg_covar: float | None = None
    max_iter: int = 1000
    n_init: int = 1
    init_params: str = "auto"
    random_state: Seed = None
    learning_decay: float = 0.6

    _accepts: ClassVar = {"allow_nan": True}


@with_options
class GaussianMixtureBase(FittedByEm[N], ColumnLaw[N], IncrementalDensity[N]):
    """A weighted sum of Gaussian components.

    `partial_fit` keeps its first rows until they are enough to place the components, and is stepwise
    EM from then on.
    """

    _: KW_ONLY
    means_init: ArrayLike | None = None
    warm_start: bool = False
    verbose: bool | int = 0
    verbose_interval: int = 10

    _adjustable = ("learning_decay", "max_iter", "reg_covar", "tol", "warm_start")

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        del options["verbose_interval"]
        return options

    def _is_warm(self) -> bool:
        return bool(self.warm_start) and self.__sklearn_is_fitted__()

    def _read_training(self, X: Rows, sample_weight: ArrayLike | None = None) -> Features:
        return self._fitted.reader.read(X) if self._is_warm() else super()._read_training(X)

    def _by_column(self) -> dict[str, Matcher]:
        return super()._by_column() | {"means_init": by_row}

    def _start(self, features: Features) -> N:
        if not self._is_warm():
            return super()._start(features)
        model = self._model.clone()
        model.set_options(self._matched(columns_of(model))._options())
        return model

    def _fit_parts(self, model: N, parts: Parts) -> None:
        model.fit_source(parts.source())

    def fit(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the mixture to the rows of X; `y` is ignored. A weight counts as that many rows."""
        with self._turn():  # A warm start is an update.
            return super().fit(X, y, sample_weight)

    @property
    def n_components_(self) -> int:
        """The number of components that were fitted."""
        return len(self.weights_)

    @property
    def covariance_type_(self) -> str:
        """The structure of the covariances that were fitted."""
        return self._model.covariance_type

    @property
    def weights_(self) -> FloatArray:
        """The weight of each component."""
        return self._model.weights

    @property
    def means_(self) -> FloatArray:
        """The mean of each component, of shape (K, d)."""
        return self._model.means

    @property
    def covariances_(self) -> FloatArray:
        """Of shape (K, d, d) if full, (d, d) if tied, (K, d) if diagonal and (K,) if spherical.

        Of the fourteen families, those that end in "II" are held as spherical, the others that end in "I" as
        diagonal, "EEE" as tied, and the rest as full.
        """
        return self._model.covariances

    @property
    def precisions_(self) -> FloatArray:
        """The inverses of the covariances, in the same shape."""
        return self._model.precisions()

    @property
    def precisions_cholesky_(self) -> FloatArray:
        """Upper triangular factors U such that ``U @ U.T`` is the precision."""
        return self._model.precisions_cholesky()

    @property
    def converged_(self) -> bool:
        """Whether the run that was kept stopped before `max_iter` made it."""
        return self._model.converged

    @property
    def n_iter_(self) -> int:
        """The number of steps in the run that was kept."""
        return len(self._model.lower_bounds)

    @property
    def lower_bounds_(self) -> list[float]:
        """The objective at each of those steps."""
        return [float(bound) for bound in self._model.lower_bounds]

    @property
    def lower_bound_(self) -> float:
        """The objective at the last step."""
        bounds = self._model.lower_bounds
        return float(bounds[-1]) if len(bounds) else -np.inf

    def fit_predict(
        self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int64]:
        """Fits the mixture, and gives the most probable component of each row."""
        with self._turn():
            return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict(self, X: Rows) -> NDArray[np.int64]:
        """The most probable component of each row."""
        fitted = self._fitted
        return self._applied(fitted, fitted.model.predict, X)

    def predict_proba(self, X: Rows) -> FloatArray:
        """The responsibility of each component for each row."""
        fitted = self._fitted
        return self._applied(fitted, fitted.model.predict_proba, X)

    def impute(self, X: Rows) -> FloatArray:
        """The rows, with each NaN replaced by its mean given the rest of its row."""
        return imputed(self, X)

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[FloatArray, NDArray[np.int64]]:
        """Draws rows, and gives the component of each. The seed defaults to the estimator's own."""
        model = self._model
        seed = seed_from(self.random_state if random_state is None else random_state)
        with self._running():
            return model.sample_with_components(sample_count(n_samples), seed)
