"""Reading a training table whose columns may hold categories, as the model wants each of them."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.errors import warn
from .cells import as_array
from .columns import Category, Column, warn_if_respelled, with_gaps
from .inputs import Features, Rows, SparseColumns, counted_rows, is_sparse
from .names import Names
from .table import Table, has_named_columns, read_numeric, require_in_memory

#: What a model wants of a column: "numbers"; "categories", whatever the values are; "codes", where
#: only text is encoded; or "any", where the column's type decides.
Role = Literal["numbers", "categories", "codes", "any"]

# A number as people write it: with a decimal comma, grouped digits, a currency or a percent sign.
_WRITTEN_NUMBER = re.compile(r"[-+\u2212(<>$€£¥\s]*[.,]?\d[\d.,'\s]*([eE][+-]?\d+)?[-%$€£¥)\s]*")
_GAP_MARKS = frozenset(
    ["?", "-", "--", ".", "*", "na", "n/a", "n.a.", "nan", "null", "none", "missing", "#n/a"]
)
_SAMPLED_ROWS = 1000
#: More different numbers than this are measurements, and not grades.
MOST_GRADES = 20


def read_values(
    X: Rows,
    roles_for: Callable[[Names, int], list[Role]],
    sample_weight: ArrayLike | None,
    takes_sparse: bool,
) -> Features:
    """A plain numeric array is taken as it is, so its columns of categories hold codes."""
    require_in_memory(X, "X")
    is_typed = has_named_columns(X)
    if not is_typed:
        cells = None if is_sparse(X) else as_array(X)
        if cells is None or cells.dtype.kind not in "OUST":
            return read_numeric(X if cells is None else cells)
        is_typed = cells.dtype == object
    table = Table(X)
    roles = roles_for(table.names, table.n_columns)
    if set(roles) <= {"numbers"}:
        return table.features(table.numbers(None, takes_sparse))
    if takes_sparse and table.frame and set(roles) <= {"numbers", "codes"}:
        whole = table.frame.whole(takes_sparse)
        if isinstance(whole, SparseColumns):
            return table.features(whole)
    counted = counted_rows(sample_weight, table.n_rows)
    columns = [_in_role(table.column(j), role, is_typed) for j, role in enumerate(roles)]
    columns = [column if column.kind == "number" else column.without_unused(counted) for column in columns]
    features = table.features(
        [one.values if one.kind == "number" else with_gaps(one.values) for one in columns]
    )
    if any(column.kind != "number" for column in columns):
        features.categories = [_core.Categories(list(column.categories)) for column in columns]
    return features


def _in_role(column: Column, role: Role, is_typed: bool) -> Column:
    """`is_typed` is false for an array of strings, where numbers are text too."""
    if role == "categories":
        return column.coded()
    if role == "numbers" or (role == "codes" and _holds_codes(column)):
        return Column(column.label, "number", column.numbers())
    if role == "any" and _holds_identifiers(column):
        return column.coded()
    if role == "any" and column.kind == "text":
        if not is_typed and {int, float}.issuperset(map(type, _core.meanings(list(column.categories)))):
            return Column(column.label, "number", column.numbers())
        check_for_numbers(column, may_refuse=True)
        warn_if_respelled(column)
    # Where categories were asked for, text that spells only numbers is taken to be meant so.
    if role == "codes" and column.kind == "text" and _stray_text(column) is not None:
        check_for_numbers(column, may_refuse=False)
    return column


def _holds_identifiers(column: Column) -> bool:
    """Whether these are a few integers, some too close for a float to tell apart."""
    is_whole = column.kind == "number" and (column.exact or column.values.dtype.kind in "iu")
    if not is_whole or not (np.abs(column.values.astype(np.float64)) >= 2**53).any():
        return False
    distinct = column.coded().categories
    return len(set(map(float, distinct))) < len(distinct) <= MOST_GRADES


def _holds_codes(column: Column) -> bool:
    return all(isinstance(value, int) and value >= 0 for value in column.categories)


def _stray_text(column: Column) -> Category | None:
    """A value that spells no number; if there is one, a mark that does not even look like one."""
    strays = [value for value in _core.meanings(list(column.categories)) if isinstance(value, str)]
    marks = (value for value in strays if not _WRITTEN_NUMBER.fullmatch(value))
    return next(marks, strays[0] if strays else None)


def check_for_numbers(column: Column, may_refuse: bool, other_way: str = "the density Categorical()") -> None:
    observed = column.values[column.values >= 0]
    sampled = observed[np.linspace(0, len(observed) - 1, min(len(observed), _SAMPLED_ROWS)).astype(np.intp)]
    texts = [str(column.categories[code]) for code in sampled.tolist()]
    texts = [text for text in texts if text.lower() not in _GAP_MARKS]
    numbers = list(filter(_WRITTEN_NUMBER.fullmatch, texts))
    if not texts or len(numbers) < 0.8 * len(texts):
        return
    culprit = _stray_text(column)
    remedy = (
        "Convert it to numbers (see decimal, thousands and na_values in read_csv), or give it a categorical "
        f"type or {other_way}"
    )
    if may_refuse and culprit is not None and len(set(numbers)) > MOST_GRADES:
        row = int(np.argmax(column.values == list(column.categories).index(culprit)))
        raise ValueError(f"{column.label} seems to hold measurements, but row {row} is {culprit!r}. {remedy}")
    cause = "they are stored as text" if culprit is None else f"it also holds values such as {culprit!r}"
    warn(
        f"{column.label} seems to hold numbers, but is modelled as {len(column.categories)} categories "
        f"because {cause}. {remedy}"
    )
