"""Classification with one Bayesian network over the class and the features."""

from __future__ import annotations

import copy
from dataclasses import KW_ONLY
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._base.errors import warn
from .._base.options import with_options
from .._base.tabular import Tabular
from .._data.columns import Codes, Column
from .._data.inputs import Data, Features, Rows
from .._data.reader import ValueReader
from .._decision.classifier import GenerativeClassifier
from .network import BayesianNetwork, whole_bytes
from .structure import Arcs, read_arcs, warn_of_odd_states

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
    """A classifier for discrete features that depend on one another. Gaps are summed out exactly.

    Each distinct value of a column is a state, and a value that the fit never saw counts as a gap. An
    array of whole numbers holds state numbers from 0. An array's columns are named ``x0``, ``x1``, ...

    Parameters
    ----------
    structure : {"tan", "naive", "augmented", "hill-climb"}, list of (parent, child) or BayesianNetwork
        With "tan", "naive" and "augmented" the class is a parent of every feature, and the features are
        joined by a tree, not at all, or by hill climbing. With "hill-climb" the class is one more variable.
        Of a network only the arcs are taken.
    target : str
        The name of the class among the network's variables.
    alpha : float
        The pseudo-count of each cell of each table.
    structure_score : {"bic", "bdeu"}
        What hill climbing maximises.
    max_parents : int, optional
        The class counts as one.
    required_arcs, forbidden_arcs, equivalent_sample_size, tabu_length, patience, max_restarts
        As for `learn_network`.
    memory_limit : number
        The bytes that the tables of exact inference may take, which gaps need in a fit and in a prediction.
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
    _wants_categories = True
    _value_reader = _StateReader
    _accepts: ClassVar = {"allow_nan": True, "categorical": True, "positive_only": True, "string": True}

    structure: str | Arcs | BayesianNetwork = "tan"
    _: KW_ONLY
    target: str = "class"
    alpha: float = 1.0
    structure_score: str = "bic"
    max_parents: int | None = None
    required_arcs: Arcs | None = None
    forbidden_arcs: Arcs | None = None
    equivalent_sample_size: float = 1.0
    tabu_length: int = 30
    patience: int = 100
    max_restarts: int = 10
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
        features = super()._read_training(X, sample_weight)
        if _holds_fractions(features.data):
            features = super()._read_training(features.data.astype(object), sample_weight)
        warn_of_odd_states(features)
        return features

    def _options(self) -> dict[str, Any]:
        structure = self.structure.arcs if isinstance(self.structure, BayesianNetwork) else self.structure
        return {
            "structure": structure if isinstance(structure, str) else read_arcs(structure, "structure"),
            "target": self.target,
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
            },
        }

    @classmethod
    def _parameters_of(cls, model: Native) -> dict[str, Any]:
        search = {name: None if value == [] else value for name, value in model.options()["search"].items()}
        search["structure_score"] = search.pop("score")
        return super()._parameters_of(model) | search


def _holds_fractions(data: Data) -> bool:
    """An array of those holds values, since they cannot be state numbers. Negative ones are refused."""
    if not isinstance(data, np.ndarray) or data.dtype.kind != "f":
        return False
    return any((np.floor(column) < column).any() for column in data.T) and not (data < 0).any()
