"""Learning the arcs of a Bayesian network from data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.errors import warn
from .._base.progress import running
from .._data.columns import warn_if_respelled
from .._data.inputs import Rows, counted_rows
from .._data.table import Table
from .data import read_positions
from .network import BayesianNetwork
from .training import (
    Continuous,
    Training,
    named_positions,
    names_or_default,
    read_columns,
    training_of,
    warn_of_odd_states,
)

#: Pairs of a parent and a child.
Arcs: TypeAlias = Iterable[Sequence[str]]

_FIRST_ROWS = 256


def learn_network(
    data: Rows,
    method: str = "hill-climb",
    score: str = "bic",
    *,
    continuous: Continuous = None,
    sample_weight: ArrayLike | None = None,
    max_parents: int | None = None,
    required_arcs: Arcs | None = None,
    forbidden_arcs: Arcs | None = None,
    equivalent_sample_size: float = 1.0,
    tabu_length: int = 30,
    patience: int = 100,
    max_restarts: int = 10,
    gaussian_arc_cost: float | None = None,
    root: str | None = None,
    alpha: float | None = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> BayesianNetwork:
    """Learns the arcs and the parameters of a Bayesian network of discrete variables and Gaussians.

    The order of the columns does not change the arcs, but for a tree's default root. There may be 5,000
    columns, each of up to 1,000 states, and the search makes no table of more than 2^20 entries. It keeps a
    copy of the data, at up to six bytes for a state and eight for a measurement.

    With gaps, a tree weighs each pair on the rows that observe both. Hill climbing starts from that tree and,
    ten times, draws every gap from the present network, with a fixed seed, and searches the completed rows.
    That needs networks small enough for exact inference. The final parameters are learned by EM.

    The text "?" is a state, and draws a warning; a column of measurements with such a mark is refused. Spaces
    around names and states are dropped. Time grows with the rows and the square of the columns.

    Parameters
    ----------
    data : data frame, dict of columns or array
        Rows may have gaps. Each distinct value of a discrete column is a state, and a categorical column
        keeps those that it declares. An array's columns are named ``x0``, ``x1``, ...; an integer array
        holds the positions of states, with -1 for a gap.
    method : {"hill-climb", "chow-liu"}
        A tabu search over all graphs, or the tree of greatest likelihood, in which a Gaussian's discrete
        parent must be worth BIC's price.
    score : {"bic", "bdeu"}
        What hill climbing maximises: the log-likelihood less log(rows) / 2 for each free parameter, or the
        log marginal likelihood under uniform Dirichlet priors. Gaussians are always scored by the first.
    continuous : list of names, optional
        The columns that become Gaussians. By default those of more than 20 different numbers, or of more than
        4 if one has over two decimals, unless the data is an integer array. A Gaussian is never the parent of
        a discrete variable.
    sample_weight : array of shape (n_rows,), optional
        A weight counts as that many rows, so hill climbing refuses a sum below 2.
    max_parents : int, optional
    required_arcs, forbidden_arcs : list of (parent, child), optional
    equivalent_sample_size : float
        The weight of the prior in the BDeu score, in rows. The tables take only `alpha`.
    tabu_length : int
        The steps for which the arc between two variables stays as a step left it.
    patience : int
        The steps without a better network after which the search turns back to the best.
    max_restarts : int
        The most rounds in which each variable is moved to its best place in the order of the graph, and
        cut loose and joined again. With 0 for both this and `patience` the search is plainly greedy.
    gaussian_arc_cost : float, optional
        What a Gaussian's parent must add to the score. By default the log of the number of columns, since
        each has a chance to pass for one. With 0 the search maximises the score alone.
    root : str, optional
        The root of a Chow-Liu tree; by default the first discrete column, if there is one.
    alpha : float, optional
        The pseudo-count of each cell of the learned tables, as for `BayesianNetwork`.
    n_jobs : int, optional
        The number of threads; by default what OpenMP allows.
    verbose : bool
        Shows progress.

    Examples
    --------
    >>> from patrec import learn_network
    >>> data = {"rain": ["no", "no", "yes", "yes"], "wet": ["no", "yes", "yes", "yes"]}
    >>> net = learn_network(data, method="chow-liu", alpha=0)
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
        "gaussian_arc_cost": gaussian_arc_cost,
    }
    features = _read_table(data, continuous, sample_weight)
    warn_of_odd_states(features)
    if features.n_columns == 1 and features.names:
        warn(
            f"the data has the one column {features.names[0]!r}, so there is no arc to learn; if it comes "
            "from a file, check the separator"
        )
    states = [known.values() for known in features.categories] if features.categories else None
    schema = {"columns": _without_padding(features.names), "categories": states}
    names = names_or_default(_without_padding(features.names), features.n_columns)
    options = {
        "method": method,
        "search": search,
        "root": root,
        "alpha": alpha,
        "continuous": [names[j] for j in features.continuous],
    }
    with running(n_jobs, "learn_network" if verbose else None):
        model = _core.structure.learn_network(features.weighted(sample_weight), schema, options)
    if (positions := read_positions(data)) is not None:
        _warn_of_values(positions, features.continuous)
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

    It leaves out `gaussian_arc_cost`. The network needs no tables. `data` is read as by its `fit`, but may
    have no gaps. The other arguments are those of `learn_network`.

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


def _read_table(data: Rows, continuous: Continuous, sample_weight: ArrayLike | None) -> Training:
    if (codes := read_positions(data)) is not None:
        named = named_positions(continuous, names_or_default(None, codes.shape[1]))
        cells = np.ma.filled(data.astype(np.float64), np.nan) if named else codes
        return Training(cells, len(codes), codes.shape[1], continuous=named)
    table = Table(data, "the data")
    if table.n_rows == 0 or table.n_columns == 0:
        raise ValueError(f"the data is empty: it has {table.n_rows} rows and {table.n_columns} columns")
    columns = read_columns(table, continuous, counted_rows(sample_weight, table.n_rows))
    for column in columns:
        if np.isnan(column.values).all() if column.kind == "number" else not column.categories:
            raise ValueError(f"{column.label} has no value in any row of positive weight; drop it")
        if column.kind == "text":
            warn_if_respelled(column)
    return training_of(table, columns, [column.values for column in columns])


def _without_padding(names: list[str] | None) -> list[str] | None:
    """The names that a file saved as "a, b, c" meant, if they stay distinct."""
    stripped = [name.strip() or name for name in names or ()]
    return stripped if len(set(stripped)) == len(stripped) > 0 else names


def _warn_of_values(positions: NDArray[Any], continuous: list[int]) -> None:
    """Numbers such as 1 and 2, or -1 and 1, are seldom meant as positions."""
    for j, highest in enumerate(positions.max(axis=0).tolist()):
        if j in continuous:
            continue
        # The first rows clear nearly every column that does hold positions.
        for rows in (_FIRST_ROWS, None):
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
