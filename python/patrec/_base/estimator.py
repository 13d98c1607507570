"""The base of every estimator: options in Python, the fitted model in the core."""

from __future__ import annotations

import copy
import html
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import KW_ONLY, replace
from numbers import Integral
from typing import Any, ClassVar, Generic, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import Data, Features, Rows, seed_from
from .._data.labelled import Matcher
from .._data.reader import RowReader, columns_of
from .._data.table import read_numeric
from .errors import ConvergenceWarning, not_fitted_type, warn
from .fitted import TURNS, Fitted, M
from .options import options_of, with_options
from .parts import Parts
from .progress import running
from .protocol import SklearnProtocol, parameter_defaults

T = TypeVar("T")

_CLASS_OF_KIND: dict[str, type[Estimator[Any]]] = {}
_NO_CLASSES = np.empty(0)
# By the core's Note::Kind. What was merely adjusted is left to `notes_`.
_WARNING_OF_NOTE = (None, ConvergenceWarning, UserWarning)
# What pickles of format 1 hold beside the model, and is now derived from it.
_DERIVED = ("n_features_in_", "feature_names_in_", "_codebook", "_wants_numbers", "_network", "_voting")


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


def _protect_fitted_attributes(cls: type[T]) -> type[T]:
    for name, member in list(vars(cls).items()):
        if name.endswith("_") and isinstance(member, property) and member.fset is None:
            setattr(cls, name, _read_only(name, member))
    return cls


