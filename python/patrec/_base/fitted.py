"""What a fit leaves behind, and the turns that updates of one estimator take."""

from __future__ import annotations

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from threading import RLock
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from numpy.typing import NDArray

from .. import _core
from .._data.reader import RowReader

M = TypeVar("M", bound=_core.Model)


@dataclass(frozen=True, eq=False)
class Fitted(Generic[M]):
    """All that a prediction reads. None of it changes: a fit swaps the whole, and a call reads it once."""

    model: M
    reader: RowReader
    #: A classifier's labels, by the model's class numbers; otherwise empty.
    classes: NDArray[Any]
    #: The options that need no refit, and were set after the model was made.
    unapplied: frozenset[str] = frozenset()


class _Turns:
    """Locks are kept apart from their estimators, so that no copy, pickle or forked child inherits one."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._guard = RLock()
        self._locks: WeakValueDictionary[int, RLock] = WeakValueDictionary()
        #: Kept alive, so that a run of small edits need not make a lock for each.
        self._latest = (0, RLock())

    def of(self, estimator: object) -> AbstractContextManager[object]:
        key, lock = self._latest
        if key != id(estimator):
            with self._guard:
                lock = self._locks.setdefault(id(estimator), RLock())
                self._latest = (id(estimator), lock)
        return lock


TURNS = _Turns()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=TURNS.reset)
