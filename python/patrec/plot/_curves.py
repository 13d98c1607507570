"""How a fit went."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, ScalarFormatter

from . import _space, _style
from ._legend import add_legend
from ._palette import colours

# In nats. A narrower axis would draw rounding as if it were progress.
_LEAST_RISE = 0.01
_CRITERIA = {"bic": "BIC", "icl": "ICL", "held_out_loss": "held-out loss"}


@_space.of_one_fit
def convergence(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draws the mean log-likelihood before each step of EM; for a variational mixture, its lower bound.

    A mixture's "auto" start may leave EM nothing to gain. To see it climb, use ``init_params="random"``.

    Parameters
    ----------
    model : mixture or network that was fitted by EM
    ax : matplotlib axes, optional
    """
    _space.width_of(model)
    has_likelihood = hasattr(model, "log_likelihood_history_")
    history = model.log_likelihood_history_ if has_likelihood else getattr(model, "lower_bounds_", [])
    if len(history) == 0:
        raise ValueError(f"this {type(model).__name__} was not fitted by EM, so it has no steps to draw")
    ax = _style.axes_or_new(ax)
    ax.plot(history, marker=_style.marker(history), markersize=3.5, gid="history")
    if np.ptp(ax.get_ylim()) < _LEAST_RISE:
        ax.set_ylim(history[-1] - _LEAST_RISE, history[-1] + _LEAST_RISE)
    ax.yaxis.set_major_formatter(ScalarFormatter(useOffset=False))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="step", ylabel="mean log-likelihood" if has_likelihood else "lower bound")
    return ax


@_space.of_one_fit
def bic(mixture: Any, *, ax: Axes | None = None) -> Axes:
    """Draws the criterion of `candidates_`, a line for each covariance type, and rings the one chosen.

    That is what the mixture chose by: BIC, ICL or held-out loss. A candidate that collapsed leaves a gap.

    Parameters
    ----------
    mixture : GaussianMixture or Mixture that was fitted with "auto"
    ax : matplotlib axes, optional
    """
    _space.width_of(mixture)
    candidates = getattr(mixture, "candidates_", [])
    if not candidates:
        raise ValueError("bic needs a mixture that was fitted with n_components or covariance_type 'auto'")
    criterion = (
        mixture._model.options().get("criterion", "bic") if "bic" in candidates[0] else "held_out_loss"
    )
    tables: dict[str, dict[int, float]] = {}
    for one in sorted(candidates, key=lambda one: one["n_components"]):
        value = np.nan if one["collapsed"] else one[criterion]
        tables.setdefault(one.get("covariance_type", "tried"), {})[one["n_components"]] = value

    ax = _style.axes_or_new(ax)
    entries: list[_style.Entry] = []
    for (structure, table), colour in zip(tables.items(), colours(len(tables)), strict=True):
        (line,) = ax.plot(
            list(table), list(table.values()), "o-", markersize=3.5, color=colour, gid=structure
        )
        entries.append((line, structure))
    count, structure = mixture.n_components_, getattr(mixture, "covariance_type_", "tried")
    least = tables[structure].get(count, np.nan)
    ring = ax.scatter(count, least, s=130, facecolors="none", edgecolors=_style.ink(), zorder=3, gid="chosen")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="components", ylabel=f"{_CRITERIA[criterion]} (lower is better)")
    add_legend(ax, [*entries, (ring, f"chosen: {count}, {structure}".removesuffix(", tried"))])
    return ax
