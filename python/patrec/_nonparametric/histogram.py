"""The histogram density."""

from __future__ import annotations

from dataclasses import KW_ONLY
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from .._base.density import Sampling
from .._base.options import with_options
from .._data.bounds import read_bounds
from .._data.inputs import FloatArray
from .._data.labelled import (
    Matcher,
    by_entry_or_for_all,
)

_MOST_BINS = 1_000_000


def _read_bins(bins: Any, has_bounds: bool) -> dict[str, Any]:
    """The native `bins` and `edges`. Where a sequence could be either, the number of columns decides."""
    if isinstance(bins, str) and bins in ("scott", "auto"):
        return {}
    if isinstance(bins, int | np.integer):
        return {"bins": [bins]}
    entries = list(bins) if np.iterable(bins) and not isinstance(bins, str) else []
    if len({np.iterable(entry) for entry in entries}) != 1:
        raise ValueError(
            "bins must be 'scott', a whole number, edges, a number for every column or edges for every "
            f"column; got {bins!r}"
        )
    if np.iterable(entries[0]):
        return {"edges": entries}
    are_counts = all(isinstance(entry, int | np.integer) and 1 <= entry <= _MOST_BINS for entry in entries)
    if not are_counts:
        return {"edges": [entries]}
    could_be_edges = not has_bounds and len(entries) > 1 and entries == sorted(set(entries))
    return {"bins": entries, "edges": [entries] if could_be_edges else None}


@with_options
class Histogram(Sampling[_core.parzen.Histogram]):
    """A density that is constant in each cell of a grid, and 0 outside it.

    Parameters
    ----------
    bins : "scott", int, or sequence
        A number of equal bins, ascending edges, a number for every column, or edges for every column.
        A flat sequence of integers with an entry for each column means numbers of bins. Scott's rule makes
        bins 3.49 s n^(-1/(d+2)) wide, with s and n as for `KernelDensity`. A column may have a million bins.
        A bin holds its lower edge, and the last its upper edge too. A training row outside is an error.
    bounds : pair or sequence of pairs, optional
        The ends ``(low, high)`` of equal bins, for all columns or for each. None is the data's end. A column
        whose range is a single value is ignored.
    alpha : float
        A weight added to every cell, so that empty cells keep some density.
    n_jobs : int, optional
        The number of threads; by default what OpenMP allows.

    Notes
    -----
    Only occupied cells are stored, so the grid may have any number of columns. In a classifier all classes
    share one grid, and n is always the total weight, so scale small weights to a mean of 1. One value outside
    the grid then leaves only the priors; wide `bounds` and a positive `alpha` prevent that.

    Examples
    --------
    >>> import numpy as np
    >>> from patrec import Histogram
    >>> density = Histogram(2).fit([[0], [1], [1.5], [4]])
    >>> np.exp(density.score_samples([[1], [3], [5]])).round(3).tolist()
    [0.375, 0.125, 0.0]
    """

    _kind = "histogram"

    bins: Any = "scott"
    _: KW_ONLY
    bounds: Any = None
    alpha: float = 0.0

    def _by_column(self) -> dict[str, Matcher]:
        return {"bins": by_entry_or_for_all, "bounds": by_entry_or_for_all}

    def _options(self) -> dict[str, Any]:
        return _read_bins(self.bins, self.bounds is not None) | {
            "bounds": read_bounds(self.bounds),
            "alpha": self.alpha,
        }

    @classmethod
    def _parameters_of(cls, model: _core.parzen.Histogram) -> dict[str, Any]:
        options = model.options()
        counts = [] if options["bins"] is None else options["bins"].tolist()
        bins = counts[0] if len(counts) == 1 else counts or options["edges"] or "scott"
        return super()._parameters_of(model) | {"bins": bins}

    @property
    def edges_(self) -> list[FloatArray]:
        """The edges of each column. Two equal ones mark a constant column, which is ignored."""
        return self._model.edges

    @property
    def cells_(self) -> NDArray[np.int32]:
        """The bin numbers of each occupied cell, in lexicographic order."""
        return self._model.cells

    @property
    def counts_(self) -> FloatArray:
        """The weight of the training rows in each of `cells_`."""
        return self._model.counts
