"""Hugin's NET language, which SamIam, GeNIe and bnlearn also write."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from patrec._network.files import normals
from patrec._network.files.draft import Draft
from patrec._network.files.faults import FormatError, repeated_table, shown, unsupported
from patrec._network.files.scanner import Scanner, Syntax
from patrec._network.files.writing import UNPRINTABLE, require_kinds, require_names, row_texts, state_names
from patrec._network.network import BayesianNetwork

# pyAgrum writes the states of a discretised variable without quotes, as in [0;1.5[.
_INTERVAL = r"[\[(][-+.\w]+;[-+.\w]+[\[\])]"
_SYNTAX = Syntax(
    comment=r"%[^\n]*", mark="%", word=_INTERVAL + r'|[^\s{}();,|="%]+', string=r'"(?:[^"\\]++|\\(?s:.))*+"'
)
_OTHER_NODES = ("decision", "utility", "function", "instance", "temporal")
_ESCAPES = {"n": "\n", "t": "\t", '"': '"', "\\": "\\"}


class _Potential(NamedTuple):
    line: int
    name: str
    parents: list[str]
    data: str


def read(content: bytes, draft: Draft) -> None:
    scanner = Scanner(content, _SYNTAX)
    in_class = scanner.accept("class")
    if in_class:
        scanner.name()
        scanner.expect("{")
    potentials: dict[str, _Potential] = {}
    while scanner.token != ("}" if in_class else ""):
        scanner.variable = None
        scanner.accept("discrete")
        if scanner.accept("net"):
            for _ in _attributes(scanner):
                scanner.rest_of_statement()
        elif scanner.accept("node"):
            _read_node(scanner, draft)
        elif scanner.accept("continuous"):
            _read_continuous_node(scanner, draft)
        elif scanner.accept("potential"):
            potential = _read_potential(scanner)
            if (first := potentials.setdefault(potential.name, potential)) is not potential:
                raise repeated_table(first.name, first.line, potential.line)
        elif scanner.token in _OTHER_NODES:
            line, kind = scanner.line, scanner.take()
            scanner.accept("node")
            raise unsupported(scanner.name(), kind, line)
        elif in_class:
            scanner.name()
            scanner.expect("=")
            scanner.rest_of_statement()
        else:
            raise scanner.unexpected("'net', 'node' or 'potential'")
    scanner.take()
    if scanner.token:
        raise FormatError(scanner.line, "more follows the first class; only a file with one class is read")
    for potential in potentials.values():
        node = draft.begin_table(potential.name, potential.parents, potential.line)
        if node.states:
            node.read_rows(potential.data.replace("(", " ").replace(")", " "))
        else:
            normals.read(potential.data, node)


def _attributes(scanner: Scanner) -> Iterator[str]:
    """The name of each attribute in a block. The caller takes the value and its semicolon."""
    scanner.expect("{")
    while not scanner.accept("}"):
        attribute = scanner.name()
        scanner.expect("=")
        yield attribute.lower()


def _read_list(scanner: Scanner) -> list[str]:
    scanner.expect("(")
    items = [
        re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), item) for item in scanner.names()
    ]
    scanner.expect(")")
    scanner.expect(";")
    return items


def _read_node(scanner: Scanner, draft: Draft) -> None:
    line = scanner.line
    name = scanner.variable = scanner.name()
    labels: list[str] = []
    values: list[str] = []
    for attribute in _attributes(scanner):
        if attribute == "states":
            labels = _read_list(scanner)
        elif attribute == "state_values":
            values = _read_list(scanner)
        else:
            scanner.rest_of_statement()
    draft.declare(name, _state_names(labels, values), line)


def _read_continuous_node(scanner: Scanner, draft: Draft) -> None:
    line = scanner.line
    scanner.expect("node")
    name = scanner.variable = scanner.name()
    for attribute in _attributes(scanner):
        if scanner.rest_of_statement().strip("() \t\n") and attribute == "states":
            raise FormatError(line, f"variable {shown(name)} is of type 'continuous', yet has states")
    draft.declare_gaussian(name, line)


def _state_names(labels: list[str], values: list[str]) -> list[str]:
    """Numbered and interval nodes may leave their labels empty, and so may any other."""
    if len(values) == len(labels) + 1:
        values = [f"{low} - {high}" for low, high in itertools.pairwise(values)]
    elif len(values) != len(labels):
        values = [str(position) for position in range(len(labels))]
    return [label or value for label, value in zip(labels, values, strict=True)]


def _read_potential(scanner: Scanner) -> _Potential:
    line = scanner.line
    scanner.expect("(")
    name = scanner.variable = scanner.name()
    parents = scanner.names() if scanner.accept("|") else []
    scanner.expect(")")
    data = []
    for attribute in _attributes(scanner):
        value = scanner.rest_of_statement()
        if attribute == "data":
            data.append(value)
    if len(data) != 1:
        raise FormatError(
            line,
            f"the potential of {shown(name)} needs one 'data' attribute and has {len(data)}; "
            "expressions are not evaluated, so have Hugin generate the table",
        )
    return _Potential(line, name, parents, data[0])


def write(network: BayesianNetwork) -> Iterator[str]:
    rule = (
        "Hugin names a variable in ASCII letters, digits and '_', with no digit first, "
        "and holds no control character in a state"
    )
    require_kinds(network, "Hugin's format", "discrete", "gaussian")
    require_names(network, r"[A-Za-z_][A-Za-z0-9_]*", rf"[^{UNPRINTABLE}]+", rule)
    yield "net\n{\n}"
    for name in network.variables:
        states = " ".join(
            '"' + re.sub(r'["\\]', r"\\\g<0>", state) + '"' for state in state_names(network, name)
        )
        yield f"node {name}\n{{\n  states = ({states});\n}}" if states else f"continuous node {name}\n{{\n}}"
    for name in network.variables:
        parents = network.parents(name)
        condition = " | " + " ".join(parents) if parents else ""
        if network.states(name):
            groups = [f"({row})" for row in row_texts(network, name)]
        else:
            groups = normals.texts(network, name)
            groups = groups if any(map(network.states, parents)) else [f"({groups[0]})"]
        for size in filter(None, (len(network.states(parent)) for parent in reversed(parents))):
            groups = ["(" + "\n    ".join(groups[i : i + size]) + ")" for i in range(0, len(groups), size)]
        yield f"potential ({name}{condition})\n{{\n  data = {groups[0]};\n}}"
