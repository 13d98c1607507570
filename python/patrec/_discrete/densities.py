"""Mass functions that are fitted by counting."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.density import IncrementalDensity, Sampling
from .._base.options import with_options
from .._base.tabular import Tabular
from .._data.inputs import FloatArray
from .._data.labelled import Matcher, by_entry, columns_named_by

_Counted = _core.discrete.CountDensity
D = TypeVar("D", bound=_Counted)


def by_column(cells: FloatArray, n_categories: NDArray[np.int64]) -> list[FloatArray]:
    """Splits a last axis that has the categories of each column in turn."""
    return np.split(cells, np.cumsum(n_categories)[:-1], axis=-1)


@with_options
class _CountDensity(Sampling[D], IncrementalDensity[D]):
    alpha: ArrayLike = 1.0

    _adjustable = ("alpha",)

    def _by_column(self) -> dict[str, Matcher]:
        return {"alpha": by_entry}

    @classmethod
    def _from_entries(cls, make: Callable[[Any], D], entries: Any) -> Self:
        """From parameters with an entry for each column. If they are labelled, that names the columns."""
        columns = columns_named_by(entries)
        model = make(by_entry(entries, columns, "the parameters"))
        model.set_columns(columns.names)
        return cls._from_native(model, columns.has_text_names)


@with_options
class Categorical(Tabular[_core.discrete.Categorical], _CountDensity[_core.discrete.Categorical]):
    """Independent columns of categories. Gaps and unseen categories are integrated out.

    A plain numeric array holds codes 0, 1, 2, ...; a frame, or an array of text, holds any values.

    Parameters
    ----------
    alpha : float or array of shape (n_features,)
        The pseudo-count of each category. In a classifier, all classes have the whole table's categories.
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
    _wants_categories = True
    _accepts: ClassVar = {"allow_nan": True, "categorical": True, "positive_only": True, "string": True}

    _: KW_ONLY
    min_categories: ArrayLike | None = None

    @classmethod
    def from_parameters(cls, probabilities: Sequence[ArrayLike]) -> Self:
        """The density with these probabilities of the codes of each column."""
        return cls._from_native(_core.discrete.Categorical.from_parameters(list(probabilities)))

    def _by_column(self) -> dict[str, Matcher]:
        return super()._by_column() | {"min_categories": by_entry}

    @property
    def categories_(self) -> list[NDArray[Any]]:
        """The categories of each column, in the order of `probabilities_`."""
        fitted = self._fitted
        pairs = zip(fitted.reader.categories(), fitted.model.n_categories, strict=True)
        return [np.arange(size) if values is None else values for values, size in pairs]

    @property
    def probabilities_(self) -> list[FloatArray]:
        """The probabilities of each column's categories."""
        model = self._model
        return by_column(model.parameters, model.n_categories)


@with_options
class Bernoulli(_CountDensity[_Counted]):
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

    _: KW_ONLY
    binarize: float | None = None

    @classmethod
    def from_parameters(cls, probabilities: ArrayLike) -> Self:
        """The density with this probability of a one in each column."""
        return cls._from_entries(_core.discrete.Bernoulli.from_parameters, probabilities)

    def _input_tags(self) -> dict[str, bool]:
        return {"allow_nan": True, "sparse": True, "positive_only": self.binarize is None}

    @property
    def probabilities_(self) -> FloatArray:
        """Each column's probability of a one."""
        return self._model.parameters


@with_options
class Multinomial(_CountDensity[_Counted]):
    """The counts of a row, dense or sparse, given their total. Samples have the mean training total.

    It takes no gaps. Its log density includes the multinomial coefficient, which `MultinomialNB`, like
    scikit-learn's, leaves out. Posteriors are the same.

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

    @classmethod
    def from_parameters(cls, probabilities: ArrayLike, n_trials: int = 1) -> Self:
        """The density with this share of the events in each column. Its samples have `n_trials` events."""
        make = _core.discrete.Multinomial.from_parameters
        return cls._from_entries(lambda shares: make(shares, n_trials), probabilities)

    @property
    def probabilities_(self) -> FloatArray:
        """Each column's share of the events."""
        return self._model.parameters


@with_options
class Poisson(_CountDensity[_Counted]):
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

    @classmethod
    def from_parameters(cls, rates: ArrayLike) -> Self:
        """The density with this mean count in each column."""
        return cls._from_entries(_core.discrete.Poisson.from_parameters, rates)

    @property
    def rates_(self) -> FloatArray:
        """Each column's mean count."""
        return self._model.parameters
