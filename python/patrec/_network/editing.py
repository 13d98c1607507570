"""The variables of a network, their arcs and their parameters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.density import IncrementalDensity
from .._base.estimator import wrap
from .._base.fitted import Fitted
from .._base.live import WithLiveOptions
from .._data.columns import Category
from .._data.inputs import FloatArray
from .laws import (
    LinearGaussian,
    any_variable,
    declared_states,
    density_variable,
    discrete_variable,
    gaussian_variable,
)
from .names import Names, ordered
from .tables import Probabilities

Native: TypeAlias = _core.network.BayesianNetwork
Kind: TypeAlias = Literal["discrete", "gaussian", "density"]
#: A number or an array, or those by label.
Parameter: TypeAlias = ArrayLike | Mapping[Any, Any] | None

_KINDS: tuple[Kind, ...] = ("discrete", "gaussian", "density")


class EditableNetwork(WithLiveOptions[Native], IncrementalDensity[Native]):
    """The part of `BayesianNetwork` that needs no inference."""

    #: A copy of the model that takes edits in place, until a query makes it the fitted state.
    _draft = cast("Native | None", None)

    @classmethod
    def from_variables(cls, variables: Iterable[Mapping[str, Any]], **parameters: Any) -> Self:
        """A network from dicts of the arguments of `add`, `add_gaussian` or `add_density`.

        They may come in any order, which is kept. A Gaussian's dict has the key "variance", if only with
        None.
        """
        given = list(variables)
        states = {one["name"]: own for own, one in zip(map(declared_states, given), given, strict=True)}
        return cls(**parameters)._adopt(Native([any_variable(states.__getitem__, one) for one in given]))

    def add(
        self, name: str, states: Iterable[Category], parents: Names = (), table: Probabilities | None = None
    ) -> None:
        """Adds a discrete variable, whose parents are discrete and already in the network.

        `table` has an axis for each parent, in order, and then one for the variable's own states, and up to
        2^26 entries. A row that is off from 1 by no more than 0.005 a state, and 0.05 in all, is normalised.
        Without a table, the variable waits for `fit` or `set_table`.

        A table with labels is read by them. It may be a dict or pandas series over the states, or over tuples
        of the parents' states and its own; a pandas frame with the parents in its index, as `crosstab` and
        pyAgrum's `topandas` make; or a frame with a column for each parent, and then either one for each
        state or one for the variable and one of probabilities. Default labels (0, 1, ... or polars'
        ``column_0``, ...) stand for positions.
        """
        with self._turn():
            model = self._draft or self._editable()
            model.add(discrete_variable(model.states_of, name, states, parents, table))

    def add_gaussian(
        self,
        name: str,
        parents: Names = (),
        intercept: Parameter = None,
        coefficients: Parameter = None,
        variance: Parameter = None,
    ) -> None:
        """Adds a normal variable whose mean is linear in its continuous parents.

        Unless it is given all its parameters, it waits for `fit` or `set_gaussian`.

        Parameters
        ----------
        name : str
        parents : names
            Discrete variables and Gaussians that are already in the network.
        intercept, variance : number, array or dict
            With an axis for each discrete parent, or one number for all their states. A variance of 0 makes
            the relation exact.
        coefficients : array or dict
            The same with a last axis for the continuous parents, or a dict by their names.

        Examples
        --------
        >>> from patrec import BayesianNetwork
        >>> net = BayesianNetwork()
        >>> net.add_gaussian("weight", intercept=70, variance=100)
        >>> net.add_gaussian("scale", ["weight"], intercept=0, coefficients=[1], variance=25)
        >>> net.marginals({"scale": 80})["weight"].round(6).tolist()
        [78.0, 20.0]
        """
        with self._turn():
            model = self._editable()
            model.add(gaussian_variable(model.states_of, name, parents, intercept, coefficients, variance))

    def add_density(self, name: str, parents: Names = (), density: Any = None) -> None:
        """Adds a number with any density of one column. Its parents are discrete, and it has no children.

        `density` is one for all, or a list or dict with one for each configuration of the parents, the first
        parent varying slowest. Unfitted ones wait for `fit`, which fits a copy to each configuration's rows.
        """
        with self._turn():
            model = self._editable()
            model.add(density_variable(model.states_of, name, parents, density))

    def set_table(self, name: str, table: Probabilities | None) -> None:
        """Replaces a discrete variable's table, or with None removes it."""
        with self._turn():
            model = self._editable()
            states = self.states(name)
            values = discrete_variable(
                self.states, name, states, self.parents(name), table if states else None
            )[-1]
            model.set_table(model.index_of(name), values)

    def set_gaussian(
        self,
        name: str,
        intercept: Parameter = None,
        coefficients: Parameter = None,
        variance: Parameter = None,
    ) -> None:
        """Replaces those of a Gaussian's parameters that are given. One that has none yet needs them all."""
        with self._turn():
            model = self._editable()
            number, given = model.index_of(name), (intercept, coefficients, variance)
            present = self.gaussian(name) if model.gaussian(number)[0].size else given
            wanted = (old if new is None else new for old, new in zip(present, given, strict=True))
            if (parameters := gaussian_variable(self.states, name, self.parents(name), *wanted)[-1]) is None:
                raise ValueError(
                    f"{name!r} has no parameters yet, so it needs its intercept, coefficients and variance"
                )
            model.set_gaussian(number, parameters)

    def set_density(self, name: str, density: Any) -> None:
        """Replaces a leaf's densities, which are given as for `add_density`."""
        with self._turn():
            model = self._editable()
            model.set_densities(
                model.index_of(name), density_variable(self.states, name, self.parents(name), density)[-1]
            )

    def remove(self, name: str) -> None:
        """Removes a variable and its arcs. Its children wait for `fit` or for new parameters."""
        with self._turn():
            model = self._editable()
            model.remove(model.index_of(name))

    def set_parents(self, name: str, parents: Names) -> None:
        """Gives a variable other parents, after which it waits for `fit` or for new parameters."""
        with self._turn():
            model = self._editable()
            model.set_parents(
                model.index_of(name), [model.index_of(one) for one in ordered(parents, "parents")]
            )

    @property
    def variables(self) -> list[str]:
        """The names of the variables, in the order in which they were added."""
        return self._latest.names()

    @property
    def arcs(self) -> list[tuple[str, str]]:
        """Each pair of a parent and a child, in the order of the children."""
        return self._latest.arcs()

    @property
    def n_parameters(self) -> int:
        """The number of free parameters of the tables and the Gaussians."""
        return self._latest.n_parameters()

    def kind(self, name: str) -> Kind:
        """Whether a variable is "discrete", a "gaussian" or a leaf with a "density"."""
        model = self._latest
        return _KINDS[model.variable_kind(model.index_of(name))]

    def states(self, name: str) -> list[Any]:
        """A variable's states, in order. A continuous one has none."""
        return self._latest.states_of(name)

    def parents(self, name: str) -> list[str]:
        """A variable's parents, in the order of the axes of its table."""
        model = self._latest
        return [model.name(parent) for parent in model.parents(model.index_of(name)).tolist()]

    def table(self, name: str) -> FloatArray:
        """A variable's probabilities given its parents, read-only; `set_table` changes them."""
        model = self._latest
        number = model.index_of(name)
        values = model.table(number)
        if values.size == 0:
            raise ValueError(f"variable {name!r} has no table; set one, or fit the network to data")
        values.flags.writeable = False
        return values.reshape(model.table_shape(number))

    def gaussian(self, name: str) -> LinearGaussian:
        """A Gaussian's intercept, coefficients and variance, read-only; `set_gaussian` changes them."""
        model = self._latest
        number = model.index_of(name)
        intercept, coefficients, variance = parameters = model.gaussian(number)
        if intercept.size == 0:
            raise ValueError(f"variable {name!r} has no parameters; set them, or fit the network to data")
        for values in parameters:
            values.flags.writeable = False
        shape = model.table_shape(number).tolist()
        slopes = coefficients.reshape(*shape, coefficients.size // intercept.size)
        return LinearGaussian(intercept.reshape(shape), slopes, variance.reshape(shape))

    def densities(self, name: str) -> list[Any]:
        """Copies of a leaf's densities: one for each configuration of its parents, or the one for all."""
        model = self._latest
        return [wrap(density) for density in model.densities(model.index_of(name))]

    @property
    def n_features_in_(self) -> int:
        """The number of variables."""
        return self._latest.n_features

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        """The names of the variables."""
        return np.array(self.variables, dtype=object)

    @property
    def _latest(self) -> Native:
        """For a look at the structure or a table, which between edits must not cost a copy."""
        draft = self._draft
        return self._state.model if draft is None else draft

    def _editable(self) -> Native:
        """Needs the turn."""
        if self._draft is None:
            self._draft = self._state.model.clone()
        return self._draft

    def _publish(self) -> None:
        with self._turn():
            if (draft := self._draft) is not None:
                draft.set_options(self._options())
                self._swap_in(replace(self._state_of(draft), unapplied=frozenset()))

    def _swap_in(self, fitted: Fitted[Native]) -> Self:
        with self._turn():
            super()._swap_in(fitted)
            vars(self).pop("_draft", None)
        return self

    @property
    def _fitted(self) -> Fitted[Native]:
        if self._draft is not None:
            self._publish()
        return super()._fitted

    def _attributes(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """A copy must not share the draft, which still changes."""
        attributes, slots = super()._attributes()
        if (draft := attributes.pop("_draft", None)) is not None:
            attributes["_state"] = self._state_of(draft.clone())
        return attributes, slots
