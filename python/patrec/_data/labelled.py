"""Options that are labelled by column, put in the order of the columns.

Labels are matched to names. Where either side has none, or only pandas' 0, 1, 2, ..., the order counts.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .inputs import Features, as_matrix
from .names import are_positions
from .table import Table, is_frame

#: Given an option's value, the columns and the option's name, the value by position. One without labels is
#: returned itself.
Matcher: TypeAlias = Callable[[Any, Features, str], Any]


class Labelled(NamedTuple):
    """A series or a mapping; or a frame, whose entries are its columns and whose `rows` are its index."""

    keys: list[str]
    entries: list[Any]
    rows: list[str] | None = None

    def transposed(self) -> Labelled:
        return Labelled(self.rows or [], list(np.array(self.entries).T), self.keys)


def labelled(value: Any) -> Labelled | None:
    """None for a value that has no labels. A mapping of mappings is a frame, by column."""
    if isinstance(value, Mapping):
        keys, entries = _texts(value), list(value.values())
        if entries and all(isinstance(one, Mapping) and one.keys() == entries[0].keys() for one in entries):
            return Labelled(keys, [[one[row] for row in entries[0]] for one in entries], _texts(entries[0]))
        return Labelled(keys, entries)
    if hasattr(value, "iloc"):
        if value.ndim == 1:
            return Labelled(_texts(value.index), value.tolist())
        return Labelled(_texts(value.columns), list(value.to_numpy().T), _texts(value.index))
    if is_frame(value) and (table := Table(value)).names:
        return Labelled(table.names, list(as_matrix(table.numbers()).T), _texts(range(table.n_rows)))
    return None


def _texts(labels: Any) -> list[str]:
    return list(map(str, labels))


def columns_named_by(*values: Any) -> Features:
    """The columns of a model that is made from these parameters: the first that has labels names them."""
    for value in values:
        if (found := labelled(value)) and not are_positions(found.keys):
            labels = value.keys() if hasattr(value, "keys") else found.keys
            are_text = all(isinstance(label, str) for label in labels)
            return Features(None, 0, len(found.keys), found.keys, has_text_names=are_text)
    return Features(None, 0, 0)


def _are_names(labels: Sequence[str], columns: Features) -> bool:
    """A part of a model may also be given the labels of the other parts' columns."""
    if columns.names is None or len(set(labels)) < len(labels):
        return False
    return set(columns.names) <= set(labels) <= set(columns.all_names or columns.names)


def _order(labels: list[str], columns: Features, argument: str) -> list[int]:
    if columns.names is not None and _are_names(labels, columns):
        position = {label: j for j, label in enumerate(labels)}
        return [position[name] for name in columns.names]
    if columns.names is None or are_positions(labels) or are_positions(columns.all_names or columns.names):
        return list(range(len(labels)))
    raise ValueError(f"{argument} is labelled {labels}, but the columns are {columns.names}")


def by_entry(value: Any, columns: Features, argument: str) -> Any:
    """An entry for each column: a number, or a row such as a pair of bounds. A frame may lie either way."""
    if (found := labelled(value)) is None:
        return value
    if found.rows is not None:
        if _are_names(found.rows, columns) or not _are_names(found.keys, columns):
            is_row = len(found.rows) == 1 and len(found.keys) > 1 and columns.n_columns != 1
            found = found if is_row else found.transposed()
        found = found._replace(entries=[one[0] if len(one) == 1 else one for one in found.entries])
    if isinstance(value, Mapping) and columns.names is None and set(value) == set(range(len(value))):
        return [value[position] for position in range(len(value))]
    return [found.entries[j] for j in _order(found.keys, columns, argument)]


def by_entry_or_for_all(value: Any, columns: Features, argument: str) -> Any:
    """As `by_entry`, but numbers that name no column, such as a column's quantiles, serve all of them."""
    found = labelled(value)
    if found and set(found.keys).isdisjoint(columns.names or ()) and not any(map(np.iterable, found.entries)):
        return found.entries
    return by_entry(value, columns, argument)


def as_square(value: Any, columns: Features, argument: str) -> Any:
    """A matrix with the columns along both axes, or its diagonal. An unlabelled axis follows the other."""
    found = labelled(value)
    if found is None or not any(map(np.iterable, found.entries)) or 1 in np.shape(found.entries):
        entries = by_entry(value, columns, argument)
        return [entries] if found and np.shape(found.entries) == (1, 1) else entries
    keys, rows = found.keys, found.rows or found.keys
    if len(keys) == len(rows) and set(keys) != set(rows):
        keys, rows = (rows, rows) if are_positions(keys) else (keys, keys if are_positions(rows) else rows)
    matrix = np.array(found.entries).T
    if matrix.shape != (len(rows), len(keys)):
        return matrix
    if columns.names is None and sorted(keys) == sorted(rows):
        columns = Features(None, 0, len(keys), keys)
    return matrix[np.ix_(_order(rows, columns, argument), _order(keys, columns, argument))]


def by_row(value: Any, columns: Features, argument: str) -> Any:
    """Rows, such as one for each component, that have a number for each column."""
    found = labelled(value)
    if found is None:
        return each(by_entry)(value, columns, argument)
    return np.array([found.entries[j] for j in _order(found.keys, columns, argument)]).T


def each(match: Matcher) -> Matcher:
    """For a list of such values."""

    def match_each(values: Any, columns: Features, argument: str) -> Any:
        if not isinstance(values, list | tuple):
            return values
        return unless_same(values, [match(value, columns, argument) for value in values])

    return match_each


def unless_same(old: Any, new: Any) -> Any:
    """The old list or mapping if the new one holds the very same things, so that a caller can tell."""
    olds, news = (old.values(), new.values()) if isinstance(old, Mapping) else (old, new)
    return old if all(first is second for first, second in zip(olds, news, strict=True)) else new
