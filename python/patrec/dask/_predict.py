from __future__ import annotations

import copy
from typing import Any

import numpy as np

from .._base.estimator import Estimator
from ._parts import is_dask_frame, no_rows_of, whole_rows


class _Apply:
    """One method of a snapshot of the estimator, so that a later fit cannot change a lazy result."""

    def __init__(self, estimator: Estimator[Any], method: str) -> None:
        self._estimator = copy.copy(estimator)
        self._estimator.n_jobs = estimator.n_jobs or 1
        self._method = method

    def __call__(self, block: Any) -> Any:
        result = np.asarray(getattr(self._estimator, self._method)(block))
        if not hasattr(block, "iloc"):
            return result
        import pandas as pd

        if result.ndim == 1:
            return pd.Series(result, index=block.index, name=self._method)
        names = getattr(self._estimator, "classes_", None) if self._method.endswith("proba") else None
        return pd.DataFrame(result, index=block.index, columns=names)


def predict(estimator: Estimator[Any], X: Any, method: str | None = None) -> Any:
    """Applies a fitted estimator to a Dask array or frame, lazily.

    Parameters
    ----------
    estimator : any fitted estimator
    X : Dask array or frame
    method : str, optional
        Such as ``"predict_proba"`` or ``"transform"``. By default ``"predict"``, or ``"score_samples"`` for
        a density that has none.

    Returns
    -------
    A Dask array for an array; for a frame, a Dask series or frame with the same index.
    """
    if method == "decide":
        raise ValueError(
            "decide gives several arrays; predict with method='predict_proba' and use patrec.decide"
        )
    X = whole_rows(X)
    apply = _Apply(estimator, method or ("predict" if hasattr(estimator, "predict") else "score_samples"))
    # This also raises at once if the estimator is not fitted or X has other columns.
    empty = apply(no_rows_of(X))
    if is_dask_frame(X):
        return X.map_partitions(apply, meta=empty)
    if empty.ndim == 1:
        return X.map_blocks(apply, drop_axis=1, meta=empty)
    return X.map_blocks(apply, chunks=(X.chunks[0], empty.shape[1:]), meta=empty)
