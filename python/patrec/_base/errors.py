"""Errors and warnings, which also count as scikit-learn's once a program has loaded it."""

from __future__ import annotations

import functools
import os
import sys
import warnings
from typing import Any, TypeVar, cast

E = TypeVar("E", bound=Exception)

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class NotFittedError(ValueError, AttributeError):
    """A model was asked for a result before it was fitted."""


class ImpossibleEvidenceError(ValueError):
    """The evidence has probability zero in the network, so no posterior exists."""


class MemoryLimitError(MemoryError, ValueError):
    """Exact inference would need more than the network's `memory_limit`. Nothing large was allocated."""


class ModelFileError(ValueError):
    """A model file or pickle is truncated, altered, of another kind, from a newer release, or invalid."""


class ConvergenceWarning(UserWarning):
    """A solver stopped at its limit; the message says what to change."""


class DataConversionWarning(UserWarning):
    """Input was reshaped to be usable."""


def shared_with_sklearn(own: type[E]) -> type[E]:
    """A type that handlers and filters catch under patrec's name and under scikit-learn's."""
    module = sys.modules.get("sklearn.exceptions")
    if module is None:
        return own
    return cast("type[E]", _joined(cast(type, own), getattr(module, own.__name__)))


@functools.cache
def _joined(own: type[Exception], theirs: type[Exception]) -> type:
    def reduce(error: Exception) -> tuple[Any, ...]:
        return _rebuild, (own, error.args)

    return type(own.__name__, (own, theirs), {"__module__": own.__module__, "__reduce__": reduce})


def _rebuild(own: type[E], args: tuple[Any, ...]) -> E:
    return shared_with_sklearn(own)(*args)


def not_fitted_type() -> type[NotFittedError]:
    return shared_with_sklearn(NotFittedError)


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warns at the user's own line, however deep inside the package the call is."""
    level, frame = 1, sys._getframe()
    while frame.f_back is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        level, frame = level + 1, frame.f_back
    if category in (ConvergenceWarning, DataConversionWarning):
        category = shared_with_sklearn(category)
    warnings.warn(message, category, stacklevel=level)
