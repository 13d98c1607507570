"""Decisions under priors, costs and a reject rule."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import FloatArray, Rows
from .._data.labels import Encoded, in_class_order
from .._data.table import read_numeric
from .terms import read_actions, read_groups, read_terms


@dataclass(frozen=True)
class Decision:
    """One entry for each row, or for each group of rows.

    Attributes
    ----------
    label : ndarray
        The label, or the action, of least risk, also where it was rejected.
    rejected : ndarray of bool
        For either reason: as ambiguous, or as none of the classes.
    risk : ndarray
        The expected loss of that label.
    posterior : ndarray of shape (n, n_classes)
    log_density : ndarray or None
        The log density over all classes, for a group that of all its rows over their number. None unless
        the model is generative.
    groups : ndarray or None
        The group keys in sorted order; None without groups.
    novel : ndarray of bool
        Rejected as none of the classes.
    typicality : ndarray or None
        About the share of known cases that are as unusual as this one, or more; None without a calibration.
    candidates : ndarray of bool of shape (n, n_classes), or None
        The classes that cannot be ruled out; None without `coverage`.
    classes : ndarray
        The labels of the columns of `posterior` and `candidates`.
    """

    label: NDArray[Any]
    rejected: NDArray[np.bool_]
    risk: FloatArray
    posterior: FloatArray
    log_density: FloatArray | None
    groups: NDArray[Any] | None
    novel: NDArray[np.bool_] | None = None
    typicality: FloatArray | None = None
    candidates: NDArray[np.bool_] | None = None
    classes: NDArray[Any] | None = None
    _index: Any = field(default=None, repr=False, compare=False)

    def to_frame(self) -> Any:
        """A pandas frame with a row for each case, under its group's key or the index that X had."""
        import pandas as pd

        classes = list(range(self.posterior.shape[1])) if self.classes is None else self.classes.tolist()
        names = ("label", "rejected", "novel", "risk", "typicality", "log_density")
        columns = {name: getattr(self, name) for name in names if getattr(self, name) is not None}
        if self.candidates is not None:
            columns["candidates"] = [tuple(compress(classes, row)) for row in self.candidates]
        columns |= {f"p({label})": column for label, column in zip(classes, self.posterior.T, strict=True)}
        index = (
            self._index if self.groups is None else pd.Index(self.groups, name="group", tupleize_cols=False)
        )
        return pd.DataFrame(columns, index=index)


def make_decision(
    native: _core.Decisions,
    classes: NDArray[Any],
    actions: NDArray[Any] | None,
    keys: Encoded | None,
    X: Rows,
) -> Decision:
    number, action, rejected, novel, risk, posterior, log_density, typicality, candidates = native
    return Decision(
        classes[number] if actions is None else actions[action],
        rejected.view(np.bool_),
        risk,
        posterior,
        log_density if len(log_density) else None,
        keys.classes if keys else None,
        novel.view(np.bool_),
        typicality if len(typicality) else None,
        candidates.view(np.bool_) if candidates.size else None,
        classes,
        X.index if hasattr(X, "iloc") else None,
    )


def decide(
    posterior: ArrayLike,
    *,
    loss: Any = None,
    priors: Any = None,
    fitted_priors: Any = None,
    groups: ArrayLike | None = None,
    reject_threshold: float | None = None,
    reject_cost: float | None = None,
    actions: Sequence[Any] | None = None,
) -> Decision:
    """Decides from any classifier's posteriors, with column numbers as labels.

    Parameters
    ----------
    posterior : array of shape (n_rows, n_classes)
    loss : array of shape (n_classes, n_classes), optional
        ``loss[k][i]`` is the cost of deciding ``i`` when the truth is ``k``. By default 0-1 loss.
    priors, fitted_priors : array of shape (n_classes,), optional
        The priors to decide under, and those under which the posteriors were computed.
    groups : array of shape (n_rows,), optional
        One decision for each group of rows. Needs `fitted_priors`.
    reject_threshold, reject_cost : float, optional
        Reject where ``1 - max posterior``, or the least risk, is above this.
    actions : sequence, optional
        Decisions other than the classes. `loss` then has a column, or a key, for each.

    Examples
    --------
    >>> from patrec import decide
    >>> decide([[0.8, 0.2]], loss=[[0, 1], [10, 0]]).label
    array([1])
    """
    if np.ndim(posterior) != 2:
        raise ValueError(
            f"posterior must have a row for each case and a column for each class; got {np.shape(posterior)}"
        )
    table = read_numeric(posterior)
    classes = np.arange(table.n_columns)
    keys, choices = read_groups(groups, table.n_rows), read_actions(actions)
    rule = read_terms(classes, priors, loss, choices) | {
        "fitted_priors": in_class_order(fitted_priors, classes, "fitted_priors"),
        "reject_threshold": reject_threshold,
        "reject_cost": reject_cost,
    }
    native = _core.decide(table.data, rule, keys.codes if keys else None)
    return make_decision(native, classes, choices, keys, posterior)
