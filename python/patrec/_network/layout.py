"""Places a directed acyclic graph in layers, with parents above their children."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import accumulate, pairwise
from math import inf
from statistics import fmean

Point = tuple[float, float]
Parents = Sequence[Sequence[int]]

_GAP = 16.0
_LAYER_GAP = 42.0
_SWEEPS = 12


@dataclass(frozen=True)
class Layout:
    """With y growing downwards. An arc runs from the foot of a parent to the top of a child."""

    centres: list[Point]
    arcs: dict[tuple[int, int], list[Point]]


def count_places(parents: Parents) -> int:
    """What a layout costs: a place for each node, and for each layer that each arc reaches."""
    depths = _depths(parents)
    return len(parents) + sum(depths[node] - depths[one] for node, own in enumerate(parents) for one in own)


def lay_out(parents: Parents, sizes: Sequence[Point]) -> Layout:
    """Places boxes of these widths and heights so that none overlaps another, or lies under an arc."""
    graph = _Layers(parents, [width for width, _ in sizes])
    graph.order()
    xs = graph.align()
    graph.straighten(xs)
    heights = [max(sizes[n][1] if n < len(sizes) else 0 for n in layer) for layer in graph.layers]
    tops = list(accumulate((height + _LAYER_GAP for height in heights), initial=0.0))
    centres = [(xs[n], tops[graph.depths[n]] + height / 2) for n, (_, height) in enumerate(sizes)]

    def port(node: int, other: int, neighbours: list[int]) -> float:
        """Arcs share a box's edge in the order in which they arrive."""
        rank = sorted(neighbours, key=xs.__getitem__).index(other)
        step = min(14.0, sizes[node][0] / (len(neighbours) + 1))
        return xs[node] + (rank - (len(neighbours) - 1) / 2) * step

    arcs = {}
    for (parent, child), route in graph.routes.items():
        depth = graph.depths[parent]
        start = port(parent, route[1], graph.below[parent])
        points = [(start, tops[depth] + sizes[parent][1]), (start, tops[depth] + heights[depth])]
        for layer, bend in enumerate(route[1:-1], depth + 1):
            points += [(xs[bend], tops[layer]), (xs[bend], tops[layer] + heights[layer])]
        arcs[parent, child] = [
            *points,
            (port(child, route[-2], graph.above[child]), tops[graph.depths[child]]),
        ]
    return Layout(centres, arcs)


def _depths(parents: Parents) -> list[int]:
    """Each node's layer, chosen to keep arcs short."""
    order = list(TopologicalSorter(dict(enumerate(parents))).static_order())
    depths = [0] * len(parents)
    for node in order:
        depths[node] = max((depths[parent] + 1 for parent in parents[node]), default=0)
    # A node sinks to just above its highest child.
    lowest: dict[int, int] = {}
    for node in reversed(order):
        depths[node] = lowest.get(node, depths[node])
        for parent in parents[node]:
            lowest[parent] = min(lowest.get(parent, len(parents)), depths[node] - 1)
    _close_up([(parent, child) for child, own in enumerate(parents) for parent in own], depths)
    top = min(depths)
    return [depth - top for depth in depths]


def _close_up(arcs: list[tuple[int, int]], depths: list[int]) -> None:
    """Lowers each part of the graph that hangs on long arcs alone, until one of them is short."""
    parts = [[node] for node in range(len(depths))]

    def slack(arc: tuple[int, int]) -> int:
        return depths[arc[1]] - depths[arc[0]] - 1

    while arcs := [(parent, child) for parent, child in arcs if parts[parent] is not parts[child]]:
        shortest = min(arcs, key=slack)
        drop = slack(shortest)
        for node in parts[shortest[0]]:
            depths[node] += drop
        for parent, child in arcs:
            if slack((parent, child)) == 0 and parts[parent] is not parts[child]:
                small, large = sorted((parts[parent], parts[child]), key=len)
                large += small
                for node in small:
                    parts[node] = large


