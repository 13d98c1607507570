"""A column of numbers or of category codes, and the matching of values to known categories."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .._base.errors import warn

Category = bool | int | float | str
Codes = NDArray[np.signedinteger[Any]]

GAP = -1
UNKNOWN = -2

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
TRUTHS = {"true": True, "false": False}
# Whole numbers within this span are told apart by counting, which is faster than sorting.
_COUNTED_SPAN = 1 << 16


def tidied(text: str) -> str:
    """Text without surrounding spaces, and with one encoding of each accented letter."""
    return unicodedata.normalize("NFC", str.strip(text))


def meaning(value: Category) -> Category:
    """What a value spells, so that 1, 1.0 and "1" compare equal, as do True and "TRUE"."""
    if not isinstance(value, str):
        return value
    text = tidied(value)
    if _NUMBER.fullmatch(text):
        return int(text) if len(text) < 20 and text.lstrip("+-").isdigit() else float(text)
    return TRUTHS.get(text.lower(), text)


def find_categories(values: Sequence[Category], known: Sequence[Category]) -> list[int]:
    """The position of each value among `known`, or UNKNOWN. The same spelling wins over the same meaning."""
    spelled = {category: code for code, category in enumerate(known)}
    codes = [spelled.get(value, UNKNOWN) for value in values]
    if UNKNOWN not in codes:
        return codes
    meant = {meaning(known[code]): code for code in reversed(range(len(known)))}
    return [
        spelled.get(str(value), meant.get(meaning(value), UNKNOWN)) if code == UNKNOWN else code
        for value, code in zip(values, codes, strict=True)
    ]


def recode(codes: NDArray[Any], new_codes: Sequence[int] | NDArray[Any]) -> Codes:
    """Replaces code i by `new_codes[i]`, in the narrowest signed type. Gaps stay gaps."""
    lookup = np.append(np.asarray(new_codes, dtype=np.int64), GAP)
    return lookup.astype(np.min_scalar_type(-max(int(lookup.max()), 0) - 1)).take(codes)


@dataclass(frozen=True)
class Column:
    """Numbers with NaN for a gap or, unless `kind` is "number", codes into `categories` with GAP."""

    label: str
    """How messages name the column."""
    kind: Literal["number", "boolean", "text", "category"]
    values: NDArray[Any]
    categories: Sequence[Category] = ()

    def coded(self) -> Column:
        """The column as categories: each distinct number becomes one, in ascending order."""
        if self.kind != "number":
            return self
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

    def match(self, known: Sequence[Category]) -> Codes:
        """The position of each row's value among `known`: GAP for a gap, UNKNOWN for another value."""
        column = self.coded()
        return recode(column.values, find_categories(column.categories, known))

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
        column = self.without_unused()
        numbers = [meaning(category) for category in column.categories]
        for code, number in enumerate(numbers):
            if isinstance(number, str):
                row = int(np.argmax(column.values == code))
                raise ValueError(
                    f"{self.label} must hold numbers, but row {row} is {number!r}; write numbers "
                    "with a decimal point and nothing else, and gaps as NaN. For categories, give the "
                    "column the density Categorical()"
                )
        return np.array([*numbers, np.nan], dtype=np.float64).take(column.values)

    def value_at(self, row: int) -> Category | None:
        """One row's value, for a message."""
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
