"""Data frames of any library, through narwhals. This module is imported when the first one arrives."""

from __future__ import annotations

import sys
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from narwhals import Series as _Series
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

    def __init__(self, frame: nw.DataFrame[Any]) -> None:
        self._frame = frame
        self.labels: list[Any] = frame.columns
        self.n_rows = len(frame)

    def series(self) -> list[Any]:
        return list(self._frame.iter_columns())

    def reordered(self, order: list[int]) -> Any:
        """A frame of the same library with these columns."""
        return self._frame[:, order].to_native()

    def whole(self, takes_sparse: bool) -> NDArray[Any] | SparseColumns | None:
        """All columns at once, if they are numbers and that is the cheaper way."""
        is_small = 0 < self.n_rows * len(self.labels) < _FEW_CELLS
        if is_small and all(map(_is_plain_number, set(self._frame.schema.values()))):
            return self._frame.to_numpy()
        return None


class PandasFrame(Frame):
    """pandas holds numbers in blocks or sparsely, and allows any labels. narwhals shows none of that."""

    def __init__(self, native: Any) -> None:
        self._native = native
        self.labels = native.columns.tolist()
        self.n_rows = len(native)

    def series(self) -> list[Any]:
        return [series for _, series in self._native.items()]

    def reordered(self, order: list[int]) -> Any:
        return self._native.iloc[:, order]

    def whole(self, takes_sparse: bool) -> NDArray[Any] | SparseColumns | None:
        native, dtypes = self._native, set(self._native.dtypes.tolist())
        if all(isinstance(dtype, np.dtype) and dtype.kind in "fiu" for dtype in dtypes):
            is_cheap = self.n_rows * len(self.labels) < _FEW_CELLS or np.may_share_memory(
                native.iloc[:1].to_numpy(), native.iloc[:1, 0].to_numpy()
            )
            return native.to_numpy() if is_cheap else None
        if takes_sparse and all(map(_leaves_out_zeros, dtypes)):
            arrays = [series.array for series in self.series()]
            columns = [(array.sp_index.to_int_index().indices, array.sp_values) for array in arrays]
            return SparseColumns.of(columns, self.n_rows)
        return None


def open_frame(data: Any) -> Frame | None:
    """None for an object that is no frame."""
    if nw.dependencies.is_pandas_like_dataframe(data):
        return PandasFrame(data)
    if isinstance(data, getattr(sys.modules.get("pyarrow"), "RecordBatch", ())):
        data = sys.modules["pyarrow"].table(data)
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        return open_frame(frame.collect().to_native())
    return Frame(frame) if isinstance(frame, nw.DataFrame) else None


def _is_plain_number(dtype: Any) -> bool:
    """Whether numpy has this type too."""
    return bool(dtype.is_numeric()) and not isinstance(dtype, nw.Decimal | nw.Int128 | nw.UInt128)


def _leaves_out_zeros(dtype: Any) -> bool:
    fill_value = getattr(dtype, "fill_value", None)
    return dtype.kind in "biuf" and isinstance(fill_value, int | float | np.generic) and bool(fill_value == 0)


def as_series(values: Any) -> Any:
    """A column that a frame's library holds; None for anything else."""
    if isinstance(values, getattr(sys.modules.get("pyarrow"), "Array", ())):
        values = sys.modules["pyarrow"].chunked_array([values])
    elif (pandas := sys.modules.get("pandas")) and isinstance(
        values, pandas.api.extensions.ExtensionArray | pandas.Index
    ):
        values = pandas.Series(values)
    if nw.dependencies.is_pandas_like_series(values):
        return values
    series = nw.from_native(values, series_only=True, pass_through=True)
    return series if isinstance(series, _Series) else None


def read_series(series: Any, label: str, is_query: bool) -> Column:
    """A query needs only the categories that occur, so its time does not grow with the declared ones."""
    if not isinstance(series, _Series):
        if column := _read_pandas_objects(series, label, is_query):
            return column
        series = nw.from_native(series, series_only=True)
    elif is_query and len(series) <= _FEW_ROWS:
        cells = series.to_list()
        if set(map(type, cells)) <= {str, type(None)}:
            return read_objects(cells, label)
    dtype = series.dtype
    if isinstance(dtype, nw.String | nw.Categorical | nw.Enum):
        return _read_text(series, label)
    if dtype.is_temporal() or dtype.is_nested():
        raise unusable(label, f"values of type {dtype}")
    if _is_plain_number(dtype) or isinstance(dtype, nw.Boolean):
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
    if dtype == nw.Categorical and series.implementation.is_pyarrow():
        distinct = series.cat.get_categories().drop_nulls().to_list()
    else:
        series = series.cast(nw.String)
        declared = dtype.categories if isinstance(dtype, nw.Enum) else ()
        distinct = list(declared) or series.unique().drop_nulls().sort().to_list()
    read = from_distinct if dtype == nw.String else from_declared
    return read(_codes_among(distinct, series), distinct, label)


def _codes_among(distinct: list[Any], series: nw.Series[Any]) -> NDArray[Any]:
    if not distinct:
        return np.full(len(series), GAP)
    code_of = {value: code for code, value in enumerate(distinct)}
    try:
        return series.replace_strict(code_of, return_dtype=nw.Int32).fill_null(GAP).to_numpy()
    except NotImplementedError:  # polars before 1.0
        return np.array([code_of.get(value, GAP) for value in series.to_list()], dtype=np.int32)
