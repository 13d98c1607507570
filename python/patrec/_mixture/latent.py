"""What mixtures of any density share with hidden Markov models."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from typing import Any, Self, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.density import (
    Density,
    accepted_by_all,
    native_fitted,
    native_prototype,
    refuse_pipelines,
    sample_count,
)
from .._base.estimator import matched, wrap
from .._base.options import with_options
from .._base.tabular import Tabular, roles_of
from .._data.inputs import Features, FloatArray, Rows, Seed, seed_from
from .._data.names import Names
from .._data.reader import columns_of
from .._data.roles import Role

L = TypeVar("L", bound=_core.latent.LatentDensity)


@with_options
class LatentDensity(Tabular[L], Density[L]):
    """A density in which a hidden member, a copy of `density`, makes each row."""

    density: Any
    _: KW_ONLY
    tol: float | None = None
    max_iter: int = 1000
    n_init: int = 9
    random_state: Seed = None
    warm_start: bool = False

    def _options(self) -> dict[str, Any]:
        refuse_pipelines(self.density)
        return super()._options() | {"density": native_prototype(self.density)}

    def _densities(self) -> list[Any]:
        return [self.density]

    def _roles(self, names: Names, n_columns: int) -> list[Role]:
        return roles_of(self.density, names, n_columns)

    def _matched(self, columns: Features) -> Self:
        return self._with(density=matched(self.density, columns))

    def _input_tags(self) -> dict[str, bool]:
        return accepted_by_all([self.density])

    def _is_warm(self) -> bool:
        return bool(self.warm_start) and self.__sklearn_is_fitted__()

    def _read_training(self, X: Rows, sample_weight: ArrayLike | None = None) -> Features:
        return self._fitted.reader.read(X) if self._is_warm() else super()._read_training(X, sample_weight)

    def _start(self, features: Features) -> L:
        if not self._is_warm():
            return super()._start(features)
        model = self._model
        return cast(
            L, _core.restore(model.state() | {"options": self._matched(columns_of(model))._options()})
        )

    @classmethod
    def _parameters_of(cls, model: L) -> dict[str, Any]:
        parameters = super()._parameters_of(model)
        return parameters | {"density": wrap(_core.restore(parameters["density"]))}

    @classmethod
    def _made_of(
        cls,
        make: Callable[[dict[str, Any]], L],
        densities: Sequence[Any],
        n_features: int | None,
        **given: ArrayLike,
    ) -> Self:
        refuse_pipelines(densities)
        width = n_features or max((getattr(one, "n_features_in_", 0) for one in densities), default=0)
        natives = [native_fitted(one, width) for one in densities]
        if natives and not width:
            raise ValueError("no density has n_features_in_, so from_parameters needs n_features")
        has_text_names = any(hasattr(one, "feature_names_in_") for one in densities)
        return cls._from_native(make(given | {"densities": natives}), has_text_names)

    def _members(self) -> list[Any]:
        fitted = self._fitted
        return [wrap(member, fitted) for member in fitted.model.members()]

    @property
    def weights_(self) -> FloatArray:
        """The share of the rows that each component or state has."""
        return self._model.weights

    @property
    def converged_(self) -> bool:
        """Whether EM stopped before `max_iter` made it."""
        return self._model.converged

    @property
    def log_likelihood_history_(self) -> FloatArray:
        """The mean log-likelihood of the training rows before each step."""
        return self._model.log_likelihood_history

    @property
    def n_iter_(self) -> int:
        """The number of steps on all the rows."""
        return len(self._model.log_likelihood_history)

    @property
    def n_parameters_(self) -> int | None:
        """The number of parameters, as BIC counts them; None if the density does not count its own."""
        return self._model.n_parameters()

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> tuple[Any, NDArray[np.int64]]:
        """Draws rows, and gives the component or state of each. The seed defaults to the estimator's own."""
        fitted = self._fitted
        seed = seed_from(self.random_state if random_state is None else random_state)
        with self._running():
            rows, members = fitted.model.sample_with_members(sample_count(n_samples), seed)
        return fitted.reader.decode(rows), members
