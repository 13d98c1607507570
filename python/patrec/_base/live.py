"""The base of estimators with options that apply without a refit."""

from __future__ import annotations

from dataclasses import replace
from operator import is_
from typing import Any, ClassVar

from .estimator import Estimator
from .fitted import Fitted, M


class WithLiveOptions(Estimator[M]):
    """The first call after such an option changed swaps in a model that has it."""

    _live: ClassVar[tuple[str, ...]]

    def _follow(self, draft: Fitted[M], changed: set[str]) -> None:
        """Gives a copy of the fitted model the present values of these options."""
        raise NotImplementedError

    def _live_options(self) -> tuple[Any, ...]:
        return tuple(map(self.__getattribute__, self._live))

    def _state_of(self, model: M, *details: Any) -> Fitted[M]:
        return replace(super()._state_of(model, *details), live=self._live_options())

    @property
    def _fitted(self) -> Fitted[M]:
        fitted = super()._fitted
        if fitted.live is not None and all(map(is_, fitted.live, map(self.__getattribute__, self._live))):
            return fitted
        with self._turn():
            held, live = self._state.live, self._live_options()
            changed = {
                name for j, name in enumerate(self._live) if held is None or not _is_same(held[j], live[j])
            }
            draft = replace(self._state, live=live)
            if changed:
                draft = replace(draft, model=draft.model.clone())
                self._follow(draft, changed)
            self._state = draft
            return draft


def _is_same(first: Any, second: Any) -> bool:
    is_scalar = isinstance(first, str | int | float) and type(first) is type(second)
    return first is second or (is_scalar and first == second)
