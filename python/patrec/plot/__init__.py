"""Pictures of fitted models, on matplotlib. Each function draws on `ax`, or on new axes, and returns it."""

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