@_protect_fitted_attributes
@with_options
class Estimator(SklearnProtocol, Generic[M]):
    """A fit builds a new native model and then adopts it, so a fit that fails changes nothing.

    A subclass names its native `_kind`, declares its options under `with_options`, and gives its fitted
    attributes as properties. Each method reads `_fitted`, or `_model`, only once.
    """

    _: KW_ONLY
    n_jobs: int | None = None
    verbose: bool | int = False

    #: The native kind. The first class to name one is the class that such a model becomes in Python.
    _kind: ClassVar[str]
    #: The options that may change between batches, as the statistics do not depend on them.
    _adjustable: ClassVar[tuple[str, ...]] = ()
    #: The options that may be keyed by class label.
    _by_class: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if "_kind" in vars(cls):
            _CLASS_OF_KIND.setdefault(cls._kind, cls)
        _protect_fitted_attributes(cls)

    # From options to an unfitted native model.

    def _options(self) -> dict[str, Any]:
        """The native options; by default those that the subclasses declare. The core checks them."""
        common = options_of(Estimator)
        options = {name: getattr(self, name) for name in options_of(type(self)) if name not in common}
        if "random_state" in options:
            options["random_state"] = seed_from(options["random_state"])
        return options

    def _with(self, **options: Any) -> Self:
        """This estimator if it has these very options, and otherwise a copy that has them."""
        if all(getattr(self, name) is value for name, value in options.items()):
            return self
        twin = copy.copy(self)
        for name, value in options.items():
            setattr(twin, name, value)
        return twin

    def _by_column(self) -> dict[str, Matcher]:
        """The options that may be labelled by column, each with what puts it in the columns' order."""
        return {}

    def _matched(self, columns: Features) -> Self:
        """An estimator like this one whose options, and those of its parts, give columns by position."""
        matchers = self._by_column().items()
        return self._with(**{name: match(getattr(self, name), columns, name) for name, match in matchers})

    def _build(self) -> M:
        """An unfitted native model."""
        return cast(M, _core.restore({"kind": self._kind, "options": self._options()}))

    def _start(self, features: Features) -> M:
        """The native model that is about to be fitted to these features."""
        model = self._matched(features)._build()
        if features.names is not None or features.categories is not None:
            model.set_columns(features.names, features.categories)
        return model

    # Reading training rows.

    def _takes_sparse(self) -> bool:
        """Whether a frame of sparse columns may reach the core as a sparse matrix."""
        return self._input_tags().get("sparse", False)

    def _read_training(self, X: Rows, sample_weight: ArrayLike | None = None) -> Features:
        """The weights matter where rows of weight zero must add no categories."""
        return read_numeric(X, self._takes_sparse())

    def _learns_categories(self) -> bool:
        """Whether what `_read_training` says of the columns may depend on the rows."""
        return False

    def _read_part(self, X: Rows, columns: Features) -> Features:
        """Reads some training rows of a larger table, which has these columns and categories."""
        return self._read_training(X)

    def _fit_parts(self, model: Any, parts: Parts) -> None:
        model.fit_summary(parts.summary(model))

    # The fitted state.

    def _turn(self) -> AbstractContextManager[object]:
        """Held by whatever makes the next state from the present one, so that no update is lost."""
        return TURNS.of(self)

    def _reader_of(self, model: M, has_text_names: bool) -> RowReader:
        return RowReader(type(self).__name__, columns_of(model, has_text_names), self._takes_sparse())

    def _state_of(
        self, model: M, classes: NDArray[Any] | None = None, has_text_names: bool = True, /
    ) -> Fitted[M]:
        reader = self._reader_of(model, has_text_names)
        return Fitted(model, reader, _NO_CLASSES if classes is None else classes)

    def _swap_in(self, fitted: Fitted[M]) -> Self:
        with self._turn():
            self._state = fitted
        return self

    def _adopt(self, model: M, classes: NDArray[Any] | None = None, has_text_names: bool = True) -> Self:
        """Makes a native model that was fitted under the present options this estimator's."""
        return self._swap_in(self._state_of(model, classes, has_text_names))

    def _finish(self, model: M, features: Features, classes: NDArray[Any] | None = None) -> Self:
        """Adopts a model that was just fitted to these features, and warns of what its fit noticed."""
        fitted = self._state_of(model, classes, features.has_text_names)
        self._swap_in(replace(fitted, reader=features.reader) if features.reader else fitted)
        for kind, text in model.notes():
            if category := _WARNING_OF_NOTE[kind]:
                warn(f"{type(self).__name__}: {text}", category)
        return self

    @property
    def _fitted(self) -> Fitted[M]:
        try:
            return self._state
        except AttributeError:
            raise not_fitted_type()(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    @property
    def _model(self) -> M:
        return self._fitted.model

    def __sklearn_is_fitted__(self) -> bool:
        return "_state" in vars(self)

    @property
    def n_features_in_(self) -> int:
        """The number of columns."""
        return self._fitted.reader.count

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of the columns, if they were strings."""
        reader = self._fitted.reader
        if reader.names is None or not reader.has_text_names:
            raise AttributeError(f"this {type(self).__name__} was fitted on columns without names")
        return np.array(reader.names, dtype=object)

    @property
    def notes_(self) -> list[str]:
        """What the fit did about degenerate data, and anything that it warned of."""
        return [text for _, text in self._model.notes()]

    # Calls into the core.

    def _running(self) -> AbstractContextManager[None]:
        """The context of every call that computes: it applies `n_jobs`."""
        return running(self.n_jobs)

    def _fitting(self) -> AbstractContextManager[None]:
        """The context of a fit: it applies `n_jobs` and `verbose`."""
        return running(self.n_jobs, type(self).__name__ if self.verbose else None)

    def _applied(self, fitted: Fitted[M], method: Callable[[Data], T], X: Rows) -> T:
        """Calls a method of `fitted.model` on rows. An idle context would cost a tenth of a small call."""
        if not fitted.reader.is_plain(X):
            X = fitted.reader.read(X).data
        if self.n_jobs is None:
            return method(X)
        with self._running():
            return method(X)

    # Further batches.

    def _continue(self, X: Rows, sample_weight: ArrayLike | None = None) -> tuple[M, Features]:
        """The native model that the next batch of a `partial_fit` changes, and that batch. Needs the turn."""
        if not self.__sklearn_is_fitted__():
            features = self._read_training(X, sample_weight)
            return self._start(features), features
        fitted = self._fitted
        model, features = self._resumed(fitted), fitted.reader.read_batch(X, sample_weight)
        if features.categories is not None:
            model.set_columns(model.columns(), features.categories)
        return model, features

    def _for_classes(self, classes: NDArray[Any]) -> Self:
        """An estimator like this one whose options that are keyed by label are in the order of `classes`."""
        return self

    def _resumed(self, fitted: Fitted[M]) -> M:
        """A copy of the fitted model under the present options. Those that it cannot follow raise."""
        model = fitted.model
        columns = columns_of(model)
        wanted, held = self._for_classes(fitted.classes)._start(columns).options(), model.options()
        if not isinstance(getattr(self, "random_state", None), Integral):
            wanted.pop("random_state", None)
        changed = {name: value for name, value in wanted.items() if not _agrees(value, held.get(name))}
        if refused := sorted(changed.keys() - set(self._adjustable)):
            raise ValueError(
                f"{' and '.join(refused)} changed after this {type(self).__name__} was fitted, and "
                "partial_fit cannot apply that to the earlier rows; undo the change, or start again with "
                "fit or on a clone"
            )
        if not changed:
            return model.clone()
        return cast(M, _core.restore(model.state() | {"options": held | changed}))

    # From a native model back to an estimator; copies and pickles.

    @classmethod
    def _parameters_of(cls, model: M) -> dict[str, Any]:
        """The constructor's arguments that stand for a native model's options."""
        return {name: value for name, value in model.options().items() if name in parameter_defaults(cls)}

    @classmethod
    def _classes_of(cls, model: M) -> NDArray[Any] | None:
        return None

    @classmethod
    def _from_native(cls, model: M, has_text_names: bool = True) -> Self:
        estimator = cls(**cls._parameters_of(model))
        if not model.is_fitted:
            return estimator
        return estimator._adopt(model, cls._classes_of(model), has_text_names)

    def _restore(self, model: M, classes: NDArray[Any] | None, has_text_names: bool) -> Self:
        """As `_adopt`, for a stored model: the options may have changed since its fit, so its own count."""
        cls = _CLASS_OF_KIND[model.kind]
        self._state = cls(**cls._parameters_of(model))._state_of(model, classes, has_text_names)
        return self

    def _attributes(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The attributes in `__dict__` and in slots, at one moment."""
        state: Any = object.__getstate__(self)
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        return dict(attributes or {}), slots

    def __copy__(self) -> Self:
        """The copy shares the present state, so it also serves calls that must all see one fit."""
        twin = object.__new__(type(self))
        Estimator.__setstate__(twin, self._attributes())
        return twin

    def __getstate__(self) -> Any:
        """Of the fitted state, only what cannot be derived. A pickle may name no private class."""
        attributes, slots = self._attributes()
        if fitted := attributes.pop("_state", None):
            attributes |= self._stored(fitted)
        return (attributes, slots) if slots else attributes

    def _stored(self, fitted: Fitted[M]) -> dict[str, Any]:
        labels = {"classes_": fitted.classes} if len(fitted.classes) else {}
        return {"_model": fitted.model, "_has_text_names": fitted.reader.has_text_names} | labels

    def __setstate__(self, state: Any) -> None:
        """An option that is younger than the pickle gets its default, from the class."""
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        own = vars(self)
        own.update(attributes or {})
        for name, value in slots.items():
            setattr(self, name, value)
        if "_model" in own:
            for name in _DERIVED:
                own.pop(name, None)
            self._restore(own.pop("_model"), own.pop("classes_", None), own.pop("_has_text_names", True))

    def _repr_html_(self) -> str | None:
        lines = ["not fitted"]
        if self.__sklearn_is_fitted__():
            fitted = self._state
            sizes = f"columns: {fitted.reader.count}"
            sizes += f", classes: {len(fitted.classes)}" if len(fitted.classes) else ""
            lines = [f"fitted ({sizes})", *(text for _, text in fitted.model.notes()[:5])]
        details = "".join(f"<br/><small>{html.escape(line)}</small>" for line in lines)
        return f"<div><code>{html.escape(repr(self))}</code>{details}</div>"


def wrap(model: _core.Model | None, part_of: Fitted[Any] | None = None) -> Any:
    """The Python object for a native model, which may be part of a fitted one."""
    if model is None:
        return None
    if isinstance(model, _core.PythonDensity):
        return model.wrapper.density
    return _CLASS_OF_KIND[model.kind]._from_native(model, part_of is None or part_of.reader.has_text_names)


def matched(density: Any, columns: Features) -> Any:
    """`Estimator._matched` for a part that may be a user's own object."""
    return density._matched(columns) if isinstance(density, Estimator) else density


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
