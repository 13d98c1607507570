"""From arrays and Python objects to columns."""

from __future__ import annotations

import itertools
from collections import defaultdict
from dataclasses import replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .columns import GAP, Category, Column, recode, simplest
from .masks import is_masked, unmasked

# "nan" is what numpy makes of a gap in an array of strings.
_GAP_TEXTS = ("", "nan")


def uneven_rows(argument: str, error: ValueError) -> ValueError:
    advice = ". Stack sequences into one table, and pass groups" if argument == "X" else ""
    return ValueError(f"the rows of {argument} must all have one length: {str(error).rstrip('.')}{advice}")


def as_array(data: Any) -> NDArray[Any]:
    """An array in which the cells of a list keep their values beside text, fractions and masked cells."""
    if isinstance(data, np.ndarray):
        return data
    if isinstance(data, list | tuple) and is_masked(data):
        return np.array(unmasked(data), dtype=object)
    try:
        array: NDArray[Any] = np.asanyarray(data)
    except ValueError as error:
        raise uneven_rows("X", error) from None
    if array.dtype.kind in "US" or (isinstance(data, list | tuple) and may_be_rounded(array)):
        return np.asarray(data, dtype=object)
    return array


def may_be_rounded(numbers: NDArray[Any]) -> bool:
    """Whether these floats reach the size at which neighbouring integers become one."""
    return numbers.dtype == np.float64 and bool((np.abs(numbers) >= 2.0**53).any())


def unusable(label: str, what: Any) -> TypeError:
    return TypeError(
        f"{label} holds {what}, which cannot be modelled: each argument must be a string, a boolean "
        "or a real number. Convert the column or drop it"
    )


def read_array(array: NDArray[Any], label: str) -> Column:
    """Numbers are not copied if the core reads their type."""
    kind = array.dtype.kind
    if kind not in "biufOUST":
        raise unusable(label, f"values of type {array.dtype}")
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if kind == "f" and array.itemsize not in (4, 8):
        array = array.astype(np.float64)
    if kind == "f" and is_masked(array):
        array = np.ma.filled(array, np.nan)
    if kind in "OUST" or is_masked(array):
        return read_objects(array.tolist(), label)
    if kind == "b":
        return Column(label, "boolean", np.asarray(array).astype(np.int8), [False, True])
    return Column(label, "number", np.asarray(array))


def read_objects(items: list[Any], label: str) -> Column:
    code_of: dict[Any, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(code_of.__getitem__, items), dtype=np.int32, count=len(items))
    except TypeError:
        return from_distinct(np.arange(len(items)), items, label)
    return from_distinct(codes, list(code_of), label)


def plain_values(cells: list[Any], label: str) -> list[Category | None]:
    """Cells as built-in values, with None for a gap."""
    values = [cell if type(cell) is str else _plain(cell, label) for cell in cells]
    texts = iter(_core.tidied([value for value in values if isinstance(value, str)]))
    values = [next(texts) if isinstance(value, str) else value for value in values]
    return [None if value in _GAP_TEXTS else value for value in values]


def _plain(cell: Any, label: str) -> Category | None:
    if isinstance(cell, bytes):
        return cell.decode()
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if isinstance(cell, Integral) or (isinstance(cell, Decimal) and cell.is_finite() and cell == int(cell)):
        return simplest(int(cell))
    if isinstance(cell, Real | Decimal):
        return None if cell != cell else simplest(float(cell))
    kind = type(cell).__name__
    if cell is None or kind in ("NAType", "NaTType", "MaskedConstant"):
        return None
    # The intervals of pandas.cut are known by their text.
    if isinstance(cell, str) or kind == "Interval":
        return str.__str__(cell) if isinstance(cell, str) else str(cell)
    raise unusable(label, f"a value of type {kind}")


def from_distinct(codes: NDArray[Any], distinct: list[Any], label: str) -> Column:
    """The column whose rows are `distinct[codes]`, with the kind that those values call for."""
    if set(map(type, distinct)) <= {float, type(None)}:
        return Column(label, "number", np.array([*distinct, None], dtype=np.float64).take(codes))
    values = plain_values(distinct, label)
    # An integer beyond 64 bits is a number, though its category is a text.
    types = {
        int if isinstance(value, str) and isinstance(cell, int | np.integer | Decimal) else type(value)
        for value, cell in zip(values, distinct, strict=True)
        if value is not None
    }
    if types <= {int, float}:
        numbers = np.array([*values, None], dtype=object).astype(np.float64)
        is_rounded = int in types and may_be_rounded(numbers)
        exact = replace(_text_column(codes, values, label), kind="category") if is_rounded else None
        return Column(label, "number", numbers.take(codes), exact=exact)
    if types == {bool}:
        truths = [GAP if value is None else int(value) for value in values]
        return Column(label, "boolean", recode(codes, truths), [False, True])
    return _text_column(codes, values, label)


def from_declared(codes: NDArray[Any], declared: list[Any], label: str) -> Column:
    """A categorical column keeps its order. Its categories may be anything that prints, such as dates."""
    values = plain_values([one if isinstance(one, str | Real) else str(one) for one in declared], label)
    categories = [value for value in dict.fromkeys(values) if value is not None]
    return replace(_with_categories(codes, values, categories, label), kind="category")


def in_one_spelling(column: Column) -> Column:
    """Joins what the core takes for one category, as "TRUE" and "true", or "1" and the number 1."""
    spelled = list(column.categories)
    typed = [value for value in spelled if not isinstance(value, str)]
    values: list[Category | None] = list(spelled)
    # Texts differ from one another unless they spell one truth, and then the last is kept.
    truths = {m: v for v, m in zip(spelled, _core.meanings(spelled), strict=True) if isinstance(m, bool)}
    for kept in (list(truths.values()), typed):
        if kept:
            codes = _core.Categories(kept).find_same(values).tolist()
            values = [value if code < 0 else kept[code] for value, code in zip(values, codes, strict=True)]
    return column if values == spelled else _text_column(column.values, values, column.label)


def _text_column(codes: NDArray[Any], values: list[Category | None], label: str) -> Column:
    observed = {value for value in values if value is not None}
    categories = sorted(observed, key=lambda value: (isinstance(value, str), value))
    return _with_categories(codes, values, categories, label)


def _with_categories(
    codes: NDArray[Any], values: list[Category | None], categories: list[Category], label: str
) -> Column:
    code_of: dict[Category | None, int] = {category: code for code, category in enumerate(categories)}
    return Column(label, "text", recode(codes, [code_of.get(value, GAP) for value in values]), categories)
