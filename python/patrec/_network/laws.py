"""Each kind of variable as users describe it, in the form that the core takes."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._base.density import native_factor, native_fitted
from .._data.columns import Category
from .._data.inputs import FloatArray
from .names import Names, check_name, ordered, read_states
from .tables import Axes, Probabilities, aligned, read_table

#: The states of a variable, which are none if it is continuous.
StatesOf: TypeAlias = Callable[[str], list[Category]]
#: A name, the states or else the kind, the parents, and the parameters.
Variable: TypeAlias = tuple[str, Any, list[str], Any]


class LinearGaussian(NamedTuple):
    """The parameters of a Gaussian variable, each with an axis for each discrete parent.

    Attributes
    ----------
    intercept : ndarray
    coefficients : ndarray
        With a last axis for the continuous parents, in their order.
    variance : ndarray
    """

    intercept: FloatArray
    coefficients: FloatArray
    variance: FloatArray


def discrete_variable(
    states_of: StatesOf,
    name: str,
    states: Iterable[Category],
    parents: Names = (),
    table: Probabilities | None = None,
) -> Variable:
    check_name(name)
    names, own = ordered(parents, "parents"), read_states(name, states)
    axes = _axes(states_of, names, takes_continuous=False)
    return name, own, names, None if axes is None else read_table(name, table, [*axes, (name, own)])


def gaussian_variable(
    states_of: StatesOf,
    name: str,
    parents: Names = (),
    intercept: Any = None,
    coefficients: Any = None,
    variance: Any = None,
) -> Variable:
    check_name(name)
    names = ordered(parents, "parents")
    if (axes := _axes(states_of, names, takes_continuous=True)) is None:
        return name, "gaussian", names, None
    switches = [axis for axis in axes if axis[1]]
    inputs = [parent for parent, states in axes if not states]
    parameters = (
        _by_configuration(intercept, switches, f"the intercept of {name!r}"),
        _coefficients(coefficients, switches, inputs, f"the coefficients of {name!r}"),
        _by_configuration(variance, switches, f"the variance of {name!r}"),
    )
    return name, "gaussian", names, None if any(one is None for one in parameters) else parameters


def density_variable(states_of: StatesOf, name: str, parents: Names = (), density: Any = None) -> Variable:
    check_name(name)
    names = ordered(parents, "parents")
    axes = _axes(states_of, names, takes_continuous=False)
    if isinstance(density, Mapping | list | tuple | np.ndarray):
        what = f"the densities of {name!r}"
        listed = _flattened(aligned(density, axes, what) if axes else density)
        if axes is not None and len(listed) != (count := math.prod(len(states) for _, states in axes)):
            raise ValueError(
                f"{what} must be one for each of the {count} configurations of its parents; got {len(listed)}"
            )
    else:
        listed = [density]
    return name, "density", names, [_native_density(one) for one in listed]


def any_variable(states_of: StatesOf, arguments: Mapping[str, Any]) -> Variable:
    """From the arguments of `add`, `add_gaussian` or `add_density`."""
    if "states" in arguments:
        return discrete_variable(states_of, **arguments)
    return (density_variable if "density" in arguments else gaussian_variable)(states_of, **arguments)


def declared_states(arguments: Any) -> list[Category]:
    if not (
        isinstance(arguments, Mapping)
        and "name" in arguments
        and {"states", "variance", "density"} & arguments.keys()
    ):
        raise TypeError(
            "each variable must be a dict with 'name' and 'states', and may have 'parents' and 'table'; "
            "a continuous "
            f"one has 'variance' or 'density' in place of 'states'; got {arguments!r:.80}"
        )
    return read_states(arguments["name"], arguments.get("states", []))


def _axes(states_of: StatesOf, parents: list[str], takes_continuous: bool) -> Axes | None:
    """None if a parent is unknown or cannot be one, which the core then names."""
    axes = []
    for parent in parents:
        try:
            states = states_of(parent)
        except (KeyError, ValueError):
            return None
        if not (states or takes_continuous):
            return None
        axes.append((parent, states))
    return axes


def _numbers(values: Any, what: str) -> FloatArray:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{what} must be a number or a rectangular array of them: {error}") from None


def _by_configuration(values: Any, switches: Axes, what: str) -> FloatArray | None:
    """One number serves all configurations. Nothing else is broadcast, since that would guess an axis."""
    if values is None:
        return None
    shape = tuple(len(states) for _, states in switches)
    numbers = _numbers(aligned(values, switches, what) if switches else values, what)
    if numbers.size != 1 and numbers.shape not in (shape, (math.prod(shape),)):
        raise ValueError(
            f"{what} must be one number or have shape {shape}, an axis for each discrete parent; got "
            f"{numbers.shape}"
        )
    return np.broadcast_to(numbers.ravel(), math.prod(shape)).copy()


def _coefficients(values: Any, switches: Axes, inputs: list[str], what: str) -> FloatArray | None:
    if values is None:
        return None if inputs else np.empty(0)
    if hasattr(values, "keys") and set(values.keys()) == set(inputs):
        columns = [_by_configuration(values[parent], switches, what) for parent in inputs]
        return _numbers(columns, what).T.ravel()
    if hasattr(values, "keys") and not (switches and len(inputs) == 1):
        raise ValueError(
            f"the labels of {what} must be its continuous parents, {inputs}; got {list(values.keys())}"
        )
    if hasattr(values, "keys"):
        return _by_configuration(values, switches, what)
    numbers, shape = _numbers(values, what), tuple(len(states) for _, states in switches)
    full = (*shape, len(inputs))
    if numbers.shape in (full, (math.prod(shape), len(inputs)), (len(inputs),)):
        return np.broadcast_to(numbers.reshape(full) if numbers.ndim > 1 else numbers, full).flatten()
    if len(inputs) == 1 and numbers.shape in (shape, ()):
        return _by_configuration(numbers, switches, what)
    raise ValueError(
        f"{what} must have shape {full}, an axis for each discrete parent and then one for the continuous "
        f"parents {inputs}; got {numbers.shape}"
    )


def _flattened(densities: Any) -> list[Any]:
    if isinstance(densities, list | tuple | np.ndarray):
        return [one for part in densities for one in _flattened(part)]
    return [densities]


def _can_score(density: Any) -> bool:
    try:
        density.score_samples(np.zeros((1, 1)))
    except (AttributeError, TypeError, ValueError):
        return False
    return True


def _native_density(density: Any) -> _core.Density:
    """A user's own counts as fitted if it can score a row, or has no `fit`."""
    if hasattr(density, "__sklearn_is_fitted__") and not isinstance(density, type):
        is_fitted = density.__sklearn_is_fitted__()
    else:
        is_fitted = not hasattr(density, "fit") or _can_score(density)
    return native_fitted(density, 1) if is_fitted else native_factor(density)
