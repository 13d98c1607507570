"""Training rows that come in parts, as an estimator sees them."""

from __future__ import annotations

from typing import Any, Protocol


class Parts(Protocol):
    """Each estimator asks for the form that its native model is fitted from."""

    def summary(self, model: Any) -> Any:
        """The model's statistics, merged over all the parts."""

    def source(self) -> Any:
        """All rows, as a source for the core's EM loop."""

    def class_sources(self) -> tuple[list[Any], list[Any]]:
        """A source for each class, and their labels as the core keeps them."""
