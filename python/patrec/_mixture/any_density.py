"""Mixtures of any density."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.options import with_options
from .._core import latent as native
from .._data.inputs import FloatArray, Rows
from .latent import LatentDensity


@with_options
class Mixture(LatentDensity[native.Mixture]):
    """A mixture of any density, fitted by EM. It takes the gaps, categories and sparse rows that that takes.

    Parameters
    ----------
    density : density
        To copy for each component. Your own needs ``fit(X, sample_weight=...)`` and ``score_samples``, and
        may have ``sample`` and ``n_parameters_``. Smoothing, such as `alpha`, applies to each component.
    n_components : int or "auto"
        "auto" tries ever more, until three in a row do no better. It goes by BIC or, if the density does not
        count its parameters, by held-out rows, on which a larger size must gain two standard errors.
    tol : float, optional
        Plain EM stops when a step gains less, in nats a row. By default accelerated EM runs until what is
        left to gain is negligible, and holds three numbers for each row and component, not one.
    max_iter : int
        The most steps on all the rows.
    n_init : int
        The number of short runs, on a sample of 4,096 rows or 64 for each component, from the best of which
        EM goes on. They begin in turn from k-means in standardised columns, in ranks, and from random rows.
    random_state : int or numpy generator, optional
    warm_start : bool
        Whether `fit` goes on from the fitted parameters, or from those of `from_parameters`.
    max_components : int
        The most components that "auto" tries.
    n_jobs : int, optional
    verbose : bool

    Examples
    --------
    >>> from patrec import Mixture, Poisson
    >>> model = Mixture(Poisson(alpha=0), 2, random_state=0).fit([[0], [1], [2], [40], [50]])
    >>> sorted(round(one.rates_.item()) for one in model.components_)
    [1, 45]
    """

    _kind = "mixture"

    n_components: int | str = 1
    _: KW_ONLY
    max_components: int = 10

    @classmethod
    def from_parameters(
        cls, weights: ArrayLike, components: Sequence[Any], *, n_features: int | None = None
    ) -> Self:
        """A mixture of fitted densities. `n_features` is needed only if none has ``n_features_in_``."""
        return cls._made_of(native.Mixture.from_parameters, components, n_features, weights=weights)

    @property
    def components_(self) -> list[Any]:
        """The fitted density of each component."""
        return self._members()

    @property
    def n_components_(self) -> int:
        """The number of components that were fitted."""
        return len(self.weights_)

    @property
    def candidates_(self) -> list[dict[str, Any]]:
        """The sizes among which "auto" chose; empty without it.

        Each has `n_components`, `bic` or `held_out_loss`, and `collapsed`: whether a component had too few
        rows or needed repairs, which makes that size ineligible.
        """
        model = self._model
        name = "held_out_loss" if model.n_parameters() is None else "bic"
        return [
            dict(zip(("n_components", name, "collapsed"), row, strict=True)) for row in model.candidates()
        ]

    def fit(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the mixture to the rows of X; `y` is ignored. A weight counts as that many rows."""
        with self._turn():  # A warm start is an update.
            return super().fit(X, y, sample_weight)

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
        """The responsibility of each component for each row; `weights_` for a row that none can produce."""
        fitted = self._fitted
        return self._applied(fitted, fitted.model.predict_proba, X)

    def bic(self, X: Rows, sample_weight: ArrayLike | None = None) -> float:
        """The Bayesian information criterion on these rows; lower is better."""
        fitted = self._fitted
        with self._running():
            return fitted.model.bic(fitted.reader.read(X).weighted(sample_weight))
