"""Axes, colours and text. Users' labels and names reach a picture only through this module's rules."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from .._data.inputs import FloatArray
from .._network.picture import printable

#: Text properties under which dollars and backslashes stay as they are.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
REJECTED: dict[str, Any] = {"facecolor": "none", "edgecolor": "#8c8c8c66", "hatch": "////", "linewidth": 0}
_MOST_ENTRIES_INSIDE, _MOST_ENTRIES_IN_COLUMN, _MOST_ENTRIES = 8, 16, 48
_LEGEND_LETTERS = 26

Entry = tuple[Artist, object]


def axes_or_new(ax: Axes | None, size: tuple[float, float] | None = None) -> Axes:
    if ax is not None:
        return ax
    # Imported late, so that a program that brings its own axes needs no pyplot and no back end.
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained").add_subplot()


def ink() -> Any:
    """The colour of lines that belong to no class."""
    return mpl.rcParams["text.color"]


def colours(count: int) -> FloatArray:
    """RGBA rows: the style's own cycle if it is long enough."""
    cycle = mpl.rcParams["axes.prop_cycle"].by_key().get("color", [])
    if count <= len(cycle):
        return np.asarray(to_rgba_array(cycle[:count]))
    pairs, fours = mpl.colormaps["tab20"](range(20)), mpl.colormaps["tab20b"](range(20))
    distinct = np.vstack([pairs[::2], fours[::4], fours[2::4], pairs[1::2]])
    if count <= len(distinct):
        return distinct[:count]
    return np.asarray(mpl.colormaps["turbo"](np.linspace(0.05, 0.95, count)))


def name_axes(ax: Axes, model: Any, columns: Sequence[int]) -> None:
    names = getattr(model, "feature_names_in_", None)
    for axis, column in zip((ax.xaxis, ax.yaxis), columns, strict=False):
        axis.set_label_text(f"column {column}" if names is None else printable(names[column]), **LITERAL)


def scatter(ax: Axes, points: FloatArray, colour: Any) -> None:
    """Dots that shrink as they grow in number."""
    size = float(np.clip(500 / np.sqrt(len(points) + 1), 2, 26))
    edge = mpl.rcParams["axes.facecolor"]
    x, y = points.T
    ax.scatter(x, y, s=size, color=colour, edgecolors=edge, linewidths=size / 60, zorder=2, gid="rows")


def rug(ax: Axes, values: FloatArray, colour: Any) -> None:
    """A tick for each value, along the foot of the axes."""
    foot = np.full(len(values), 0.015)
    ax.scatter(
        values,
        foot,
        s=45,
        marker="|",
        color=colour,
        alpha=0.5,
        lw=0.7,
        transform=ax.get_xaxis_transform(),
        gid="rows",
    )


def dots_for(labels: Iterable[object], palette: FloatArray) -> list[Entry]:
    return [
        (Line2D([], [], marker="o", linestyle="", color=colour), label)
        for label, colour in zip(labels, palette, strict=True)
    ]


def rejected_entry() -> Entry:
    return Patch(**REJECTED), "rejected"


def add_legend(ax: Axes, entries: Sequence[Entry]) -> None:
    if not 0 < len(entries) <= _MOST_ENTRIES:
        return
    place: dict[str, Any] = {"ncols": 1 + (len(entries) - 1) // _MOST_ENTRIES_IN_COLUMN}
    # A long legend would hide the picture, but only a layout engine makes room for it outside.
    if len(entries) > _MOST_ENTRIES_INSIDE and ax.figure.figure.get_layout_engine() is not None:
        place |= {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "columnspacing": 0.8}
    # The labels go in afterwards, because `legend` may drop one that starts with an underscore.
    handles = [handle for handle, _ in entries]
    legend = ax.legend(handles, ["?"] * len(entries), fontsize="small", **place)
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=textwrap.fill(printable(label), _LEGEND_LETTERS), **LITERAL)
