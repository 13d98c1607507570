"""The base of estimators with options that apply without a refit."""

from __future__ import annotations

from dataclasses import replace
from operator import is_
from typing import Any, ClassVar, Self

from .estimator import Estimator
from .fitted import Fitted, M

_EDITED = object()


class WithLiveOptions(Estimator[M]):
    """The first call after such an option changed swaps in a model that has it."""

    _live: ClassVar[tuple[str, ...]]

    def _follow(self, draft: Fitted[M], changed: set[str]) -> None:
        """Gives a copy of the fitted model the present values of these options."""
        raise NotImplementedError

    def _live_options(self) -> tuple[Any, ...]:
        return tuple(map(self.__getattribute__, self._live))

    def set_params(self, **params: Any) -> Self:
        """Sets options. One that needs no refit applies at once, even if it is the same object, edited."""
        with self._turn():
            super().set_params(**params)
            if self.__sklearn_is_fitted__() and (held := self._state.live) is not None:
                pairs = zip(self._live, held, strict=True)
                live = tuple(
                    _EDITED if name in params and not _is_scalar(old) else old for name, old in pairs
                )
                self._state = replace(self._state, live=live)
        return self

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


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int | float | None)


def _is_same(first: Any, second: Any) -> bool:
    return first is second or (_is_scalar(first) and type(first) is type(second) and first == second)
