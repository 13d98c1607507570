"""Pictures of fitted models, on matplotlib. Each function draws on `ax`, or on new axes, and returns it.

Colours follow matplotlib's style. Labels and names are shown as they are, never as mathtext; letters that the
font lacks need another in ``rcParams["font.family"]``.

- Without `X` or `limits`, a picture covers the bulk of the model's densities. A model that has none needs one
  of them.
- Regions are found on a grid, of `resolution` points a side in the plane and 1,000 on a line, and their
  borders are refined by bisection. One that is narrower than a step can be missed.
- With any of ``decide``'s terms, regions and thresholds are those of ``decide``. Without, they are those of
  ``predict``, so that scikit-learn's classifiers and pipelines can be drawn too.
- With more than 8 classes, each is also named in the picture. A legend of more than 8 entries goes beside the
  axes, which shrink to make room if the figure has no layout engine, and one of more than 48 is left out.
- A name of more than 48 characters loses its middle, and control characters are shown as escapes.
"""

from importlib.util import find_spec

if find_spec("matplotlib") is None:
    raise ModuleNotFoundError("patrec.plot needs matplotlib; install patrec[plot]", name="matplotlib")

from ._curves import bic, convergence
from ._density import density
from ._gaussians import ellipses, responsibilities
from ._line import class_densities, posteriors
from ._network import network
from ._plane import decision_regions, margins
from ._quality import error_reject_curve, reliability

__all__ = [
    "bic",
    "class_densities",
    "convergence",
    "decision_regions",
    "density",
    "ellipses",
    "error_reject_curve",
    "margins",
    "network",
    "posteriors",
    "reliability",
    "responsibilities",
]
