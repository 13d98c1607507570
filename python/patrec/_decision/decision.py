"""Decisions under priors, costs and a reject rule."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._data.inputs import FloatArray, Rows, weighted_mean
from .._data.labels import (
    Encoded,
    encode,
    in_class_order,
    loss_in_class_order,
    read_labels,
    require_comparable,
)
from .._data.table import read_numeric


@dataclass(frozen=True)
class Decision:
    """One entry for each row, or for each group of rows.

    Attributes
    ----------
    label : ndarray
        The label of least risk, also where it was rejected.
    rejected : ndarray of bool
    risk : ndarray
        The expected loss of that label.
    posterior : ndarray of shape (n, n_classes)
    log_density : ndarray or None
        The log density over all classes, the mean over a group's rows; None unless the model is generative.
    groups : ndarray or None
        The group keys in sorted order; None without groups.
    """

    label: NDArray[Any]
    rejected: NDArray[np.bool_]
    risk: FloatArray
    posterior: FloatArray
    log_density: FloatArray | None
    groups: NDArray[Any] | None


def read_terms(classes: NDArray[Any], priors: Any, loss: Any) -> dict[str, Any]:
    return {"priors": in_class_order(priors, classes, "priors"), "loss": loss_in_class_order(loss, classes)}


def read_groups(groups: ArrayLike | None, n_rows: int) -> Encoded | None:
    if groups is None:
        return None
    keys = encode(groups, "groups")
    if len(keys.codes) != n_rows:
        raise ValueError(f"groups has {len(keys.codes)} entries, but there are {n_rows} rows")
    return keys


def make_decision(
    native: _core.Decisions, classes: NDArray[Any], keys: Encoded | None, is_generative: bool
) -> Decision:
    label, rejected, risk, posterior, log_density = native
    return Decision(
        classes[label],
        rejected.view(np.bool_),
        risk,
        posterior,
        log_density if is_generative else None,
        keys.classes if keys else None,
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
    keys = read_groups(groups, table.n_rows)
    rule = read_terms(classes, priors, loss) | {
        "fitted_priors": in_class_order(fitted_priors, classes, "fitted_priors"),
        "reject_threshold": reject_threshold,
        "reject_cost": reject_cost,
    }
    return make_decision(
        _core.decide(table.data, rule, keys.codes if keys else None), classes, keys, is_generative=False
    )


@dataclass(frozen=True)
class _RiskScorer:
    loss: Any
    reject_cost: float | None

    def __call__(
        self, estimator: Any, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        fitted, present = np.asarray(estimator.classes_), encode(y, "y").classes
        require_comparable(present, fitted)
        # A training fold may lack a rare class.
        classes = np.union1d(fitted, present)
        loss = self._matrix(classes)
        truth = read_labels(y, "risk_scorer", classes).codes
        if not hasattr(estimator, "predict_proba"):
            if self.reject_cost is not None:
                raise ValueError(f"reject_cost needs posteriors, and {estimator!r} has no predict_proba")
            cost = loss[truth, read_labels(estimator.predict(X), "risk_scorer", classes).codes]
        else:
            known = np.searchsorted(classes, fitted)
            decision = decide(
                estimator.predict_proba(X), loss=loss[np.ix_(known, known)], reject_cost=self.reject_cost
            )
            cost = np.where(decision.rejected, self.reject_cost or 0.0, loss[truth, known[decision.label]])
        return -weighted_mean(cost, sample_weight)

    def _matrix(self, classes: NDArray[Any]) -> FloatArray:
        given = 1 - np.eye(len(classes)) if self.loss is None else loss_in_class_order(self.loss, classes)
        loss = np.asarray(given, dtype=np.float64)
        if loss.shape != 2 * classes.shape:
            raise ValueError(
                f"loss has shape {loss.shape}, but the fitted and the scored rows have the classes "
                f"{classes.tolist()}; give a row and a column for each"
            )
        return loss

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled search holds its scorer, and must not name this class."""
        return risk_scorer, (self.loss, self.reject_cost)

    def _accept_sample_weight(self) -> bool:
        """scikit-learn's searches ask this before they pass weights."""
        return True


def risk_scorer(loss: Any, reject_cost: float | None = None) -> _RiskScorer:
    """A scorer for ``cross_val_score`` and ``GridSearchCV``: minus the mean cost of least-risk decisions.

    It decides anew from ``predict_proba``, under this loss and not the estimator's own. A row whose least
    risk is above `reject_cost` is rejected, and costs that much. An estimator without posteriors is charged
    for its ``predict``, and cannot take `reject_cost`.
    """
    return _RiskScorer(loss, reject_cost)
