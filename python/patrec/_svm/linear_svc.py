"""The linear support vector classifier."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

from .. import _core
from .._base.fitted import Fitted
from .._base.options import with_options
from .._data.inputs import FloatArray
from .margin import MarginClassifier, sparse_report


@with_options
class _Leading:
    penalty: str = "l2"


@with_options
class LinearSVC(MarginClassifier[_core.svm.LinearSVC], _Leading):
    """The linear support vector classifier, for many rows or many sparse columns.

    Parameters
    ----------
    penalty : {"l2", "l1"}
        The norm of the weights that is penalised. "l1" leaves many of them zero.
    loss : {"squared_hinge", "hinge"}
    dual : "auto" or bool
        For the squared hinge with the "l2" penalty: coordinate descent on the dual, or Newton's
        method on the primal. Both reach the same optimum, and "auto" takes the one that should be faster.
    tol : float
        How nearly the optimality conditions must hold.
    C : float
        What a unit of a row's loss costs.
    multi_class : {"ovr", "crammer_singer"}
        Each class against the rest, or one joint problem, which has its own loss and penalty.
    fit_intercept : bool
    intercept_scaling : float
        The value of the constant column whose weight gives the intercept. A larger one is penalised less.
    class_weight : mapping or "balanced", optional
        A factor on C by label.
    verbose : bool
        Show progress.
    random_state : int or generator, optional
        Draws the order of coordinate descent.
    max_iter : int
        The limit on Newton steps, or on passes over the data.
    probability : bool
        As for `SVC`.
    priors, loss_matrix, calibration
        What other classifiers call `priors`, `loss` and `calibration`.
    n_jobs : int, optional
        The most threads to use.

    Notes
    -----
    | problem | solver | one iteration | `tol` bounds |
    |---|---|---|---|
    | "squared_hinge", ``dual=False`` | Newton | a step | the gradient, relative to the first |
    | "hinge", or ``dual=True`` | dual descent | as many visits as rows | the spread of the gradients |
    | "l1" | descent on w | a pass over the columns in use | the subgradients' sum, relative to the first |
    | "crammer_singer" | descent by rows | as many visits as rows | the spread of a row's gradients |

    - ``dual="auto"`` takes the dual when there are fewer rows than columns. The exception is two classes of
      sparse rows with at least 10 entries a column and a mean C norm(x)^2 of at most 10, such as tf-idf.
      Those go to Newton's method, the one solver that shares a machine among threads.
    - C-ordered float64 and float32 rows, and float64 CSR with 32-bit indices, are read in place. Other
      layouts are copied, and "l1" makes a transposed copy. Several hyperplanes with up to 8 million weights
      in all keep a transposed copy once they have scored a sparse row. NaN is an error.

    Examples
    --------
    >>> from patrec import LinearSVC
    >>> model = LinearSVC().fit([[-2, 1], [-1, 0], [1, 1], [2, 0]], ["left", "left", "right", "right"])
    >>> model.predict([[3, 0]]).tolist()
    ['right']
    """

    _kind = "linear_svc"
    _accepts: ClassVar[dict[str, bool]] = {"sparse": True}
    _by_class = (*MarginClassifier._by_class, "loss_matrix")
    _live = ("priors", "loss_matrix")
    _loss_option = "loss_matrix"
    _shows_sparse = False

    loss: str = "squared_hinge"
    _: KW_ONLY
    dual: str | bool = "auto"
    tol: float = 1e-4
    multi_class: str = "ovr"
    fit_intercept: bool = True
    intercept_scaling: float = 1
    max_iter: int = 1000
    verbose: bool | int = 0
    loss_matrix: Any = None

    def _options(self) -> dict[str, Any]:
        if not isinstance(self.loss, str):
            raise ValueError("loss must be 'hinge' or 'squared_hinge'; LinearSVC takes costs as loss_matrix")
        options = super()._options() | {"loss": self.loss}
        del options["loss_matrix"]
        return options

    @classmethod
    def _parameters_of(cls, model: _core.svm.LinearSVC) -> dict[str, Any]:
        losses = {"loss": model.options()["loss"], "loss_matrix": model.decision_options().get("loss")}
        return super()._parameters_of(model) | losses

    def _swap_in(self, fitted: Fitted[_core.svm.LinearSVC]) -> Self:
        self._shows_sparse = False
        return super()._swap_in(fitted)

    @property
    def coef_(self) -> Any:
        """The normal of each machine's hyperplane, of shape (n_machines, n_features)."""
        weights = self._model.weights
        return sparse_report(weights) if self._shows_sparse else weights

    @property
    def margin_(self) -> FloatArray:
        """2 / norm(w) for each machine."""
        return self._model.margins()

    @property
    def n_iter_(self) -> int:
        """The most iterations that a machine took."""
        return int(self._model.iterations.max())

    def sparsify(self) -> Self:
        """Makes `coef_` a sparse matrix. The model itself stays dense."""
        self._shows_sparse = self._model.is_fitted
        return self

    def densify(self) -> Self:
        """Makes `coef_` an array again."""
        self._shows_sparse = not self._model.is_fitted
        return self
