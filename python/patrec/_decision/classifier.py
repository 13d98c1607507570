"""The bases of every classifier."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import KW_ONLY, replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import _core
from .._base.estimator import wrap
from .._base.fitted import Fitted
from .._base.live import WithLiveOptions
from .._base.options import options_of, with_options
from .._base.protocol import parameter_defaults
from .._data.inputs import Features, FloatArray, Rows, weighted_mean
from .._data.labels import (
    as_column,
    read_further_labels,
    read_labels,
    require_comparable,
    schema_values,
    warn_of_lookalikes,
)
from .decision import Decision, make_decision
from .lost_loss import AT_FIT, ON_SCORES, warn_if_loss_is_lost
from .terms import read_actions, read_groups, read_terms, terms_without

C = TypeVar("C", bound=_core.Classifier)


@with_options
class Classifier(WithLiveOptions[C]):
    """Fits, and predicts labels."""

    _: KW_ONLY
    priors: Any = None
    loss: Any = None
    calibration: str | None = "auto"

    _estimator_type = "classifier"
    _by_class: ClassVar[tuple[str, ...]] = ("priors", "loss")
    _live: ClassVar[tuple[str, ...]] = ("priors", "loss")
    #: The option that holds the costs of decisions.
    _loss_option: ClassVar[str] = "loss"

    def _options(self) -> dict[str, Any]:
        """The options that are declared here go to the decision layer instead."""
        terms = options_of(Classifier)
        return {name: value for name, value in super()._options().items() if name not in terms}

    def _decision_options(self, classes: NDArray[Any]) -> dict[str, Any]:
        loss = getattr(self, self._loss_option)
        return read_terms(classes, self.priors, loss) | {"calibration": self.calibration}

    def _follow(self, draft: Fitted[C], changed: frozenset[str]) -> None:
        if changed & {"priors", self._loss_option}:
            as_fitted = {"calibration": draft.model.decision_options()["calibration"]}
            draft.model.set_decision_options(self._decision_options(draft.classes) | as_fitted)

    def _scoring(self) -> Fitted[C]:
        """The state for a call that gives scores, from which its caller may decide without the loss."""
        if getattr(self, self._loss_option) is not None:
            warn_if_loss_is_lost(self, ON_SCORES)
        return self._fitted

    def _prepare(self, features: Features, classes: NDArray[Any]) -> C:
        warn_of_lookalikes(classes, type(self).__name__)
        if getattr(self, self._loss_option) is not None:
            warn_if_loss_is_lost(self, AT_FIT)
        model = self._for_classes(classes)._start(features)
        model.set_decision_options(self._decision_options(classes))
        return model

    @classmethod
    def _parameters_of(cls, model: C) -> dict[str, Any]:
        terms = {
            name: value for name, value in model.decision_options().items() if name in parameter_defaults(cls)
        }
        return super()._parameters_of(model) | terms

    @classmethod
    def _classes_of(cls, model: C) -> NDArray[Any]:
        return np.array(model.schema()["labels"])

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, in sorted order."""
        return self._fitted.classes

    def fit(
        self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Self:
        """Fits the classifier. Labels are any sortable values; a weight counts as that many rows.

        Rows with one key in `groups`, such as the frames of a recording, are held out together, and
        decisions on groups are then calibrated too.

        A class whose rows all weigh zero stays in `classes_`, with posterior 0. Labels that differ only in
        surrounding spaces, Unicode form or (beyond one letter) case are separate classes, with a warning.
        Fractions are taken for measurements, and refused, among more than 20 different labels or where they
        hardly repeat.
        """
        features = self._read_training(X, sample_weight)
        labels = read_labels(y, type(self).__name__)
        keys = read_groups(groups, features.n_rows)
        model = self._prepare(features, labels.classes)
        with self._fitting():
            model.fit(features.weighted(sample_weight), labels.native(), keys.codes if keys else None)
        return self._finish(model, features, labels.classes)

    def predict(self, X: Rows) -> NDArray[Any]:
        """The most probable label of each row or, with a `loss`, that of `decide`. It never rejects."""
        fitted = self._fitted
        return fitted.classes.take(self._applied(fitted, fitted.model.predict, X))

    def score(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows that `predict` labels rightly."""
        predicted, truth = self.predict(X), as_column(y, "y")
        if len(truth) != len(predicted):
            raise ValueError(f"X has {len(predicted)} rows, but y has {len(truth)} labels")
        require_comparable(truth, np.asarray(predicted))
        return weighted_mean(predicted == truth, sample_weight)


class PosteriorClassifier(Classifier[C]):
    """A classifier with posteriors, and so with priors, loss, rejection and calibration."""

    @property
    def priors_(self) -> FloatArray:
        """The priors in use, in the order of `classes_`."""
        return self._model.priors

    @property
    def temperature_(self) -> float:
        """What the log-likelihoods are divided by; 1 unless the calibration is "temperature"."""
        return self._model.temperature

    def predict_proba(self, X: Rows) -> FloatArray:
        """The model's own posterior of each class or, with a `loss`, the calibrated one of `decide`."""
        fitted = self._scoring()
        return self._applied(fitted, fitted.model.predict_proba, X)

    def predict_log_proba(self, X: Rows) -> FloatArray:
        """The log posteriors, which stay exact where the posteriors underflow."""
        fitted = self._scoring()
        return self._applied(fitted, fitted.model.predict_log_proba, X)

    def calibrate(
        self, X: Rows, y: ArrayLike, groups: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learns anew what `decide` may claim, from labelled rows that the classifier has not seen.

        That covers its posteriors, its typicality and its candidates. The densities and priors stay.
        """
        with self._turn():
            fitted = self._fitted
            features = fitted.reader.read(X)
            labels = read_labels(y, type(self).__name__, fitted.classes)
            keys = read_groups(groups, features.n_rows)
            model = fitted.model.clone()
            with self._fitting():
                model.calibrate(
                    features.weighted(sample_weight), labels.native(), keys.codes if keys else None
                )
            self._state = replace(fitted, model=model)
        return self

    def estimate_priors(self, X: Rows) -> FloatArray:
        """The share of each of `classes_` among unlabelled rows, by EM on their calibrated posteriors.

        It assumes that each class still looks as it did.
        """
        fitted = self._fitted
        return self._applied(fitted, fitted.model.estimate_priors, X)

    def _can_decide(self) -> bool:
        return True

    def _default_actions(self) -> Sequence[Any] | None:
        return None

    def decide(
        self,
        X: Rows,
        priors: Any = None,
        loss: Any = None,
        groups: ArrayLike | None = None,
        reject_threshold: float | None = None,
        reject_cost: float | None = None,
        reject_log_density: float | None = None,
        *,
        reject_novelty: float | None = None,
        coverage: float | None = None,
        actions: Sequence[Any] | None = None,
    ) -> Decision:
        """Decides for least risk on calibrated posteriors, under terms that need no refit.

        The first call after a fit tries the classifier on held-out rows, and so takes longer.

        Parameters
        ----------
        X : array or frame of shape (n_rows, n_features)
        priors : sequence or mapping, optional
            In the order of `classes_`, or keyed by label. By default the classifier's own.
        loss : matrix or mapping, optional
            ``loss[k][i]`` is the cost of deciding ``i`` when the truth is ``k``.
        groups : array of shape (n_rows,), optional
            One decision for each group of rows, in sorted order of the keys.
        reject_threshold : float, optional
            Reject as ambiguous where ``1 - max posterior`` is above this.
        reject_cost : float, optional
            Reject as ambiguous where the least risk is above this.
        reject_log_density : float, optional
            Reject as none of the classes where the log density is below this. Generative models only.
        reject_novelty : float, optional
            Reject as none of the classes where the typicality is at most this, the share of known cases
            that may be lost.
        coverage : float, optional
            Gives `candidates`, which hold the true class in at least about this share of the cases.
        actions : sequence, optional
            Decisions other than the classes. `loss` then has a column, or a key, for each.

        Notes
        -----
        The decision is the ``i`` of least risk, the sum over k of ``loss[k][i] P(k | x)``; ties go to the
        first in `classes_`. A row that has density 0 in every class gets the priors.

        - `priors` may also be a pandas Series, and must sum to 1. By default they are the weighted class
          frequencies.
        - `loss` may be keyed as ``{truth: {decision: cost}}`` or ``{(truth, decision): cost}``, or be a
          pandas frame. A pair that is left out costs 0 when right and 1 when wrong. With `actions`, every
          cost must be given.
        - `candidates` always hold the likeliest class. Their cut is a conformal quantile of the true class's
          held-out posterior, so a coverage c needs about c / (1 - c) held-out cases; with fewer it is an
          error. The share holds over all cases, not for each case or class.
        - `reject_novelty` likewise needs about 1 / r. Its rate holds within each class that has cases enough.
          Generative models measure by each class's density, neighbours and `SVC` by the distance to their
          stored rows, and `LinearSVC` by that to its class centres, each class on a scale of its own. A
          precomputed or callable kernel gives no distance: its greatest value with a class's support vectors
          stands in, which finds strangers only if every row has the same value with itself, as under an RBF.
        - A row is novel, with a `log_density` of -inf, if a column that was constant in training has moved.
          So is one with a new category, in a column where new ones are rare. Where known rows often do that
          too, as with word counts, it takes more such columns than they show.
        - In a group, log-likelihoods are summed and the prior counts once; neighbours pool their votes. Its
          `log_density` is that of all its rows under one class at a time, over their number. If every class
          has probability 0 in some row, those that the fewest rows rule out compete on the other rows.
        """
        fitted = self._fitted
        features = fitted.reader.read(X)
        keys = read_groups(groups, features.n_rows)
        choices = read_actions(self._default_actions() if actions is None else actions)
        rule = read_terms(fitted.classes, priors, loss, choices) | {
            "reject_threshold": reject_threshold,
            "reject_cost": reject_cost,
            "reject_log_density": reject_log_density,
            "reject_novelty": reject_novelty,
            "coverage": coverage,
            "reports_typicality": True,
        }
        with self._running():
            native = fitted.model.decide(features.data, rule, keys.codes if keys else None)
        return make_decision(native, fitted.classes, choices, keys, X)


class GenerativeClassifier(PosteriorClassifier[C]):
    """A classifier with a density for each class."""

    @property
    def densities_(self) -> list[Any]:
        """The fitted density of each class, in the order of `classes_`; None for a class without rows."""
        fitted = self._fitted
        return [wrap(fitted.model.class_density(number), fitted) for number in range(len(fitted.classes))]

    def predict_joint_log_proba(self, X: Rows) -> FloatArray:
        """The discriminant functions: log p(x | class) / `temperature_` + log prior."""
        fitted = self._fitted
        return self._applied(fitted, fitted.model.predict_joint_log_proba, X)


class IncrementalClassifier(Classifier[C]):
    """A classifier that can be fitted batch by batch."""

    def partial_fit(
        self, X: Rows, y: ArrayLike, classes: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Adds rows to those that were fitted before. A label that is new becomes a class.

        `classes`, if given, lists every label so far, and may list some that are still to come. Priors
        and a loss must cover the new classes.

        Between batches, `priors`, `loss` and what only smooths the statistics (`alpha`, `shrinkage`,
        `var_smoothing`, `reg_param` and their kin) may change, and the next batch applies that to all the
        rows so far. Any other change raises, as does one to a density inside another model.
        """
        with self._turn():
            known = self._state.classes if self.__sklearn_is_fitted__() else None
            labels = read_further_labels(y, type(self).__name__, known, classes)
            if known is None:
                features = self._read_training(X, sample_weight)
                model = self._prepare(features, labels.classes)
            elif len(labels.classes) == len(known):
                model, features = self._continue(X, sample_weight)
                model.set_decision_options(self._decision_options(known))
            else:
                warn_of_lookalikes(labels.classes, type(self).__name__)
                # Terms that were set for the new classes cannot apply to the old ones.
                twin = copy.copy(self._without_class_options())
                twin._state = replace(self._state, unapplied=self._state.unapplied - {"priors", "loss"})
                model, features = twin._continue(X, sample_weight)
                model = self._for_other_classes(model, labels.classes)
            with self._fitting():
                model.partial_fit(features.weighted(sample_weight), labels.native())
            return self._finish(model, features, labels.classes)

    def remove_class(self, label: Any) -> Self:
        """Drops a class, and leaves the model that a fit without its rows would give.

        Options that have an entry for each class, such as `priors` and `loss`, lose this one's. What
        cannot be undone without the rows stays: an "auto" choice, the floors and shrinkage targets of a
        `BayesClassifier`'s densities, the rows that they borrowed if they have no `partial_fit` or the table
        had gaps, and a shared full covariance when classes times columns squared pass 65,536, when columns
        far outnumber rows, or if a class had just two rows.
        """
        with self._turn():
            fitted = self._fitted
            numbers = [number for number, known in enumerate(fitted.classes.tolist()) if known == label]
            if not numbers:
                raise ValueError(f"{label!r} is not among the classes, {fitted.classes.tolist()}")
            classes = np.delete(fitted.classes, numbers[0])
            options = self._options_without(numbers[0], fitted.classes)
            bare = self._without_class_options()
            model = fitted.model.clone() if bare is self else bare._resumed(fitted)
            with self._running():
                model = self._with(**options)._for_other_classes(model, classes)
            vars(self).update(options, _state=replace(fitted, model=model, classes=classes))
        return self

    def _without_class_options(self) -> Self:
        """Without what the native model holds for each class, which could not outlast a change of them."""
        return self._with(**{name: None for name in self._by_class if name in self._adjustable})

    def _for_other_classes(self, model: C, classes: NDArray[Any]) -> C:
        model.set_classes(schema_values(classes), self._decision_options(classes))
        if self._without_class_options() is self:
            return model
        return self._resumed(replace(self._state, model=model, classes=classes))

    def _options_without(self, number: int, classes: NDArray[Any]) -> dict[str, Any]:
        """The options that name classes, without this one."""
        return terms_without(number, classes, self.priors, self.loss)
