"""Linear and quadratic discriminant analysis, with scikit-learn's arguments and attributes."""

from __future__ import annotations

import copy
import math
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.errors import warn
from .._base.options import with_options
from .._base.transformer import Transformer
from .._core import gaussian as native
from .._data.inputs import FloatArray, Rows, as_matrix
from .._data.labels import read_labels
from .classifiers import G, GaussianClassifierBase
from .density import Shrinkage

# Eigenvectors cost more than a fit, so they are found when first read, and kept out of pickles.
_PRINCIPAL_AXES: WeakKeyDictionary[object, list[native.PrincipalAxes]] = WeakKeyDictionary()


class _DiscriminantAnalysis(GaussianClassifierBase[G]):
    _solvers: ClassVar[tuple[str, ...]]
    solver: str
    shrinkage: Shrinkage
    covariance_estimator: Any

    def _options(self) -> dict[str, Any]:
        if self.solver not in self._solvers:
            raise ValueError(f"solver must be one of {self._solvers}; got {self.solver!r}")
        if self.covariance_estimator is not None:
            raise ValueError("covariance_estimator needs all the rows at once; call fit, or use shrinkage")
        return super()._options()

    def _decision_options(self, classes: NDArray[Any]) -> dict[str, Any]:
        options = super()._decision_options(classes)
        priors = np.asarray(options["priors"])
        # The core names whatever else is wrong with them.
        total = priors.sum() if priors.dtype.kind in "iuf" and np.all(priors >= 0) else 1
        if 0 < total < np.inf and abs(total - 1) > 1e-5:
            warn(f"The priors do not sum to 1, so they were divided by their sum, {total:g}")
            options["priors"] = priors / total
        return options

    def fit(
        self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Fits the classifier. A weight counts as that many rows; rows of a group are held out together."""
        if self.covariance_estimator is None:
            return super().fit(X, y, sample_weight, groups)
        if (
            self.shrinkage
            or self.calibration == "temperature"
            or sample_weight is not None
            or groups is not None
        ):
            raise ValueError(
                "covariance_estimator cannot be combined with shrinkage, temperature calibration, "
                "sample_weight or groups"
            )
        features, labels = self._read_training(X), read_labels(y, type(self).__name__)
        model = self._with(covariance_estimator=None)._prepare(features, labels.classes)
        rows = as_matrix(features.data)
        with self._fitting():
            summary = model.summarise(features.data, labels.native())
            moments = summary["statistics"]
            scatter = np.array(
                [self._scatter_of(rows[labels.codes == k]) for k in range(len(labels.classes))]
            )
            moments["scatter"] = scatter.sum(axis=0) if moments["form"] == "pooled" else scatter
            model.fit_summary(summary)
        return self._finish(model, features, labels.classes)

    def _scatter_of(self, rows: NDArray[Any]) -> FloatArray:
        """The estimator's covariance as the core keeps a scatter: a lower triangle, summed over the rows."""
        estimator = copy.deepcopy(self.covariance_estimator)
        if hasattr(estimator, "fit"):
            estimator.fit(rows)
        if not hasattr(estimator, "covariance_"):
            raise ValueError(f"covariance_estimator must have fit, and then covariance_; got {estimator!r}")
        covariance: FloatArray = np.atleast_2d(estimator.covariance_)
        return len(rows) * covariance[np.tril_indices(rows.shape[1])]


def _contrast(scores: FloatArray) -> FloatArray:
    """With two classes, which lie along the last axis, the second's scores less the first's."""
    return np.subtract(scores[..., 1], scores[..., 0]) if scores.shape[-1] == 2 else scores


@with_options
class _Leading:
    solver: str = "svd"
    shrinkage: Shrinkage = None


@with_options
class LinearDiscriminantAnalysis(
    _DiscriminantAnalysis[native.LinearDiscriminantAnalysis],
    Transformer[native.LinearDiscriminantAnalysis],
    _Leading,
):
    """Gaussian classes with one covariance, and Fisher's projection as `transform`.

    With far more columns than rows the covariance is never formed: the model holds its principal axes.

    Parameters
    ----------
    solver : {"svd", "lsqr", "eigen"}
        Accepted; each gives the results of scikit-learn's "svd".
    shrinkage : float from 0 to 1, or "auto", optional
        Pulls the covariance towards a multiple of the identity. "auto" is Ledoit and Wolf's amount
        for each class's standardised columns.
    n_components : int, optional
        The axes that `transform` keeps: at most ``min(n_classes - 1, n_features)``.
    store_covariance : bool
        Accepted; `covariance_` is always there.
    tol : float
        An axis that separates the classes less than this share of the best one is dropped.
    covariance_estimator : object with ``fit`` and ``covariance_``, optional
        Estimates each class's covariance, in place of `shrinkage`.
    priors, loss, calibration, n_jobs
        As for `BayesClassifier`. Priors move the decision and never the covariance.

    Examples
    --------
    >>> from patrec import LinearDiscriminantAnalysis
    >>> lda = LinearDiscriminantAnalysis().fit([[0], [2], [4], [6]], [0, 0, 1, 1])
    >>> lda.coef_, lda.intercept_
    (array([[4.]]), array([-12.]))
    """

    _kind = "linear_discriminant_analysis"
    _solvers = ("svd", "lsqr", "eigen")
    _adjustable = ("shrinkage", "n_components", "tol")

    priors: Any = None
    n_components: int | None = None
    store_covariance: bool = False
    tol: float = 1e-4
    covariance_estimator: Any = None

    def fit_transform(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Any:
        """Fits to X and y, and projects X on Fisher's axes."""
        with self._turn():
            return self.fit(X, y, sample_weight).transform(X)

    def decision_function(self, X: Rows) -> FloatArray:
        """``X @ coef_.T + intercept_``, without cancellation; for two classes, the log odds."""
        fitted = self._scoring()
        return _contrast(self._applied(fitted, fitted.model.decision_function, X))

    def _transform(self, X: Rows) -> FloatArray:
        fitted = self._fitted
        return self._applied(fitted, fitted.model.transform, X)

    def _n_outputs(self) -> int:
        return self._model.n_components

    @property
    def coef_(self) -> FloatArray:
        """The slopes, a row for each class; one row for two classes."""
        return np.atleast_2d(_contrast(self._model.coef.T).T)

    @property
    def intercept_(self) -> FloatArray:
        """The offset of each row of `coef_`."""
        return np.atleast_1d(_contrast(self._model.intercept))

    @property
    def covariance_(self) -> FloatArray:
        """The pooled covariance; with far more columns than rows, formed each time that it is read."""
        return self._model.covariance(0)

    @property
    def xbar_(self) -> FloatArray:
        """The mean of the class means under the priors, which `transform` maps to zero."""
        return self._model.xbar

    @property
    def scalings_(self) -> FloatArray:
        """Fisher's axes in columns, best first, each with unit variance within classes."""
        return self._model.scalings

    @property
    def explained_variance_ratio_(self) -> FloatArray:
        """Each axis's share of the variance between classes."""
        return self._model.explained_variance_ratio


@with_options
class QuadraticDiscriminantAnalysis(_DiscriminantAnalysis[native.QuadraticDiscriminantAnalysis]):
    """Gaussian classes with a covariance each. A singular one is repaired as a `Gaussian`'s is.

    Parameters
    ----------
    solver : {"svd", "eigen"}
        Accepted; both give the same results.
    shrinkage : float from 0 to 1, or "auto", optional
        Pulls each covariance towards a multiple of the identity. "auto" is Ledoit and Wolf's amount
        for the class's standardised columns.
    reg_param : float from 0 to 1
        Each covariance S then becomes ``(1 - reg_param) S + reg_param I``.
    store_covariance : bool
        Accepted; `covariance_` is always there.
    tol : float
        Accepted; no threshold depends on units.
    covariance_estimator : object with ``fit`` and ``covariance_``, optional
        Estimates each class's covariance, in place of `shrinkage`.
    priors, loss, calibration, n_jobs
        As for `BayesClassifier`.

    Examples
    --------
    >>> from patrec import QuadraticDiscriminantAnalysis
    >>> qda = QuadraticDiscriminantAnalysis().fit([[-1], [1], [-5], [5]], [0, 0, 1, 1])
    >>> qda.predict([[-4], [0], [4]])
    array([1, 0, 1])
    """

    _kind = "quadratic_discriminant_analysis"
    _solvers = ("svd", "eigen")
    _adjustable = ("shrinkage", "reg_param")

    _: KW_ONLY
    solver: str = "svd"
    shrinkage: Shrinkage = None
    reg_param: float = 0.0
    store_covariance: bool = False
    tol: float = 1e-4
    covariance_estimator: Any = None

    def decision_function(self, X: Rows) -> FloatArray:
        """`predict_joint_log_proba` without its term in 2 pi; for two classes, the log odds."""
        fitted = self._scoring()
        scores = self._applied(fitted, fitted.model.predict_joint_log_proba, X)
        scores += fitted.reader.count * math.log(2 * math.pi) / 2 / fitted.model.temperature
        return _contrast(scores)

    def _principal_axes(self) -> list[native.PrincipalAxes]:
        model = self._model
        if model not in _PRINCIPAL_AXES:
            _PRINCIPAL_AXES[model] = [model.principal_axes(number) for number in range(len(model.priors))]
        return _PRINCIPAL_AXES[model]

    @property
    def covariance_(self) -> list[FloatArray]:
        """The covariance of each class."""
        return list(self.covariances_)

    @property
    def scalings_(self) -> list[FloatArray]:
        """The eigenvalues of each class's covariance, descending."""
        return [axes.scalings for axes in self._principal_axes()]

    @property
    def rotations_(self) -> list[FloatArray]:
        """The eigenvectors of each class's covariance, in columns."""
        return [axes.rotations for axes in self._principal_axes()]
