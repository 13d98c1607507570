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
        "tied" is full and shared, and the families are those of `GaussianMixture`. "auto" picks structure
        and shrinkage on held-out rows, within what `shared` and `shrinkage` leave open, down to one row a
        class. `partial_fit` keeps what the first fit picked. Under a shared covariance, "auto" also gives
        back to each class the log-likelihood that the error of its mean costs it beyond the largest's, so
        that in many columns a class of few rows is not lost. So it shares the covariance, in `partial_fit`
        too, if a class has under a row for every 32 columns and under half the rows of the largest.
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

    Notes
    -----
    `Gaussian` describes shrinkage and repairs. A shared covariance is the classes' scatter about their own
    means, over the total weight. The trace "own" equals ``BayesClassifier(Gaussian(shrinkage=s))``, and
    "pooled" tends to classify better when rows are scarce.

    No class with a covariance of its own is narrower than the step in which a column was recorded: a variance
    below a twelfth of that step's square is raised to it. QDA and `GaussianNB` do so only if some class has a
    constant column, and so keep scikit-learn's numbers on sound data.

    **"auto"** tries diagonal and full covariances, shared and not, with shrinkage 1, 0.8, 0.5, 0.3, 0.1,
    0.03, 0.003 and 0. A diagonal shrunk all the way stands for the spherical structure, which would depend on
    units. The least Brier score over five folds wins, and held-out likelihood breaks a tie. Folds stop once
    1,500 distinct rows have been held out, and a candidate that is far behind is dropped. With at most 200
    rows, and no more a class than there are columns, separate full covariances shrunk by 0.5 win unless
    another candidate is better by more than chance. With one row a class the model is the nearest mean in
    units of the ranges. After a fit, `partial_fit` and `remove_class` keep the choice; before one,
    `partial_fit` refuses "auto".

    **Few rows in many columns.** With at least 100 columns, and twice as many as the rows of a covariance, a
    shared or shrunk full covariance is held as a diagonal and n rows, and is inverted by Woodbury's identity.
    That takes n² d operations and 16 n d bytes. The answers are the same, to rounding, except that a
    shrinkage which adds under 1e-11 of some column's variance always gets the repair too. Without shrinkage
    the posteriors of such data are all 0 or 1. Each pattern of gaps in a query costs about as much as the
    fit. The d x d matrix is still formed by `covariances_`, `densities_`, Dask and a fit to rows with gaps,
    or with fewer columns that vary within the classes than rows.

    **Memory.** K full covariances otherwise hold 20 K d² bytes, which is 123 MB for ten classes of 784
    columns, and a fit takes up to 8 K d² more. "auto" factors each one up to 35 times.

    **Float32 rows** of 32 columns or more are scored in float32, after centring. Each row gets a bound on its
    rounding, at about five standard deviations, and is scored again in float64 if that could change its best
    class, or a posterior by 1e-4. All the Gaussian classifiers share these rules.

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
        nothing is added. If some class then has a variance of zero, those are repaired as in `Gaussian`,
        and no class is left narrower than the step in which a column was recorded.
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

    The equal priors only define `predict`: a calibrated `decide` uses the class frequencies unless you give
    others.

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
