"""The numbers of a table."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from patrec._network.files.faults import FormatError, shown, wrong_count

Table = NDArray[np.float64]

# What printing to two decimals can take from a row's sum, for each state and in all.
ROUNDING_PER_STATE = 0.005
MAX_ROUNDING = 0.05
SUMMING_ERROR = 1e-12
# What is left of 1 after the other states may come out this far below zero.
SINGLE_PRECISION_ERROR = 1e-6
_COUNTED_SURPLUS = 1000


def numbers_in(words: Iterable[str], name: str, line: int) -> Table:
    try:
        return np.fromiter(map(float, words), np.float64)
    except ValueError as error:
        raise FormatError(line, f"the table of {shown(name)} is malformed: {str(error)[:100]}") from None


def probabilities(text: str, count: int, name: str, line: int) -> Table:
    """Convert the `count` numbers that stand at `line` in the table of a variable."""
    most = count + _COUNTED_SURPLUS
    words = text.split(maxsplit=most)
    values = numbers_in(words[:most], name, line)
    if len(values) != count:
        raise wrong_count(name, count, len(values) if len(words) <= most else "far more", line)
    return values


def first_improper_row(rows: Table) -> tuple[int, str] | None:
    """The first row that is no distribution even up to rounding, and what is wrong with it."""
    in_range = (rows > -SINGLE_PRECISION_ERROR) & (rows < 1e300)
    if not in_range.all():
        row, column = np.argwhere(~in_range)[0]
        return int(row), f"holds {rows[row, column]:g}, which is no probability"
    sums = rows.sum(axis=1)
    off = np.abs(sums - 1) > min(ROUNDING_PER_STATE * rows.shape[1], MAX_ROUNDING) + SUMMING_ERROR
    return (int(off.argmax()), f"sums to {sums[off.argmax()]:g}, not 1") if off.any() else None


def normalised(rows: Table) -> Table:
    """Rows that sum to 1. Those that already do keep their bits."""
    rows = np.maximum(rows, 0)
    sums = rows.sum(axis=1, keepdims=True)
    return rows / np.where(np.abs(sums - 1) > SUMMING_ERROR, sums, 1.0)
