"""Between the names that a network's users write and the numbers that its core works on."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache, partial
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.errors import warn
from .._data.columns import GAP, UNKNOWN, Category, Column
from .._data.inputs import Features, FloatArray, Rows
from .._data.masks import is_masked
from .._data.reader import RowReader, columns_of, derived
from .._data.table import Table
from .tables import read_likelihood, read_state

#: For each observed variable, a state or a likelihood for each state.
Evidence: TypeAlias = Mapping[str, Any] | None
#: One variable's name, or several.
Names: TypeAlias = str | Iterable[str]

#: Names of states that `pandas.read_csv` takes for gaps.
GAP_TEXTS = frozenset({"None", "NA", "N/A", "n/a", "NULL", "null", "NaN"})
QUESTION_MARK_REMEDY = "if '?' marks a gap, read the file with na_values='?' (polars: null_values)"
_PLAIN_TYPES = frozenset({str, int, bool})
_UNORDERED = (set, frozenset)
#: The rows of an integer array that tell whether it may hold values and not positions.
FIRST_ROWS = 256
_REMEMBERED_FINDINGS = 4096


def check_name(name: str) -> None:
    if not isinstance(name, str):
        raise TypeError(f"the name of a variable must be a string; got {name!r}")


def listed(names: Names) -> list[str]:
    result = [names] if isinstance(names, str) else list(names)
    for name in result:
        check_name(name)
    return result


def ordered(names: Names, argument: str) -> list[str]:
    """Names that stand for the axes of a table."""
    if isinstance(names, _UNORDERED) and len(names) > 1:
        raise TypeError(f"{argument} gives the order of a table's axes, and a set has none; pass a list")
    return listed(names)


def read_states(name: str, states: Iterable[Category]) -> list[Category]:
    if type(states) is list and _PLAIN_TYPES.issuperset(map(type, states)):
        return states
    if isinstance(states, (str, *_UNORDERED)) or not isinstance(states, Iterable):
        raise TypeError(f"the states of {name!r} must be a list; got {states!r}")
    values = [state.item() if isinstance(state, np.generic) else state for state in states]
    for value in values:
        if not isinstance(value, Category) or value != value:
            raise TypeError(f"the states of {name!r} must be strings, numbers or booleans; got {value!r}")
    return values


def read_positions(data: Rows) -> NDArray[Any] | None:
    """A plain integer array, whose values are positions among states; None for any other data."""
    if not (isinstance(data, np.ndarray) and data.dtype.kind in "iu" and data.ndim == 2):
        return None
    return np.ma.filled(data.astype(np.int64), GAP) if is_masked(data) else np.asarray(data)


def _state_number(
    model: _core.network.BayesianNetwork, known: list[_core.Categories], number: int, value: Any
) -> int | None:
    """None for a gap, unless a state is spelled like one. The core names a state that the variable lacks."""
    if type(value) is str and (code := int(known[number].find([value])[0])) != UNKNOWN:
        return code
    if (state := read_state(value, f"the evidence on {model.name(number)!r}")) is None:
        return None
    code = int(known[number].find([state])[0])
    return model.state_of(number, str(state)) if code == UNKNOWN else code


class Vocabulary(RowReader):
    """The variables and states of a native network that no longer changes."""

    names: list[str]

    def __init__(self, model: _core.network.BayesianNetwork) -> None:
        columns = columns_of(model)
        super().__init__("BayesianNetwork", columns)
        self.names = columns.names or []
        self.codebook = self._known = columns.categories or []
        self.plain_width = -1
        self._model = model
        self._numbers = {name: number for number, name in enumerate(self.names)}
        # Evidence needs the states of few variables, and names the same few again and again.
        self._states_of = cache(model.states)
        self._state_number = partial(_state_number, model, self._known)
        self._plain_state_number = lru_cache(_REMEMBERED_FINDINGS, typed=True)(self._state_number)

    @derived
    def states(self) -> list[list[Category]]:
        return [self._states_of(number) for number in range(len(self.names))]

    def number(self, name: str) -> int:
        number = self._numbers.get(name)
        return self._model.index_of(str(name)) if number is None else number

    def chosen(self, variables: Names | None, as_axes: bool = False) -> tuple[list[str], list[int]]:
        """The names and numbers of some variables. To the core, no numbers stand for all."""
        if variables is None:
            return self.names, []
        if isinstance(variables, Mapping):
            raise TypeError("variables must list names; pass a dict of observed states as evidence=")
        names = ordered(variables, "variables") if as_axes else listed(variables)
        if not names:
            raise ValueError("variables is empty; name at least one, or pass None for all")
        return names, [self.number(name) for name in names]

    def findings(self, evidence: Evidence) -> list[tuple[int, int | FloatArray]]:
        if evidence is not None and not hasattr(evidence, "items"):
            raise TypeError(f"evidence must map variables to states; got {type(evidence).__name__}")
        findings: list[tuple[int, int | FloatArray]] = []
        for name, value in () if evidence is None else evidence.items():
            number = self.number(name)
            finding: int | FloatArray | None
            if type(value) in _PLAIN_TYPES:
                finding = self._plain_state_number(number, value)
            elif isinstance(value, Mapping) or np.ndim(value) > 0:
                finding = read_likelihood(name, value, self._states_of(number))
            else:
                finding = self._state_number(number, value)
            if finding is not None:
                findings.append((number, finding))
        return findings

    def read(self, data: Rows) -> Features:
        """Rows as state numbers, with a column for each variable."""
        n_variables = len(self.names)
        if (codes := read_positions(data)) is not None:
            self._check_width(codes.shape[1])
            self._warn_if_values(codes)
            return Features(codes, len(codes), n_variables, self.names, self._known)
        table = Table(self._by_column(data), "the data")
        columns = [np.broadcast_to(np.int8(GAP), table.n_rows)] * n_variables
        is_pandas = hasattr(data, "iloc")
        lost = []
        for number, position in self._match_columns(table).items():
            column = table.query_column(position)
            columns[number] = self._read_column(column, number)
            if is_pandas:
                lost += self._lost_states(column, columns[number], number)
        if lost:
            warn(
                f"the data has gaps but never the state {', '.join(lost)}. pandas.read_csv reads such a text "
                'as a gap, unless it is given keep_default_na=False, na_values=[""]'
            )
        return Features(columns, table.n_rows, n_variables, self.names, self._known)

    @derived
    def _misleading_variable(self) -> int | None:
        """If all states spell whole numbers, the first variable in which they are not their positions."""
        found = None
        for number, states in enumerate(self.states):
            values = _core.meanings(states)
            if not all(isinstance(value, int) for value in values):
                return None
            if found is None and values != list(range(len(values))):
                found = number
        return found

    def _warn_if_values(self, codes: NDArray[Any]) -> None:
        """An integer array holds positions, but `frame.to_numpy()` looks the same."""
        if (number := self._misleading_variable) is None or len(codes) == 0:
            return
        for column, known in zip(codes[:FIRST_ROWS].T, self._known, strict=True):
            if UNKNOWN in known.find(list(set(column.tolist()) - {GAP})):
                return
        warn(
            "an integer array holds positions among the states, yet its numbers could also be the states "
            f"themselves, such as {self.states[number]} of {self.names[number]!r}; to have them read as "
            "states, pass a data frame, or the array as floats"
        )

    def _by_column(self, data: Any) -> Any:
        """A list with a dict for each case as a dict of columns. Anything else is left alone."""
        if not (isinstance(data, list | tuple) and data and all(isinstance(case, Mapping) for case in data)):
            return data
        # Even cases that observe nothing need a column, which tells their number.
        names = dict.fromkeys(name for case in data for name in case) or self.names[:1]
        return {name: [case.get(name) for case in data] for name in names}

    def _lost_states(self, column: Column, codes: NDArray[Any], number: int) -> list[str]:
        """The states that may have become the column's gaps when a file was read."""
        if GAP not in codes:
            return []
        texts = list(GAP_TEXTS.difference(column.categories))
        absent = compress(texts, self._known[number].find(texts) != UNKNOWN)
        return [f"{state!r} of {self.names[number]!r}" for state in sorted(absent)]

    def _check_width(self, n_columns: int) -> None:
        if n_columns != len(self.names):
            raise ValueError(
                f"the data has {n_columns} columns, but the network has {len(self.names)} variables"
            )

    def _match_columns(self, table: Table) -> dict[int, int]:
        """The position of the column of each variable that has one."""
        if table.names is None:
            self._check_width(table.n_columns)
            return {number: number for number in range(table.n_columns)}
        positions = {self._numbers[name]: j for j, name in enumerate(table.names) if name in self._numbers}
        if len(positions) < table.n_columns:
            # A file saved as "a, b, c" gives names that start with a space.
            unmatched = {name: n for n, name in enumerate(_core.tidied(self.names)) if n not in positions}
            for j, name in enumerate(_core.tidied(table.names)):
                if table.names[j] not in self._numbers and name in unmatched:
                    positions[unmatched.pop(name)] = j
        used = set(positions.values())
        ignored = ", ".join(repr(name) for j, name in enumerate(table.names) if j not in used)
        if ignored and not positions:
            raise ValueError(f"no column of the data is a variable of the network; the columns are {ignored}")
        if ignored:
            warn(f"these columns are no variables of the network, and are ignored: {ignored}")
        return positions

    def _read_column(self, column: Column, number: int) -> NDArray[Any]:
        codes = column.match(self._known[number])
        if codes.min(initial=0) == UNKNOWN:
            row = int(np.argmin(codes))
            try:
                self._model.state_of(number, str(column.value_at(row)))
            except ValueError as error:
                hint = "; numbers are positions only in an integer array" if column.kind == "number" else ""
                if column.value_at(row) == "?":
                    hint = f"; {QUESTION_MARK_REMEDY}"
                raise ValueError(f"row {row} of {column.label}: {error}{hint}") from None
        return codes

    @derived
    def _typed_states(self) -> list[NDArray[Any] | None]:
        """The states of each variable whose states are all numbers of one type, or all truths."""
        types = [set(map(type, states)) for states in self.states]
        pairs = zip(self.states, types, strict=True)
        return [np.array(states) if len(own) == 1 and str not in own else None for states, own in pairs]

    def columns(self, codes: NDArray[np.int32]) -> dict[str, NDArray[Any]]:
        """The states that cases x variables of numbers stand for, with None for a gap."""
        has_gaps = codes.min(initial=0) == GAP
        every: Iterable[tuple[str, Any, Any, Any]] = zip(
            self.names, self._values, self._typed_states, codes.T, strict=True
        )
        return {
            name: (values if typed is None or has_gaps else typed)[column]
            for name, values, typed, column in every
        }

    def marginals_frame(self, marginals: dict[str, FloatArray], like: Rows) -> Any:
        columns = {
            (name, state): column
            for name, values in marginals.items()
            for state, column in zip(self._states_of(self.number(name)), values.T, strict=True)
        }
        if _is_polars(like):
            return frame_of({f"{name}={state}": column for (name, state), column in columns.items()}, like)
        return frame_of(columns, like).rename_axis(columns=["variable", "state"])


def _is_polars(data: Rows) -> bool:
    return isinstance(data, getattr(sys.modules.get("polars"), "DataFrame", ()))


def frame_of(columns: Mapping[Any, NDArray[Any]], like: Rows) -> Any:
    """A polars frame if `like` is one, and otherwise a pandas frame, with any index of `like`."""
    if _is_polars(like):
        lists = {
            name: column.tolist() if column.dtype == object else column for name, column in columns.items()
        }
        return type(like)(lists, strict=False)
    import pandas as pd

    return pd.DataFrame(columns, index=like.index if isinstance(like, pd.DataFrame) else None)
