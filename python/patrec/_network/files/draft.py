"""What every reader collects, and the checks that turn it into a network."""

import difflib
import graphlib
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from patrec._network.network import BayesianNetwork

Table = NDArray[np.float64]

# A table has an axis for each parent and one more, and numpy 1 allows 32.
MAX_PARENTS = 31
# What printing to two decimals can take from a row's sum, for each state and in all.
ROUNDING_PER_STATE = 0.005
MAX_ROUNDING = 0.05
SUMMING_ERROR = 1e-12

#: In UAI and XDSL the first parent varies slowest, but pyAgrum reads and writes it fastest.
TableOrder = Literal["standard", "pyagrum"]


class FormatError(ValueError):
    """A fault at one line of a file."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


def shown(text: str) -> str:
    """Quote a piece of the file for a message, cut short if it is long."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def nearest(name: str, known: Iterable[str]) -> str:
    """The end of a message that suggests what a misspelt name stood for."""
    by_folded = {other.casefold(): other for other in known}
    matches = difflib.get_close_matches(name.casefold(), by_folded, n=3, cutoff=0.5)
    return f"; did you mean {' or '.join(shown(by_folded[m]) for m in matches)}?" if matches else ""


def unsupported(name: str, kind: str, line: int) -> FormatError:
    return FormatError(
        line, f"variable {shown(name)} is of type {shown(kind)}; only discrete chance nodes are read"
    )


def unknown_order(name: str, reason: str, line: int) -> FormatError:
    return FormatError(
        line,
        f"the table of {shown(name)} is ambiguous: {reason}. pyAgrum 3.3.1 and earlier let the first parent "
        "vary fastest, where the format has it slowest. Pass table_order='pyagrum' for such a file and "
        "'standard' for any other, or save it from pyAgrum as .bifxml",
    )


def probabilities(words: Sequence[str], count: int, name: str, line: int) -> Table:
    """Convert the `count` numbers that stand at `line` in the table of a variable."""
    try:
        values = np.fromiter(map(float, words), np.float64, len(words))
    except ValueError as error:
        raise FormatError(line, f"the table of {shown(name)} is malformed: {str(error)[:100]}") from None
    if len(values) != count:
        raise FormatError(
            line, f"the table of {shown(name)} needs {count} numbers here and has {len(values)}"
        )
    return values


def first_improper_row(rows: Table) -> tuple[int, str] | None:
    """The first row that is no distribution even up to rounding, and what is wrong with it."""
    in_range = (rows >= 0) & (rows < 1e300)
    if not in_range.all():
        row, column = np.argwhere(~in_range)[0]
        return int(row), f"holds {rows[row, column]:g}, which is no probability"
    sums = rows.sum(axis=1)
    off = np.abs(sums - 1) > min(ROUNDING_PER_STATE * rows.shape[1], MAX_ROUNDING) + SUMMING_ERROR
    return (int(off.argmax()), f"sums to {sums[off.argmax()]:g}, not 1") if off.any() else None


def normalised(rows: Table) -> Table:
    """Rows that sum to 1. Those that already do keep their bits."""
    sums = rows.sum(axis=1, keepdims=True)
    return rows / np.where(np.abs(sums - 1) > SUMMING_ERROR, sums, 1.0)


