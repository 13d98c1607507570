"""The support vector classifier with a kernel."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.fitted import Fitted
from .._base.options import with_options
from .._data.inputs import Features, FloatArray, Rows, is_sparse
from .._data.reader import RowReader
from .._data.table import Table, is_frame, read_numeric
from .margin import MarginClassifier, sparse_report


def _kernel_matrix(kernel: Callable[[Any, Any], Any], rows: Rows, training_rows: Rows) -> Features:
    matrix = kernel(rows, training_rows)
    return read_numeric(matrix.toarray() if is_sparse(matrix) else np.asarray(matrix))


class _KernelReader(RowReader):
    """Reads rows as their values of a callable kernel against the training rows."""

    def __init__(
        self, owner: str, kernel: Callable[[Any, Any], Any], training_rows: Rows, n_rows: int
    ) -> None:
        shape: Any = getattr(training_rows, "shape", ())
        columns = Features(None, 0, shape[1] if len(shape) == 2 else n_rows)
        super().__init__(owner, Table(training_rows).features(None) if is_frame(training_rows) else columns)
        self.plain_width = -1
        self.custom = kernel, training_rows

    def read(self, X: Rows) -> Features:
        kernel, training_rows = self.custom
        if self.names and is_frame(X):
            table = Table(X)
            if (order := self.order_of(table.names, table.n_columns)) and table.frame:
                X = table.frame.reordered(order)
        return _kernel_matrix(kernel, X, training_rows)


def _stored_like_x(model: _core.svm.SVC, values: FloatArray) -> Any:
    return sparse_report(values) if len(model.support_vectors.offsets) else values


@with_options
class SVC(MarginClassifier[_core.svm.SVC]):
    """The soft-margin support vector classifier with a kernel.

    Parameters
    ----------
    C : float
        What a unit of a row's shortfall from the margin costs.
    kernel : {"rbf", "linear", "poly", "sigmoid", "precomputed"} or callable
        "poly" is (gamma x.z + coef0)^degree. "sigmoid" is tanh(gamma x.z + coef0), whose optimum may be a
        local one. With "precomputed", X holds each row's kernel against every training row. A callable takes
        two sets of rows and returns their kernel matrix; that model pickles, but cannot go in a model file.
    degree : int
        Of the polynomial kernel.
    gamma : {"scale", "auto"} or float
        "scale" is 1 / (n_features * the weighted variance of all the cells of X), which a shift of one column
        changes. "auto" is 1 / n_features.
    coef0 : float
        The constant in the polynomial and sigmoid kernels.
    shrinking : bool
        Leave settled rows out until the end. It changes the time, not the optimum.
    probability : bool
        Fit a sigmoid to each machine's outputs on five folds, or fewer for a smaller class (Platt's method).
        `predict` then follows the posteriors.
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
        Accepted, and has no effect.
    multi_class : {"ovo", "ovr"}
        A machine for each pair of classes, or for each class against the rest.
    standardize : bool
        Store each column's mean and deviation, and standardise every row that the kernel sees. Sparse
        rows are scaled, but not centred.
    priors, loss, calibration
        As for `BayesClassifier`. The default priors are the class frequencies times `class_weight`.
    n_jobs : int, optional
        The most threads to use.

    Notes
    -----
    - A machine maximises sum(a) - sum(a a' y y' K) / 2 over multipliers with sum(a y) = 0, each between 0 and
      C times its class weight and sample weight.
    - The worst few hundred rows are solved by sequential minimal optimisation or, where the kernel is badly
      conditioned, by an active set; one product then updates the others. `tol` has libsvm's meaning. Neither
      `cache_size` nor the number of threads changes a bit of the result.
    - The RBF kernel of dense float32 rows in 48 or more columns comes from float32 products, unless an
      estimate of their error passes 1e-4 in an output or, in the fit, an eighth of `tol`.
    - Beyond the model and the cache, a fit takes about 200 bytes a row, and for each thread 2 MB and about
      500 rows of float64. Sparse rows are copied. NaN is an error.
    - With `probability`, a class's posterior is proportional to 1 / (1 + the sum of the odds against it). A
      machine that does no better than chance gives the priors, and `notes_` says so. One with fewer than 20
      rows gives a side of n rows the probability (n + 1) / (n + 2) at its margin. Folds keep a weighted row
      whole, where they would split its repeats.

    Examples
    --------
    >>> from patrec import SVC
    >>> model = SVC(kernel="linear", C=100).fit([[0, 0], [1, 0], [3, 0]], ["near", "near", "far"])
    >>> model.predict([[2.2, 5]]).tolist(), model.support_.tolist(), model.margin_.round(9).tolist()
    (['far'], [2, 1], [2.0])
    """

    _kind = "svc"
    _live = (*MarginClassifier._live, "break_ties")

    _: KW_ONLY
    kernel: str | Callable[[Any, Any], Any] = "rbf"
    degree: int = 3
    gamma: str | float = "scale"
    coef0: float = 0.0
    shrinking: bool = True
    tol: float = 1e-3
    cache_size: float = 200
    max_iter: int = -1
    decision_function_shape: str = "ovr"
    break_ties: bool = False
    multi_class: str = "ovo"
    standardize: bool = False

    def _input_tags(self) -> dict[str, bool]:
        return {"pairwise": self.kernel == "precomputed", "sparse": self.kernel != "precomputed"}

    def _options(self) -> dict[str, Any]:
        return super()._options() | ({"kernel": "precomputed"} if callable(self.kernel) else {})

    def _reports_pairs(self) -> bool:
        return self.decision_function_shape == "ovo"

    def _takes_sparse(self) -> bool:
        """Sparse rows would be scaled, but not centred."""
        return not self.standardize and super()._takes_sparse()

    def _follow(self, draft: Fitted[_core.svm.SVC], changed: frozenset[str]) -> None:
        super()._follow(draft, changed)
        draft.model.break_ties = bool(self.break_ties)

    def predict(self, X: Rows) -> NDArray[Any]:
        """The class with the most votes or, with ``probability=True``, of least risk."""
        return super().predict(X)

    def _read_training(self, X: Rows, sample_weight: ArrayLike | None = None) -> Features:
        if not callable(self.kernel):
            return super()._read_training(X)
        features = _kernel_matrix(self.kernel, X, X)
        features.reader = _KernelReader(type(self).__name__, self.kernel, X, features.n_rows)
        return features

    def _stored(self, fitted: Fitted[_core.svm.SVC]) -> dict[str, Any]:
        return super()._stored(fitted) | {"_custom": getattr(fitted.reader, "custom", None)}

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)
        if custom := vars(self).pop("_custom", None):
            reader = _KernelReader(type(self).__name__, custom[0], custom[1], self._state.reader.count)
            self._state = replace(self._state, reader=reader)

    @property
    def support_(self) -> NDArray[np.int32]:
        """The row numbers of the support vectors, by class."""
        return self._model.support_vectors.rows.astype(np.int32)

    @property
    def n_support_(self) -> NDArray[np.int32]:
        """How many support vectors each class has."""
        return self._model.support_vectors.counts.astype(np.int32)

    @property
    def support_vectors_(self) -> Any:
        """Those rows of X: sparse after a sparse fit, and empty for a precomputed kernel."""
        model = self._model
        vectors = model.support_vectors
        if len(vectors.offsets) == 0:
            return vectors.dense if vectors.dense.ndim == 2 else np.empty((0, 0))
        shape = (len(vectors.rows), model.n_features)
        return sparse_report((vectors.values, vectors.indices, vectors.offsets), shape)

    @property
    def dual_coef_(self) -> Any:
        """Each support vector's signed multiplier against each other class, or in each machine for "ovr".

        It is sparse after a sparse fit.
        """
        model = self._model
        return _stored_like_x(model, model.support_vectors.coefficients)

    @property
    def kernel_weights_(self) -> FloatArray:
        """The signed multipliers as (n_machines, n_support_vectors): what the kernels are summed with."""
        return self._model.kernel_weights()

    @property
    def coef_(self) -> Any:
        """The normal of each machine's hyperplane, over the columns as the linear kernel sees them.

        It is sparse after a sparse fit.
        """
        model = self._model
        if model.options()["kernel"] != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        return _stored_like_x(model, model.weights())

    @property
    def margin_(self) -> FloatArray:
        """2 / norm(w) for each machine, in the kernel's feature space."""
        return self._model.margins()

    @property
    def dual_objective_(self) -> FloatArray:
        """The value that each machine's dual problem reached."""
        return self._model.dual_objectives()

    @property
    def gamma_(self) -> float:
        """The gamma that was used."""
        return self._model.gamma

    @property
    def mean_(self) -> FloatArray | None:
        """What `standardize` subtracts from each column; None if it does not."""
        mean = self._model.mean
        return mean if len(mean) else None

    @property
    def scale_(self) -> FloatArray | None:
        """What `standardize` divides each column by; None without it."""
        scale = self._model.scale
        return scale if len(scale) else None

    @property
    def n_iter_(self) -> NDArray[np.int64]:
        """The solver's steps for each machine."""
        return self._model.iterations

    @property
    def fit_status_(self) -> int:
        """1 if a machine stopped before it converged, and otherwise 0."""
        return int(not self._model.converged)

    @property
    def shape_fit_(self) -> tuple[int, int]:
        """The shape of the training data."""
        fitted = self._fitted
        return fitted.model.n_training_rows, fitted.reader.count

    @property
    def probA_(self) -> FloatArray:
        """The slope of each machine's sigmoid, with libsvm's sign; empty without `probability`."""
        return -self._model.sigmoid_slopes

    @property
    def probB_(self) -> FloatArray:
        """The offset of each machine's sigmoid, with libsvm's sign; empty without `probability`."""
        fitted = self._fitted
        return fitted.model.sigmoid_offsets * (1 if len(fitted.classes) == 2 else -1)
