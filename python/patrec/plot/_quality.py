"""How classifiers fare on held-out rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter
from numpy.typing import ArrayLike, NDArray

from .. import analysis
from .._data.inputs import FloatArray, Rows
from .._decision.scorer import posteriors_to_act_on
from ..analysis import ErrorRejectCurve
from . import _space, _style
from ._legend import add_legend
from ._palette import colours

_MOST_BINS = 1000
# The normal quantile of a two-sided 95% interval.
_Z = 1.959963984540054


def reliability(
    classifier: Any,
    X: Rows,
    y: ArrayLike,
    *,
    of_class: Any = None,
    bins: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draws how often a classifier is right against how often it claims to be, by ``decide``'s posteriors.

    Each bin of claims is a dot, whose area grows with its rows, on a 95% Wilson interval. Honest claims lie
    on the diagonal, and overconfident ones below it.

    Parameters
    ----------
    classifier : fitted classifier, or a dict of them by name
        Also a pipeline, or another library's classifier with ``predict_proba``.
    X, y : rows that it has not seen, and their labels
    of_class : label, optional
        Draws this class's posterior against its frequency. By default, that of each row's likeliest class.
    bins : int
        The number of bins, of equal width from 0 to 1. Empty ones are left out.
    ax : matplotlib axes, optional
    """
    if not isinstance(bins, int | np.integer) or not 1 <= bins <= _MOST_BINS:
        raise ValueError(f"bins must be an integer from 1 to {_MOST_BINS}; got {bins!r}")
    named = _by_name(classifier, "classifier")
    tables = [_binned(*_claims(one, X, y, of_class), bins) for one in named.values()]

    ax = _style.axes_or_new(ax)
    (diagonal,) = ax.plot([0, 1], [0, 1], color=_style.ink(), lw=0.8, linestyle="dashed", gid="diagonal")
    # A second call on these axes goes on with the next colours.
    earlier = sum(line.get_gid() == "curve" for line in ax.lines)
    palette = colours(earlier + len(named))[earlier:]
    for (claimed, observed, counts), colour in zip(tables, palette, strict=True):
        ax.vlines(claimed, *_wilson(observed, counts), color=colour, lw=1.2, alpha=0.6, gid="interval")
        ax.plot(claimed, observed, color=colour, lw=1, gid="curve")
        ax.scatter(claimed, observed, 12 + 100 * counts / counts.sum(), color=colour, zorder=3, gid="bins")
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    subject = "the likeliest class" if of_class is None else _style.printable(of_class)
    ax.set_xlabel(f"claimed probability of {subject}", **_style.LITERAL)
    ax.set_ylabel("observed share, with its 95% interval")
    entries = _style.dots_for(named, palette) if isinstance(classifier, Mapping) else []
    add_legend(ax, [*entries, (diagonal, "as claimed")])
    return ax


def error_reject_curve(
    curves: Any,
    X: Rows = None,
    y: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    loss: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draws the error among accepted cases, or under a loss their mean cost, against the share rejected.

    Parameters
    ----------
    curves : result of `patrec.analysis.error_reject_curve`, or a fitted classifier; or a dict of them by name
    X, y, groups, sample_weight, loss : optional
        For classifiers, as in `patrec.analysis.error_reject_curve`.
    ax : matplotlib axes, optional
    """
    named = _by_name(curves, "curves")
    is_ready = [isinstance(one, ErrorRejectCurve) for one in named.values()]
    if any(is_ready) and any(term is not None for term in (X, y, groups, sample_weight, loss)):
        raise ValueError(
            "a ready curve cannot follow other rows or another loss; give those to "
            "patrec.analysis.error_reject_curve, or give the classifier in place of its curve"
        )
    if not all(is_ready):
        if X is None or y is None:
            raise ValueError(
                "curves must be what patrec.analysis.error_reject_curve returns, or classifiers with X and y"
            )
        named = {
            name: analysis.error_reject_curve(one, X, y, groups, sample_weight=sample_weight, loss=loss)
            for name, one in named.items()
        }
    has_costs = [curve.cost is not None for curve in named.values()]
    if any(has_costs) != all(has_costs):
        raise ValueError("costs and error rates cannot share an axis; make every curve with a loss, or none")

    ax = _style.axes_or_new(ax)
    entries: list[_style.Entry] = []
    palette = colours(len(named)) if len(named) > _style.MOST_UNNAMED else [None] * len(named)
    for (name, curve), colour in zip(named.items(), palette, strict=True):
        (line,) = ax.plot(
            curve.reject_rate,
            curve.error_rate if curve.cost is None else curve.cost,
            color=colour,
            marker=_style.marker(curve.threshold),
            markersize=3.5,
            clip_on=len(curve.threshold) > 1,
            gid="curve",
        )
        line.sticky_edges.x[:] = [0]
        entries.append((line, name))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    if not all(has_costs):
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set(xlabel="rejected", ylabel=f"{'mean cost' if all(has_costs) else 'error'} among the accepted")
    if isinstance(curves, Mapping):
        add_legend(ax, entries)
    return ax


def _by_name(given: Any, argument: str) -> Mapping[Any, Any]:
    named = given if isinstance(given, Mapping) else {"": given}
    if not named:
        raise ValueError(f"{argument} must be one or more; the dict is empty")
    return named


def _claims(classifier: Any, X: Rows, y: ArrayLike, of_class: Any) -> tuple[FloatArray, NDArray[np.bool_]]:
    """A probability for each row, and whether what it speaks of came true."""
    posterior = posteriors_to_act_on(classifier, X)
    if posterior is None:
        raise ValueError(f"reliability needs posteriors, and this {type(classifier).__name__} has none")
    posterior, labels = np.asarray(posterior), np.asarray(classifier.classes_).tolist()
    if len(posterior) == 0:
        raise ValueError("X has no rows")
    truth = _space.class_numbers(classifier, y)
    if len(truth) != len(posterior):
        raise ValueError(f"X has {len(posterior)} rows, but y has {len(truth)} labels")
    if of_class is None:
        return posterior.max(axis=1), posterior.argmax(axis=1) == truth
    if of_class not in labels:
        raise ValueError(f"of_class is {of_class!r}, but the classes are {labels}")
    return posterior[:, labels.index(of_class)], truth == labels.index(of_class)


def _binned(claims: FloatArray, came_true: NDArray[np.bool_], bins: int) -> tuple[Any, Any, Any]:
    """The mean claim, the share that came true and the number of rows, in each bin that has any."""
    _, place, counts = np.unique(
        np.minimum(np.floor(claims * bins), bins - 1), return_inverse=True, return_counts=True
    )
    return np.bincount(place, claims) / counts, np.bincount(place, came_true) / counts, counts


def _wilson(share: FloatArray, counts: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Unlike the standard error, it keeps a width where every row was right."""
    centre = (counts * share + _Z**2 / 2) / (counts + _Z**2)
    reach = _Z * np.sqrt(counts * share * (1 - share) + _Z**2 / 4) / (counts + _Z**2)
    return centre - reach, centre + reach
