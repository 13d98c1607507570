"""The support vector classifier with a kernel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import Data, Features, FloatArray, Rows, Seed, is_sparse, read_numeric
from .margin import MarginClassifier, sparse_report


def _kernel_matrix(kernel: Callable[[Any, Any], Any], rows: Rows, training_rows: Rows) -> Features:
    matrix = kernel(rows, training_rows)
    return read_numeric(matrix.toarray() if is_sparse(matrix) else np.asarray(matrix))


class SVC(MarginClassifier[_core.svm.SVC]):
    """The soft-margin support vector classifier with a kernel.

    Parameters
    ----------
    C : float
        What a unit of a row's shortfall from the margin costs.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable
        A callable takes two sets of rows and returns their kernel matrix.
    degree : int
        Of the polynomial kernel.
    gamma : {"scale", "auto"} or float
        "scale" is 1 / (n_features * the weighted variance of X), and "auto" 1 / n_features.
    coef0 : float
        The constant in the polynomial and sigmoid kernels.
    shrinking : bool
        Leave settled rows out until the end. It changes the time, not the optimum.
    probability : bool
        Fit posteriors by cross-validation. `predict` then follows them.
    tol : float
        The largest violation of the optimality conditions that may remain.
    cache_size : float
        Megabytes of kernel values to keep, for all threads together.
    class_weight : mapping or "balanced", optional
        A factor on C by label.
    verbose : bool
        Show progress.
    max_iter : int
        The limit on each machine's steps; -1 for ten million, or 100 a row if that is more.
    decision_function_shape : {"ovr", "ovo"}
        Whether `decision_function` has a column for each class or for each pair.
    break_ties : bool
        Give equal votes to the class with the larger outputs, not to the first. It needs no refit.
    random_state : int or generator, optional
        Draws the folds of `probability`.
    multi_class : {"ovo", "ovr"}
        A machine for each pair of classes, or for each class against the rest.
    standardize : bool
        Store each column's mean and deviation, and standardise every row that the kernel sees.
    priors, loss, calibration
        As for every classifier with posteriors; they need ``probability=True``.
    n_jobs : int, optional
        The most threads to use.

    Examples
    --------
    >>> from patrec import SVC
    >>> model = SVC(kernel="linear", C=100).fit([[0, 0], [1, 0], [3, 0]], ["near", "near", "far"])
    >>> model.predict([[2.2, 5]]).tolist(), model.support_.tolist(), model.margin_.round(9).tolist()
    (['far'], [2, 1], [2.0])
    """

    _kind = "svc"
    #: After a fit with a callable kernel: that kernel, and the training rows.
    _custom: tuple[Callable[[Any, Any], Any], Rows] | None = None

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Seed = None,
        multi_class: str = "ovo",
        standardize: bool = False,
        priors: Any = None,
        loss: Any = None,
        calibration: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.multi_class = multi_class
        self.standardize = standardize
        self.priors = priors
        self.loss = loss
        self.calibration = calibration
        self.n_jobs = n_jobs

    def _input_tags(self) -> dict[str, bool]:
        return {"pairwise": self.kernel == "precomputed", "sparse": self.kernel != "precomputed"}

    def _options(self) -> dict[str, Any]:
        return super()._options() | ({"kernel": "precomputed"} if callable(self.kernel) else {})

    def _reports_pairs(self) -> bool:
        return self.decision_function_shape == "ovo"

    def fit(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the machines. Labels are any sortable values; a weight counts as that many rows."""
        earlier = vars(self).get("_model")
        try:
            return super().fit(X, y, sample_weight)
        finally:
            # A warning that is turned into an error comes after the new model is in place.
            if vars(self).get("_model") is not earlier:
                self._custom = (self.kernel, X) if callable(self.kernel) else None
                if self._custom and len(getattr(X, "shape", ())) == 2:
                    self.n_features_in_ = X.shape[1]

    def predict(self, X: Rows) -> NDArray[Any]:
        """The class with the most votes or, with ``probability=True``, of least risk."""
        if self._fitted.break_ties != bool(self.break_ties):
            model = self._fitted.clone()
            model.break_ties = bool(self.break_ties)
            self._model = model
        return super().predict(X)

    def _read_training(self, X: Rows) -> Features:
        return _kernel_matrix(self.kernel, X, X) if callable(self.kernel) else read_numeric(X)

    def _read_query(self, X: Rows) -> Data:
        return self._read_more(X).data if self._custom else super()._read_query(X)

    def _read_more(self, X: Rows) -> Features:
        if self._custom is None:
            return super()._read_more(X)
        kernel, training_rows = self._custom
        return _kernel_matrix(kernel, X, training_rows)

    def _stored_like_x(self, values: FloatArray) -> Any:
        return sparse_report(values) if len(self._fitted.support_vectors.offsets) else values

    @property
    def support_(self) -> NDArray[np.int32]:
        """The row numbers of the support vectors, by class."""
        return self._fitted.support_vectors.rows.astype(np.int32)

    @property
    def n_support_(self) -> NDArray[np.int32]:
        """How many support vectors each class has."""
        return self._fitted.support_vectors.counts.astype(np.int32)

    @property
    def support_vectors_(self) -> Any:
        """Those rows of X: sparse after a sparse fit, and empty for a precomputed kernel."""
        vectors = self._fitted.support_vectors
        if len(vectors.offsets) == 0:
            return vectors.dense if vectors.dense.ndim == 2 else np.empty((0, 0))
        shape = (len(vectors.rows), self.n_features_in_)
        return sparse_report((vectors.values, vectors.indices, vectors.offsets), shape)

    @property
    def dual_coef_(self) -> Any:
        """Each support vector's signed multiplier against each other class, or in each machine for "ovr".

        It is sparse after a sparse fit.
        """
        return self._stored_like_x(self._fitted.support_vectors.coefficients)

    @property
    def kernel_weights_(self) -> FloatArray:
        """The signed multipliers as (n_machines, n_support_vectors): what the kernels are summed with."""
        return self._fitted.kernel_weights()

    @property
    def coef_(self) -> Any:
        """The normal of each machine's hyperplane, over the columns as the linear kernel sees them.

        It is sparse after a sparse fit.
        """
        if self._fitted.options()["kernel"] != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._stored_like_x(self._fitted.weights())

    @property
    def margin_(self) -> FloatArray:
        """2 / norm(w) for each machine, in the kernel's feature space."""
        return self._fitted.margins()

    @property
    def dual_objective_(self) -> FloatArray:
        """The value that each machine's dual problem reached."""
        return self._fitted.dual_objectives()

    @property
    def gamma_(self) -> float:
        """The gamma that was used."""
        return self._fitted.gamma

    @property
    def mean_(self) -> FloatArray | None:
        """What `standardize` subtracts from each column; None if it does not."""
        return self._fitted.mean if len(self._fitted.mean) else None

    @property
    def scale_(self) -> FloatArray | None:
        """What `standardize` divides each column by; None without it."""
        return self._fitted.scale if len(self._fitted.scale) else None

    @property
    def n_iter_(self) -> NDArray[np.int64]:
        """The solver's steps for each machine."""
        return self._fitted.iterations

    @property
    def fit_status_(self) -> int:
        """1 if a machine stopped before it converged, and otherwise 0."""
        return int(not self._fitted.converged)

    @property
    def shape_fit_(self) -> tuple[int, int]:
        """The shape of the training data."""
        return self._fitted.n_training_rows, self.n_features_in_

    @property
    def probA_(self) -> FloatArray:
        """The slope of each machine's sigmoid, with libsvm's sign; empty without `probability`."""
        return -self._fitted.sigmoid_slopes

    @property
    def probB_(self) -> FloatArray:
        """The offset of each machine's sigmoid, with libsvm's sign; empty without `probability`."""
        return self._fitted.sigmoid_offsets if len(self.classes_) == 2 else -self._fitted.sigmoid_offsets
