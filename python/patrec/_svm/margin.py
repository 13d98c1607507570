"""What the support vector classifiers share."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY
from types import MethodType
from typing import Any, Self, TypeVar

from numpy.typing import NDArray

from .. import _core
from .._base.options import with_options
from .._data.inputs import FloatArray, Rows, Seed
from .._data.labels import is_keyed
from .._decision.classifier import PosteriorClassifier

M = TypeVar("M", bound="_core.svm.MarginClassifier")


class OnlyWithPosteriors:
    """A method that `hasattr` finds only with ``probability=True``, as scikit-learn's tools expect."""

    def __init__(self, method: Callable[..., FloatArray]) -> None:
        self.method = method

    def __get__(self, owner: Any, _: type) -> Callable[..., FloatArray]:
        if owner is None:
            return self.method
        if not owner._wants_posteriors():
            raise AttributeError(f"{self.method.__name__} needs posteriors; set probability=True")
        return MethodType(self.method, owner)


def sparse_report(contents: Any, shape: tuple[int, int] | None = None) -> Any:
    """A fitted attribute as a read-only CSR matrix, which is scikit-learn's type for it."""
    from scipy.sparse import csr_matrix

    matrix = csr_matrix(contents, shape=shape, copy=True)
    matrix.data.flags.writeable = False
    return matrix


def _factors_by_class(class_weight: Any, classes: NDArray[Any]) -> list[float]:
    """Labels that are left out weigh 1. Extra ones are a mistake only then, since a fold may lack a class."""
    given, labels = dict(class_weight.items()), classes.tolist()
    unknown = [label for label in given if label not in labels]
    if unknown and any(label not in given for label in labels):
        raise ValueError(f"class_weight names {unknown}, but the classes are {labels}")
    return [given.get(label, 1.0) for label in labels]


@with_options
class MarginClassifier(PosteriorClassifier[M]):
    """Binary machines that together choose among the classes."""

    _: KW_ONLY
    C: float = 1.0
    class_weight: Any = None
    probability: bool | str = False
    random_state: Seed = None

    _by_class = (*PosteriorClassifier._by_class, "class_weight")

    predict_proba = OnlyWithPosteriors(PosteriorClassifier.predict_proba)
    predict_log_proba = OnlyWithPosteriors(PosteriorClassifier.predict_log_proba)

    def _wants_posteriors(self) -> bool:
        # "deprecated" is the default that scikit-learn's `get_params` hands on.
        return self.probability != "deprecated" and bool(self.probability)

    def _can_decide(self) -> bool:
        return self.calibration is not None or self._wants_posteriors()

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        if self.probability == "deprecated":
            options["probability"] = False
        return options

    def _for_classes(self, classes: NDArray[Any]) -> Self:
        if not is_keyed(self.class_weight):
            return self
        return self._with(class_weight=_factors_by_class(self.class_weight, classes))

    @classmethod
    def _parameters_of(cls, model: M) -> dict[str, Any]:
        parameters = super()._parameters_of(model)
        factors = parameters["class_weight"]
        if model.is_fitted and factors is not None and not isinstance(factors, str):
            parameters["class_weight"] = dict(zip(model.schema()["labels"], factors.tolist(), strict=True))
        return parameters

    def _reports_pairs(self) -> bool:
        return False

    @property
    def intercept_(self) -> FloatArray:
        """The constant of each machine."""
        return self._model.intercepts

    @property
    def class_weight_(self) -> FloatArray:
        """The factor on C of each class."""
        return self._model.class_factors

    def decision_function(self, X: Rows) -> FloatArray:
        """A score for each row and class; with two classes, one score that is positive for the second."""
        fitted = self._scoring()
        outputs_of = fitted.model.machine_outputs if self._reports_pairs() else fitted.model.class_outputs
        outputs = self._applied(fitted, outputs_of, X)
        return outputs[:, 0] if len(fitted.classes) == 2 else outputs
