"""The distribution function and quantiles of a density over one column."""

from __future__ import annotations

from typing import Any

from numpy.typing import ArrayLike

from .._data.inputs import Rows, as_matrix, as_numbers
from .._data.table import has_named_columns
from .density import D, Density


class ColumnLaw(Density[D]):
    """A density that has `cdf` and `quantile` if it has one column."""

    def cdf(self, x: Rows) -> Any:
        """The probability of x or less, for a number, a list of numbers or a table of one column.

        It keeps its relative precision in the lower tail. NaN gives NaN.
        """
        fitted = self._fitted
        values = as_matrix(fitted.reader.read(x).data) if has_named_columns(x) else as_numbers(x, "x")
        if values.ndim > 1 and values.shape[1:] != (fitted.reader.count,):
            raise ValueError(f"x must be numbers, or a table of one column; got shape {values.shape}")
        with self._running():
            return fitted.model.cdf(values.ravel()).reshape(values.shape[:1])[()]

    def quantile(self, q: ArrayLike) -> Any:
        """The inverse of `cdf`, in the shape of q. 0 and 1 give the ends of the support."""
        probabilities = as_numbers(q, "q")
        with self._running():
            return self._model.quantile(probabilities.ravel()).reshape(probabilities.shape)[()]
