"""Learning the arcs of a Bayesian network from data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.errors import warn
from .._base.progress import running
from .._data.columns import Column, warn_if_respelled
from .._data.inputs import Features, Rows, counted_rows
from .._data.table import Table
from .data import FIRST_ROWS, GAP_TEXTS, QUESTION_MARK_REMEDY, read_positions
from .network import BayesianNetwork

#: Pairs of a parent and a child.
Arcs: TypeAlias = Iterable[Sequence[str]]

_FEW_STATES = 50


def learn_network(
    data: Rows,
    method: str = "hill-climb",
    score: str = "bic",
    *,
    sample_weight: ArrayLike | None = None,
    max_parents: int | None = None,
    required_arcs: Arcs | None = None,
    forbidden_arcs: Arcs | None = None,
    equivalent_sample_size: float = 1.0,
    tabu_length: int = 30,
    patience: int = 100,
    max_restarts: int = 10,
    root: str | None = None,
    alpha: float = 0.0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> BayesianNetwork:
    """Learns the arcs and the tables of a discrete Bayesian network.

    Parameters
    ----------
    data : data frame, dict of columns or array
        Each distinct value of a column is a state, and rows may have gaps. An array's columns are named
        ``x0``, ``x1``, ...; an integer array holds the positions of states, with -1 for a gap.
    method : {"hill-climb", "chow-liu"}
        A tabu search over all graphs, or the tree of greatest likelihood.
    score : {"bic", "bdeu"}
        What hill climbing maximises.
    sample_weight : array of shape (n_rows,), optional
        A weight counts as that many rows.
    max_parents : int, optional
    required_arcs, forbidden_arcs : list of (parent, child), optional
    equivalent_sample_size : float
        The weight of the prior in the BDeu score, in rows. The tables take only `alpha`.
    tabu_length : int
        The steps for which the arc between two variables stays as a step left it.
    patience : int
        The steps without a better network after which the search turns back to the best.
    max_restarts : int
        The most rounds in which each variable is cut loose and joined again. With 0 for both this and
        `patience` the search is plainly greedy.
    root : str, optional
        The root of a Chow-Liu tree; by default the first column.
    alpha : float
        The pseudo-count of each cell of the learned tables.
    n_jobs : int, optional
        The number of threads; by default what OpenMP allows.
    verbose : bool
        Shows progress.

    Examples
    --------
    >>> from patrec import learn_network
    >>> data = {"rain": ["no", "no", "yes", "yes"], "wet": ["no", "yes", "yes", "yes"]}
    >>> net = learn_network(data, method="chow-liu")
    >>> net.parents("wet"), net.table("wet").tolist()
    (['rain'], [[0.5, 0.5], [0.0, 1.0]])
    """
    search = {
        "score": score,
        "equivalent_sample_size": equivalent_sample_size,
        "max_parents": max_parents,
        "required_arcs": read_arcs(required_arcs, "required_arcs"),
        "forbidden_arcs": read_arcs(forbidden_arcs, "forbidden_arcs"),
        "tabu_length": tabu_length,
        "patience": patience,
        "max_restarts": max_restarts,
    }
    options = {"method": method, "search": search, "root": root, "alpha": alpha}
    features = _read_states(data, sample_weight)
    warn_of_odd_states(features)
    if features.n_columns == 1 and features.names:
        warn(
            f"the data has the one column {features.names[0]!r}, so there is no arc to learn; if it comes "
            "from a file, check the separator"
        )
    states = [known.values() for known in features.categories] if features.categories else None
    schema = {"columns": _without_padding(features.names), "categories": states}
    with running(n_jobs, "learn_network" if verbose else None):
        model = _core.structure.learn_network(features.weighted(sample_weight), schema, options)
    if (positions := read_positions(data)) is not None:
        _warn_of_values(positions)
    return BayesianNetwork(alpha=alpha, n_jobs=n_jobs)._finish(model, features)


def structure_score(
    net: BayesianNetwork,
    data: Rows,
    score: str = "bic",
    *,
    equivalent_sample_size: float = 1.0,
    sample_weight: ArrayLike | None = None,
) -> float:
    """The score that `learn_network` maximises, in natural logarithms, for the arcs of any network.

    The network needs no tables. `data` is read as by its `fit`, but may have no gaps. The other arguments
    are those of `learn_network`.

    Examples
    --------
    >>> from patrec import BayesianNetwork, structure_score
    >>> net = BayesianNetwork()
    >>> net.add("coin", states=["heads", "tails"])
    >>> round(structure_score(net, {"coin": ["heads", "tails"]}), 3)
    -1.733
    """
    if not isinstance(net, BayesianNetwork):
        raise TypeError(f"net must be a BayesianNetwork; got {type(net).__name__}")
    model, words = net._asked()
    rows = words.read(data).weighted(sample_weight)
    options = {"score": score, "equivalent_sample_size": equivalent_sample_size}
    with running(net.n_jobs):
        return _core.structure.structure_score(model, rows, options)


def read_arcs(arcs: Arcs | None, argument: str) -> list[list[str]]:
    pairs = []
    for arc in () if arcs is None else arcs:
        if np.shape(arc) != (2,):
            raise ValueError(f"{argument} must list pairs of a parent and a child; got {arc!r}")
        pairs.append([str(name) for name in arc])
    return pairs


def _read_states(data: Rows, sample_weight: ArrayLike | None) -> Features:
    if (codes := read_positions(data)) is not None:
        return Features(codes, *codes.shape)
    table = Table(data, "the data")
    if table.n_rows == 0 or table.n_columns == 0:
        raise ValueError(f"the data is empty: it has {table.n_rows} rows and {table.n_columns} columns")
    counted = counted_rows(sample_weight, table.n_rows)
    columns = [_coded(table.column(j), counted) for j in range(table.n_columns)]
    for column in columns:
        if not column.categories:
            raise ValueError(f"{column.label} has no value in any row of positive weight; drop it")
        if column.kind == "text":
            warn_if_respelled(column)
    states = [_core.Categories(list(column.categories)) for column in columns]
    return Features([column.values for column in columns], table.n_rows, table.n_columns, table.names, states)


def _without_padding(names: list[str] | None) -> list[str] | None:
    """The names that a file saved as "a, b, c" meant, if they stay distinct."""
    stripped = [name.strip() or name for name in names or ()]
    return stripped if len(set(stripped)) == len(stripped) > 0 else names


def warn_of_odd_states(features: Features) -> None:
    with_question_marks = []
    unparsed = []
    for j, known in enumerate(features.categories or ()):
        states = known.values()
        name = features.names[j] if features.names else f"x{j}"
        if "?" in states:
            with_question_marks.append(name)
        if name.startswith(" "):
            unparsed += [
                (name, state) for state in states if state in GAP_TEXTS or str(state).startswith('"')
            ]
        if len(states) > max(features.n_rows / 2, _FEW_STATES):
            warn(
                f"column {name!r} has {len(states)} distinct values in {features.n_rows} rows, and each "
                "becomes a state; put measurements into a few bins, and drop identifiers"
            )
    if with_question_marks:
        warn(f"'?' becomes a state of column {with_question_marks[0]!r}; {QUESTION_MARK_REMEDY}")
    if unparsed:
        warn(
            f"{unparsed[0][1]!r} becomes a state of column {unparsed[0][0]!r}. A space after each comma "
            "hides gaps and quotes from pandas.read_csv, unless it is given skipinitialspace=True"
        )


def _warn_of_values(positions: NDArray[Any]) -> None:
    """Numbers such as 1 and 2, or -1 and 1, are seldom meant as positions."""
    for j, highest in enumerate(positions.max(axis=0).tolist()):
        # The first rows clear nearly every column that does hold positions.
        for rows in (FIRST_ROWS, None):
            numbers = np.unique(positions[:rows, j])
            if 3 * np.count_nonzero(numbers >= 0) > 2 * (highest + 1):
                break
        else:
            if len(numbers) > 1:
                warn(
                    f"column {j} gets the states 0 to {highest}, of which a third or more never occur: an "
                    "integer array holds positions, with -1 for a gap. Pass a data frame to have the values "
                    "themselves as states"
                )
                return


def _coded(column: Column, counted: NDArray[np.bool_] | None) -> Column:
    """The column with its declared categories as states, or else the values of the rows that count."""
    return column if column.kind == "category" else column.coded().without_unused(counted)
