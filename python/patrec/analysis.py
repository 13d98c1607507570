"""What a decision rule can achieve: least error and risk, boundaries, bounds, and the worth of rejecting.

Errors, risks and bounds take a classifier's own densities and priors as the truth. Calibration plays no part.
C++ has the same functions, in ``patrec/analysis.hpp``.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._base.fitted import Fitted
from ._base.progress import running
from ._data.inputs import FloatArray, Rows, Seed, read_weights, seed_from
from ._data.labels import is_keyed, read_labels
from ._decision.classifier import Classifier
from ._decision.scorer import at_last_step
from ._decision.terms import read_groups, read_loss, read_terms

__all__ = [
    "DecisionSurface",
    "ErrorBounds",
    "ErrorRejectCurve",
    "RiskEstimate",
    "bayes_error",
    "bayes_risk",
    "bhattacharyya_bound",
    "chernoff_bound",
    "decision_surface",
    "error_reject_curve",
    "likelihood_ratio_threshold",
    "nearest_neighbor_bounds",
]

# By the core's RiskMethod.
_METHODS = ("auto", "closed-form", "quadrature", "monte-carlo")


@dataclass(frozen=True)
class RiskEstimate:
    """A Bayes error or risk.

    Attributes
    ----------
    value : float
    standard_error : float
        0 unless the method is Monte Carlo.
    method : {"closed-form", "quadrature", "monte-carlo"}
    """

    value: float
    standard_error: float
    method: str

    def __float__(self) -> float:
        return self.value


@dataclass(frozen=True)
class DecisionSurface:
    """The function ``x @ quadratic @ x + linear @ x + constant``.

    Attributes
    ----------
    quadratic : ndarray of shape (n_features, n_features)
    linear : ndarray of shape (n_features,)
    constant : float
    classes : tuple
        The label that is the more probable where the function is positive, then the other.
    """

    quadratic: FloatArray
    linear: FloatArray
    constant: float
    classes: tuple[Any, Any]


class ErrorBounds(NamedTuple):
    """The least and the greatest that an error rate can be."""

    lower: float
    upper: float


@dataclass(frozen=True)
class ErrorRejectCurve:
    """A point for each threshold that accepts other cases, from rejecting none to nearly all.

    Attributes
    ----------
    threshold : ndarray
        The `reject_threshold` of ``decide`` that gives each point; with a loss, the `reject_cost`.
    reject_rate : ndarray
    error_rate : ndarray
        Among the accepted cases.
    cost : ndarray or None
        Their mean loss; None without a loss.
    """

    threshold: FloatArray
    reject_rate: FloatArray
    error_rate: FloatArray
    cost: FloatArray | None = None

    def threshold_for(self, reject_rate: float) -> float:
        """The threshold that rejects most, but no more than this share of the cases."""
        return _core.analysis.threshold_for(self.threshold, self.reject_rate, reject_rate)


def _fit_of(classifier: Classifier[Any]) -> Fitted[_core.Classifier]:
    if not isinstance(classifier, Classifier):
        raise TypeError(f"classifier must be a fitted patrec classifier; got {type(classifier).__name__}")
    return classifier._fitted


def _estimate(
    integral: Callable[[_core.Classifier, dict[str, Any]], tuple[float, float, int]],
    classifier: Classifier[Any],
    priors: Any,
    loss: Any,
    n_jobs: int | None,
    **options: Any,
) -> RiskEstimate:
    fitted = _fit_of(classifier)
    with running(classifier.n_jobs if n_jobs is None else n_jobs):
        value, standard_error, method = integral(
            fitted.model, options | read_terms(fitted.classes, priors, loss)
        )
    return RiskEstimate(value, standard_error, _METHODS[method])


def bayes_error(
    classifier: Classifier[Any],
    *,
    priors: Any = None,
    method: str = "auto",
    n_samples: int = 200_000,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> RiskEstimate:
    """The least probability of error that any rule has on the classifier's class densities.

    Parameters
    ----------
    classifier : fitted generative classifier
        Its loss plays no part.
    priors : sequence or mapping, optional
        In the order of `classes_`, or keyed by label. By default the classifier's own.
    method : {"auto", "closed-form", "quadrature", "monte-carlo"}
        The closed form serves two Gaussians with one covariance, quadrature continuous densities of
        one feature, and Monte Carlo any that can be sampled. "auto" takes the first that applies.
    n_samples : int
        The draws of Monte Carlo.
    random_state : int, numpy generator or None
    n_jobs : int, optional
        By default the classifier's.

    Notes
    -----
    Quadrature is adaptive Lobatto-Kronrod, each panel to 1e-12 of the whole. Draws from each class place the
    panels, so a density of your own needs ``sample(n_samples, random_state)``. If a class's density does not
    then integrate to 1 within 1e-7, as with very many small steps, the result is not used.

    Monte Carlo averages the conditional risk at draws from each class. It cannot see an overlap that no draw
    reaches: an error below about 1 / `n_samples` comes out too low, with a standard error of about that size,
    and `chernoff_bound` is the better guide.

    Neighbours, SVMs and densities that cannot be sampled are refused. A multinomial has no law for a row's
    total, so each class draws rows of its own mean total, and the result is only a guide.

    Examples
    --------
    >>> from patrec import BayesClassifier, Gaussian, analysis
    >>> densities = [Gaussian.from_parameters([mean], [[0.5]]) for mean in (0, 1)]
    >>> round(analysis.bayes_error(BayesClassifier.from_densities(densities)).value, 5)
    0.23975
    """
    options = {"method": method, "n_samples": n_samples, "random_state": seed_from(random_state)}
    return _estimate(_core.analysis.bayes_error, classifier, priors, None, n_jobs, **options)


def bayes_risk(
    classifier: Classifier[Any],
    loss: Any = None,
    *,
    priors: Any = None,
    method: str = "auto",
    n_samples: int = 200_000,
    random_state: Seed = 0,
    n_jobs: int | None = None,
) -> RiskEstimate:
    """The least expected loss that any rule has on the classifier's class densities.

    ``loss[k][i]`` is the cost of deciding ``i`` when the truth is ``k``, and by default the classifier's
    own. The other arguments are those of `bayes_error`.
    """
    options = {"method": method, "n_samples": n_samples, "random_state": seed_from(random_state)}
    return _estimate(_core.analysis.bayes_risk, classifier, priors, loss, n_jobs, **options)


def decision_surface(
    classifier: Classifier[Any], i: Any = None, j: Any = None, *, priors: Any = None
) -> DecisionSurface:
    """The coefficients of ``g_i - g_j`` for two Gaussian classes, where g is ``predict_joint_log_proba``.

    `quadratic` is exactly zero when the covariance is shared. Here and in the bounds, a product of Gaussians,
    as in `NaiveBayes`, counts as one.

    Parameters
    ----------
    classifier : fitted classifier with Gaussian classes
    i, j : labels
        By default the first two classes. Where the labels are text, positions in `classes_` serve too.
    priors : sequence or mapping, optional
        As in `bayes_error`.

    Examples
    --------
    >>> from patrec import BayesClassifier, Gaussian, analysis
    >>> densities = [Gaussian.from_parameters([mean], [[1]]) for mean in (0, 4)]
    >>> surface = analysis.decision_surface(BayesClassifier.from_densities(densities), 0, 1)
    >>> surface.linear, surface.constant
    (array([-4.]), 8.0)
    """
    fitted = _fit_of(classifier)
    labels = fitted.classes.tolist()
    first, second = (
        (0 if i is None else _position(i, labels, "i")),
        (1 if j is None else _position(j, labels, "j")),
    )
    terms = _core.analysis.decision_surface(
        fitted.model, first, second, read_terms(fitted.classes, priors, None)
    )
    return DecisionSurface(*terms, (labels[first], labels[second]))


def _position(value: Any, labels: list[Any], argument: str) -> int:
    is_position = isinstance(value, Integral) and isinstance(labels[0], str)
    choices = range(len(labels)) if is_position else labels
    if value not in choices:
        raise ValueError(f"{argument} must be one of classes_, which is {labels}; got {value!r}")
    return choices.index(value)


def likelihood_ratio_threshold(priors: Any, loss: Any = None) -> float:
    """The ``p(x | first) / p(x | second)`` above which the first of two classes has the lower risk.

    It is ``P(second) (loss[1][0] - loss[1][1]) / (P(first) (loss[0][1] - loss[0][0]))``.

    Parameters
    ----------
    priors : pair or mapping
        With a mapping, the first class is the one whose label sorts first, as in `classes_`.
    loss : 2 x 2 matrix or mapping, optional
        ``loss[k][i]`` is the cost of deciding ``i`` when the truth is ``k``. By default 0-1 loss.

    Examples
    --------
    >>> from patrec import analysis
    >>> analysis.likelihood_ratio_threshold([0.5, 0.5], [[0, 0.5], [1, 0]])
    2.0
    """
    classes = np.array(sorted(priors.keys()) if is_keyed(priors) else [0, 1])
    return _core.analysis.likelihood_ratio_threshold(read_terms(classes, priors, loss))


def chernoff_bound(classifier: Classifier[Any], s: float | None = None, *, priors: Any = None) -> float:
    """An upper bound on the Bayes error of Gaussian classes.

    It is the integral of ``(P_i p_i)**s * (P_j p_j)**(1 - s)``, summed over the pairs of classes i < j. With
    more than two classes it may exceed 1.

    Parameters
    ----------
    classifier : fitted classifier with Gaussian classes
    s : float from 0 to 1, optional
        By default each pair takes the value that makes its term least.
    priors : sequence or mapping, optional
        As in `bayes_error`.
    """
    fitted = _fit_of(classifier)
    with running(classifier.n_jobs):
        return _core.analysis.chernoff_bound(
            fitted.model, {"s": s} | read_terms(fitted.classes, priors, None)
        )


def bhattacharyya_bound(classifier: Classifier[Any], *, priors: Any = None) -> float:
    """`chernoff_bound` at ``s=0.5``: for two classes, ``sqrt(P_1 P_2) exp(-Bhattacharyya distance)``."""
    return chernoff_bound(classifier, 0.5, priors=priors)


def nearest_neighbor_bounds(bayes_error: float | RiskEstimate, n_classes: int, k: int = 1) -> ErrorBounds:
    """Bounds on the error of the k-nearest-neighbour rule with unlimited training rows.

    For M classes and k = 1 the upper bound is ``P_NN = P_B (2 - P_B M / (M - 1))``. For k > 1, which
    needs two classes, it is ``P_B + sqrt(2 P_NN / k)``, or 1 if that is less. That shows the approach to
    ``P_B`` as k grows; for a small odd k the bound for k = 1 holds too, and is tighter. For an even k that
    depends on how ties are broken. The lower bound is the Bayes error ``P_B``.

    Examples
    --------
    >>> from patrec import analysis
    >>> analysis.nearest_neighbor_bounds(0.25, n_classes=2)
    ErrorBounds(lower=0.25, upper=0.375)
    """
    terms = {"bayes_error": float(bayes_error), "n_classes": n_classes, "k": k}
    return ErrorBounds(*_core.analysis.nearest_neighbor_bounds(terms))


def error_reject_curve(
    classifier: Any,
    X: Rows,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    *,
    sample_weight: ArrayLike | None = None,
    loss: Any = None,
) -> ErrorRejectCurve:
    """How the error, or the cost, among accepted cases falls as the most ambiguous ones are rejected.

    Parameters
    ----------
    classifier : fitted classifier with posteriors
        Or a pipeline that ends in one; or, without `groups`, anything with `classes_`, `predict` and
        `predict_proba`.
    X, y : rows and their labels
        Held-out ones, for a curve that new cases will follow.
    groups : array of shape (n_rows,), optional
        Makes each group of rows, which must share a label, one case.
    sample_weight : array, optional
        A weight for each case: each row, or each group in sorted order of the keys.
    loss : matrix or mapping, optional
        As in ``decide``. Cases are then decided under it, and rejected in the order of their risk.

    Examples
    --------
    >>> from patrec import BayesClassifier, Gaussian, analysis
    >>> densities = [Gaussian.from_parameters([mean], [[1]]) for mean in (0, 4)]
    >>> classifier = BayesClassifier.from_densities(densities)
    >>> curve = analysis.error_reject_curve(classifier, [[0], [1], [2.2], [5]], [0, 0, 0, 1])
    >>> curve.reject_rate[:2], curve.error_rate[:2]
    (array([0.  , 0.25]), array([0.25, 0.  ]))
    """
    classifier, X = at_last_step(classifier, X)
    if groups is None and not isinstance(classifier, Classifier) and hasattr(classifier, "predict_proba"):
        return _curve_from_predictions(classifier, X, y, sample_weight, loss)
    fitted = _fit_of(classifier)
    features = fitted.reader.read(X)
    truth = read_labels(y, "error_reject_curve", fitted.classes).codes
    keys = read_groups(groups, features.n_rows)
    n_cases = len(keys.classes) if keys else features.n_rows
    weights = None if sample_weight is None else read_weights(sample_weight, n_cases)
    terms = {"loss": read_loss(loss, fitted.classes)}
    with running(classifier.n_jobs):
        points = _core.analysis.error_reject_curve(
            fitted.model, features.data, truth, keys.codes if keys else None, weights, terms
        )
    return _curve(points, loss)


def _curve(points: tuple[FloatArray, ...], loss: Any) -> ErrorRejectCurve:
    threshold, reject_rate, error_rate, cost = points
    return ErrorRejectCurve(threshold, reject_rate, error_rate, None if loss is None else cost)


def _curve_from_predictions(
    classifier: Any, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None, loss: Any
) -> ErrorRejectCurve:
    terms = {
        "posterior": classifier.predict_proba(X),
        "loss": read_loss(loss, np.asarray(classifier.classes_)),
    }
    label, truth = (
        read_labels(labels, "error_reject_curve", np.asarray(classifier.classes_)).codes
        for labels in (classifier.predict(X), y)
    )
    weights = None if sample_weight is None else read_weights(sample_weight, len(label))
    return _curve(_core.analysis.curve_of_decisions(terms, label, truth, weights), loss)
