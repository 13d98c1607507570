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

    It has the form ``log p(x) = c_0 + c_1 f_1(x) + ... + c_m f_m(x)``, and `fit` gives the most likely
    density of that form. With no moments, on an interval, that is the uniform law. It is a density of one
    column; over several it is the product of one for each. In C++ it is in ``patrec/max_entropy.hpp``.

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
        The number of threads; by default the cores that the process may use.

    Notes
    -----
    With a `support`, scores are log probabilities. A constant column is ignored if its moments leave no room
    for a density, and one that is constant in a single class is spread over a thousandth of its range each
    way.

    Two errors say that there is no answer:

    - No density has the moments. The error names the first that is impossible given those before it. Data
      with no more than m / 2 distinct values is such a case; give a `support`. Close to it, as with many
      moments of a few narrow clusters, float64 may be too coarse, and the error asks for fewer.
    - None has the greatest entropy, since a vanishing mass can move ever outwards: for an odd number of
      moments on the line, for a deviation above the mean with two moments on a half line, and for a symmetric
      law with a kurtosis above 3. Give finite bounds. Close to it, as for a sample with such a kurtosis and
      little skew, the answer has a tiny bump far out in one tail.

    Newton's method minimises the convex dual. Powers are taken of the standardised column, so an offset costs
    no precision in the scores, though `coefficients_` is in x itself and may cancel. Gauss-Legendre panels
    are split until no integral changes by 1e-12, and extended until the tails hold less than that. Means are
    matched to rounding, or at worst to 1e-7 of a feature's mean deviation.

    Powers are followed out to 2^18 deviations, and features to 2^192. Features may have kinks and jumps, and
    poles at the bounds; mass within 1e-300 of a pole is not seen. A spike much narrower than the data's
    deviation can be missed. Sampling inverts the distribution function on 512 cells of each panel.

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
