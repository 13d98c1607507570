"""The reader of tables: pandas and polars frames, dicts of columns, and arrays of any element type.

pandas and polars are never imported: an object can be one of their frames only if they are loaded.
"""

from __future__ import annotations

import itertools
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .columns import GAP, TRUTHS, Category, Column, meaning, recode, simplest, tidied
from .inputs import require_in_memory


class Table:
    """The columns of `data`, each converted only when it is read.

    `names` holds the column names as text, or is None for an array. Messages call the data `argument`.
    """

    def __init__(self, data: Any, argument: str = "X") -> None:
        keys, self._sources = _split(data, argument)
        self.names = None if keys is None else [str(key) for key in keys]
        repeated = [name for name, count in Counter(self.names or ()).items() if count > 1]
        if repeated:
            raise ValueError(f"{argument} has more than one column named {repeated[0]!r}; rename or drop one")
        self.n_columns = len(self._sources)
        self.n_rows = len(self._sources[0]) if self._sources else len(data)
        for position, source in enumerate(self._sources):
            if len(source) != self.n_rows:
                raise ValueError(
                    f"{self.label(position)} of {argument} has {len(source)} rows, "
                    f"but {self.label(0)} has {self.n_rows}"
                )

    def label(self, position: int) -> str:
        """How messages name a column."""
        return f"column {position}" + ("" if self.names is None else f" ({self.names[position]!r})")

    def column(self, position: int) -> Column:
        """Reads one column, with one category for spellings of one value."""
        column = self.column_as_spelled(position)
        return _in_one_spelling(column) if column.kind == "text" else column

    def column_as_spelled(self, position: int) -> Column:
        """For matching to known categories. Numbers are not copied unless they have a mask of gaps."""
        source, label = self._sources[position], self.label(position)
        if is_instance(source, "pandas", "Series"):
            return _read_pandas(source, label)
        if is_instance(source, "polars", "Series"):
            return _read_polars(source, label)
        return _read_array(source, label)


def has_named_columns(data: Any) -> bool:
    """Whether `data` is a frame, a dict of columns or a structured array."""
    if isinstance(data, np.ndarray):
        return data.dtype.names is not None
    return (
        is_instance(data, "pandas", "DataFrame")
        or is_instance(data, "polars", "DataFrame")
        or (isinstance(data, Mapping) and not hasattr(data, "tocsr"))
    )


def as_array(data: Any) -> NDArray[Any]:
    """An array in which the numbers of a list stay numbers beside its text."""
    array: NDArray[Any] = np.asanyarray(data)
    if array.dtype.kind in "US" and not isinstance(data, np.ndarray):
        return np.asarray(data, dtype=object)
    return array


def is_instance(value: Any, package: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(package), name, ()))


def _split(data: Any, argument: str) -> tuple[Sequence[Any] | None, list[Any]]:
    if is_instance(data, "pandas", "DataFrame"):
        return list(data.columns), [series for _, series in data.items()]
    if is_instance(data, "polars", "DataFrame"):
        return data.columns, data.get_columns()
    require_in_memory(data, argument)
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
    return None, list(array.T)


def _as_source(values: Any, key: Any, argument: str) -> Any:
    if is_instance(values, "pandas", "Series") or is_instance(values, "polars", "Series"):
        return values
    if is_instance(values, "pandas", "Categorical"):
        return sys.modules["pandas"].Series(values)
    array = as_array(values)
    if array.ndim != 1:
        raise ValueError(f"column {key!r} of {argument} must list one value a row; got shape {array.shape}")
    return array


def _unusable(label: str, what: Any) -> TypeError:
    return TypeError(
        f"{label} holds {what}, which cannot be modelled: each argument must be a string, a boolean "
        "or a real number. Convert the column or drop it"
    )


def _read_pandas(series: Any, label: str) -> Column:
    dtype = series.dtype
    if dtype.name == "category":
        return _declared(series.array.codes, dtype.categories.tolist(), label)
    if isinstance(dtype, np.dtype):
        if dtype.kind != "O":
            return _read_array(series.to_numpy(), label)
    elif dtype.kind in "iuf":
        if series.hasnans:
            return Column(label, "number", series.to_numpy(dtype=np.float64, na_value=np.nan))
        return _read_array(series.to_numpy(), label)
    try:
        codes, distinct = series.factorize()
    except (TypeError, NotImplementedError):
        return _read_objects(series.tolist(), label)
    return _from_distinct(codes, distinct.tolist(), label)


