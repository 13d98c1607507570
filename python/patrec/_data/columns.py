"""A column of numbers or of category codes. The core's rule matches values to categories."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.errors import warn

Category = bool | int | float | str
Codes = NDArray[np.signedinteger[Any]]

GAP = -1
UNKNOWN = -2

# Whole numbers within this span are told apart by counting, which is faster than sorting.
_COUNTED_SPAN = 1 << 16


def recode(codes: NDArray[Any], new_codes: Sequence[int] | NDArray[Any]) -> Codes:
    """Replaces code i by `new_codes[i]`, in the narrowest signed type. Gaps stay gaps."""
    lookup = np.append(np.asarray(new_codes, dtype=np.int64), GAP)
    return lookup.astype(np.min_scalar_type(-max(int(lookup.max()), 0) - 1)).take(codes)


def with_gaps(codes: NDArray[Any]) -> NDArray[Any]:
    """Codes as the core reads them, with NaN for a gap, and the core's own NaN for an unknown value."""
    if len(codes) == 0 or codes.min() >= 0:
        return codes
    cells = np.where(codes < 0, np.float32(np.nan), codes.astype(np.float32))
    cells[codes == UNKNOWN] = _core.unseen_category
    return cells


def extended(known: _core.Categories, values: Sequence[Category]) -> _core.Categories:
    """The known categories, and then those of these training values that are new."""
    new = list(compress(values, known.find_same(list(values)) == UNKNOWN))
    return _core.Categories(known.values() + new) if new else known


@dataclass(frozen=True)
class Column:
    """Numbers with NaN for a gap or, unless `kind` is "number", codes into `categories` with GAP."""

    label: str
    """How messages name the column."""
    kind: Literal["number", "boolean", "text", "category"]
    values: NDArray[Any]
    categories: Sequence[Category] = ()
    exact: Column | None = None
    """The same numbers as categories, if some are integers that `values` has rounded."""

    def coded(self) -> Column:
        """The column as categories: each distinct number becomes one, in ascending order."""
        if self.kind != "number":
            return self
        if self.exact:
            return self.exact
        is_gap = np.isnan(self.values)
        has_gaps = bool(is_gap.any())
        observed = self.values[~is_gap] if has_gaps else self.values
        if np.isinf(observed).any():
            raise ValueError(f"{self.label} holds infinity, which is no category; use NaN for a gap")
        distinct, codes = _distinct_numbers(observed)
        if has_gaps:
            spread = np.full(len(is_gap), GAP, dtype=codes.dtype)
            spread[~is_gap] = codes
            codes = spread
        return Column(self.label, "category", codes, distinct)

    def match(self, known: _core.Categories) -> Codes:
        """The position of each row's value among `known`: GAP for a gap, UNKNOWN for another value."""
        column = self.coded()
        return recode(column.values, known.find(list(column.categories)))

    def without_unused(self, rows: NDArray[np.bool_] | None = None) -> Column:
        """Keeps the categories that occur in `rows` (all by default). The others become gaps."""
        is_used = np.zeros(len(self.categories) + 1, dtype=bool)
        is_used[self.values if rows is None else self.values[rows]] = True
        is_used = is_used[:-1]
        if is_used.all():
            return self
        codes = recode(self.values, np.where(is_used, np.cumsum(is_used) - 1, GAP))
        return replace(self, values=codes, categories=list(compress(self.categories, is_used)))

    def numbers(self) -> NDArray[Any]:
        """The column as numbers. Text must spell them."""
        if self.kind == "number":
            return self.values
        if self.kind == "boolean":
            return with_gaps(self.values)
        column = self.without_unused()
        numbers = _core.meanings(list(column.categories))
        for code, number in enumerate(numbers):
            try:
                numbers[code] = float(number)
            except ValueError:
                row = int(np.argmax(column.values == code))
                raise ValueError(
                    f"{self.label} must hold numbers, but row {row} is {number!r}; write numbers "
                    "with a decimal point and nothing else, and gaps as NaN. For categories, use "
                    "AutoClassifier, or NaiveBayes with the density Categorical() for the column"
                ) from None
        return np.array([*numbers, np.nan], dtype=np.float64).take(column.values)

    def value_at(self, row: int) -> Category | None:
        """One row's value, for a message."""
        if self.exact:
            return self.exact.value_at(row)
        value = self.values[row].item()
        if self.kind == "number":
            return None if value != value else value
        return None if value == GAP else self.categories[value]


def _distinct_numbers(numbers: NDArray[Any]) -> tuple[Sequence[Category], Codes]:
    if len(numbers) == 0:
        return [], np.empty(0, dtype=np.int8)
    lowest, highest = int(numbers.min()), int(numbers.max())
    if highest - lowest < _COUNTED_SPAN and max(highest, -lowest) < 2**53:
        whole = numbers.astype(np.int64)
        if numbers.dtype.kind != "f" or np.array_equal(whole, numbers):
            whole -= lowest
            is_used = np.bincount(whole) > 0
            return (np.flatnonzero(is_used) + lowest).tolist(), recode(whole, np.cumsum(is_used) - 1)
    distinct, codes = np.unique(numbers, return_inverse=True)
    if distinct.dtype.kind == "f" and distinct.itemsize < 8:
        # By way of its shortest spelling, a float32 0.1 becomes the float64 0.1.
        distinct = distinct.astype(str).astype(np.float64)
    return [simplest(number) for number in distinct.tolist()], recode(codes, np.arange(len(distinct)))


def simplest(number: int | float) -> Category:
    """A whole number as an int, or as text if no 64-bit integer holds it."""
    if isinstance(number, float):
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return number if -(2**63) <= number < 2**63 else str(number)


def warn_if_respelled(column: Column) -> None:
    spelling: dict[str, Category] = {}
    for value in column.categories:
        first = spelling.setdefault(str(value).casefold(), value)
        if first is not value:
            warn(
                f"{column.label} holds both {first!r} and {value!r}, which count as different categories. "
                "Give them one spelling or, if they do differ, give the column a categorical type"
            )
            return
