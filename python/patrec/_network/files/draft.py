"""What every reader collects, and the checks that turn it into a network."""

import graphlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from patrec._network.files.faults import (
    FormatError,
    nearest,
    repeated_table,
    require_few_parents,
    require_few_states,
    shown,
)
from patrec._network.files.rows import Table, first_improper_row, normalised, probabilities
from patrec._network.network import BayesianNetwork

#: In UAI and XDSL the first parent varies slowest, but pyAgrum reads and writes it fastest.
TableOrder = Literal["standard", "pyagrum"]


@dataclass
class Node:
    """A variable, with the line of its declaration or, once it has one, of its table.

    A Gaussian has no states, and each of its rows holds an intercept, coefficients and a variance.
    """

    name: str
    states: list[str]
    line: int
    parents: list["Node"] = field(default_factory=list, repr=False)
    rows: Table | None = None

    @property
    def parent_shape(self) -> list[int]:
        return [len(parent.states) for parent in self.parents if parent.states]

    @property
    def inputs(self) -> list[str]:
        """The continuous parents."""
        return [parent.name for parent in self.parents if not parent.states]

    @property
    def width(self) -> int:
        return len(self.states) or len(self.inputs) + 2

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

    def read_rows(self, text: str) -> None:
        """Take a whole table, in which the node's own state varies fastest."""
        values = probabilities(text, self.n_rows * len(self.states), self.name, self.line)
        self.set_rows(values.reshape(self.n_rows, -1))

    def set_regressions(self, rows: Table) -> None:
        if not np.isfinite(rows).all() or (rows[:, -1] < 0).any():
            raise FormatError(
                self.line, f"the parameters of {shown(self.name)} must be finite, and no variance negative"
            )
        self.rows = rows

    def definition(self) -> dict[str, Any]:
        if (rows := self.rows) is None:
            raise FormatError(self.line, f"variable {shown(self.name)} has no table")
        common = {"name": self.name, "parents": [parent.name for parent in self.parents]}
        if not self.states:
            return common | {"intercept": rows[:, 0], "coefficients": rows[:, 1:-1], "variance": rows[:, -1]}
        return common | {"states": self.states, "table": rows.reshape(*self.parent_shape, -1)}


class Draft:
    """The variables of a file. All are declared first; then each gets its parents and rows."""

    def __init__(self, max_entries: int, table_order: TableOrder | None) -> None:
        #: What the user said of the file, if anything.
        self.table_order = table_order
        self._nodes: dict[str, Node] = {}
        self._max_entries = max_entries
        self._entries = self._states = 0

    def __contains__(self, name: str) -> bool:
        return name in self._nodes

    def declare(self, name: str, states: list[str], line: int) -> None:
        if not states:
            raise FormatError(line, f"variable {shown(name)} has no states")
        self._states += len(states)
        require_few_states(self._states, line)
        if len(set(states)) < len(states):
            raise FormatError(line, f"variable {shown(name)} has two states of the same name")
        self._add(Node(name, states, line))

    def declare_gaussian(self, name: str, line: int) -> None:
        self._add(Node(name, [], line))

    def _add(self, node: Node) -> None:
        if (first := self._nodes.setdefault(node.name, node)) is not node:
            place = f" at line {first.line}" if first.line else ""
            raise FormatError(node.line, f"variable {shown(node.name)} was already declared{place}")

    def begin_table(self, name: str, parents: Sequence[str], line: int) -> Node:
        """Give a variable its parents, and check the size of its table before that is allocated."""
        if name not in self._nodes:
            raise FormatError(line, f"a table is given for the undeclared variable {self._unknown(name)}")
        node = self._nodes[name]
        if node.rows is not None:
            raise repeated_table(name, node.line, line)
        if len(set(parents)) < len(parents):
            raise FormatError(line, f"variable {shown(name)} lists a parent twice")
        for parent in parents:
            if parent not in self._nodes:
                raise FormatError(
                    line, f"variable {shown(name)} has the undeclared parent {self._unknown(parent)}"
                )
        node.parents = [self._nodes[parent] for parent in parents]
        node.line = line
        require_few_parents(name, len(node.parent_shape), line)
        if node.states and node.inputs:
            raise FormatError(
                line, f"the discrete {shown(name)} has the continuous parent {shown(node.inputs[0])}"
            )
        self._entries += node.n_rows * node.width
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
