"""The Bayesian Interchange Format, as bnlearn, JavaBayes and aGrUM write it."""

import contextlib
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from patrec._network.files.draft import (
    Draft,
    FormatError,
    Node,
    Table,
    nearest,
    probabilities,
    shown,
    unsupported,
)
from patrec._network.files.scanner import Scanner, Syntax, split
from patrec._network.files.writing import UNPRINTABLE, require_names, row_texts, state_names
from patrec._network.network import BayesianNetwork

_SYNTAX = Syntax(
    comment=r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)",
    word=r'(?:[^\s{}()\[\];,|"/]+|/(?![/*]))++',
    string=r'"[^"\n]*"',
)
# A property is free text, in which "//" may be part of an address.
_PROPERTY = re.compile(r'(?:"[^"\n]*"|[^;])*+(?=;)')
# A row without quotes or comments. Such rows are nearly all of a large file.
_PLAIN_ROW = re.compile(r'\(([^{}()\[\];|"/]*+)\)([^;"/]*+);\s*+')


class _Entry(NamedTuple):
    line: int
    given: tuple[str, ...]
    numbers: str


@dataclass
class _Block:
    """A probability block, kept until every variable has been declared."""

    line: int
    name: str
    parents: list[str]
    rows: list[_Entry]
    table: _Entry | None = None
    default: _Entry | None = None


def read(content: bytes, draft: Draft) -> None:
    scanner = Scanner(content, _SYNTAX)
    blocks = []
    while scanner.token:
        scanner.variable = None
        if scanner.accept("network"):
            _skip_header(scanner)
        elif scanner.accept("variable"):
            _read_variable(scanner, draft)
        elif scanner.accept("probability"):
            blocks.append(_read_block(scanner))
        elif scanner.token.startswith("<"):
            raise FormatError(scanner.line, "this looks like XML; pass format='xmlbif'")
        else:
            raise scanner.unexpected("'network', 'variable' or 'probability'")
        scanner.accept(";")
    for block in blocks:
        _fill(draft.begin_table(block.name, block.parents, block.line), block)


def _skip_properties(scanner: Scanner) -> None:
    while scanner.token.lower() == "property":
        scanner.rest_of_statement(_PROPERTY)


def _skip_header(scanner: Scanner) -> None:
    scanner.names()
    scanner.expect("{")
    _skip_properties(scanner)
    scanner.expect("}")


def _read_variable(scanner: Scanner, draft: Draft) -> None:
    line = scanner.line
    name = scanner.variable = scanner.name()
    scanner.expect("{")
    _skip_properties(scanner)
    scanner.expect("type")
    if not scanner.accept("discrete"):
        raise unsupported(name, scanner.name(), line)
    scanner.expect("[")
    count = scanner.name()
    scanner.expect("]")
    scanner.expect("{")
    states = scanner.names()
    scanner.expect("}")
    scanner.expect(";")
    _skip_properties(scanner)
    scanner.expect("}")
    if count != str(len(states)):
        raise FormatError(
            line,
            f"variable {shown(name)} declares {shown(count)} states and lists {len(states)}; "
            "a name with a space or a comma needs double quotes",
        )
    draft.declare(name, states, line)


def _read_block(scanner: Scanner) -> _Block:
    line = scanner.line
    scanner.expect("(")
    name = scanner.variable = scanner.name()
    if not scanner.accept("|"):
        scanner.accept(",")
    block = _Block(line, name, scanner.names(), rows=[])
    scanner.expect(")")
    scanner.expect("{")
    _skip_properties(scanner)
    while not scanner.accept("}"):
        line = scanner.line
        if plain := scanner.take_each(_PLAIN_ROW):
            block.rows += [_Entry(line, tuple(split(row[1])), row[2]) for line, row in plain]
        elif scanner.accept("("):
            given = tuple(scanner.names())
            scanner.expect(")")
            block.rows.append(_Entry(line, given, scanner.rest_of_statement()))
        elif block.table is None and scanner.accept("table"):
            block.table = _Entry(line, (), scanner.rest_of_statement())
        elif block.default is None and scanner.accept("default"):
            block.default = _Entry(line, (), scanner.rest_of_statement())
        else:
            raise scanner.unexpected("a row, one 'table', one 'default' or '}'")
        _skip_properties(scanner)
    return block


