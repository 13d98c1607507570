"""The rows that a picture shows, the stretch of space that it covers, and where decisions change there."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._base.errors import not_fitted_type
from .._base.estimator import Estimator
from .._data.inputs import Features, FloatArray, Rows, as_matrix, as_numbers, is_sparse
from .._data.labelled import by_entry_or_for_all
from .._data.labels import as_column, read_labels
from .._data.names import column_order
from .._data.reader import in_fitted_order
from .._data.table import has_named_columns, read_numeric
from ._palette import colours
from ._style import ink

Codes = NDArray[np.intp]
#: Gives each row of an array the number of the region that it lies in.
Regions = Callable[[FloatArray], Codes]

#: The regions of the two kinds of rejection.
AMBIGUOUS, NOVEL = -1, -2
_MARGIN = 0.08
_MOST_STEPS = 2000


P = ParamSpec("P")
R = TypeVar("R")


def of_one_fit(draw: Callable[P, R]) -> Callable[P, R]:
    """A picture asks its model many times, about arrays that are in the order of its columns."""

    def held(value: Any) -> Any:
        return copy.copy(value) if isinstance(value, Estimator) else value

    @functools.wraps(draw)
    def drawn(*arguments: P.args, **keywords: P.kwargs) -> R:
        call: Callable[..., R] = draw
        with in_fitted_order():
            return call(*map(held, arguments), **{name: held(value) for name, value in keywords.items()})

    return drawn


def names_of(model: Any) -> list[str] | None:
    if isinstance(model, Estimator):
        return model._fitted.reader.names
    return list(model.feature_names_in_) if hasattr(model, "feature_names_in_") else None


def width_of(model: Any) -> int:
    if not hasattr(model, "n_features_in_"):
        raise not_fitted_type()(f"this {type(model).__name__} must be fitted before it can be drawn")
    return int(model.n_features_in_)


def require_width(model: Any, picture: str, *widths: int) -> None:
    if width_of(model) not in widths:
        raise ValueError(
            f"{picture} draws a model of {' or '.join(map(str, widths))} column(s), but this "
            f"{type(model).__name__} has {width_of(model)}; fit one to the columns that you want to see"
        )


def _takes_counts(model: Any) -> bool:
    return isinstance(model, Estimator) and model._input_tags().get("positive_only", False)


def require_continuous(model: Any, picture: str) -> None:
    parts = getattr(model, "densities_", [model])
    if _takes_counts(model) or any(getattr(part, "support", None) is not None for part in parts):
        raise ValueError(f"{picture} draws continuous densities, but this {type(model).__name__} is discrete")


def points_of(model: Any, X: Rows) -> FloatArray:
    """X as an array in the model's order of columns; empty for None."""
    if X is None:
        return np.empty((0, width_of(model)))
    if width_of(model) == 1 and not is_sparse(X) and not has_named_columns(X) and np.ndim(X) == 1:
        X = as_numbers(X, "X").reshape(-1, 1)
    features = read_numeric(X.toarray() if is_sparse(X) else X)
    points = np.asarray(as_matrix(features.data), dtype=np.float64)
    if order := column_order(features.names, names_of(model)):
        points = points[:, order]
    if points.shape[1] != width_of(model):
        raise ValueError(f"X has {points.shape[1]} columns, but the model has {width_of(model)}")
    return points


def class_numbers(classifier: Any, y: ArrayLike) -> Codes:
    return read_labels(y, "plot", np.asarray(classifier.classes_)).codes.astype(np.intp)


def row_colours(classifier: Any, points: FloatArray, y: ArrayLike | None) -> Any:
    """The colour of each row's class, or without labels one for all."""
    if y is None:
        return ink()
    if not hasattr(classifier, "classes_"):
        raise ValueError(f"y colours the rows by class, but a {type(classifier).__name__} has no classes")
    if (count := len(as_column(y, "y"))) != len(points):
        raise ValueError(f"X has {len(points)} rows, but y has {count} labels")
    return colours(len(classifier.classes_))[class_numbers(classifier, y)]