class _Layers:
    """The graph with a bend, a node of no width, wherever an arc passes a layer."""

    def __init__(self, parents: Parents, widths: list[float]) -> None:
        self.depths = _depths(parents)
        self.routes: dict[tuple[int, int], list[int]] = {}
        for child, own in enumerate(parents):
            for parent in own:
                first = len(self.depths)
                self.depths += range(self.depths[parent] + 1, self.depths[child])
                self.routes[parent, child] = [parent, *range(first, len(self.depths)), child]
        self.widths = widths + [0.0] * (len(self.depths) - len(widths))
        self.above: list[list[int]] = [[] for _ in self.depths]
        self.below: list[list[int]] = [[] for _ in self.depths]
        for route in self.routes.values():
            for upper, lower in pairwise(route):
                self.below[upper].append(lower)
                self.above[lower].append(upper)
        self.layers: list[list[int]] = [[] for _ in range(max(self.depths) + 1)]
        for node, depth in enumerate(self.depths):
            self.layers[depth].append(node)

    def order(self) -> None:
        """Sorts each layer by the mean rank of its neighbours, up and down in turn, to uncross arcs."""
        ranks = {node: (i + 0.5) / len(layer) for layer in self.layers for i, node in enumerate(layer)}
        for sweep in range(_SWEEPS):
            neighbours = self.above if sweep % 2 else self.below
            for layer in self.layers if sweep % 2 else reversed(self.layers):
                pull = {node: fmean(ranks[n] for n in neighbours[node] or [node]) for node in layer}
                layer.sort(key=pull.__getitem__)
                ranks.update((node, (i + 0.5) / len(layer)) for i, node in enumerate(layer))

    def align(self) -> list[float]:
        """Each node's x: as near to its neighbours' as the order of its layer allows."""
        xs = [0.0] * len(self.depths)
        for sweep in range(2 * _SWEEPS):
            for layer in self.layers if sweep % 2 else reversed(self.layers):
                steps = ((self.widths[a] + self.widths[b]) / 2 + _GAP for a, b in pairwise(layer))
                packed = list(accumulate(steps, initial=0.0))
                wanted = (
                    fmean(xs[n] for n in self.above[node] + self.below[node] or [node]) for node in layer
                )
                shifts = _nearest_ascending([x - least for x, least in zip(wanted, packed, strict=True)])
                for node, least, shift in zip(layer, packed, shifts, strict=True):
                    xs[node] = least + shift
        return xs

    def straighten(self, xs: list[float]) -> None:
        """Gives successive bends of an arc one x, for as long as their neighbours leave room."""
        beside = {
            node: (left, right)
            for layer in self.layers
            for left, node, right in zip([None, *layer[:-1]], layer, [*layer[1:], None], strict=True)
        }
        for route in self.routes.values():
            run: list[int] = []
            low, high = -inf, inf
            for bend in route[1:-1]:
                left, right = beside[bend]
                least = -inf if left is None else xs[left] + self.widths[left] / 2 + _GAP / 2
                most = inf if right is None else xs[right] - self.widths[right] / 2 - _GAP / 2
                if max(low, least) > min(high, most):
                    run, low, high = [], -inf, inf
                run.append(bend)
                low, high = max(low, least), min(high, most)
                x = min(max(xs[run[0]], low), high)
                for one in run if x != xs[run[0]] else [bend]:
                    xs[one] = x


def _nearest_ascending(values: list[float]) -> list[float]:
    """The least-squares ascending fit, by pooling adjacent values that are out of order."""
    pools: list[tuple[float, int]] = []
    for total in values:
        count = 1
        while pools and pools[-1][0] / pools[-1][1] > total / count:
            earlier_total, earlier_count = pools.pop()
            total, count = total + earlier_total, count + earlier_count
        pools.append((total, count))
    return [total / count for total, count in pools for _ in range(count)]
