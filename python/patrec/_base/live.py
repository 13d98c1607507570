"""The base of estimators with options that apply without a refit."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .estimator import Estimator
from .fitted import Fitted, M


class WithLiveOptions(Estimator[M]):
    """The first call after such an option changed swaps in a model that has it."""

    def _following(self, model: M) -> M:
        """A copy of the fitted model under the present `_live_options`."""
        raise NotImplementedError

    def _live_options(self) -> tuple[Any, ...]:
        raise NotImplementedError

    def _state_of(self, model: M, *details: Any) -> Fitted[M]:
        return replace(super()._state_of(model, *details), live=self._live_options())

    @property
    def _fitted(self) -> Fitted[M]:
        fitted = super()._fitted
        if fitted.live == self._live_options():
            return fitted
        with self._turn():
            fitted, live = self._state, self._live_options()
            if fitted.live != live:
                self._state = replace(fitted, model=self._following(fitted.model), live=live)
            return self._state
