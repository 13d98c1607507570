"""Linear Gaussian networks in the JSON that pgmpy reads and writes."""

import json
from collections.abc import Iterator
from typing import Any, TypeVar

import numpy as np

from patrec._network.files.draft import Draft, Node
from patrec._network.files.faults import MAX_STATES, FormatError, shown
from patrec._network.files.writing import require_kinds
from patrec._network.network import BayesianNetwork

T = TypeVar("T")

_INTERCEPT = "(Intercept)"
_JSON_TYPES: dict[type, str] = {list: "list", dict: "object"}


def read(content: bytes, draft: Draft) -> None:
    document = _parse(content)
    for name in _names(document, "nodes", "the file"):
        draft.declare_gaussian(name, 0)
    arcs = []
    for name, entry in _entry(document, "cpds", dict, "the file").items():
        node = draft.begin_table(name, _names(entry, "parents", shown(name)), 0)
        _read_parameters(entry, node)
        arcs += [[parent, name] for parent in node.inputs]
    if "arcs" in document:
        listed = set(map(repr, _entry(document, "arcs", list, "the file")))
        if stray := listed.symmetric_difference(map(repr, arcs)):
            raise FormatError(0, f"'arcs' and the parents in 'cpds' differ in {min(stray):.100}")


def _parse(content: bytes) -> Any:
    # Each item takes many times the memory of its text.
    if sum(map(content.count, (b",", b"[", b"{"))) > 2 * MAX_STATES:
        raise FormatError(0, f"the JSON has more than {2 * MAX_STATES:,} items, which is the limit")
    try:
        return json.loads(content, object_pairs_hook=_without_repeats, parse_int=float)
    except json.JSONDecodeError as error:
        raise FormatError(error.lineno, f"the JSON is malformed: {error.msg}") from None
    except UnicodeDecodeError:
        raise FormatError(0, "the text is not UTF-8; save the file again in that encoding") from None
    except RecursionError:
        raise FormatError(0, "the JSON is nested too deeply to be a network") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise FormatError(0, f"an object has the key {shown(key)} twice")
        entries[key] = value
    return entries


def _entry(holder: Any, key: str, kind: type[T], owner: str) -> T:
    value = holder.get(key) if isinstance(holder, dict) else None
    if not isinstance(value, kind):
        raise FormatError(
            0, f"{owner} has no {_JSON_TYPES[kind]} {key!r}, as in pgmpy's linear Gaussian networks"
        )
    return value


def _names(holder: Any, key: str, owner: str) -> list[str]:
    names = _entry(holder, key, list, owner)
    if not all(isinstance(name, str) and name for name in names):
        raise FormatError(0, f"{key!r} of {owner} must list names")
    return names


def _read_parameters(entry: dict[str, Any], node: Node) -> None:
    coefficients = _entry(entry, "coefficients", dict, shown(node.name))
    terms = [_INTERCEPT, *node.inputs]
    if coefficients.keys() != set(terms):
        raise FormatError(
            0,
            f"the coefficients of {shown(node.name)} must be those of {terms!r:.200}; got "
            f"{list(coefficients)!r:.200}",
        )
    row = [*map(coefficients.get, terms), entry.get("variance")]
    row = [value[0] if isinstance(value, list) and len(value) == 1 else value for value in row]
    if not all(isinstance(value, float) for value in row):
        raise FormatError(
            0, f"{shown(node.name)} needs one number for each coefficient and for its 'variance'"
        )
    node.set_regressions(np.array([row]))


def write(network: BayesianNetwork) -> Iterator[str]:
    require_kinds(network, "the linear Gaussian JSON", "gaussian")
    if _INTERCEPT in network.variables:
        raise ValueError(
            f"variable {_INTERCEPT!r} cannot be written: the JSON keeps that name for intercepts"
        )
    entries = {}
    for name in network.variables:
        (intercept, slopes, variance), parents = network.gaussian(name), network.parents(name)
        terms = zip([_INTERCEPT, *parents], [float(intercept), *slopes.tolist()], strict=True)
        entries[name] = {
            "coefficients": {term: [value] for term, value in terms},
            "variance": [float(variance)],
            "parents": parents,
        }
    yield json.dumps({"nodes": network.variables, "arcs": network.arcs, "cpds": entries}, indent=2)