def _fill(node: Node, block: _Block) -> None:
    """A row overrides the whole table, and that overrides the default."""
    n_states = len(node.states)
    rows = np.empty((node.n_rows, n_states))
    lines = np.zeros(node.n_rows, dtype=np.int64)
    if default := block.default:
        rows[:] = probabilities(split(default.numbers), n_states, node.name, default.line)
        lines[:] = default.line
    if table := block.table:
        # Here, unlike in any other format, the variable's own state varies slowest.
        rows[:] = (
            probabilities(split(table.numbers), rows.size, node.name, table.line).reshape(n_states, -1).T
        )
        lines[:] = table.line
    if block.rows:
        numbers = np.array(_row_numbers(node, block.rows))
        rows[numbers] = _stacked(node, block.rows)
        lines[numbers] = [entry.line for entry in block.rows]
    if not lines.all():
        raise FormatError(block.line, f"{node.describe_row(int(lines.argmin()))} is missing")
    node.set_rows(rows, lines)


def _stacked(node: Node, entries: list[_Entry]) -> Table:
    """The probabilities of all rows at once, or else one by one, which finds the line of the fault."""
    rows = [split(entry.numbers) for entry in entries]
    n_states = len(node.states)
    with contextlib.suppress(ValueError):
        return np.array(rows, dtype=np.float64).reshape(len(rows), n_states)
    return np.array(
        [
            probabilities(row, n_states, node.name, entry.line)
            for row, entry in zip(rows, entries, strict=True)
        ]
    )


def _row_numbers(node: Node, entries: list[_Entry]) -> list[int]:
    if len(entries) == node.n_rows:
        # A complete table needs only a look-up for each row. The loop below names any fault.
        cases = itertools.product(*(parent.states for parent in node.parents))
        unused = dict(zip(cases, itertools.count()))
        with contextlib.suppress(KeyError):
            return [unused.pop(entry.given) for entry in entries]
    positions = [{state: i for i, state in enumerate(parent.states)} for parent in node.parents]
    numbered: dict[int, _Entry] = {}
    for entry in entries:
        if len(entry.given) != len(positions):
            raise FormatError(
                entry.line,
                f"a row of {shown(node.name)} names {len(entry.given)} states for {len(positions)} parents",
            )
        row = 0
        for parent, position, state in zip(node.parents, positions, entry.given, strict=True):
            if state not in position:
                raise FormatError(
                    entry.line,
                    f"in the table of {shown(node.name)}, {shown(parent.name)} has no state "
                    f"{shown(state)}{nearest(state, position)}",
                )
            row = row * len(position) + position[state]
        if numbered.setdefault(row, entry) is not entry:
            raise FormatError(
                entry.line, f"{node.describe_row(row)} already stands at line {numbered[row].line}"
            )
    return list(numbered)


def write(network: BayesianNetwork) -> Iterator[str]:
    """The lines of a file in bnlearn's dialect, with quotes only around names that need them."""
    writable = rf'[^"\\{UNPRINTABLE}]+'
    rule = "BIF holds no double quote, backslash or control character in a name"
    require_names(network, writable, writable, rule)
    states = {name: [_quoted(state) for state in state_names(network, name)] for name in network.variables}
    yield "network unknown {\n}"
    for name, own in states.items():
        yield f"variable {_quoted(name)} {{\n  type discrete [ {len(own)} ] {{ {', '.join(own)} }};\n}}"
    for name in states:
        parents = network.parents(name)
        condition = " | " + ", ".join(map(_quoted, parents)) if parents else ""
        yield f"probability ( {_quoted(name)}{condition} ) {{"
        cases = itertools.product(*(states[parent] for parent in parents))
        for given, row in zip(cases, row_texts(network, name, ", "), strict=True):
            yield f"  ({', '.join(given)}) {row};" if parents else f"  table {row};"
        yield "}"


def _quoted(name: str) -> str:
    return name if _SYNTAX.word.fullmatch(name) else f'"{name}"'
