"""Tables and likelihoods as users give them: arrays by position, and labelled ones by their labels."""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data.cells import plain_values
from .._data.columns import Category
from .._data.inputs import FloatArray
from .._data.table import Table, is_frame

#: The name and the states of the variable along each axis.
Axes: TypeAlias = Sequence[tuple[str, Sequence[Category]]]
Probabilities: TypeAlias = ArrayLike | Mapping[Any, float]

_UNLABELLED = (list, np.ndarray)


def read_table(name: str, table: Probabilities | None, axes: Axes) -> FloatArray | None:
    """The table, row-major. It may come with its parents' axes joined."""
    if table is None:
        return None
    shape = tuple([len(states) for _, states in axes])
    if not isinstance(table, _UNLABELLED):
        table = aligned(table, axes, f"the table of {name!r}")
    try:
        values = np.asarray(table, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"the table of {name!r} must be a rectangular array of numbers: {error}") from None
    if values.shape != shape and values.shape != (math.prod(shape[:-1]), shape[-1]):
        raise ValueError(
            f"the table of {name!r} must have shape {shape}, an axis for each parent and then its "
            f"own states; got {values.shape}"
        )
    return values


def read_likelihood(name: str, value: Probabilities, states: Sequence[Category]) -> FloatArray:
    likelihood = np.asarray(aligned(value, [(name, states)], f"the evidence on {name!r}"))
    if likelihood.ndim != 1 or likelihood.dtype.kind not in "biuf":
        raise ValueError(
            f"the evidence on {name!r} must be a state, or a number for each of {states}; got {value!r}"
        )
    return likelihood.astype(np.float64)


def read_measurement(name: str, value: Any) -> float | None:
    """None for a gap."""
    if not isinstance(value, float) and np.ndim(value) == 0:
        value = read_state(value, f"the evidence on {name!r}")
    if isinstance(value, bool) or not isinstance(value, int | float | None):
        raise ValueError(f"{name!r} is continuous, so evidence on it is a number; got {value!r}")
    return None if value is None or math.isnan(value) else float(value)


def read_state(value: Any, label: str) -> Category | None:
    """None for a gap."""
    return plain_values([value], label)[0]


def aligned(values: Any, axes: Axes, what: str) -> Any:
    """A dict, series or frame as an array in the order of the states. Anything else is left alone."""
    if is_frame(values):
        if hasattr(values, "iloc"):
            return _from_pandas(values, axes, what)
        if (frame := Table(values, what).frame) is None:
            raise TypeError(f"{what} must be an array, a dict or a data frame; got {type(values).__name__}")
        return _from_columns({series.name: series.to_list() for series in frame.series()}, axes, what)
    if hasattr(values, "iloc"):
        cells = values.to_numpy()[_positions(values.index, axes, what)]
    elif isinstance(values, Mapping):
        cells = np.array(list(values.values()))[_positions_by_label(list(values), axes, what)]
    else:
        return values
    shape = [len(states) for _, states in axes]
    return cells.reshape(shape) if cells.size == math.prod(shape) else cells


def _from_pandas(frame: Any, axes: Axes, what: str) -> Any:
    *parents, name = (member for member, _ in axes)
    if name in frame.index.names or frame.columns.name in parents:
        raise ValueError(
            f"{what} must have the parents in its index and the states of {name!r} in its columns; its index "
            f"is named {list(frame.index.names)} and its columns {frame.columns.name!r}"
        )
    if frame.columns.is_unique and _label_columns(frame.columns.tolist(), axes):
        return _from_columns(frame.to_dict("list"), axes, what)
    rows = _positions(frame.index, axes[:-1], what) if parents else slice(None)
    return frame.to_numpy()[rows][:, _positions(frame.columns, axes[-1:], what)]


def _label_columns(columns: Collection[Any], axes: Axes) -> list[str]:
    """The variables whose states stand in a frame's columns: the whole family, the parents, or none."""
    family = [name for name, _ in axes]
    others = set(columns).difference(axes[-1][1])
    if others.issuperset(family) and len(columns) == len(family) + 1:
        return family
    return family[:-1] if others.issuperset(family[:-1]) and len(columns) >= len(family) else []


def _from_columns(columns: dict[Any, list[Any]], axes: Axes, what: str) -> Any:
    """Beside its columns of labels, a frame has one for each state, or else one of probabilities."""
    labels = _label_columns(columns, axes)
    rows = list(zip(*(columns.pop(name) for name in labels), strict=True))
    cells = np.array(list(columns.values())).T
    # Polars names the columns of an array in this way.
    if len(labels) < len(axes) and list(columns) != [f"column_{j}" for j in range(len(columns))]:
        cells = cells[:, _positions_by_label(list(columns), axes[-1:], what)]
    if not labels:
        return cells
    cells = cells[_positions_by_label(rows, axes[: len(labels)], what)]
    return cells.reshape([len(states) for _, states in axes]) if len(labels) == len(axes) else cells


def _positions(index: Any, axes: Axes, what: str) -> list[int]:
    """Where a pandas index has each combination of states. Its default labels stand for positions."""
    if len(axes) == 1 and index.nlevels == 2 and set(index.get_level_values(0)) == {axes[0][0]}:
        # pyAgrum's topandas puts the variable's name above its states.
        index = index.droplevel(0)
    if len(axes) > 1 and set(index.names) == {name for name, _ in axes}:
        index = index.reorder_levels([name for name, _ in axes])
    numbers = list(range(len(index)))
    if index.dtype.kind not in "iu" or index.tolist() != numbers:
        return _positions_by_label(index.tolist(), axes, what)
    if len(axes) == 1:
        codes = _core.Categories(list(axes[0][1])).find(numbers).tolist()
        if codes != numbers and sorted(codes) == numbers:
            raise ValueError(
                f"the labels {numbers} in {what} may be positions or the states {list(axes[0][1])}; "
                "pass an array for positions, or a dict for states"
            )
    return numbers


def _positions_by_label(labels: list[Any], axes: Axes, what: str) -> list[int]:
    positions: dict[tuple[int, ...], int] = {}
    known = [(name, _core.Categories(list(states))) for name, states in axes]
    for position, label in enumerate(labels):
        parts = label if isinstance(label, tuple) else (label,)
        if len(parts) != len(axes):
            names = ", ".join(repr(name) for name, _ in axes)
            raise ValueError(f"a label in {what} must name a state of each of {names}; got {label!r}")
        codes = tuple(_code_of(part, *axis, what) for part, axis in zip(parts, known, strict=True))
        if positions.setdefault(codes, position) != position:
            raise ValueError(f"{what} has the label {label!r} twice")
    ordered = []
    for codes in itertools.product(*(range(len(states)) for _, states in axes)):
        if codes not in positions:
            cell = (f"{name} = {states[code]}" for (name, states), code in zip(axes, codes, strict=True))
            raise ValueError(f"{what} has no entry for {', '.join(cell)}")
        ordered.append(positions[codes])
    return ordered


def _code_of(label: Any, name: str, states: _core.Categories, what: str) -> int:
    value = label if isinstance(label, str) else read_state(label, f"a label in {what}")
    if value is None or (code := int(states.find([value])[0])) < 0:
        raise ValueError(
            f"the label {label!r} in {what} is none of the states of {name!r}, {states.values()}; "
            "correct it, or pass an array in the order of the states"
        )
    return code
