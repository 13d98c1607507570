"""Gaussians, alone or as the components and classes of other models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Polygon
from numpy.typing import ArrayLike

from .. import _core
from .._data.inputs import FloatArray, Rows, as_numbers
from .._gaussian.bayesian import BayesianGaussian
from .._gaussian.density import Columns, Gaussian, column_numbers
from .._mixture.base import GaussianMixtureBase
from .._mixture.bayesian import BayesianGaussianMixture
from . import _space, _style
from ._legend import add_legend
from ._palette import colours

#: A mean and a covariance on the two columns that are drawn.
Bell = tuple[FloatArray, FloatArray]

_ANGLES = np.linspace(0, 2 * np.pi, 120, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


@_space.of_one_fit
def ellipses(
    model: Any,
    X: Rows = None,
    y: ArrayLike | None = None,
    *,
    columns: Columns = (0, 1),
    radii: ArrayLike = (1, 2),
    ax: Axes | None = None,
) -> Axes:
    """Draws each Gaussian of a model as ellipses about its mean.

    Parameters
    ----------
    model : fitted Gaussian or mixture, or a classifier that is made of them
        A `BayesianGaussian` shows its `map_`. Components that a variational fit left unused are not drawn.
    X, y : rows and their labels, optional
        Drawn as dots.
    columns : two positions or names
        The plane onto which everything is projected.
    radii : sequence of float
        The Mahalanobis distance of each ellipse in that plane. 1 holds 39% of a Gaussian, and 2 holds 86%.
    ax : matplotlib axes, optional
    """
    pair, distances = _pair(model, columns), _distances(radii)
    points = _space.points_of(model, X)
    dots = _space.row_colours(model, points, y)
    if hasattr(model, "densities_"):
        labels = model.classes_
        groups = [[] if one is None else list(_bells(one, pair).values()) for one in model.densities_]
    else:
        bells = _bells(model, pair)
        labels, groups = [f"component {k}" for k in bells], [[bell] for bell in bells.values()]

    ax = _style.axes_or_new(ax)
    _style.scatter(ax, points[:, pair], dots)
    _draw(ax, groups, labels, distances, hasattr(model, "classes_") and len(labels) > _style.MOST_UNNAMED)
    _style.name_axes(ax, model, pair)
    return ax


@_space.of_one_fit
def responsibilities(
    mixture: Any, X: Rows, *, columns: Columns = (0, 1), radii: ArrayLike = (1, 2), ax: Axes | None = None
) -> Axes:
    """Draws a mixture's ellipses, and each row in its components' colours, blended by responsibility.

    Parameters
    ----------
    mixture : fitted GaussianMixture or BayesianGaussianMixture
    X : rows
        All their columns count towards the responsibilities.
    columns, radii, ax
        As in `ellipses`.
    """
    if not isinstance(mixture, GaussianMixtureBase):
        raise ValueError(f"responsibilities draws a Gaussian mixture; got {type(mixture).__name__}")
    pair, distances = _pair(mixture, columns), _distances(radii)
    points = _space.points_of(mixture, X)
    bells = _bells(mixture, pair)
    palette = np.tile(to_rgba("gray"), (mixture.n_components_, 1))
    palette[list(bells)] = colours(len(bells))
    blends = np.clip(mixture.predict_proba(points) @ palette, 0, 1)

    ax = _style.axes_or_new(ax)
    _style.scatter(ax, points[:, pair], blends)
    labels = [f"component {k}: {100 * mixture.weights_[k]:.3g}%" for k in bells]
    _draw(ax, [[bell] for bell in bells.values()], labels, distances)
    _style.name_axes(ax, mixture, pair)
    return ax


def _pair(model: Any, columns: Columns) -> list[int]:
    width = _space.width_of(model)
    if width == 1:
        raise ValueError("ellipses need a model of two columns or more; plot.density draws one of one column")
    pair = column_numbers(_space.names_of(model), width, columns)
    if len(pair) != 2 or pair[0] == pair[1] or not all(0 <= column < width for column in pair):
        raise ValueError(f"columns must be two of the model's {width} column(s); got {columns!r}")
    return pair


def _distances(radii: ArrayLike) -> FloatArray:
    distances = as_numbers(radii, "radii").ravel()
    if not np.all(np.isfinite(distances) & (distances > 0)):
        raise ValueError(f"radii must be finite numbers above 0; got {radii!r}")
    return distances


def _bells(density: Any, pair: list[int]) -> dict[int, Bell]:
    """By the number of the component."""
    block = np.ix_(pair, pair)
    if isinstance(density, BayesianGaussian):
        density = density.map_
    if isinstance(density, Gaussian):
        return {0: (density.mean_[pair], density.covariance_[block])}
    if not isinstance(density, GaussianMixtureBase):
        raise ValueError(f"ellipses draws Gaussians and their mixtures; got {type(density).__name__}")
    means, covariances = density.means_, density.covariances_
    structure = _core.mixture.storage_of(density.covariance_type_)
    bells = {}
    for k in np.flatnonzero(_is_used(density)).tolist():
        own = covariances if structure == "tied" else covariances[k]
        matrix = own[block] if own.ndim == 2 else np.diag(np.broadcast_to(own, means[k].shape)[pair])
        bells[k] = means[k, pair], matrix
    return bells


def _is_used(mixture: Any) -> Any:
    if isinstance(mixture, BayesianGaussianMixture):
        # The prior leaves every component some weight, so this counts the rows that it holds.
        return mixture.mean_precision_ - mixture.mean_precision_prior_ >= 0.5
    return mixture.weights_ > 0


def _root(covariance: FloatArray) -> FloatArray:
    """Cholesky's factor, which unlike eigenvectors is exact in any units, allowing a variance of zero."""
    (xx, xy), (_, yy) = covariance
    lean = xy / np.sqrt(xx) if xx > 0 else 0.0
    return np.array([[np.sqrt(xx), lean], [0, np.sqrt(max(yy - lean**2, 0))]])


def _draw(
    ax: Axes,
    groups: list[list[Bell]],
    labels: Sequence[object],
    distances: FloatArray,
    is_named: bool = False,
) -> None:
    palette = colours(len(groups))
    for bells, label, colour in zip(groups, labels, palette, strict=True):
        for mean, covariance in bells:
            for distance in distances:
                outline = mean + distance * _CIRCLE @ _root(covariance)
                ax.add_patch(
                    Polygon(outline, facecolor=to_rgba(colour, 0.1), edgecolor=colour, gid="ellipse")
                )
            ax.plot(*mean, marker="+", markersize=8, color=_style.ink(), zorder=3, gid="mean")
            if is_named:
                _style.name_in_place(ax, mean, label, colour)
    ax.autoscale_view()
    if len(groups) > 1:
        add_legend(ax, _style.dots_for(labels, palette))
