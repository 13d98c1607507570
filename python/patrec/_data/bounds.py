"""The `bounds` argument of densities with bounded support."""

from __future__ import annotations

from typing import Any

import numpy as np

from .inputs import FloatArray


def read_bounds(bounds: Any) -> FloatArray | None:
    """A pair, or a pair for each column, as rows of two numbers. None at either end is infinity."""
    if bounds is None:
        return None
    try:
        pairs = np.atleast_2d(np.array(bounds, dtype=object))
        return np.array(
            [[-np.inf if low is None else low, np.inf if high is None else high] for low, high in pairs],
            dtype=np.float64,
        )
    except (TypeError, ValueError):
        raise ValueError(
            f"bounds must be a pair (low, high), or one pair for each column; got {bounds!r}"
        ) from None
