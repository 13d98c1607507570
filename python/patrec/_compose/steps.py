"""The plain steps of a pipeline."""

from __future__ import annotations

from typing import Any, ClassVar

from .. import _core
from .._base.options import with_options
from .._base.transformer import InvertibleTransformer, UnlabelledTransformer
from .._data.inputs import FloatArray


@with_options
class Standardizer(InvertibleTransformer[_core.Standardizer]):
    """Gives each column mean zero and variance one. A constant column becomes zero, and gaps stay gaps.

    Parameters
    ----------
    with_mean, with_std : bool
        Whether to subtract the mean, and whether to divide by the standard deviation.
    n_jobs : int, optional

    Examples
    --------
    >>> from patrec import Standardizer
    >>> Standardizer().fit_transform([[0, 5], [10, 5]]).tolist()
    [[-1.0, 0.0], [1.0, 0.0]]
    """

    _kind = "standardizer"
    _accepts: ClassVar[dict[str, bool]] = {"allow_nan": True}

    with_mean: bool = True
    with_std: bool = True

    def _works_by_column(self) -> bool:
        return True

    def _n_outputs(self) -> int:
        return self.n_features_in_

    @property
    def mean_(self) -> FloatArray:
        """What is subtracted from each column."""
        return self._model.mean

    @property
    def scale_(self) -> FloatArray:
        """What each column is then divided by."""
        return self._model.scale


@with_options
class Normalizer(UnlabelledTransformer[_core.Normalizer]):
    """Scales each row to length one, as embeddings often need. A row of zeros stays as it is.

    Parameters
    ----------
    norm : {"l2", "l1", "max"}
    n_jobs : int, optional

    Examples
    --------
    >>> from patrec import Normalizer
    >>> Normalizer().fit_transform([[3, 4]]).tolist()
    [[0.6, 0.8]]
    """

    _kind = "normalizer"

    norm: str = "l2"

    def _keeps_names(self) -> bool:
        return True

    def _n_outputs(self) -> int:
        return self.n_features_in_


@with_options
class AffineMap(UnlabelledTransformer[_core.AffineMap]):
    """``((X - centre) / scale) @ matrix.T + offset``, with numbers that are given and not learned.

    scikit-learn's scalers and projections become this in `Pipeline.from_sklearn`.

    Parameters
    ----------
    centre, scale : array of shape (n_features,), optional
    matrix : array of shape (n_outputs, n_features), optional
        Without it, gaps stay gaps.
    offset : array of shape (n_outputs,), optional
    n_jobs : int, optional

    Examples
    --------
    >>> from patrec import AffineMap
    >>> AffineMap(centre=[1, 1], matrix=[[1, -1]]).fit_transform([[5, 2]]).tolist()
    [[3.0]]
    """

    _kind = "affine_map"

    centre: Any = None
    scale: Any = None
    matrix: Any = None
    offset: Any = None

    def _works_by_column(self) -> bool:
        return self.matrix is None

    def _input_tags(self) -> dict[str, bool]:
        return {"allow_nan": self.matrix is None}

    def _n_outputs(self) -> int:
        return self._model.n_outputs
