"""The base of estimators with options that apply without a refit."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, ClassVar, Self

from .estimator import Estimator
from .fitted import Fitted, M


class WithLiveOptions(Estimator[M]):
    """The first call after such an option was set swaps in a model that has it."""

    _live: ClassVar[tuple[str, ...]]

    def _follow(self, draft: Fitted[M], changed: frozenset[str]) -> None:
        """Gives a copy of the fitted model the present values of these options."""
        raise NotImplementedError

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in self._live and "_state" in vars(self):
            self._mark_as_set(name)

    def _mark_as_set(self, *names: str) -> None:
        with self._turn():
            self._state = replace(self._state, unapplied=self._state.unapplied.union(names))

    def _restore(self, *stored: Any) -> Self:
        super()._restore(*stored)._mark_as_set(*self._live)
        return self

    @property
    def _fitted(self) -> Fitted[M]:
        try:
            fitted = self._state
        except AttributeError:
            return super()._fitted
        if not fitted.unapplied:
            return fitted
        with self._turn():
            fitted = self._state
            if fitted.unapplied:
                draft = replace(fitted, model=fitted.model.clone(), unapplied=frozenset())
                self._follow(draft, fitted.unapplied)
                self._state = draft
            return self._state
