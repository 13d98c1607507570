"""Classifiers of one column."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from numpy.typing import ArrayLike

from .._data.inputs import FloatArray, Rows
from .._data.labels import in_class_order
from . import _space, _style
from ._legend import add_legend
from ._palette import colours
from ._rejection import kinds_in
from ._space import Codes, Regions

_STEPS = 1000


@_space.of_one_fit
def class_densities(
    classifier: Any,
    X: Rows = None,
    y: ArrayLike | None = None,
    *,
    priors: Any = None,
    loss: Any = None,
    limits: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws each class's density times its prior, and the thresholds between decisions.

    A class is shaded where another one is decided, so the shaded areas add up to the probability of error.

    Parameters
    ----------
    classifier : fitted generative classifier of one column
    X, y : rows and their labels, optional
        Drawn as ticks.
    priors, loss : optional
        As in ``decide``.
    limits : (low, high), optional
        By default around X, or else around the class densities.
    ax : matplotlib axes, optional
    """
    _space.require_width(classifier, "class_densities", 1)
    if not hasattr(classifier, "densities_"):
        raise ValueError(f"a {type(classifier).__name__} has no class densities; posteriors may draw it")
    _space.require_continuous(classifier, "class_densities")
    points = _space.points_of(classifier, X)
    ticks = _space.row_colours(classifier, points, y)
    regions = _space.regions_under(classifier, priors=priors, loss=loss)
    grid, thresholds, codes = _divide(regions, _space.limits_of(classifier, points, limits))
    given = classifier.priors_ if priors is None else in_class_order(priors, classifier.classes_, "priors")
    shares = np.divide(given, np.sum(given))

    ax = _style.axes_or_new(ax)
    entries: list[_style.Entry] = []
    x = grid[:, 0]
    is_reached = np.zeros(len(x), dtype=bool)
    for k, (density, colour) in enumerate(zip(classifier.densities_, colours(len(shares)), strict=True)):
        joint = np.zeros(len(x)) if density is None else shares[k] * np.exp(density.score_samples(grid))
        is_reached |= joint > 0
        entries.append((ax.plot(x, joint, color=colour, gid="class")[0], classifier.classes_[k]))
        ax.fill_between(x, joint, where=codes != k, color=colour, alpha=0.35, linewidth=0, gid="error")
    _name_peaks(ax, entries)
    entries.append((Patch(color=_style.ink(), alpha=0.3, linewidth=0), "error"))
    _style.rug(ax, points[:, 0], ticks)
    ax.set(ylim=(0, None), ylabel="prior \N{MULTIPLICATION SIGN} density")
    # Where the last density ends the priors take over, and that is no threshold between classes.
    before, after = np.searchsorted(x, thresholds, "left") - 1, np.searchsorted(x, thresholds, "right")
    _frame(ax, classifier, x, thresholds[is_reached[before] & is_reached[after]], entries)
    return ax


@_space.of_one_fit
def posteriors(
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
    ax: Axes | None = None,
) -> Axes:
    """Draws each class's posterior and the thresholds between decisions, and marks what is rejected.

    Hatching is for ambiguous rows, and grey with dots for those of none of the classes.

    Parameters
    ----------
    classifier : fitted classifier of one column, with posteriors
    priors, loss, reject_threshold, reject_cost, reject_log_density, reject_novelty : optional
        As in ``decide``, whose calibrated posteriors are then drawn. Without any, those of
        ``predict_proba`` are, if the classifier has it.
    X, y, limits, ax
        As in `class_densities`.
    """
    _space.require_width(classifier, "posteriors", 1)
    points = _space.points_of(classifier, X)
    ticks = _space.row_colours(classifier, points, y)
    terms = _space.given_terms(
        classifier,
        priors=priors,
        loss=loss,
        reject_threshold=reject_threshold,
        reject_cost=reject_cost,
        reject_log_density=reject_log_density,
        reject_novelty=reject_novelty,
    )
    decides = bool(terms) or not hasattr(classifier, "predict_proba")
    if decides and not hasattr(classifier, "decide"):
        raise ValueError(f"this {type(classifier).__name__} has no posteriors to draw")
    regions = _space.decided_regions(classifier, terms) if decides else _space.predicted_regions(classifier)
    grid, thresholds, codes = _divide(regions, _space.limits_of(classifier, points, limits))
    curves = classifier.decide(grid, **terms).posterior if decides else classifier.predict_proba(grid)

    ax = _style.axes_or_new(ax)
    x = grid[:, 0]
    entries: list[_style.Entry] = [
        (ax.plot(x, curve, color=colour, gid="class")[0], label)
        for curve, colour, label in zip(curves.T, colours(curves.shape[1]), classifier.classes_, strict=True)
    ]
    _name_peaks(ax, entries)
    for kind, is_inside in kinds_in(codes):
        ax.fill_between(
            x, 1, where=is_inside, transform=ax.get_xaxis_transform(), gid=kind.gid, **kind.style()
        )
        entries.append(kind.entry())
    _style.rug(ax, points[:, 0], ticks)
    ax.set(ylim=(-0.05, 1.05), ylabel="posterior")
    _frame(ax, classifier, x, thresholds, entries)
    return ax


def _divide(regions: Regions, limits: FloatArray) -> tuple[FloatArray, FloatArray, Codes]:
    """A grid, the thresholds, and each point's region. The grid has each threshold once for each side."""
    grid = _space.grid_over(limits, _STEPS)
    codes = regions(grid)
    before = np.flatnonzero(np.diff(codes))
    thresholds = _space.crossings(regions, grid[before], grid[before + 1], halvings=30)
    places = np.repeat(before + 1, 2)
    sides = np.column_stack([codes[before], codes[before + 1]]).ravel()
    refined = np.insert(grid, places, np.repeat(thresholds, 2, axis=0), axis=0)
    return refined, thresholds[:, 0], np.insert(codes, places, sides)


def _name_peaks(ax: Axes, curves: list[Any]) -> None:
    if len(curves) <= _style.MOST_UNNAMED:
        return
    for line, label in curves:
        x, height = line.get_data()
        if height.max() > 0:
            top = np.flatnonzero(height >= 0.98 * height.max())
            peak = top[len(top) // 2]
            place = np.clip(x[peak], *np.interp([0.02, 0.98], [0, 1], x[[0, -1]])), height[peak]
            _style.name_in_place(ax, place, label, line.get_color(), rotation=90, va="top")


def _rounded(value: float, span: float) -> str:
    """To about a ten-thousandth of the axis, however far that lies from 0."""
    decimals = 4 - math.floor(math.log10(span))
    return f"{round(float(value), decimals) + 0.0:.15g}"


def _frame(
    ax: Axes, classifier: Any, x: FloatArray, thresholds: FloatArray, entries: list[_style.Entry]
) -> None:
    width = 1 if len(thresholds) <= _style.MOST_UNNAMED else 0.4
    lines = [
        ax.axvline(at, color=_style.ink(), lw=width, linestyle="dashed", gid="threshold") for at in thresholds
    ]
    if lines:
        entries.append(
            (
                lines[0],
                f"threshold {_rounded(thresholds[0], x[-1] - x[0])}" if len(lines) == 1 else "thresholds",
            )
        )
    ax.set_xlim(x[0], x[-1])
    _style.name_axes(ax, classifier, (0,))
    add_legend(ax, entries)
