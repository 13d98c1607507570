"""The base of every density, and the adapter for densities that are not patrec's."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data.inputs import FloatArray, Rows, Seed, seed_from, weighted_mean
from .._data.reader import RowReader, in_fitted_order
from .estimator import Estimator

D = TypeVar("D", bound=_core.Density)


class Density(Estimator[D]):
    """A density over rows. Any of them serves in a `BayesClassifier`."""

    _estimator_type = "density_estimator"

    def _declared_reader(self) -> RowReader | None:
        """The reader of a density that declares its columns and categories, and so learns none from rows."""
        return None

    def fit(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fits the density to the rows of X; `y` is ignored. A weight counts as that many rows."""
        features = self._read_training(X, sample_weight)
        model = self._start(features)
        with self._fitting():
            model.fit(features.weighted(sample_weight))
        return self._finish(model, features)

    def score_samples(self, X: Rows) -> FloatArray:
        """The log density of each row."""
        fitted = self._fitted
        return self._applied(fitted, fitted.model.score_samples, X)

    def score(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """The mean log density of the rows."""
        return weighted_mean(self.score_samples(X), sample_weight)


class Sampling(Density[D]):
    """A density that rows can be drawn from."""

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> Any:
        """Draws `n_samples` rows: numbers, or an object array if a column was fitted on values."""
        fitted = self._fitted
        with self._running():
            return fitted.reader.decode(fitted.model.sample(sample_count(n_samples), seed_from(random_state)))


class IncrementalDensity(Density[D]):
    """A density that can be fitted batch by batch."""

    def partial_fit(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Adds rows to those that were fitted before."""
        with self._turn():
            model, features = self._continue(X, sample_weight)
            with self._fitting():
                model.partial_fit(features.weighted(sample_weight))
            return self._finish(model, features)


def sample_count(n_samples: Any) -> int:
    if not isinstance(n_samples, int | np.integer) or not 0 <= n_samples < 2**63:
        raise ValueError(f"n_samples must be a non-negative integer; got {n_samples!r}")
    return int(n_samples)


@dataclass(frozen=True)
class ForeignDensity:
    """What the core calls to use any object that has `fit` and `score_samples`."""

    density: Any
    #: False inside a product of densities, which then keeps rows with gaps from it.
    takes_gaps: bool = True

    @property
    def name(self) -> str:
        return f"{type(self.density).__module__}.{type(self.density).__qualname__}"

    def fitted(self, X: FloatArray, weights: FloatArray) -> ForeignDensity:
        density = copy.deepcopy(self.density)
        if weights.size == 0:
            density.fit(X)
        elif "sample_weight" in inspect.signature(density.fit).parameters:
            density.fit(X, sample_weight=weights)
        elif np.all(weights % 1 == 0):
            density.fit(np.repeat(X, weights.astype(np.intp), axis=0))
        else:
            raise ValueError(f"{self.name}.fit takes no sample_weight, so weights must be whole numbers")
        return ForeignDensity(density, self.takes_gaps)

    def score_samples(self, X: FloatArray) -> FloatArray:
        with in_fitted_order():
            scores = np.asarray(self.density.score_samples(X), dtype=np.float64)
        if np.isnan(scores).any():
            raise ValueError(f"{self.name}.score_samples returned NaN; a log density is a number or -inf")
        return scores

    def n_parameters(self) -> Any:
        return getattr(self.density, "n_parameters_", None)

    def sample(self, n_samples: int, seed: int) -> Any:
        if not hasattr(self.density, "sample"):
            raise ValueError(f"{self.name} has no sample method")
        takes_seed = "random_state" in inspect.signature(self.density.sample).parameters
        drawn = self.density.sample(n_samples, **({"random_state": seed % 2**32} if takes_seed else {}))
        return drawn[0] if isinstance(drawn, tuple) else drawn


def _is_native(density: Any) -> bool:
    """Whether the core can stand in for this object: a user's subclass may have changed its behaviour."""
    return isinstance(density, Density) and all(
        getattr(type(density), method).__module__.startswith("patrec.") for method in ("fit", "score_samples")
    )


def _foreign(
    density: Any, methods: tuple[str, ...], n_features: int, takes_gaps: bool = True
) -> _core.Density:
    if isinstance(density, type) or not all(callable(getattr(density, method, None)) for method in methods):
        raise ValueError(
            f"a density must be an object with {' and '.join(methods)}, such as Gaussian(); got {density!r}"
        )
    return _core.PythonDensity(ForeignDensity(density, takes_gaps), n_features)


def native_prototype(density: Any) -> _core.Density:
    """An unfitted native density for one of patrec's, or for a user's own."""
    if _is_native(density):
        model: _core.Density = density._build()
        return model
    return _foreign(density, ("fit", "score_samples"), 0)


def native_factor(density: Any) -> _core.Density:
    """As `native_prototype`, for a factor of a product: a user's own density is never shown a gap."""
    if _is_native(density):
        return native_prototype(density)
    return _foreign(density, ("fit", "score_samples"), 0, takes_gaps=False)


def native_fitted(density: Any, n_features: int) -> _core.Density:
    """The native form of a fitted density; `n_features` is for one that is not patrec's."""
    if _is_native(density):
        model: _core.Density = density._model
        return model
    return _foreign(copy.deepcopy(density), ("score_samples",), n_features)


def refuse_pipelines(part: Any) -> None:
    """Each class would get a transform of its own, and then its density would be in units of its own."""
    if len(getattr(part, "steps", ())) > 1:
        raise ValueError(
            "a pipeline cannot be a class density, as each class would be transformed differently; put its "
            "steps before the classifier: make_pipeline(StandardScaler(), BayesClassifier(Gaussian()))"
        )
    if hasattr(part, "get_params") and not isinstance(part, type):
        part = part.get_params(deep=False)
    inner = part.values() if isinstance(part, Mapping) else part if isinstance(part, list | tuple) else ()
    for one in inner:
        refuse_pipelines(one)


def accepted_by_all(densities: list[Any]) -> dict[str, bool]:
    """The input tags of a model that is made of these densities."""
    tags = [density._input_tags() if isinstance(density, Density) else {} for density in densities]
    combined = {name: all(own.get(name, False) for own in tags) for own in tags for name in own}
    return combined | {
        name: True for own in tags for name in ("positive_only", "categorical") if own.get(name)
    }
