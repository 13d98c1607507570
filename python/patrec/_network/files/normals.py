"""A Hugin file's Gaussians: ``normal (1.5 - 2 * parent, variance)`` for each configuration."""

import itertools
import re

import numpy as np

from patrec._network.files.draft import Node
from patrec._network.files.faults import FormatError, nearest, shown
from patrec._network.files.rows import numbers_in
from patrec._network.network import BayesianNetwork

_NORMAL = re.compile(r"[\s(),]*+normal\s*+\(([^(),]*+),([^(),]*+)\)", re.IGNORECASE)
_BRACKETS = re.compile(r"[\s(),]*+")
_NUMBER = r"(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
_NAME = r"[^\W\d][\w.]*+"
_TERM = re.compile(
    rf"(?P<signs>[-+\s]*+)(?:(?P<number>{_NUMBER})(?:\s*+\*\s*+(?P<after>{_NAME}))?+"
    rf"|(?P<before>{_NAME})(?:\s*+\*\s*+(?P<factor>[-+]?+{_NUMBER}))?+)\s*+"
)


def read(data: str, node: Node) -> None:
    columns = {name: j for j, name in enumerate([None, *node.inputs])}
    rows: list[list[float]] = []
    position = 0
    while len(rows) <= node.n_rows and (normal := _NORMAL.match(data, position)):
        rows.append([*_mean(normal[1], columns, node), *numbers_in([normal[2]], node.name, node.line)])
        position = normal.end()
    if len(rows) != node.n_rows or not _BRACKETS.fullmatch(data, position):
        raise FormatError(
            node.line,
            f"the continuous {shown(node.name)} needs 'normal (mean, variance)' {node.n_rows} times, once "
            "for each "
            f"configuration of its discrete parents, and has {shown(data.strip())}",
        )
    node.set_regressions(np.array(rows))


def _mean(text: str, columns: dict[str | None, int], node: Node) -> list[float]:
    """The intercept and the coefficients."""
    row, position = [0.0] * len(columns), 0
    while position == 0 or position < len(text):
        term = _TERM.match(text, position)
        if term is None or (position > 0 and not term["signs"]):
            raise FormatError(
                node.line,
                f"the mean {shown(text.strip())} of {shown(node.name)} is not linear in its parents",
            )
        if (parent := term["after"] or term["before"]) not in columns:
            raise FormatError(
                node.line,
                f"the mean of {shown(node.name)} uses {shown(parent)}, which is none of its continuous "
                f"parents{nearest(parent, node.inputs)}",
            )
        row[columns[parent]] += (-1) ** term["signs"].count("-") * float(
            term["number"] or term["factor"] or 1
        )
        position = term.end()
    return row


def texts(network: BayesianNetwork, name: str) -> list[str]:
    intercepts, coefficients, variances = network.gaussian(name)
    inputs = list(itertools.filterfalse(network.states, network.parents(name)))
    slopes = coefficients.reshape(intercepts.size, len(inputs)).tolist()
    result = []
    for intercept, row, variance in zip(
        intercepts.ravel().tolist(), slopes, variances.ravel().tolist(), strict=True
    ):
        terms = (
            f" {'-' if slope < 0 else '+'} {abs(slope)!r} * {parent}"
            for slope, parent in zip(row, inputs, strict=True)
        )
        result.append(f"normal ({intercept!r}{''.join(terms)}, {variance!r})")
    return result
