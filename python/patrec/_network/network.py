"""Discrete Bayesian networks."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Literal, Self, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.density import IncrementalDensity, sample_count
from .._base.fitted import Fitted
from .._base.live import WithLiveOptions
from .._base.options import with_options
from .._data.columns import Category
from .._data.inputs import Features, FloatArray, Rows, Seed, seed_from
from .data import Evidence, Names, Vocabulary, check_name, frame_of, listed, ordered, read_states
from .picture import html_of, svg_of
from .tables import Probabilities, read_table

Native: TypeAlias = _core.network.BayesianNetwork
OnImpossible: TypeAlias = Literal["raise", "nan"]


@dataclass(frozen=True)
class MarginalEstimates:
    """What `BayesianNetwork.likelihood_weighting` found.

    Attributes
    ----------
    marginals, standard_errors : dict
        For each variable, an array in the order of its states.
    effective_sample_size : float
        How many unweighted samples the weighted ones are worth. Below about 100, distrust the errors.
    log_evidence : float
        The log of the estimated probability of the evidence.
    """

    marginals: dict[str, FloatArray]
    standard_errors: dict[str, FloatArray]
    effective_sample_size: float
    log_evidence: float


@with_options
class BayesianNetwork(WithLiveOptions[Native], IncrementalDensity[Native]):
    """A Bayesian network over discrete variables, with exact inference.

    Evidence maps a variable's name to a state, or to a likelihood for each of its states. Data is a
    data frame or a dict of columns, whose values match states by name and whose gaps and
    absent columns are unobserved; or an integer array of the states' positions, with -1 for a gap.

    Parameters
    ----------
    alpha : float
        The pseudo-count that `fit` adds to each cell of each table.
    equivalent_sample_size : float
        A pseudo-count for each table, spread evenly over its cells (the BDeu prior).
    max_iter : int
        The most steps of EM, which runs if the data has gaps.
    tol : float
        EM stops when a step raises the mean log-likelihood, with the prior, by less than this.
    random_state : int, generator or None
        Draws the start of EM for hidden variables that have no tables. By default a fit is repeatable.
    memory_limit : number
        The bytes that the tables of one exact query or batch may take.
    n_jobs : int, optional
        The number of threads; by default what OpenMP allows.
    verbose : bool
        Shows the progress of EM.

    Examples
    --------
    >>> from patrec import BayesianNetwork
    >>> net = BayesianNetwork()
    >>> net.add("x", states=["0", "1"], table=[0.4, 0.6])
    >>> net.add("y", states=["0", "1"], parents=["x"], table=[[0.7, 0.3], [0.6, 0.4]])
    >>> net.marginals({"y": "1"})["x"].round(3).tolist()
    [0.333, 0.667]
    """

    #: `memory_limit` applies without a fit, and a saved network holds the others for its next one.
    _live = ("alpha", "equivalent_sample_size", "max_iter", "tol", "random_state", "memory_limit")
    _kind = "bayesian_network"
    _accepts: ClassVar[dict[str, bool]] = {"allow_nan": True, "categorical": True, "string": True}
    #: A copy of the model that takes edits in place, until a query makes it the fitted state.
    _draft = cast("Native | None", None)

    _: KW_ONLY
    alpha: float = 0.0
    equivalent_sample_size: float = 0.0
    max_iter: int = 200
    tol: float = 1e-6
    random_state: Seed = 0
    memory_limit: float = 2_000_000_000

    def __post_init__(self) -> None:
        self._adopt(Native([]))

    @classmethod
    def from_variables(cls, variables: Iterable[Mapping[str, Any]], **parameters: Any) -> Self:
        """A network from dicts of the arguments of `add`, in any order, which is kept."""
        given = list(variables)
        for one in given:
            if not (isinstance(one, Mapping) and {"name", "states"} <= one.keys()):
                raise TypeError(
                    f"each variable must be a dict with 'name' and 'states', and may have 'parents' and "
                    f"'table'; got {one!r:.80}"
                )
        states = {one["name"]: read_states(one["name"], one["states"]) for one in given}
        return cls(**parameters)._adopt(Native([_variable(states.__getitem__, **one) for one in given]))

    def add(
        self, name: str, states: Iterable[Category], parents: Names = (), table: Probabilities | None = None
    ) -> None:
        """Adds a variable whose parents are already in the network.

        `table` has an axis for each parent, in order, and then one for the variable's own states. A dict,
        a pandas series or a data frame is read by its labels. Without a table, the variable
        waits for `fit` or `set_table`.
        """
        with self._turn():
            variable = _variable(self.states, name, states, parents, table)
            self._editable().add(variable)

    def set_table(self, name: str, table: Probabilities | None) -> None:
        """Replaces a variable's table, or with None removes it."""
        with self._turn():
            axes = [(member, self.states(member)) for member in (*self.parents(name), name)]
            values, model = read_table(name, table, axes), self._editable()
            model.set_table(model.index_of(name), values)

    @property
    def variables(self) -> list[str]:
        """The names of the variables, in the order in which they were added."""
        return self._latest.names()

    @property
    def arcs(self) -> list[tuple[str, str]]:
        """Each pair of a parent and a child, in the order of the children."""
        return self._latest.arcs()

    def states(self, name: str) -> list[Any]:
        """A variable's states, in order."""
        model = self._latest
        return model.states(model.index_of(name))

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

    def marginals(self, evidence: Evidence = None, variables: Names | None = None) -> dict[str, FloatArray]:
        """The posterior of each of `variables` (by default all), in the order of its states."""
        model, words = self._asked()
        names, numbers = words.chosen(variables)
        return dict(zip(names, model.marginals(words.findings(evidence), numbers), strict=True))

    def joint(self, variables: Names, evidence: Evidence = None) -> FloatArray:
        """The posterior of `variables` together, with an axis for each."""
        model, words = self._asked()
        return model.joint(words.findings(evidence), words.chosen(variables, as_axes=True)[1])

    def log_evidence(self, evidence: Evidence) -> float:
        """The log probability of the evidence; ``-inf`` if it is impossible."""
        model, words = self._asked()
        return model.log_evidence(words.findings(evidence))

    def most_probable(self, evidence: Evidence = None) -> dict[str, Any]:
        """The most probable state of all variables together."""
        model, words = self._asked()
        codes = model.most_probable(words.findings(evidence)).tolist()
        return {
            name: states[code] for name, states, code in zip(words.names, words.states, codes, strict=True)
        }

    def d_separated(self, a: Names, b: Names, given: Names | None = None) -> bool:
        """Whether the graph alone makes `a` independent of `b` once `given` is observed."""
        model, sides = self._latest, (a, b, () if given is None else given)
        first, second, observed = ([model.index_of(v) for v in listed(side)] for side in sides)
        return model.d_separated(first, second, observed)

    def marginals_batch(
        self,
        cases: Rows,
        variables: Names | None = None,
        *,
        as_frame: bool = False,
        on_impossible: OnImpossible = "raise",
    ) -> Any:
        """The posteriors of many cases: for each of `variables`, an array of cases x states.

        Parameters
        ----------
        cases : data frame, dict of columns, list of dicts or array
        variables : name or list of names, optional
            By default all.
        as_frame : bool
            Returns one frame, with columns ``(variable, state)``, or ``variable=state`` for polars.
        on_impossible : {"raise", "nan"}
            What to do about cases of probability zero.
        """
        model, words = self._asked()
        names, numbers = words.chosen(variables)
        with self._running():
            arrays = model.marginals_batch(words.read(cases).data, numbers, _marks(on_impossible))
        marginals = dict(zip(names, arrays, strict=True))
        return words.marginals_frame(marginals, cases) if as_frame else marginals

    def most_probable_batch(
        self, cases: Rows, *, as_frame: bool = False, on_impossible: OnImpossible = "raise"
    ) -> Any:
        """The cases with their gaps filled by `most_probable`, as a dict of columns or a frame.

        With ``on_impossible="nan"``, a case of probability zero has None for every state.
        """
        model, words = self._asked()
        with self._running():
            codes = model.most_probable_batch(words.read(cases).data, _marks(on_impossible))
        columns = words.columns(codes)
        return frame_of(columns, cases) if as_frame else columns

    def sample(
        self, n_samples: int = 1, random_state: Seed = None, evidence: Evidence = None
    ) -> dict[str, NDArray[Any]]:
        """Independent draws from the exact posterior, as a column of states for each variable."""
        model, words = self._asked()
        with self._running():
            codes = model.sample_states(
                words.findings(evidence), sample_count(n_samples), seed_from(random_state)
            )
        return words.columns(codes)

    def likelihood_weighting(
        self,
        evidence: Evidence = None,
        variables: Names | None = None,
        *,
        n_samples: int = 100_000,
        random_state: Seed = None,
    ) -> MarginalEstimates:
        """Approximate marginals with standard errors, for queries past `memory_limit`."""
        model, words = self._asked()
        names, numbers = words.chosen(variables)
        with self._running():
            marginals, errors, *totals = model.likelihood_weighting(
                words.findings(evidence), numbers, sample_count(n_samples), seed_from(random_state)
            )
        return MarginalEstimates(
            dict(zip(names, marginals, strict=True)), dict(zip(names, errors, strict=True)), *totals
        )

    def fit(  # type: ignore[override]
        self,
        data: Rows,
        alpha: float | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        equivalent_sample_size: float | None = None,
    ) -> Self:
        """Learns the tables: by counting or, if the data has gaps or lacks a variable, by EM.

        `alpha` and `equivalent_sample_size`, if given, stand in for the network's own in this fit alone.
        A weight counts as that many rows.
        """
        prior = {"alpha": alpha, "equivalent_sample_size": equivalent_sample_size}
        prior = {key: value for key, value in prior.items() if value is not None}
        with self._turn():
            model, features = self._continue(data)
            model.set_options(model.options() | prior)
            with self._fitting():
                model.fit(features.weighted(sample_weight))
            return self._finish(model, features)

    def partial_fit(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Adds complete rows to the counts of earlier fits. Tables that were given or read are replaced."""
        return super().partial_fit(X, y, sample_weight)

    @property
    def log_likelihood_history_(self) -> FloatArray:
        """The mean log-likelihood before each step of the last EM fit; empty after a fit by counting."""
        return self._latest.log_likelihood_history()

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

    def _asked(self) -> tuple[Native, Vocabulary]:
        """The model and the vocabulary that answer one query."""
        fitted = self._fitted
        if fitted.reader.count == 0:
            raise ValueError("the network has no variables; add some first")
        return fitted.model, cast(Vocabulary, fitted.reader)

    def _follow(self, draft: Fitted[Native], changed: frozenset[str]) -> None:
        draft.model.set_options(self._options())

    def _state_of(self, model: Native, *details: Any) -> Fitted[Native]:
        """The model may have been built or fitted under other options than the present ones."""
        return replace(super()._state_of(model), unapplied=frozenset(self._live))

    def _reader_of(self, model: Native, has_text_names: bool) -> Vocabulary:
        return Vocabulary(model)

    def _declared_reader(self) -> Vocabulary:
        return self._asked()[1]

    def _options(self) -> dict[str, Any]:
        return super()._options() | {"memory_limit": whole_bytes(self.memory_limit)}

    def _build(self) -> Native:
        model = self._latest.clone()
        model.set_options(self._options())
        return model

    def _read_training(self, X: Rows, sample_weight: ArrayLike | None = None) -> Features:
        return self._declared_reader().read(X)

    def _continue(self, X: Rows, sample_weight: ArrayLike | None = None) -> tuple[Native, Features]:
        features = self._read_training(X)
        return self._build(), features

    def _attributes(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """A copy must not share the draft, which still changes."""
        attributes, slots = super()._attributes()
        if (draft := attributes.pop("_draft", None)) is not None:
            attributes["_state"] = self._state_of(draft.clone())
        return attributes, slots

    def _repr_svg_(self) -> str | None:
        return svg_of(copy.copy(self))

    def _repr_html_(self) -> str | None:
        return html_of(copy.copy(self))

    def __repr__(self) -> str:
        count = self.n_features_in_
        return f"<{super().__repr__()} of {count} variable{'' if count == 1 else 's'}>"

    def __sklearn_clone__(self) -> Self:
        """The structure and the tables are part of what was specified, so a clone keeps them."""
        return copy.copy(self)


def whole_bytes(limit: float) -> float:
    """People write 8e9, or infinity for no limit. The core names anything else that is wrong."""
    return int(min(limit, 2**62)) if isinstance(limit, float) and limit >= 0 else limit


def _variable(
    states_of: Callable[[str], list[Category]],
    name: str,
    states: Iterable[Category],
    parents: Names = (),
    table: Probabilities | None = None,
) -> tuple[str, list[Category], list[str], FloatArray | None]:
    check_name(name)
    parent_names = ordered(parents, "parents")
    values = read_states(name, states)
    try:
        axes = [(parent, states_of(parent)) for parent in parent_names] + [(name, values)]
    except (KeyError, ValueError):
        # The core names the unknown parent.
        axes = None
    return name, values, parent_names, read_table(name, table, axes)


def _marks(on_impossible: str) -> bool:
    if on_impossible not in ("raise", "nan"):
        raise ValueError(f"on_impossible must be 'raise' or 'nan'; got {on_impossible!r}")
    return on_impossible == "nan"
