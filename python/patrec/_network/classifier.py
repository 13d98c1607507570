"""Classification with one Bayesian network over the class and the features."""

from __future__ import annotations

import copy
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.errors import warn
from .._base.options import with_options
from .._base.tabular import Tabular
from .._data.cells import as_array
from .._data.columns import Codes, Column, with_gaps
from .._data.inputs import Data, Features, Rows, counted_rows, is_sparse
from .._data.reader import RowReader, ValueReader, columns_of
from .._data.roles import MOST_GRADES
from .._data.table import Table, has_named_columns, read_numeric, require_in_memory
from .._decision.classifier import GenerativeClassifier
from .network import BayesianNetwork, whole_bytes
from .structure import Arcs, read_arcs
from .training import (
    Continuous,
    Training,
    has_many_values,
    named_positions,
    names_or_default,
    read_columns,
    training_of,
    warn_of_odd_states,
)

Native: TypeAlias = _core.structure.NetworkClassifier


class _StateReader(ValueReader):
    def _codes(self, column: Column, known: _core.Categories) -> Codes:
        """One unseen value is a new state; several, and no other, point to another coding."""
        column = column.coded()
        if len(known) and len(column.categories) > 1 and known.find(list(column.categories)).max() < 0:
            warn(
                f"{column.label} holds only values that the fit never saw, such as {column.categories[0]!r}, "
                f"and counts as all gaps; write its values as in the fit, such as {known.values()[0]!r}"
            )
        return super()._codes(column, known)


