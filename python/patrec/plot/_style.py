"""Axes, colours and text. Users' labels and names reach a picture only through this module's rules."""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Sized
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .._data.inputs import FloatArray
from .._network.picture import printable as printable

#: Text properties under which dollars and backslashes stay as they are.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
#: With more classes than this, each is also named in the picture.
MOST_UNNAMED = 8
_NAME_LETTERS = 12
_MOST_MARKED_POINTS = 40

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


def marker(points: Sized) -> str:
    return "o" if len(points) <= _MOST_MARKED_POINTS else ""


def name_in_place(
    ax: Axes, place: Any, label: object, colour: Any, va: str = "center", rotation: float = 0
) -> None:
    """Writes a class's label where the class is, so that nobody has to match one of many colours."""
    text = printable(label)
    half = _NAME_LETTERS // 2
    ax.text(
        place[0],
        place[1],
        text if len(text) <= _NAME_LETTERS + 1 else f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}",
        fontsize="x-small",
        ha="center",
        bbox={"boxstyle": "round,pad=0.15", "fc": ax.get_facecolor(), "ec": colour, "alpha": 0.85},
        clip_on=True,
        zorder=4,
        gid="name",
        va=va,
        rotation=rotation,
        **LITERAL,
    )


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
