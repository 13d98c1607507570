"""The Bayesian Interchange Format, as bnlearn, JavaBayes and aGrUM write it."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from patrec._network.files.draft import Draft, Node
from patrec._network.files.faults import MAX_STATES, FormatError, nearest, repeated_table, shown, unsupported
from patrec._network.files.rows import Table, probabilities
from patrec._network.files.scanner import Scanner, Syntax, require_utf8
from patrec._network.files.writing import UNPRINTABLE, require_kinds, require_names, row_texts, state_names
from patrec._network.network import BayesianNetwork

_SYNTAX = Syntax(
    comment=r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)",
    mark="/",
    word=r'(?:[^\s{}()\[\];,|"/]++|/(?![/*]))++',
    string=r'"[^"\n]*"',
)
_TO_BLOCK, _TO_END_OF_BLOCK = _SYNTAX.until("{"), _SYNTAX.until("}")
# A property is free text, in which "//" may be part of an address.
_PROPERTY = re.compile(r'(?:[^;"]++|"[^"\n]*"|")*+(?=;)')
# A row without quotes, comments or inner brackets. Such rows are nearly all of a large file.
_PLAIN_ROW = re.compile(r'\(([^{}();"/]*+)\)([^;"/)]*+);\s*+')
# A state may hold a bracket, but the numbers start with none.
_ROW = re.compile(r'\(((?:"[^"\n]*"|[^")]|\)(?!\s*+[-+.0-9]))*+)\)(.*)', re.DOTALL)
_BAR = re.compile(r'("[^"\n]*")|\|')
# What a name in a list may be: bnlearn leaves spaces unquoted, and others the comma of an interval.
_WORD = re.compile(r'"([^"\n]*)"|([^\s,"]++)')
_PHRASE = re.compile(r'"([^"\n]*)"|([^\s,"][^,"\n]*+)')
_PHRASE_OR_INTERVAL = re.compile(
    r'"([^"\n]*)"|([\[(\]][^,"\n\[\]()]++,[^,"\n\[\]()]++[\])\[]|[^\s,"][^,"\n]*+)'
)


@dataclass(slots=True)
class _Entry:
    line: int
    numbers: str


@dataclass
class _Block:
    """A probability block, kept until every variable has been declared."""

    line: int
    #: By the text that lists the parents' states.
    rows: dict[str, _Entry]
    table: _Entry | None = None
    default: _Entry | None = None


def _listed(text: str, fits: Callable[[list[str]], bool]) -> list[str]:
    """The names in a list, read in the first way that fits, or else word by word."""
    readings = []
    for pattern in (_WORD, _PHRASE, _PHRASE_OR_INTERVAL):
        found = itertools.islice(pattern.finditer(text), MAX_STATES + 1)
        readings.append([name[2].rstrip() if name[2] else name[1] for name in found])
        if fits(readings[-1]):
            return readings[-1]
    return readings[0]


def _family(header: str, draft: Draft) -> list[str]:
    """The variable and its parents."""
    return _listed(header, lambda names: bool(names) and all(name in draft for name in names)) or [""]


def read(content: bytes, draft: Draft) -> None:
    scanner = Scanner(content, _SYNTAX)
    blocks: dict[str, _Block] = {}
    while scanner.token:
        scanner.variable = None
        if scanner.accept("network"):
            _skip_header(scanner)
        elif scanner.accept("variable"):
            _read_variable(scanner, draft)
        elif scanner.accept("probability"):
            line, header = scanner.line, _read_header(scanner)
            scanner.variable = _family(header, draft)[0]
            if header in blocks:
                raise repeated_table(scanner.variable, blocks[header].line, line)
            blocks[header] = _read_block(scanner, line)
        elif scanner.token.startswith("<"):
            raise FormatError(scanner.line, "this looks like XML; pass format='xmlbif'")
        else:
            raise scanner.unexpected("'network', 'variable' or 'probability'")
        scanner.accept(";")
    for header, block in blocks.items():
        name, *parents = _family(header, draft)
        _fill(draft.begin_table(name, parents, block.line), block)


def _skip_properties(scanner: Scanner) -> None:
    while scanner.token.lower() == "property":
        scanner.rest_of_statement(_PROPERTY)


def _skip_header(scanner: Scanner) -> None:
    scanner.take_until(_TO_BLOCK, "the network's name and '{'")
    _skip_properties(scanner)
    scanner.expect("}")


def _read_variable(scanner: Scanner, draft: Draft) -> None:
    line = scanner.line
    text = require_utf8(scanner.take_until(_TO_BLOCK, "a name and '{'"), line).strip()
    if len(names := _listed(text, lambda names: len(names) == 1)) != 1:
        raise FormatError(line, f"expected the name of a variable, but found {shown(text)}")
    name = scanner.variable = names[0]
    _skip_properties(scanner)
    scanner.expect("type")
    if not scanner.accept("discrete"):
        raise unsupported(name, scanner.name(), line)
    scanner.expect("[")
    count = scanner.name()
    scanner.expect("]")
    scanner.expect("{")
    states_line = scanner.line
    text = require_utf8(scanner.take_until(_TO_END_OF_BLOCK, "states and '}'"), states_line)
    states = _listed(text, lambda names: str(len(names)) == count)
    scanner.expect(";")
    _skip_properties(scanner)
    scanner.expect("}")
    if count != str(len(states)):
        raise FormatError(
            line,
            f"variable {shown(name)} declares {shown(count)} states and lists {len(states)}; "
            "a name with a comma needs double quotes",
        )
    draft.declare(name, states, line)


def _read_header(scanner: Scanner) -> str:
    """The names between the brackets, as one list."""
    line = scanner.line
    scanner.expect("(")
    text = require_utf8(scanner.take_until(_TO_BLOCK, "variables, ')' and '{'"), line).rstrip()
    if not text.endswith(")"):
        raise FormatError(line, f"expected variables, ')' and '{{', but found {shown(text)}")
    return _BAR.sub(lambda found: found[1] or ",", text[:-1])


def _read_block(scanner: Scanner, first_line: int) -> _Block:
    block = _Block(first_line, {})

    def add_row(line: int, given: str, numbers: str) -> None:
        if given in block.rows:
            raise FormatError(
                line,
                f"the row of {shown(scanner.variable or '')} for {shown(given)} already stands at line "
                f"{block.rows[given].line}",
            )
        block.rows[given] = _Entry(line, numbers)

    _skip_properties(scanner)
    while not scanner.accept("}"):
        line = scanner.line
        if scanner.token == "(":
            before = len(block.rows)
            for line, row in scanner.take_each(_PLAIN_ROW):
                add_row(line, row[1], row[2])
            if len(block.rows) == before:
                if not (parts := _ROW.fullmatch(text := scanner.rest_of_statement())):
                    raise FormatError(line, f"expected states, ')' and numbers, but found {shown(text)}")
                add_row(line, parts[1], parts[2])
        elif block.table is None and scanner.accept("table"):
            block.table = _Entry(line, scanner.rest_of_statement())
        elif block.default is None and scanner.accept("default"):
            block.default = _Entry(line, scanner.rest_of_statement())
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
        rows[:] = _numbers(node, default, n_states)
        lines[:] = default.line
    if table := block.table:
        # Here, unlike in any other format, the variable's own state varies slowest.
        rows[:] = _numbers(node, table, rows.size).reshape(n_states, -1).T
        lines[:] = table.line
    if block.rows:
        numbers = np.array(_row_numbers(node, block.rows))
        rows[numbers] = _stacked(node, list(block.rows.values()))
        lines[numbers] = [entry.line for entry in block.rows.values()]
    if not lines.all():
        raise FormatError(block.line, f"{node.describe_row(int(lines.argmin()))} is missing")
    node.set_rows(rows, lines)


def _numbers(node: Node, entry: _Entry, count: int) -> Table:
    return probabilities(entry.numbers.replace(",", " "), count, node.name, entry.line)


def _stacked(node: Node, entries: list[_Entry]) -> Table:
    """The probabilities of all rows at once, or else one by one, which finds the line of the fault."""
    n_states = len(node.states)
    rows = [entry.numbers.replace(",", " ").split(maxsplit=n_states) for entry in entries]
    with contextlib.suppress(ValueError):
        return np.array(rows, dtype=np.float64).reshape(len(rows), n_states)
    return np.array([_numbers(node, entry, n_states) for entry in entries])


def _row_numbers(node: Node, entries: dict[str, _Entry]) -> list[int]:
    if len(entries) == node.n_rows:
        # A complete table, as most programs write it, needs only a look-up for each row.
        cases = map(", ".join, itertools.product(*(parent.states for parent in node.parents)))
        unused = dict(zip(cases, itertools.count()))
        with contextlib.suppress(KeyError):
            return [unused.pop(given) for given in entries]
    positions = [{state: i for i, state in enumerate(parent.states)} for parent in node.parents]
    numbered: dict[int, _Entry] = {}
    for text, entry in entries.items():
        given = _listed(require_utf8(text, entry.line), lambda names: len(names) == len(positions))
        if len(given) != len(positions):
            raise FormatError(
                entry.line,
                f"a row of {shown(node.name)} names {len(given)} states for {len(positions)} parents",
            )
        row = 0
        for parent, position, state in zip(node.parents, positions, given, strict=True):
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
    require_kinds(network, "BIF", "discrete")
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