@with_options
class NetworkClassifier(Tabular[Native], GenerativeClassifier[Native]):
    """A classifier for categories and measurements that depend on one another. Gaps are summed out exactly.

    Each distinct value of a discrete column is a state, and a value that the fit never saw counts as a gap.
    An integer array holds state numbers from 0. An array's columns are named ``x0``, ``x1``, ... A query
    needs every column of the fit, if only as gaps.

    Parameters
    ----------
    structure : {"tan", "naive", "augmented", "hill-climb"}, list of (parent, child) or BayesianNetwork
        With "tan", "naive" and "augmented" the class is a parent of every feature, and the features are
        joined by a tree, not at all, or by hill climbing. With "hill-climb" the class is one more variable.
        Of a network only the arcs are taken.
    target : str
        The name of the class among the network's variables.
    continuous : list of names, optional
        The columns that become Gaussians, as for `learn_network`.
    alpha : float
        The pseudo-count of each cell of each table.
    structure_score : {"bic", "bdeu"}
        What hill climbing maximises.
    max_parents : int, optional
        The class counts as one.
    required_arcs, forbidden_arcs, equivalent_sample_size, gaussian_arc_cost
        As for `learn_network`.
    tabu_length, patience, max_restarts
        As for `learn_network`.
    memory_limit : number
        The bytes that the tables of exact inference may take, which gaps need in a fit and in a prediction.
        It takes effect at the next fit.
    priors : sequence or mapping, optional
        By default the class frequencies.
    loss : matrix or mapping, optional
        ``loss[k][i]`` is the cost of deciding ``i`` when the truth is ``k``.
    calibration : {"auto", None, "temperature"}
    n_jobs : int, optional
        The number of threads; by default what OpenMP allows.
    verbose : bool
        Shows progress.

    Examples
    --------
    >>> from patrec import NetworkClassifier
    >>> X = {"left": ["up", "up", "down", "down"], "right": ["up", "down", "up", "down"]}
    >>> classifier = NetworkClassifier().fit(X, ["dark", "lit", "lit", "dark"])
    >>> classifier.predict(X).tolist()
    ['dark', 'lit', 'lit', 'dark']
    >>> classifier.network_.parents("right")
    ['class', 'left']
    """

    _kind = "network_classifier"
    _accepts: ClassVar = {"allow_nan": True, "categorical": True, "string": True}

    structure: str | Arcs | BayesianNetwork = "tan"
    _: KW_ONLY
    target: str = "class"
    continuous: Continuous = None
    alpha: float = 1.0
    structure_score: str = "bic"
    max_parents: int | None = None
    required_arcs: Arcs | None = None
    forbidden_arcs: Arcs | None = None
    equivalent_sample_size: float = 1.0
    tabu_length: int = 30
    patience: int = 100
    max_restarts: int = 10
    gaussian_arc_cost: float | None = None
    memory_limit: float = 2_000_000_000

    @property
    def network_(self) -> BayesianNetwork:
        """A copy of the fitted network: the features in their order, then the class."""
        return BayesianNetwork._from_native(self._model.network())

    @property
    def densities_(self) -> list[Any]:
        """For each class, the network over the features. There are none if the class has parents."""
        one_fit = copy.copy(self)
        network = one_fit.network_
        if network.parents(network.variables[-1]):
            raise AttributeError(
                "there is no densities_, since the class has parents; query network_ instead"
            )
        return super(NetworkClassifier, one_fit).densities_

    def _read_training(self, X: Rows, sample_weight: ArrayLike | None = None) -> Features:
        require_in_memory(X, "X")
        if not has_named_columns(X) and (is_sparse(X) or as_array(X).dtype.kind not in "OUST"):
            plain = read_numeric(X)
            named = named_positions(self.continuous, names_or_default(None, plain.n_columns))
            if _holds_state_numbers(plain.data, self.continuous):
                return Training(plain.data, plain.n_rows, plain.n_columns, continuous=named)
            X = plain.data
        table = Table(X)
        counted = counted_rows(sample_weight, table.n_rows)
        columns = [
            one if one.kind == "number" else one.without_unused(counted)
            for one in read_columns(table, self.continuous, counted)
        ]
        features = training_of(
            table, columns, [one.values if one.kind == "number" else with_gaps(one.values) for one in columns]
        )
        warn_of_odd_states(features)
        return features

    def _matched(self, columns: Features) -> Self:
        if not isinstance(columns, Training):
            return self
        names = names_or_default(columns.names, columns.n_columns)
        return self._with(continuous=[names[j] for j in columns.continuous])

    def _reader_of(self, model: Native, has_text_names: bool) -> RowReader:
        if not (categories := model.categories()):
            return super()._reader_of(model, has_text_names)
        measured = set(model.options()["continuous"])
        pairs = zip(names_or_default(model.columns(), model.n_features), categories, strict=True)
        codebook = [None if name in measured else known for name, known in pairs]
        return _StateReader(type(self).__name__, columns_of(model, has_text_names), codebook)

    def _options(self) -> dict[str, Any]:
        structure = self.structure.arcs if isinstance(self.structure, BayesianNetwork) else self.structure
        return {
            "structure": structure if isinstance(structure, str) else read_arcs(structure, "structure"),
            "target": self.target,
            "continuous": [
                str(name)
                for name in ([self.continuous] if isinstance(self.continuous, str) else self.continuous or ())
            ],
            "alpha": self.alpha,
            "memory_limit": whole_bytes(self.memory_limit),
            "search": {
                "score": self.structure_score,
                "equivalent_sample_size": self.equivalent_sample_size,
                "max_parents": self.max_parents,
                "required_arcs": read_arcs(self.required_arcs, "required_arcs"),
                "forbidden_arcs": read_arcs(self.forbidden_arcs, "forbidden_arcs"),
                "tabu_length": self.tabu_length,
                "patience": self.patience,
                "max_restarts": self.max_restarts,
                "gaussian_arc_cost": self.gaussian_arc_cost,
            },
        }

    @classmethod
    def _parameters_of(cls, model: Native) -> dict[str, Any]:
        search = {name: None if value == [] else value for name, value in model.options()["search"].items()}
        search["structure_score"] = search.pop("score")
        return super()._parameters_of(model) | search | {"continuous": model.options()["continuous"] or None}


def _holds_state_numbers(data: Data, continuous: Continuous) -> bool:
    """An array of floats holds values, unless they could all be such numbers."""
    if not isinstance(data, np.ndarray) or data.dtype.kind != "f" or data.size == 0:
        return True
    if any(((np.floor(column) < column) | (column < 0)).any() for column in data.T):
        return False
    if continuous is not None:
        return not list(continuous)
    return not any((column >= MOST_GRADES).any() and has_many_values(column) for column in data.T)