@dataclass
class Node:
    """A variable, with the line of its declaration or, once it has one, of its table."""

    name: str
    states: list[str]
    line: int
    parents: list["Node"] = field(default_factory=list, repr=False)
    rows: Table | None = None

    @property
    def parent_shape(self) -> list[int]:
        return [len(parent.states) for parent in self.parents]

    @property
    def n_rows(self) -> int:
        return math.prod(self.parent_shape)

    def describe_row(self, row: int) -> str:
        if not self.parents:
            return f"the table of {shown(self.name)}"
        positions = np.unravel_index(row, self.parent_shape)
        given = ", ".join(f"{p.name} = {p.states[i]}" for p, i in zip(self.parents, positions, strict=True))
        return f"the row of {shown(self.name)} for {given}"

    def set_rows(self, rows: Table, row_lines: NDArray[np.int64] | None = None) -> None:
        """Take one distribution for each state of the parents, the first parent varying slowest."""
        if fault := first_improper_row(rows):
            row, problem = fault
            line = self.line if row_lines is None else int(row_lines[row])
            raise FormatError(line, f"{self.describe_row(row)} {problem}")
        self.rows = normalised(rows)

    def read_rows(self, words: Sequence[str]) -> None:
        """Take a whole table as text, in which the node's own state varies fastest."""
        values = probabilities(words, self.n_rows * len(self.states), self.name, self.line)
        self.set_rows(values.reshape(self.n_rows, -1))

    def definition(self) -> dict[str, Any]:
        if self.rows is None:
            raise FormatError(self.line, f"variable {shown(self.name)} has no table")
        parents = [parent.name for parent in self.parents]
        table = self.rows.reshape(*self.parent_shape, -1)
        return {"name": self.name, "states": self.states, "parents": parents, "table": table}


class Draft:
    """The variables of a file. All are declared first; then each gets its parents and rows."""

    def __init__(self, max_entries: int, table_order: TableOrder | None) -> None:
        #: What the user said of the file, if anything.
        self.table_order = table_order
        self._nodes: dict[str, Node] = {}
        self._max_entries = max_entries
        self._entries = 0

    def declare(self, name: str, states: list[str], line: int) -> None:
        if name in self._nodes:
            raise FormatError(
                line, f"variable {shown(name)} was already declared at line {self._nodes[name].line}"
            )
        if not states:
            raise FormatError(line, f"variable {shown(name)} has no states")
        if len(set(states)) < len(states):
            raise FormatError(line, f"variable {shown(name)} has two states of the same name")
        self._nodes[name] = Node(name, states, line)

    def begin_table(self, name: str, parents: Sequence[str], line: int) -> Node:
        """Give a variable its parents, and check the size of its table before that is allocated."""
        if name not in self._nodes:
            raise FormatError(line, f"a table is given for the undeclared variable {self._unknown(name)}")
        node = self._nodes[name]
        if node.rows is not None:
            raise FormatError(line, f"variable {shown(name)} already has a table at line {node.line}")
        if len(parents) > MAX_PARENTS:
            raise FormatError(
                line, f"variable {shown(name)} has {len(parents)} parents; the limit is {MAX_PARENTS}"
            )
        if len(set(parents)) < len(parents):
            raise FormatError(line, f"variable {shown(name)} lists a parent twice")
        for parent in parents:
            if parent not in self._nodes:
                raise FormatError(
                    line, f"variable {shown(name)} has the undeclared parent {self._unknown(parent)}"
                )
        node.parents = [self._nodes[parent] for parent in parents]
        node.line = line
        self._entries += node.n_rows * len(node.states)
        if self._entries > self._max_entries:
            raise FormatError(
                line,
                f"with that of {shown(name)} the tables hold {self._entries:,} entries, more than "
                f"max_entries={self._max_entries:,}; raise it if there is memory for them",
            )
        return node

    def network(self) -> BayesianNetwork:
        if not self._nodes:
            raise FormatError(1, "the file declares no variable")
        self._refuse_cycles()
        return BayesianNetwork.from_variables([node.definition() for node in self._nodes.values()])

    def _unknown(self, name: str) -> str:
        return shown(name) + nearest(name, self._nodes)

    def _refuse_cycles(self) -> None:
        parents = {name: [parent.name for parent in node.parents] for name, node in self._nodes.items()}
        try:
            graphlib.TopologicalSorter(parents).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1]
            raise FormatError(
                self._nodes[cycle[0]].line, f"the arcs form a cycle: {' -> '.join(cycle)}"
            ) from None
