"""Normal scores."""

from __future__ import annotations

from typing import ClassVar

from .. import _core
from .._base.options import with_options
from .._base.transformer import InvertibleTransformer
from .._data.inputs import FloatArray, Rows
from .._data.reader import in_fitted_order


@with_options
class RankTransformer(InvertibleTransformer[_core.RankTransformer]):
    """Replaces each value by its normal score: the normal quantile of its mid-rank among the training rows.

    Values beyond those get the score of the nearest, and gaps stay gaps.

    Parameters
    ----------
    n_quantiles : int
        The most values of a column that are kept. Scores between them are interpolated.
    n_jobs : int, optional

    Examples
    --------
    >>> from patrec import RankTransformer
    >>> RankTransformer().fit_transform([[1], [10], [1000]]).ravel().round(2)
    array([-0.97,  0.  ,  0.97])
    """

    _kind = "rank_transformer"
    _accepts: ClassVar[dict[str, bool]] = {"allow_nan": True}

    n_quantiles: int = 256

    def inverse_transform(self, X: Rows) -> FloatArray:
        """The values that have these scores."""
        fitted = self._fitted
        with in_fitted_order():
            return self._applied(fitted, fitted.model.inverse_transform, X)

    def _n_outputs(self) -> int:
        return self.n_features_in_

    def _works_by_column(self) -> bool:
        return True
