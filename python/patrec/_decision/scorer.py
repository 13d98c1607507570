"""The cost of a classifier's decisions, as a scorer for scikit-learn's searches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._data.inputs import FloatArray, Rows, weighted_mean
from .._data.labels import encode, read_labels, require_comparable
from .classifier import PosteriorClassifier
from .decision import decide
from .terms import read_actions, read_loss


def at_last_step(estimator: Any, X: Rows) -> tuple[Any, Rows]:
    """The patrec classifier that a pipeline ends in, and the rows as it sees them; or the arguments."""
    steps = getattr(estimator, "steps", None)
    if not steps or not isinstance(steps[-1][1], PosteriorClassifier):
        return estimator, X
    return steps[-1][1], estimator[:-1].transform(X) if len(steps) > 1 else X


def posteriors_to_act_on(estimator: Any, X: Rows) -> FloatArray | None:
    """Those of `decide`, also at the end of a pipeline, or else of `predict_proba`; None without either."""
    estimator, X = at_last_step(estimator, X)
    if isinstance(estimator, PosteriorClassifier) and estimator._can_decide():
        return estimator.decide(X).posterior
    return estimator.predict_proba(X) if hasattr(estimator, "predict_proba") else None


@dataclass(frozen=True)
class _RiskScorer:
    loss: Any
    reject_cost: float | None
    actions: NDArray[Any] | None

    def __call__(
        self, estimator: Any, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> float:
        fitted, present = np.asarray(estimator.classes_), encode(y, "y").classes
        require_comparable(present, fitted)
        # A training fold may lack a rare class.
        classes = np.union1d(fitted, present)
        loss = self._matrix(classes)
        truth = read_labels(y, "risk_scorer", classes).codes
        posterior = posteriors_to_act_on(estimator, X)
        if posterior is None:
            if self.reject_cost is not None or self.actions is not None:
                term = "reject_cost" if self.actions is None else "actions"
                raise ValueError(f"{term} needs posteriors, and {estimator!r} has no predict_proba")
            cost = loss[truth, read_labels(estimator.predict(X), "risk_scorer", classes).codes]
        else:
            known = np.searchsorted(classes, fitted)
            columns = known if self.actions is None else np.arange(len(self.actions))
            decision = decide(
                posterior,
                loss=loss[np.ix_(known, columns)],
                reject_cost=self.reject_cost,
                actions=columns.tolist(),
            )
            cost = np.where(decision.rejected, self.reject_cost or 0.0, loss[truth, decision.label])
        return -weighted_mean(cost, sample_weight)

    def _matrix(self, classes: NDArray[Any]) -> FloatArray:
        given = 1 - np.eye(len(classes)) if self.loss is None else read_loss(self.loss, classes, self.actions)
        loss = np.asarray(given, dtype=np.float64)
        if loss.shape != (len(classes), len(classes if self.actions is None else self.actions)):
            raise ValueError(
                f"loss has shape {loss.shape}, but the fitted and the scored rows have the classes "
                f"{classes.tolist()}; give a row for each, and a column for each decision"
            )
        return loss

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickled search holds its scorer, and must not name this class."""
        return risk_scorer, (self.loss, self.reject_cost, self.actions)

    def _accept_sample_weight(self) -> bool:
        """scikit-learn's searches ask this before they pass weights."""
        return True


def risk_scorer(
    loss: Any, reject_cost: float | None = None, actions: Sequence[Any] | None = None
) -> _RiskScorer:
    """A scorer for ``cross_val_score`` and ``GridSearchCV``: minus the mean cost of least-risk decisions.

    It decides anew under this loss, and not the estimator's own, from the posteriors of ``decide`` or, for
    another library's estimator, of ``predict_proba``. A row whose least risk is above `reject_cost` is
    rejected, and costs that much. With `actions`, the loss has a column for each. An estimator without
    posteriors is charged for its ``predict``, and can take neither.
    """
    if actions is not None and loss is None:
        raise ValueError("actions need a loss, with a row for each class and a column for each action")
    return _RiskScorer(loss, reject_cost, read_actions(actions))
