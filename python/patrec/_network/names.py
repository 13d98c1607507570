"""Names of variables and states, as arguments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from .._data.columns import Category

#: One variable's name, or several.
Names: TypeAlias = str | Iterable[str]

PLAIN_TYPES = frozenset({str, int, bool})
_TEXT = frozenset({str})
_UNORDERED = (set, frozenset)


def check_name(name: str) -> None:
    if not isinstance(name, str):
        raise TypeError(f"the name of a variable must be a string; got {name!r}")


def listed(names: Names) -> list[str]:
    result = [names] if isinstance(names, str) else list(names)
    for name in result:
        check_name(name)
    return result


def ordered(names: Names, argument: str) -> list[str]:
    """Names that stand for the axes of a table."""
    if type(names) is list and _TEXT.issuperset(map(type, names)):
        return names.copy()
    if isinstance(names, _UNORDERED) and len(names) > 1:
        raise TypeError(f"{argument} gives the order of a table's axes, and a set has none; pass a list")
    return listed(names)


def read_states(name: str, states: Iterable[Category]) -> list[Category]:
    if type(states) is list and PLAIN_TYPES.issuperset(map(type, states)):
        return states
    if isinstance(states, (str, *_UNORDERED)) or not isinstance(states, Iterable):
        raise TypeError(f"the states of {name!r} must be a list; got {states!r}")
    values = [state.item() if isinstance(state, np.generic) else state for state in states]
    for value in values:
        if not isinstance(value, Category) or value != value:
            raise TypeError(f"the states of {name!r} must be strings, numbers or booleans; got {value!r}")
    return values
