"""The terms of a decision as users give them: priors, a loss, actions and groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._data.labels import Encoded, as_column, encode, in_class_order, is_keyed, schema_values
from .._data.table import Table, is_frame


def read_terms(
    classes: NDArray[Any], priors: Any, loss: Any, actions: NDArray[Any] | None = None
) -> dict[str, Any]:
    terms = {"priors": in_class_order(priors, classes, "priors"), "loss": read_loss(loss, classes, actions)}
    return terms if actions is None else terms | {"actions": schema_values(actions)}


def terms_without(number: int, classes: NDArray[Any], priors: Any, loss: Any) -> dict[str, Any]:
    """Priors and a loss for all the classes but one, keyed by label if they were."""
    terms, labels = read_terms(classes, priors, loss), np.delete(classes, number).tolist()
    if priors is not None:
        shares = np.delete(np.asarray(terms["priors"], dtype=float), number)
        if not shares.sum() > 0:
            raise ValueError("the priors must leave another class possible")
        terms["priors"] = (shares / shares.sum()).tolist()
        if is_keyed(priors):
            terms["priors"] = dict(zip(labels, terms["priors"], strict=True))
    if loss is not None:
        terms["loss"] = np.delete(np.delete(np.asarray(terms["loss"]), number, 0), number, 1).tolist()
        if is_keyed(loss):
            rows = (dict(zip(labels, row, strict=True)) for row in terms["loss"])
            terms["loss"] = dict(zip(labels, rows, strict=True))
    return terms


def read_groups(groups: ArrayLike | None, n_rows: int) -> Encoded | None:
    if groups is None:
        return None
    keys = encode(groups, "groups")
    if len(keys.codes) != n_rows:
        raise ValueError(f"groups has {len(keys.codes)} entries, but there are {n_rows} rows")
    return keys


def read_actions(actions: Sequence[Any] | None) -> NDArray[Any] | None:
    if actions is None:
        return None
    column = as_column(actions, "actions")
    if not 0 < len(column) == len(set(column.tolist())):
        raise ValueError(f"actions must be one or more different values; got {column.tolist()}")
    return column


def read_loss(loss: Any, classes: NDArray[Any], actions: NDArray[Any] | None = None) -> Any:
    """Accepts a matrix, {truth: {decision: cost}}, {(truth, decision): cost} or a pandas frame.

    Where classes are decided, a cost that a mapping leaves out is that of 0-1 loss. Actions have no such
    default, and may also be the outer keys.
    """
    decisions, noun = (classes, "classes") if actions is None else (actions, "actions")
    if not is_keyed(loss):
        names, labels = Table(loss, "loss").names if is_frame(loss) else None, list(map(str, decisions))
        if names and names != labels and set(names) == set(labels):
            raise ValueError(
                f"loss has the columns {names} and no labels for its rows; put both in the order of the "
                f"{noun}, {labels}, or pass a dict by label"
            )
        return loss
    row_of, column_of = ({key: number for number, key in enumerate(keys)} for keys in (classes, decisions))
    rows = loss.to_dict("index") if hasattr(loss, "iloc") else loss
    if rows.keys() == column_of.keys() != row_of.keys():
        cells = [(truth, action, cost) for action, truth, cost in _cells(rows, column_of, classes)]
    else:
        cells = list(_cells(rows, row_of, decisions))
    matrix = (
        1 - np.eye(len(classes)) if actions is None else np.full((len(classes), len(actions)), None)
    ).tolist()
    for truth, decision, cost in cells:
        if truth not in row_of:
            raise ValueError(f"loss names {truth!r}, but the classes are {classes.tolist()}")
        if decision not in column_of:
            remedy = "; give other decisions as actions, to decide or a Pipeline" if actions is None else ""
            raise ValueError(f"loss names {decision!r}, but the {noun} are {decisions.tolist()}{remedy}")
        matrix[row_of[truth]][column_of[decision]] = cost
    for truth, costs in zip(classes.tolist(), matrix, strict=True):
        if absent := [one for one, cost in zip(decisions.tolist(), costs, strict=True) if cost is None]:
            raise ValueError(f"loss gives no cost for {absent[0]!r} when the truth is {truth!r}")
    return matrix


def _cells(rows: Any, outer: dict[Any, int], inner: NDArray[Any]) -> Iterator[tuple[Any, Any, Any]]:
    for key, entry in rows.items():
        if isinstance(key, tuple) and len(key) == 2 and key not in outer:
            yield key[0], key[1], entry
        elif is_keyed(entry):
            yield from ((key, name, cost) for name, cost in entry.items())
        elif np.shape(entry) == inner.shape:
            yield from ((key, name, cost) for name, cost in zip(inner, entry, strict=True))
        else:
            raise ValueError(f"loss[{key!r}] must give a cost for each of {inner.tolist()}; got {entry!r}")
