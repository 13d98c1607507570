"""The names of columns. A label of any type is known by its text."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from numbers import Integral
from typing import Any, TypeAlias

Names: TypeAlias = Sequence[str] | None


def names_of(labels: Sequence[Any], argument: str) -> list[str] | None:
    """None if numbers repeat among the labels, as they do when unnamed frames are joined."""
    names = list(map(str, labels))
    if len(set(names)) == len(names):
        return names or None
    counts = Counter(names)
    for label in labels:
        if isinstance(label, str) and counts[label] > 1:
            raise ValueError(f"{argument} has more than one column named {label!r}; rename or drop one")
    return None


def are_positions(names: Sequence[str]) -> bool:
    """Whether these are 0, 1, 2, ...: the labels that pandas gives where it was given none."""
    return all(name == str(position) for position, name in enumerate(names))


def column_order(given: Names, fitted: Names) -> list[int] | None:
    """Where each fitted column stands among the given ones; None if they are taken as they come."""
    if given is None or fitted is None or given == fitted:
        return None
    position = {name: j for j, name in enumerate(given)}
    if position.keys() == set(fitted):
        return [position[name] for name in fitted]
    if are_positions(given) or are_positions(fitted):
        return None
    message = "The feature names should match those that were passed during fit.\n"
    for title, names in (
        ("unseen at fit time", sorted(position.keys() - set(fitted))),
        ("seen at fit time, yet now missing", sorted(set(fitted) - position.keys())),
    ):
        if names:
            listed = names if len(names) <= 5 else [*names[:5], "..."]
            message += f"Feature names {title}:\n" + "".join(f"- {name}\n" for name in listed)
    raise ValueError(message)


def position_of(column: Any, names: Names, argument: str) -> int:
    """A column's position, from its name or else from its number."""
    if names is not None and str(column) in names:
        return names.index(str(column))
    if isinstance(column, Integral) and not isinstance(column, bool):
        return int(column)
    reason = "X has no column names" if names is None else "X has no such column"
    raise ValueError(f"{argument} names the column {column!r}, but {reason}")
