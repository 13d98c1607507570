"""Reads every part with the same classes and categories."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._base.estimator import Estimator
from .._data.columns import extended
from .._data.inputs import Data, Features, read_weights
from .._data.labels import Encoded, encode, read_labels, refuse_measurements
from .._decision.classifier import Classifier
from ._parts import Part, Parts, is_dask_frame, no_rows_of


@dataclass(frozen=True)
class Reader:
    estimator: Estimator[Any]
    #: The columns and their categories, without rows.
    columns: Features
    classes: NDArray[Any] | None
    #: Set to read one class alone: the rows of the others get weight zero.
    only_class: int | None = None

    @classmethod
    def survey(cls, estimator: Estimator[Any], X: Any, parts: Parts) -> Reader:
        if estimator._learns_categories() and (is_dask_frame(X) or X.dtype.kind in "OUS"):
            columns = parts.reduce(partial(_columns_of, estimator), _with_all_categories)
        else:
            columns = estimator._read_training(no_rows_of(X))
        classes = None
        if isinstance(estimator, Classifier):
            classes = parts.reduce(_classes_of, _all_classes, reads_rows=False)
        if columns is None or (isinstance(estimator, Classifier) and classes is None):
            raise ValueError("X has no rows; at least 1 sample is required")
        return cls(estimator, columns, classes)

    def labels(self, part: Part) -> Encoded:
        return read_labels(part.y, type(self.estimator).__name__, self.classes)

    def weights(self, part: Part) -> Any:
        weights = None if part.weights is None else read_weights(part.weights, part.X.shape[0])
        if self.only_class is None:
            return weights
        return np.where(self.labels(part).codes == self.only_class, 1.0 if weights is None else weights, 0.0)

    def rows(self, part: Part) -> Data:
        return self.estimator._read_part(part.X, self.columns).weighted(self.weights(part))


def _columns_of(estimator: Estimator[Any], part: Part) -> Features:
    return replace(estimator._read_training(part.X, part.weights), data=None)


def _with_all_categories(first: Features, second: Features) -> Features:
    if first.categories is None or second.categories is None:
        return replace(first, categories=first.categories or second.categories)
    pairs = zip(first.categories, second.categories, strict=True)
    return replace(first, categories=[extended(known, more.values()) for known, more in pairs])


def _classes_of(part: Part) -> NDArray[Any]:
    return _distinct(part.y)


def _all_classes(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    return _distinct(np.concatenate([first, second]))


def _distinct(labels: Any) -> NDArray[Any]:
    classes = encode(labels, "y").classes
    # Without the row count: a small part may well hold each label once.
    refuse_measurements(classes)
    return classes
