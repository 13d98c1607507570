"""Any density of one or two columns."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from numpy.typing import ArrayLike

from .._data.inputs import Rows
from . import _space, _style
from ._legend import add_legend
from ._palette import colours


@_space.of_one_fit
def density(
    model: Any,
    X: Rows = None,
    *,
    limits: ArrayLike | None = None,
    resolution: int = 300,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws a continuous density: a curve over one column, or filled contours over two.

    Parameters
    ----------
    model : fitted density of one or two columns
    X : rows, optional
        Drawn as ticks or dots.
    limits : (low, high) for each column, optional
        By default around X, or else around the density.
    resolution : int
        The points of the grid along each axis.
    label : str, optional
        Names the curve of one column in a legend, with the others on `ax` that have a label.
    ax : matplotlib axes, optional
    """
    _space.require_width(model, "density", 1, 2)
    _space.require_continuous(model, "density")
    points = _space.points_of(model, X)
    span = _space.limits_of(model, points, limits)
    grid = _space.grid_over(span, resolution)
    heights = np.exp(_space.on_grid(model.score_samples, grid))

    ax = _style.axes_or_new(ax)
    if len(span) == 1:
        (curve,) = ax.plot(grid[:, 0], heights, gid="density", label=label)
        ax.fill_between(grid[:, 0], heights, color=curve.get_color(), alpha=0.15, linewidth=0)
        _style.rug(ax, points[:, 0], _style.ink())
        # Further curves on these axes still widen them.
        curve.sticky_edges.x[:], curve.sticky_edges.y[:] = span[0], [0]
        ax.set_ylabel("density")
        if label is not None:
            # matplotlib names an unlabelled line "_child" and a number.
            named = [line for line in ax.lines if not str(line.get_label()).startswith("_child")]
            add_legend(ax, [(line, line.get_label()) for line in named])
    else:
        colour = colours(1)[0]
        shades = LinearSegmentedColormap.from_list("density", [to_rgba(colour, 0), to_rgba(colour, 0.9)])
        levels = np.linspace(0.02, 1, 10) * (heights.max() or 1)
        ax.contourf(grid[..., 0], grid[..., 1], heights, levels, cmap=shades, vmin=0).set_gid("density")
        _style.scatter(ax, points, to_rgba(_style.ink(), 0.5))
        ax.set(xlim=span[0], ylim=span[1])
    _style.name_axes(ax, model, range(len(span)))
    return ax
