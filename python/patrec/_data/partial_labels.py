"""Labels that some rows lack."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .labels import Encoded, as_column, encode, is_gap


def encode_partly(values: ArrayLike, unlabeled: Any, argument: str) -> Encoded:
    """As `encode`, but a row that is `unlabeled`, masked, empty or a gap has the code -1."""
    column = as_column(values.data if isinstance(values, np.ma.MaskedArray) else values, argument)
    if column.dtype.kind == "O":
        lacks = np.array([is_gap(value) or value in (unlabeled, "") for value in column], dtype=bool)
    elif column.dtype.kind == "U":
        lacks = np.isin(column, [str(unlabeled), ""])  # Among strings, numpy has made text of the mark too.
    else:
        lacks = (column != column) | (column == unlabeled)
    if isinstance(values, np.ma.MaskedArray):
        lacks |= np.ma.getmaskarray(values).reshape(-1)
    if lacks.all():
        raise ValueError(f"{argument} has no labelled row: every label is {unlabeled!r} or a gap")
    known = encode(column[~lacks].tolist() if column.dtype.kind == "O" else column[~lacks], argument)
    codes = np.full(len(column), -1, dtype=np.int32)
    codes[~lacks] = known.codes
    return Encoded(known.classes, codes)
