"""Classifiers with a Gaussian for each class."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import ClassVar, TypeVar

import numpy as np

from .._base.options import with_options
from .._core import gaussian as native
from .._data.inputs import FloatArray
from .._decision.classifier import GenerativeClassifier, IncrementalClassifier
from .density import Shrinkage

G = TypeVar("G", bound=native.GaussianClassifierBase)


class GaussianClassifierBase(GenerativeClassifier[G], IncrementalClassifier[G]):
    """A Gaussian for each class, fitted in one pass."""

    _accepts: ClassVar = {"allow_nan": True}

    @property
    def means_(self) -> FloatArray:
        """The mean of each class, of shape (n_classes, n_features)."""
        return self._model.means

    @property
    def covariances_(self) -> FloatArray:
        """The covariances, of shape (n_classes, n_features, n_features) whatever their structure."""
        fitted = self._fitted
        return np.stack([fitted.model.covariance(number) for number in range(len(fitted.classes))])


@with_options
class GaussianClassifier(GaussianClassifierBase[native.GaussianClassifier]):
    """Gaussian classes with any covariance structure, or one chosen from the data.

    Parameters
    ----------
    covariance_type : {"full", "diag", "spherical", "tied", "EII", ..., "VVV", "auto"}
        The families are as in `GaussianMixture`. "tied" is full and shared. "auto" picks structure and shrinkage by cross-validation, within
        what `shared` and `shrinkage` leave open, and works down to one row a class.
    shared : bool
        One covariance for all classes, which makes the boundaries linear.
    shrinkage : float from 0 to 1, or "auto", optional
        Pulls each covariance towards equal variances in units of each column's range. "auto" is
        chosen by cross-validation.
    shrinkage_trace : {"auto", "own", "pooled"}
        Whether that diagonal target has the trace of the class's own covariance or of the pooled one.
        "auto" is "pooled" when anything is chosen by cross-validation, and otherwise "own".
    priors, loss, calibration, n_jobs
        As for `BayesClassifier`.
    verbose : bool
        Shows the progress of cross-validation.

    Examples
    --------
    >>> from patrec import GaussianClassifier
    >>> model = GaussianClassifier(shared=True).fit([[0], [2], [4], [6]], ["a", "a", "b", "b"])
    >>> model.predict_proba([[2.5]]).round(3)
    array([[0.881, 0.119]])
    """

    _kind = "gaussian_classifier"
    _adjustable = ("shrinkage", "shrinkage_trace")

    covariance_type: str = "full"
    shared: bool = False
    shrinkage: Shrinkage = None
    _: KW_ONLY
    shrinkage_trace: str = "auto"

    @property
    def covariance_type_(self) -> str:
        """The type that was fitted: "full", "diag", "spherical" or the family that was asked for."""
        model = self._model
        asked: str = model.options()["covariance_type"]
        return asked if asked.isupper() else model.covariance_type

    @property
    def shared_(self) -> bool:
        """Whether the fitted classes have one covariance."""
        return self._model.shared

    @property
    def shrinkage_(self) -> float:
        """The amount of shrinkage that was used."""
        return float(self._model.shrinkages[0])


@with_options
class GaussianNB(GaussianClassifierBase[native.GaussianNB]):
    """Gaussian naive Bayes: within a class, the columns are independent.

    Parameters
    ----------
    var_smoothing : float, optional
        The share of the largest column's variance that is added to every variance. By default
        nothing is added, and only a variance of zero is raised, by its own column's scale.
    priors, loss, calibration, n_jobs
        As for `BayesClassifier`.

    Examples
    --------
    >>> from patrec import GaussianNB
    >>> GaussianNB().fit([[0], [2], [3], [7]], [0, 0, 1, 1]).var_
    array([[1.],
           [4.]])
    """

    _kind = "gaussian_nb"
    _adjustable = ("var_smoothing",)

    _: KW_ONLY
    var_smoothing: float | None = None

    @property
    def theta_(self) -> FloatArray:
        """The means, of shape (n_classes, n_features)."""
        return self.means_

    @property
    def var_(self) -> FloatArray:
        """The variances, of shape (n_classes, n_features)."""
        return self._model.variances

    @property
    def class_prior_(self) -> FloatArray:
        """The same as `priors_`."""
        return self.priors_

    @property
    def class_count_(self) -> FloatArray:
        """The total training weight of each class."""
        return self._model.class_weights

    @property
    def epsilon_(self) -> float:
        """What `var_smoothing` added to every variance."""
        return self._model.epsilon


@with_options
class MinimumDistanceClassifier(GaussianClassifierBase[native.MinimumDistanceClassifier]):
    """The class of the nearest mean: Gaussians with one covariance and, by default, equal priors.

    Parameters
    ----------
    metric : {"euclidean", "mahalanobis"}
        The Mahalanobis distance is that of the pooled covariance.
    priors, loss, calibration, n_jobs
        As for `BayesClassifier`.

    Examples
    --------
    >>> from patrec import MinimumDistanceClassifier
    >>> MinimumDistanceClassifier().fit([[0], [1], [2], [9]], [0, 0, 0, 1]).predict([[4.9], [5.1]])
    array([0, 1])
    """

    _kind = "minimum_distance_classifier"

    metric: str = "euclidean"
