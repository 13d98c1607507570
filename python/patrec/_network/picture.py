"""A network as boxes, labels and arrows: what a notebook shows as SVG, and `patrec.plot` draws."""

from __future__ import annotations

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from itertools import pairwise
from typing import TYPE_CHECKING, Literal

from .._data.inputs import FloatArray
from .layout import Point, count_places, lay_out

if TYPE_CHECKING:
    from .network import BayesianNetwork

INK = "#22303c"
LINE = "#66788a"
#: The fill of a title and of a bar, by whether the variable is observed.
_FILLS = {False: ("#dce9f5", "#4c8fc7"), True: ("#fde3c4", "#ec8f2e")}
_TITLE_SIZE, _TITLE_HEIGHT = 11.0, 22.0
_ROW_SIZE, _ROW_HEIGHT = 9.0, 13.0
_PAD, _BAR, _PERCENT, _ARROW = 7.0, 40.0, 37.0, 7.0
_LONGEST_NAME = 48
_MOST_ROWS = 10
_MOST_PLACES = 5000
_MOST_PLACES_IN_NOTEBOOK = 1500

#: The corners of a discrete variable, and of a continuous one.
_RADII = (4.0, 11.0)

#: A state and its probability, or a label and a number as text.
Rows = list[tuple[str, float | str]]


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    width: float
    height: float
    fill: str
    outline: str = "none"
    radius: float = 0.0


@dataclass(frozen=True)
class Label:
    """`y` is the baseline."""

    text: str
    x: float
    y: float
    size: float
    anchor: Literal["start", "middle", "end"]


@dataclass(frozen=True)
class Arrow:
    """A start and three points for each cubic Bezier piece; then the corners of the head, tip first."""

    curve: list[Point]
    head: list[Point]


@dataclass
class Picture:
    """In points, with y growing downwards."""

    arrows: list[Arrow] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def frame(self) -> tuple[float, float, float, float]:
        """The left, top, width and height of everything, with a margin."""
        xs = [x for box in self.boxes for x in (box.left, box.left + box.width)]
        xs += [x for arrow in self.arrows for x, _ in arrow.curve]
        bottom = max(box.top + box.height for box in self.boxes)
        return min(xs) - _PAD, -_PAD, max(xs) - min(xs) + 2 * _PAD, bottom + 2 * _PAD


def printable(name: object) -> str:
    """A name as one short line. A long one keeps both ends, since either may tell it from the others."""
    text = "".join(ascii(c)[1:-1] if _needs_escape(c) else c for c in str(name))
    end = _LONGEST_NAME // 3
    return (
        text if len(text) <= _LONGEST_NAME else f"{text[: 2 * end - 1]}\N{HORIZONTAL ELLIPSIS}{text[-end:]}"
    )


def _needs_escape(c: str) -> bool:
    """Whether no font shows it, XML may not hold it, or it would turn the text after it round."""
    is_control = unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") or c in "\ufffe\uffff"
    return is_control or unicodedata.bidirectional(c) in ("LRO", "RLO")


def parents_to_draw(net: BayesianNetwork, most_places: int = _MOST_PLACES) -> list[list[int]]:
    """Each variable's parents by number, unless the network is empty or too large to draw."""
    numbers = {name: number for number, name in enumerate(net.variables)}
    if not numbers:
        raise ValueError("the network has no variables to draw")
    parents = [[numbers[parent] for parent in net.parents(name)] for name in numbers]
    if len(parents) + sum(map(len, parents)) > most_places or count_places(parents) > most_places:
        raise ValueError(
            f"the network is too large to draw: its {len(parents)} variables and their arcs, each counted "
            f"for every layer that it spans, are more than {most_places}"
        )
    return parents


def picture_of(
    net: BayesianNetwork,
    parents: list[list[int]],
    marginals: Mapping[str, FloatArray],
    observed: Mapping[str, object] | None = None,
) -> Picture:
    """The variables that are in `marginals` get a bar for each state, or their mean and deviation."""
    names, observed = net.variables, observed or {}
    rows = [_rows(net.states(name), marginals.get(name), observed.get(name)) for name in names]
    sizes = [_size(printable(name), own) for name, own in zip(names, rows, strict=True)]
    layout = lay_out(parents, sizes)
    picture = Picture([_arrow(points) for points in layout.arcs.values()])
    for name, own, (x, y), (width, height) in zip(names, rows, layout.centres, sizes, strict=True):
        outline = Box(
            x - width / 2, y - height / 2, width, height, "none", LINE, _RADII[not net.states(name)]
        )
        _add_variable(picture, outline, printable(name), own, name in observed)
    return picture


def _rows(states: Sequence[object], marginal: FloatArray | None, finding: object) -> Rows:
    if not states and isinstance(finding, float):
        return [("value", f"{finding:.4g}")]
    if marginal is None:
        return []
    return (
        _bars(states, marginal)
        if states
        else [("mean", f"{marginal[0]:.4g}"), ("sd", f"{marginal[1] ** 0.5:.4g}")]
    )


