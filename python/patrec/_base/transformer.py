"""The base of estimators that map rows to new columns."""

from __future__ import annotations

import copy
import importlib
import sys
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._data.inputs import FloatArray, Rows
from .estimator import Estimator
from .fitted import M

_CONTAINERS = ("default", "pandas", "polars")


class Transformer(Estimator[M]):
    """Names its outputs after its class, and gives them as an array or a frame."""

    def _transform(self, X: Rows) -> FloatArray:
        raise NotImplementedError

    def _n_outputs(self) -> int:
        raise NotImplementedError

    def transform(self, X: Rows) -> Any:
        """The transformed rows: an array, or the frame that `set_output` asked for."""
        container = self._container()
        if container == "default":
            return self._transform(X)
        frame_type, one_fit = importlib.import_module(container).DataFrame, copy.copy(self)
        values, names = one_fit._transform(X), one_fit.get_feature_names_out().tolist()
        if container == "polars":
            return frame_type(values, schema=names, orient="row")
        return frame_type(values, columns=names, index=X.index if hasattr(X, "iloc") else None, copy=False)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The names of the output columns. `input_features` is only checked against those of the fit."""
        n_outputs = self._n_outputs()
        if input_features is not None:
            given = np.asarray(input_features, dtype=object)
            if not np.array_equal(given, getattr(self, "feature_names_in_", given)):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(given) != self.n_features_in_:
                raise ValueError(
                    f"input_features should have length equal to number of features ({self.n_features_in_}), "
                    f"got {len(given)}"
                )
        return np.array([f"{type(self).__name__.lower()}{j}" for j in range(n_outputs)], dtype=object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Makes `transform` give a "pandas" or "polars" frame, or by "default" an array."""
        if transform is not None:
            if transform not in _CONTAINERS:
                raise ValueError(f"transform must be one of {_CONTAINERS}; got {transform!r}")
            # Under this name, scikit-learn's clone carries the choice over.
            self._sklearn_output_config = {"transform": transform}
        return self

    def _container(self) -> str:
        if hasattr(self, "_sklearn_output_config"):
            return self._sklearn_output_config["transform"]
        sklearn = sys.modules.get("sklearn")
        return str(sklearn.get_config()["transform_output"]) if sklearn else "default"
