"""The base of every estimator: constructor arguments in Python, the fitted model in the core."""

from __future__ import annotations

import html
from collections.abc import Callable
from contextlib import AbstractContextManager
from numbers import Integral
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data.inputs import Data, Features, Rows, column_order, read_numeric, reordered, seed_from
from .errors import ConvergenceWarning, not_fitted_type, warn
from .progress import running
from .protocol import SklearnProtocol, parameter_defaults

M = TypeVar("M", bound=_core.Model)
T = TypeVar("T")

_CLASS_OF_KIND: dict[str, type[Estimator[Any]]] = {}
_FLOAT64 = np.dtype(np.float64)
# By the core's Note::Kind. What was merely adjusted is left to `notes_`.
_WARNING_OF_NOTE = (None, ConvergenceWarning, UserWarning)


def _read_only(name: str, attribute: property) -> property:
    """A fitted attribute is a report of the native model, so a change to it must fail and not be lost."""

    def read(estimator: Any) -> Any:
        value = attribute.__get__(estimator)
        if isinstance(value, np.ndarray):
            value = value.view()
            value.flags.writeable = False
        return value

    def refuse(estimator: Any, value: Any) -> None:
        raise AttributeError(
            f"{name} is read-only. Make a model from your numbers with from_parameters or from_densities, "
            "or give other priors to decide"
        )

    return property(read, refuse, doc=attribute.__doc__)