def limits_of(model: Any, points: FloatArray, limits: ArrayLike | None) -> FloatArray:
    """A row of (low, high) for each column: as given, or around the points, or around the model's draws."""
    if limits is not None:
        limits = by_entry_or_for_all(limits, Features(None, 0, points.shape[1], names_of(model)), "limits")
        given = np.atleast_2d(as_numbers(limits, "limits")).astype(np.float64)
        if given.shape != (points.shape[1], 2) or not (
            np.isfinite(given).all() and np.all(np.diff(given) > 0)
        ):
            raise ValueError(f"limits must be a finite (low, high) for each of {points.shape[1]} column(s)")
        return given
    shown = points[np.isfinite(points).all(axis=1)]
    if len(shown) == 0:
        shown = _bulk_of(model)
    low, high = shown.min(axis=0), shown.max(axis=0)
    margin = _MARGIN * np.where(high > low, high - low, np.maximum(np.abs(high), 1))
    stretch = np.column_stack(
        [np.maximum(low - margin, 0 if _takes_counts(model) else -np.inf), high + margin]
    )
    if getattr(model, "metric", None) == "haversine":
        stretch[0] = np.clip(stretch[0], -np.pi / 2, np.pi / 2)
    return stretch


def _bulk_of(model: Any) -> FloatArray:
    densities = [one for one in getattr(model, "densities_", [model]) if one is not None]
    if not all(hasattr(one, "sample") for one in densities):
        raise ValueError(f"give X or limits: a {type(model).__name__} does not say where its rows lie")
    draws = (one.sample(2000, random_state=0) for one in densities)
    return np.vstack(
        [np.quantile(d[0] if isinstance(d, tuple) else d, [0.002, 0.998], axis=0) for d in draws]
    )


def grid_over(limits: FloatArray, resolution: int) -> FloatArray:
    """Of shape (resolution, 1) on a line; on a plane (resolution, resolution, 2), with y varying slowest."""
    if not isinstance(resolution, int | np.integer) or not 2 <= resolution <= _MOST_STEPS:
        raise ValueError(f"resolution must be an integer from 2 to {_MOST_STEPS}; got {resolution!r}")
    return np.stack(np.meshgrid(*(np.linspace(low, high, resolution) for low, high in limits)), axis=-1)


def on_grid(function: Callable[[FloatArray], Any], grid: FloatArray) -> Any:
    return np.reshape(function(grid.reshape(-1, grid.shape[-1])), grid.shape[:-1])


def given_terms(classifier: Any, **rule: Any) -> dict[str, Any]:
    given = {name: value for name, value in rule.items() if value is not None}
    if given and not hasattr(classifier, "decide"):
        raise ValueError(
            f"{next(iter(given))} needs a classifier with decide; got {type(classifier).__name__}"
        )
    return given


def predicted_regions(classifier: Any) -> Regions:
    return lambda points: class_numbers(classifier, classifier.predict(points))


def decided_regions(classifier: Any, terms: dict[str, Any]) -> Regions:
    """The number of the class that is decided under the arguments of `decide`, or AMBIGUOUS or NOVEL."""

    def regions(points: FloatArray) -> Codes:
        decision = classifier.decide(points, **terms)
        accepted = class_numbers(classifier, decision.label)
        return np.select([decision.novel, decision.rejected], [NOVEL, AMBIGUOUS], accepted)

    return regions


def regions_under(classifier: Any, **rule: Any) -> Regions:
    """Those of `decide` if any of its terms is given, and otherwise those of `predict`."""
    terms = given_terms(classifier, **rule)
    return decided_regions(classifier, terms) if terms else predicted_regions(classifier)


def crossings(regions: Regions, inside: FloatArray, outside: FloatArray, halvings: int) -> FloatArray:
    """Where the way from each point of `inside` to its partner in `outside` leaves the first one's region."""
    if len(inside) == 0:
        return inside
    home = regions(inside)
    for _ in range(halvings):
        middle = (inside + outside) / 2
        is_home = (regions(middle) == home)[:, None]
        inside, outside = np.where(is_home, middle, inside), np.where(is_home, outside, middle)
    return (inside + outside) / 2
