"""Numeric arrays, frames, sparse matrices and weights, in the forms that the core views in place."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from numbers import Integral
from os import PathLike
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray: TypeAlias = NDArray[np.float64]
#: What users pass as X: an array, nested lists, a pandas or polars frame, or a sparse matrix.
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
    categories: list[list[Any]] | None = None

    def weighted(self, sample_weight: ArrayLike | None) -> Data:
        if sample_weight is None:
            return self.data
        return self.data, read_weights(sample_weight, self.n_rows)


def is_sparse(X: Rows) -> bool:
    return hasattr(X, "tocsr")


def is_frame(X: Rows) -> bool:
    return hasattr(X, "columns") and hasattr(X, "dtypes") and hasattr(X, "to_numpy")


def require_in_memory(data: Any, argument: str) -> None:
    if isinstance(data, str | PathLike):
        raise TypeError(
            f"{argument} must be a table, not a path; read the file first, as with pandas.read_csv"
        )
    if hasattr(type(data), "collect"):
        raise TypeError(f"{argument} is a lazy frame; call its collect() first")


def as_numbers(values: ArrayLike, argument: str) -> NDArray[Any]:
    """The array itself if the core reads its type, otherwise a float64 copy with NaN for gaps."""
    if np.ma.is_masked(values):
        values = np.ma.filled(np.ma.asarray(values, dtype=np.float64), np.nan)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(f"the rows of {argument} must all have one length: {error}") from None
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


def read_numeric(X: Rows) -> Features:
    """Reads a table of numbers without copying it."""
    if is_sparse(X):
        return _read_sparse(X)
    require_in_memory(X, "X")
    if is_frame(X):
        return _read_frame(X)
    array = as_numbers(X, "X")
    _require_two_axes(array.shape)
    return Features(array, array.shape[0], array.shape[1])


def _require_two_axes(shape: tuple[int, ...]) -> None:
    if len(shape) != 2:
        raise ValueError(
            f"Expected 2D array, got {len(shape)}D array instead: X has shape {shape}. Reshape your data "
            "with X.reshape(-1, 1) if it has a single feature, or X.reshape(1, -1) if it is a single row."
        )


def _read_sparse(X: Any) -> Features:
    _require_two_axes(X.shape)
    matrix = X if X.format in ("csr", "csc") else X.tocsr()
    values = as_numbers(matrix.data, "X")
    if values.dtype != matrix.dtype:
        matrix = matrix.astype(np.float64)
    return Features(matrix, *matrix.shape)


def column_names(frame: Any) -> list[str] | None:
    """The frame's column names if they are all strings; others only count by position."""
    names = list(frame.columns)
    if not names or not all(isinstance(name, str) for name in names):
        return None
    if len(set(names)) < len(names):
        repeated = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"X has more than one column named {repeated[0]!r}; give each its own name")
    return [str(name) for name in names]


def _read_frame(frame: Any) -> Features:
    n_rows, n_columns = frame.shape
    names = column_names(frame)
    is_pandas = hasattr(frame, "iloc")
    # One block of one type is viewed whole. Small frames are cheaper to copy than to take apart.
    if is_pandas and all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in set(frame.dtypes)):
        is_one_block = n_rows * n_columns < 100_000 or np.may_share_memory(
            frame.iloc[:1].to_numpy(), frame.iloc[:1, 0].to_numpy()
        )
        if is_one_block:
            return Features(as_numbers(frame.to_numpy(), "X"), n_rows, n_columns, names)
    series = [column for _, column in frame.items()] if is_pandas else frame.get_columns()
    columns = [_numeric_column(column, is_pandas) for column in series]
    return Features(columns or np.empty((n_rows, 0)), n_rows, n_columns, names)


def _numeric_column(series: Any, is_pandas: bool) -> NDArray[Any]:
    values = series.to_numpy()
    if is_pandas and values.dtype == object:
        values = series.astype(object).where(series.notna(), np.nan).to_numpy()
    column = as_numbers(values, f"column {series.name!r} of X")
    if column.ndim != 1:
        raise ValueError(f"column {series.name!r} of X must hold one number a row")
    return column


def column_order(given: list[str], fitted: list[str]) -> list[int]:
    """Where each fitted column stands among the given ones, which must be the same set."""
    position = {name: j for j, name in enumerate(given)}
    if position.keys() == set(fitted):
        return [position[name] for name in fitted]
    message = "The feature names should match those that were passed during fit.\n"
    for title, names in (
        ("unseen at fit time", sorted(position.keys() - set(fitted))),
        ("seen at fit time, yet now missing", sorted(set(fitted) - position.keys())),
    ):
        if names:
            listed = names if len(names) <= 5 else [*names[:5], "..."]
            message += f"Feature names {title}:\n" + "".join(f"- {name}\n" for name in listed)
    raise ValueError(message)


def reordered(data: Data, order: list[int]) -> Data:
    return [data[j] if isinstance(data, list) else data[:, j] for j in order]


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
