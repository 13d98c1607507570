"""The fitted steps of a scikit-learn pipeline, as patrec's."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._base.estimator import Estimator
from .._base.transformer import UnlabelledTransformer
from .._data.inputs import FloatArray
from .._decision.classifier import Classifier
from .steps import AffineMap, Normalizer


def _standard(step: Any) -> AffineMap:
    return AffineMap(step.mean_ if step.with_mean else None, step.scale_ if step.with_std else None)


def _min_max(step: Any) -> AffineMap:
    lowest = np.full(step.n_features_in_, float(step.feature_range[0]))
    return AffineMap(step.data_min_, 1 / step.scale_.astype(float), offset=lowest)


def _axes(step: Any) -> FloatArray:
    """Along an axis without variance the classifier has learned rounding errors, which nothing repeats."""
    squares = np.square(step.singular_values_, dtype=float)
    real = np.count_nonzero(squares > 8 * np.finfo(step.components_.dtype).eps * squares.max())
    if real < len(squares):
        raise ValueError(f"its last components are at the level of rounding; fit it with n_components={real}")
    return np.asarray(step.components_, dtype=float)


def _principal_axes(step: Any) -> AffineMap:
    axes = _axes(step)
    if step.whiten:
        axes = axes / np.sqrt(step.explained_variance_)[:, None]
    return AffineMap(step.mean_, matrix=axes)


#: By package and class. A subclass may do anything, and has no entry.
_CONVERTERS: dict[tuple[str, str], Callable[[Any], UnlabelledTransformer[Any]]] = {
    ("preprocessing", "StandardScaler"): _standard,
    ("preprocessing", "MinMaxScaler"): _min_max,
    ("preprocessing", "MaxAbsScaler"): lambda step: AffineMap(scale=step.scale_),
    ("preprocessing", "RobustScaler"): lambda step: AffineMap(step.center_, step.scale_),
    ("preprocessing", "Normalizer"): lambda step: Normalizer(step.norm),
    ("decomposition", "PCA"): _principal_axes,
    ("decomposition", "TruncatedSVD"): lambda step: AffineMap(matrix=_axes(step)),
}


def _is_sklearn(step: object, package: str, name: str) -> bool:
    return type(step) is getattr(sys.modules.get(f"sklearn.{package}"), name, None)


def is_sklearn_pipeline(model: object) -> bool:
    return _is_sklearn(model, "pipeline", "Pipeline")


def unfitted(estimator: Estimator[Any]) -> Estimator[Any]:
    twin = copy.copy(estimator)
    vars(twin).pop("_state", None)
    return twin


def _flattened(pipeline: Any) -> Iterator[tuple[str, Any]]:
    for name, step in pipeline.steps:
        if is_sklearn_pipeline(step):
            yield from _flattened(step)
        elif step is not None and not (isinstance(step, str) and step == "passthrough"):
            yield f"the step {name!r} ({type(step).__name__})", step


def _converted(label: str, step: Any) -> UnlabelledTransformer[Any]:
    if isinstance(step, Classifier) or _is_sklearn(
        step, "discriminant_analysis", "LinearDiscriminantAnalysis"
    ):
        raise ValueError(
            f"{label} has read the labels, so the classifier's held-out rows flatter it; fit a "
            "patrec.Pipeline with patrec's LinearDiscriminantAnalysis instead"
        )
    is_own = isinstance(step, UnlabelledTransformer) and type(step).__module__ == "patrec"
    convert = next((one for key, one in _CONVERTERS.items() if _is_sklearn(step, *key)), None)
    if not is_own and convert is None:
        known = ", ".join(name for _, name in _CONVERTERS)
        raise ValueError(f"patrec cannot reproduce {label}; it converts {known} and its own steps")
    if getattr(step, "clip", False):
        raise ValueError(f"patrec cannot reproduce {label} with clip=True")
    if not hasattr(step, "n_features_in_"):
        raise ValueError(f"{label} is not fitted yet; fit the pipeline first")
    if convert is None:
        return copy.copy(step)  # type: ignore[no-any-return]
    names, row = getattr(step, "feature_names_in_", None), np.zeros((1, step.n_features_in_))
    try:
        return convert(step).fit(row if names is None else dict(zip(names, row.T, strict=True)))
    except ValueError as error:
        raise ValueError(f"patrec cannot reproduce {label}: {error}") from None


def parts_of_sklearn(pipeline: Any) -> tuple[list[UnlabelledTransformer[Any]], Classifier[Any]]:
    """The fitted steps, and the classifier."""
    if not is_sklearn_pipeline(pipeline):
        raise TypeError(f"expected a fitted sklearn.pipeline.Pipeline; got a {type(pipeline).__name__}")
    *steps, (label, last) = list(_flattened(pipeline)) or [("no step", None)]
    if not isinstance(last, Classifier) or type(last).__module__ != "patrec":
        raise ValueError(f"the pipeline must end in one of patrec's classifiers, but ends in {label}")
    return [_converted(*step) for step in steps], copy.copy(last)
