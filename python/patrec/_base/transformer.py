"""The base of estimators that map rows to new columns."""

from __future__ import annotations

import copy
import importlib
import sys
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import FloatArray, Rows, as_matrix
from .._data.names import column_order
from .._data.table import read_numeric
from .estimator import Estimator
from .fitted import M

U = TypeVar("U", bound="_core.Unlabelled")
N = TypeVar("N", bound="_core.Invertible")

_CONTAINERS = ("default", "pandas", "polars")


class Transformer(Estimator[M]):
    """Names its outputs after their columns or its class, and gives them as an array or a frame."""

    def _transform(self, X: Rows) -> FloatArray:
        raise NotImplementedError

    def _n_outputs(self) -> int:
        raise NotImplementedError

    def _works_by_column(self) -> bool:
        """Whether each output is a function of its own column."""
        return False

    def _keeps_names(self) -> bool:
        return self._works_by_column()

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
        """The names of the output columns. `input_features` must be those of the fit, if it had any."""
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
        if self._keeps_names():
            own = self._fitted.reader.names or [f"x{j}" for j in range(n_outputs)]
            return np.array(own if input_features is None else input_features, dtype=object)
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


class UnlabelledTransformer(Transformer[U]):
    """A transformer that needs no labels."""

    def fit(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learns the map from X; `y` is ignored. A weight counts as that many rows."""
        features = self._read_training(X)
        model = self._start(features)
        with self._fitting():
            model.fit(features.weighted(sample_weight))
        return self._finish(model, features)

    def fit_transform(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Any:
        """Fits to X, and transforms it."""
        with self._turn():
            return self.fit(X, sample_weight=sample_weight).transform(X)

    def _transform(self, X: Rows) -> FloatArray:
        fitted = self._fitted
        return self._applied(fitted, fitted.model.transform, X)


class InvertibleTransformer(UnlabelledTransformer[N]):
    """A transformer whose outputs can be mapped back."""

    def inverse_transform(self, X: Rows) -> FloatArray:
        """The rows that these transformed ones came from, less what the map dropped."""
        one_fit, features = copy.copy(self), read_numeric(X)
        data, names = features.data, one_fit.get_feature_names_out().tolist() if features.names else []
        if features.names and features.names != names and set(features.names) == set(names):
            data = as_matrix(data)[:, column_order(features.names, names)]
        with self._running():
            return one_fit._model.inverse_transform(data)
