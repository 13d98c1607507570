"""Numeric arrays, sparse matrices and weights, in the forms that the core views in place."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Integral
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .cells import uneven_rows
from .masks import is_masked, unmasked

if TYPE_CHECKING:
    from .reader import RowReader

FloatArray: TypeAlias = NDArray[np.float64]
#: What users pass as X: an array, nested lists, a data frame, a dict of columns or a sparse matrix.
Rows: TypeAlias = Any
#: What the core views: a 2-D array, a list of columns, a CSR or CSC matrix, or (one of those, weights).
Data: TypeAlias = Any
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None


@dataclass
class Features:
    """X, read: the data, and what the model's schema keeps of it."""

    data: Data
    n_rows: int
    n_columns: int
    names: list[str] | None = None
    categories: list[_core.Categories] | None = None
    #: False for labels such as numbers, which are matched but are no `feature_names_in_`.
    has_text_names: bool = True
    #: Where each column stood in X, if they were put in the order of a fit.
    order: list[int] | None = None
    #: The names of the whole table, if these are the columns of one part of a model.
    all_names: list[str] | None = None
    #: What must read the later rows, if `data` was computed from X and does not hold its columns.
    reader: RowReader | None = None

    def part(self, positions: Sequence[int]) -> Features:
        """Some of the columns, without rows. The core names a position that is out of range."""
        if self.names is None or not all(0 <= j < self.n_columns for j in positions):
            return Features(None, 0, len(positions))
        names = [self.names[j] for j in positions]
        return Features(None, 0, len(positions), names, all_names=self.all_names or self.names)

    def weighted(self, sample_weight: ArrayLike | None) -> Data:
        if sample_weight is None:
            return self.data
        return self.data, read_weights(sample_weight, self.n_rows)


@dataclass(frozen=True)
class SparseColumns:
    """As much of a CSC matrix as the core reads."""

    data: NDArray[Any]
    indices: NDArray[np.int64]
    indptr: NDArray[np.int64]
    shape: tuple[int, int]
    format: str = "csc"

    @classmethod
    def of(cls, columns: list[tuple[NDArray[Any], NDArray[Any]]], n_rows: int) -> SparseColumns:
        """From the row numbers and the values of each column."""
        rows, values = zip(*columns, strict=True)
        offsets = np.cumsum([0, *map(len, rows)], dtype=np.int64)
        data = as_numbers(np.concatenate(values), "X")
        return cls(data, np.concatenate(rows, dtype=np.int64), offsets, (n_rows, len(columns)))

    def reordered(self, order: list[int]) -> SparseColumns:
        spans = [slice(*ends) for ends in pairwise(self.indptr)]
        return self.of([(self.indices[spans[j]], self.data[spans[j]]) for j in order], self.shape[0])


def is_sparse(X: Rows) -> bool:
    return hasattr(X, "tocsr")


def as_numbers(values: ArrayLike, argument: str) -> NDArray[Any]:
    """The array itself if the core reads its type, otherwise a float64 copy with NaN for gaps."""
    if is_masked(values):
        is_numeric = isinstance(values, np.ndarray) and values.dtype.kind in "biuf"
        values = np.ma.filled(np.ma.asarray(values, np.float64), np.nan) if is_numeric else unmasked(values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise uneven_rows(argument, error) from None
    dtype = array.dtype
    if dtype.isnative and (dtype.kind in "iub" or dtype.char in "fd"):
        return array
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {argument} must be real")
    if dtype.kind in "mM":
        raise ValueError(f"{argument} holds dates or durations; convert them to numbers")
    try:
        return array.astype(np.float64)
    except (TypeError, ValueError) as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(f"{argument} must hold numbers: {error}") from None


def as_matrix(data: Data) -> NDArray[Any]:
    """Dense data as one array."""
    return np.column_stack(data) if isinstance(data, list) else np.asarray(data)


def read_weights(sample_weight: ArrayLike, n_rows: int) -> FloatArray:
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {n_rows} rows; give one weight a row"
        )
    if n_rows and not (weights.min() >= 0 and weights.max() < np.inf):
        row = int(np.argmin(np.isfinite(weights) & (weights >= 0)))
        raise ValueError(
            f"sample_weight is {weights[row]:g} at row {row}; weights must be finite and not negative"
        )
    return np.ascontiguousarray(weights, dtype=np.float64)


def counted_rows(sample_weight: ArrayLike | None, n_rows: int) -> NDArray[np.bool_] | None:
    return None if sample_weight is None else read_weights(sample_weight, n_rows) > 0


def weighted_mean(values: NDArray[Any], sample_weight: ArrayLike | None) -> float:
    """A row of weight zero does not count, even if its value is infinite."""
    if len(values) == 0:
        raise ValueError("X has no rows; at least 1 sample is required")
    if sample_weight is None:
        return float(values.mean())
    weights = read_weights(sample_weight, len(values))
    if not weights.any():
        raise ValueError("sample_weight is zero for every row; at least one weight must be positive")
    return float(np.average(values[weights > 0], weights=weights[weights > 0]))


def seed_from(random_state: Seed) -> int:
    """The core's seed. None draws from numpy's global generator, as in scikit-learn."""
    limit = 2**63 - 1
    if isinstance(random_state, Integral) and 0 <= int(random_state) <= limit:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(limit))
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(limit, dtype=np.int64))
    if random_state is None:
        return int(np.random.randint(limit, dtype=np.int64))  # noqa: NPY002
    raise ValueError(
        f"random_state must be None, a non-negative integer or a numpy generator; got {random_state!r}"
    )
