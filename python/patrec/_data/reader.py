"""How a fitted model reads rows: its columns are matched by name, and its categories by the core."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.errors import warn
from .columns import UNKNOWN, Codes, Column, extended, with_gaps
from .inputs import Data, Features, FloatArray, Rows, counted_rows, is_sparse
from .names import Names, are_positions, column_order
from .table import Table, has_named_columns, read_numeric

T = TypeVar("T")

_FLOAT64 = np.dtype(np.float64)
_SUSPECT_MISSES = 20
_IS_IN_FITTED_ORDER = ContextVar("is_in_fitted_order", default=False)


@contextmanager
def in_fitted_order() -> Iterator[None]:
    """Inside, arrays are patrec's own, so their columns need no names."""
    token = _IS_IN_FITTED_ORDER.set(True)
    try:
        yield
    finally:
        _IS_IN_FITTED_ORDER.reset(token)


class derived(Generic[T]):
    """A cached property without the lock of Python 3.11's, which a forked child could inherit held."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, owner: Any, _: type | None = None) -> T:
        value: T = vars(owner).setdefault(self._compute.__name__, self._compute(owner)) if owner else self  # type: ignore[assignment]
        return value


def columns_of(model: _core.Model, has_text_names: bool = True) -> Features:
    """The columns of a fitted model, without rows."""
    names, categories = model.columns() or None, model.categories() or None
    return Features(None, 0, model.n_features, names, categories, has_text_names)


class RowReader:
    """Reads numbers. It is part of a fitted state, and so never changes."""

    #: For each column, its categories, or None for numbers. Empty if no column has categories.
    codebook: Sequence[_core.Categories | None] = ()

    def __init__(self, owner: str, columns: Features, takes_sparse: bool = False) -> None:
        self.count = columns.n_columns
        self.names = columns.names
        self.has_text_names = columns.has_text_names
        self._owner = owner
        self._takes_sparse = takes_sparse
        self._has_labels = self.names is not None and not are_positions(self.names)
        #: The width of an array of floats that needs no reading, or else -1.
        self.plain_width = -1 if self._has_labels and self.has_text_names else self.count

    def declaration(self) -> tuple[Names, list[Any]]:
        return self.names, [known and known.values() for known in self.codebook]

    def is_plain(self, X: Rows) -> bool:
        """Whether the core can take X as it is."""
        return (
            type(X) is np.ndarray and X.dtype is _FLOAT64 and X.ndim == 2 and X.shape[1] == self.plain_width
        )

    def read(self, X: Rows) -> Features:
        """The rows, with their columns in the order of the fit."""
        if self.is_plain(X):
            return self._features(X, len(X), None)
        if not has_named_columns(X):
            features = read_numeric(X)
            return self._features(features.data, features.n_rows, self.order_of(None, features.n_columns))
        table = Table(X)
        order = self.order_of(table.names, table.n_columns)
        return self._features(table.numbers(order, self._takes_sparse), table.n_rows, order)

    def read_batch(self, X: Rows, sample_weight: ArrayLike | None) -> Features:
        """Further training rows. The result has `categories` if they may have grown."""
        return self.read(X)

    def order_of(self, names: Names, n_columns: int) -> list[int] | None:
        """Where each fitted column stands among these; None if they are taken as they come."""
        order = column_order(names, self.names)
        if n_columns != self.count:
            raise ValueError(
                f"X has {n_columns} features, but {self._owner} is expecting {self.count} features as input."
            )
        is_unmatched = self.has_text_names if names is None else order is None and names != self.names
        if is_unmatched and self._has_labels and not _IS_IN_FITTED_ORDER.get():
            warn(
                f"X does not have valid feature names, but {self._owner} was fitted with feature names; "
                "its columns are taken to be in the order of the fit"
            )
        return order

    def _features(self, data: Data, n_rows: int, order: list[int] | None) -> Features:
        return Features(data, n_rows, self.count, self.names, None, self.has_text_names, order)

    @derived
    def _values(self) -> list[NDArray[Any] | None]:
        """Each column's categories, and then None for any other code."""
        return [
            None if known is None else np.array([*known.values(), None], dtype=object)
            for known in self.codebook or [None] * self.count
        ]

    def categories(self) -> list[NDArray[Any] | None]:
        """For each column, the values that its codes stand for, or None."""
        return [None if values is None else values[:-1].copy() for values in self._values]

    def decode(self, rows: FloatArray) -> NDArray[Any]:
        """Sampled rows with values in place of codes."""
        if not self.codebook:
            return rows
        decoded = rows.astype(object)
        for j, values in enumerate(self._values):
            if values is not None:
                decoded[:, j] = values[np.where(rows[:, j] < len(values), rows[:, j], -1).astype(np.intp)]
        return decoded


class ValueReader(RowReader):
    """Reads a table in which some columns hold categories."""

    def __init__(self, owner: str, columns: Features, codebook: Sequence[_core.Categories | None]) -> None:
        super().__init__(owner, columns)
        self.codebook = codebook
        self.plain_width = -1

    def read(self, X: Rows) -> Features:
        table, order = self._opened(X)
        columns = [table.query_column(j) for j in order or range(self.count)]
        return self._features(self._encoded(columns, self.codebook), table.n_rows, order)

    def read_batch(self, X: Rows, sample_weight: ArrayLike | None) -> Features:
        table, order = self._opened(X)
        columns = [table.column(j) for j in order or range(self.count)]
        counted = counted_rows(sample_weight, table.n_rows)
        codebook = [
            None if known is None else extended(known, column.coded().without_unused(counted).categories)
            for column, known in zip(columns, self.codebook, strict=True)
        ]
        features = self._features(self._encoded(columns, codebook), table.n_rows, order)
        features.categories = [known or _core.Categories([]) for known in codebook]
        return features

    def _opened(self, X: Rows) -> tuple[Table, list[int] | None]:
        if is_sparse(X):
            raise ValueError(f"this {self._owner} was fitted on a table of values; X must be one too")
        table = Table(X)
        return table, self.order_of(table.names, table.n_columns)

    def _encoded(self, columns: list[Column], codebook: Sequence[_core.Categories | None]) -> Data:
        return [
            column.numbers() if known is None else with_gaps(self._codes(column, known))
            for column, known in zip(columns, codebook, strict=True)
        ]

    def _codes(self, column: Column, known: _core.Categories) -> Codes:
        """An unseen category is a gap, but a whole column of them is usually spelled or encoded otherwise."""
        codes = column.match(known)
        is_long = len(known) and len(codes) >= _SUSPECT_MISSES
        if is_long and codes.max() < 0 and np.count_nonzero(codes == UNKNOWN) >= _SUSPECT_MISSES:
            warn(
                f"{column.label} is ignored, as it holds none of its categories: it has values such as "
                f"{column.value_at(int(codes.argmin()))!r}, but was fitted on values such as "
                f"{known.values()[0]!r}. Under reject_novelty, those values may make the rows novel"
            )
        return codes
