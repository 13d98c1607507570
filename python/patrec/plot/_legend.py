"""Legends that leave the picture free."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine, TightLayoutEngine
from matplotlib.legend import Legend

from .._network.picture import printable
from ._style import LITERAL, Entry

MOST_ENTRIES = 48
_MOST_ENTRIES_INSIDE = 8
_LETTERS = 26
_BESIDE: dict[str, Any] = {
    "loc": "upper left",
    "bbox_to_anchor": (1, 1),
    "frameon": False,
    "borderpad": 0,
    "columnspacing": 0.8,
    "handlelength": 1.4,
    "handletextpad": 0.4,
    "labelspacing": 0.3,
}


def add_legend(ax: Axes, entries: Sequence[Entry]) -> None:
    if not 0 < len(entries) <= MOST_ENTRIES:
        return
    earlier = ax.get_legend()
    taken = _overhang(ax, earlier) if earlier is not None and earlier.get_gid() == "beside" else 0
    if len(entries) <= _MOST_ENTRIES_INSIDE and not taken:
        _make(ax, entries, fontsize="small")
        return
    slot = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    width = slot.width + taken
    for size in ("small", "x-small", "xx-small"):
        one_column = _make(ax, entries, fontsize=size, **_BESIDE).get_window_extent()
        in_column = max(1, math.floor(len(entries) * 0.97 * slot.height / one_column.height))
        legend = _make(ax, entries, fontsize=size, ncols=math.ceil(len(entries) / in_column), **_BESIDE)
        if _overhang(ax, legend) < 0.4 * width:
            break
    legend.set_gid("beside")
    if not isinstance(ax.figure.figure.get_layout_engine(), ConstrainedLayoutEngine | TightLayoutEngine):
        # Nothing else will make room, so the axes give up some of their own.
        left_over = max(width - _overhang(ax, legend), width / 3)
        is_in_layout = ax.get_in_layout()
        ax.set_position(ax.get_position(original=True).shrunk(left_over / slot.width, 1))
        ax.set_in_layout(is_in_layout)


def _overhang(ax: Axes, legend: Legend) -> float:
    return float(legend.get_window_extent().x1 - ax.bbox.x1)


def _make(ax: Axes, entries: Sequence[Entry], **style: Any) -> Legend:
    # The labels go in afterwards, because `legend` may drop one that starts with an underscore.
    legend = ax.legend([handle for handle, _ in entries], ["?"] * len(entries), **style)
    for text, (_, label) in zip(legend.get_texts(), entries, strict=True):
        text.set(text=textwrap.fill(printable(label), _LETTERS), **LITERAL)
    return legend
