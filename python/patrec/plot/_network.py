"""A Bayesian network, with its marginals."""

from __future__ import annotations

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import PatchCollection
from matplotlib.patches import FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.text import Text

from .._network.data import Evidence
from .._network.network import BayesianNetwork
from .._network.picture import INK, LINE, Arrow, Box, Label, parents_to_draw, picture_of
from . import _space, _style

_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}
_LARGEST_INCHES = 30


class _ScaledText(Text):
    """Text whose size is in data units, so that it stays within its box on axes of any size."""

    def __init__(self, label: Label) -> None:
        super().__init__(
            label.x, label.y, label.text, color=INK, ha=_ALIGNMENTS[label.anchor], **_style.LITERAL
        )
        self.set(fontsize=label.size, in_layout=False, clip_on=True)
        self._data_size = label.size

    def draw(self, renderer: RendererBase) -> None:
        (start, _), (end, _) = self.get_transform().transform([(0, 0), (self._data_size, 0)])
        # Through the font, since a setter would mark the figure as due for another drawing.
        self.get_fontproperties().set_size(max(abs(end - start) / renderer.points_to_pixels(1.0), 1))
        super().draw(renderer)


@_space.of_one_fit
def network(
    net: BayesianNetwork, evidence: Evidence = None, *, marginals: bool = True, ax: Axes | None = None
) -> Axes:
    """Draws a network with parents above their children, and the posterior of each variable as bars.

    A continuous variable has round corners, and a Gaussian shows its mean and standard deviation.

    A variable with more than 10 states shows its 9 most probable. Count the variables, and each arc once for
    every layer that it spans: above 5,000 the network is refused. In a notebook, a network that ends a cell
    draws its graph by itself, as SVG, without matplotlib or inference, or as text above 1,500.

    Parameters
    ----------
    net : BayesianNetwork
    evidence : mapping, optional
        As in `BayesianNetwork.marginals`. The variables that it observes are orange.
    marginals : bool
        False draws the graph alone, which needs no tables.
    ax : matplotlib axes, optional
        By default a new figure of the size that the network needs.
    """
    if not isinstance(net, BayesianNetwork):
        raise ValueError(f"net must be a BayesianNetwork; got {type(net).__name__}")
    parents = parents_to_draw(net)
    names = net.variables
    observed = {names[number]: finding for number, finding in net._asked()[1].findings(evidence)}
    picture = picture_of(net, parents, net.marginals(evidence) if marginals else {}, observed)
    left, top, width, height = picture.frame()

    inches = min(1 / 72, _LARGEST_INCHES / max(width, height))
    ax = _style.axes_or_new(ax, (width * inches + 0.1, height * inches + 0.1))
    arcs = [PathPatch(_path(arrow)) for arrow in picture.arrows]
    heads = [Polygon(np.array(arrow.head)) for arrow in picture.arrows]
    ax.add_collection(PatchCollection(arcs, facecolor="none", edgecolor=LINE, linewidth=0.9, gid="arcs"))
    ax.add_collection(PatchCollection(heads, facecolor=LINE, edgecolor="none", gid="heads"))
    ax.add_collection(
        PatchCollection([_patch(box) for box in picture.boxes], match_original=True, gid="boxes")
    )
    for label in picture.labels:
        ax.add_artist(_ScaledText(label))
    ax.set(xlim=(left, left + width), ylim=(top + height, top), aspect="equal")
    ax.set_axis_off()
    return ax


def _path(arrow: Arrow) -> Path:
    return Path(arrow.curve, [Path.MOVETO] + [Path.CURVE4] * (len(arrow.curve) - 1))


def _patch(box: Box) -> FancyBboxPatch:
    corners = f"round,pad=0,rounding_size={box.radius}" if box.radius else "square,pad=0"
    return FancyBboxPatch(
        (box.left, box.top), box.width, box.height, corners, fc=box.fill, ec=box.outline, linewidth=0.8
    )
