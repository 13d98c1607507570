"""Outliers as rows of low density."""

from __future__ import annotations

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.density import accepted_by_all, native_prototype
from .._base.estimator import matched, wrap
from .._base.options import with_options
from .._base.tabular import Tabular, roles_of
from .._data.inputs import Features, FloatArray, Rows
from .._data.names import Names
from .._data.roles import Role


@with_options
class OutlierDetector(Tabular[_core.OutlierDetector]):
    """Flags rows of low density, by scikit-learn's conventions: 1 is an inlier and -1 an outlier.

    Parameters
    ----------
    density : density, optional
        Any object with ``fit`` and ``score_samples``. By default a Parzen density of the columns of numbers,
        times a `Categorical` of the others.
    contamination : float
        The share of new, ordinary rows to flag; above 0 and at most 0.5. Held-out rows set the threshold.
    n_jobs : int, optional
    verbose : bool

    Notes
    -----
    - The default density is ``KernelDensity()``, with the mean in the gaps of a column of numbers.
    - By default, and under a density that takes gaps, a row with gaps gets the log density of a complete row
      that is as unusual, so one threshold serves all.
    - A constant column that has moved, or a new category where those are rare, gives a log density of -inf.
    - With fewer than about 1 / `contamination` distinct rows the fit warns, and only rows of density zero are
      flagged. If more than that share of held-out rows have density zero, as under narrow bins, it warns and
      nothing is flagged.

    Examples
    --------
    >>> from patrec import OutlierDetector
    >>> OutlierDetector(contamination=0.1).fit([[value / 10] for value in range(30)]).predict([[1], [9]])
    array([ 1, -1])
    """

    _kind = "outlier_detector"
    _estimator_type = "outlier_detector"

    density: Any = None
    contamination: float = 0.1

    def _options(self) -> dict[str, Any]:
        density = None if self.density is None else native_prototype(self.density)
        return {"density": density, "contamination": self.contamination}

    def _densities(self) -> list[Any]:
        return [] if self.density is None else [self.density]

    def _roles(self, names: Names, n_columns: int) -> list[Role]:
        return ["any"] * n_columns if self.density is None else roles_of(self.density, names, n_columns)

    def _matched(self, columns: Features) -> Self:
        return self._with(density=matched(self.density, columns))

    def _input_tags(self) -> dict[str, bool]:
        return (
            {"allow_nan": True, "string": True} if self.density is None else accepted_by_all([self.density])
        )

    @classmethod
    def _parameters_of(cls, model: _core.OutlierDetector) -> dict[str, Any]:
        options = model.options()
        density = options["density"] and wrap(_core.restore(options["density"]))
        return {"density": density, "contamination": options["contamination"]}

    @property
    def density_(self) -> Any:
        """The fitted density."""
        fitted = self._fitted
        return wrap(fitted.model.density, fitted)

    @property
    def offset_(self) -> float:
        """The log density below which a row is an outlier."""
        return self._model.offset

    def fit(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the density and the threshold; `y` is ignored."""
        features = self._read_training(X, sample_weight)
        model = self._start(features)
        with self._fitting():
            model.fit(features.weighted(sample_weight))
        return self._finish(model, features)

    def fit_predict(
        self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None
    ) -> NDArray[np.int64]:
        """Fits, and flags the training rows by their held-out scores."""
        features = self._read_training(X, sample_weight)
        model = self._start(features)
        with self._fitting():
            flags = model.fit_predict(features.weighted(sample_weight))
        self._finish(model, features)
        return flags.astype(np.int64)

    def predict(self, X: Rows) -> NDArray[np.int64]:
        """1 for an inlier and -1 for an outlier."""
        fitted = self._fitted
        return self._applied(fitted, fitted.model.predict, X).astype(np.int64)

    def score_samples(self, X: Rows) -> FloatArray:
        """The log density of each row; for one with gaps, that of a complete row that is as unusual."""
        fitted = self._fitted
        return self._applied(fitted, fitted.model.score_samples, X)

    def decision_function(self, X: Rows) -> FloatArray:
        """The log density less `offset_`: negative for an outlier."""
        one_fit = copy.copy(self)
        scores, offset = one_fit.score_samples(X), one_fit.offset_
        # Both may be -inf.
        return np.subtract(scores, offset, out=np.zeros_like(scores), where=scores != offset)
