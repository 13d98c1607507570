"""XMLBIF 0.3, as JavaBayes, Weka, pgmpy and aGrUM write it."""

import html
from collections.abc import Iterator

from patrec._network.files import elements
from patrec._network.files.draft import Draft
from patrec._network.files.faults import FormatError, unsupported
from patrec._network.files.writing import UNPRINTABLE, require_kinds, require_names, row_texts, state_names
from patrec._network.network import BayesianNetwork

_CHILDREN = {
    "bif": ("network", "property"),
    "network": ("name", "property", "variable", "definition"),
    "definition": ("for", "property", "given", "table"),
}


def read(content: bytes, draft: Draft) -> None:
    network = elements.parse(content, "bif", _refuse_unknown_child).one("network")
    for variable in network.all("variable"):
        name = variable.one("name").text
        kind = variable.attributes.get("type", "nature")
        if kind.lower() not in ("nature", "chance", "discrete"):
            raise unsupported(name, kind, variable.line)
        draft.declare(name, [outcome.text for outcome in variable.all("outcome")], variable.line)
    for definition in network.all("definition"):
        name = definition.one("for").text
        node = draft.begin_table(name, [given.text for given in definition.all("given")], definition.line)
        node.read_rows(definition.one("table", name).text)


def _refuse_unknown_child(parent: elements.Element, child: elements.Element) -> None:
    # Earlier versions have other tags, and tables in another order. Programs add their own to a variable.
    if child.tag not in _CHILDREN.get(parent.tag, (child.tag,)) or (parent.tag, child.tag) == (
        "variable",
        "value",
    ):
        raise FormatError(child.line, f"<{child.tag}> within <{parent.tag}> is not part of XMLBIF 0.3")


def write(network: BayesianNetwork) -> Iterator[str]:
    require_kinds(network, "XMLBIF", "discrete")
    writable = rf"(?!\s)[^{UNPRINTABLE}]+(?<!\s)"
    rule = "XMLBIF holds no control character in a name, and no space at either end"
    require_names(network, writable, writable, rule)
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<BIF VERSION="0.3">\n<NETWORK>\n<NAME>unknown</NAME>'
    for name in network.variables:
        yield '<VARIABLE TYPE="nature">'
        yield _leaf("NAME", name)
        yield from (_leaf("OUTCOME", state) for state in state_names(network, name))
        yield "</VARIABLE>"
    for name in network.variables:
        yield "<DEFINITION>"
        yield _leaf("FOR", name)
        yield from (_leaf("GIVEN", parent) for parent in network.parents(name))
        yield _leaf("TABLE", " ".join(row_texts(network, name)))
        yield "</DEFINITION>"
    yield "</NETWORK>\n</BIF>"


def _leaf(tag: str, text: str) -> str:
    return f"  <{tag}>{html.escape(text, quote=False)}</{tag}>"
