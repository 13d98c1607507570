"""Between the names that a network's users write and the numbers that its core works on."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping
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
from .._data.reader import RowReader, derived
from .._data.table import Table
from .names import PLAIN_TYPES, Names, listed, ordered
from .tables import read_likelihood, read_measurement, read_state

#: For each observed variable, a state, a likelihood for each state, or a number.
Evidence: TypeAlias = Mapping[str, Any] | None

#: Names of states that `pandas.read_csv` takes for gaps.
GAP_TEXTS = frozenset({"None", "NA", "N/A", "n/a", "NULL", "null", "NaN"})
QUESTION_MARK_REMEDY = "if '?' marks a gap, read the file with na_values='?' (polars: null_values)"
_NUMBER_REMEDY = (
    "; numbers are positions only in an integer array, and learn_network takes them for measurements if "
    "their column is named in continuous"
)
_REMEMBERED_FINDINGS = 4096
# By the core's VariableKind.
_DENSITY = 2


def read_positions(data: Rows) -> NDArray[Any] | None:
    """A plain integer array, whose values are positions among states; None for any other data."""
    if not (isinstance(data, np.ndarray) and data.dtype.kind in "iu" and data.ndim == 2):
        return None
    return np.ma.filled(data.astype(np.int64), GAP) if is_masked(data) else np.asarray(data)


def _state_number(
    model: _core.network.BayesianNetwork, known: Callable[[], list[_core.Categories]], number: int, value: Any
) -> int | None:
    """None for a gap, unless a state is spelled like one. The core names a state that the variable lacks."""
    if type(value) is str:
        try:
            return model.state_of(number, value)
        except (KeyError, ValueError):
            pass
    if (state := read_state(value, f"the evidence on {model.name(number)!r}")) is None:
        return None
    code = int(known()[number].find([state])[0])
    return model.state_of(number, str(state)) if code == UNKNOWN else code


class Vocabulary(RowReader):
    """The variables and states of a native network that no longer changes."""

    names: list[str]

    def __init__(self, model: _core.network.BayesianNetwork) -> None:
        super().__init__(
            "BayesianNetwork", Features(None, 0, model.n_features, model.columns() or None, None)
        )
        self.names = self.names or []
        self._continuous = frozenset(model.continuous())
        self.plain_width = -1
        self._model = model
        self._numbers = {name: number for number, name in enumerate(self.names)}
        # Evidence needs the states of few variables, and names the same few again and again.
        self._states_of = cache(model.states)
        self._state_number = partial(_state_number, model, cache(model.categories))
        self._plain_state_number = lru_cache(_REMEMBERED_FINDINGS, typed=True)(self._state_number)

    @derived
    def _known(self) -> list[_core.Categories]:
        return self._model.categories()

    @derived
    def codebook(self) -> list[_core.Categories | None]:  # type: ignore[override]
        return [known if len(known) else None for known in self._known]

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

    @derived
    def _without_leaves(self) -> tuple[list[str], list[int]]:
        leaves = {number for number in self._continuous if self._model.variable_kind(number) == _DENSITY}
        numbers = [number for number in range(self.count) if number not in leaves] if leaves else []
        if leaves and not numbers:
            raise ValueError("the network has only density leaves, which have no marginals; draw samples")
        return [self.names[number] for number in numbers] or self.names, numbers

    def summarised(self, variables: Names | None) -> tuple[list[str], list[int]]:
        """As `chosen`, for marginals."""
        return self._without_leaves if variables is None else self.chosen(variables)

    def findings(self, evidence: Evidence) -> list[tuple[int, float | FloatArray]]:
        if evidence is not None and not hasattr(evidence, "items"):
            raise TypeError(f"evidence must map variables to states; got {type(evidence).__name__}")
        findings: list[tuple[int, float | FloatArray]] = []
        for name, value in () if evidence is None else evidence.items():
            if (number := self._numbers.get(name)) is None:
                number = self.number(name)
            finding: float | FloatArray | None
            if number in self._continuous:
                is_plain = type(value) is float and value == value
                finding = value if is_plain else read_measurement(name, value)
            elif type(value) in PLAIN_TYPES:
                finding = self._plain_state_number(number, value)
            elif isinstance(value, Mapping) or np.ndim(value) > 0:
                finding = read_likelihood(name, value, self._states_of(number))
            else:
                finding = self._state_number(number, value)
            if finding is not None:
                findings.append((number, finding))
        return findings

    def read(self, data: Rows, hidden: int | None = None) -> Features:
        """Rows as state numbers and values, with a column for each variable. That of `hidden` is all gaps."""
        n_variables = len(self.names)
        if (codes := read_positions(data)) is not None:
            self._check_width(codes.shape[1])
            self._refuse_if_states(codes)
            if self._continuous and is_masked(data):
                codes = np.ma.filled(data.astype(np.float64), np.nan)
            if hidden is not None:
                codes = codes.astype(np.float64)
                codes[:, hidden] = np.nan
            return Features(codes, len(codes), n_variables, self.names, self._known)
        table = Table(self._by_column(data), "the data")
        columns = [
            np.broadcast_to(np.float64(np.nan) if self._continuous else np.int8(GAP), table.n_rows)
        ] * n_variables
        is_pandas = hasattr(data, "iloc")
        lost = []
        for number, position in self._match_columns(table).items():
            if number == hidden:
                continue
            column = table.query_column(position)
            is_discrete = self.codebook[number] is not None
            columns[number] = self._read_column(column, number) if is_discrete else column.numbers()
            if is_pandas and is_discrete:
                lost += self._lost_states(column, columns[number], number)
        if lost:
            warn(
                f"the data has gaps but never the state {', '.join(lost)}. pandas.read_csv reads such a text "
                'as a gap, unless it is given keep_default_na=False, na_values=[""]'
            )
        return Features(columns, table.n_rows, n_variables, self.names, self._known)

    @derived
    def _has_misleading_states(self) -> bool:
        """Whether all states spell whole numbers, and not always their positions."""
        meanings = [_core.meanings(states) for states in self.states]
        are_whole = all(isinstance(value, int) for values in meanings for value in values)
        return are_whole and any(values != list(range(len(values))) for values in meanings)

    def _refuse_if_states(self, codes: NDArray[Any]) -> None:
        """An integer array holds positions, but `frame.to_numpy()` looks the same."""
        if not self._has_misleading_states:
            return
        differing = []
        for number, known in enumerate(self.codebook):
            if known is None:
                continue
            numbers = np.unique(codes[:, number])
            as_states = known.find(numbers.tolist())
            as_states[(as_states == UNKNOWN) & (numbers == GAP)] = GAP
            if UNKNOWN in as_states:
                return
            if (as_states != numbers).any():
                differing.append(number)
        if differing:
            raise ValueError(
                "the numbers of this integer array could be positions among the states, or the states "
                f"themselves, such as {self.states[differing[0]]} of {self.names[differing[0]]!r}; pass "
                "the states "
                "in a data frame, or in an array of floats"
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
                hint = _NUMBER_REMEDY if column.kind == "number" else ""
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

    def state_array(self, number: int) -> NDArray[Any]:
        """The states of a variable that must be discrete, as class labels."""
        if not (states := self._states_of(number)):
            raise ValueError(f"{self.names[number]!r} is continuous, and has no states to decide among")
        return np.array(states, dtype=None if len(set(map(type, states))) == 1 else object)

    def case(self, numbers: Iterable[int], codes: NDArray[Any], values: Any = None) -> dict[str, Any]:
        """Some variables with their states, or their values."""
        names, states = self.names, self.states
        return {
            names[number]: states[number][code] if states[number] else float(values[number])
            for number, code in zip(numbers, codes.tolist(), strict=True)
        }

    def columns(self, codes: NDArray[np.int32], values: FloatArray) -> dict[str, NDArray[Any]]:
        """What cases x variables of state numbers and of values stand for, with None for an absent state."""
        has_gaps = codes.min(initial=0) == GAP
        every: Iterable[tuple[str, Any, Any]] = zip(self.names, self._values, self._typed_states, strict=True)
        return {
            name: values[:, j].copy()
            if states is None
            else (states if typed is None or has_gaps else typed)[codes[:, j]]
            for j, (name, states, typed) in enumerate(every)
        }

    def marginals_frame(self, marginals: dict[str, FloatArray], like: Rows) -> Any:
        columns = {
            (name, state): column
            for name, values in marginals.items()
            for state, column in zip(
                self._states_of(self.number(name)) or ["mean", "variance"], values.T, strict=True
            )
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
