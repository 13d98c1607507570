"""The linear support vector classifier."""

from __future__ import annotations

from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from .. import _core
from .._data.inputs import FloatArray, Seed
from .._decision.decision import read_terms
from .margin import MarginClassifier, sparse_report


class LinearSVC(MarginClassifier[_core.svm.LinearSVC]):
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
        Draws the order of coordinate descent, and the folds of `probability`.
    max_iter : int
        The limit on Newton steps, or on passes over the data.
    probability : bool
        Fit posteriors by cross-validation. `predict` then follows them.
    priors, loss_matrix, calibration
        What other classifiers call `priors`, `loss` and `calibration`; they need ``probability=True``.
    n_jobs : int, optional
        The most threads to use.

    Examples
    --------
    >>> from patrec import LinearSVC
    >>> model = LinearSVC().fit([[-2, 1], [-1, 0], [1, 1], [2, 0]], ["left", "left", "right", "right"])
    >>> model.predict([[3, 0]]).tolist()
    ['right']
    """

    _kind = "linear_svc"
    _accepts: ClassVar[dict[str, bool]] = {"sparse": True}
    _shows_sparse = False

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        dual: str | bool = "auto",
        tol: float = 1e-4,
        C: float = 1.0,
        multi_class: str = "ovr",
        fit_intercept: bool = True,
        intercept_scaling: float = 1,
        class_weight: Any = None,
        verbose: bool | int = 0,
        random_state: Seed = None,
        max_iter: int = 1000,
        probability: bool = False,
        priors: Any = None,
        loss_matrix: Any = None,
        calibration: str | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.dual = dual
        self.tol = tol
        self.C = C
        self.multi_class = multi_class
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.verbose = verbose
        self.random_state = random_state
        self.max_iter = max_iter
        self.probability = probability
        self.priors = priors
        self.loss_matrix = loss_matrix
        self.calibration = calibration
        self.n_jobs = n_jobs

    def _options(self) -> dict[str, Any]:
        if not isinstance(self.loss, str):
            raise ValueError("loss must be 'hinge' or 'squared_hinge'; LinearSVC takes costs as loss_matrix")
        options = super()._options() | {"loss": self.loss}
        del options["loss_matrix"]
        return options

    def _decision_options(self, classes: NDArray[Any]) -> dict[str, Any]:
        return read_terms(classes, self.priors, self.loss_matrix) | {"calibration": self.calibration}

    @classmethod
    def _parameters_of(cls, model: _core.svm.LinearSVC) -> dict[str, Any]:
        losses = {"loss": model.options()["loss"], "loss_matrix": model.decision_options().get("loss")}
        return super()._parameters_of(model) | losses

    def _adopt(self, model: _core.svm.LinearSVC) -> Self:
        self._shows_sparse = False
        return super()._adopt(model)

    @property
    def coef_(self) -> Any:
        """The normal of each machine's hyperplane, of shape (n_machines, n_features)."""
        return sparse_report(self._fitted.weights) if self._shows_sparse else self._fitted.weights

    @property
    def margin_(self) -> FloatArray:
        """2 / norm(w) for each machine."""
        return self._fitted.margins()

    @property
    def n_iter_(self) -> int:
        """The most iterations that a machine took."""
        return int(self._fitted.iterations.max())

    def sparsify(self) -> Self:
        """Makes `coef_` a sparse matrix. The model itself stays dense."""
        self._shows_sparse = self._fitted.is_fitted
        return self

    def densify(self) -> Self:
        """Makes `coef_` an array again."""
        return self._adopt(self._fitted)
