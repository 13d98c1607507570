"""Classifiers of two columns."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from .._data.inputs import FloatArray, Rows
from . import _space, _style
from ._legend import MOST_ENTRIES, add_legend
from ._palette import colours
from ._rejection import kinds_in
from ._space import Codes, Regions

_TINT = 0.2


@_space.of_one_fit
def decision_regions(
    classifier: Any,
    X: Rows = None,
    y: ArrayLike | None = None,
    *,
    priors: Any = None,
    loss: Any = None,
    reject_threshold: float | None = None,
    reject_cost: float | None = None,
    reject_log_density: float | None = None,
    reject_novelty: float | None = None,
    limits: ArrayLike | None = None,
    resolution: int = 300,
    ax: Axes | None = None,
) -> Axes:
    """Tints the plane by the class that is decided, and marks where a row would be rejected.

    Hatching is for ambiguous rows, and grey with dots for those of none of the classes.
    For the nearest-neighbour rule it also draws the Voronoi cell of each training row.

    Parameters
    ----------
    classifier : fitted classifier of two columns
    X, y : rows and their labels, optional
        Drawn as dots.
    priors, loss, reject_threshold, reject_cost, reject_log_density, reject_novelty : optional
        As in ``decide``. Without any, the regions are those of ``predict``.
    limits : ((low, high), (low, high)), optional
        By default around X, or else around the class densities.
    resolution : int
        The points of the grid along each axis.
    ax : matplotlib axes, optional
    """
    _space.require_width(classifier, "decision_regions", 2)
    regions = _space.regions_under(
        classifier,
        priors=priors,
        loss=loss,
        reject_threshold=reject_threshold,
        reject_cost=reject_cost,
        reject_log_density=reject_log_density,
        reject_novelty=reject_novelty,
    )
    points = _space.points_of(classifier, X)
    dots = _space.row_colours(classifier, points, y)
    grid = _space.grid_over(_space.limits_of(classifier, points, limits), resolution)
    codes = _space.on_grid(regions, grid)

    ax = _style.axes_or_new(ax)
    entries = _tint(ax, classifier, grid, codes)
    if len(entries) > _style.MOST_UNNAMED:
        _name_regions(ax, classifier.classes_, grid, codes)
    if len(entries) > MOST_ENTRIES - 2:
        entries = []
    for kind, is_inside in kinds_in(codes):
        marked = ax.contourf(
            grid[..., 0], grid[..., 1], is_inside, [0.5, 1.5], colors=[kind.fill], hatches=[kind.hatch]
        )
        marked.set(gid=kind.gid, zorder=0.5, **kind.style())
        entries.append(kind.entry())
    if getattr(classifier, "n_neighbors", None) == 1:

        def cells(rows: FloatArray) -> Codes:
            return np.ravel(classifier.kneighbors(rows, return_distance=False))

        _outline(ax, cells, grid, _space.on_grid(cells, grid), gid="cells", linewidth=0.5, alpha=0.5)
    _outline(ax, regions, grid, codes, gid="boundary", linewidth=1.2)
    _style.scatter(ax, points, dots)
    _frame(ax, classifier, grid, entries)
    return ax


@_space.of_one_fit
def margins(
    classifier: Any,
    X: Rows,
    y: ArrayLike | None = None,
    *,
    limits: ArrayLike | None = None,
    resolution: int = 300,
    ax: Axes | None = None,
) -> Axes:
    """Draws a support vector machine's boundary and its two margins, and rings the support vectors.

    Parameters
    ----------
    classifier : fitted SVC or LinearSVC of two columns and two classes
        A LinearSVC keeps no support vectors, so it has no rings.
    X, y, limits, resolution, ax
        As in `decision_regions`.
    """
    _space.require_width(classifier, "margins", 2)
    if not hasattr(classifier, "decision_function") or len(classifier.classes_) != 2:
        raise ValueError(
            "margins draws an SVC or LinearSVC of two classes; decision_regions draws any classifier"
        )
    points = _space.points_of(classifier, X)
    dots = _space.row_colours(classifier, points, y)
    grid = _space.grid_over(_space.limits_of(classifier, points, limits), resolution)
    scores = _space.on_grid(classifier.decision_function, grid)

    ax = _style.axes_or_new(ax)
    entries = _tint(ax, classifier, grid, (scores > 0).astype(np.intp), np.where(np.abs(scores) < 1, 0.4, 1))
    for name, levels, dashes in (("boundary", [0], "solid"), ("margin", [-1, 1], "dashed")):
        lines = ax.contour(
            grid[..., 0], grid[..., 1], scores, levels, colors=[_style.ink()], linewidths=1, linestyles=dashes
        )
        lines.set_gid(name)
    entries.append((Line2D([], [], color=_style.ink(), linewidth=1, linestyle="dashed"), "margin"))
    _style.scatter(ax, points, dots)
    if np.size(vectors := getattr(classifier, "support_vectors_", [])):
        xs, ys = _space.points_of(classifier, vectors).T
        rings = ax.scatter(xs, ys, s=60, facecolors="none", edgecolors=_style.ink(), lw=0.7, gid="support")
        entries.append((rings, "support vector"))
    _frame(ax, classifier, grid, entries)
    return ax


def _tint(
    ax: Axes, classifier: Any, grid: FloatArray, codes: Codes, depth: ArrayLike = 1
) -> list[_style.Entry]:
    palette = colours(len(classifier.classes_))
    image = palette[codes]
    image[..., 3] = np.where(codes < 0, 0, np.multiply(_TINT, depth))
    half_step = (grid[1, 1] - grid[0, 0]) / 2
    (left, bottom), (right, top) = grid[0, 0] - half_step, grid[-1, -1] + half_step
    ax.imshow(image, extent=(left, right, bottom, top), origin="lower", aspect=ax.get_aspect(), gid="regions")
    return _style.dots_for(classifier.classes_, palette)


def _name_regions(ax: Axes, labels: Any, grid: FloatArray, codes: Codes) -> None:
    """Each at its point that lies deepest inside it."""
    depth = np.zeros(codes.shape, dtype=np.intp)
    middle = codes[1:-1, 1:-1]
    sides = np.s_[:-2, 1:-1], np.s_[2:, 1:-1], np.s_[1:-1, :-2], np.s_[1:-1, 2:]
    is_deeper = np.pad(np.all([codes[side] == middle for side in sides], axis=0) & (middle >= 0), 1)
    while is_deeper.any():
        depth += is_deeper
        is_deeper &= np.pad(np.all([is_deeper[side] for side in sides], axis=0), 1)
    palette = colours(len(labels))
    for k in np.unique(codes[codes >= 0]):
        deepest = grid[(codes == k) & (depth == depth[codes == k].max())]
        _style.name_in_place(ax, deepest[len(deepest) // 2], labels[k], palette[k])


def _frame(ax: Axes, classifier: Any, grid: FloatArray, entries: list[_style.Entry]) -> None:
    ax.set(xlim=grid[0, [0, -1], 0], ylim=grid[[0, -1], 0, 1])
    _style.name_axes(ax, classifier, (0, 1))
    add_legend(ax, entries)


def _outline(ax: Axes, regions: Regions, grid: FloatArray, codes: Codes, **style: Any) -> None:
    """Draws the borders between regions, each refined along the sides of the grid's squares that it cuts."""

    def cuts(first: Any, second: Any) -> FloatArray:
        found = np.full(grid[first].shape, np.nan)
        is_cut = codes[first] != codes[second]
        found[is_cut] = _space.crossings(regions, grid[first][is_cut], grid[second][is_cut], halvings=6)
        return found

    across, upward = cuts(np.s_[:, :-1], np.s_[:, 1:]), cuts(np.s_[:-1], np.s_[1:])
    sides = np.stack([across[:-1], across[1:], upward[:, :-1], upward[:, 1:]], axis=2)
    sides = sides[~np.isnan(sides).all(axis=(2, 3))]
    # The cuts of one square meet at their mean, which serves a junction as well as a plain border.
    spokes = np.stack(np.broadcast_arrays(sides, np.nanmean(sides, axis=1, keepdims=True)), axis=2)
    spokes = spokes[~np.isnan(sides[..., 0])]
    ax.add_collection(
        LineCollection(list(spokes), colors=_style.ink(), capstyle="butt", snap=False, zorder=1, **style)
    )
