"""The maximum-entropy density."""

from __future__ import annotations

from collections.abc import Callable, Sequence, Set
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.density import Sampling
from .._base.options import with_options
from .._data.bounds import read_bounds
from .._data.inputs import FloatArray
from .._data.labelled import (
    Matcher,
    by_entry_or_for_all,
)

Feature: TypeAlias = Callable[[FloatArray], ArrayLike]


@dataclass(frozen=True)
class FeatureFunctions:
    """What the core calls to evaluate the user's features. Pickles name it, so it must stay here."""

    functions: tuple[Feature, ...]

    def __len__(self) -> int:
        return len(self.functions)

    def __call__(self, x: FloatArray) -> FloatArray:
        values = np.empty((len(self), len(x)))
        for number, function in enumerate(self.functions):
            # The core probes the far tails, where overflow is expected, and itself reports NaN.
            with np.errstate(all="ignore"):
                try:
                    result = np.asarray(function(x.copy()))
                except TypeError as error:
                    error.add_note(f"features[{number}] is given an array of x: use np.log, not math.log")
                    raise
            if result.shape != x.shape:
                raise ValueError(
                    f"features[{number}] must return one value for each of an array of x; "
                    f"got shape {result.shape} for {x.shape}"
                )
            values[number] = result
        return values


def _native_features(features: Any) -> _core.maxent.Features | None:
    if features is None:
        return None
    functions = tuple(features) if np.iterable(features) else (features,)
    if not all(map(callable, functions)):
        raise ValueError(f"features must be functions of an array, such as [np.log]; got {features!r}")
    return _core.maxent.Features(FeatureFunctions(functions))


@with_options
class MaxEntropy(Sampling[_core.maxent.MaxEntropy]):
    """The density of greatest entropy with the data's moments, or its means of some functions.

    It is a density of one column. Over several it is the product of one for each.

    Parameters
    ----------
    moments : int
        How many of E x, E x^2, ... are matched, up to 16. Not used with `features`.
    bounds : pair or sequence of pairs, optional
        The domain ``(low, high)``, with None for an open side. By default the whole line.
    features : sequence of functions, optional
        Each maps an array of x to an array of the same length. A model that has them pickles if they
        do, but cannot go in a model file.
    support : array, optional
        Instead of `bounds`, the finite set of values that x can take.
    n_jobs : int, optional
        The number of threads; by default what OpenMP allows.

    Examples
    --------
    A mean on the half line gives the exponential density.

    >>> from patrec import MaxEntropy
    >>> density = MaxEntropy(moments=1, bounds=(0, None)).fit([[1], [2], [9]])
    >>> density.coefficients_.round(4).tolist()
    [[-1.3863, -0.25]]
    """

    _kind = "max_entropy"

    moments: int = 2
    bounds: Any = None
    features: Sequence[Feature] | Feature | None = None
    _: KW_ONLY
    support: ArrayLike | Set[float] | None = None

    @classmethod
    def from_moments(
        cls,
        moments: ArrayLike,
        bounds: Any = None,
        features: Sequence[Feature] | Feature | None = None,
        *,
        support: ArrayLike | Set[float] | None = None,
    ) -> Self:
        """The density of one column with the raw moments E x, E x^2, ..., or these means of `features`."""
        density = cls(bounds=bounds, features=features, support=support)
        means = np.atleast_1d(moments)
        model = _core.maxent.MaxEntropy.from_moments({"moments": means, "options": density._options()})
        density.moments = model.options()["moments"]
        return density._adopt(model)

    def _by_column(self) -> dict[str, Matcher]:
        return {"bounds": by_entry_or_for_all}

    def _options(self) -> dict[str, Any]:
        if np.ndim(self.moments) > 0:
            raise ValueError("moments is how many to match; MaxEntropy.from_moments takes their values")
        return super()._options() | {
            "bounds": read_bounds(self.bounds),
            "support": sorted(self.support) if isinstance(self.support, Set) else self.support,
            "features": _native_features(self.features),
        }

    @classmethod
    def _parameters_of(cls, model: _core.maxent.MaxEntropy) -> dict[str, Any]:
        parameters = super()._parameters_of(model)
        features = parameters["features"]
        return parameters | {"features": None if features is None else features.wrapper.functions}

    @property
    def entropy_(self) -> float:
        """The entropy in nats."""
        return self._model.entropy

    @property
    def moments_(self) -> FloatArray:
        """The means that are matched, a row for each column."""
        return self._model.moments

    @property
    def coefficients_(self) -> FloatArray:
        """c in log p(x) = c[0] + c[1] f_1(x) + ..., a row for each column."""
        return self._model.coefficients
