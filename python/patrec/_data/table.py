"""The one reader of tables: frames of any library, dicts of columns, and arrays of any element type."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from .cells import as_array, in_one_spelling, read_array
from .columns import Column
from .inputs import Data, Features, Rows, as_numbers, is_sparse
from .masks import is_masked
from .names import names_of

if TYPE_CHECKING:
    from .frames import Frame


@cache
def _frames() -> Any:
    """narwhals is imported when the first frame arrives."""
    from . import frames

    return frames


class Table:
    """The columns of `data`, each converted only when it is read.

    `names` holds the labels of the columns as text, or is None. Messages call the data `argument`.
    """

    def __init__(self, data: Any, argument: str = "X") -> None:
        require_in_memory(data, argument)
        self.frame: Frame | None = None
        self._argument = argument
        self._sources: list[Any] | None = None
        if is_frame(data):
            self.frame = _frames().open_frame(data)
        if self.frame:
            labels: Sequence[Any] = self.frame.labels
            self.n_rows, self.n_columns = self.frame.n_rows, len(labels)
        else:
            labels, self._sources = _split(data, argument)
            self.n_rows = len(self._sources[0]) if self._sources else len(data)
            self.n_columns = len(self._sources)
        self.names = names_of(labels, argument)
        self.has_text_names = all(isinstance(label, str) for label in labels)
        for position, source in enumerate(self._sources or ()):
            if len(source) != self.n_rows:
                raise ValueError(
                    f"{self.label(position)} of {argument} has {len(source)} rows, "
                    f"but {self.label(0)} has {self.n_rows}"
                )

    def label(self, position: int) -> str:
        """How messages name a column."""
        return f"column {position}" + ("" if self.names is None else f" ({self.names[position]!r})")

    def column(self, position: int) -> Column:
        """Reads one column to learn from: it has one category for the spellings of one value."""
        column = self._read(position, is_query=False)
        return in_one_spelling(column) if column.kind == "text" else column

    def query_column(self, position: int) -> Column:
        """Reads one column, for a fitted model."""
        return self._read(position, is_query=True)

    def _read(self, position: int, is_query: bool) -> Column:
        if self._sources is None:
            self._sources = self.frame.series() if self.frame else []
        source = self._sources[position]
        if isinstance(source, np.ndarray):
            return read_array(source, self.label(position))
        column: Column = _frames().read_series(source, self.label(position), is_query)
        return column

    def numbers(self, order: list[int] | None = None, takes_sparse: bool = False) -> Data:
        """All columns as numbers, without a copy if the core reads their types."""
        whole = self.frame.whole(takes_sparse) if self.frame else None
        if isinstance(whole, np.ndarray):
            block = as_numbers(whole, self._argument)
            return block if order is None else [block[:, j] for j in order]
        if whole is not None:
            return whole if order is None else whole.reordered(order)
        columns = [self._read(j, is_query=False).numbers() for j in order or range(self.n_columns)]
        return columns or np.empty((self.n_rows, 0))

    def features(self, data: Data) -> Features:
        return Features(data, self.n_rows, self.n_columns, self.names, has_text_names=self.has_text_names)


def is_frame(data: Any) -> bool:
    """Whether this may be a data frame, which narwhals then decides."""
    return hasattr(type(data), "columns")


def has_named_columns(data: Any) -> bool:
    """Whether `data` is a frame, a dict of columns, a structured array or a list of pandas rows."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    return is_frame(data) or _lists_series(data) or (isinstance(data, Mapping) and not is_sparse(data))


def _lists_series(data: Any) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and all(hasattr(row, "iloc") for row in data)


def require_in_memory(data: Any, argument: str) -> None:
    if isinstance(data, str | PathLike):
        raise TypeError(
            f"{argument} must be a table, not a path; read the file first, as with pandas.read_csv"
        )
    if hasattr(type(data), "collect"):
        raise TypeError(f"{argument} is a lazy frame; call its collect() first")


def read_numeric(X: Rows, takes_sparse: bool = False) -> Features:
    """Reads a table of numbers without copying it. `takes_sparse` is about the sparse columns of frames."""
    if has_named_columns(X):
        table = Table(X)
        return table.features(table.numbers(None, takes_sparse))
    if is_sparse(X):
        _require_two_axes(X.shape)
        matrix = X if X.format in ("csr", "csc") else X.tocsr()
        if as_numbers(matrix.data, "X").dtype != matrix.dtype:
            matrix = matrix.astype(np.float64)
        return Features(matrix, *matrix.shape)
    require_in_memory(X, "X")
    try:
        array = as_numbers(X, "X")
    except (TypeError, ValueError):
        # Column by column, gaps of any kind are known, and a cell that is no number is named.
        if not _holds_objects(X):
            raise
        table = Table(X)
        return table.features(table.numbers())
    _require_two_axes(array.shape)
    return Features(array, array.shape[0], array.shape[1])


def _holds_objects(X: Rows) -> bool:
    try:
        array = as_array(X)
    except ValueError:
        return False
    return array.ndim == 2 and array.dtype.kind in "OUST"


def _require_two_axes(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"Expected 2D array, got {len(shape)}D array instead: X has shape {shape}. Reshape your data "
            "with X.reshape(-1, 1) if it has a single feature, or X.reshape(1, -1) if it is a single row."
        )


def _split(data: Any, argument: str) -> tuple[Sequence[Any], list[Any]]:
    if _lists_series(data):
        labels = data[0].index
        rows = [(row if row.index.equals(labels) else row.loc[labels]).tolist() for row in data]
        return list(labels), [as_array(list(column)) for column in zip(*rows, strict=True)]
    if isinstance(data, Mapping):
        return list(data), [_as_source(values, key, argument) for key, values in data.items()]
    array = as_array(data)
    if array.dtype.names is not None:
        return array.dtype.names, [_as_source(array[name], name, argument) for name in array.dtype.names]
    if array.ndim == 1 and len(array) > 0 and isinstance(array[0], Mapping):
        raise ValueError(f"{argument} is a list of records; make a data frame of it, or a dict of columns")
    if array.ndim != 2:
        raise ValueError(
            f"{argument} must be a data frame, a dict of columns or a 2D array; got shape {array.shape}. "
            "Reshape your data with reshape(-1, 1) for one column or reshape(1, -1) for one row; "
            "one row of a pandas frame is iloc[[i]]"
        )
    return (), list((array if is_masked(array) else np.asarray(array)).T)


def _as_source(values: Any, key: Any, argument: str) -> Any:
    is_plain = isinstance(values, list | tuple | range | np.ndarray)
    if not is_plain and (series := _frames().as_series(values)) is not None:
        return series
    array = as_array(values)
    if array.ndim != 1:
        raise ValueError(f"column {key!r} of {argument} must list one value a row; got shape {array.shape}")
    return array
