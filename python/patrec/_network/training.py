"""A table to learn a structure from: which columns are measurements, and what the others' states are."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.errors import warn
from .._data.columns import Column
from .._data.inputs import Features
from .._data.roles import MOST_GRADES, check_for_numbers
from .._data.table import Table
from .data import GAP_TEXTS, QUESTION_MARK_REMEDY

#: Names or positions of columns; None leaves the choice to the data.
Continuous: TypeAlias = str | Iterable[str | int] | None

_FEW_STATES = 50
_FEW_FRACTIONS = 4
_COMPARED_ROWS = 4096


@dataclass
class Training(Features):
    """With the positions of the continuous columns."""

    continuous: list[int] = field(default_factory=list)


def names_or_default(names: Sequence[str] | None, n_columns: int) -> Sequence[str]:
    """As the core names the columns."""
    return names or [f"x{j}" for j in range(n_columns)]


def named_positions(continuous: Continuous, names: Sequence[str]) -> list[int]:
    if not isinstance(continuous, Iterable | None):
        raise TypeError(f"continuous must list columns by name; got {continuous!r}")
    known: dict[Any, int] = {name.strip(): j for j, name in enumerate(names)} | {
        name: j for j, name in enumerate(names)
    }
    positions = set()
    for one in [continuous] if isinstance(continuous, str) else () if continuous is None else continuous:
        is_position = (
            isinstance(one, int | np.integer) and not isinstance(one, bool) and 0 <= one < len(names)
        )
        if str(one) not in known and not is_position:
            raise ValueError(
                f"continuous names {one!r}, which is no column of the data; those are {list(names)!r:.200}"
            )
        positions.add(known[str(one)] if str(one) in known else int(one))
    return sorted(positions)


def has_many_values(numbers: NDArray[Any]) -> bool:
    """A short column cannot have many, so a few will do if they have more decimals than grades have."""
    seen = numbers[:0]
    for start in range(0, len(numbers), _COMPARED_ROWS):
        part = numbers[start : start + _COMPARED_ROWS]
        seen = np.union1d(seen, part[part == part])
        if len(seen) > MOST_GRADES:
            return True
    return len(seen) > _FEW_FRACTIONS and not np.allclose(seen, seen.round(2), rtol=1e-6, atol=0)


def read_columns(table: Table, continuous: Continuous, counted: NDArray[np.bool_] | None) -> list[Column]:
    """Only the continuous ones are of the kind "number". Declared categories stay even if unused."""
    named = set(named_positions(continuous, names_or_default(table.names, table.n_columns)))
    columns = []
    for j in range(table.n_columns):
        column = table.column(j)
        if continuous is None and column.kind == "text" and len(column.categories) > MOST_GRADES:
            check_for_numbers(column, True, "leave it out of a list in continuous")
        may_be_measured = continuous is None and column.kind == "number"
        if j in named or (
            may_be_measured and has_many_values(column.values if counted is None else column.values[counted])
        ):
            columns.append(Column(column.label, "number", column.numbers()))
        else:
            columns.append(column if column.kind == "category" else column.coded().without_unused(counted))
    return columns


def training_of(table: Table, columns: list[Column], data: list[NDArray[Any]]) -> Training:
    states = [_core.Categories(list(column.categories)) for column in columns]
    measured = [j for j, column in enumerate(columns) if column.kind == "number"]
    states_if_any = states if len(measured) < len(columns) else None
    return Training(
        data,
        table.n_rows,
        table.n_columns,
        table.names,
        states_if_any,
        table.has_text_names,
        continuous=measured,
    )


def warn_of_odd_states(features: Features) -> None:
    with_question_marks = []
    unparsed = []
    for j, known in enumerate(features.categories or ()):
        states = known.values()
        name = features.names[j] if features.names else f"x{j}"
        if "?" in states:
            with_question_marks.append(name)
        if name.startswith(" "):
            unparsed += [
                (name, state) for state in states if state in GAP_TEXTS or str(state).startswith('"')
            ]
        if len(states) > max(features.n_rows / 2, _FEW_STATES):
            warn(
                f"column {name!r} has {len(states)} distinct values in {features.n_rows} rows, and each "
                "becomes a state; name measurements in continuous, and drop identifiers"
            )
    if with_question_marks:
        warn(f"'?' becomes a state of column {with_question_marks[0]!r}; {QUESTION_MARK_REMEDY}")
    if unparsed:
        warn(
            f"{unparsed[0][1]!r} becomes a state of column {unparsed[0][0]!r}. A space after each comma "
            "hides gaps and quotes from pandas.read_csv, unless it is given skipinitialspace=True"
        )
