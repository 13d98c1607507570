"""Pickles of native models. Stored ones name `patrec._restore`, and nothing else that is private."""

from __future__ import annotations

import copyreg
from typing import Any

from .. import _core
from .._base.density import ForeignDensity
from .._base.errors import ModelFileError
from .._nonparametric.maxent import FeatureFunctions


def _restore(version: int, *parts: Any) -> _core.Model:
    """Makes a native model from what `_parts_of` gave in any release. No form here may ever go."""
    if version > _core.format_version:
        raise ModelFileError(
            f"the pickle has format version {version}, which is newer than this patrec reads "
            f"({_core.format_version}); upgrade patrec"
        )
    match parts:
        case ("density", density, takes_gaps, n_features):
            return _core.PythonDensity(ForeignDensity(density, takes_gaps), n_features)
        case ("features", functions):
            return _core.maxent.Features(FeatureFunctions(functions))
        case ("votes", function):
            return _core.neighbors.VoteFunction(function)
        case ("state", state):
            return _core.restore(state)
    raise ModelFileError("the pickle is invalid: it holds no patrec model")


def _parts_of(model: _core.Model) -> tuple[Any, ...]:
    if isinstance(model, _core.PythonDensity):
        return "density", model.wrapper.density, model.wrapper.takes_gaps, model.n_features
    if isinstance(model, _core.maxent.Features):
        return "features", model.wrapper.functions
    if isinstance(model, _core.neighbors.VoteFunction):
        return "votes", model.function
    return "state", model.state()


def _register(native_type: type[_core.Model]) -> None:
    copyreg.pickle(native_type, lambda model: (_restore, (_core.format_version, *_parts_of(model))))
    for derived in native_type.__subclasses__():
        _register(derived)


_register(_core.Model)
# Categories travel to Dask's workers, and are never stored.
copyreg.pickle(_core.Categories, lambda known: (_core.Categories, (known.values(),)))