def _bars(states: Sequence[object], probabilities: FloatArray) -> Rows:
    rows: Rows = [(printable(state), float(p)) for state, p in zip(states, probabilities, strict=True)]
    if len(rows) <= _MOST_ROWS:
        return rows
    ranked = (-probabilities).argsort(kind="stable")
    kept, rest = ranked[: _MOST_ROWS - 1], ranked[_MOST_ROWS - 1 :]
    return [*(rows[i] for i in sorted(kept)), (f"({len(rest)} others)", float(probabilities[rest].sum()))]


def _width(text: str, size: float) -> float:
    """An estimate on the wide side, since the font is the viewer's."""

    def ems(c: str) -> float:
        if unicodedata.combining(c):
            return 0.0
        if c in "MWmw@%\N{HORIZONTAL ELLIPSIS}" or unicodedata.east_asian_width(c) in "WF":
            return 1.0
        return 0.4 if c in "Iijlft .,:;'()" else 0.78 if c.isupper() else 0.64 if c.isalnum() else 0.84

    return size * sum(map(ems, text))


def _size(title: str, rows: Rows) -> Point:
    widths = [_width(state, _ROW_SIZE) + _PAD + _BAR + _PERCENT for state, _ in rows]
    height = _TITLE_HEIGHT + (len(rows) * _ROW_HEIGHT + _PAD if rows else 0)
    return max([_width(title, _TITLE_SIZE), 2 * _PAD, *widths]) + 2 * _PAD, height


def _add_variable(picture: Picture, outline: Box, title: str, rows: Rows, is_observed: bool) -> None:
    left, top, right = outline.left, outline.top, outline.left + outline.width
    title_fill, bar_fill = _FILLS[is_observed]
    picture.boxes.append(Box(left, top, outline.width, outline.height, "#ffffff", radius=outline.radius))
    picture.boxes.append(Box(left, top, outline.width, _TITLE_HEIGHT, title_fill, radius=outline.radius))
    picture.labels.append(Label(title, (left + right) / 2, top + 15, _TITLE_SIZE, "middle"))
    for number, (label, value) in enumerate(rows, 1):
        baseline = top + _TITLE_HEIGHT + number * _ROW_HEIGHT
        if not isinstance(value, str):
            bar_left = right - _PAD - _PERCENT - _BAR
            picture.boxes.append(Box(bar_left, baseline - 7.5, _BAR, 8, "#eef1f4"))
            picture.boxes.append(Box(bar_left, baseline - 7.5, _BAR * value, 8, bar_fill))
        text = value if isinstance(value, str) else _percent(value)
        picture.labels.append(Label(label, left + _PAD, baseline, _ROW_SIZE, "start"))
        picture.labels.append(Label(text, right - _PAD, baseline, _ROW_SIZE, "end"))
    picture.boxes.append(outline)


def _percent(probability: float) -> str:
    """Rounding must not pass off what is unlikely as impossible."""
    if 0 < probability < 0.001:
        return "<0.1%"
    if 0.999 < probability < 1 - 1e-12:
        return ">99.9%"
    return f"{probability:.1%}" if 0 < probability <= 0.999 else f"{probability:.0%}"


def _arrow(points: list[Point]) -> Arrow:
    x, y = points[-1]
    curve = [points[0]]
    for (x0, y0), (x1, y1) in pairwise([*points[:-1], (x, y - _ARROW)]):
        curve += [(x0, (y0 + y1) / 2), (x1, (y0 + y1) / 2), (x1, y1)]
    return Arrow(curve, [(x, y), (x - 3, y - _ARROW), (x + 3, y - _ARROW)])


def svg_of(net: BayesianNetwork) -> str | None:
    """The graph as SVG, or None if it is empty or too large for a notebook. It runs no inference."""
    try:
        parents = parents_to_draw(net, _MOST_PLACES_IN_NOTEBOOK)
    except ValueError:
        return None
    picture = picture_of(net, parents, {})
    left, top, width, height = picture.frame()
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}pt" height="{height:.0f}pt" '
        f'viewBox="{left:.1f} {top:.1f} {width:.1f} {height:.1f}" font-family="sans-serif">'
    ]
    for arrow in picture.arrows:
        start, pieces = _coordinates(arrow.curve[:1]), _coordinates(arrow.curve[1:])
        lines.append(f'<path d="M {start} C {pieces}" fill="none" stroke="{LINE}"/>')
        lines.append(f'<polygon points="{_coordinates(arrow.head)}" fill="{LINE}"/>')
    lines += (
        f'<rect x="{box.left:.1f}" y="{box.top:.1f}" width="{box.width:.1f}" height="{box.height:.1f}" '
        f'rx="{box.radius:g}" fill="{box.fill}" stroke="{box.outline}"/>'
        for box in picture.boxes
    )
    # Notebooks typeset what stands between dollars in HTML, unless it has one of these classes.
    lines += (
        f'<text x="{label.x:.1f}" y="{label.y:.1f}" font-size="{label.size:g}" text-anchor="{label.anchor}" '
        f'fill="{INK}" xml:space="preserve" class="tex2jax_ignore mathjax_ignore">{escape(label.text)}</text>'
        for label in picture.labels
    )
    return "\n".join([*lines, "</svg>"])


def html_of(net: BayesianNetwork) -> str | None:
    """The SVG, in a box that scrolls if the graph is wider than the page."""
    svg = svg_of(net)
    return svg and f'<div style="overflow-x: auto">{svg}</div>'


def _coordinates(points: list[Point]) -> str:
    return " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