def _read_polars(series: Any, label: str) -> Column:
    polars, dtype = sys.modules["polars"], series.dtype

    def codes_of(coded: Any) -> Any:
        return coded.to_physical().cast(polars.Int32).fill_null(GAP).to_numpy()

    if dtype == polars.Boolean:
        return Column(label, "boolean", codes_of(series), [False, True])
    if dtype == polars.Enum:
        return _declared(codes_of(series), dtype.categories.to_list(), label)
    if dtype in (polars.String, polars.Categorical):
        distinct = series.unique().drop_nulls().cast(polars.String).sort()
        read = _from_distinct if dtype == polars.String else _declared
        return read(codes_of(series.cast(polars.Enum(distinct))), distinct.to_list(), label)
    if dtype in (polars.Decimal, polars.Int128, polars.Null):
        return Column(label, "number", series.cast(polars.Float64).to_numpy())
    if dtype.is_numeric():
        return _read_array(series.to_numpy(), label)
    if dtype in (polars.Object, polars.Binary):
        return _read_objects(series.to_list(), label)
    raise _unusable(label, f"values of type {dtype}")


def _read_array(array: NDArray[Any], label: str) -> Column:
    kind = array.dtype.kind
    if kind not in "biufOUST":
        raise _unusable(label, f"values of type {array.dtype}")
    if kind in "OUST" or np.ma.is_masked(array):
        return _read_objects(array.tolist(), label)
    array = np.asarray(array)
    if kind == "b":
        return Column(label, "boolean", array.astype(np.int8), [False, True])
    if not array.dtype.isnative or (kind == "f" and array.itemsize not in (4, 8)):
        array = array.astype(np.float64)
    return Column(label, "number", array)


def _read_objects(items: list[Any], label: str) -> Column:
    code_of: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, items), dtype=np.int32, count=len(items))
    except TypeError:
        for item in items:
            plain_value(item, label)
        raise
    return _from_distinct(codes, list(code_of), label)


def plain_value(value: Any, label: str) -> Category | None:
    """A cell as a built-in value, or None for a gap."""
    if isinstance(value, bytes):
        value = value.decode()
    if isinstance(value, str):
        # "nan" is what numpy makes of a gap in an array of strings.
        text = tidied(value)
        return None if text in ("", "nan") else text
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, Integral):
        return simplest(int(value))
    if isinstance(value, Real | Decimal):
        return None if value != value else simplest(float(value))
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    raise _unusable(label, f"a value of type {type(value).__name__}")


def _from_distinct(codes: NDArray[Any], distinct: list[Any], label: str) -> Column:
    """The column whose rows are `distinct[codes]`, with the kind that those values call for."""
    values = [plain_value(value, label) for value in distinct]
    types = {type(value) for value in values if value is not None}
    if types <= {int, float}:
        return Column(label, "number", np.array([*values, None], dtype=np.float64).take(codes))
    if types == {bool}:
        truths = [GAP if value is None else int(value) for value in values]
        return Column(label, "boolean", recode(codes, truths), [False, True])
    return _text_column(codes, values, label)


def _text_column(codes: NDArray[Any], values: list[Category | None], label: str) -> Column:
    observed = {value for value in values if value is not None}
    categories = sorted(observed, key=lambda value: (isinstance(value, str), value))
    return _with_categories(codes, values, categories, label)


def _in_one_spelling(column: Column) -> Column:
    """Joins "TRUE" with "true", and "1" with the number 1. Texts such as "1.1" and "1.10" stay apart."""
    spelled = column.categories
    typed: dict[Category, Category] = {value: value for value in spelled if not isinstance(value, str)}
    values: list[Category | None]
    if typed:
        values = [typed.get(meaning(value), value) for value in spelled]
    else:
        truths = {text.lower(): text for text in map(str, spelled) if text.lower() in TRUTHS}
        values = [truths.get(text.lower(), text) for text in map(str, spelled)]
    return column if values == list(spelled) else _text_column(column.values, values, column.label)


def _declared(codes: NDArray[Any], declared: list[Any], label: str) -> Column:
    """A categorical column keeps its order. Its categories may be anything that prints, such as intervals."""
    values = [
        plain_value(value if isinstance(value, str | Real) else str(value), label) for value in declared
    ]
    categories = [value for value in dict.fromkeys(values) if value is not None]
    return replace(_with_categories(codes, values, categories, label), kind="category")


def _with_categories(
    codes: NDArray[Any], values: list[Category | None], categories: list[Category], label: str
) -> Column:
    code_of: dict[Category | None, int] = {category: code for code, category in enumerate(categories)}
    return Column(label, "text", recode(codes, [code_of.get(value, GAP) for value in values]), categories)
