"""Masked arrays, alone or inside lists. Nothing can be masked unless a program has imported numpy.ma."""

from __future__ import annotations

import sys
from itertools import chain
from typing import Any

import numpy as np

_LISTS = (list, tuple)
_NUMBERS = frozenset({int, float})


def is_masked(values: Any) -> bool:
    """Whether this is an array with masked cells, or a list that holds one or a masked cell."""
    masked_array = getattr(sys.modules.get("numpy.ma"), "MaskedArray", None)
    if masked_array is None:
        return False
    if not isinstance(values, _LISTS):
        return isinstance(values, masked_array) and values.dtype.names is None and bool(values.mask.any())
    types = set(map(type, values))
    if types and types <= {list, tuple}:
        types = set(map(type, chain.from_iterable(values)))
    elif list in types or tuple in types:
        types.add(masked_array)
    if types <= _NUMBERS:
        return False
    return any(issubclass(kind, masked_array) for kind in types) and any(map(is_masked, values))


def unmasked(values: Any) -> Any:
    """Values that are masked, with None in place of each masked cell. Other cells keep their types."""
    if isinstance(values, _LISTS):
        return [unmasked(item) for item in values]
    if isinstance(values, np.ma.MaskedArray):
        return np.where(values.mask, np.array(None), values.data.astype(object))[()]
    return values
