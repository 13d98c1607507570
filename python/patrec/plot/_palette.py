"""Colours that can be told apart, however many classes there are."""

from __future__ import annotations

import matplotlib as mpl
import numpy as np
from matplotlib.colors import to_rgba_array

from .._data.inputs import FloatArray

_LEVELS = np.linspace(0, 1, 12)
_CUBE = np.stack(np.meshgrid(_LEVELS, _LEVELS, _LEVELS), axis=-1).reshape(-1, 3)
# From linear sRGB to CIE XYZ, in units of the white point.
_TO_XYZ = np.array([[0.4339, 0.3762, 0.1899], [0.2126, 0.7152, 0.0722], [0.0177, 0.1095, 0.8728]])


def colours(count: int) -> FloatArray:
    """RGBA rows: the style's own cycle if it is long enough, or else each as far as can be from the rest."""
    cycle = mpl.rcParams["axes.prop_cycle"].by_key().get("color", [])
    if count <= len(cycle):
        return np.asarray(to_rgba_array(cycle[:count]))
    chosen = list(mpl.colormaps["tab10"](range(10))[:, :3])
    places = _lab(_CUBE)
    # Neither so dark, so pale nor so glaring that it is lost on a page.
    is_fit = (places[:, 0] > 25) & (places[:, 0] < 82) & (np.hypot(places[:, 1], places[:, 2]) < 85)
    options, places = _CUBE[is_fit], places[is_fit]
    room = np.linalg.norm(places[:, None] - _lab(np.array(chosen)), axis=2).min(axis=1)
    while len(chosen) < count and room.any():
        best = room.argmax()
        chosen.append(options[best])
        room = np.minimum(room, np.linalg.norm(places - places[best], axis=1))
    return np.asarray(to_rgba_array(np.resize(chosen, (count, 3))))


def _lab(rgb: FloatArray) -> FloatArray:
    """About CIELAB, in which distance follows what the eye sees."""
    x, y, z = np.cbrt(rgb**2.2 @ _TO_XYZ.T).T
    return np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])
