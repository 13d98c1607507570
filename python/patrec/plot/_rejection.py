"""How the two kinds of rejection look."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.patches import Patch
from numpy.typing import NDArray

from ._space import AMBIGUOUS, NOVEL, Codes
from ._style import Entry


class Kind(NamedTuple):
    gid: str
    name: str
    fill: str
    hatch: str

    def style(self) -> dict[str, Any]:
        return {"facecolor": self.fill, "edgecolor": "#8c8c8c99", "hatch": self.hatch, "linewidth": 0}

    def entry(self) -> Entry:
        return Patch(**self.style()), self.name


_KINDS = {
    AMBIGUOUS: Kind("rejected", "ambiguous", "none", "/////"),
    NOVEL: Kind("novel", "none of the classes", "#8c8c8c26", ".."),
}


def kinds_in(codes: Codes) -> Iterator[tuple[Kind, NDArray[np.bool_]]]:
    """Each kind that occurs, and where."""
    return ((kind, codes == code) for code, kind in _KINDS.items() if np.any(codes == code))
