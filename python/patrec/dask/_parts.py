"""Dask collections as aligned parts, and tasks over them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import dask.array as da
import numpy as np

import dask

from .. import _core
from .._data.labels import as_column

_FAN_IN = 8


class Part(NamedTuple):
    """Some rows on a worker. `y` and `weights` may be None."""

    number: int
    X: Any
    y: Any
    weights: Any


def is_dask_frame(X: Any) -> bool:
    return hasattr(X, "map_partitions")


def whole_rows(X: Any) -> Any:
    """X with all the columns of a row in one block."""
    if not (dask.is_dask_collection(X) and hasattr(X, "ndim")):
        raise TypeError(
            f"X must be a Dask array or frame; got a {type(X).__name__}, "
            "which the estimator's own methods take"
        )
    if X.ndim != 2:
        raise ValueError(f"X must have two axes, rows and columns; it has {X.ndim}")
    return X if is_dask_frame(X) or X.numblocks[1] == 1 else X.rechunk({1: -1})


def no_rows_of(X: Any) -> Any:
    """An empty table with the columns and types of X."""
    return X._meta if is_dask_frame(X) else np.empty((0, X.shape[1]), X.dtype)


def _blocks(collection: Any) -> list[Any]:
    return list(collection.to_delayed() if is_dask_frame(collection) else collection.to_delayed().ravel())


def _aligned(values: Any, X: Any, n_blocks: int, argument: str) -> list[Any]:
    """A block of `values` for each block of X."""
    if values is None:
        return [None] * n_blocks
    if isinstance(values, str):
        raise TypeError(f"{argument} must hold one value a row, not a column's name; pass X[{values!r}]")
    if (
        is_dask_frame(values)
        and is_dask_frame(X)
        and values.divisions == X.divisions
        # Dask may join the small files of one data set, and in another way for each choice of columns.
        and len(blocks := _blocks(values)) == n_blocks == X.npartitions
    ):
        return blocks
    if is_dask_frame(X) and (hasattr(values, "iloc") or is_dask_frame(values)):
        # The index travels along, so that a worker can tell whether the rows are the same.
        cells, index = (_cut_like(part, X, argument) for part in (values, values.index))
        return [dask.delayed(_series)(*pair) for pair in zip(cells, index, strict=True)]
    return _cut_like(values, X, argument)


def _series(cells: Any, index: Any) -> Any:
    import pandas as pd

    return pd.Series(cells, index=index)


def _row_count(block: Any) -> int:
    return int(block.shape[0])


def _cut_like(values: Any, X: Any, argument: str) -> list[Any]:
    if is_dask_frame(values):
        # Only once it is optimised does a frame know how many parts it has.
        values = values.optimize().to_dask_array(lengths=True)
    elif not dask.is_dask_collection(values):
        values = da.from_array(as_column(values, argument), chunks=-1)
    elif np.isnan(values.shape[0]):
        values = values.copy().compute_chunk_sizes()
    if is_dask_frame(X) or np.isnan(X.shape[0]):
        lengths = dask.compute(*(dask.delayed(_row_count)(block) for block in _blocks(X)))
    else:
        lengths = X.chunks[0]
    if values.shape != (sum(lengths),):
        raise ValueError(
            f"X has {sum(lengths)} rows, but {argument} has shape {values.shape}; give one value a row"
        )
    return _blocks(values.rechunk((tuple(lengths),)))


def _require_same_index(X: Any, values: Any, argument: str) -> None:
    if hasattr(X, "iloc") and hasattr(values, "iloc") and not X.index.equals(values.index):
        raise ValueError(
            f"X and {argument} have different indexes, so their rows may not belong together (from_pandas "
            f"sorts by index). Take both from one Dask frame, or pass {argument} as an array in X's order"
        )


class _Task:
    """Runs a function on a part. Dask does not look inside it, so it may hold anything that pickles."""

    def __init__(self, function: Callable[[Part], Any], threads: int) -> None:
        self._function = function
        self._threads = threads

    def __call__(self, number: int, X: Any, y: Any, weights: Any) -> Any:
        if _row_count(y if X is None else X) == 0:
            return None
        try:
            _require_same_index(X, y, "y")
            _require_same_index(X, weights, "sample_weight")
            with _core.Run(self._threads, None):
                return self._function(Part(number, X, y, weights))
        except ValueError as error:
            raise ValueError(f"in partition {number}: {error}") from error


class _Merge:
    def __init__(self, merge: Callable[[Any, Any], Any]) -> None:
        self._merge = merge

    def __call__(self, *results: Any) -> Any:
        total = None
        for result in results:
            if result is not None:
                total = result if total is None else self._merge(total, result)
        return total


class Parts:
    """The blocks of X, y and the weights. Nothing is kept between passes, so lost work is just redone."""

    def __init__(self, X: Any, y: Any, weights: Any, n_jobs: int | None) -> None:
        rows = _blocks(X)
        others = _aligned(y, X, len(rows), "y"), _aligned(weights, X, len(rows), "sample_weight")
        self._blocks = list(zip(rows, *others, strict=True))
        # Dask already runs a task on each core.
        self._threads = n_jobs or 1

    def reduce(
        self,
        function: Callable[[Part], Any],
        merge: Callable[[Any, Any], Any],
        numbers: Sequence[int] | None = None,
        reads_rows: bool = True,
    ) -> Any:
        """Merges what `function` gives for each part, in order, on the workers. None stands for nothing."""
        task = dask.delayed(_Task(function, self._threads), pure=False)
        level = [
            task(number, X if reads_rows else None, y, weights)
            for number in (range(len(self._blocks)) if numbers is None else numbers)
            for X, y, weights in [self._blocks[number]]
        ]
        join = dask.delayed(_Merge(merge), pure=False)
        while len(level) > 1:
            level = [join(*level[first : first + _FAN_IN]) for first in range(0, len(level), _FAN_IN)]
        return level[0].compute()
