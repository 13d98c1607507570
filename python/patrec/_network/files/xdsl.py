"""GeNIe's XDSL: tables, deterministic nodes and noisy-MAX nodes."""

import re

import numpy as np

from patrec._network.files import elements
from patrec._network.files.draft import Draft, Node, TableOrder
from patrec._network.files.elements import Element
from patrec._network.files.faults import MAX_STATES, FormatError, nearest, shown, unknown_order, unsupported
from patrec._network.files.rows import first_improper_row, normalised, probabilities

# The last release that is known to let the first parent vary fastest. A later one may have mended that.
_LAST_KNOWN_AGRUM = [3, 3, 1]


def read(content: bytes, draft: Draft) -> None:
    root = elements.parse(content, "smile", _refuse_other_node)
    nodes = root.one("nodes").children
    order = draft.table_order or _signed_order(root)
    for element in nodes:
        name = element.attribute("id")
        if "dynamic" in element.attributes:
            raise FormatError(
                element.line, f"variable {shown(name)} is temporal; unroll the network in GeNIe"
            )
        draft.declare(name, [state.attribute("id") for state in element.all("state")], element.line)
    for element in nodes:
        parents = [
            parent for listed in element.all("parents") for parent in listed.text.split(maxsplit=MAX_STATES)
        ]
        name = element.attribute("id")
        if order is None and len(parents) > 1:
            raise unknown_order(name, "an unknown release of pyAgrum wrote it", element.line)
        if order == "pyagrum" and element.tag == "cpt":
            parents.reverse()
        _TABLE_READERS[element.tag](element, draft.begin_table(name, parents, element.line))


def _refuse_other_node(parent: Element, child: Element) -> None:
    if parent.tag == "nodes" and child.tag not in _TABLE_READERS:
        raise unsupported(child.attribute("id"), child.tag, child.line)


def _signed_order(root: Element) -> TableOrder | None:
    """The order of the program that the file names, if it is known."""
    headers = [header for extensions in root.all("extensions") for header in extensions.all("genie")]
    program = " ".join(header.attributes.get("app", "") for header in headers).lower()
    if "agrum" not in program:
        return "standard"
    release = [int(number) for number in re.findall(r"[0-9]{1,9}", program)]
    return "pyagrum" if release and release <= _LAST_KNOWN_AGRUM else None


def _read_table(element: Element, node: Node) -> None:
    node.read_rows(element.one("probabilities", node.name).text)


def _read_deterministic(element: Element, node: Node) -> None:
    listed = element.one("resultingstates", node.name)
    results = listed.text.split(maxsplit=2 * node.n_rows)
    if len(results) != node.n_rows:
        raise FormatError(
            listed.line,
            f"variable {shown(node.name)} needs {node.n_rows} resulting states and has {len(results)}",
        )
    positions = {state: i for i, state in enumerate(node.states)}
    rows = np.zeros((node.n_rows, len(positions)))
    for row, state in enumerate(results):
        if state not in positions:
            raise FormatError(
                listed.line,
                f"variable {shown(node.name)} has no state {shown(state)}{nearest(state, positions)}",
            )
        rows[row, positions[state]] = 1
    node.set_rows(rows)


def _read_noisy_max(element: Element, node: Node) -> None:
    """Each parent and the leak cause a state independently, and the one that is listed first wins.

    The parameters are a distribution for each state of each parent, strongest first, then the leak's.
    """
    listed = element.one("parameters", node.name)
    n_states = len(node.states)
    count = (sum(node.parent_shape) + 1) * n_states
    causes = probabilities(listed.text, count, node.name, listed.line).reshape(-1, n_states)
    if fault := first_improper_row(causes):
        raise FormatError(listed.line, f"distribution {fault[0] + 1} of {shown(node.name)} {fault[1]}")
    this_or_later = normalised(causes)[:, ::-1].cumsum(axis=1)[:, ::-1]
    joint = this_or_later[-1:]
    first = 0
    for ranks in _strength_ranks(element, node):
        joint = (joint[:, None, :] * this_or_later[first + np.array(ranks)]).reshape(-1, n_states)
        first += len(ranks)
    node.set_rows(np.abs(np.diff(joint, axis=1, append=0)))


def _strength_ranks(element: Element, node: Node) -> list[list[int]]:
    """For each parent, the place of each of its states in the order of strength."""
    words = [word for listed in element.all("strengths") for word in listed.text.split(maxsplit=MAX_STATES)]
    if len(words) != sum(node.parent_shape):
        raise FormatError(
            element.line,
            f"variable {shown(node.name)} needs {sum(node.parent_shape)} strengths and has {len(words)}",
        )
    ranks = []
    for parent in node.parents:
        size = len(parent.states)
        rank_of = {word: rank for rank, word in enumerate(words[:size])}
        words = words[size:]
        if rank_of.keys() != {str(state) for state in range(size)}:
            raise FormatError(
                element.line,
                f"the strengths of {shown(node.name)} do not list each state of {shown(parent.name)} once",
            )
        ranks.append([rank_of[str(state)] for state in range(size)])
    return ranks


_TABLE_READERS = {"cpt": _read_table, "deterministic": _read_deterministic, "noisymax": _read_noisy_max}
