"""Data frames of any library, through narwhals. This module is imported when the first one arrives."""

from __future__ import annotations

import sys
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from .cells import from_declared, from_distinct, may_be_rounded, read_array, read_objects, unusable
from .columns import GAP, Column
from .inputs import SparseColumns

#: Up to this many rows are listed, which is quicker than any look at their type and its categories.
_FEW_ROWS = 256
#: Fewer cells than this are cheaper to copy than to take apart.
_FEW_CELLS = 100_000


class Frame:
    """A frame's labels and columns, and the ways in which all of it can be viewed at once."""

    def __init__(self, frame: nw.DataFrame[Any], labels: list[Any]) -> None:
        self._frame = frame
        self.labels = labels
        self.n_rows = len(frame)

    @classmethod
    def open(cls, data: Any) -> Frame | None:
        """None for an object that is no frame."""
        labels = None
        if hasattr(data, "iloc"):
            labels = data.columns.tolist()
            if not data.columns.is_unique:
                data = data.set_axis(range(len(labels)), axis=1)
        elif isinstance(data, getattr(sys.modules.get("pyarrow"), "RecordBatch", ())):
            data = sys.modules["pyarrow"].table(data)
        frame = nw.from_native(data, pass_through=True)
        if isinstance(frame, nw.LazyFrame):
            frame = frame.collect()
        if not isinstance(frame, nw.DataFrame):
            return None
        return cls(frame, frame.columns if labels is None else labels)

    def series(self) -> list[Any]:
        return list(self._frame.iter_columns())

    def reordered(self, order: list[int]) -> Any:
        """A frame of the same library with these columns."""
        return self._frame[:, order].to_native()

    def whole(self, takes_sparse: bool) -> NDArray[Any] | SparseColumns | None:
        """Numbers that pandas holds in one block, or in sparse columns that leave out zeros."""
        native = self._frame.to_native()
        if not self._frame.implementation.is_pandas() or not self.labels:
            return None
        dtypes = set(native.dtypes.tolist())
        if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes):
            is_cheap = native.size < _FEW_CELLS or np.may_share_memory(
                native.iloc[:1].to_numpy(), native.iloc[:1, 0].to_numpy()
            )
            return native.to_numpy() if is_cheap else None
        if takes_sparse and all(map(_leaves_out_zeros, dtypes)):
            arrays = [column.array for _, column in native.items()]
            columns = [(array.sp_index.to_int_index().indices, array.sp_values) for array in arrays]
            return SparseColumns.of(columns, self.n_rows)
        return None


def _leaves_out_zeros(dtype: Any) -> bool:
    fill_value = getattr(dtype, "fill_value", None)
    return dtype.kind in "biuf" and isinstance(fill_value, int | float | np.generic) and bool(fill_value == 0)


def as_series(values: Any) -> nw.Series[Any] | None:
    """A column that a frame's library holds; None for anything else."""
    if isinstance(values, getattr(sys.modules.get("pyarrow"), "Array", ())):
        values = sys.modules["pyarrow"].chunked_array([values])
    elif (pandas := sys.modules.get("pandas")) and isinstance(
        values, pandas.api.extensions.ExtensionArray | pandas.Index
    ):
        values = pandas.Series(values)
    series = nw.from_native(values, series_only=True, pass_through=True)
    return series if isinstance(series, nw.Series) else None


def read_series(series: nw.Series[Any], label: str, is_query: bool) -> Column:
    """A query needs only the categories that occur, so its time does not grow with the declared ones."""
    if series.implementation.is_pandas_like():
        column = _read_pandas_objects(series.to_native(), label, is_query)
        if column is not None:
            return column
    elif is_query and len(series) <= _FEW_ROWS:
        cells = series.to_list()
        if set(map(type, cells)) <= {str, type(None)}:
            return read_objects(cells, label)
    dtype = series.dtype
    if dtype in (nw.String, nw.Categorical, nw.Enum):
        return _read_text(series, label)
    if dtype.is_temporal() or dtype.is_nested():
        raise unusable(label, f"values of type {dtype}")
    if (dtype.is_numeric() and dtype not in (nw.Decimal, nw.Int128, nw.UInt128)) or dtype == nw.Boolean:
        values = series.to_numpy()
        if not (dtype.is_integer() and may_be_rounded(values)):
            return read_array(values, label)
    return read_objects(series.to_list(), label)


def _read_pandas_objects(series: Any, label: str, is_query: bool) -> Column | None:
    """pandas' columns may hold any object, for which narwhals has no types. None for nullable numbers."""
    dtype = series.dtype
    if dtype.name == "category":
        codes, declared = series.array.codes, dtype.categories
        if is_query and len(codes) < len(declared):
            used = np.unique(codes[codes != GAP])
            codes, declared = np.where(codes == GAP, GAP, used.searchsorted(codes)), declared.take(used)
        return from_declared(codes, declared.tolist(), label)
    if dtype.kind != "O" and (isinstance(dtype, np.dtype) or hasattr(dtype, "fill_value")):
        return read_array(series.to_numpy(), label)
    if dtype.kind in "iuf":
        return None
    try:
        codes, distinct = series.array.factorize()
    except (TypeError, NotImplementedError):
        return read_objects(series.tolist(), label)
    return from_distinct(codes, distinct.tolist(), label)


def _read_text(series: nw.Series[Any], label: str) -> Column:
    dtype = series.dtype
    read = from_distinct if dtype == nw.String else from_declared
    try:
        if dtype == nw.Categorical and series.implementation.is_pyarrow():
            distinct = series.cat.get_categories().drop_nulls().to_list()
        else:
            series = series.cast(nw.String)
            declared = dtype.categories if isinstance(dtype, nw.Enum) else ()
            distinct = list(declared) or series.unique().drop_nulls().sort().to_list()
        if not distinct:
            return read(np.full(len(series), GAP), [], label)
        codes = series.replace_strict(distinct, list(range(len(distinct))), return_dtype=nw.Int32)
        return read(codes.fill_null(GAP).to_numpy(), distinct, label)
    except NotImplementedError:  # as in polars before 1.0, and for Arrow's string views
        listed = read_objects(series.to_list(), label)
        return listed if dtype == nw.String else replace(listed.coded(), kind="category")