class Estimator(SklearnProtocol, Generic[M]):
    """A fit builds a new native model and then adopts it, so a fit that fails changes nothing.

    A subclass names its native `_kind`, stores its constructor's arguments unchanged, and gives its
    fitted attributes as properties over `self._fitted`.
    """

    #: The native kind. The first class to name one is the class that such a model becomes in Python.
    _kind: ClassVar[str]
    #: The options that may change between batches, as the statistics do not depend on them.
    _adjustable: ClassVar[frozenset[str]] = frozenset(
        {"alpha", "force_alpha", "fit_prior", "class_prior"}
        | {"shrinkage", "shrinkage_trace", "var_smoothing", "reg_param"}
    )
    _model: M
    n_features_in_: int
    n_jobs: int | None = None
    verbose: bool | int = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_kind" in vars(cls):
            _CLASS_OF_KIND.setdefault(cls._kind, cls)
        for name, member in list(vars(cls).items()):
            if name.endswith("_") and isinstance(member, property) and member.fset is None:
                setattr(cls, name, _read_only(name, member))

    @classmethod
    def _library_defaults(cls) -> dict[str, Any]:
        """The arguments of patrec's own class. A user's subclass may fix some of them, and add others."""
        return parameter_defaults(next(base for base in cls.__mro__ if "_kind" in vars(base)))

    def __setstate__(self, state: Any) -> None:
        """An argument that is younger than the pickle gets its default."""
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        vars(self).update(self._library_defaults() | (attributes or {}))
        for name, value in slots.items():
            setattr(self, name, value)

    def _options(self) -> dict[str, Any]:
        """The native options; by default the constructor's arguments. The core checks them."""
        options = {name: getattr(self, name, default) for name, default in self._library_defaults().items()}
        for name in ("n_jobs", "verbose", "priors", "loss", "calibration"):
            options.pop(name, None)
        if "random_state" in options:
            options["random_state"] = seed_from(options["random_state"])
        return options

    def _build(self) -> M:
        """An unfitted native model."""
        return cast(M, _core.restore({"kind": self._kind, "options": self._options()}))

    def _start(self, features: Features) -> M:
        """The native model that is about to be fitted to these features."""
        model = self._build()
        if features.names is not None or features.categories is not None:
            model.set_columns(features.names, features.categories)
        return model

    def _adopt(self, model: M) -> Self:
        """Makes a fitted native model this estimator's."""
        names = model.schema()["columns"]
        vars(self).pop("feature_names_in_", None)
        if names:
            self.feature_names_in_ = np.array(names, dtype=object)
        self.n_features_in_ = model.n_features
        self._model = model
        return self

    def _finish(self, model: M) -> Self:
        """Adopts a model that was just fitted, and warns of what its fit noticed."""
        self._adopt(model)
        for kind, text in model.notes():
            if category := _WARNING_OF_NOTE[kind]:
                warn(f"{type(self).__name__}: {text}", category)
        return self

    @classmethod
    def _parameters_of(cls, model: M) -> dict[str, Any]:
        """The constructor's arguments that stand for a native model's options."""
        return {name: value for name, value in model.options().items() if name in parameter_defaults(cls)}

    @classmethod
    def _from_native(cls, model: M) -> Self:
        estimator = cls(**cls._parameters_of(model))
        return estimator._adopt(model) if model.is_fitted else estimator

    @property
    def _fitted(self) -> M:
        try:
            return self._model
        except AttributeError:
            raise not_fitted_type()(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    @property
    def notes_(self) -> list[str]:
        """What the fit did about degenerate data, and anything that it warned of."""
        return [text for _, text in self._fitted.notes()]

    def _running(self) -> AbstractContextManager[None]:
        """The context of every call that computes: it applies `n_jobs`."""
        return running(self.n_jobs)

    def _applied_to(self, X: Rows, method: Callable[[Data], T]) -> T:
        """Calls a method of the fitted model on rows. An idle context would cost a tenth of a small call."""
        if self.n_jobs is None:
            return method(self._read_query(X))
        with self._running():
            return method(self._read_query(X))

    def _fitting(self) -> AbstractContextManager[None]:
        """The context of a fit: it applies `n_jobs` and `verbose`."""
        return running(self.n_jobs, type(self).__name__ if self.verbose else None)

    def _read_training(self, X: Rows) -> Features:
        return read_numeric(X)

    def _read_weighted(self, X: Rows, sample_weight: ArrayLike | None) -> Features:
        """Overridden where rows of weight zero must not count in the reading, as they add no categories."""
        return self._read_training(X)

    def _read_query(self, X: Rows) -> Data:
        """Reads rows for the fitted model, matching a frame's columns by name."""
        if (
            type(X) is np.ndarray
            and X.dtype is _FLOAT64
            and X.ndim == 2
            and X.shape[1] == self.n_features_in_
        ):
            return X
        return self._read_more(X).data

    def _read_more(self, X: Rows) -> Features:
        """As `_read_query`, for callers that also need the row count."""
        features = read_numeric(X)
        if features.names is not None and hasattr(self, "feature_names_in_"):
            fitted = self.feature_names_in_.tolist()
            if features.names != fitted:
                features.data = reordered(features.data, column_order(features.names, fitted))
        self._check_column_count(features.n_columns)
        return features

    def _check_column_count(self, n_columns: int) -> None:
        if n_columns != self.n_features_in_:
            raise ValueError(
                f"X has {n_columns} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )

    def _continue(self, X: Rows, sample_weight: ArrayLike | None = None) -> tuple[M, Features]:
        """The native model that the next batch of a `partial_fit` changes, and that batch."""
        if self.__sklearn_is_fitted__():
            return self._resumed(), self._read_more(X)
        features = self._read_weighted(X, sample_weight)
        return self._start(features), features

    def _start_again(self, columns: Features) -> M:
        """The native model that the present arguments would start with, on the columns of the last fit."""
        return self._start(columns)

    def _resumed(self) -> M:
        """A copy of the fitted model under the present arguments. Those that it cannot follow raise."""
        names = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        wanted = self._start_again(Features(None, 0, self.n_features_in_, names)).options()
        held = self._model.options()
        if not isinstance(getattr(self, "random_state", None), Integral):
            wanted.pop("random_state", None)
        changed = {name: value for name, value in wanted.items() if not _agrees(value, held.get(name))}
        if refused := sorted(changed.keys() - self._adjustable):
            raise ValueError(
                f"{' and '.join(refused)} changed after this {type(self).__name__} was fitted, and "
                "partial_fit cannot apply that to the earlier rows; undo the change, or start again with "
                "fit or on a clone"
            )
        if not changed:
            return self._model.clone()
        return cast(M, _core.restore(self._model.state() | {"options": held | changed}))

    def _repr_html_(self) -> str | None:
        lines = ["not fitted"]
        if self.__sklearn_is_fitted__():
            sizes = f"columns: {self.n_features_in_}"
            sizes += f", classes: {len(self.classes_)}" if hasattr(self, "classes_") else ""
            lines = [f"fitted ({sizes})", *self.notes_[:5]]
        details = "".join(f"<br/><small>{html.escape(line)}</small>" for line in lines)
        return f"<div><code>{html.escape(repr(self))}</code>{details}</div>"


def wrap(model: _core.Model) -> Any:
    """The Python object for a native model."""
    if isinstance(model, _core.PythonDensity):
        return model.wrapper.density
    return _CLASS_OF_KIND[model.kind]._from_native(model)


def _agrees(wanted: Any, held: Any) -> bool:
    """Whether a fitted model holds these options. The seeds and columns of its parts came with the fit."""
    if isinstance(wanted, dict):
        names = wanted.keys() - {"random_state", "schema"}
        return isinstance(held, dict) and all(_agrees(wanted[name], held.get(name)) for name in names)
    if isinstance(wanted, list):
        return isinstance(held, list) and len(wanted) == len(held) and all(map(_agrees, wanted, held))
    if isinstance(wanted, np.ndarray):
        return isinstance(held, np.ndarray) and np.array_equal(wanted, held, equal_nan=True)
    if isinstance(wanted, _core.Model):
        return type(wanted) is type(held)
    return type(wanted) is type(held) and wanted == held
