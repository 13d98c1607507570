"""Mass functions that are fitted by counting."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.density import IncrementalDensity, Sampling
from .._data.inputs import FloatArray, Seed
from .._data.tabular import Names, Role, Tabular

_Counted = _core.discrete.CountDensity


def by_column(cells: FloatArray, n_categories: NDArray[np.int64]) -> list[FloatArray]:
    """Splits a last axis that has the categories of each column in turn."""
    return np.split(cells, np.cumsum(n_categories)[:-1], axis=-1)


class Categorical(
    Tabular[_core.discrete.Categorical],
    Sampling[_core.discrete.Categorical],
    IncrementalDensity[_core.discrete.Categorical],
):
    """Independent columns of categories. Gaps and unseen categories are integrated out.

    A plain numeric array holds codes 0, 1, 2, ...; a frame, or an array of text, holds any values.

    Parameters
    ----------
    alpha : float or array of shape (n_features,)
        The pseudo-count of each category.
    min_categories : int or array of shape (n_features,), optional
        Makes room for codes that the training rows lack.
    n_jobs : int, optional

    Examples
    --------
    >>> from patrec import Categorical
    >>> Categorical().fit([["red"], ["red"], ["blue"]]).probabilities_[0].round(2)
    array([0.4, 0.6])
    """

    _kind = "categorical"
    _accepts: ClassVar = {"allow_nan": True, "categorical": True, "positive_only": True, "string": True}

    def __init__(
        self, alpha: ArrayLike = 1.0, *, min_categories: ArrayLike | None = None, n_jobs: int | None = None
    ) -> None:
        self.alpha = alpha
        self.min_categories = min_categories
        self.n_jobs = n_jobs

    @classmethod
    def from_parameters(cls, probabilities: Sequence[ArrayLike]) -> Self:
        """The density with these probabilities of the codes of each column."""
        return cls._from_native(_core.discrete.Categorical.from_parameters(list(probabilities)))

    def _roles(self, names: Names, n_columns: int) -> list[Role]:
        return ["categories"] * n_columns

    @property
    def categories_(self) -> list[NDArray[Any]]:
        """The categories of each column, in the order of `probabilities_`."""
        pairs = zip(self._categories(), self._fitted.n_categories, strict=True)
        return [np.arange(size) if values is None else values for values, size in pairs]

    @property
    def probabilities_(self) -> list[FloatArray]:
        """The probabilities of each column's categories."""
        return by_column(self._fitted.parameters, self._fitted.n_categories)

    def sample(self, n_samples: int = 1, random_state: Seed = None) -> NDArray[Any]:
        """Draws `n_samples` rows: codes, or an object array of values if it was fitted on values."""
        return self._decode(super().sample(n_samples, random_state))


class Bernoulli(Sampling[_Counted], IncrementalDensity[_Counted]):
    """Independent columns of zeros and ones, dense or sparse. Gaps are integrated out.

    Parameters
    ----------
    alpha : float or array of shape (n_features,)
        The pseudo-count of zeros, and of ones.
    binarize : float, optional
        Values above this count as ones, and the others as zeros. Samples hold the least whole number above
        it for a one.
    n_jobs : int, optional

    Examples
    --------
    >>> from patrec import Bernoulli
    >>> Bernoulli().fit([[1, 0], [1, 1]]).probabilities_
    array([0.75, 0.5 ])
    """

    _kind = "bernoulli"

    def __init__(
        self, alpha: ArrayLike = 1.0, *, binarize: float | None = None, n_jobs: int | None = None
    ) -> None:
        self.alpha = alpha
        self.binarize = binarize
        self.n_jobs = n_jobs

    @classmethod
    def from_parameters(cls, probabilities: ArrayLike) -> Self:
        """The density with this probability of a one in each column."""
        return cls._from_native(_core.discrete.Bernoulli.from_parameters(probabilities))

    def _input_tags(self) -> dict[str, bool]:
        return {"allow_nan": True, "sparse": True, "positive_only": self.binarize is None}

    @property
    def probabilities_(self) -> FloatArray:
        """Each column's probability of a one."""
        return self._fitted.parameters


class Multinomial(Sampling[_Counted], IncrementalDensity[_Counted]):
    """The counts of a row, dense or sparse, given their total. Samples have the mean training total.

    Parameters
    ----------
    alpha : float or array of shape (n_features,)
        The pseudo-count of each column.
    n_jobs : int, optional

    Examples
    --------
    >>> from patrec import Multinomial
    >>> Multinomial().fit([[3, 0], [2, 1]]).probabilities_
    array([0.75, 0.25])
    """

    _kind = "multinomial"
    _accepts: ClassVar = {"sparse": True, "positive_only": True}

    def __init__(self, alpha: ArrayLike = 1.0, *, n_jobs: int | None = None) -> None:
        self.alpha = alpha
        self.n_jobs = n_jobs

    @classmethod
    def from_parameters(cls, probabilities: ArrayLike, n_trials: int = 1) -> Self:
        """The density with this share of the events in each column. Its samples have `n_trials` events."""
        return cls._from_native(_core.discrete.Multinomial.from_parameters(probabilities, n_trials))

    @property
    def probabilities_(self) -> FloatArray:
        """Each column's share of the events."""
        return self._fitted.parameters


class Poisson(Sampling[_Counted], IncrementalDensity[_Counted]):
    """Independent columns of counts, dense or sparse. Gaps are integrated out.

    Parameters
    ----------
    alpha : float or array of shape (n_features,)
        Added to each column's total, so that no rate is zero.
    n_jobs : int, optional

    Examples
    --------
    >>> from patrec import Poisson
    >>> Poisson(alpha=0).fit([[1], [4]]).rates_
    array([2.5])
    """

    _kind = "poisson"
    _accepts: ClassVar = {"allow_nan": True, "sparse": True, "positive_only": True}

    def __init__(self, alpha: ArrayLike = 1.0, *, n_jobs: int | None = None) -> None:
        self.alpha = alpha
        self.n_jobs = n_jobs

    @classmethod
    def from_parameters(cls, rates: ArrayLike) -> Self:
        """The density with this mean count in each column."""
        return cls._from_native(_core.discrete.Poisson.from_parameters(rates))

    @property
    def rates_(self) -> FloatArray:
        """Each column's mean count."""
        return self._fitted.parameters
